import numpy as np
import pytest

from sketchtrack.metric.online.centres import CENTRES, MeanCentre, RandomCentre, SketchedCentre, create_centre


def cluster(centre, count, seed=0):
    return np.random.default_rng(seed).normal(centre, 0.1, (count, len(centre)))


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("length", [4, 20])
def test_the_sketched_centre_neither_flips_nor_grows(sign, length):
    middle = sign * np.arange(1.0, 7)
    history = SketchedCentre(length, 6).add(cluster(middle, 3000))
    assert np.abs(history[20:] - middle).max() < 0.2


def test_the_sketched_centre_lies_along_the_first_singular_vector_and_moves_only_at_a_shrink():
    rows = np.random.default_rng(0).normal(0.3, (3, 1, 1), (12, 3))
    history = SketchedCentre(8, 3).add(rows)
    first = np.linalg.svd(rows[:8])[2][0]
    assert history[6] == pytest.approx(rows[:7].mean(0))
    assert history[7:] == pytest.approx(np.tile(first * (first @ rows[:8].mean(0)), (5, 1)))


def test_a_sketch_that_shrinks_to_nothing_falls_back_on_the_mean():
    assert SketchedCentre(4, 4).add(np.eye(4))[-1] == pytest.approx([0.25] * 4)


def test_the_mean_weighs_old_samples_less():
    rows = cluster(np.ones(3), 30)
    assert MeanCentre(3, 0.1).add(rows)[-1] == pytest.approx(np.average(rows, 0, 0.9 ** np.arange(30)[::-1]))


def test_the_random_centre_is_any_sample_with_equal_chance():
    random = np.random.default_rng(0)
    picks = [int(RandomCentre(1, random).add(np.arange(5.0)[:, None])[-1, 0]) for _ in range(2000)]
    assert np.bincount(picks) == pytest.approx([400] * 5, abs=60)


@pytest.mark.parametrize("kind", CENTRES)
def test_forgetting_follows_a_change(kind):
    centre = create_centre(kind, 8, 2, 0.05, np.float64, np.random.default_rng(0))
    centre.add(cluster([3, 0], 2000))
    centre.add(cluster([0, 3], 150))
    assert centre.vector == pytest.approx([0, 3], abs=0.4)
