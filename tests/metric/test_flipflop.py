import numpy as np
import pytest
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st

from sketchtrack.metric.flipflop import SCALINGS, flip_flop
from sketchtrack.metric.glocal import glocal


def differences(seed, pairs=10, shape=(9, 121)):
    return np.random.default_rng(seed).standard_normal((pairs, *shape))


def distances(metric, probes):
    return np.linalg.norm(metric.transform(probes), axis=-1)


def test_blocks_and_their_pixels_are_scanned_by_row():
    matrix = glocal(np.arange(24).reshape(4, 6), 2)
    assert matrix[:, 0].tolist() == [0, 1, 6, 7]
    assert matrix[0].tolist() == [0, 2, 4, 12, 14, 16]


@given(st.integers(1, 4), st.integers(4, 11), st.integers(4, 11))
def test_each_column_is_a_whole_block(block, height, width):
    images = np.arange(2 * height * width).reshape(2, height, width)
    corners = [(y, x) for y in range(0, height - block + 1, block) for x in range(0, width - block + 1, block)]
    expected = [images[1, y : y + block, x : x + block].ravel() for y, x in corners]
    np.testing.assert_array_equal(glocal(images, block)[1].T, expected)


def test_an_image_smaller_than_a_block_is_refused():
    with pytest.raises(ValueError, match="5x2"):
        glocal(np.zeros((2, 5)))


def test_distance_is_mahalanobis_with_a_kronecker_matrix():
    metric = flip_flop(differences(0, shape=(4, 6)), differences(1, shape=(4, 6)), 2, 3)
    probe = differences(2, 1, (4, 6))[0]
    stacked = probe.ravel("F")
    matrix = np.kron(metric.v @ metric.v.T, metric.u @ metric.u.T)
    assert distances(metric, probe) ** 2 == pytest.approx(stacked @ matrix @ stacked)


def test_bigl1_is_orthonormal_and_each_round_lowers_its_objective():
    similar = differences(0, 60, (9, 20))
    fits = [flip_flop(similar, None, 3, 5, rounds=rounds) for rounds in (1, 2, 5)]
    objectives = [(distances(fit, similar) ** 2).sum() for fit in fits]
    assert objectives[0] > objectives[1] > objectives[2]
    np.testing.assert_allclose(fits[2].u.T @ fits[2].u, np.eye(3), atol=1e-10)
    np.testing.assert_allclose(fits[2].v.T @ fits[2].v, np.eye(5), atol=1e-10)


def test_bigl2_agrees_with_scipys_generalised_eigenvectors():
    similar, dissimilar = differences(0), differences(1)
    close, far = (np.einsum("pan,pbn->ab", pairs, pairs) for pairs in (similar, dissimilar))
    expected = scipy.linalg.eigh(far, close + 0.01 * np.trace(close) / 9 * np.eye(9))[1][:, -3:]
    expected /= np.linalg.norm(expected, axis=0)
    u = flip_flop(similar, dissimilar).u
    np.testing.assert_allclose(u @ u.T, expected @ expected.T, atol=1e-8)


@pytest.mark.parametrize("both", [False, True])
@pytest.mark.parametrize("start", [None, np.eye(9)])
def test_ten_pairs_give_one_metric_whatever_their_order_and_range(both, start):
    similar, dissimilar, probes = differences(0), differences(1), differences(2)
    first = flip_flop(similar, dissimilar if both else None, start=start, rounds=2)
    second = flip_flop(255 * similar[::-1], 255 * dissimilar[::-1] if both else None, start=start, rounds=2)
    np.testing.assert_allclose(distances(first, probes), distances(second, probes), rtol=1e-5)


@pytest.mark.parametrize("scaling", SCALINGS)
@pytest.mark.parametrize("dissimilar", [None, np.zeros((10, 9, 121)), differences(1)])
@pytest.mark.parametrize("similar", [np.zeros((10, 9, 121)), np.ones((10, 9, 121))])
def test_identical_and_flat_pairs_still_tell_images_apart(similar, dissimilar, scaling):
    found = distances(flip_flop(similar, dissimilar, rounds=3, ridge=0, scaling=scaling), differences(2))
    assert np.isfinite(found).all() and (found > 1e-3).all()


@pytest.mark.parametrize("both", [False, True])
def test_it_learns_to_ignore_light(both):
    rng = np.random.default_rng(0)

    def light(count):
        return glocal(rng.normal(0, 3, (count, 1, 1)) + rng.normal(0, 0.1, (count, 33, 33)))

    def identity(count):
        return glocal(rng.standard_normal((count, 33, 33))) + light(count)

    metric = flip_flop(light(10), identity(10) if both else None)
    assert distances(metric, identity(50)).min() > 3 * distances(metric, light(50)).max()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"local_dims": 10}, "local_dims"),
        ({"global_dims": 0}, "global_dims"),
        ({"scaling": "none"}, "scaling"),
        ({"dissimilar": np.zeros((3, 9, 5))}, r"\(3, 9, 5\)"),
        ({"dissimilar": np.full((3, 9, 121), np.nan)}, "NaN"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        flip_flop(differences(0), **arguments)
