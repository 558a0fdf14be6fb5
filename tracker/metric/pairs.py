"""Random pairs and triplets among labelled samples, for the learners that do without class centres."""

from collections.abc import Callable

import numpy as np

from sketchtrack.metric.online.learners import TARGET_SAMPLES, Learner, Triplet

_BATCH = 1024
Draw = Callable[[int], tuple[np.ndarray, np.ndarray]]


def check_shared_class(classes: np.ndarray) -> None:
    if np.bincount(classes).max() < 2:
        raise ValueError("no two samples share a class, so there are no similar pairs to learn from")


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
        check_shared_class(self._classes)
        eligible = np.flatnonzero(self._size > 1)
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
    """Gives a learner C tuples for each new sample of C classes, drawn from its batch and the samples just before.

    Half of the pairs are similar, where chance would make only 1/C of them so.
    """

    def __init__(self, learner: Learner, seed: int | None) -> None:
        self.learner = learner
        self._random = np.random.default_rng(seed)
        self._samples = np.empty((0, len(learner.matrix)), learner.matrix.dtype)
        self._classes = np.empty(0, int)

    def learn(self, samples: np.ndarray, classes: np.ndarray) -> None:
        pool, pool_classes = np.concatenate((self._samples, samples)), np.concatenate((self._classes, classes))
        class_count = len(np.unique(pool_classes))
        if 1 < class_count < len(pool):  # or there is only one kind of pair
            count = class_count * len(samples)
            triplets = count if isinstance(self.learner, Triplet) else (count + 1) // 2  # a triplet is two pairs
            _learn(self.learner, pool, pool_classes, triplets, Partners(pool_classes, self._random).triplets)
        self._samples, self._classes = pool[-TARGET_SAMPLES:].copy(), pool_classes[-TARGET_SAMPLES:].copy()


def learn_from_pairs(
    learner: Learner, samples: np.ndarray, classes: np.ndarray, count: int, random: np.random.Generator
) -> None:
    """Give a learner `count` tuples of samples just as they fall: triplets for the triplet rule, or else pairs."""
    partners = Partners(classes, random)
    _learn(learner, samples, classes, count, partners.triplets if isinstance(learner, Triplet) else partners.pairs)


def _learn(learner: Learner, samples: np.ndarray, classes: np.ndarray, count: int, draw: Draw) -> None:
    for done in range(0, count, _BATCH):
        first, second = draw(min(_BATCH, count - done))
        learner.learn(samples[first, None] - samples[second], classes[first, None] == classes[second])
