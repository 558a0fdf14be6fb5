"""Fourier transforms of cell maps as two small matrix products.

At these sizes that is as quick as an FFT, runs inside numba on one thread, and skips the zeros round a small filter.
"""

from typing import Annotated

import numpy as np

from sketchtrack.features.cells import MOST_CELLS
from sketchtrack.kernels.lanes import lesser, load, splat, store
from sketchtrack.kernels.linking import routine
from sketchtrack.kernels.records import Floats2, Record, shaped


class Transform(Record):
    """A `Fourier`'s matrices, flat: for each axis, the way there and the way back."""

    rows: int
    columns: int
    highest: int  # frequency
    vertical: Annotated[np.ndarray, np.float32, 2, MOST_CELLS**2]
    horizontal: Annotated[np.ndarray, np.float32, 2, 4 * MOST_CELLS**2]


class Fourier:
    """Between a map (rows, columns, CHANNELS), in a periodic square, and its spectrum (frequencies, 2, CHANNELS).

    It fills in the matrices for `to_spectrum` and `from_spectrum`, which take both as flat rows of CHANNELS.

    Of each conjugate pair one frequency is kept and weighted, so that the transform preserves inner products and
    the way back, its transpose, undoes it. The Nyquist frequency, which has no well-defined shift, is left out.
    """

    def __init__(self, rows: int, columns: int, period: int) -> None:
        highest = (period - 1) // 2
        self.down = 2 * np.pi * np.arange(highest + 1) / period
        self.across = 2 * np.pi * np.arange(-highest, highest + 1) / period
        self.weights = np.where(self.down > 0, np.sqrt(2), 1) / period
        first = self.weights[:, None] * np.exp(-1j * np.outer(self.down, np.arange(rows) - (rows - 1) / 2))
        second = np.exp(-1j * np.outer(self.across, np.arange(columns) - (columns - 1) / 2))
        vertical = np.stack([first.real, first.imag], 1).reshape(-1, rows)
        horizontal = np.stack([np.c_[second.real, -second.imag], np.c_[second.imag, second.real]], 1)
        self._matrices = vertical, horizontal.reshape(-1, 2 * columns)
        self._shape = rows, columns, highest
        self.frequencies = len(self.down) * len(self.across)

    def fill(self, transform: Transform) -> None:
        transform.rows, transform.columns, transform.highest = self._shape
        for both, matrix in zip((transform.vertical, transform.horizontal), self._matrices, strict=True):
            both[:, : matrix.size] = matrix.ravel(), matrix.T.ravel()


@routine
def to_spectrum(transform: Transform, cells: Floats2, halfway: Floats2, spectrum: Floats2) -> None:
    rows, columns, down, across = transform.rows, transform.columns, transform.highest + 1, 2 * transform.highest + 1
    _multiply(shaped(transform.vertical[0], (2 * down, rows)), cells, 1, columns, halfway)
    _multiply(shaped(transform.horizontal[0], (2 * across, 2 * columns)), halfway, down, 1, spectrum)


@routine
def from_spectrum(transform: Transform, spectrum: Floats2, halfway: Floats2, cells: Floats2) -> None:
    rows, columns, down, across = transform.rows, transform.columns, transform.highest + 1, 2 * transform.highest + 1
    _multiply(shaped(transform.horizontal[1], (2 * columns, 2 * across)), spectrum, down, 1, halfway)
    _multiply(shaped(transform.vertical[1], (rows, 2 * down)), halfway, 1, columns, cells)


@routine
def _multiply(matrix: Floats2, source: Floats2, batches: int, width: int, out: Floats2) -> None:
    """out[b, m, p] = Σ matrix[m, k] source[b, k, p], for p under `width`. Six sums at once hide each one's latency."""
    rows, depth = matrix.shape
    for b in range(batches):
        for p in range(width):
            for start in range(0, rows, 6):
                m0, m1 = np.uint64(start), np.uint64(lesser(start + 1, rows - 1))
                m2, m3 = np.uint64(lesser(start + 2, rows - 1)), np.uint64(lesser(start + 3, rows - 1))
                m4, m5 = np.uint64(lesser(start + 4, rows - 1)), np.uint64(lesser(start + 5, rows - 1))
                s0 = s1 = s2 = s3 = s4 = s5 = splat(0)
                for k in range(depth):
                    value = load(source, ((b * depth + k) * width + p,))
                    s0, s1, s2 = s0 + value * matrix[m0, k], s1 + value * matrix[m1, k], s2 + value * matrix[m2, k]
                    s3, s4, s5 = s3 + value * matrix[m3, k], s4 + value * matrix[m4, k], s5 + value * matrix[m5, k]
                first, step = np.uint64(b * rows * width + p), np.uint64(width)
                store(out, (first + m0 * step,), s0)
                store(out, (first + m1 * step,), s1)
                store(out, (first + m2 * step,), s2)
                store(out, (first + m3 * step,), s3)
                store(out, (first + m4 * step,), s4)
                store(out, (first + m5 * step,), s5)
