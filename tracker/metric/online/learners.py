"""POLA, LEGO, ITML-Online and the triplet rule behind one interface."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import DTypeLike

from sketchtrack.metric.online import rules
from sketchtrack.options import check_choice

LEARNERS = ("pola", "lego", "itml", "tri")
TARGET_SAMPLES = 500


class Learner(ABC):
    """Learns the matrix M of a squared distance D(z) = zᵀMz, one constraint after another."""

    matrix: np.ndarray

    def learn(self, differences: np.ndarray, similar: np.ndarray) -> None:
        """Learn from each sample's differences (n, partners, d) to its partners, in one compiled call.

        `similar` (n, partners) marks the partners of the sample's own class.
        """
        if similar.ndim != 2 or differences.shape != (*similar.shape, len(self.matrix)):
            raise ValueError(f"differences {differences.shape} do not fit {similar.shape} pairs of {len(self.matrix)}")
        self._learn(np.ascontiguousarray(differences, self.matrix.dtype), np.ascontiguousarray(similar, bool))

    def distances(self, differences: np.ndarray) -> np.ndarray:
        """D(z) along the last axis."""
        flat = differences.reshape(-1, len(self.matrix))
        return np.einsum("ij,ij->i", flat @ self.matrix, flat).reshape(differences.shape[:-1])

    @abstractmethod
    def _learn(self, differences: np.ndarray, similar: np.ndarray) -> None: ...


class Euclidean(Learner):
    """The baseline, which learns nothing."""

    def __init__(self, dims: int, dtype: DTypeLike = np.float64) -> None:
        self.matrix = np.eye(dims, dtype=dtype)

    def _learn(self, differences: np.ndarray, similar: np.ndarray) -> None:
        pass


class Pola(Learner):
    """Shalev-Shwartz, Singer and Ng 2004. M starts at zero, so all distances tie until a dissimilar pair is seen."""

    def __init__(self, dims: int, dtype: DTypeLike = np.float64, threshold: float = 1.5) -> None:
        self.matrix = np.zeros((dims, dims), dtype)
        self.threshold = float(threshold)
        self.tolerance = 1e-3 if self.matrix.dtype == np.float32 else 1e-8

    def _learn(self, differences: np.ndarray, similar: np.ndarray) -> None:
        pairs = differences.reshape(-1, len(self.matrix))
        self.threshold = rules.pola(self.matrix, self.threshold, pairs, similar.reshape(-1), self.tolerance)


class Lego(Learner):
    """Jain, Kulis, Dhillon and Grauman 2008. Similar pairs are drawn within `near`, others pushed past `far`."""

    def __init__(self, dims: int, near: float, far: float, dtype: DTypeLike = np.float64, step: float = 1 / 8) -> None:
        self.matrix = np.eye(dims, dtype=dtype)
        self.near, self.far, self.step = float(near), float(far), float(step)

    def _learn(self, differences: np.ndarray, similar: np.ndarray) -> None:
        pairs = differences.reshape(-1, len(self.matrix))
        rules.lego(self.matrix, pairs, similar.reshape(-1), self.near, self.far, self.step)


class Itml(Learner):
    """ITML-Online, Davis, Kulis, Jain, Sra and Dhillon 2007. M starts at I/d and stays below I."""

    def __init__(self, dims: int, near: float, far: float, dtype: DTypeLike = np.float64, step: float = 1 / 8) -> None:
        self.matrix = np.eye(dims, dtype=dtype) / max(dims, 2)
        self.odds = np.eye(dims, dtype=dtype) / max(dims - 1, 1)
        self.near, self.far, self.step = float(near), float(far), float(step)

    def _learn(self, differences: np.ndarray, similar: np.ndarray) -> None:
        pairs = differences.reshape(-1, len(self.matrix))
        rules.itml(self.matrix, self.odds, pairs, similar.reshape(-1), self.near, self.far, self.step)


class Triplet(Learner):
    """The passive-aggressive triplet rule of Li, Shen, Dick and Zhang 2015. M may become indefinite."""

    def __init__(self, dims: int, dtype: DTypeLike = np.float64, step: float = 0.5) -> None:
        self.matrix = np.eye(dims, dtype=dtype)
        self.step = float(step)

    def _learn(self, differences: np.ndarray, similar: np.ndarray) -> None:
        rules.triplet(self.matrix, differences, similar, self.step)


def create_learner(name: str, samples: np.ndarray, step: float | None = None) -> Learner:
    """A learner for rows like `samples`, which set its size, precision and target distances.

    `step` replaces the paper's η for LEGO and ITML, or C for triplets. POLA has none.
    """
    check_choice("learner", name, LEARNERS)
    dims = samples.shape[1]
    options = {} if step is None else {"step": step}
    if name == "pola":
        return Pola(dims, samples.dtype)
    if name == "tri":
        return Triplet(dims, samples.dtype, **options)
    near, far = target_distances(samples)
    return (Lego if name == "lego" else Itml)(dims, near, far, samples.dtype, **options)


def target_distances(samples: np.ndarray) -> tuple[float, float]:
    """The 5th and 95th percentiles of squared distances among the first few hundred samples."""
    rows = samples[:TARGET_SAMPLES].astype(float)
    rows -= rows.mean(0)
    gram = rows @ rows.T
    lengths = gram.diagonal()
    distances = np.maximum(lengths[:, None] + lengths - 2 * gram, 0)[np.triu_indices(len(rows), 1)]
    near, far = np.percentile(distances, (5, 95)) if distances.size else (0, 0)
    return float(near), float(far)
