import numpy as np
import pytest

from sketchtrack.metric.pairs import Partners

CLASSES = np.array([3, 0, 3, 1, 0, 3])


def drawn(first, second):
    return set(zip(first.tolist(), second.tolist(), strict=True))


def test_every_pair_of_two_different_samples_turns_up():
    first, second = Partners(CLASSES, np.random.default_rng(0)).pairs(2000)
    assert drawn(first, second[:, 0]) == {(a, b) for a in range(6) for b in range(6) if a != b}


def test_triplets_hold_one_partner_of_each_kind():
    first, partners = Partners(CLASSES, np.random.default_rng(0)).triplets(2000)
    pairs = {(a, b) for a in range(6) for b in range(6) if a not in (b, 3)}
    similar = {(a, b) for a, b in pairs if CLASSES[a] == CLASSES[b]}
    assert drawn(first, partners[:, 0]) == similar
    assert drawn(first, partners[:, 1]) == pairs - similar


def test_triplets_need_a_class_of_two():
    with pytest.raises(ValueError, match="no two samples share a class"):
        Partners(np.arange(3), np.random.default_rng(0)).triplets(1)
