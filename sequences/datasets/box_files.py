"""Files with one box or flag a frame: ground truth and stored results."""

import math
import re
from collections.abc import Collection
from pathlib import Path

import numpy as np

from sketchtrack.sequences.datasets.layouts import PLAIN, VOT, Layout
from sketchtrack.sequences.text_table import Row, Table, read_table, read_text

_WIDTH = ("w", "width", "bb_width", "bbox_width", "bbox_w")
_HEIGHT = ("h", "height", "bb_height", "bbox_height", "bbox_h")
_LEFT = ("left", "bb_left", "bbox_left", "bbox_x", "bx", "xmin", "min_x", "xtl", "min_col")
_TOP = ("top", "bb_top", "bbox_top", "bbox_y", "by", "ymin", "min_y", "ytl", "min_row")
_RIGHT, _BOTTOM = ("right", "xmax", "max_x", "xbr", "max_col"), ("bottom", "ymax", "max_y", "ybr", "max_row")
_SIZED = ((*_LEFT, "x", "x0", "x1"), (*_TOP, "y", "y0", "y1"), _WIDTH, _HEIGHT)
_CORNERS = (((*_LEFT, "x1"), (*_TOP, "y1"), (*_RIGHT, "x2"), (*_BOTTOM, "y2")), (("x0",), ("y0",), ("x1",), ("y1",)))
_CENTRE = ("cx", "xc", *(name for word in ("center", "centre", "centroid") for name in (f"x_{word}", f"{word}_x")))
_NO_BOX = [math.nan] * 4


def read_boxes(path: Path, layout: Layout = PLAIN) -> np.ndarray:
    """(n, 4) boxes counted from 0, with NaN for a frame that has none.

    Rectangles count from the layout's first pixel. Polygons and VOT's masks count from 0, and give the enclosing box.
    """
    table = read_table(_existing(path))
    named = _named_boxes(table, layout.origin)
    if named is not None:
        return named - layout.origin
    return np.array([_row_box(table, row, layout) for row in table.rows]).reshape(-1, 4)


def read_flags(path: Path, count: int | None = None) -> np.ndarray:
    """Whole numbers, in one row or one column; `count` of them if that is given."""
    words = re.findall(r"[^\s,;]+", read_text(_existing(path)))
    if bad := [word for word in words if not re.fullmatch(r"[0-9]+(\.0*(e\+00)?)?", word)]:
        raise ValueError(f"{path} should hold whole numbers, not {bad[0]!r:.40}")
    if count is not None and len(words) != count:
        raise ValueError(f"{path} has {len(words)} flags, but should have {count}")
    return np.array(words, float)


def read_attribute_flags(path: Path, names: Collection[str]) -> tuple[str, ...]:
    """The names whose flag is set, in a file that has one for each."""
    return tuple(name for name, flag in zip(names, read_flags(path, len(names)), strict=True) if flag)


def check_length(path: Path, boxes: int, source: Path, frames: int) -> None:
    if boxes != frames:
        advice = "give every frame a row, with NaN where there is no box"
        raise ValueError(f"{path} has {boxes} boxes, but {source} has {frames} frames; {advice}")


def padded(truth: np.ndarray, count: int) -> np.ndarray:
    """The boxes, then NaN up to `count` rows."""
    return np.pad(truth, ((0, count - len(truth)), (0, 0)), constant_values=np.nan)


def _existing(path: Path) -> Path:
    if not path.is_file():
        raise ValueError(f"{path} is missing")
    return path


def _named_boxes(table: Table, origin: np.ndarray) -> np.ndarray | None:
    """The boxes, if a header says which columns hold them."""
    if table.find_column("keyframe") is not None:
        raise ValueError(f"{table.path} is a track file; convert it with `sketchtrack export --format otb`")
    if not table.header or table.may_be_title:
        return None
    for first in (0, 1):
        names = [f"{axis}{corner}" for corner in range(first, first + 4) for axis in "xy"]
        if None not in map(table.find_column, names):
            _check_every_frame(table)
            corners = table.numbers(list(map(table.column, names))).reshape(-1, 4, 2)
            return np.hstack([corners.min(1) + origin[:2], np.ptp(corners, axis=1)])
    for layout in (_SIZED, *_CORNERS):
        if all(table.find_column(*names) is not None for names in layout):
            _check_every_frame(table)
            boxes = table.numbers([table.column(*names) for names in layout])
            if layout is not _SIZED:
                boxes[:, 2:] -= boxes[:, :2]
            return boxes
    header = f"the header {','.join(table.header):.120}"
    if table.find_column(*_CENTRE) is not None:
        raise ValueError(f"{table.path} gives centres, in {header}; x and y must be a box's top left corner")
    raise ValueError(f"{table.path}: {header} is not understood; name the columns x,y,w,h or xmin,ymin,xmax,ymax")


def _check_every_frame(table: Table) -> None:
    column = table.find_column("frame")
    if column is not None:
        jumps = np.flatnonzero(np.diff(table.numbers([column])[:, 0]) != 1)
        if len(jumps):
            cause = "the frame number does not rise by one; give every frame a row, with NaN where there is no box"
            raise table.error(table.rows[jumps[0] + 1], cause)


def _row_box(table: Table, row: Row, layout: Layout) -> list[float]:
    is_vot = layout == VOT
    if is_vot and row.packed.startswith("m"):
        return _mask_box(table, row)
    values = table.values(row)
    # VOT has one-number codes for "no region".
    if all(map(math.isnan, values)) or (is_vot and (len(values) == 1 or any(map(math.isnan, values)))):
        return _NO_BOX
    if len(values) == 4:
        return list(values - layout.origin)
    if len(values) == 8 or (is_vot and len(values) > 4 and len(values) % 2 == 0):
        corners = np.reshape(values, (-1, 2))
        return [*corners.min(0), *np.ptp(corners, axis=0)]
    raise table.error(row, f"{len(values)} values, but a box is x, y, w, h or the corners of a polygon")


def _mask_box(table: Table, row: Row) -> list[float]:
    """A mask is m, its canvas's x, y, w, h, then the lengths of runs of 0 and of 1 along the canvas's rows."""
    try:
        left, top, width, height, *runs = map(int, filter(None, Row(row.line, row.packed[1:]).cells))
    except ValueError:
        raise table.error(row, "a mask is m and whole numbers: x, y, w, h, then run lengths") from None
    if min(width, height, *runs) < 0 or sum(runs) > width * height:
        raise table.error(row, f"the mask's runs do not fit its {width}x{height} pixels")
    lengths, ends = np.array(runs[1::2], float), np.cumsum(runs, dtype=float)[1::2]
    if not lengths.any():
        return _NO_BOX
    first_y, first_x = np.divmod((ends - lengths)[lengths > 0], width)
    last_y, last_x = np.divmod(ends[lengths > 0] - 1, width)
    low, high = (0, width - 1) if (first_y < last_y).any() else (first_x.min(), last_x.max())  # a run may wrap
    return [left + low, top + first_y[0], high - low + 1, last_y[-1] - first_y[0] + 1]
