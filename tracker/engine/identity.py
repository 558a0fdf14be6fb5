"""Who is who: Sketch Metric Learning over pooled cell features.

The target and the background each have a mean and a Frequent Directions sketch B of how their samples vary round it.
A sample's residual from a class is its difference from the mean, times (BᵀB/λ + I)^-½, which discounts the ways in
which that class is known to vary. One metric, learned online from those residuals, measures both.
The paper keeps only the sketch's first row, as the centre; that is all but the mean, and adds nothing to it.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sketchtrack.compiled import brief_kernel
from sketchtrack.correlation.region import SearchRegion, Shift
from sketchtrack.features.cells import CHANNELS
from sketchtrack.features.pooling import BLOCKS, GRID, pool_boxes
from sketchtrack.metric.online.learners import Euclidean, Learner, Lego, Pola
from sketchtrack.metric.online.sketch import Sketch

DIMS = BLOCKS * CHANNELS
TARGET, BACKGROUND = 0, 1
_AXES_SHOWN = 2
_NO_SHIFT = np.zeros((1, 2))


@dataclass(frozen=True)
class IdentitySettings:
    positives: int = 2  # samples a lesson
    ring_negatives: int = 3
    rival_negatives: int = 3  # other targets, and candidates that were turned down
    jitter: float = 0.05  # of positives, in target sizes
    ring: tuple[float, float] = (0.6, 1.6)  # of negatives, in target sizes
    clearance: float = 0.4  # the least offset of a negative, in target sizes
    forgetting: float = 0.005  # a sample
    ridge: float = 0.01  # λ, as a variance of samples of unit length
    near: float = 0.3  # LEGO's targets for squared distances, and its step
    far: float = 2.0
    step: float = 2.0
    given_lessons: int = 6  # from a box that a person gave
    weight: float = 0.1  # of the margin, on a candidate's score
    contested_weight: float = 0.5  # the same, beside another target


class Likeness(NamedTuple):
    margin: float  # from -1 at the background's mean to 1 at the target's
    distance: float  # to the target, as a share of the background mean's


class Identity:
    def __init__(self, learner: str, centres: str, sketch_length: int, settings: IdentitySettings, seed: int) -> None:
        self._settings, self._centres, self._random = settings, centres, np.random.default_rng(seed)
        self.learner = _create_learner(learner, settings)
        self.means, self.counts = np.zeros((2, DIMS), np.float32), np.zeros(2)
        self.sketches = [Sketch(sketch_length, DIMS, settings.forgetting, np.float32) for _ in range(2)]
        # Rows A such that (BᵀB/λ + I)^-½ = I − AᵀA. A shrink leaves B's rows orthogonal, so they need only scaling.
        self.axes = np.zeros((2, min(sketch_length // 2 - 1, DIMS) * (centres == "sketched"), DIMS), np.float32)
        self.positives = self.negatives = np.empty((0, 2))  # the last lesson's, as offsets from the target
        self._apart = 1.0

    def describe(self, region: SearchRegion, shifts: np.ndarray) -> np.ndarray:
        """A sample (n, BLOCKS, CHANNELS) at each of (n, 2) shifts."""
        return pool_boxes(region.cells, shifts, region.size)

    def describe_patch(self, patch: np.ndarray, region: SearchRegion) -> np.ndarray:
        return pool_boxes(patch, _NO_SHIFT, region.size)

    def likenesses(self, samples: np.ndarray) -> list[Likeness]:
        return [
            Likeness((other - own) / (other + own + 1e-9), own / self._apart)
            for own, other in self._measure(samples)[1].tolist()
        ]

    def learn(self, region: SearchRegion, shift: Shift, rivals: list[Shift]) -> None:
        """Learn from boxes at the target's shift, on a ring round it, and at rival shifts that are clear of it."""
        settings, (columns, rows), (x, y) = self._settings, region.size, shift
        reach_x, reach_y = (region.cells.shape[1] - columns) / 2, (region.cells.shape[0] - rows) / 2
        places = []
        for turn, share in self._random.random((settings.ring_negatives, 2)).tolist():
            radius = settings.ring[0] + share * (settings.ring[1] - settings.ring[0])
            across, down = radius * columns * math.cos(math.tau * turn), radius * rows * math.sin(math.tau * turn)
            places.append((min(max(x + across, -reach_x), reach_x), min(max(y + down, -reach_y), reach_y)))
        clear = [
            (u - x, v - y)
            for u, v in places + rivals
            if max(abs(u - x) / columns, abs(v - y) / rows) > settings.clearance
            and abs(u) <= reach_x
            and abs(v) <= reach_y
        ]
        self.negatives = np.array(clear[: settings.ring_negatives + settings.rival_negatives]).reshape(-1, 2)
        self.positives = self._random.normal(0, settings.jitter, (settings.positives, 2)) * region.size
        samples = self.describe(region, np.concatenate((self.negatives, self.positives)) + shift)
        self.learn_samples(samples, len(self.negatives))

    def learn_given(self, region: SearchRegion) -> None:
        """Learn at length from a region centred on a box that a person gave."""
        for _ in range(self._settings.given_lessons):
            self.learn(region, (0.0, 0.0), [])

    def learn_samples(self, samples: np.ndarray, negatives: int) -> None:
        """The first `negatives` samples are of the background, and the rest of the target."""
        rows = samples.reshape(len(samples), DIMS)
        self._sketch(BACKGROUND, rows[:negatives])
        self._sketch(TARGET, rows[negatives:])
        similar = np.zeros((len(rows), 2), bool)
        similar[:negatives, BACKGROUND] = similar[negatives:, TARGET] = True
        self.learner.learn(self._measure(samples, False)[0], similar)
        self.refresh()

    def pictures(self) -> dict[str, np.ndarray]:
        """Each class's mean and its sketch's first axes, side by side. A block is a square of its channels."""
        pictures = {}
        for name, kind in (("target", TARGET), ("background", BACKGROUND)):
            rows = np.r_[self.means[kind : kind + 1], self.axes[kind, :_AXES_SHOWN]]
            rows = 127.5 + 127 * rows / np.abs(rows).max(1, keepdims=True, initial=1e-6)
            side = math.isqrt(CHANNELS)
            blocks = rows.reshape(-1, GRID, GRID, side, side).transpose(1, 3, 0, 2, 4)
            pictures[name] = blocks.reshape(GRID * side, -1).astype(np.uint8)
        return pictures

    def learned(self) -> dict[str, np.ndarray]:
        """What `restore` needs."""
        return {
            "means": self.means,
            "counts": self.counts,
            "axes": self.axes,
            "sketches": np.array([sketch.buffer for sketch in self.sketches]),
            "sketch_rows": np.array([sketch.filled for sketch in self.sketches]),
            "metric": self.learner.matrix[np.triu_indices(DIMS)],
        }

    def restore(self, arrays: dict[str, np.ndarray]) -> None:
        self.means[:], self.counts[:], self.axes[:] = arrays["means"], arrays["counts"], arrays["axes"]
        for sketch, buffer, filled in zip(self.sketches, arrays["sketches"], arrays["sketch_rows"], strict=True):
            sketch.buffer[:], sketch.filled = buffer, int(filled) % len(buffer)
        upper = np.triu_indices(DIMS)
        self.learner.matrix[upper] = self.learner.matrix.T[upper] = arrays["metric"]
        self.refresh()

    def refresh(self) -> None:
        self._apart = max(
            float(self._measure(self.means[BACKGROUND:].reshape(1, BLOCKS, CHANNELS))[1][0, TARGET]), 1e-6
        )

    def _sketch(self, kind: int, rows: np.ndarray) -> None:
        if not len(rows):
            return
        count = self.counts[kind] = self.counts[kind] * (1 - self._settings.forgetting) ** len(rows) + len(rows)
        if self._centres == "random":
            if self._random.random() * count < len(rows):
                self.means[kind] = rows[-1]
            return
        self.means[kind] += (rows.sum(0) - len(rows) * self.means[kind]) / np.float32(count)
        if self._centres == "sketched":
            sketch, centred = self.sketches[kind], rows - self.means[kind]
            shrinks = len(rows) >= sketch.room
            sketch.add(centred)
            if shrinks:
                basis = sketch.buffer[: self.axes.shape[1]]
                energies = np.einsum("ij,ij->i", basis, basis) + 1e-12
                discounts = 1 - (energies / (count * self._settings.ridge) + 1) ** -0.5
                self.axes[kind] = basis * np.sqrt(discounts / energies)[:, None]

    def _measure(self, samples: np.ndarray, with_distances: bool = True) -> tuple[np.ndarray, np.ndarray]:
        """Residuals (n, 2, DIMS) from the two classes, and their squared lengths (n, 2) under the metric."""
        residuals, distances = (
            np.empty((len(samples), 2, DIMS), np.float32),
            np.zeros((len(samples) * with_distances, 2)),
        )
        _measure(samples.reshape(len(samples), DIMS), self.means, self.axes, self.learner.matrix, residuals, distances)
        return residuals, distances


def _create_learner(name: str, settings: IdentitySettings) -> Learner:
    if name == "lego":
        return Lego(DIMS, settings.near, settings.far, np.float32, settings.step)
    return (Pola if name == "pola" else Euclidean)(DIMS, np.float32)


@brief_kernel
def _measure(
    samples: np.ndarray, means: np.ndarray, axes: np.ndarray, metric: np.ndarray, residuals: np.ndarray, out: np.ndarray
) -> None:
    for sample in range(len(samples)):
        for kind in range(2):
            for i in range(DIMS):
                residuals[sample, kind, i] = samples[sample, i] - means[kind, i]
            for axis in range(axes.shape[1]):
                along = np.float32(0)
                for i in range(DIMS):
                    along += residuals[sample, kind, i] * axes[kind, axis, i]
                for i in range(DIMS):
                    residuals[sample, kind, i] -= along * axes[kind, axis, i]
    for sample in range(len(out)):
        for i in range(DIMS):
            own = other = np.float32(0)
            for j in range(DIMS):
                own, other = (
                    own + metric[i, j] * residuals[sample, 0, j],
                    other + metric[i, j] * residuals[sample, 1, j],
                )
            out[sample, 0] += own * residuals[sample, 0, i]
            out[sample, 1] += other * residuals[sample, 1, i]
