"""Random pairs and triplets among labelled samples, for the learners that do without class centres."""

import numpy as np

from sketchtrack.metric.learners import Learner, Triplet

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


def learn_from_pairs(
    learner: Learner, samples: np.ndarray, classes: np.ndarray, count: int, random: np.random.Generator
) -> None:
    """Give a learner `count` random tuples of samples: triplets for the triplet rule, and pairs for the others."""
    partners = Partners(classes, random)
    draw = partners.triplets if isinstance(learner, Triplet) else partners.pairs
    for done in range(0, count, _BATCH):
        first, second = draw(min(_BATCH, count - done))
        learner.learn(samples[first, None] - samples[second], classes[first, None] == classes[second])
