"""Files with one box a frame: ground truth and stored results."""

import math
from pathlib import Path

import numpy as np

from sketchtrack.sequences.datasets.sequence import OTB_ORIGIN
from sketchtrack.sequences.text_table import Row, Table, read_table

_SIZED = (("x", "left", "bb_left"), ("y", "top", "bb_top"), ("w", "width", "bb_width"), ("h", "height", "bb_height"))
_CORNERS = (
    ("x1", "xmin", "xtl", "left"),
    ("y1", "ymin", "ytl", "top"),
    ("x2", "xmax", "xbr", "right"),
    ("y2", "ymax", "ybr", "bottom"),
)
_CENTRE = ("cx", "xc", "x_center", "x_centre", "center_x", "centre_x")
_NO_BOX = [math.nan] * 4


def read_boxes(path: Path, is_vot: bool = False) -> np.ndarray:
    """(n, 4) boxes counted from 0, with NaN for a frame that has none.

    Rectangles count from 1 in the file unless `is_vot`. VOT's polygons and masks count from 0, and give the
    enclosing box.
    """
    table = read_table(path)
    origin = np.zeros(4) if is_vot else OTB_ORIGIN
    named = _named_boxes(table)
    if named is not None:
        return named - origin
    return np.array([_row_box(table, row, origin, is_vot) for row in table.rows]).reshape(-1, 4)


def _named_boxes(table: Table) -> np.ndarray | None:
    """The boxes, if a header says which columns hold them."""
    if table.find_column("keyframe") is not None:
        raise ValueError(f"{table.path} is a track file; convert it with `sketchtrack export --format otb`")
    if table.find_column(*_CENTRE) is not None:
        raise ValueError(f"{table.path} gives centres; x and y must be a box's top left corner")
    if table.find_column("x3") is not None:
        return None
    for layout in (_SIZED, _CORNERS):
        columns = [column for names in layout if (column := table.find_column(*names)) is not None]
        if len(columns) == 4:
            _check_every_frame(table)
            boxes = table.numbers(columns)
            if layout is _CORNERS:
                boxes[:, 2:] -= boxes[:, :2]
            return boxes
    return None


def _check_every_frame(table: Table) -> None:
    column = table.find_column("frame")
    if column is not None:
        jumps = np.flatnonzero(np.diff(table.numbers([column])[:, 0]) != 1)
        if len(jumps):
            cause = "the frame number does not rise by one; give every frame a row, with NaN where there is no box"
            raise table.error(table.rows[jumps[0] + 1], cause)


def _row_box(table: Table, row: Row, origin: np.ndarray, is_vot: bool) -> list[float]:
    if is_vot and row.packed.startswith("m"):  # a mask: its place and size, then run lengths
        place = table.values(Row(row.line, row.packed[1:]))[:4]
        if len(place) == 4:
            return place
    values = table.values(row)
    if all(map(math.isnan, values)) or (is_vot and len(values) == 1):  # VOT has one-number codes for "no region"
        return _NO_BOX
    if len(values) == 4:
        return list(values - origin)
    if len(values) == 8:
        corners = np.reshape(values, (4, 2))
        return [*corners.min(0), *np.ptp(corners, axis=0)]
    raise table.error(row, f"{len(values)} values, but a box is x, y, w, h or the eight numbers of a polygon")
