"""The tracker of the BiGL paper's section 5.2: grey patches, one metric for all targets, a filter for each."""

import math
from dataclasses import dataclass, replace

import numpy as np

from sketchtrack.box import Box
from sketchtrack.clock import Point
from sketchtrack.compiled import kernel
from sketchtrack.features.window import sample_window
from sketchtrack.frames import Pixels
from sketchtrack.limits import MAX_PARTICLES
from sketchtrack.metric.flipflop import Bilinear, flip_flop
from sketchtrack.metric.glocal import glocal
from sketchtrack.options import check_choice, check_integer, check_number
from sketchtrack.papers.velocity import Velocity
from sketchtrack.particles.pairs import Recent
from sketchtrack.particles.resampling import normalised, resample
from sketchtrack.protocols import Estimate, Inspection
from sketchtrack.track_manager import TrackManager

SIDE = 33
BLOCK = 3
_MATRIX = (BLOCK * BLOCK, (SIDE // BLOCK) ** 2)
_WINDOW = 4 * SIDE  # holds the patches of all particles within one and a half boxes of the last estimate
_GREY = np.array([0.114, 0.587, 0.299], np.float32)
_BATCH = 500  # particles scored at once, which bounds memory
_VIEWS = 10  # a target's recent patches, from which pairs are drawn
_LOST_BELOW = 0.25


@dataclass(frozen=True)
class BiglSettings:
    """The paper gives `particles` and `pairs`, and uses these dimensions in its tables. The rest it leaves open."""

    particles: int = 500
    pairs: int = 10  # similar pairs, and as many dissimilar
    local_dims: int = 3
    global_dims: int = 50
    metric: str = "bigl2"  # or "bigl1", from similar pairs alone, or "euclidean"
    gamma: float = 20.0  # equation 10's γ, for distances in units of the particles' median
    step: float = 0.07  # the random walk's deviation, in units of √(wh)
    period: int = 5  # frames between replacements of three tenths of the pairs

    def __post_init__(self) -> None:
        check_integer("particles", self.particles, 1, MAX_PARTICLES)
        check_integer("pairs", self.pairs, 1, 1000)
        check_integer("local_dims", self.local_dims, 1, _MATRIX[0])
        check_integer("global_dims", self.global_dims, 1, _MATRIX[1])
        check_choice("metric", self.metric, ("bigl1", "bigl2", "euclidean"))
        check_number("gamma", self.gamma, 0, 1000)
        check_number("step", self.step, 0, 1)
        check_integer("period", self.period, 1)


class _Filter:
    """One target: its template, particles over its position, and its latest patches. Its size is fixed."""

    def __init__(self, pixels: Pixels, box: Box, count: int) -> None:
        self.views = Recent(_VIEWS, _MATRIX)
        self.count = count
        self.place(pixels, box)

    def place(self, pixels: Pixels, box: Box) -> None:
        self.box, self.motion = box, Velocity(box.centre)  # only reported; the paper has no velocity
        self.centres = np.tile(box.centre, (self.count, 1))
        self.template = self.matrix_at(pixels, *box.centre)
        self.views.add(self.template)

    def matrix_at(self, pixels: Pixels, x: float, y: float) -> np.ndarray:
        return glocal(_grey(pixels, x, y, self.box.w, self.box.h, SIDE), BLOCK)

    def distances(self, pixels: Pixels, metric: Bilinear | None) -> np.ndarray:
        """ρ from each particle's patch to the template."""
        size = np.array(self.box[2:])
        x, y = self.box.centre
        window = _grey(pixels, x, y, self.box.w * _WINDOW / SIDE, self.box.h * _WINDOW / SIDE, _WINDOW)
        corners = (self.centres - (x, y)) * SIDE / size + (_WINDOW - SIDE) / 2
        found = []
        for first in range(0, self.count, _BATCH):
            gaps = glocal(cut_patches(window, corners[first : first + _BATCH]), BLOCK) - self.template
            found.append(np.linalg.norm(metric.transform(gaps) if metric else gaps.reshape(len(gaps), -1), axis=1))
        return np.concatenate(found)

    def inspect(self) -> Inspection:
        size = np.array(self.box[2:])
        return Inspection(particles=np.c_[self.centres - size / 2, np.tile(size, (self.count, 1))])


class BiglTracker(TrackManager[_Filter]):
    def __init__(self, settings: BiglSettings, seed: int) -> None:
        super().__init__()
        self._settings = settings
        self._rng = np.random.default_rng(seed)
        self._similar = Recent(settings.pairs, _MATRIX)
        self._dissimilar = Recent(settings.pairs, _MATRIX)
        self._metric: Bilinear | None = None  # Euclidean distance until the pairs are ready
        self._frames = 0

    def _start(self, target: int, frame: np.ndarray, pixels: Pixels, box: Box) -> _Filter:
        return _Filter(pixels, box, self._settings.particles)

    def _correct(self, target: int, frame: np.ndarray, pixels: Pixels, box: Box) -> None:
        self._targets[target].place(pixels, box)

    def _step(self, frame: np.ndarray, pixels: Pixels, hints: dict[int, Point]) -> dict[int, Estimate]:
        estimates = {}
        for target, state in self._targets.items():
            if target in hints:
                state.centres += hints[target] - state.centres.mean(0)
            found = self._follow(state, pixels)
            state.motion.observe(found.box.centre, self._clock.interval)
            estimates[target] = replace(found, velocity=state.motion.velocity)
        self._frames += 1
        if self._settings.metric != "euclidean" and self._frames % self._settings.period == 0:
            self._learn(pixels, [self._targets[target] for target, found in estimates.items() if not found.lost])
        return estimates

    def _follow(self, state: _Filter, pixels: Pixels) -> Estimate:
        _, _, w, h = state.box
        moved = state.centres + self._rng.normal(0, self._settings.step * math.sqrt(w * h), state.centres.shape)
        state.centres = moved.clip((-w / 2, -h / 2), (pixels.width + w / 2, pixels.height + h / 2))
        distances = state.distances(pixels, self._metric)
        # Equation 10. The metric's scale changes with every fit, hence the median.
        weights = normalised(-self._settings.gamma * distances / (np.median(distances) + 1e-6))
        x, y = weights @ state.centres
        state.box = Box.around(x, y, w, h)
        state.centres = state.centres[resample(weights, self._rng.random())]

        view = state.matrix_at(pixels, x, y)
        inside = 0 <= x <= pixels.width and 0 <= y <= pixels.height
        confidence = _correlation(view, state.template) if inside else 0.0
        if confidence >= _LOST_BELOW:  # the paper collects patches "of high observation probability"
            state.views.add(view)
        return Estimate(state.box, confidence, confidence < _LOST_BELOW)

    def _learn(self, pixels: Pixels, seen: list[_Filter]) -> None:
        """Fill the sets of pairs, or replace their oldest, and fit the metric again."""
        settings, rng = self._settings, self._rng
        ready = [state for state in seen if len(state.views.items) > 1]
        if not ready:
            return
        for _ in range(math.ceil(0.3 * settings.pairs) if self._similar.full else settings.pairs):
            state = ready[rng.integers(len(ready))]
            first, second = state.views.items[rng.choice(len(state.views.items), 2, replace=False)]
            self._similar.add(first - second)
            self._dissimilar.add(first - self._unlike(pixels, state, ready))
        fitted = flip_flop(
            self._similar.items,
            self._dissimilar.items if settings.metric == "bigl2" else None,
            settings.local_dims,
            settings.global_dims,
        )
        self._metric = Bilinear(fitted.u.astype(np.float32), fitted.v.astype(np.float32))

    def _unlike(self, pixels: Pixels, state: _Filter, targets: list[_Filter]) -> np.ndarray:
        """A patch of another target or of nearby background, at even odds."""
        rng = self._rng
        others = [other for other in targets if other is not state]
        if others and rng.random() < 0.5:
            return others[rng.integers(len(others))].views.pick(rng)
        angle, reach = rng.uniform(0, 2 * math.pi), rng.uniform(0.7, 1)
        x, y = state.box.centre
        return state.matrix_at(
            pixels, x + reach * state.box.w * math.cos(angle), y + reach * state.box.h * math.sin(angle)
        )


def _grey(pixels: Pixels, x: float, y: float, width: float, height: float, side: int) -> np.ndarray:
    planes = np.empty((3, side, side), np.float32)
    sample_window(pixels, x, y, width, height, planes)
    return np.tensordot(_GREY, planes, 1)


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Normalised correlation, cut to 0..1. The paper has no confidence, and ρ has no fixed scale."""
    a, b = first - first.mean(), second - second.mean()
    return float(np.clip((a * b).sum() / (np.linalg.norm(a) * np.linalg.norm(b) + 1e-3), 0, 1))


@kernel
def cut_patches(window: np.ndarray, corners: np.ndarray) -> np.ndarray:
    """Bilinear patches (n, 33, 33) with these top left corners (n, 2), which are kept inside the window."""
    patches = np.empty((len(corners), SIDE, SIDE), np.float32)
    for i in range(len(corners)):
        x = min(max(corners[i, 0], 0.0), window.shape[1] - SIDE - 1.0)
        y = min(max(corners[i, 1], 0.0), window.shape[0] - SIDE - 1.0)
        left, top = int(x), int(y)
        across, down = np.float32(x - left), np.float32(y - top)
        for row in range(SIDE):
            above, below = window[top + row, left:], window[top + row + 1, left:]
            for column in range(SIDE):
                upper = above[column] + across * (above[column + 1] - above[column])
                lower = below[column] + across * (below[column + 1] - below[column])
                patches[i, row, column] = upper + down * (lower - upper)
    return patches
