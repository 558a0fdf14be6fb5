"""The benchmarks whose folders are recognised, and the rules in which they differ."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

# Subtract this from a box whose pixels count from 1, as in OTB, UAV123, LaSOT and MOTChallenge.
OTB_ORIGIN = np.array([1.0, 1.0, 0.0, 0.0])


@dataclass(frozen=True)
class Layout:
    name: str
    first_pixel: int  # the number that its files give the top row and the left column
    # What its toolkit makes of a frame without truth. "half" is a miss in success, but a hit in precision.
    without_truth: Literal["half", "miss", "skip"]
    needs_positive_corner: bool = False  # whether a box at x or y <= 0 in the file counts as no truth

    @property
    def origin(self) -> np.ndarray:
        """Subtract this from a box in one of its files to count from 0."""
        return self.first_pixel * OTB_ORIGIN

    def has_truth(self, truth: np.ndarray) -> np.ndarray:
        """Which of these boxes (..., 4), counted from 0, are scored against."""
        sized = np.isfinite(truth).all(-1) & (truth[..., 2:] > 0).all(-1)
        return sized & (truth + self.origin > 0).all(-1) if self.needs_positive_corner else sized


OTB = Layout("OTB", 1, "half", needs_positive_corner=True)
UAV123 = Layout("UAV123", 1, "half")
LASOT = Layout("LaSOT", 1, "miss")
GOT10K = Layout("GOT-10k", 0, "skip")
TRACKINGNET = Layout("TrackingNet", 0, "skip")
VOT = Layout("VOT", 0, "skip")
MOT = Layout("MOTChallenge", 1, "skip")
PLAIN = Layout("plain", 1, "half")  # a user's own clips
