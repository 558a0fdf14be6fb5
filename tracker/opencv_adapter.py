"""A tracker with the shape of OpenCV's."""

from typing import Any

import numpy as np

from sketchtrack.box import BoxLike
from sketchtrack.presets import create
from sketchtrack.protocols import Estimate


class OpenCVTracker:
    """Write `sketchtrack.OpenCVTracker()` in place of `cv2.TrackerCSRT.create()`, and change nothing else.

    The arguments are those of `sketchtrack.create`. `estimate` holds the last sub-pixel box and its confidence.
    """

    def __init__(self, name: str = "default", seed: int = 0, **options: Any) -> None:
        self._tracker = create(name, seed, **options)
        self.estimate: Estimate | None = None

    @classmethod
    def create(cls, name: str = "default", seed: int = 0, **options: Any) -> "OpenCVTracker":
        return cls(name, seed, **options)

    def init(self, image: np.ndarray, boundingBox: BoxLike) -> bool:  # OpenCV's argument names
        """Always True, for code written against OpenCV's older trackers. A bad box is a ValueError."""
        self._tracker.init(image, boundingBox)
        self.estimate = None
        return True

    def update(self, image: np.ndarray) -> tuple[bool, tuple[int, int, int, int]]:
        """`ok` is False while the target is lost. The box is in whole pixels, as `cv2.rectangle` needs."""
        self.estimate = self._tracker.update(image)
        x, y, w, h = (round(float(value)) for value in self.estimate.box)
        return not self.estimate.lost, (x, y, max(w, 1), max(h, 1))
