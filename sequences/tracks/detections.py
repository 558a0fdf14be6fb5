"""A detector's boxes, as MOTChallenge's det.txt has them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sketchtrack.box import Box, overlap
from sketchtrack.sequences.text_table import MAX_INDEX, Table, read_table

_NAMES = (
    ("frame", "frame_id", "frame_number"),
    ("x", "left", "bb_left"),
    ("y", "top", "bb_top"),
    ("w", "width", "bb_width"),
    ("h", "height", "bb_height"),
    ("score", "conf", "confidence"),
)
_PLACES = (0, 2, 3, 4, 5, 6)  # the second column is an id, which a detector leaves at -1
_SAME_TARGET = 0.5  # overlap


def read_detections(path: Path) -> dict[int, np.ndarray]:
    """For each frame that has rows, (n, 5) x, y, w, h and score. The file counts frames and pixels from 1, this from 0.

    A box with no area is left out, so a row of zeros says that the detector ran and found nothing.
    """
    table = read_table(path)
    if not table.rows:
        raise ValueError(f"{path} holds no detections")
    values = table.numbers(_columns(table))
    frames = values[:, 0]
    is_sound = (
        np.isfinite(values).all(1) & (frames == np.clip(frames.round(), 1, MAX_INDEX)) & (values[:, 3:5] >= 0).all(1)
    )
    for at in np.flatnonzero(~is_sound)[:1]:
        needs = "a whole frame number counted from 1, a box with no negative size, and a score"
        raise table.error(table.rows[at], f"a detection needs {needs}")
    values = values[np.argsort(frames, kind="stable")] - (1, 1, 1, 0, 0, 0)
    numbers, firsts = np.unique(values[:, 0], return_index=True)
    groups = np.split(values[:, 1:], firsts[1:])
    return {int(number): group[(group[:, 2:4] > 0).all(1)] for number, group in zip(numbers, groups, strict=True)}


def apart_from(detections: np.ndarray | None, boxes: Sequence[Box]) -> np.ndarray | None:
    """The detections that show none of these boxes. One that does would start a twin of a person's target."""
    if detections is None or not boxes:
        return detections
    return detections[overlap(detections[:, None, :4], np.array(boxes)).max(1) < _SAME_TARGET]


def _columns(table: Table) -> list[int]:
    if table.header:
        return [table.column(*names) for names in _NAMES]
    if table.width <= max(_PLACES):
        cause = f"{table.width} values, but a row starts frame, id, left, top, width, height, score"
        raise table.error(table.rows[0], cause)
    return list(_PLACES)
