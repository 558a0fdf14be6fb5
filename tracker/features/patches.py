"""Grey patches at many shifts of one box, as unit vectors of cell means: brightness, and edges in three directions."""

import math

import numpy as np

from sketchtrack.compiled import kernel
from sketchtrack.features.window import sample_window
from sketchtrack.frames import Pixels

_WINDOW_SIDE = 112
_CHANNELS = 4  # brightness, then edges across 0°, 60° and 120°
_FLAT = 1e-2  # cells that differ by less show only rounding


class PatchWindow:
    """Integral images round a box, from which the box can be described at any shift of up to `reach` pixels."""

    def __init__(self, pixels: Pixels, centre: np.ndarray, size: tuple[float, float], reach: float) -> None:
        width, height = size[0] + 2 * reach, size[1] + 2 * reach
        planes = np.empty((3, _WINDOW_SIDE, _WINDOW_SIDE), np.float32)
        sample_window(pixels, centre[0], centre[1], width, height, planes)
        self._integral = np.zeros((_WINDOW_SIDE + 1, _WINDOW_SIDE + 1, _CHANNELS))
        _integrate(0.114 * planes[0] + 0.587 * planes[1] + 0.299 * planes[2], self._integral)
        self._scale = _WINDOW_SIDE / np.array([width, height])
        self._corner = reach * self._scale
        self._size = size * self._scale

    def describe(self, shifts: np.ndarray, cells: int) -> np.ndarray:
        """For (n, 2) shifts in pixels, float32 rows (n, 4·cells²), channel by channel.

        Brightness and edges each have zero mean and length √½, or are zero where the patch is flat.
        """
        patches = np.empty((len(shifts), _CHANNELS * cells * cells), np.float32)
        cell_width, cell_height = self._size / cells
        _cell_means(self._integral, self._corner + shifts * self._scale, cell_width, cell_height, cells, patches)
        return patches


def patch_image(patch: np.ndarray) -> np.ndarray:
    """A patch's brightness as a small grey picture, stretched to full contrast."""
    cells = math.isqrt(len(patch) // _CHANNELS)
    grey = patch[: cells * cells].reshape(cells, cells)
    return np.rint((grey - grey.min()) * (255 / max(np.ptp(grey), 1e-9))).astype(np.uint8)


@kernel
def _integrate(grey: np.ndarray, integral: np.ndarray) -> None:
    """An edge counts towards a direction by as much as its slope that way exceeds the slope at 45° to it."""
    rows, columns = grey.shape
    for row in range(rows):
        level = first = second = third = 0.0
        for column in range(columns):
            across = grey[row, min(column + 1, columns - 1)] - grey[row, max(column - 1, 0)]
            down = grey[min(row + 1, rows - 1), column] - grey[max(row - 1, 0), column]
            floor = math.sqrt((across * across + down * down) / 2)
            level += grey[row, column]
            first += max(abs(across) - floor, 0.0)
            second += max(abs(0.866 * down + 0.5 * across) - floor, 0.0)
            third += max(abs(0.866 * down - 0.5 * across) - floor, 0.0)
            for channel, total in enumerate((level, first, second, third)):
                integral[row + 1, column + 1, channel] = integral[row, column + 1, channel] + total


@kernel
def _cell_means(
    integral: np.ndarray, corners: np.ndarray, cell_width: float, cell_height: float, cells: int, out: np.ndarray
) -> None:
    """Interpolating the integral image gives exact sums over cells whose edges fall inside pixels."""
    last, count = integral.shape[0] - 1, cells * cells
    sums = np.empty((_CHANNELS, cells + 1, cells + 1))
    for patch in range(corners.shape[0]):
        for row in range(cells + 1):
            y = min(max(corners[patch, 1] + row * cell_height, 0.0), last)
            top = min(int(y), last - 1)
            for column in range(cells + 1):
                x = min(max(corners[patch, 0] + column * cell_width, 0.0), last)
                left = min(int(x), last - 1)
                across, down = x - left, y - top
                for channel in range(_CHANNELS):
                    upper = integral[top, left, channel] * (1 - across) + integral[top, left + 1, channel] * across
                    lower = integral[top + 1, left, channel] * (1 - across)
                    lower += integral[top + 1, left + 1, channel] * across
                    sums[channel, row, column] = upper + (lower - upper) * down
        for channel in range(_CHANNELS):
            for row in range(cells):
                for column in range(cells):
                    total = sums[channel, row + 1, column + 1] - sums[channel, row + 1, column]
                    total -= sums[channel, row, column + 1] - sums[channel, row, column]
                    out[patch, channel * count + row * cells + column] = total / (cell_width * cell_height)
        edges = out[patch, count:]
        for index in range(len(edges)):
            edges[index] = np.sqrt(abs(edges[index]))  # so that one strong edge does not drown the rest
        _standardise(out[patch, :count])
        _standardise(edges)


@kernel
def _standardise(values: np.ndarray) -> None:
    mean = energy = 0.0
    for index in range(len(values)):
        mean += values[index] / len(values)
    for index in range(len(values)):
        energy += (values[index] - mean) ** 2
    gain = 1 / math.sqrt(2 * energy) if energy > _FLAT**2 * len(values) else 0.0
    for index in range(len(values)):
        values[index] = (values[index] - mean) * gain
