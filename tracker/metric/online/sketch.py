"""Frequent Directions (Liberty 2013): a few rows that stand for a whole stream."""

import numpy as np
from numpy.typing import DTypeLike

from sketchtrack.options import check_integer, check_number

MIN_SKETCH_LENGTH = 4  # with fewer rows, a shrink leaves nothing
MAX_SKETCH_LENGTH = 10_000


def check_sketch_length(length: int) -> None:
    check_integer("sketch_length", length, MIN_SKETCH_LENGTH, MAX_SKETCH_LENGTH)


def paper_sketch_length(dims: int) -> int:
    """Sketch Metric Learning's min(200, d/2), made even and long enough to keep a row."""
    return min(200, max(MIN_SKETCH_LENGTH, dims // 4 * 2))


class Sketch:
    """Rows B such that 0 ⪯ AᵀA − BᵀB ⪯ `error`·I for the stream A, where `error` ≤ ‖A‖²_F / ⌊length / 2⌋.

    Each new row multiplies the weight of all earlier ones in AᵀA by 1 − `forgetting`. Rows may be real or complex.
    """

    def __init__(self, length: int, dims: int, forgetting: float = 0.0, dtype: DTypeLike = np.float64) -> None:
        check_sketch_length(length)
        check_number("forgetting", forgetting, 0, 0.5)
        self.retention = 1.0 - float(forgetting)
        self.buffer = np.zeros((length, dims), dtype)
        self.filled = 0
        self.error = 0.0

    @property
    def rows(self) -> np.ndarray:
        """B, as a view that the next `add` changes. After a shrink the rows are orthogonal, longest first."""
        return self.buffer[: self.filled]

    @property
    def room(self) -> int:
        """How many more rows bring on the next shrink."""
        return len(self.buffer) - self.filled

    def add(self, rows: np.ndarray) -> None:
        """Take (n, dims) rows, oldest first."""
        while len(rows):
            count = min(self.room, len(rows))
            fresh = self.buffer[self.filled : self.filled + count]
            fresh[:], rows = rows[:count], rows[count:]
            if self.retention < 1:
                self.buffer[: self.filled] *= self.retention ** (count / 2)
                self.error *= self.retention**count
                fresh[:-1] *= self.retention ** (np.arange(count - 1, 0, -1)[:, None] / 2)
            self.filled += count
            if not self.room:
                self._shrink()

    def _shrink(self) -> None:
        """Take δ = σ_k², k = ⌊length / 2⌋, off every squared singular value, which leaves k − 1 rows.

        The smaller of the two Gram matrices gives the same rows as the paper's SVD, at a fraction of the cost.
        """
        buffer = self.buffer
        length, dims = buffer.shape
        self.filled = length // 2 - 1
        adjoint = buffer.conj().T
        energies, vectors = np.linalg.eigh(buffer @ adjoint if length <= dims else adjoint @ buffer)
        delta = max(float(energies[-1 - self.filled]), 0.0) if self.filled < dims else 0.0
        energies, vectors = energies[::-1][: self.filled], vectors.T[::-1][: self.filled].conj()
        left = np.maximum(energies - delta, 0)
        if length <= dims:
            shares = left / np.maximum(energies, np.finfo(energies.dtype).tiny)
            buffer[: len(left)] = (np.sqrt(shares)[:, None] * vectors) @ buffer
        else:
            buffer[: len(left)] = np.sqrt(left)[:, None] * vectors
        buffer[len(left) :] = 0
        self.error += delta
