"""Numbers as people and spreadsheets spell them."""

import math
import re
from collections.abc import Iterable

_MISSING = frozenset({"", "nan", "-nan", "+nan", "na", "n/a", "#n/a", "null", "none", "?", "-"})
# The minus sign, and the full-width digits of East Asian keyboards.
_ASCII = str.maketrans("\u2212－．０１２３４５６７８９", "--.0123456789")
_NUMBER = re.compile(r"[+-]?(?:[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)(?:[eE][+-]?[0-9]+)?")
_GROUPED = {
    ".": re.compile(r"[+-]?[1-9][0-9]{0,2}(?:,[0-9]{3})+(?:\.[0-9]*)?"),
    ",": re.compile(r"[+-]?[1-9][0-9]{0,2}(?:\.[0-9]{3})+(?:,[0-9]*)?"),
}
_SPACED = re.compile(r"[+-]?[1-9][0-9]{0,2}(?:[\u00a0\u202f\u2009'’][0-9]{3})+(?:[.,][0-9]*)?")


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


def is_number(cell: str) -> bool:
    """Whether the cell is a number under either decimal mark."""
    cell = _plain(cell)
    return bool(_NUMBER.fullmatch(cell) or _GROUPED["."].fullmatch(cell) or _GROUPED[","].fullmatch(cell))


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The decimal marks that some cell proves: 1,5 proves the comma, but 1,500 proves nothing."""
    marks: set[str] = set()
    for cell in cells:
        if "." in cell or "," in cell:
            readings = _readings(_plain(cell))
            if len(readings) == 1:
                marks.update(readings)
    return marks


def parse_number(cell: str, mark: str | None = ".") -> float:
    """The cell's value, or NaN if it says that there is none. `mark` settles 1,500 and 1.500; None refuses them."""
    if is_missing(cell):
        return math.nan
    readings = _readings(_plain(cell))
    if not readings:
        raise ValueError(f"{cell!r:.40} is not a number")
    values = set(readings.values())
    if len(values) > 1 and mark is None:
        raise ValueError(f"{cell!r} could be {min(values):g} or {max(values):g}; save it without thousands separators")
    value = values.pop() if len(values) == 1 else readings[mark or "."]
    if not math.isfinite(value):
        raise ValueError(f"{cell!r:.40} is too large a number")
    return value


def _plain(cell: str) -> str:
    cell = cell.translate(_ASCII)
    return re.sub(r"[^-+0-9.,]", "", cell) if _SPACED.fullmatch(cell) else cell


def _readings(cell: str) -> dict[str, float]:
    """The value under each decimal mark for which the cell is a number."""
    readings = {}
    for mark, other in (".,", ",."):
        if _GROUPED[mark].fullmatch(cell) or (other not in cell and _NUMBER.fullmatch(cell)):
            readings[mark] = float(cell.replace(other, "").replace(mark, "."))
    return readings
