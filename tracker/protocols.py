"""What every tracker takes and gives."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from os import PathLike
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from sketchtrack.box import Box, BoxLike

ENGINE_NAMES = "default, fast, particles and particles-euclidean"
DOUBT = 0.8  # a box with less confidence than this is in doubt, for every reader of tracks


@dataclass(frozen=True)
class Estimate:
    """Where a target is.

    Attributes:
        box: While `lost`, the best guess.
        confidence: Near the probability that the box is on the target.
        lost: Whether the target is hidden, gone or in serious doubt.
        velocity: Of the centre, in pixels for each unit of time.
        angle: Degrees, clockwise on the screen, that the target has turned since its first box; not wrapped.
        category: The class of the detections that the target follows, if they have one.
        outline: Polygons round the target, each (n, 2) in pixels, where something has outlined it.
        centroid: Of the body, where a blob shows it; steadier than the box's centre.
        heading: Degrees, clockwise on the screen from the right, in which an animal's head points.
    """

    box: Box
    confidence: float
    lost: bool
    velocity: tuple[float, float] = (0.0, 0.0)
    angle: float = 0.0
    category: int | None = None
    outline: list[np.ndarray] | None = field(default=None, compare=False)
    centroid: tuple[float, float] | None = None
    heading: float | None = None

    @property
    def in_doubt(self) -> bool:
        """Whether a person should look before the box is trusted."""
        return self.lost or self.confidence < DOUBT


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
    """A bad argument is a ValueError, after which the tracker is unchanged."""

    def init(self, frame: np.ndarray, box: BoxLike) -> None:
        """Start afresh on the target in `box`, which is x, y, w, h in pixels counted from 0."""

    def update(self, frame: np.ndarray, hint: tuple[float, float] | None = None, time: float | None = None) -> Estimate:
        """Find the target in the next frame.

        Args:
            frame: BGR, BGRA or grey; uint8, uint16 or float. It is never changed.
            hint: Where the target's centre is expected, in pixels.
            time: The frame's, in any unit, and never less than the last. With none, a frame is one unit.
        """

    def correct(self, frame: np.ndarray, box: BoxLike) -> None:
        """Take a person's box for the same target, keeping what has been learned."""

    def inspect(self) -> Inspection:
        """What the last frame's step looked at."""

    def save(self, path: str | PathLike[str]) -> None:
        """Write what has been learned to a file that `sketchtrack.load` opens."""


class MultiTracker(Protocol):
    """A bad argument is a ValueError, after which the tracker is unchanged."""

    @property
    def targets(self) -> list[int]:
        """The ids of the targets being followed."""

    def add(self, frame: np.ndarray, box: BoxLike) -> int:
        """Start a target, before or after `update(frame)`. Ids count from 1 and are never reused."""

    def update(
        self,
        frame: np.ndarray,
        hints: Mapping[int, tuple[float, float]] | None = None,
        time: float | None = None,
        detections: ArrayLike | None = None,
        detections_time: float | None = None,
    ) -> dict[int, Estimate]:
        """Find every target in the next frame.

        Args:
            frame: BGR, BGRA or grey; uint8, uint16 or float. It is never changed.
            hints: By id, where a target's centre is expected, in pixels.
            time: The frame's, in any unit, and never less than the last. With none, a frame is one unit.
            detections: (n, 5) rows of x, y, w, h and score, which correct targets, start new ones and end those that
                they started. None says that no detector ran; no rows, that it found nothing.
            detections_time: The time of the frame that the detector ran on, if that was an earlier one.
        """

    def correct(self, target: int, frame: np.ndarray, box: BoxLike) -> None:
        """Take a person's box for a target, keeping what has been learned."""

    def remove(self, target: int) -> None:
        """Stop following a target."""

    def inspect(self) -> dict[int, Inspection]:
        """What the last frame's step looked at, for each target."""

    def save(self, path: str | PathLike[str]) -> None:
        """Write what has been learned of each target to a file that `sketchtrack.load` opens."""
