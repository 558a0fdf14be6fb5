"""The one reader of text tables: ground truth, starting boxes, track files and labelled data.

    table = read_table(path)
    table.numbers()                             # (rows, width) floats, NaN where a value is missing
    table.numbers([table.column("x", "left")])  # columns by name, in any case
    table.texts(-1)                             # labels
    [table.values(row) for row in table.rows]   # rows of differing lengths

Every fault is a ValueError that names the file, the line and the cause.
"""

import csv
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import chardetng_py
import numpy as np

from sketchtrack.sequences.number_text import decimal_marks, is_missing, is_number, parse_number

MAX_TABLE_BYTES = 512 * 2**20
MAX_INDEX = 2**31 - 1

_SAMPLE = 200  # lines from which the layout is judged
_SEPARATOR_SAMPLE = 40
_JOINT = "\x1f"
_SEPARATORS = (",", ";", "\t", "|", " ")
_DECIMAL_COMMAS = r"(?<![^;|\t])-?1,1(?=[;|\t])|(?<=[;|\t])-?1,1$|^-?1(,1)?( -?1(,1)?)+(?=$| [^,]*$)"
_SHAPES: tuple[tuple[str, Any], ...] = (
    (r"(?<=[^\W\d]), (?=[^\W\d])", " "),
    (r" *([;|\t]) *", r"\1"),
    (r"(?<![^ ]) +| +$", ""),
    (_DECIMAL_COMMAS, lambda found: found[0].replace(",", ".")),
    (r"[ \t]*,[ \t]*", ","),
)
_UNIT = re.compile(r"[(\[].*[)\]]|px|pixels?|s|sec|seconds|[cm]m|-|")
_SIMPLE = re.compile(r"[-0-9.\x1f]+")
# Python's codecs for the detector's answers. On a word or two, its other answers are more often Western text.
_CODECS = {"UTF-8": "utf-8", "Shift_JIS": "cp932", "EUC-JP": "euc_jp", "GBK": "gb18030", "EUC-KR": "cp949"}
_CODECS |= {f"windows-{page}": f"cp{page}" for page in (1251, 1253, 1255, 1256)}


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
    may_be_title: bool = False  # the header is a few words, none of them a name for a part of a box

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
        """One column's cells. An accent is one character, even if it was typed as two, and a space is plain."""
        return [unicodedata.normalize("NFC", self._full(row)[column]).replace("\u00a0", " ") for row in self.rows]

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
    lines = [texts[number - 1] for number in filled[:_SAMPLE]]
    with_digits = [line for line in lines if re.search("[0-9]", line) and not line.startswith("#")]
    sample = with_digits or lines
    separator = find_separator(sample[len(sample) // 2 :][-_SEPARATOR_SAMPLE:])  # titles are in the first half
    rows = []
    for number in filled:
        try:
            rows.append(Row(number, _JOINT.join(_split(texts[number - 1], separator))))
        except csv.Error as fault:
            raise ValueError(f"{path}, line {number}: {fault}") from None
    del texts
    rows = _without_margins(rows)
    width = _usual_width(rows)
    start, header = _find_header(rows, width)
    if header and start < len(rows) and _is_units(rows[start]):
        start += 1
    repeated = _JOINT.join(header) if header else None  # files joined end to end repeat their header
    body = [row for row in rows[start:] if not _is_comment(row, width) and row.packed != repeated]
    words = " ".join(header or ())
    is_phrase = any(words in line for line in lines) and len(re.findall(r"[^\W\d]{3,}", words)) > 1
    return Table(path, header, body, separator, unfinished, is_phrase and not any(map(_is_box_name, header or ())))


def read_text(path: Path) -> str:
    """A text file in any encoding that editors and spreadsheets write."""
    with path.open("rb") as file:
        too_large = path.stat().st_size > MAX_TABLE_BYTES
        content = b"" if too_large else file.read(MAX_TABLE_BYTES + 1)
    if too_large or len(content) > MAX_TABLE_BYTES:
        raise ValueError(f"{path} is past the limit of {MAX_TABLE_BYTES >> 20} MB for a text file")
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise ValueError(f"{path} is a workbook or an archive, not text; save it as CSV")
    encoding: str = json.detect_encoding(content)  # of the Unicode ones, by a mark or by where the zero bytes are
    if encoding == "utf-8":
        encoding = _CODECS.get(chardetng_py.detect(content, allow_utf8=True), "cp1252")
    text = content.decode(encoding, errors="replace")
    if re.search(r"[\x00-\x08]", text.rstrip("\0")):
        raise ValueError(f"{path} is not a text file")
    return text.replace("\ufeff", "")


def find_separator(lines: list[str]) -> str:
    """The library sees only the lines' shapes: no padding, no values, and no commas within a number or a phrase."""
    shapes = []
    for line in lines:
        shape = re.sub("[0-9]+", "1", line)
        for pattern, plain in _SHAPES:
            shape = re.sub(pattern, plain, shape)
        shapes.append(shape)
    return _detected_separator("\n".join(shapes))


@lru_cache(1024)
def _detected_separator(sample: str) -> str:
    candidates = [separator for separator in _SEPARATORS if separator in sample]
    if len(candidates) < 2:
        return "".join(candidates) or ","
    from clevercsv import Detector  # it takes a fifth of a second to load

    dialect = Detector().detect(sample, candidates, method="consistency")
    return (dialect and dialect.delimiter) or ","


def _split(line: str, separator: str) -> list[str]:
    cells = _cells(line, separator)
    if len(cells) == 1 and re.search(r"[,;|\s]", cells[0]):
        # some benchmarks change separator from line to line, and spreadsheets quote such lines whole
        return _cells(cells[0], find_separator(cells))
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


def _usual_width(rows: list[Row]) -> int:
    shapes = Counter((len(row.cells), sum(map(is_number, row.cells))) for row in rows[:_SAMPLE][::-1])
    return shapes.most_common(1)[0][0][0] if shapes else 0


def _find_header(rows: list[Row], width: int) -> tuple[int, list[str] | None]:
    """Where the data start, and the row above them that names the columns."""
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
    return start, None if is_title and sum(map(_is_box_name, header)) < 3 else header


def _is_data(row: Row, width: int) -> bool:
    """A damaged first row must count as data, so that it is reported and not skipped as a title."""
    if _is_comment(row, width):
        return False
    cells = [cell for cell in row.cells if cell]
    numbers = sum(is_number(cell) or cell.lower() == "nan" for cell in cells)
    if len(cells) == width:
        return 2 * numbers >= width or is_number(cells[0]) or all(map(is_missing, cells))
    return 2 * numbers > len(cells) or all(map(is_missing, cells))


def _is_box_name(cell: str) -> bool:
    return (
        re.fullmatch(r"[xywh][0-9]?|.*(left|top|right|bottom|width|height|min|max|cent|box_).*", cell.lower())
        is not None
    )


def _is_units(row: Row) -> bool:
    return all(_UNIT.fullmatch(cell) for cell in row.cells)


def _is_comment(row: Row, width: int) -> bool:
    """A name may begin with #, as `#2 arm` does. Such a row is data if numbers fill it out to the usual width."""
    if not row.packed.startswith(("#", "//", "```")) or re.match(
        r"#(?:[A-Z/0]+[!?]|N/A|#{3,}\x1f|[0-9]+\x1f)", row.packed
    ):
        return False
    first, *rest = row.cells
    is_name = (re.match(r"#\S", first) and not is_number(first[1:])) or re.fullmatch(r"# [0-9]+ \D.*", first)
    return not (is_name and len(rest) == width - 1 and 2 * sum(map(is_number, rest)) >= width)


def _key(name: str) -> str:
    return re.sub(r"[(\[].*[)\]]|[\s_.-]", "", name).casefold()
