"""Fourier transforms of cell maps as two small matrix products.

At these sizes that is as quick as an FFT, runs inside numba on one thread, and skips the zeros round a small filter.
"""

import numpy as np

from sketchtrack.compiled import kernel
from sketchtrack.lanes import LANES, lane_array, load, splat, store


class Fourier:
    """Between a map (rows, columns, LANES), centred in a periodic square, and its spectrum (frequencies, 2, LANES).

    Of each conjugate pair one frequency is kept and weighted, so that the transform preserves inner products and
    `backward`, its transpose, undoes it. The Nyquist frequency, which has no well-defined shift, is left out.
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
        self._forward = [np.array(m, np.float32, order="C") for m in (vertical, horizontal.reshape(-1, 2 * columns))]
        self._backward = [np.ascontiguousarray(matrix.T) for matrix in self._forward]
        self._halfway = lane_array(1, len(vertical), columns)
        self.frequencies = len(self.down) * len(self.across)

    def forward(self, cells: np.ndarray, spectrum: np.ndarray) -> None:
        _multiply(self._forward[0], cells[None], self._halfway)
        _multiply(self._forward[1], self._by_row(self._halfway), self._by_row(spectrum))

    def backward(self, spectrum: np.ndarray, cells: np.ndarray) -> None:
        _multiply(self._backward[1], self._by_row(spectrum), self._by_row(self._halfway))
        _multiply(self._backward[0], self._halfway, cells[None])

    def _by_row(self, array: np.ndarray) -> np.ndarray:
        return array.reshape(len(self.down), -1, 1, LANES)


@kernel
def _multiply(matrix: np.ndarray, source: np.ndarray, out: np.ndarray) -> None:
    """out[b, m, p] = Σ matrix[m, k] source[b, k, p]. Six sums at once hide the latency of each."""
    last = len(matrix) - 1
    for b in range(source.shape[0]):
        for p in range(source.shape[2]):
            for m in range(0, len(matrix), 6):
                m0, m1, m2 = np.uint64(m), np.uint64(min(m + 1, last)), np.uint64(min(m + 2, last))
                m3, m4, m5 = np.uint64(min(m + 3, last)), np.uint64(min(m + 4, last)), np.uint64(min(m + 5, last))
                s0 = s1 = s2 = s3 = s4 = s5 = splat(0)
                for k in range(source.shape[1]):
                    value = load(source, (b, k, p))
                    s0, s1, s2 = s0 + value * matrix[m0, k], s1 + value * matrix[m1, k], s2 + value * matrix[m2, k]
                    s3, s4, s5 = s3 + value * matrix[m3, k], s4 + value * matrix[m4, k], s5 + value * matrix[m5, k]
                store(out, (b, m0, p), s0)
                store(out, (b, m1, p), s1)
                store(out, (b, m2, p), s2)
                store(out, (b, m3, p), s3)
                store(out, (b, m4, p), s4)
                store(out, (b, m5, p), s5)
