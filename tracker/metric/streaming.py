"""What the estimators of the online learners share: batches in, a Mahalanobis metric out."""

from collections.abc import Hashable
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike

from sketchtrack.metric.estimator import Estimator, signed
from sketchtrack.metric.inputs import check_two_classes, checked_rows, number_labels
from sketchtrack.metric.online.learners import TARGET_SAMPLES, Learner
from sketchtrack.options import check_integer, check_number


class Stream(Protocol):
    learner: Learner

    def learn(self, samples: np.ndarray, classes: np.ndarray) -> None: ...


class StreamingEstimator(Estimator):
    """`partial_fit` holds back the first few hundred samples, since they set the target distances.

    Until it has them all, the metric is learned afresh from those it holds whenever it is asked for.
    """

    seed: int | None
    n_components: int | None = None

    def partial_fit(self, X: ArrayLike, y: Any, classes: Any = None) -> Self:
        """Go on learning from a batch of any size, in its own order. New labels may turn up at any time.

        `classes` is accepted, as scikit-learn's callers pass it, but is not needed.
        """
        is_fitted = self.__sklearn_is_fitted__()
        if is_fitted and self._stream is None and self._held is None:
            raise ValueError("a loaded metric cannot go on learning; to resume a stream, pickle the estimator")
        self._check_options()
        samples = self._matching_rows(X, self._dtype) if is_fitted else checked_rows(X)
        self._check_size(samples.shape[1])
        numbered, labels = number_labels(y, len(samples), self._labels if is_fitted else {})
        stream, held = (self._stream, self._held) if is_fitted else (None, None)
        if stream is not None:
            stream.learn(samples, numbered)
        else:
            earlier = held or (samples[:0], numbered[:0])
            held = np.concatenate((earlier[0], samples)), np.concatenate((earlier[1], numbered))
            if len(held[0]) >= TARGET_SAMPLES:
                stream, held = self._learned(*held), None
        self._adopt(samples, labels, stream, held)
        return self if is_fitted else self._named_after(X)

    def _learned(self, samples: np.ndarray, classes: np.ndarray) -> Stream:
        """A new stream that has learned from its first samples."""
        raise NotImplementedError

    def _check_options(self) -> None:
        if self.seed is not None:
            check_integer("seed", self.seed, 0)
        if (step := getattr(self, "step", None)) is not None:
            check_number("step", step, 1e-12, 1e12)

    def _check_size(self, features: int) -> None:
        if self.n_components is not None:
            check_integer("n_components", self.n_components, 1, features)

    def _labelled(self, X: ArrayLike, y: Any) -> tuple[np.ndarray, np.ndarray, dict[Hashable, int]]:
        self._check_options()
        samples = checked_rows(X)
        self._check_size(samples.shape[1])
        classes, labels = number_labels(y, len(samples), {})
        check_two_classes(labels)
        return samples, classes, labels

    def _adopt(
        self,
        samples: np.ndarray,
        labels: dict[Hashable, int],
        stream: Stream | None,
        held: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> Self:
        """The one place that changes the estimator, reached only when every check has passed."""
        self._stream: Stream | None = stream
        self._held: tuple[np.ndarray, np.ndarray] | None = held
        self._labels: dict[Hashable, int] = labels
        self._kept = self.n_components
        self._dtype: np.dtype = samples.dtype
        self._root: list[np.ndarray] = []  # filled on demand: it costs O(d³), and a batch only O(d²) a sample
        self.n_features_in_ = samples.shape[-1]
        return self

    def _components(self) -> np.ndarray:
        """The symmetric square root of M, or with `n_components` its strongest directions, the strongest first.

        Negative eigenvalues, which the triplet rule can leave, count as zero.
        """
        if not self._root:
            if self._labels:
                check_two_classes(self._labels)
            stream = self._learned(*self._held) if self._held else self._stream
            assert stream is not None
            values, vectors = np.linalg.eigh(stream.learner.matrix)
            scaled = vectors * np.sqrt(values.clip(0))
            self._root.append(scaled @ vectors.T if self._kept is None else signed(scaled.T[::-1][: self._kept]))
        return self._root[0]

    def _set_components(self, components: np.ndarray) -> None:
        self._adopt(components, {}, None)._root.append(components)
