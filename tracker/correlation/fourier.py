"""Fourier transforms of cell maps as two small matrix products.

At these sizes that is as quick as an FFT, runs inside numba on one thread, and skips the zeros round a small filter.
"""

from typing import Any

import numpy as np

from sketchtrack.compiled import subroutine
from sketchtrack.lanes import lesser, load, splat, store


class Fourier:
    """Between a map (rows, columns, CHANNELS), in a periodic square, and its spectrum (frequencies, 2, CHANNELS).

    It holds the matrices for `to_spectrum` and `from_spectrum`, which take both as flat rows of CHANNELS.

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
        forward = [np.array(m, np.float32, order="C") for m in (vertical, horizontal.reshape(-1, 2 * columns))]
        self.forward = forward[0], forward[1]
        self.backward = np.ascontiguousarray(forward[0].T), np.ascontiguousarray(forward[1].T)
        self.frequencies = len(self.down) * len(self.across)


Matrices = tuple[np.ndarray, np.ndarray]


@subroutine
def to_spectrum(forward: Matrices, cells: np.ndarray, halfway: np.ndarray, spectrum: np.ndarray) -> None:
    _multiply(forward[0], cells, np.int64(1), forward[1].shape[1] // 2, halfway)
    _multiply(forward[1], halfway, len(forward[0]) // 2, np.int64(1), spectrum)


@subroutine
def from_spectrum(backward: Matrices, spectrum: np.ndarray, halfway: np.ndarray, cells: np.ndarray) -> None:
    _multiply(backward[1], spectrum, backward[0].shape[1] // 2, np.int64(1), halfway)
    _multiply(backward[0], halfway, np.int64(1), len(backward[1]) // 2, cells)


@subroutine
def _multiply(matrix: np.ndarray, source: np.ndarray, batches: Any, width: Any, out: np.ndarray) -> None:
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
