"""Looks at a frame so that the target always spans the same cells, whatever its size, shape and turn."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sketchtrack.compiled import kernel
from sketchtrack.features.cells import CELL, CellGrid
from sketchtrack.features.projection import fit_projection
from sketchtrack.features.window import sample_windows
from sketchtrack.frames import Pixels
from sketchtrack.lanes import LANES, load, splat, store
from sketchtrack.single.colour import colour_bins
from sketchtrack.single.pose import Pose

_MAX_CLOSEUPS = 7
_TARGET_SHARE = 9 / 40  # of the side of a view
_MIN_TARGET_CELLS = 5.0
_MAX_ZOOM = 2.0  # past this a small target gains no detail, so it gets a wider view instead
_MAX_ASPECT = 4.0  # longer targets are squeezed
_CLOSEUP_SIZE = 1.15  # of the box, to take in the target's outline


class View(NamedTuple):
    """A wide window round a pose."""

    pose: Pose
    cells: np.ndarray  # (side, side, LANES), less their mean
    mean: np.ndarray  # (1, LANES)
    colours: np.ndarray  # histogram bins, 2 x 2 a cell


class Lens:
    """The target spans `columns` x `rows` cells, in the middle of a view of `side` x `side`."""

    def __init__(self, pixels: Pixels, pose: Pose, side: int) -> None:
        size = min(max(math.sqrt(pose.w * pose.h) * _MAX_ZOOM / CELL, _MIN_TARGET_CELLS), _TARGET_SHARE * side)
        stretch = math.sqrt(min(max(pose.w / pose.h, 1 / _MAX_ASPECT), _MAX_ASPECT))
        self.side, self.columns, self.rows = side, size * stretch, size / stretch
        rows, columns = (min(2 * round(_CLOSEUP_SIZE * n / 2), side - 8) for n in (self.rows, self.columns))
        self.closeup_shape = rows, columns
        self.shifts_shape = side - rows + 1, side - columns + 1  # the places of a closeup in a view
        self._wide, self._close = CellGrid(1, side, side), CellGrid(_MAX_CLOSEUPS, rows, columns)
        self._cut(pixels, [pose], self._wide)
        self._projection = fit_projection(self._wide.measure(1))

    def view(self, pixels: Pixels, pose: Pose) -> View:
        self._cut(pixels, [pose], self._wide)
        cells = self._wide.describe(1, self._projection)[0]
        mean = _remove_mean(cells.reshape(-1, LANES))
        return View(pose, cells, mean, colour_bins(self._wide.planes[0]))

    def closeups(self, pixels: Pixels, poses: Sequence[Pose], view: View) -> np.ndarray:
        """Cells (poses, *closeup_shape, LANES) of just the target at each pose, less the mean of a view round them."""
        self._cut(pixels, poses, self._close)
        cells = self._close.describe(len(poses), self._projection)
        _subtract(cells.reshape(-1, LANES), view.mean)
        return cells

    def middle(self, view: View) -> np.ndarray:
        """The cells of a closeup at the view's own pose."""
        top, left = (count // 2 for count in self.shifts_shape)
        return view.cells[top:-top, left:-left]

    def pose_at(self, view: View, shift: np.ndarray) -> Pose:
        """The pose at a shift, in cells, from the middle of a view."""
        x, y = shift.tolist()
        return view.pose.shifted(x / self.columns, y / self.rows)

    def _cut(self, pixels: Pixels, poses: Sequence[Pose], grid: CellGrid) -> None:
        height, width = grid.planes.shape[2:]
        across, down = width / (CELL * self.columns), height / (CELL * self.rows)
        regions = np.array([(x, y, w * across, h * down, angle) for x, y, w, h, angle in poses])
        sample_windows(pixels, regions, grid.planes)


@kernel
def _remove_mean(cells: np.ndarray) -> np.ndarray:
    summed = splat(0)
    for cell in range(len(cells)):
        summed += load(cells, (cell,))
    mean = np.empty((1, LANES), np.float32)
    store(mean, (0,), summed * (1 / len(cells)))
    _subtract(cells, mean)
    return mean


@kernel
def _subtract(cells: np.ndarray, mean: np.ndarray) -> None:
    for cell in range(len(cells)):
        store(cells, (cell,), load(cells, (cell,)) - load(mean, (0,)))
