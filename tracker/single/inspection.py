"""The default tracker's last step, in a form that can be drawn."""

import numpy as np

from sketchtrack.protocols import Inspection
from sketchtrack.single.judge import Judge
from sketchtrack.single.lens import Lens
from sketchtrack.single.memory import Sighting


def inspection(lens: Lens, sighting: Sighting, judge: Judge) -> Inspection:
    """Samples are drawn only every few frames, so the latest are shown, round the present box."""

    def boxes(shifts: np.ndarray) -> np.ndarray:
        return np.array([lens.pose_at(sighting.view, shift).box for shift in shifts]).reshape(-1, 4)

    target, background = _pictures(judge.centres)
    return Inspection(
        positives=boxes(sighting.shift + judge.positives),
        negatives=boxes(sighting.shift + judge.negatives),
        candidates=boxes(sighting.candidates),
        centres={"target": target, "background": background},
    )


def _pictures(centres: np.ndarray) -> np.ndarray:
    """Each part of a descriptor as a 4 x 4 square of its channels, with zero as mid grey."""
    count, rows, columns, _ = centres.shape
    squares = centres.reshape(count, rows, columns, 4, 4).transpose(0, 1, 3, 2, 4).reshape(count, 4 * rows, 4 * columns)
    return (127.5 + 127 * squares / np.abs(squares).max((1, 2), keepdims=True, initial=1e-6)).astype(np.uint8)
