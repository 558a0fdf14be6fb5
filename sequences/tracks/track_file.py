"""Track files: CSV with one row a target a frame. What made the file is kept beside it (see `sidecar`)."""

import hashlib
import os
import re
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from sketchtrack.sequences.number_text import is_missing, is_number
from sketchtrack.sequences.outputs import locked, write_lines
from sketchtrack.sequences.text_table import MAX_INDEX, MAX_TABLE_BYTES, Row, Table, read_table, read_text
from sketchtrack.sequences.tracks.rows import RECORD, TrackRow, Tracks
from sketchtrack.sequences.tracks.sidecar import TrackInfo, check_sidecar, write_info

REQUIRED_COLUMNS = ("frame", "time", "id", "x", "y", "w", "h", "confidence", "lost", "keyframe")
OPTIONAL_COLUMNS = ("vx", "vy", "angle", "category", "centroid_x", "centroid_y", "heading", "change")
COLUMNS = (*REQUIRED_COLUMNS, *OPTIONAL_COLUMNS)
_FIELDS_BY_HEADER = {COLUMNS[:10]: 7, COLUMNS[:13]: 9, COLUMNS: 13}  # of a `TrackRow`, as each release wrote them

HEADER = ",".join(COLUMNS) + "\n"
_LINE = "%d,%r,%d,%r,%r,%r,%r,%r,%d,%d,%r,%r,%.2f,%d,%r,%r,%r,%.2f\n"
_LINES_AT_ONCE = 4096
_FLAGS = {"0": False, "1": True, "false": False, "true": True, "no": False, "yes": True}
_TWO_DECIMALS = re.compile(r"-?[0-9]+\.[0-9]{2}")


def read_tracks(path: str | Path, exact: bool = False) -> Tracks:
    """Read a track file, as it was written or as a spreadsheet saved it again.

    Args:
        path: The CSV file. A last row that was cut short is left out, with a warning.
        exact: Refuse columns that are not a track file's own, which a caller that rewrites the file would lose.

    Returns:
        The rows in order of frame and id.
    """
    path = Path(path)
    tracks = _read_as_written(path)
    return _read_as_table(path, exact) if tracks is None else tracks


def write_tracks(path: str | Path, rows: Iterable[TrackRow], info: TrackInfo | None = None) -> None:
    """Write a whole track file in one step, so that a kill leaves either the old file or the new.

    Args:
        path: The CSV file, which is replaced unless another program is writing it.
        rows: What `read_tracks` gave, or any `TrackRow`s.
        info: What to write in the sidecar. With None the sidecar is left as it is.
    """
    path = Path(path)
    with locked(path, reenter=True):
        if info is not None:
            check_sidecar(path)
        write_lines(path, chain([HEADER], track_text(rows) if isinstance(rows, Tracks) else map(track_line, rows)))
        if info is not None:
            write_info(path, info)


def track_line(row: TrackRow) -> str:
    """One row as a line of the file. The last column has a fixed form, so that a line cut inside it shows."""
    return (_LINE % row_values(row)).replace("None", "nan")  # and not an empty cell, which np.loadtxt refuses


def track_text(tracks: Tracks) -> Iterator[str]:
    """The rows' lines, many at a time. Rounding whole columns makes it quicker than `track_line`."""
    for first in range(0, len(tracks), _LINES_AT_ONCE):
        part = tracks[first : first + _LINES_AT_ONCE]
        box, motion = part.box.round(4).T, (*(part.velocity.round(4).T + 0), part.angle.round(2) + 0)
        columns = part.frame, part.time.round(6), part.id, *box, part.confidence.round(4), part.lost, part.keyframe
        rest = part.category, *part.centroid.round(4).T, part.heading.round(2), part.change
        rows = zip(*(column.tolist() for column in (*columns, *motion, *rest)), strict=True)
        yield "".join(map(_LINE.__mod__, rows))


def rows_digest(rows: Iterable[TrackRow]) -> str:
    """The same for rows and for those rows read back from a file. Resume files hold it, so it ends at the angle."""
    return hashlib.sha256("".join(track_line(row).rsplit(",", 5)[0] + "\n" for row in rows).encode()).hexdigest()


def row_values(row: TrackRow) -> tuple[float | None, ...]:
    """Its cells, rounded as the file has them."""
    box = (round(float(value), 4) for value in row.box)
    time, confidence = round(float(row.time), 6), round(float(row.confidence), 4)
    # Adding 0 turns -0.0 into 0.0.
    motion = *(round(float(value), 4) + 0 for value in row.velocity), round(float(row.angle), 2) + 0
    centroid = (None, None) if row.centroid is None else (round(float(value), 4) for value in row.centroid)
    heading = None if row.heading is None else round(float(row.heading), 2)
    rest = *motion, int(row.category), *centroid, heading, round(float(row.change), 2)
    return int(row.frame), time, int(row.id), *box, confidence, int(row.lost), int(row.keyframe), *rest


def _read_as_written(path: Path) -> Tracks | None:
    """A sound file that no other program has saved, parsed straight into arrays. None for any other."""
    if not path.is_file() or path.stat().st_size > MAX_TABLE_BYTES:
        return None
    with path.open("rb") as file:
        header, first_row = file.readline(len(HEADER) + 1), file.read(1)
        if not (fields := _FIELDS_BY_HEADER.get(tuple(header.decode("latin-1").strip().split(",")))):
            return None
        file.seek(-1, os.SEEK_END)
        if not first_row.isdigit() or file.read() != b"\n":
            return None
    # Flags are read as bytes, so that a 2 is noticed. Fields that the file lacks are left as padding.
    names = TrackRow._fields[:fields]
    formats = ["u1" if RECORD[name].kind == "b" else RECORD[name] for name in names]
    offsets = [RECORD.fields[name][1] for name in names]  # type: ignore[index]
    layout = np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": RECORD.itemsize})
    try:
        with warnings.catch_warnings(action="error"), path.open(encoding="ascii") as text:
            records = np.loadtxt(text, layout, delimiter=",", skiprows=1, comments=None, ndmin=1)
    except (ValueError, DeprecationWarning):  # NumPy 1 only warns of a fraction in a column of integers
        return None
    tracks = Tracks(records.view(RECORD))
    for name in TrackRow._fields[fields:]:
        tracks.records[name] = TrackRow._field_defaults[name]
    if max(records["lost"].max(), records["keyframe"].max()) > 1 or not _is_sound(tracks):
        return None
    return tracks


def _is_sound(tracks: Tracks) -> bool:
    steps = np.diff(tracks.frame)
    return bool(
        all(np.isfinite(column).all() for column in (tracks.time, tracks.box, tracks.velocity, tracks.angle))
        and np.isfinite(tracks.change).all()
        and min(tracks.frame.min(), tracks.id.min()) >= 0
        and tracks.box[:, 2:].min() > 0
        and 0 <= tracks.confidence.min() <= tracks.confidence.max() <= 1
        and ((steps > 0) | ((steps == 0) & (np.diff(tracks.id) > 0))).all()
    )


def _read_as_table(path: Path, exact: bool) -> Tracks:
    """Any file that the table reader takes, or an error that names the line."""
    table = _without_cut_row(read_table(path))
    if not table.rows and HEADER.startswith(read_text(path)):  # killed before the header was whole
        return Tracks.of([])
    columns = [table.column(name) for name in REQUIRED_COLUMNS]
    optional = {name: at for name in OPTIONAL_COLUMNS if (at := table.find_column(name)) is not None}
    for name in optional.keys() & COLUMNS[13:]:  # a person may have given one of these names to notes of their own
        if not all(is_number(cell) or is_missing(cell) for cell in table.texts(optional[name])):
            del optional[name]
    if exact and table.width > len(columns) + len(optional):
        raise ValueError(f"{path} has columns besides {','.join(COLUMNS)}, which rewriting it would lose")
    numbers = table.numbers([*columns[:8], *optional.values()])
    _check_numbers(table, numbers[:, :8])
    tracks = Tracks.blank(len(numbers))
    tracks.frame[:], tracks.time[:], tracks.id[:] = numbers[:, :3].T
    tracks.box[:], tracks.confidence[:] = numbers[:, 3:7], numbers[:, 7]
    views = *tracks.velocity.T, tracks.angle, tracks.category, *tracks.centroid.T, tracks.heading, tracks.change
    places = dict(zip(OPTIONAL_COLUMNS, views, strict=True))
    for name, values in zip(optional, numbers[:, 8:].T, strict=True):
        np.copyto(places[name], values, "unsafe", where=abs(values) <= MAX_INDEX)  # a missing value keeps its default
    for name, column in zip(REQUIRED_COLUMNS[8:], columns[8:], strict=True):
        cells = zip(table.rows, table.texts(column), strict=True)
        tracks.records[name] = [_flag(table, row, name, cell) for row, cell in cells]
    order = np.lexsort((tracks.id, tracks.frame))
    tracks = tracks[order]
    for at in np.flatnonzero((np.diff(tracks.frame) == 0) & (np.diff(tracks.id) == 0))[:1]:
        cause = f"id {tracks.id[at]} already has a row for frame {tracks.frame[at]}"
        raise table.error(table.rows[order[at + 1]], f"{cause}, on line {table.rows[order[at]].line}")
    return tracks


def _check_numbers(table: Table, numbers: np.ndarray) -> None:
    """Raise for the first row whose frame, time, id, box or confidence cannot be."""
    indices, confidences = numbers[:, [0, 2]], numbers[:, 7]
    sound = ~np.isnan(numbers).any(1) & (numbers[:, 5:7] > 0).all(1) & (confidences >= 0) & (confidences <= 1)
    sound &= (indices == np.clip(indices.round(), 0, MAX_INDEX)).all(1)
    for at in np.flatnonzero(~sound)[:1]:
        row, (frame, _, target, _, _, w, h, confidence) = table.rows[at], numbers[at]
        if np.isnan(numbers[at]).any():
            raise table.error(row, f"{COLUMNS[np.isnan(numbers[at]).argmax()]} has no value")
        if min(w, h) <= 0:
            raise table.error(row, f"the box's size is {w:g}x{h:g}, but must be positive")
        table.whole(row, "frame", frame)
        table.whole(row, "id", target)
        raise table.error(row, f"confidence is {confidence:g}, but must lie in 0..1")


def _flag(table: Table, row: Row, name: str, cell: str) -> bool:
    word = cell.lower() if len(cell) < 3 or cell[1] not in ".," or cell[2:].strip("0") else cell[0]  # 1.0 is 1
    if word not in _FLAGS:
        raise table.error(row, f"{name} is {cell!r:.40}, but must be 0 or 1")
    return _FLAGS[word]


def _without_cut_row(table: Table) -> Table:
    if not (table.header and table.rows and (last := table.rows[-1]).line == table.unfinished_line):
        return table
    needed = max(table.find_column(name) or 0 for name in COLUMNS)
    is_cut = len(last.cells) <= needed or not last.cells[needed]
    if not is_cut and tuple(table.header) in (COLUMNS, COLUMNS[:13]):
        as_written = all(_TWO_DECIMALS.fullmatch(row.cells[-1]) for row in table.rows[:-1])
        is_cut = as_written and (len(table.rows) > 1 or table.width == len(COLUMNS))
        is_cut = is_cut and not _TWO_DECIMALS.fullmatch(last.cells[-1])
    if is_cut:
        warnings.warn(str(table.error(last, "the last row was cut short, and is left out")), stacklevel=1)
    return replace(table, rows=table.rows[:-1]) if is_cut else table
