"""The scale and the zones that a person has drawn on a recording."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from sketchtrack.sequences.measurements import Calibration, Zone

Point = tuple[float, float]


@dataclass(frozen=True)
class Scale:
    """A line and its real length, or the corners of a rectangle on the floor and its first two sides' lengths."""

    points: tuple[Point, ...]
    lengths: tuple[float, ...]
    unit: str


@dataclass(frozen=True)
class DrawnZone:
    """A zone as it was drawn."""

    name: str
    points: tuple[Point, ...]


@dataclass(frozen=True)
class Arena:
    """What measuring needs besides the tracks."""

    scale: Scale | None = None
    zones: tuple[DrawnZone, ...] = ()
    point: Literal["centre", "bottom"] = "centre"  # of a box, that is measured

    def checked(self) -> "Arena":
        """Itself, or a ValueError in the user's words if it cannot be measured with."""
        import shapely

        for zone in self.zones:
            if not zone.name.strip():
                raise ValueError("A zone needs a name.")
            if len(set(zone.points)) < 3 or not shapely.Polygon(zone.points).is_valid:
                raise ValueError(f"The edge of {zone.name} crosses itself, or holds no area.")
        if self.scale and len(self.scale.points) == 4 and not _is_convex(self.scale.points):
            raise ValueError("The floor's four corners must go round a rectangle in order.")
        if self.scale or self.zones:
            self.calibration()
            self.polygons()
        return self

    def calibration(self) -> "Calibration":
        from sketchtrack.sequences.measurements import Calibration  # which loads SciPy and matplotlib

        if self.scale is None:
            return Calibration()
        points, lengths, unit = self.scale.points, self.scale.lengths, self.scale.unit
        if (len(points), len(lengths)) not in ((2, 1), (4, 2)):
            raise ValueError("A scale is two points and a length, or four corners and two lengths.")
        if not all(0 < length < math.inf for length in lengths):
            raise ValueError(f"A length must be above zero, not {min(lengths):g}.")
        if not (unit.strip() and unit.isprintable()):
            raise ValueError("The unit needs a name, such as cm.")
        if len(points) == 4:
            return Calibration.from_floor(points, [(0, 0), (lengths[0], 0), lengths, (0, lengths[1])], unit)
        if not math.dist(*points) >= 1:
            raise ValueError("The ends of the scale must be at least a pixel apart.")
        return Calibration.from_scale(math.dist(*points) / lengths[0], unit)

    def polygons(self) -> "list[Zone]":
        from sketchtrack.sequences.measurements.zones import Zone, check_names

        check_names([zone.name for zone in self.zones])
        return [Zone(zone.name, zone.points) for zone in self.zones]


def _is_convex(corners: tuple[Point, ...]) -> bool:
    sides = [(b[0] - a[0], b[1] - a[1]) for a, b in zip(corners, corners[1:] + corners[:1], strict=True)]
    turns = [a[0] * b[1] - a[1] * b[0] for a, b in zip(sides, sides[1:] + sides[:1], strict=True)]
    return min(turns) > 0 or max(turns) < 0
