"""Random pairs and triplets among labelled samples, for the learners that do without class centres."""

import numpy as np

from sketchtrack.metric.learners import TARGET_SAMPLES, Learner, Triplet

_BATCH = 1024


class Partners:
    """Draws, for any sample, another of its own class or one of a different class. Classes are numbered from 0."""

    def __init__(self, classes: np.ndarray, random: np.random.Generator) -> None:
        self._random = random
        self._classes = classes
        self._order = np.argsort(classes, kind="stable")
        self._place = np.argsort(self._order)
        sizes = np.bincount(classes)
        self._size = sizes[classes]
        self._start = (sizes.cumsum() - sizes)[classes]

    def pairs(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """`count` samples, and for each any one other sample, (count, 1)."""
        total = len(self._classes)
        samples = self._random.integers(total, size=count)
        return samples, ((samples + self._random.integers(1, total, count)) % total)[:, None]

    def triplets(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """`count` samples that are not alone in their class, and for each a similar and a dissimilar one (count, 2)."""
        eligible = np.flatnonzero(self._size > 1)
        if not len(eligible):
            raise ValueError("no two samples share a class, so there are no similar pairs to learn from")
        samples = eligible[self._random.integers(len(eligible), size=count)]
        size, start, total = self._size[samples], self._start[samples], len(self._classes)
        same = start + (self._place[samples] - start + self._random.integers(1, size)) % size
        other = (start + self._random.integers(size, total)) % total
        return samples, self._order[np.stack((same, other), 1)]

    def both_kinds(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """`count` similar pairs and, drawn apart from them, `count` dissimilar ones, each (count, 2)."""
        samples, partners = self.triplets(2 * count)
        return np.c_[samples, partners[:, 0]][:count], np.c_[samples, partners[:, 1]][count:]


class PairStream:
    """Gives a learner C tuples for each new sample of C classes, drawn from its batch and the samples just before."""

    def __init__(self, learner: Learner, seed: int | None) -> None:
        self.learner = learner
        self._random = np.random.default_rng(seed)
        self._samples = np.empty((0, len(learner.matrix)), learner.matrix.dtype)
        self._classes = np.empty(0, int)

    def learn(self, samples: np.ndarray, classes: np.ndarray) -> None:
        pool, pool_classes = np.concatenate((self._samples, samples)), np.concatenate((self._classes, classes))
        count = len(np.unique(pool_classes))
        if count > 1:  # similar pairs alone would only shrink the metric
            learn_from_pairs(self.learner, pool, pool_classes, count * len(samples), self._random)
        self._samples, self._classes = pool[-TARGET_SAMPLES:].copy(), pool_classes[-TARGET_SAMPLES:].copy()


def learn_from_pairs(
    learner: Learner, samples: np.ndarray, classes: np.ndarray, count: int, random: np.random.Generator
) -> None:
    """Give a learner `count` random tuples of samples: triplets for the triplet rule, and pairs for the others."""
    partners = Partners(classes, random)
    draw = partners.triplets if isinstance(learner, Triplet) else partners.pairs
    for done in range(0, count, _BATCH):
        first, second = draw(min(_BATCH, count - done))
        learner.learn(samples[first, None] - samples[second], classes[first, None] == classes[second])
