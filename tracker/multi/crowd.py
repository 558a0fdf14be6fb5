"""How the targets stand to one another: who hides whom, and how size goes with height in the picture."""

from collections import deque
from typing import NamedTuple

import numpy as np

from sketchtrack.box import Box
from sketchtrack.compiled import kernel

_PLAUSIBLE = 0.1  # less sure than this, a target is probably not in its box
_LEAST_OPACITY = 0.3  # of a target in front that we are not sure of
_BEHIND_SHARE = 0.5  # of the foreground under its box that a target behind accounts for


class Crowd(NamedTuple):
    """The other targets, as one target sees them."""

    states: np.ndarray  # (n, 4)
    sure: np.ndarray  # (n,) in 0..1
    in_front: np.ndarray  # (n,) bool

    def opacities(self) -> np.ndarray:
        """How much each other (2, n) hides what is under its box, and how much it accounts for foreground there."""
        hides = np.minimum(_LEAST_OPACITY + self.sure, 1) * self.in_front
        return np.array([hides, np.maximum(hides, _BEHIND_SHARE * self.sure)])

    def mingling(self, state: np.ndarray) -> float:
        """The greatest overlap of this state's box with that of another target that may be there."""
        return _greatest_overlap(state, self.states, np.minimum(self.sure / _PLAUSIBLE, 1))


@kernel
def _greatest_overlap(state: np.ndarray, others: np.ndarray, weights: np.ndarray) -> float:
    greatest = 0.0
    for i in range(len(others)):
        shared = 1.0
        for axis in range(2):
            own, other = state[2 + axis], others[i, 2 + axis]
            shared *= max(min((own + other) / 2 - abs(state[axis] - others[i, axis]), own, other), 0.0)
        greatest = max(greatest, weights[i] * shared / (state[2] * state[3] + others[i, 2] * others[i, 3] - shared))
    return greatest


class Perspective:
    """On level ground, things lower in the picture are taller. The boxes that people give tell whether that holds."""

    def __init__(self) -> None:
        self._given: deque[tuple[float, float]] = deque(maxlen=64)
        self.slope = 0.0  # pixels of height for each pixel down

    def add(self, box: Box) -> None:
        self._given.append((box.centre[1], box.h))
        if len(self._given) >= 3:
            (rows, both), (_, heights) = np.cov(np.array(self._given).T) + 1e-9 * np.eye(2)
            explained = both * both / (rows * heights)
            self.slope = float(np.clip(both / rows, 0, 2) * explained)
