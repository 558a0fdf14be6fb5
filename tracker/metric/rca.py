"""Relevant Component Analysis (Shental, Hertz, Weinshall and Pavel 2002)."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from sketchtrack.metric.estimator import Estimator
from sketchtrack.metric.inputs import check_two_classes, checked_rows, checked_tuples, number_labels
from sketchtrack.options import check_integer, check_number

_RANK_TOLERANCE = 1e-13  # as a share of the largest variance
_RIDGE_IF_SINGULAR = 0.1


class RCA(Estimator):
    """Whitens the covariance within groups of similar samples.

    n_components: how many directions to keep, those with the most total variance after whitening; by default all.
    ridge: added to the covariance, as a share of its mean eigenvalue. By default 0, or 0.1 if it is singular.
    """

    def __init__(self, n_components: int | None = None, *, ridge: float | None = None) -> None:
        self.n_components = n_components
        self.ridge = ridge

    def fit(self, X: ArrayLike, y: Any) -> Self:
        """Learn from samples (n, d), with each label as one group."""
        samples = checked_rows(X, np.float64)
        classes, labels = number_labels(y, len(samples), {})
        check_two_classes(labels)
        sums = np.zeros((len(labels), samples.shape[1]))
        np.add.at(sums, classes, samples)
        return self._fit(samples - (sums / np.bincount(classes)[:, None])[classes], samples)._named_after(X)

    def fit_pairs(self, similar: ArrayLike, X: ArrayLike | None = None) -> Self:
        """Learn from similar pairs (n, 2, d). Unlabelled samples X, if given, choose the directions to keep."""
        pairs = checked_tuples(similar, "similar", 2, "features").astype(float)
        samples = pairs.reshape(-1, pairs.shape[2]) if X is None else checked_rows(X, np.float64)
        if samples.shape[1] != pairs.shape[2]:
            raise ValueError(f"similar has {pairs.shape[2]} features, but X has {samples.shape[1]}")
        return self._fit((pairs[:, 0] - pairs[:, 1]) / 2, samples)._named_after(X)

    def _fit(self, deviations: np.ndarray, samples: np.ndarray) -> Self:
        dims = samples.shape[1]
        if self.n_components is not None:
            check_integer("n_components", self.n_components, 1, dims)
        if self.ridge is not None:
            check_number("ridge", self.ridge, 0, 1e6)
        variances, axes = principal_axes(deviations)
        if not len(variances):
            raise ValueError("RCA needs a group of two or more samples that differ")
        is_singular = len(variances) < dims
        if is_singular and self.ridge == 0:
            raise ValueError(f"the groups vary in only {len(variances)} of {dims} directions, so ridge cannot be 0")
        ridge = _RIDGE_IF_SINGULAR * is_singular if self.ridge is None else self.ridge
        floor = ridge * variances.sum() / dims
        elsewhere = floor**-0.5 if is_singular else 0.0
        components = axes.T * ((variances + floor) ** -0.5 - elsewhere) @ axes + elsewhere * np.eye(dims)
        if self.n_components is not None:
            kept = principal_axes((samples - samples.mean(0)) @ components)[1][: self.n_components]
            components = np.pad(kept @ components, ((0, self.n_components - len(kept)), (0, 0)))
        self._set_components(components)
        return self


def principal_axes(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The nonzero eigenvalues of rowsᵀrows / n, largest first, and their eigenvectors as rows."""
    is_wide = len(rows) < rows.shape[1]
    energies, vectors = np.linalg.eigh(rows @ rows.T if is_wide else rows.T @ rows)
    kept = np.flatnonzero(energies > _RANK_TOLERANCE * energies[-1])[::-1]
    energies, axes = energies[kept], vectors.T[kept]
    return energies / len(rows), axes @ rows / np.sqrt(energies)[:, None] if is_wide else axes
