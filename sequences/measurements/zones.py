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
_LAST_STEPS = 5  # that show where a target was heading when it vanished,
_AHEAD = 0.4  # and how far on, in body lengths, it then is
_CIRCLE_CORNERS = 64
_FARTHEST = 1e9
_NAME_KEYS = ("zone", "name", "label", "zone_name", "region", "roi")


class Visits(NamedTuple):
    """One target's visits to one zone."""

    time: float  # seconds inside
    entries: int  # being inside when first seen is one
    first_entry: float  # the track file's time, or NaN
    distance: float  # covered inside
    time_unseen: float  # lost, having been inside before and after, as under a shelter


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
        inside = self.holds(target.pixels)
        margin = max(_EXIT_JITTERS * target.jitter, _EXIT_PIXELS)
        outside = ~shapely.intersects_xy(self.polygon.buffer(margin), *target.pixels.T)
        entries = int((np.diff(inside[inside | outside].astype(int), prepend=0) == 1).sum())
        first_entry = float(target.time[inside][0]) if entries else np.nan
        distance = (target.step + np.roll(target.step, -1))[inside].sum() / 2
        unseen = float(np.diff(self.hidden_spans(target)).sum())
        return Visits(float(target.dwell[inside].sum()), entries, first_entry, float(distance), unseen)

    def holds(self, pixels: np.ndarray) -> np.ndarray:
        """Which of (n, 2) points are inside."""
        return shapely.intersects_xy(self.polygon, *pixels.T)

    def hidden_spans(self, target: Kinematics) -> np.ndarray:
        """(n, 2) the start and end of each gap in which the target was lost here: it vanished into the zone, and came
        back out of it. A zone may be drawn tightly round a shelter, so where the target was heading counts too.
        """

        def leads_inside(entry: int, way: int) -> bool:
            if not 0 <= entry < len(target.frame):
                return True  # the track begins or ends with the gap
            here = target.pixels[entry]
            onward = here - target.pixels[np.clip(entry - way * _LAST_STEPS, 0, len(target.frame) - 1)]
            ahead = here + onward / max(np.hypot(*onward), 1.0) * _AHEAD * target.body_length
            return bool(self.holds(np.array([here, ahead])).any())

        spans = []
        for gap in target.gaps if len(target.frame) else ():
            before, after = np.searchsorted(target.frame, (gap.first_frame + 1, gap.last_frame)) - (1, 0)
            if gap.cause == "lost" and leads_inside(before, 1) and leads_inside(after, -1):
                spans.append((gap.start, gap.end))
        return np.reshape(spans, (-1, 2))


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
    return [(name, _corners(path, name, entry)) for name, entry in zip(names, content, strict=True)]


def _corners(path: Path, name: object, entry: dict[str, Any]) -> Any:
    """LabelMe gives a rectangle by two opposite corners, and a circle by its centre and a point of its edge."""
    points, shape = entry.get("points", entry.get("polygon")), entry.get("shape_type") or "polygon"
    if shape not in ("polygon", "rectangle", "oriented_rectangle", "circle"):
        raise ValueError(f"{path}: {name!r} is a {shape!s:.30}, but a zone is a polygon, a rectangle or a circle")
    pair = [finite_numbers(point, 2) for point in points] if isinstance(points, list) and len(points) == 2 else [None]
    if shape == "polygon" or None in pair:
        return points
    (x, y), (other_x, other_y) = np.array(pair).tolist()
    if shape == "circle":
        turns = np.linspace(0, 2 * np.pi, _CIRCLE_CORNERS, endpoint=False)
        return ((x, y) + np.hypot(other_x - x, other_y - y) * np.c_[np.cos(turns), np.sin(turns)]).tolist()
    return [[x, y], [other_x, y], [other_x, other_y], [x, other_y]]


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
