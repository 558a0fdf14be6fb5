"""Track files: CSV with one row a target a frame. What made the file is kept beside it (see `sidecar`)."""

import json
import math
import os
import warnings
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import chain, pairwise
from pathlib import Path
from typing import NamedTuple, TextIO

from sketchtrack.box import Box
from sketchtrack.protocols import Estimate
from sketchtrack.sequences.outputs import write_lines
from sketchtrack.sequences.text_table import MAX_INDEX, Row, Table, read_table, read_text
from sketchtrack.sequences.tracks.sidecar import TrackInfo, write_info

COLUMNS = ("frame", "time", "id", "x", "y", "w", "h", "confidence", "lost", "keyframe")
DOUBT = 0.5  # the confidence under which a row deserves a look

HEADER = ",".join(COLUMNS) + "\n"
_FLAGS = {"0": False, "1": True, "false": False, "true": True, "no": False, "yes": True}


class TrackRow(NamedTuple):
    frame: int
    time: float
    id: int
    box: Box
    confidence: float
    lost: bool
    keyframe: bool  # a person gave the box

    @classmethod
    def given(cls, frame: int, time: float, target: int, box: Box) -> "TrackRow":
        return cls(frame, time, target, box, 1.0, False, True)

    @classmethod
    def estimated(cls, frame: int, time: float, target: int, estimate: Estimate) -> "TrackRow":
        return cls(frame, time, target, estimate.box, float(estimate.confidence), bool(estimate.lost), False)


def by_target(rows: Iterable[TrackRow]) -> dict[int, list[TrackRow]]:
    tracks = defaultdict(list)
    for row in rows:
        tracks[row.id].append(row)
    return dict(sorted(tracks.items()))


def read_tracks(path: Path, exact: bool = False) -> list[TrackRow]:
    """The rows in order of frame and id. A last row that was cut short is left out, with a warning.

    Other columns are ignored. A caller that will rewrite the file passes `exact`, which refuses them instead.
    """
    table = _without_cut_row(read_table(path))
    if not table.rows and HEADER.startswith(read_text(path)):  # killed before the header was whole
        return []
    if exact and table.width > len(COLUMNS):
        raise ValueError(f"{path} has columns besides {','.join(COLUMNS)}, which rewriting it would lose")
    columns = [table.column(name) for name in COLUMNS]
    lost_column, keyframe_column = columns[8:]
    rows = []
    for row, numbers in zip(table.rows, table.numbers(columns[:8]), strict=True):
        frame, time, target, x, y, w, h, confidence = values = numbers.tolist()
        if math.isnan(sum(values)):
            raise table.error(row, f"{COLUMNS[list(map(math.isnan, values)).index(True)]} has no value")
        if min(w, h) <= 0:
            raise table.error(row, f"the box's size is {w:g}x{h:g}, but must be positive")
        if not 0 <= confidence <= 1:
            raise table.error(row, f"confidence is {confidence:g}, but must lie in 0..1")
        cells = row.cells
        flags = _flag(table, row, "lost", cells[lost_column]), _flag(table, row, "keyframe", cells[keyframe_column])
        frame, target = table.whole(row, "frame", frame), table.whole(row, "id", target)
        rows.append(TrackRow(frame, time, target, Box(x, y, w, h), confidence, *flags))
    order = sorted(range(len(rows)), key=lambda index: rows[index].frame * (MAX_INDEX + 1) + rows[index].id)
    for before, index in pairwise(order):
        if (rows[before].frame, rows[before].id) == (rows[index].frame, rows[index].id):
            cause = f"id {rows[index].id} already has a row for frame {rows[index].frame}"
            raise table.error(table.rows[index], f"{cause}, on line {table.rows[before].line}")
    return [rows[index] for index in order]


def write_tracks(path: Path, rows: Iterable[TrackRow], info: TrackInfo | None = None) -> None:
    """Write a whole track file in one step, so that a kill leaves either the old file or the new."""
    if info is not None:
        write_info(path, info)
    write_lines(path, chain([HEADER], map(track_line, rows)))


class TrackWriter:
    """Writes a track file as it grows. When `write` returns, its rows are with the operating system."""

    def __init__(self, path: Path, info: TrackInfo | None = None, earlier: Iterable[TrackRow] = ()) -> None:
        self._path = path
        is_pipe = path.exists() and not path.is_file()
        if not is_pipe:
            write_tracks(path, earlier, info)
        self._file = path.open("ab", buffering=0)
        if is_pipe:
            self._append(HEADER)

    def write(self, rows: Iterable[TrackRow]) -> None:
        """Add one frame's rows."""
        self._append("".join(map(track_line, rows)))

    def close(self) -> None:
        with suppress(OSError):  # pipes cannot be synced
            os.fsync(self._file.fileno())
        self._file.close()

    def _append(self, text: str) -> None:
        data, written = text.encode(), 0
        try:
            while written < len(data):
                written += self._file.write(data[written:])
        except OSError as fault:
            with suppress(OSError):  # a full disk must not leave half a row
                self._file.truncate(self._file.seek(0, os.SEEK_END) - written)
            fault.filename = str(self._path)
            raise


class JsonLinesWriter:
    """One JSON object a row, with the track file's columns as keys, flushed each frame."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, rows: Iterable[TrackRow]) -> None:
        lines = (json.dumps(dict(zip(COLUMNS, _values(row), strict=True))) + "\n" for row in rows)
        self._stream.write("".join(lines))
        self._stream.flush()

    def close(self) -> None:
        """The stream is its owner's to close."""


def _values(row: TrackRow) -> tuple[float, ...]:
    x, y, w, h = (round(float(value), 4) for value in row.box)
    time, confidence = round(float(row.time), 6), round(float(row.confidence), 4)
    return int(row.frame), time, int(row.id), x, y, w, h, confidence, int(row.lost), int(row.keyframe)


def track_line(row: TrackRow) -> str:
    return ",".join(map(str, _values(row))) + "\n"


def _flag(table: Table, row: Row, name: str, cell: str) -> bool:
    word = cell.lower() if len(cell) < 3 or cell[1] not in ".," or cell[2:].strip("0") else cell[0]  # 1.0 is 1
    if word not in _FLAGS:
        raise table.error(row, f"{name} is {cell!r:.40}, but must be 0 or 1")
    return _FLAGS[word]


def _without_cut_row(table: Table) -> Table:
    if table.header and table.rows and (last := table.rows[-1]).line == table.unfinished_line:
        needed = max(table.column(name) for name in COLUMNS)
        if len(last.cells) <= needed or not last.cells[needed]:
            warnings.warn(str(table.error(last, "the last row was cut short, and is left out")), stacklevel=1)
            return replace(table, rows=table.rows[:-1])
    return table
