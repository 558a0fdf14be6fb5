"""The scale and the zones that a person has drawn on a recording."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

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
    """Making one that cannot be measured with is a ValueError."""

    scale: Scale | None = None
    zones: tuple[DrawnZone, ...] = ()

    def __post_init__(self) -> None:
        if self.scale or self.zones:
            self.calibration()
            self.polygons()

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
