"""Sketch Metric Learning as an estimator."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from sketchtrack.metric.online.centres import CENTRES
from sketchtrack.metric.online.learners import LEARNERS, create_learner
from sketchtrack.metric.online.sketch import check_sketch_length, paper_sketch_length
from sketchtrack.metric.online.sketch_metric import SketchMetric
from sketchtrack.metric.streaming import StreamingEstimator
from sketchtrack.options import check_choice, check_number


class SML(StreamingEstimator):
    """Learns a metric in one pass, drawing each sample to its class's pseudo centre and from the others.

    learner: "pola", "lego", "itml" or "tri". Their margins and steps suit samples of about unit length.
    n_components: how many of the metric's strongest directions `transform` gives; by default all.
    centres: "sketched", "mean" or "random".
    sketch_length: rows in each class's sketch; by default the paper's min(200, d/2), and at least 4.
    forgetting: the share of a centre's memory that each new sample of its class takes away.
    step: η for "lego" and "itml" (1/8), or C for "tri" (0.5).
    shuffle: whether `fit` takes the samples in random order.
    seed: for that order, and for random centres.
    """

    def __init__(
        self,
        learner: str = "pola",
        *,
        n_components: int | None = None,
        centres: str = "sketched",
        sketch_length: int | None = None,
        forgetting: float = 0.0,
        step: float | None = None,
        shuffle: bool = True,
        seed: int | None = 0,
    ) -> None:
        self.learner = learner
        self.n_components = n_components
        self.centres = centres
        self.sketch_length = sketch_length
        self.forgetting = forgetting
        self.step = step
        self.shuffle = shuffle
        self.seed = seed

    def fit(self, X: ArrayLike, y: Any) -> Self:
        """Start afresh, and make one pass over samples (n, d) with labels of any kind."""
        samples, classes, labels = self._labelled(X, y)
        order = np.random.default_rng(self.seed).permutation(len(samples)) if self.shuffle else slice(None)
        return self._adopt(samples, labels, self._learned(samples[order], classes[order]))._named_after(X)

    def _learned(self, samples: np.ndarray, classes: np.ndarray) -> SketchMetric:
        length = self.sketch_length or paper_sketch_length(samples.shape[1])
        learner = create_learner(self.learner, samples, self.step)
        metric = SketchMetric(learner, length, self.centres, self.forgetting, self.seed)
        metric.learn(samples, classes)
        return metric

    def _check_options(self) -> None:
        super()._check_options()
        check_choice("learner", self.learner, LEARNERS)
        check_choice("centres", self.centres, CENTRES)
        check_number("forgetting", self.forgetting, 0, 0.5)
        if self.sketch_length is not None:
            check_sketch_length(self.sketch_length)
