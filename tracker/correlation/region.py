"""Features of a frame round a pose, such that the target always spans the same cells, whatever its size and turn."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sketchtrack.compiled import brief_kernel
from sketchtrack.features.cells import CELL, describe_cells, window_planes
from sketchtrack.features.colour import Quantiser, colour_bins
from sketchtrack.features.projection import fit_projection, raw_cells
from sketchtrack.features.scratch import per_thread
from sketchtrack.features.window import sample_windows
from sketchtrack.frames import Pixels
from sketchtrack.lanes import LANES, lane_array, load, splat, store
from sketchtrack.pose import Pose

Shift = tuple[float, float]  # x and y, in cells from the middle of a search region
_NO_MEAN = lane_array(1)


@dataclass(frozen=True)
class RegionSettings:
    target_share: float = 9 / 32  # of the side of a wide region
    least_cells: float = 5.0  # across the target
    most_zoom: float = 2.0  # past this a small target gains no detail, so it gets a wider region instead
    most_aspect: float = 5.0  # longer targets are squeezed
    patch_size: float = 1.15  # of the box, to take in the target's outline
    narrow_margin: int = 4  # cells round the patch, in a narrow region
    colour_deviations: float = 100.0  # either side of the first region's mean level, that the colour bins span
    least_colour_range: float = 64.0  # levels


class Geometry(NamedTuple):
    """The target spans `columns` x `rows` cells, in a patch of `patch_shape`, in a wide region of `side` x `side`."""

    side: int
    columns: float
    rows: float
    patch_shape: tuple[int, int]

    @classmethod
    def of(cls, pose: Pose, side: int, settings: RegionSettings) -> "Geometry":
        size = min(max(pose.size * settings.most_zoom / CELL, settings.least_cells), settings.target_share * side)
        stretch = math.sqrt(min(max(pose.w / pose.h, 1 / settings.most_aspect), settings.most_aspect))
        columns, rows = size * stretch, size / stretch
        down, across = (min(max(2 * round(settings.patch_size * n / 2), 4), side - 8) for n in (rows, columns))
        return cls(side, columns, rows, (down, across))

    def span(self, pose: Pose) -> tuple[float, float]:
        """The width and height, in pixels, of the centres that one wide region covers."""
        width = pose.w * (self.side - self.patch_shape[1]) / self.columns
        height = pose.h * (self.side - self.patch_shape[0]) / self.rows
        return (width, height) if abs(math.sin(pose.angle)) < 0.3 else (0.85 * min(width, height),) * 2


class SearchRegion(NamedTuple):
    pose: Pose
    size: tuple[float, float]  # of the target, in cells
    cells: np.ndarray  # (rows, columns, CHANNELS), less the mean
    mean: np.ndarray  # (1, CHANNELS), of a wide region
    colours: np.ndarray  # histogram bins, 2 x 2 a cell

    def pose_at(self, shift: Shift) -> Pose:
        return self.pose.shifted(shift[0] / self.size[0], shift[1] / self.size[1])

    def shift_to(self, x: float, y: float) -> Shift:
        """The shift of a point in the frame. It works on arrays too."""
        centre_x, centre_y, w, h, angle = self.pose
        cos, sin, across, down = math.cos(angle), math.sin(angle), x - centre_x, y - centre_y
        return (across * cos + down * sin) * self.size[0] / w, (down * cos - across * sin) * self.size[1] / h


class FeatureExtractor:
    def __init__(
        self, geometry: Geometry, projection: np.ndarray, quantiser: Quantiser, settings: RegionSettings
    ) -> None:
        self.geometry, self.projection, self.quantiser = geometry, projection, quantiser
        self._size = geometry.columns, geometry.rows
        self._narrow = tuple(count + 2 * settings.narrow_margin for count in geometry.patch_shape)

    @classmethod
    def fit(cls, pixels: Pixels, pose: Pose, side: int, settings: RegionSettings) -> "FeatureExtractor":
        """An extractor whose colour axes and bins suit the target and its surroundings."""
        geometry = Geometry.of(pose, side, settings)
        planes = _cut(pixels, [pose], geometry, side, side)
        quantiser = Quantiser.of(planes, settings.colour_deviations, settings.least_colour_range)
        return cls(geometry, fit_projection(raw_cells(planes, side, side)), quantiser, settings)

    def region(self, pixels: Pixels, pose: Pose, mean: np.ndarray | None = None) -> SearchRegion:
        """A wide region; or, given the mean of a recent one, a narrow region, at about a third of the cost."""
        rows, columns = (self.geometry.side,) * 2 if mean is None else self._narrow
        planes = _cut(pixels, [pose], self.geometry, rows, columns)
        cells, bins = lane_array(1, rows, columns), np.empty((2 * rows, 2 * columns), np.uint16)
        describe_cells(planes, self.projection, _NO_MEAN if mean is None else mean, cells)
        colour_bins(planes[0], *self.quantiser, bins)
        if mean is None:
            _remove_mean(cells.reshape(-1, LANES), mean := np.empty((1, LANES), np.float32))
        return SearchRegion(pose, self._size, cells[0], mean, bins)

    def patches(self, pixels: Pixels, poses: Sequence[Pose], mean: np.ndarray) -> np.ndarray:
        """Cells (poses, *patch_shape, CHANNELS) of just the target at each pose. The next call may overwrite them."""
        rows, columns = self.geometry.patch_shape
        cells = _patch_memory(len(poses), rows, columns)
        describe_cells(_cut(pixels, poses, self.geometry, rows, columns), self.projection, mean, cells)
        return cells


_patch_memory = per_thread(lane_array)


def _cut(pixels: Pixels, poses: Sequence[Pose], geometry: Geometry, rows: int, columns: int) -> np.ndarray:
    planes = window_planes(len(poses), rows, columns)
    across, down = (columns + 1) / geometry.columns, (rows + 1) / geometry.rows
    sample_windows(pixels, np.array([(x, y, w * across, h * down, angle) for x, y, w, h, angle in poses]), planes)
    return planes


@brief_kernel
def _remove_mean(cells: np.ndarray, mean: np.ndarray) -> None:
    summed = splat(0)
    for cell in range(len(cells)):
        summed = summed + load(cells, (cell,))
    summed = summed * (1 / len(cells))
    store(mean, (0,), summed)
    for cell in range(len(cells)):
        store(cells, (cell,), load(cells, (cell,)) - summed)
