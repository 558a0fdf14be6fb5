"""Sketch Metric Learning (Mai, Li, Tang, Bi and Zheng): each sample is set against every class's pseudo centre."""

from itertools import pairwise

import numpy as np

from sketchtrack.metric.online.centres import Centre, create_centre
from sketchtrack.metric.online.learners import Learner

_BATCH_VALUES = 2**20  # bounds the differences that are held at once


class SketchMetric:
    """The paper's Algorithm 2, for any learner. Classes are numbered from 0, and appear as their samples do.

    The result does not depend on how the stream is cut into batches. Nothing here checks the samples' values.
    """

    def __init__(
        self,
        learner: Learner,
        sketch_length: int,
        centres: str = "sketched",
        forgetting: float = 0.0,
        seed: int | None = 0,
    ) -> None:
        self.learner = learner
        self.centres: list[Centre] = []
        self._recipe = (centres, sketch_length, len(learner.matrix), forgetting, learner.matrix.dtype)
        self._random = np.random.default_rng(seed)

    def learn(self, samples: np.ndarray, classes: np.ndarray) -> None:
        """Sketch each of (n, d) samples in its class, then learn from its pairs with the centres of that moment."""
        count = max(len(self.centres), classes.max(initial=0) + 1)
        step = max(1, _BATCH_VALUES // (count * samples.shape[1]))
        for start in range(0, len(samples), step):
            self._learn(samples[start : start + step], classes[start : start + step])

    def _learn(self, samples: np.ndarray, classes: np.ndarray) -> None:
        partners, known = self.sketch(samples, classes)
        differences = np.subtract(samples[:, None], partners, out=partners)
        similar = classes[:, None] == np.arange(len(self.centres))
        # A class has no centre before its first sample, so the batch is cut wherever one appears.
        cuts = sorted({0, *known, len(samples)})
        for start, stop in pairwise(cuts):
            present = slice(None) if max(known) <= start else np.less_equal(known, start)
            self.learner.learn(differences[start:stop, present], similar[start:stop, present])

    def sketch(self, samples: np.ndarray, classes: np.ndarray) -> tuple[np.ndarray, list[int]]:
        """Move the centres and leave the metric alone.

        Gives the centres after each sample, (n, classes, d), and the first sample at which each class has one.
        """
        while len(self.centres) <= classes.max(initial=0):
            self.centres.append(create_centre(*self._recipe, self._random))
        partners = np.empty((len(samples), len(self.centres), samples.shape[1]), self.learner.matrix.dtype)
        known = []
        for number, centre in enumerate(self.centres):
            own = classes == number
            seen = own.cumsum()
            known.append(0 if centre.weight else int(seen.searchsorted(1)))
            history = centre.vector[None]
            if len(seen) and seen[-1]:
                history = np.concatenate((history, centre.add(samples[own])))
            partners[:, number] = history[seen]
        return partners, known

    def distances(self, samples: np.ndarray) -> np.ndarray:
        """Squared learned distances (n, classes) from samples to the centres."""
        return self.learner.distances(samples[:, None] - np.array([centre.vector for centre in self.centres]))

    def margins(self, samples: np.ndarray, own: int, other: int) -> np.ndarray:
        """D(x − p_other) − D(x − p_own), which is linear in x and so costs O(d) a sample."""
        near, far = self.centres[own].vector, self.centres[other].vector
        normal = self.learner.matrix @ (near - far)
        return 2 * (samples @ normal) - (near + far) @ normal
