"""Where a track may have left its target, judged from its boxes alone."""

import numpy as np

LEAP = 0.5  # box lengths in one frame, beyond the motion of the frame before


def leap_sizes(boxes: np.ndarray) -> np.ndarray:
    """How far each of (n, 4) boxes is from where the ones before it led, or from the last if that is nearer."""
    steps = np.diff(boxes[:, :2] + boxes[:, 2:] / 2, axis=0, prepend=boxes[:1, :2] + boxes[:1, 2:] / 2)
    changes = np.diff(steps, axis=0, prepend=steps[:1])
    return np.minimum(np.hypot(*steps.T), np.hypot(*changes.T)) / boxes[:, 2:].max(1)


def apart(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The distance between the centres of boxes (..., 4), in sizes of the first."""
    shift = second[..., :2] + second[..., 2:] / 2 - first[..., :2] - first[..., 2:] / 2
    return np.hypot(shift[..., 0], shift[..., 1]) / np.sqrt(first[..., 2] * first[..., 3])
