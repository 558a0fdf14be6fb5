"""Seeded clips of look-alike animals under a still camera, with exact truth and the troubles of real arenas."""

import math
from collections.abc import Collection

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from sketchtrack.options import check_choice
from sketchtrack.sequences.sources.source import DEFAULT_FPS, Frame, Recording
from sketchtrack.sequences.synthetic.artwork import clouds

CONDITIONS = {
    "light": "light animals on a dark floor",
    "uneven": "one side is a third as bright as the other",
    "changing": "the light swells and fades, and a lamp is switched off half-way",
    "shadows": "each animal casts one",
    "reflections": "in the walls",
    "wells": "one animal to a well",
    "resting": "the first animal rests for four fifths of the clip",
    "still": "the last animal never moves",
    "shelter": "a roof in the middle, under which animals linger",
    "leaving": "the second animal leaves the picture for the middle third",
    "identical": "all animals are drawn alike, so only motion tells them apart",
}
_WALL = 1.0  # body lengths from the picture's edge
_BENDS = np.array([-0.22, -0.11, 0, 0.11, 0.22])
_GRAIN = 64


class AnimalClip(Recording):
    """Animals that wander, dart, pause and pass over each other. Each has its own faint markings, size and shade.

    Attributes:
        centres: (frames, animals, 2), of the bodies.
        headings: (frames, animals), in radians clockwise from the right.
        truth: (frames, animals, 4) boxes.
        hidden: (frames, animals), whether the centre is under the shelter or outside the picture.
    """

    def __init__(
        self,
        animals: int = 5,
        frames: int = 300,
        size: tuple[int, int] | None = None,
        conditions: Collection[str] = (),
        length: float = 36,
        slenderness: float = 3.6,
        noise: float = 2.5,
        seed: int = 0,
    ) -> None:
        """By default the `size` grows with the number of animals, so that each meets others about as often."""
        for condition in conditions:
            check_choice("a condition", condition, CONDITIONS)
        side = 2 * round(length * (1 + 1.7 * math.sqrt(animals + 1)))
        self.width, self.height = size or (side, side)
        self.name, self.fps, self.count = "built-in clip of animals", DEFAULT_FPS, frames
        self._has, self._length, self._seed = set(conditions), length, seed
        rng = np.random.default_rng(seed)
        self._corner = np.array([self.width, self.height], float)
        self._roof = np.r_[self._corner / 2 - 1.3 * length, self._corner / 2 + 1.3 * length].round().astype(int)
        self._pens = self._lay_out_pens(animals)
        self.centres, self.headings = self._wander(rng, animals, frames)
        self._bends = np.gradient(self.headings, axis=0) * 2 if frames > 1 else np.zeros_like(self.headings)
        self._bends += 0.1 * np.sin(np.linalg.norm(np.diff(self.centres, axis=0, prepend=0), axis=2).cumsum(0) / 3)
        looks = np.zeros(animals, int) if "identical" in self._has else np.arange(animals)
        self._sprites = [_sprites(np.random.default_rng([seed, look]), length, slenderness) for look in looks.tolist()]
        # As an animal rises, dips and rolls, it changes more than it differs from the others.
        slow = gaussian_filter1d(rng.normal(size=(2, frames, animals)), 10, axis=1) * 6
        self._zooms, self._shades = 1 + 0.03 * slow[0], 1 - 0.04 * np.abs(slow[1])
        self._zooms[:, -1:] **= "still" not in self._has
        cos, sin = np.cos(self.headings), np.sin(self.headings)
        sides = length * np.stack([np.hypot(cos, sin / slenderness), np.hypot(sin, cos / slenderness)], 2)
        self.truth = np.concatenate([self.centres - sides / 2, sides], 2)
        self.hidden = ((self.centres < 0) | (self.centres > self._corner)).any(2) | self._sheltered(self.centres)
        self._floor = self._draw_floor(rng)
        self._grain = rng.normal(0, noise, (self.height + _GRAIN, self.width + _GRAIN)).round().astype(np.int8)

    def frame(self, number: int) -> Frame | None:
        if not 0 <= number < len(self.truth):
            return None
        image, fur = self._floor.copy(), 215 if "light" in self._has else 45
        bends = np.abs(self._bends[number, :, None] - _BENDS).argmin(1)
        bodies = [own[bend] for own, bend in zip(self._sprites, bends, strict=True)]
        poses = list(zip(bodies, self.centres[number], self.headings[number], strict=True))
        for sprite, centre, heading in poses:
            if "shadows" in self._has:
                _stamp(image, sprite, centre + 0.2 * self._length, heading, 0, 0.25)
            for axis, end in [(0, 0), (0, 1), (1, 0), (1, 1)] if "reflections" in self._has else ():
                wall, mirrored = abs(end * self._corner[axis] - _WALL * self._length), centre.copy()
                mirrored[axis] = 2 * wall - centre[axis]
                _stamp(image, sprite[::-1], mirrored, (1 - axis) * math.pi - heading, fur, 0.45)
        for pose, shade, zoom in zip(poses, self._shades[number], self._zooms[number], strict=True):
            _stamp(image, *pose, fur, shade, zoom)
        if "shelter" in self._has:
            left, top, right, bottom = self._roof
            image[top:bottom, left:right] = self._floor[top:bottom, left:right]
        gains = np.array([[0.35, 1.0], [0.45, 1.1]]) if "uneven" in self._has else np.ones((2, 2))
        if "changing" in self._has:
            gains = gains * (0.95 + 0.15 * np.sin(number / 40 + np.eye(2))) * (1 - 0.3 * (2 * number > len(self.truth)))
        if self._has & {"uneven", "changing"}:
            image = cv2.multiply(image, cv2.resize(gains.astype(np.float32), image.shape[::-1]), dtype=cv2.CV_8U)
        top, left = np.random.default_rng([self._seed, number]).integers(_GRAIN, size=2)
        image = cv2.add(image, self._grain[top : top + self.height, left : left + self.width], dtype=cv2.CV_8U)
        return Frame(number, number / self.fps, cv2.cvtColor(image, cv2.COLOR_GRAY2BGR))

    def _lay_out_pens(self, animals: int) -> np.ndarray:
        """(animals, 2, 2): the corners of the rectangle that each centre keeps to."""
        if "wells" not in self._has:
            margin = (_WALL + 0.4) * self._length
            return np.tile([(margin, margin), self._corner - margin], (animals, 1, 1))
        columns = math.ceil(math.sqrt(animals))
        cell = self._corner / (columns, math.ceil(animals / columns))
        corners = cell * np.c_[np.arange(animals) % columns, np.arange(animals) // columns]
        return np.stack([corners + 0.65 * self._length, corners + cell - 0.65 * self._length], 1)

    def _sheltered(self, centres: np.ndarray) -> np.ndarray:
        return ((centres > self._roof[:2]) & (centres < self._roof[2:])).all(-1) & ("shelter" in self._has)

    def _wander(self, rng: np.random.Generator, animals: int, frames: int) -> tuple[np.ndarray, np.ndarray]:
        low, high = self._pens[:, 0], self._pens[:, 1]
        place, heading = rng.uniform(low, high), rng.uniform(0, 2 * np.pi, animals)
        turn, pace = np.zeros(animals), rng.normal(size=animals)
        centres, headings = np.empty((frames, animals, 2)), np.empty((frames, animals))
        for number in range(frames):
            pace = 0.95 * pace + rng.normal(0, 0.31, animals)
            speed = self._length * 0.07 * np.clip(1 + 0.7 * pace, 0, None) ** 1.3
            speed[self._sheltered(place)] *= 0.5
            speed[0] *= "resting" not in self._has or number > 0.8 * frames
            speed[-1] *= "still" not in self._has
            inwards = np.clip(low + 0.5 * self._length - place, 0, None)
            inwards -= np.clip(place - high + 0.5 * self._length, 0, None)
            away = (np.arange(animals) == 1) & ("leaving" in self._has and frames < 3 * number < 2 * frames)
            inwards[away] = (-0.5 * self._length, 0)
            speed[away] = 0.12 * self._length * (place[away, 0] > -self._length)
            wanted = np.angle(np.exp(1j * (np.arctan2(inwards[:, 1], inwards[:, 0]) - heading)))
            turn = 0.85 * turn + rng.normal(0, 0.035, animals)
            heading = heading + (turn + 0.2 * wanted * np.minimum(np.hypot(*inwards.T) / self._length * 2, 1)) * (
                speed > 0
            )
            moved = place + speed[:, None] * np.c_[np.cos(heading), np.sin(heading)]
            place = np.where(away[:, None], moved, np.clip(moved, np.minimum(low, place), np.maximum(high, place)))
            centres[number], headings[number] = place, heading
        return centres, headings

    def _draw_floor(self, rng: np.random.Generator) -> np.ndarray:
        level = 50 if "light" in self._has else 185
        floor = level + 6 * clouds(rng, self.width, self.height, 60) + 3 * clouds(rng, self.width, self.height, 5)
        floor = floor.clip(0, 255).astype(np.uint8)
        for spot in rng.uniform(0, self._corner, (12, 2)).astype(int).tolist():  # dirt
            cv2.circle(floor, spot, int(rng.integers(1, 4)), (110,), -1, cv2.LINE_AA)
        reach = (0.6 if "wells" in self._has else 0.4) * self._length
        for low, high in self._pens if "wells" in self._has else self._pens[:1]:
            cv2.rectangle(floor, (low - reach).astype(int).tolist(), (high + reach).astype(int).tolist(), (125,), 2)
        if "shelter" in self._has:
            floor[self._roof[1] : self._roof[3], self._roof[0] : self._roof[2]] = 120
        return floor


def _sprites(rng: np.random.Generator, length: float, slenderness: float) -> list[np.ndarray]:
    """One animal at each of `_BENDS`, head to the right: its cover, and how much paler than plain fur it is."""
    side = 2 * math.ceil(0.7 * length)
    down, along = (np.mgrid[:side, :side] - (side - 1) / 2) / (length / 2 * rng.normal(1, 0.02))
    waves, phases, shade = rng.uniform(3, 9, (4, 2)), rng.uniform(0, 2 * np.pi, 4), rng.normal(0, 0.012)
    sprites = []
    for bend in _BENDS:
        across = (down - bend * (along**2 - 0.25)) * slenderness
        u = along + 0.07  # which puts the centroid of the tapered body in the middle
        inside = 1 - np.hypot(u, across / (1 + 0.28 * np.clip(u, -1, 1)))
        cover = np.clip(inside * length / slenderness / 2 + 0.5, 0, 1)
        marks = np.sin(u[..., None] * waves[:, 0] + np.abs(across[..., None]) * waves[:, 1] / 3 + phases).sum(-1)
        sprites.append(np.dstack([cover, 0.15 + shade + 0.012 * marks - 0.08 * u]).astype(np.float32))
    return sprites


def _stamp(
    image: np.ndarray, sprite: np.ndarray, centre: np.ndarray, heading: float, fur: int, alpha: float, zoom: float = 1
) -> None:
    half = len(sprite) / 2
    left, top = max(int(centre[0] - half), 0), max(int(centre[1] - half), 0)
    part = image[top : max(int(centre[1] + half), 0), left : max(int(centre[0] + half), 0)]
    if part.size:
        turn = cv2.getRotationMatrix2D((half - 0.5, half - 0.5), -math.degrees(heading), zoom)
        turn[:, 2] += centre - half - (left, top)
        cover, paler = cv2.split(cv2.warpAffine(np.ascontiguousarray(sprite), turn, part.shape[::-1]))
        part[:] = part + alpha * cover * (fur + (128 - fur) * 1.6 * paler - part) + 0.5
