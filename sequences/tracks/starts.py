"""Starting boxes: which targets to follow, and from which frames."""

import heapq
import math
import re
import unicodedata
import warnings
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path, PureWindowsPath

from sketchtrack.box import checked_box
from sketchtrack.limits import MAX_TARGETS
from sketchtrack.sequences.text_table import Row, Table, read_table
from sketchtrack.sequences.tracks.restarting import starts_in_track_file
from sketchtrack.sequences.tracks.rows import StartingBox

_BOX = ("x", "y", "w", "h")
_NAMES = {
    "frame": (
        *("frame", "start", "start_frame", "first", "first_frame"),
        *("frame_id", "frame_number", "frame_no", "frame_num", "frame_index", "frame_idx"),
    ),
    "id": ("id", "target", "target_id", "track_id", "object_id", "obj_id"),
    "x": ("x", "left"),
    "y": ("y", "top"),
    "w": ("w", "width"),
    "h": ("h", "height"),
    "last": ("last", "last_frame", "end", "end_frame"),
}
_LABEL = ("label", "class")
_SOURCE = ("source", "video", "file")
_UNNAMED = {4: _BOX, 5: ("frame", *_BOX), 6: ("frame", "id", *_BOX)}


def starts_beside(source: Path) -> Path:
    """Where a source's own starting-box file is looked for: `clip.starts.csv` for `clip.mp4`."""
    source = source.absolute()
    return source.with_name(f"{source.name if source.is_dir() else source.stem}.starts.csv")


def read_starts(
    path: Path, source: str, size: tuple[int, int], default_frame: int = 0, first_id: int = 1
) -> list[StartingBox]:
    """The file's boxes for one source, in order of frame, checked against its frame size (width, height).

    A row with a frame and an id but no box says that the target is absent from that frame to its next box.
    Rows without an id are counted from `first_id`.
    """
    table = read_table(path)
    if table.rows and all(table.find_column(name) is not None for name in ("keyframe", "time", "lost")):
        return _from_track_file(path, size)
    table = _rows_for(table, source)
    columns = _columns(table)
    starts: dict[tuple[int, int], StartingBox] = {}
    absences: list[tuple[int, int, Row]] = []
    labels: dict[int, str] = {}
    label_column = table.find_column(*_LABEL)
    texts = [""] * len(table.rows) if label_column is None else table.texts(label_column)
    for row, numbers, label in zip(table.rows, table.numbers(list(columns.values())).tolist(), texts, strict=True):
        values = {"frame": default_frame, "id": len(starts) + first_id, "last": math.nan}
        values.update(zip(columns, numbers, strict=True))
        frame, target = table.whole(row, "frame", values["frame"]), table.whole(row, "id", values["id"])
        last = None if math.isnan(values["last"]) else table.whole(row, "last", values["last"])
        if last is not None and last < frame:
            raise table.error(row, f"the last frame, {last}, comes before the first, {frame}")
        if (frame, target) in starts:
            raise table.error(row, f"id {target} already has a box on frame {frame}")
        if label and labels.setdefault(target, label) != label:
            raise table.error(row, f"id {target} is labelled {label!r:.40} here, but {labels[target]!r:.40} above")
        if {"frame", "id"} <= columns.keys() and all(math.isnan(values[name]) for name in _BOX):
            absences.append((frame, target, row))
            continue
        try:
            box = checked_box([values[name] for name in _BOX], *size)
        except ValueError as fault:
            raise table.error(row, str(fault)) from None
        starts[frame, target] = StartingBox(frame, target, box, last)
    for frame, target, row in sorted(absences, reverse=True):
        before = max((key for key in starts if key[1] == target and key[0] <= frame), default=None)
        if before is None or before[0] == frame:
            raise table.error(row, f"a row with no box ends a target, but id {target} has no box before frame {frame}")
        last = starts[before].last
        starts[before] = starts[before]._replace(last=frame - 1 if last is None else min(last, frame - 1))
    check_target_count(starts.values(), path)
    return [starts[key]._replace(label=labels.get(key[1])) for key in sorted(starts)]


def check_target_count(starts: Iterable[StartingBox], name: object, present: Iterable[int] = ()) -> None:
    """Refuse boxes that would at some frame make too many targets, together with those `present` from the start."""
    followed, endings = set(present), list[tuple[int, int]]()
    for start in sorted(starts, key=lambda start: start.frame):
        while endings and endings[0][0] < start.frame:
            followed.discard(heapq.heappop(endings)[1])
        followed.add(start.id)
        if start.last is not None:
            heapq.heappush(endings, (start.last, start.id))
        if len(followed) > MAX_TARGETS:
            raise ValueError(f"{name} is past the limit of {MAX_TARGETS} targets at once, on frame {start.frame}")


def _from_track_file(path: Path, size: tuple[int, int]) -> list[StartingBox]:
    starts = starts_in_track_file(path)
    if not starts:
        raise ValueError(f"{path} is a track file with no keyframe to start from")
    for start in starts:
        try:
            checked_box(start.box, *size)
        except ValueError as fault:
            raise ValueError(f"{path}, id {start.id} on frame {start.frame}: {fault}") from None
    check_target_count(starts, path)
    return starts


def _rows_for(table: Table, source: str) -> Table:
    rows = table.rows
    if not rows:
        raise ValueError(f"{table.path} holds no boxes")
    if (column := table.find_column("keyframe")) is not None:  # some of a track file's columns
        given = [cell.lower() in ("true", "yes") or cell.startswith("1") for cell in table.texts(column)]
        rows = [row for row, is_given in zip(rows, given, strict=True) if is_given]
    elif (column := table.find_column(*_SOURCE)) is not None:
        rows = [row for row, name in zip(rows, table.texts(column), strict=True) if _names(name, source)]
    if not rows:
        raise ValueError(f"{table.path} holds no starting box for {source}")
    return replace(table, rows=rows)


def _names(cell: str, source: str) -> bool:
    """Whether a cell gives the end of the source's path, with or without its suffix, and with either slash."""
    given = PureWindowsPath(cell.casefold()).parts
    path = PureWindowsPath(unicodedata.normalize("NFC", source).casefold())
    return bool(given) and given in (path.parts[-len(given) :], (*path.parent.parts, path.stem)[-len(given) :])


def _columns(table: Table) -> dict[str, int]:
    if table.header:
        found = {name: (table.column if name in _BOX else table.find_column)(*names) for name, names in _NAMES.items()}
        columns = {name: column for name, column in found.items() if column is not None}
        _report_unused(table, columns)
        return columns
    # Many bare rows of four are more likely one target's ground truth than as many targets.
    if table.width not in _UNNAMED or (table.width == 4 and len(table.rows) > 1):
        raise table.error(table.rows[0], "add a header that names the columns, such as frame,id,x,y,w,h or x,y,w,h")
    return {name: column for column, name in enumerate(_UNNAMED[table.width])}


def _report_unused(table: Table, columns: dict[str, int]) -> None:
    """A column that is passed over may have been meant as the frame or the id, so it is named."""
    if table.find_column("keyframe") is not None and {"frame", "id"} <= columns.keys():  # a track file
        return
    used = {*columns.values(), table.find_column(*_LABEL), table.find_column(*_SOURCE)}
    unused = [name for column, name in enumerate(table.header or ()) if name and column not in used]
    for name in unused:
        if "frame" not in columns and re.search(r"(?i)frame(?![ _-]?(rate|width|height|size|count))", name):
            raise ValueError(f"{table.path}: the column {name!r:.40} is unknown; for each box's frame, use 'frame'")
    if unused:
        names = ", ".join(f"{name!r:.40}" for name in unused[:10])
        known = "frame, id, x, y, w, h, last, label and source"
        warnings.warn(f"{table.path}: ignored the column {names}; those that are read are {known}", stacklevel=1)
