"""A detector's boxes, as MOTChallenge's det.txt has them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sketchtrack.box import Box, overlap
from sketchtrack.limits import MAX_DETECTIONS
from sketchtrack.sequences.datasets.mot import NAMES
from sketchtrack.sequences.text_table import MAX_INDEX, Table, read_table

_PLACES = (0, 2, 3, 4, 5, 6)  # the second column is an id, which a detector leaves at -1
_CLASS = 7
_WORLD_WIDTH = 10  # a file of this many columns has world coordinates after the score, and no class
_SAME_TARGET = 0.5  # overlap


def read_detections(path: Path) -> dict[int, np.ndarray]:
    """For each frame that has rows, (n, 5) x, y, w, h and score. The file counts frames and pixels from 1, this from 0.

    Where the file gives classes, they are a sixth column, with -1 for none. A box with no area is
     left out, so a row of zeros says that the detector ran and found nothing.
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
    if (classes := _classes(table)) is not None:
        values = np.column_stack([values, classes])
    values = values[np.argsort(frames, kind="stable")]
    values[:, :3] -= 1
    numbers, firsts, counts = np.unique(values[:, 0], return_index=True, return_counts=True)
    if counts.max() > MAX_DETECTIONS:
        crowded = f"{counts.max()} detections on its frame {numbers[counts.argmax()] + 1:.0f}"
        raise ValueError(f"{path} has {crowded}, past the limit of {MAX_DETECTIONS}")
    groups = np.split(values[:, 1:], firsts[1:])
    return {int(number): group[(group[:, 2:4] > 0).all(1)] for number, group in zip(numbers, groups, strict=True)}


def apart_from(detections: np.ndarray | None, boxes: Sequence[Box]) -> np.ndarray | None:
    """The detections that show none of these boxes. One that does would start a twin of a person's target."""
    if detections is None or not boxes:
        return detections
    return detections[overlap(detections[:, None, :4], np.array(boxes)).max(1) < _SAME_TARGET]


def _classes(table: Table) -> np.ndarray | None:
    is_eighth = not table.header and _CLASS < table.width != _WORLD_WIDTH
    column = _CLASS if is_eighth else table.find_column(*NAMES[_CLASS])
    if column is None:
        return None
    classes = np.nan_to_num(table.numbers([column])[:, 0], nan=-1)
    for at in np.flatnonzero(classes != np.clip(classes.round(), -1, MAX_INDEX))[:1]:
        raise table.error(table.rows[at], f"the class is {classes[at]:g}, but must be a whole number, or -1 for none")
    return classes if classes.max() >= 0 else None


def _columns(table: Table) -> list[int]:
    if table.header:
        return [table.column(*NAMES[place]) for place in _PLACES]
    if table.width <= max(_PLACES):
        cause = f"{table.width} values, but a row starts frame, id, left, top, width, height, score"
        raise table.error(table.rows[0], cause)
    return list(_PLACES)
