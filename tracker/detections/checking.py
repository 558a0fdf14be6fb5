"""A detector's output, checked."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sketchtrack.box import Box
from sketchtrack.clock import Clock, checked_time
from sketchtrack.frames import Pixels
from sketchtrack.limits import MAX_BOX_FRAMES, MAX_DETECTIONS, MIN_BOX_SIDE


class Detections(NamedTuple):
    boxes: list[Box]
    scores: list[float]
    categories: list[int]  # -1 for none
    time: float | None  # of the frame that they were seen on, if that is an earlier one


def checked_detections(detections: ArrayLike, time: float | None, pixels: Pixels, clock: Clock) -> Detections:
    """Those that can be tracked, best first. Detectors do give empty boxes, and boxes off the frame."""
    try:
        rows = np.asarray(detections, float)
    except (TypeError, ValueError):
        rows = np.full(1, np.nan)
    rows = rows if rows.size else np.empty((0, 5))
    if rows.ndim != 2 or rows.shape[1] not in (5, 6) or not np.isfinite(rows).all():
        raise ValueError(f"detections are rows of finite numbers x, y, w, h, score[, class], not {detections!r:.200}")
    if len(rows) > MAX_DETECTIONS:
        raise ValueError(f"{len(rows)} detections on one frame are past the limit of {MAX_DETECTIONS}")
    if (rows[:, 2:4] < 0).any():
        raise ValueError(f"detection {rows[(rows[:, 2:4] < 0).any(1)][0].tolist()} has a negative width or height")
    rows = np.c_[rows, np.full(len(rows), -1)][:, :6]
    if (odd := rows[(rows[:, 5] % 1 != 0) | (rows[:, 5] < -1) | (rows[:, 5] >= 2**31), 5]).size:
        raise ValueError(f"a detection's class is a whole number from 0 up, or -1 for none, not {odd[0]:g}")
    if time is not None and (time := checked_time("detections_time", time)) > clock.now:
        raise ValueError(f"detections_time {time!r} is later than the frame's time, {clock.now!r}")
    corners, sides, size = rows[:, :2], rows[:, 2:4], (pixels.width, pixels.height)
    usable = (sides >= MIN_BOX_SIDE) & (sides <= MAX_BOX_FRAMES * max(size)) & (corners < size) & (corners + sides > 0)
    kept = sorted(rows[usable.all(1)].tolist(), key=lambda row: -row[4])
    return Detections(
        [Box(*row[:4]) for row in kept],
        [row[4] for row in kept],
        [int(row[5]) for row in kept],
        None if time == clock.now else time,
    )
