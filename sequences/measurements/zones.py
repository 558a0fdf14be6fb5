"""Polygons in the picture, and targets' visits to them."""

import json
import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely
from numpy.typing import ArrayLike

from sketchtrack.box import finite_numbers
from sketchtrack.sequences.measurements.kinematics import Kinematics
from sketchtrack.sequences.number_text import is_number
from sketchtrack.sequences.text_table import read_table, read_text

MAX_ZONES = 1000

_EXIT_JITTERS = 3.0  # a target has left once it is this many times its jitter outside,
_EXIT_PIXELS = 1.0  # and at least this far
_FARTHEST = 1e9
_NAME_KEYS = ("zone", "name", "label", "zone_name", "region", "roi")


class Visits(NamedTuple):
    """One target's visits to one zone."""

    time: float  # seconds inside
    entries: int  # being inside when first seen is one
    first_entry: float  # the track file's time, or NaN
    distance: float  # covered inside


@dataclass(frozen=True, eq=False)
class Zone:
    """A named polygon.

    Args:
        name: Any text.
        points: Three or more corners (x, y) in pixels, in order round the edge.
    """

    name: str
    points: ArrayLike

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name.strip():
            raise ValueError(f"a zone's name must be a text, not {self.name!r:.40}")
        if not isinstance(self.points, list | tuple | np.ndarray):
            raise ValueError(f"zone {self.name!r} must be a list of points [x, y], not {self.points!r:.40}")
        for point in self.points:
            numbers = finite_numbers(point, 2)
            if numbers is None or max(map(abs, numbers)) > _FARTHEST:
                raise ValueError(f"zone {self.name!r} has the point {point!r:.40}, which is not two numbers x, y")
        if (count := len(np.unique(self.corners, axis=0))) < 3:
            raise ValueError(f"zone {self.name!r} has {count} different points, but a polygon needs at least 3")
        if not self.polygon.is_valid:
            raise ValueError(f"zone {self.name!r} has no area, or crosses itself; list its corners round its edge")

    @cached_property
    def corners(self) -> np.ndarray:
        """The points as an (n, 2) array."""
        return np.array(self.points, float).reshape(-1, 2)

    @cached_property
    def polygon(self) -> shapely.Polygon:
        """The zone as Shapely has it."""
        return shapely.Polygon(self.corners)

    def visits(self, target: Kinematics) -> Visits:
        """A target's time in the zone, and its entries. Neither jitter on the edge nor a gap inside is a new entry."""
        inside = shapely.intersects_xy(self.polygon, *target.pixels.T)
        margin = max(_EXIT_JITTERS * target.jitter, _EXIT_PIXELS)
        outside = ~shapely.intersects_xy(self.polygon.buffer(margin), *target.pixels.T)
        entries = int((np.diff(inside[inside | outside].astype(int), prepend=0) == 1).sum())
        first_entry = float(target.time[inside][0]) if entries else np.nan
        distance = (target.step + np.roll(target.step, -1))[inside].sum() / 2
        return Visits(float(target.dwell[inside].sum()), entries, first_entry, float(distance))


def read_zones(path: str | Path) -> list[Zone]:
    """The zones in a file.

    Args:
        path: JSON such as `{"nest": [[x, y], ...]}`, or a table with the columns `zone,x,y` and a row a corner.
    """
    path = Path(path)
    text = read_text(path)
    is_json = path.suffix.lower() == ".json" or re.match(r"\s*[{\[]", text)
    outlines = _from_json(path, text) if is_json else _from_table(path)
    try:
        check_names([name for name, _ in outlines])
        if not outlines:
            raise ValueError("it holds no zones")
        return [Zone(name, points) for name, points in outlines]
    except ValueError as fault:
        raise ValueError(f"{path}: {fault}") from None


def check_names(names: list[str]) -> None:
    """Refuse too many zones, and two of one name."""
    if len(names) > MAX_ZONES:
        raise ValueError(f"{len(names)} zones are past the limit of {MAX_ZONES}")
    for name, count in Counter(map(str, names)).items():
        if count > 1:
            raise ValueError(f"{count} zones are named {name!r}; give each its own name")


def _from_json(path: Path, text: str) -> list[tuple[Any, Any]]:
    """Points by name, or a list of objects with a name and points, alone or under `zones` or LabelMe's `shapes`."""

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        check_names([name for name, _ in pairs])
        return dict(pairs)

    try:
        content = json.loads(text, object_pairs_hook=without_repeats)
    except (ValueError, RecursionError) as fault:
        raise ValueError(f"{path} cannot be read as JSON: {fault}") from None
    if isinstance(content, dict):
        content = content.get("zones", content.get("shapes", content))
    if isinstance(content, dict):
        return list(content.items())
    if not (isinstance(content, list) and all(isinstance(entry, dict) for entry in content)):
        raise ValueError(f'{path} must name each zone, as in {{"nest": [[10, 10], [90, 10], [50, 70]]}}')
    names = (next((entry[key] for key in _NAME_KEYS if key in entry), None) for entry in content)
    return [(name, entry.get("points", entry.get("polygon"))) for name, entry in zip(names, content, strict=True)]


def _from_table(path: Path) -> list[tuple[Any, Any]]:
    table = read_table(path)
    if not table.rows:
        return []
    if table.header and any(map(is_number, table.header)):  # a first corner with too few numbers to pass for data
        raise ValueError(f"{path}: a corner needs a zone, an x and a y, not {','.join(table.header):.80}")
    is_bare = table.header is None and table.width == 3
    name_column, *columns = (0, 1, 2) if is_bare else (table.column(*_NAME_KEYS), table.column("x"), table.column("y"))
    outlines: dict[str, list[list[float]]] = {}
    name = ""
    for row, cell, point in zip(table.rows, table.texts(name_column), table.numbers(columns), strict=True):
        name = cell or name  # in a spreadsheet, a name often stands on its first row alone
        if not name or np.isnan(point).any():
            raise table.error(row, "a corner needs a zone, an x and a y")
        outlines.setdefault(name, []).append(point.tolist())
    return list(outlines.items())
