"""How much each colour belongs to the target rather than its surroundings. It survives blur and change of shape."""

from typing import NamedTuple

import numpy as np

from sketchtrack.compiled import brief_kernel, subroutine
from sketchtrack.features.cells import CELL
from sketchtrack.lanes import greater, lesser

LEVELS = 16  # bins for each of blue, green and red
BINS = LEVELS**3
_TARGET_PRIOR, _PRIOR = 2e-5, 1e-4  # a colour never seen is probably not the target's
_TINY = 1e-12  # keeps unused bins from decaying into slow denormal numbers


class Quantiser(NamedTuple):
    """A level's bin is (level − black) × gain."""

    black: float
    gain: float

    @classmethod
    def of(cls, planes: np.ndarray, deviations: float, least_range: float) -> "Quantiser":
        """Spread the bins over the levels in these planes, so that dim or flat footage is told apart as finely."""
        half = min(max(deviations * float(planes.std()), least_range / 2), 128.0)
        return cls(min(max(float(planes.mean()) - half, 0.0), 256 - 2 * half), LEVELS / (2 * half))


class ColourModel:
    """For a target of columns x rows cells. Shifts are (x, y), in cells from the middle of a window's `colour_bins`."""

    def __init__(self, columns: float, rows: float) -> None:
        self._size = columns, rows
        self.histograms = np.zeros((2, BINS), np.float32)  # of the target, and of its surroundings
        self.likelihood = np.full(BINS, 0.5, np.float32)

    def learn(self, bins: np.ndarray, shift: tuple[float, float], rate: float) -> None:
        _learn(bins, shift, self._size, rate, self.histograms, self.likelihood)

    def restore(self, histograms: np.ndarray) -> None:
        self.histograms[:] = histograms
        _refresh(self.histograms, self.likelihood)

    def contrast(self, bins: np.ndarray, shift: tuple[float, float]) -> float:
        """The mean likelihood in a box, less that in a band round it."""
        return _visit(bins, shift, self._size, self.likelihood, self.histograms, 0.0, 0.0)[0]

    @property
    def usual_contrast(self) -> float:
        """The `contrast` of the views that it has learned."""
        inside, outside = self.histograms @ self.likelihood / (self.histograms.sum(1) + _TINY)
        return float(inside - outside)

    def likelihoods(self, planes: np.ndarray, quantiser: Quantiser) -> np.ndarray:
        """The likelihood of each pixel of B, G and R planes."""
        blue, green, red = ((planes - quantiser.black) * quantiser.gain).clip(0, LEVELS - 1).astype(np.int16)
        return self.likelihood.take((blue * LEVELS + green) * LEVELS + red)


@subroutine
def colour_bin(blue: float, green: float, red: float, black: np.float32, gain: np.float32) -> np.int32:
    first = np.int32(lesser(greater((blue - black) * gain, 0), LEVELS - 1))
    second = np.int32(lesser(greater((green - black) * gain, 0), LEVELS - 1))
    return (first * LEVELS + second) * LEVELS + np.int32(lesser(greater((red - black) * gain, 0), LEVELS - 1))


@brief_kernel
def colour_bins(planes: np.ndarray, black: float, gain: float, out: np.ndarray) -> None:
    """Fill out (2 rows, 2 columns) with the histogram bin of four pixels in each cell of a window."""
    for row in range(out.shape[0]):
        y = np.uint64(CELL // 2 + 2 * row + (row & 1))
        for column in range(out.shape[1]):
            x = np.uint64(CELL // 2 + 2 * column + 1)
            out[row, column] = colour_bin(
                planes[0, y, x], planes[1, y, x], planes[2, y, x], np.float32(black), np.float32(gain)
            )


@brief_kernel
def _visit(
    bins: np.ndarray,
    shift: tuple[float, float],
    size: tuple[float, float],
    likelihood: np.ndarray,
    histograms: np.ndarray,
    box_vote: float,
    band_vote: float,
) -> tuple[float, float, float]:
    """Go over a box and a band round it, adding any votes to their histograms. A cell is two bins wide.

    Gives the contrast of likelihood between box and band, and the total weight of each.
    """
    x, y = (bins.shape[1] - 1) / 2 + 2 * shift[0], (bins.shape[0] - 1) / 2 + 2 * shift[1]
    columns, rows = size
    band = (columns + rows) / 2
    inside = outside = 1e-6
    own = around = 0.0
    for row in range(greater(0, int(y - rows - band)), lesser(bins.shape[0], int(y + rows + band) + 1)):
        for column in range(greater(0, int(x - columns - band)), lesser(bins.shape[1], int(x + columns + band) + 1)):
            u, v, colour = abs(column - x) / columns, abs(row - y) / rows, bins[np.uint64(row), np.uint64(column)]
            if greater(u, v) > 1:
                outside, around = outside + 1, around + likelihood[colour]
                if band_vote:
                    histograms[1, colour] += band_vote
            else:
                weight = greater(0.0, 1 - u * u - v * v)  # a box's corners are mostly background
                inside, own = inside + weight, own + weight * likelihood[colour]
                if box_vote:
                    histograms[0, colour] += weight * box_vote
    return own / inside - around / outside, inside, outside


def _learn(
    bins: np.ndarray,
    shift: tuple[float, float],
    size: tuple[float, float],
    rate: float,
    histograms: np.ndarray,
    likelihood: np.ndarray,
) -> None:
    _, inside, outside = _visit(bins, shift, size, likelihood, histograms, 0.0, 0.0)
    histograms *= np.float32(1 - rate)
    _visit(bins, shift, size, likelihood, histograms, rate / inside, rate / outside)
    _refresh(histograms, likelihood)


@brief_kernel
def _refresh(histograms: np.ndarray, likelihood: np.ndarray) -> None:
    for i in range(BINS):
        target, around = greater(histograms[0, i], _TINY), greater(histograms[1, i], _TINY)
        histograms[0, i], histograms[1, i] = target, around
        likelihood[i] = (target + np.float32(_TARGET_PRIOR)) / (target + around + np.float32(_PRIOR))
