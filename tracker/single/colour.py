"""How much each colour belongs to the target rather than its surroundings. It survives blur and change of shape."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from sketchtrack.compiled import kernel
from sketchtrack.features.cells import CELL

_LEVELS = 16
_SPOKES = 48
_RADII = (0.15, 0.3, 0.45, 0.6), (0.8, 0.95, 1.1, 1.25), (1.7, 1.9, 2.1, 2.3)  # 1 is the edge of the box


class Outline(NamedTuple):
    """The target's colour on the box's ellipse, where the middle of the box counts as 1 and its surroundings as 0."""

    contrast: float  # between those two, in 0..1
    spill: float  # the mean round the ellipse
    sideways: float  # its cos 2θ term
    diagonal: float  # its sin 2θ term


class ColourModel:
    """For a target of columns x rows cells. Shifts are (x, y), in cells from the middle of a window's `colour_bins`."""

    def __init__(self, columns: float, rows: float) -> None:
        self._columns, self._rows = columns, rows
        self._histograms = np.zeros((2, _LEVELS**3), np.float32)  # target, surroundings
        self._likelihood = np.full(_LEVELS**3, 0.5, np.float32)

    def observe(self, bins: np.ndarray, shift: np.ndarray, rate: float) -> None:
        _blend(_count(bins, shift, self._columns, self._rows), np.float32(rate), self._histograms, self._likelihood)

    def respond(self, bins: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        """The mean likelihood in the box at each shift, as a map of this odd shape with no shift in its middle."""
        columns, rows = (2 * max(round(0.45 * n), 1) for n in (self._columns, self._rows))
        means = cv2.blur(_cell_means(bins, self._likelihood), (columns, rows), borderType=cv2.BORDER_CONSTANT)
        top, left = (len(means) - shape[0] + 1) // 2, (len(means) - shape[1] + 1) // 2
        return means[top : top + shape[0], left : left + shape[1]]

    def lead(self, bins: np.ndarray, shift: np.ndarray) -> float:
        """The mean likelihood in a box, less that in a band round it."""
        inside, around = _count(bins, shift, self._columns, self._rows) @ self._likelihood
        return float(inside - around)

    def likelihoods(self, planes: np.ndarray) -> np.ndarray:
        """The likelihood of each pixel of B, G and R planes."""
        return _look_up(planes, self._likelihood)

    def outline(self, bins: np.ndarray, shift: np.ndarray) -> Outline:
        middle, edge, around = _rings(bins, self._likelihood, shift, self._columns, self._rows).tolist()
        contrast = max(middle[0] - around[0], 0.0)
        scale = max(contrast, 0.2)
        return Outline(contrast, (edge[0] - around[0]) / scale, edge[1] / scale, edge[2] / scale)


@kernel
def _rings(bins: np.ndarray, likelihood: np.ndarray, shift: np.ndarray, columns: float, rows: float) -> np.ndarray:
    """Rows (mean, cos 2θ term, sin 2θ term) of the likelihood inside, on and outside the box's ellipse."""
    x, y = bins.shape[1] / 2 + 2 * shift[0], bins.shape[0] / 2 + 2 * shift[1]
    out = np.zeros((3, 3))
    for spoke in range(_SPOKES):
        cos, sin = math.cos(2 * math.pi * spoke / _SPOKES), math.sin(2 * math.pi * spoke / _SPOKES)
        for zone in range(3):
            for radius in _RADII[zone]:
                column = min(max(int(x + radius * columns * cos), 0), bins.shape[1] - 1)
                row = min(max(int(y + radius * rows * sin), 0), bins.shape[0] - 1)
                value = likelihood[bins[row, column]] / (_SPOKES * len(_RADII[zone]))
                out[zone, 0] += value
                out[zone, 1] += value * (cos * cos - sin * sin)
                out[zone, 2] += value * 2 * cos * sin
    return out


@kernel
def _bin(planes: np.ndarray, y: np.uint64, x: np.uint64) -> np.int32:
    per_level = np.float32(_LEVELS / 256)
    blue, green = np.int32(planes[0, y, x] * per_level), np.int32(planes[1, y, x] * per_level)
    return (blue * _LEVELS + green) * _LEVELS + np.int32(planes[2, y, x] * per_level)


@kernel
def _look_up(planes: np.ndarray, likelihood: np.ndarray) -> np.ndarray:
    out = np.empty(planes.shape[1:], np.float32)
    for y in range(planes.shape[1]):
        for x in range(planes.shape[2]):
            out[y, x] = likelihood[_bin(planes, np.uint64(y), np.uint64(x))]
    return out


@kernel
def colour_bins(planes: np.ndarray) -> np.ndarray:
    """The histogram bin of four pixels in each cell of a window."""
    bins = np.empty((planes.shape[1] // 2 - 2, planes.shape[2] // 2 - 2), np.uint16)
    for row in range(bins.shape[0]):
        y = np.uint64(CELL // 2 + 2 * row + (row & 1))
        for column in range(bins.shape[1]):
            x = np.uint64(CELL // 2 + 2 * column + (column & 1))
            bins[row, column] = _bin(planes, y, x)
    return bins


@kernel
def _count(bins: np.ndarray, shift: np.ndarray, columns: float, rows: float) -> np.ndarray:
    """Histograms, each summing to one, of a box and of a band round it. A cell is two bins wide."""
    x, y = (bins.shape[1] - 1) / 2 + 2 * shift[0], (bins.shape[0] - 1) / 2 + 2 * shift[1]
    band = (columns + rows) / 2
    counts = np.zeros((2, _LEVELS**3), np.float32)
    inside = outside = 1e-6
    for row in range(max(0, int(y - rows - band)), min(bins.shape[0], int(y + rows + band) + 1)):
        for column in range(max(0, int(x - columns - band)), min(bins.shape[1], int(x + columns + band) + 1)):
            u, v = abs(column - x) / columns, abs(row - y) / rows
            if max(u, v) > 1:
                counts[1, bins[row, column]] += 1
                outside += 1
            else:
                weight = max(0.0, 1 - u * u - v * v)  # a box's corners are mostly background
                counts[0, bins[row, column]] += weight
                inside += weight
    for i in range(_LEVELS**3):
        counts[0, i] *= np.float32(1 / inside)
        counts[1, i] *= np.float32(1 / outside)
    return counts


@kernel
def _blend(counts: np.ndarray, rate: np.float32, histograms: np.ndarray, likelihood: np.ndarray) -> None:
    keep = np.float32(1) - rate
    tiny = np.float32(1e-12)  # keeps unused bins from decaying into slow denormal numbers
    for i in range(len(likelihood)):
        target = histograms[0, i] * keep + counts[0, i] * rate + tiny
        surroundings = histograms[1, i] * keep + counts[1, i] * rate + tiny
        histograms[0, i], histograms[1, i] = target, surroundings
        likelihood[i] = (target + np.float32(2e-5)) / (target + surroundings + np.float32(1e-4))


@kernel
def _cell_means(bins: np.ndarray, likelihood: np.ndarray) -> np.ndarray:
    out = np.empty((bins.shape[0] // 2, bins.shape[1] // 2), np.float32)
    for row in range(out.shape[0]):
        upper, lower = bins[2 * row], bins[2 * row + 1]
        for column in range(out.shape[1]):
            left, right = np.uint64(2 * column), np.uint64(2 * column + 1)
            above = likelihood[upper[left]] + likelihood[upper[right]]
            out[row, column] = (above + likelihood[lower[left]] + likelihood[lower[right]]) * np.float32(0.25)
    return out
