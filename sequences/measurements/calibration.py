"""From pixels to places on the floor."""

from dataclasses import dataclass, field, replace
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from sketchtrack.options import check_number

_FLAT = 1e-3  # a triangle of less than this share of its points' squared spread is a line
_NEAR_HORIZON = 0.02  # a point 50 times as far from the camera as the floor points cannot be placed


@dataclass(frozen=True, eq=False)
class Calibration:
    """A map from pixels to real units. `Calibration()` keeps pixels.

    Attributes:
        unit: The name of the unit of length.
        matrix: The (3, 3) homography.
        floor: The four known places, if it was made from floor points.
    """

    unit: str = "px"
    matrix: np.ndarray = field(default_factory=lambda: np.eye(3))
    floor: np.ndarray | None = None

    def __post_init__(self) -> None:
        if not (isinstance(self.unit, str) and self.unit.strip() and self.unit.isprintable()):
            raise ValueError(f"--unit must be a name such as cm, not {self.unit!a}")

    @classmethod
    def from_scale(cls, pixels_a_unit: float, unit: str) -> "Calibration":
        """For a camera that looks straight at the floor. The origin is the picture's top left, and y runs down.

        Args:
            pixels_a_unit: How many pixels one unit covers, along a row.
            unit: Its name, such as `cm`.
        """
        check_number("--scale, the pixels in one unit,", pixels_a_unit, 1e-9, 1e12)
        return cls(unit, np.diag([1 / pixels_a_unit, 1 / pixels_a_unit, 1]))

    @classmethod
    def from_floor(cls, pixels: ArrayLike, places: ArrayLike, unit: str) -> "Calibration":
        """For a camera at any angle to a flat floor.

        Args:
            pixels: Four points of the floor in the picture, (4, 2), of which no three lie on a line.
            places: The same four on the floor, in any axes at right angles.
            unit: The name of the places' unit.
        """
        seen, known = _four_points(pixels, "in the picture"), _four_points(places, "on the floor")
        matrix = _from_basis(known) @ np.linalg.inv(_from_basis(seen))
        depths = _homogeneous(seen) @ matrix[2]
        if (depths <= 0).any():
            raise ValueError("the four floor points go round in another order in the picture than on the floor")
        return cls(unit, matrix / depths.min(), known)

    def for_pixels(self, aspect: float) -> "Calibration":
        """For pixels this many times as wide as high. A scale is read along a row; floor points need no help."""
        return self if self.floor is not None else replace(self, matrix=self.matrix @ np.diag([1, 1 / aspect, 1]))

    @property
    def y_runs_down(self) -> bool:
        """Whether the axes are handed as a picture's are, and not as a map's."""
        return bool(np.linalg.det(self.matrix) > 0)

    def place(self, pixels: ArrayLike) -> np.ndarray:
        """(n, 2) pixels in real units. A point at or over the horizon is NaN."""
        mapped = _homogeneous(np.asarray(pixels, float)) @ self.matrix.T
        return mapped[:, :2] / np.where(mapped[:, 2:] > _NEAR_HORIZON, mapped[:, 2:], np.nan)


def _homogeneous(points: np.ndarray) -> np.ndarray:
    return np.column_stack([points, np.ones(len(points))])


def _from_basis(points: np.ndarray) -> np.ndarray:
    """The homography from the projective basis to four points. OpenCV's takes float32, too coarse for a map grid."""
    columns = _homogeneous(points).T
    return columns[:, :3] * np.linalg.solve(columns[:, :3], columns[:, 3])


def _four_points(given: ArrayLike, where: str) -> np.ndarray:
    try:
        points = np.array(given, float)
    except (TypeError, ValueError):
        points = np.empty(0)
    if points.shape != (4, 2) or not (np.abs(points) < 1e12).all():
        raise ValueError(f"the floor points {where} must be four pairs of numbers, not {given!r:.100}")
    for a, b, c in combinations(points, 3):
        if abs(np.linalg.det([b - a, c - a])) <= _FLAT * np.ptp(points, axis=0).max() ** 2:
            quoted = ", ".join(f"({x:g}, {y:g})" for x, y in (a, b, c))
            raise ValueError(f"three floor points lie on one line {where}: {quoted}")
    return points
