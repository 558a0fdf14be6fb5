"""The sketches and the metric behind an `Identity`. They take its samples in batches, between steps."""

import math

import numpy as np

from sketchtrack.appearance.identity import BACKGROUND, DIMS, FORGETTING, MOST_AXES, TARGET, Identity
from sketchtrack.features.cells import CHANNELS
from sketchtrack.features.pooling import GRID
from sketchtrack.metric.online.learners import Learner, Lego, Pola
from sketchtrack.metric.online.sketch import Sketch

_RIDGE = 0.01  # λ, as a variance of samples of unit length
_NEAR, _FAR = 0.3, 2.0  # LEGO's targets for squared distances; its step is the second
_AXES_SHOWN = 2


class Sketches:
    def __init__(self, learner: str, centres: str, length: int) -> None:
        self._centres, self.learner = centres, _create_learner(learner)
        self.sketches = [Sketch(length, DIMS, FORGETTING, np.float32) for _ in (TARGET, BACKGROUND)]
        self._axis_count = min(length // 2 - 1, MOST_AXES) * (centres == "sketched")

    def bind(self, identity: Identity) -> None:
        identity.random_centres, identity.axis_count = self._centres == "random", self._axis_count
        identity.is_taught = bool(self._axis_count or self.learner)
        identity.metric = self.learner.matrix.ctypes.data if self.learner else 0

    def take_queue(self, identity: Identity) -> None:
        count, identity.queued = identity.queued, 0
        samples, kinds = identity.queue[:count].reshape(count, DIMS), identity.kinds[:count]
        residuals = samples[:, None] - identity.means.reshape(2, DIMS)
        axes = identity.axes.reshape(2, MOST_AXES, DIMS)[:, : self._axis_count]
        for kind, sketch in enumerate(self.sketches if self._axis_count else ()):
            shrinks = np.count_nonzero(kinds == kind) >= sketch.room
            sketch.add(residuals[kinds == kind, kind])
            if shrinks:  # which leaves the rows orthogonal, so they need only scaling
                basis = sketch.buffer[: self._axis_count]
                energies = np.einsum("ij,ij->i", basis, basis) + 1e-12
                discounts = 1 - (energies / (identity.counts[kind] * _RIDGE) + 1) ** -0.5
                axes[kind] = basis * np.sqrt(discounts / energies)[:, None]
        if self.learner:
            for kind in (TARGET, BACKGROUND):
                residuals[:, kind] -= residuals[:, kind] @ axes[kind].T @ axes[kind]
            self.learner.learn(residuals, kinds[:, None] == (TARGET, BACKGROUND))


def class_pictures(identity: Identity) -> dict[str, np.ndarray]:
    """Each class's mean and its sketch's first axes, side by side. A block is a square of its channels."""
    pictures, side = {}, math.isqrt(CHANNELS)
    for name, kind in (("target", TARGET), ("background", BACKGROUND)):
        rows = np.r_[identity.means[kind : kind + 1], identity.axes[kind, : min(identity.axis_count, _AXES_SHOWN)]]
        rows = 127.5 + 127 * rows / np.abs(rows).max((1, 2), keepdims=True, initial=1e-6)
        blocks = rows.reshape(-1, GRID, GRID, side, side).transpose(1, 3, 0, 2, 4)
        pictures[name] = blocks.reshape(GRID * side, -1).astype(np.uint8)
    return pictures


def _create_learner(name: str) -> Learner | None:
    if name == "lego":
        return Lego(DIMS, _NEAR, _FAR, np.float32, _FAR)
    return Pola(DIMS, np.float32) if name == "pola" else None
