"""BiGL's metric ρ(A, B) = ‖Uᵀ(A − B)V‖, learned from a few pairs by solving for U and V in turn.

Chen, Liu and Fuh, "Learning Effective Image Metrics from Few Pairwise Examples", section 4.
"""

from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from sketchtrack.options import check_choice, check_integer, check_number

Scaling = Literal["unit", "whiten", "ratio"]
SCALINGS = ("unit", "whiten", "ratio")

_TIE = 1e-9  # eigenvalues closer than this share of the largest count as equal
_RIDGE_FLOOR = 1e-12  # for identical pairs; differences are scaled to at most 1


class Bilinear(NamedTuple):
    """U (d, ℓ) filters each block; V (n, m) mixes the blocks."""

    u: np.ndarray
    v: np.ndarray

    def transform(self, matrices: np.ndarray) -> np.ndarray:
        """Glocal matrices (..., d, n) as rows (..., ℓm), between which Euclidean distance is ρ."""
        return (self.u.T @ matrices @ self.v).reshape(*matrices.shape[:-2], self.u.shape[1] * self.v.shape[1])


def flip_flop(
    similar: np.ndarray,
    dissimilar: np.ndarray | None = None,
    local_dims: int = 3,
    global_dims: int = 50,
    *,
    rounds: int = 1,
    ridge: float = 0.01,
    start: np.ndarray | None = None,
    scaling: Scaling = "unit",
) -> Bilinear:
    """BiGL(1) from the differences A − B (pairs, d, n) of similar pairs, or BiGL(2) given dissimilar ones too.

    With no `start`, a round solves U and then V, from V = I; one such round is the most accurate on faces.
    With `start`, a (d, any) matrix for U such as the identity or the last fit's, a round solves V and then U.

    BiGL(2) adds `ridge` times the mean eigenvalue to the similar pairs' scatter, which is singular. Its columns have
    `scaling`: "unit" length, equal scatter of similar pairs ("whiten"), or that times √μ, where μ is the column's
    ratio of dissimilar to similar scatter ("ratio"). BiGL(1)'s columns are orthonormal.
    """
    close, far = _checked(similar, dissimilar)
    check_integer("local_dims", local_dims, 1, close.shape[1])
    check_integer("global_dims", global_dims, 1, close.shape[2])
    check_integer("rounds", rounds, 1)
    check_number("ridge", ridge, 0, 1e6)
    check_choice("scaling", scaling, SCALINGS)

    def solve_u(v: np.ndarray | None) -> np.ndarray:
        return _directions(_scatter(close, v), None if far is None else _scatter(far, v), local_dims, ridge, scaling)

    def solve_v(u: np.ndarray) -> np.ndarray:
        apart = None if far is None else _scatter(far.swapaxes(1, 2), u)
        return _directions(_scatter(close.swapaxes(1, 2), u), apart, global_dims, ridge, scaling)

    u = solve_u(None) if start is None else start
    for _ in range(rounds - 1):
        u = solve_u(solve_v(u))
    v = solve_v(u)
    return Bilinear(u if start is None else solve_u(v), v)


def _checked(similar: np.ndarray, dissimilar: np.ndarray | None) -> tuple[np.ndarray, np.ndarray | None]:
    """Both sets as float64, divided by their largest entry, so that no tolerance depends on the pixels' range."""
    sets = [np.asarray(pairs, float) for pairs in (similar, dissimilar) if pairs is not None]
    for pairs in sets:
        if pairs.ndim != 3 or pairs.size == 0 or pairs.shape[1:] != sets[0].shape[1:]:
            raise ValueError(f"differences are non-empty arrays (pairs, d, n) of one d and n, not {pairs.shape}")
    peaks = [np.abs(pairs).max() for pairs in sets]
    if not np.isfinite(peaks).all():
        raise ValueError("the pairs hold NaN or infinity")
    peak = max(peaks) or 1.0
    return sets[0] / peak, sets[1] / peak if len(sets) > 1 else None


def _scatter(differences: np.ndarray, other_side: np.ndarray | None) -> np.ndarray:
    """Equations 6 and 7: the sum over pairs of (ΔW)(ΔW)ᵀ, where W is the other side's matrix."""
    projected = differences if other_side is None else differences @ other_side
    flat = projected.swapaxes(0, 1).reshape(projected.shape[1], -1)
    return flat @ flat.T


def _directions(close: np.ndarray, far: np.ndarray | None, count: int, ridge: float, scaling: Scaling) -> np.ndarray:
    """Equation 8's smallest eigenvectors, or for equation 9 the largest of far·v = μ(close + εI)v."""
    if far is None:
        return _largest(-close, count)[1]
    size = len(close)
    epsilon = max(ridge, _TIE) * np.trace(close) / size + _RIDGE_FLOOR
    whitener = np.linalg.inv(np.linalg.cholesky(close + epsilon * np.eye(size)))
    ratios, vectors = _largest(whitener @ far @ whitener.T, count)
    columns = whitener.T @ vectors
    if scaling == "unit":
        return columns / np.linalg.norm(columns, axis=0)
    if scaling == "ratio" and ratios[0] > 0:
        columns = columns * np.sqrt(ratios.clip(0) / ratios[0])
    return columns * (np.sqrt(count) / np.linalg.norm(columns))  # scale could otherwise drift between U and V


def _largest(matrix: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The largest eigenvalues of a symmetric matrix, and their eigenvectors.

    Few pairs leave more zero eigenvalues than there are columns to fill, and rounding would choose among them.
    Instead, fixed directions are projected into the tied space, which gives the same metric on every machine.
    """
    values, vectors = np.linalg.eigh(matrix)
    values, vectors = values[::-1], vectors[:, ::-1]
    tied = np.flatnonzero(np.abs(values - values[count - 1]) <= _TIE * np.abs(values).max())
    if len(tied) > 1:
        space = vectors[:, tied]
        within = np.linalg.qr(space.T @ _fixed_directions(len(matrix))[:, : count - tied[0]])[0]
        vectors = np.c_[vectors[:, : tied[0]], space @ within]
    return values[:count], vectors[:, :count]


@lru_cache(maxsize=8)
def _fixed_directions(size: int) -> np.ndarray:
    return np.random.default_rng(0).standard_normal((size, size))
