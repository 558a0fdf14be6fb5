"""How the targets stand to one another: who hides whom, and how size goes with height in the picture."""

from collections import deque
from typing import NamedTuple

import numpy as np

from sketchtrack.box import Box

_OPAQUE = 0.3
_EXPLAIN = 0.5
_SLOPE = 1.0


class Crowd(NamedTuple):
    """The other targets, as one target sees them."""

    states: np.ndarray  # (n, 4)
    sure: np.ndarray  # (n,) in 0..1
    in_front: np.ndarray  # (n,) bool

    def opacities(self) -> np.ndarray:
        """How much each other (2, n) hides what is under its box, and how much it accounts for foreground there."""
        hides = np.minimum(_OPAQUE + self.sure, 1) * self.in_front
        return np.array([hides, np.maximum(hides, _EXPLAIN * self.sure)])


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
            self.slope = float(_SLOPE * np.clip(both / rows, 0, 2) * explained)
