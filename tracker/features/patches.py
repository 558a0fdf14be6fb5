"""Grey patches at many shifts of one box, as unit vectors of cell means."""

import math

import numpy as np

from sketchtrack.compiled import kernel
from sketchtrack.features.window import sample_window
from sketchtrack.frames import Pixels

_WINDOW_SIDE = 112
_FLAT = 1e-2  # a patch whose cells differ by less, in grey levels, shows only rounding


class PatchWindow:
    """The integral image round a box, from which the box can be described at any shift of up to `reach` pixels."""

    def __init__(self, pixels: Pixels, centre: np.ndarray, size: tuple[float, float], reach: float) -> None:
        width, height = size[0] + 2 * reach, size[1] + 2 * reach
        planes = np.empty((3, _WINDOW_SIDE, _WINDOW_SIDE), np.float32)
        sample_window(pixels, centre[0], centre[1], width, height, planes)
        self._integral = np.zeros((_WINDOW_SIDE + 1, _WINDOW_SIDE + 1))
        _integrate_grey(planes, self._integral)
        self._scale = _WINDOW_SIDE / np.array([width, height])
        self._corner = reach * self._scale
        self._size = size * self._scale

    def describe(self, shifts: np.ndarray, cells: int) -> np.ndarray:
        """For (n, 2) shifts in pixels, (n, cells²) float32 rows of zero mean and unit length. A flat patch is zero."""
        patches = np.empty((len(shifts), cells * cells), np.float32)
        _cell_means(self._integral, self._corner + shifts * self._scale, *(self._size / cells), cells, patches)
        return patches


def patch_image(patch: np.ndarray) -> np.ndarray:
    """A patch as a small grey picture, stretched to full contrast."""
    cells = math.isqrt(len(patch))
    return ((patch - patch.min()) * (255 / max(np.ptp(patch), 1e-9))).astype(np.uint8).reshape(cells, cells)


@kernel
def _integrate_grey(planes: np.ndarray, integral: np.ndarray) -> None:
    for row in range(planes.shape[1]):
        total = 0.0
        for column in range(planes.shape[2]):
            total += 0.114 * planes[0, row, column] + 0.587 * planes[1, row, column] + 0.299 * planes[2, row, column]
            integral[row + 1, column + 1] = integral[row, column + 1] + total


@kernel
def _cell_means(
    integral: np.ndarray, corners: np.ndarray, cell_width: float, cell_height: float, cells: int, out: np.ndarray
) -> None:
    """Interpolating the integral image gives exact sums over cells whose edges fall inside pixels."""
    last = integral.shape[0] - 1
    sums, means = np.empty((cells + 1, cells + 1)), np.empty(cells * cells)
    lefts, fractions = np.empty(cells + 1, np.uint32), np.empty(cells + 1)
    for patch in range(corners.shape[0]):
        for column in range(cells + 1):
            x = min(max(corners[patch, 0] + column * cell_width, 0.0), last)
            lefts[column] = min(int(x), last - 1)
            fractions[column] = x - lefts[column]
        for row in range(cells + 1):
            y = min(max(corners[patch, 1] + row * cell_height, 0.0), last)
            top = min(int(y), last - 1)
            above, below = integral[top], integral[top + 1]
            for column in range(cells + 1):
                left, right = lefts[column], lefts[column] + np.uint32(1)
                upper = above[left] + (above[right] - above[left]) * fractions[column]
                lower = below[left] + (below[right] - below[left]) * fractions[column]
                sums[row, column] = upper + (lower - upper) * (y - top)
        mean = (sums[cells, cells] - sums[cells, 0] - sums[0, cells] + sums[0, 0]) / cells**2
        energy = 0.0
        for row in range(cells):
            for column in range(cells):
                cell = sums[row + 1, column + 1] - sums[row + 1, column] - sums[row, column + 1] + sums[row, column]
                means[row * cells + column] = cell - mean
                energy += (cell - mean) ** 2
        length = math.sqrt(energy)
        gain = 1 / length if length > _FLAT * cells * cell_width * cell_height else 0.0
        for index in range(cells * cells):
            out[patch, index] = means[index] * gain
