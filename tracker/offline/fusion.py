"""One track from a forward and a backward pass."""

import numpy as np

from sketchtrack.box import Box, overlap
from sketchtrack.offline.passes import ANGLE, CONFIDENCE, LOST
from sketchtrack.protocols import Estimate


def fuse(forward: np.ndarray, backward: np.ndarray) -> np.ndarray:
    share = np.linspace(0, 1, len(forward))[:, None]
    rows = forward + share * (backward - forward)
    rows[:, CONFIDENCE] = overlap(forward[:, :4], backward[:, :4])
    rows[:, LOST] = forward[:, LOST] * backward[:, LOST]
    return rows


def estimates_of(rows: np.ndarray, start: int, stop: int) -> dict[int, Estimate]:
    """For the frames between two, from rows that begin on the first. Velocities are in pixels a frame."""
    velocities = np.gradient(rows[:, :2] + rows[:, 2:4] / 2, axis=0).tolist()
    return {
        number: Estimate(Box(*row[:4]), row[CONFIDENCE], bool(row[LOST]), (velocity[0], velocity[1]), row[ANGLE])
        for number, row, velocity in zip(range(start + 1, stop), rows[1:].tolist(), velocities[1:], strict=False)
    }
