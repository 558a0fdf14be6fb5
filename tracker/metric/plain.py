"""The four learners as their own papers have them, on pairs or triplets of samples, with no class centres."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from sketchtrack.metric.inputs import checked_tuples
from sketchtrack.metric.online.learners import create_learner
from sketchtrack.metric.pairs import PairStream, check_shared_class
from sketchtrack.metric.streaming import StreamingEstimator


class _Plain(StreamingEstimator):
    _learner: ClassVar[str]

    def fit(self, X: ArrayLike, y: Any) -> Self:
        """Start afresh, and learn from C·n random tuples of n samples in C classes."""
        samples, classes, labels = self._labelled(X, y)
        check_shared_class(classes)
        order = np.random.default_rng(self.seed).permutation(len(samples))  # the first samples set the targets
        return self._adopt(samples, labels, self._learned(samples[order], classes[order]))._named_after(X)

    def _learned(self, samples: np.ndarray, classes: np.ndarray) -> PairStream:
        stream = self._started(samples)
        stream.learn(samples, classes)
        return stream

    def _started(self, samples: np.ndarray) -> PairStream:
        return PairStream(create_learner(self._learner, samples, getattr(self, "step", None)), self.seed)

    def _fit_tuples(self, tuples: np.ndarray, similar: np.ndarray) -> Self:
        self._check_options()
        order = np.random.default_rng(self.seed).permutation(len(tuples))
        tuples = tuples[order]
        stream = self._started(tuples.reshape(-1, tuples.shape[2]))
        stream.learner.learn(tuples[:, :1] - tuples[:, 1:], similar[order])
        return self._adopt(tuples, {}, stream)._named_after(None)


class _FromPairs(_Plain):
    def fit_pairs(self, similar: ArrayLike, dissimilar: ArrayLike) -> Self:
        """Start afresh, and learn from pairs (n, 2, d) of each kind, in random order."""
        close = checked_tuples(similar, "similar", 2, "features")
        far = checked_tuples(dissimilar, "dissimilar", 2, "features")
        if close.shape[2] != far.shape[2]:
            raise ValueError(f"similar has {close.shape[2]} features, but dissimilar has {far.shape[2]}")
        pairs = np.concatenate((close, far))
        return self._fit_tuples(pairs, np.arange(len(pairs))[:, None] < len(close))


class POLA(_FromPairs):
    """The pseudo-metric online learning algorithm (Shalev-Shwartz, Singer and Ng 2004)."""

    _learner = "pola"

    def __init__(self, *, seed: int | None = 0) -> None:
        self.seed = seed


class LEGO(_FromPairs):
    """LogDet exact gradient online (Jain, Kulis, Dhillon and Grauman 2008). `step` is η."""

    _learner = "lego"

    def __init__(self, *, step: float = 1 / 8, seed: int | None = 0) -> None:
        self.step = step
        self.seed = seed


class ITML(_FromPairs):
    """Online information-theoretic metric learning (Davis, Kulis, Jain, Sra and Dhillon 2007). `step` is η."""

    _learner = "itml"

    def __init__(self, *, step: float = 1 / 8, seed: int | None = 0) -> None:
        self.step = step
        self.seed = seed


class TRI(_Plain):
    """The passive-aggressive triplet rule (Li, Shen, Dick and Zhang 2015). `step` is the trade-off C."""

    _learner = "tri"

    def __init__(self, *, step: float = 0.5, seed: int | None = 0) -> None:
        self.step = step
        self.seed = seed

    def fit_triplets(self, triplets: ArrayLike) -> Self:
        """Start afresh, and learn from (n, 3, d): a sample, one like it and one unlike it."""
        tuples = checked_tuples(triplets, "triplets", 3, "features")
        return self._fit_tuples(tuples, np.tile([True, False], (len(tuples), 1)))
