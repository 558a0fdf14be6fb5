"""Each animal's track, as arrays that read as {frame: Estimate}."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.special import expit, logit

from sketchtrack.animals.crossings import Crossings
from sketchtrack.animals.identity import IdentitySolver
from sketchtrack.animals.paths import Paths
from sketchtrack.animals.scan import BOTTOM, LEFT, OUTLINE_EVERY, SIZE, WIDTH, Scan
from sketchtrack.box import Box
from sketchtrack.protocols import DOUBT, Estimate

_SURE = 0.99
_MOST_EXCHANGED = 0.06  # of all rows
_BESIDE = 2  # frames either side of a doubtful crossing that are in doubt too
_SOFTEN = 2.5  # margins are divided by this: motion and looks both overstate their evidence


@dataclass(frozen=True, eq=False, repr=False)
class AnimalTrack(Mapping[int, Estimate]):
    """Every frame's `Estimate`, made when it is asked for. The attributes are their fields, one row a frame."""

    box: np.ndarray
    centroid: np.ndarray
    heading: np.ndarray
    confidence: np.ndarray
    lost: np.ndarray
    _outlined: np.ndarray  # on every tenth frame, the outline's place in `_outlines`, or -1
    _outlines: tuple[np.ndarray, np.ndarray, int]  # their bounds, their corners, and the pixels to a unit of those
    given: dict[int, Box] = field(default_factory=dict)  # keyframes

    @cached_property
    def velocity(self) -> np.ndarray:
        """In pixels a frame."""
        return np.diff(self.centroid, axis=0, prepend=self.centroid[:1])

    @cached_property
    def angle(self) -> np.ndarray:
        return (np.unwrap(self.heading.astype(float), period=360) - self.heading[0]).astype(np.float32)

    def outline(self, frame: int) -> list[np.ndarray] | None:
        place = -1 if frame % OUTLINE_EVERY else self._outlined[frame // OUTLINE_EVERY]
        bounds, corners, zoom = self._outlines
        return None if place < 0 else [corners[bounds[place] : bounds[place + 1]] * float(zoom)]

    def __getitem__(self, frame: int) -> Estimate:
        if not (isinstance(frame, int | np.integer) and 0 <= frame < len(self)):
            raise KeyError(frame)
        lost = bool(self.lost[frame])
        return Estimate(
            self.given.get(frame) or Box(*self.box[frame].tolist()),
            float(self.confidence[frame]),
            lost,
            tuple(self.velocity[frame].tolist()),
            float(self.angle[frame]),
            outline=self.outline(frame),
            centroid=None if lost else tuple(self.centroid[frame].tolist()),
            heading=None if lost else float(self.heading[frame]),
        )

    def __iter__(self) -> Iterator[int]:
        return iter(range(len(self)))

    def __len__(self) -> int:
        return len(self.lost)

    def __repr__(self) -> str:
        return f"<AnimalTrack: {len(self)} frames>"


def routes_of(crossings: Crossings, changes: np.ndarray, frames: int, count: int) -> np.ndarray:
    """(frames, animals): the path that each animal is on."""
    routes, holder, since = np.empty((frames, count), np.int16), np.arange(count), np.zeros(count, int)
    for frame, pair in zip(crossings.frame[changes].tolist(), crossings.paths[changes].tolist(), strict=True):
        for path in pair:
            routes[since[path] : frame, holder[path]] = path
        holder[pair], since[pair] = holder[pair[::-1]], frame
    for path in range(count):
        routes[since[path] :, holder[path]] = path
    return routes


def path_confidence(paths: Paths, crossings: Crossings, margins: np.ndarray, length: float) -> np.ndarray:
    """(frames, paths): low through each crossing that could go either way, and in a heap of several animals."""
    confidence = np.array([0, _SURE, 0.9, 0.82, 0.7], np.float32)[np.minimum(paths.sharing, 4)]
    sure = expit(margins / _SOFTEN)
    # Where two bodies could not be told apart, looks say who left which way, but not who was where meanwhile.
    for index in np.flatnonzero(crossings.tangled).tolist():
        frames, pair = np.arange(*crossings.span[index]), crossings.paths[index]
        apart = np.hypot(*np.diff(paths.pose[frames[:, None], pair, :2], axis=1)[:, 0].T)
        close = np.ix_(frames[apart < 0.4 * length], pair)
        confidence[close] = np.minimum(confidence[close], 0.75)
    for index in np.flatnonzero(sure < 0.95).tolist():
        (first, last), pair = crossings.span[index], crossings.paths[index]
        part = np.s_[max(first - _BESIDE, 0) : last + _BESIDE + 1]
        confidence[part, pair] = np.minimum(confidence[part, pair], sure[index])
    return confidence


def doubt_exchanges(tracks: list[AnimalTrack], solver: IdentitySolver, changes: np.ndarray) -> None:
    """Where two animals might as well be exchanged up to a later crossing, or to either end, doubt all of that stretch.

    Only so much can be looked at, and identical animals would be in doubt throughout: past that, the crossing alone is.
    """
    length, left = len(tracks[0]), _MOST_EXCHANGED * len(tracks) * len(tracks[0])
    for margin, animals, first, stop in solver.rivals(changes, _SOFTEN * logit(DOUBT)):
        part = slice(first, stop) if stop or 2 * first > length else slice(0, first)
        if (rows := 2 * len(range(length)[part])) <= left:
            left -= rows
            for animal in animals:
                tracks[animal].confidence[part] = np.minimum(tracks[animal].confidence[part], expit(margin / _SOFTEN))


def track_along(route: np.ndarray, scan: Scan, paths: Paths, confidence: np.ndarray, zoom: int) -> AnimalTrack:
    frames = np.arange(len(route))
    pose, blob, sharing = (
        paths.pose[frames, route].astype(float),
        paths.blob[frames, route],
        paths.sharing[frames, route],
    )
    rows, alone, seen = scan.table[blob], sharing == 1, sharing > 0
    centroid, heading = pose[:, :2], pose[:, 2]
    # A place within a merged blob is only fitted, and jitters.
    centroid = _bridged(centroid, seen)
    centroid = np.where(alone[:, None], centroid, uniform_filter1d(centroid, 5, axis=0, mode="nearest"))
    cos, sin = np.cos(heading), np.sin(heading)
    shift = (rows[:, LEFT : LEFT + 2] + rows[:, LEFT + 2 : BOTTOM + 1]) / 2 - centroid
    diagonal = np.hypot(*(rows[:, LEFT + 2 : BOTTOM + 1] - rows[:, LEFT : LEFT + 2]).T)
    length = np.sqrt(np.maximum(diagonal**2 - rows[:, WIDTH] ** 2, rows[:, WIDTH] ** 2))  # of an ellipse in that box
    shape = np.c_[length, rows[:, WIDTH], shift[:, 0] * cos + shift[:, 1] * sin]
    shape = _bridged(shape, alone) if alone.any() else np.tile([scan.body.length, scan.body.width, 0], (len(route), 1))
    length, width, ahead = shape.T
    sides = np.c_[np.hypot(length * cos, width * sin), np.hypot(length * sin, width * cos)]
    fitted = np.c_[centroid + ahead[:, None] * np.c_[cos, sin] - sides / 2, sides]
    bounds = np.c_[rows[:, LEFT : LEFT + 2], rows[:, LEFT + 2 : BOTTOM + 1] - rows[:, LEFT : LEFT + 2]]
    box: np.ndarray = np.asarray(np.where(alone[:, None], bounds, fitted))
    own = confidence[frames, route]
    if alone.any():  # part of it is covered, or something else is in its blob
        unusual = alone & (np.abs(np.log(rows[:, SIZE] / np.median(rows[alone, SIZE]))) > np.log(2.2))
        own[unusual] = np.minimum(own[unusual], 0.7)
    outlined, outline_bounds, corners = scan.outlines.arrays()
    place = np.searchsorted(outlined, blob[::OUTLINE_EVERY])
    has = alone[::OUTLINE_EVERY] & (np.r_[outlined, -1][place] == blob[::OUTLINE_EVERY])
    scaled = [box * zoom, centroid * zoom, np.degrees(heading) % 360, own]
    box, centroid, heading, own = (np.asarray(array, np.float32) for array in scaled)
    return AnimalTrack(box, centroid, heading, own, ~seen, np.where(has, place, -1), (outline_bounds, corners, zoom))


def _bridged(values: np.ndarray, known: np.ndarray) -> np.ndarray:
    if not known.any():
        return values
    frames = np.arange(len(values))
    return np.stack([np.interp(frames, frames[known], column[known]) for column in values.T], 1)
