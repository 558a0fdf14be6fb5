"""What every tracker takes and gives."""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from sketchtrack.box import Box, BoxLike


@dataclass(frozen=True)
class Estimate:
    """Where a target is. While `lost`, `box` is the best guess. `confidence` lies in 0..1."""

    box: Box
    confidence: float
    lost: bool


def _no_boxes() -> np.ndarray:
    return np.empty((0, 4))


@dataclass(frozen=True)
class Inspection:
    """The method at work on the last frame, for display. Arrays are (n, 4) boxes; centres are small uint8 images."""

    positives: np.ndarray = field(default_factory=_no_boxes)
    negatives: np.ndarray = field(default_factory=_no_boxes)
    candidates: np.ndarray = field(default_factory=_no_boxes)
    particles: np.ndarray = field(default_factory=_no_boxes)
    centres: dict[str, np.ndarray] = field(default_factory=dict)


class Tracker(Protocol):
    def init(self, frame: np.ndarray, box: BoxLike) -> None:
        """Start afresh on the target in `box`."""

    def update(self, frame: np.ndarray, hint: tuple[float, float] | None = None) -> Estimate:
        """Find the target in the next frame. `hint` is where its centre is expected, in pixels."""

    def correct(self, frame: np.ndarray, box: BoxLike) -> None:
        """Take a person's box for the same target, keeping what has been learned."""

    def inspect(self) -> Inspection:
        """What the last frame's step looked at."""


class MultiTracker(Protocol):
    def add(self, frame: np.ndarray, box: BoxLike) -> int:
        """Start a target, before or after `update(frame)`. Ids count from 1 and are never reused."""

    def update(self, frame: np.ndarray) -> dict[int, Estimate]:
        """Find every target in the next frame."""

    def correct(self, target: int, frame: np.ndarray, box: BoxLike) -> None:
        """Take a person's box for a target, keeping what has been learned."""

    def remove(self, target: int) -> None:
        """Stop following a target."""

    def inspect(self) -> dict[int, Inspection]:
        """What the last frame's step looked at, for each target."""
