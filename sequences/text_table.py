"""The one reader of text tables: ground truth, starting boxes, track files and labelled data.

    table = read_table(path)
    table.numbers()                             # (rows, width) floats, NaN where a value is missing
    table.numbers([table.column("x", "left")])  # columns by name, in any case
    table.texts(-1)                             # labels
    [table.values(row) for row in table.rows]   # rows of differing lengths

Every fault is a ValueError that names the file, the line and the cause.
"""

import codecs
import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sketchtrack.sequences.number_text import decimal_marks, is_missing, is_number, parse_number

MAX_TABLE_BYTES = 512 * 2**20
MAX_INDEX = 2**31 - 1

_SAMPLE = 200  # lines from which the layout is judged
_JOINT = "\x1f"
_QUOTED = re.compile(r'"[^"]*"')
_UNIT = re.compile(r"[(\[].*[)\]]|px|pixels?|s|sec|seconds|[cm]m|-|")
_SIMPLE = re.compile(r"[-0-9.\x1f]+")
_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


class Row(NamedTuple):
    line: int  # counted from 1, as editors do
    packed: str  # one string a row takes a fifth of the memory of one a cell

    @property
    def cells(self) -> list[str]:
        return self.packed.split(_JOINT)


@dataclass(frozen=True)
class Table:
    path: Path
    header: list[str] | None
    rows: list[Row]
    separator: str
    unfinished_line: int | None  # the last line, if no line break ends it

    @cached_property
    def width(self) -> int:
        """The number of columns in the header, or else in most rows."""
        if self.header:
            return len(self.header)
        return Counter(len(row.cells) for row in self.rows).most_common(1)[0][0] if self.rows else 0

    def error(self, row: Row, cause: str) -> ValueError:
        return ValueError(f"{self.path}, line {row.line}: {cause}")

    def find_column(self, *names: str) -> int | None:
        """The column headed by the first of `names` that is there, whatever its case, spacing and unit."""
        keys = [_key(name) for name in self.header or []]
        for name in names:
            if keys.count(_key(name)) > 1:
                raise ValueError(f"{self.path}: the header has more than one column named {name!r}")
            if _key(name) in keys:
                return keys.index(_key(name))
        return None

    def column(self, *names: str) -> int:
        index = self.find_column(*names)
        if index is None:
            found = f"the header is {','.join(self.header):.120}" if self.header else "there is no header"
            raise ValueError(f"{self.path}: no column is named {names[0]!r}; {found}")
        return index

    def values(self, row: Row) -> list[float]:
        """Every cell of one row as a number, leaving out empty cells at its end."""
        return self._parse(row, row.packed.rstrip(_JOINT).split(_JOINT))

    def numbers(self, columns: Sequence[int] | None = None) -> np.ndarray:
        """These columns (by default all) as floats, with NaN for missing values. Rows must be of one length."""
        chosen = range(self.width) if columns is None else columns
        numbers = np.empty((len(self.rows), len(chosen)))
        for index, row in enumerate(self.rows):
            cells = self._full(row)
            numbers[index] = self._parse(row, [cells[column] for column in chosen])
        return numbers

    def texts(self, column: int) -> list[str]:
        """One column's cells. An accent is one character, whether or not it was typed as two."""
        return [unicodedata.normalize("NFC", self._full(row)[column]) for row in self.rows]

    def whole(self, row: Row, name: str, value: float) -> int:
        """A value of this row as a frame number or an id."""
        if not (0 <= value <= MAX_INDEX and value == int(value)):
            raise self.error(row, f"{name} is {value:g}, but must be a whole number from 0 to {MAX_INDEX}")
        return int(value)

    def _full(self, row: Row) -> list[str]:
        cells = row.cells
        if len(cells) == self.width:
            return cells
        if all(map(is_missing, cells)):
            return [""] * self.width
        if len(cells) > self.width and not any(cells[self.width :]):
            return cells[: self.width]
        others = "the header has" if self.header else "other rows have"
        raise self.error(row, f"{len(cells)} values, but {others} {self.width}")

    def _parse(self, row: Row, cells: list[str]) -> list[float]:
        if self.separator == "," and len(row.packed) < 300 and _SIMPLE.fullmatch(row.packed):
            try:
                return [float(cell) for cell in cells]
            except ValueError:
                pass  # the full parser gives the cause
        try:
            return [parse_number(cell, self._decimal_mark) for cell in cells]
        except ValueError as fault:
            raise self.error(row, str(fault)) from None

    @cached_property
    def _decimal_mark(self) -> str | None:
        """The mark that settles 1,500 and 1.500, or None if the file leaves it open."""
        for rows in (self.rows[:_SAMPLE], self.rows):
            if marks := decimal_marks(cell for row in rows for cell in row.cells):
                return marks.pop() if len(marks) == 1 else None
        if any("," in row.packed for row in self.rows):
            return None
        # Where semicolons are the custom, 1.500 in a column of whole numbers may well be fifteen hundred.
        patterns = {tuple("." in cell for cell in row.cells) for row in self.rows}
        return None if self.separator == ";" and len(patterns) > 1 else "."


def read_table(path: str | Path) -> Table:
    """Read a table of mostly numbers, skipping title rows, comments and empty rows. It may have no rows."""
    path = Path(path)
    texts = re.split(r"\r\n|\r|\n", read_text(path).rstrip("\x1a\0").replace(_JOINT, " "))
    unfinished = len(texts) if texts[-1].strip() else None
    filled = [number for number, text in enumerate(texts, 1) if text.strip(' \t,;|"\u00a0')]
    sample = [texts[number - 1] for number in filled[:_SAMPLE]]
    separator = _usual_separator(sample)
    rows = []
    for number in filled:
        try:
            rows.append(Row(number, _JOINT.join(_split(texts[number - 1], separator))))
        except csv.Error as fault:
            raise ValueError(f"{path}, line {number}: {fault}") from None
    del texts
    rows = _without_margins(rows)
    start, header = _find_header(rows)
    if header and start < len(rows) and _is_units(rows[start]):
        start += 1
    repeated = _JOINT.join(header) if header else None  # files joined end to end repeat their header
    body = [row for row in rows[start:] if not _is_comment(row) and row.packed != repeated]
    return Table(path, header, body, separator, unfinished)


def read_text(path: Path) -> str:
    """A text file in any encoding that editors and spreadsheets write."""
    with path.open("rb") as file:
        too_large = path.stat().st_size > MAX_TABLE_BYTES
        content = b"" if too_large else file.read(MAX_TABLE_BYTES + 1)
    if too_large or len(content) > MAX_TABLE_BYTES:
        raise ValueError(f"{path} is past the limit of {MAX_TABLE_BYTES >> 20} MB for a text file")
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise ValueError(f"{path} is a workbook or an archive, not text; save it as CSV")
    encoding = next((name for mark, name in _BOMS if content.startswith(mark)), "utf-8-sig")
    head = content[:64]
    if encoding == "utf-8-sig" and head.count(0) > len(head) // 4:
        encoding = "utf-16-le" if head[1::2].count(0) > head[::2].count(0) else "utf-16-be"
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError:
        text = content.removeprefix(codecs.BOM_UTF8).decode("cp1252", errors="replace")
    if re.search(r"[\x00-\x08]", text.rstrip("\0")):
        raise ValueError(f"{path} is not a text file")
    return text.replace("\ufeff", "")


def _usual_separator(lines: list[str]) -> str:
    with_digits = [line for line in lines if re.search(r"[0-9]", line) and not line.startswith("#")]
    votes = Counter(_separator(line) for line in reversed(with_digits or lines))  # a tie goes to the later line
    return votes.most_common(1)[0][0] if votes else ","


def _separator(line: str) -> str:
    bare = _QUOTED.sub("0", line).strip()
    for separator in ";\t|":
        # A label may hold any of these, and a tab may only be padding after a comma.
        if separator in bare and not re.search(r",\s*\t|\t\s*,", bare):
            commas = sum(is_number(cell.strip()) for cell in bare.split(","))
            cells = [cell.strip() for cell in bare.split(separator)]
            if commas <= sum(map(is_number, cells)) or all(cell.count(",") <= 1 for cell in cells[:1] + cells[2:]):
                return separator
    words = bare.split()
    spaced_numbers = len(words) > 2 and all(is_number(word) and not word.endswith(",") for word in words[:-1])
    return "," if "," in bare and not spaced_numbers else " "


def _split(line: str, separator: str) -> list[str]:
    cells = _cells(line, separator)
    if len(cells) == 1:  # some benchmarks change separator from line to line, and spreadsheets quote such lines whole
        return _cells(cells[0], _separator(cells[0]))
    return cells


def _cells(line: str, separator: str) -> list[str]:
    if '"' not in line:
        return line.split() if separator == " " else [cell.strip() for cell in line.split(separator)]
    if separator == " ":
        line = " ".join(line.split())
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


def _without_margins(rows: list[Row]) -> list[Row]:
    """Drop the columns at either side that are empty in every row."""
    rows = [row for row in rows if row.packed.strip(_JOINT)]
    if not any(row.packed[0] == _JOINT or row.packed[-1] == _JOINT for row in rows):
        return rows
    left = min(len(row.packed) - len(row.packed.lstrip(_JOINT)) for row in rows)
    right = max(row.packed.rstrip(_JOINT).count(_JOINT) for row in rows) + 1
    return [Row(row.line, _JOINT.join(row.cells[left:right])) for row in rows]


def _find_header(rows: list[Row]) -> tuple[int, list[str] | None]:
    """Where the data start, and the row above them that names the columns."""
    shapes = Counter((len(row.cells), sum(map(is_number, row.cells))) for row in rows[:_SAMPLE][::-1])
    width = shapes.most_common(1)[0][0][0] if shapes else 0
    start = next((index for index, row in enumerate(rows) if _is_data(row, width)), len(rows))
    titles = [row.cells for row in rows[:start] if not _is_units(row)]
    named = [cells for cells in titles if sum(map(bool, cells)) >= max(2, width - 1)]
    if not named:
        return start, None
    header = next((cells for cells in reversed(named) if len(cells) == width), named[-1])
    if header[0].startswith("#"):
        header = header[1:] if header[0] == "#" and len(header) > width else [header[0].lstrip("# "), *header[1:]]
        return start, header if len(header) == width else None
    is_title = len(header) != width and not all(re.fullmatch(r"\w+", cell) and cell.islower() for cell in header)
    return start, None if is_title else header


def _is_data(row: Row, width: int) -> bool:
    """A damaged first row must count as data, so that it is reported and not skipped as a title."""
    if _is_comment(row):
        return False
    cells = [cell for cell in row.cells if cell]
    numbers = sum(is_number(cell) or cell.lower() == "nan" for cell in cells)
    if len(cells) == width:
        return 2 * numbers >= width or is_number(cells[0]) or all(map(is_missing, cells))
    return 2 * numbers > len(cells) or all(map(is_missing, cells))


def _is_units(row: Row) -> bool:
    return all(_UNIT.fullmatch(cell) for cell in row.cells)


def _is_comment(row: Row) -> bool:
    return row.packed.startswith(("#", "//", "```")) and not re.match(
        r"#(?:[A-Z/0]+[!?]|N/A|#{3,}\x1f|[0-9]+\x1f)", row.packed
    )


def _key(name: str) -> str:
    return re.sub(r"[(\[].*[)\]]|[\s_.-]", "", name).casefold()
