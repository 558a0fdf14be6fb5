"""The particle filters' kernels against NumPy, SciPy and OpenCV."""

import cv2
import numpy as np
import pytest
from scipy.ndimage import map_coordinates

from sketchtrack.box import overlap
from sketchtrack.lanes import LANES
from sketchtrack.multi.cloud import heaviest_cluster, scatter
from sketchtrack.multi.crowd import Crowd
from sketchtrack.multi.matching import CHANNELS, read_blocks, similarities
from sketchtrack.multi.pairs import unlike_states
from sketchtrack.multi.particles import resample
from sketchtrack.multi.silhouette import box_means
from sketchtrack.papers.bigl import SIDE, cut_patches


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def corner_boxes(states):
    return np.concatenate([states[..., :2] - states[..., 2:] / 2, states[..., 2:]], -1)


@pytest.mark.parametrize("count", [1, 2, 200])
def test_resampling_is_systematic(rng, count):
    weights, offset = rng.dirichlet(np.full(count, 0.2)), rng.random()
    expected = np.searchsorted(weights.cumsum(), (offset + np.arange(count)) / count, "right")
    assert np.array_equal(resample(weights, offset), expected)


@pytest.mark.parametrize("global_dims", [0, 8], ids=["euclidean", "learned"])
def test_similarities_are_cosines_of_projected_glocal_matrices(rng, global_dims):
    blocks = np.zeros((19, 23, LANES), np.float32)
    blocks[..., :CHANNELS] = rng.normal(size=(19, 23, CHANNELS))
    visible, taper = rng.random((20, 24), np.float32), rng.random(12, np.float32)
    states, places = rng.uniform((8, 7, 4, 4), (15, 12, 9, 9), (6, 4)), rng.uniform(-0.5, 0.5, (12, 2))
    template, centre = rng.standard_normal((CHANNELS, 12), np.float32), rng.standard_normal(CHANNELS, np.float32)
    u, v = np.zeros((CHANNELS, LANES), np.float32), rng.standard_normal((global_dims, 12), np.float32)
    u[:, :CHANNELS] = rng.normal(size=(CHANNELS, CHANNELS))

    # A block is two cells wide, so its middle is one cell past its index.
    x, y = np.moveaxis(states[:, None, :2] + states[:, None, 2:] * places, 2, 0)
    matrices = np.stack([map_coordinates(blocks[..., k], (y - 1, x - 1), order=1) for k in range(CHANNELS)], 1)
    seen = visible[y.astype(int), x.astype(int)]
    read = read_blocks(blocks, visible, states, places)
    assert np.allclose(read[0], matrices, atol=1e-5) and np.array_equal(read[1], seen)

    mix = v.T if global_dims else np.eye(12)
    a, b = (u.T @ ((m - centre[:, None]) * (seen * taper)[:, None]) @ mix for m in (matrices, template))
    cosines, shares = similarities(blocks, visible, states, places, taper, template, centre, u, v)
    lengths = np.linalg.norm(a, axis=(1, 2)) * np.linalg.norm(b, axis=(1, 2))
    assert np.allclose(cosines, (a * b).sum((1, 2)) / lengths, atol=1e-4)
    assert np.allclose(shares, seen @ taper**2 / (taper @ taper), atol=1e-5)


def test_box_means_weigh_each_pixel_by_its_covered_area(rng):
    image, states = rng.random((9, 12), np.float32), rng.uniform((-2, -2, 1, 1), (14, 11, 8, 8), (30, 4))
    rows, columns = np.indices(image.shape)
    expected = []
    for x, y, w, h in states * (1, 1, 0.5, 2):
        across = (np.minimum(columns + 1, x + w / 2) - np.maximum(columns, x - w / 2)).clip(0)
        down = (np.minimum(rows + 1, y + h / 2) - np.maximum(rows, y - h / 2)).clip(0)
        expected.append(3 * (image * across * down).sum() / (w * h))
    assert np.allclose(box_means(image, states, ((0.5, 2.0, 3.0),)), expected, atol=1e-4)


def test_the_papers_patches_are_bilinear(rng):
    window, corners = rng.random((60, 70), np.float32), rng.uniform(0, 25, (5, 2))
    expected = [cv2.getRectSubPix(window, (SIDE, SIDE), tuple(corner + SIDE // 2)) for corner in corners]
    assert np.allclose(cut_patches(window, corners), expected, atol=1e-4)


def test_particles_move_by_velocity_and_noise_within_the_limits():
    particles = np.array([[50, 40, 10, 20, 2, 0], [105, 40, 10, 20, 9, 0]], float)
    noise = np.array([[1, -1, 1, 0], [0, 0, -20, 0]], float)
    scatter(particles, noise, (3.0, 2.0, 0.1, 0.0), 0.5, (4.0, 0.0), 0.5, 0.0, (100.0, 100.0, 2.0, 200.0))
    assert np.allclose(particles, [[56, 38, 11, 22, 4.5, -1], [110, 40, 2, 2, 6.5, 0]])


def test_the_estimate_is_the_heavier_of_two_clusters_and_not_their_mean():
    particles = np.array([[100, 50, 20, 20, 0, 0], [140, 50, 20, 20, 0, 0]], float)
    assert heaviest_cluster(particles, np.array([0.4, 0.6]))[0] == pytest.approx(140, abs=0.1)


def test_mingling_is_the_greatest_overlap_with_a_target_that_is_there(rng):
    for states in rng.uniform((0, 0, 5, 5), (30, 30, 30, 30), (20, 5, 4)):
        crowd = Crowd(states, np.array([0, 1, 0, 0.5, 1]), np.zeros(5, bool))
        boxes = corner_boxes(states)
        assert crowd.mingling(states[0]) == pytest.approx(overlap(boxes[0], boxes[[1, 3, 4]]).max())


def test_each_kind_of_pair_draws_its_own_boxes(rng):
    state, other, nobody = np.array([50.0, 50, 20, 40]), np.array([[200.0, 60, 10, 20]]), np.empty((0, 4))

    def overlaps(pairs, others):
        drawn = np.concatenate([unlike_states(pairs, state, others, rng) for _ in range(50)])
        return overlap(corner_boxes(state), corner_boxes(drawn))

    assert 0.05 < overlaps("near", other).min() < overlaps("near", other).max() < 0.8
    assert overlaps("far", other).max() <= 0.25 and overlaps("others", nobody).max() <= 0.25
    assert (unlike_states("others", state, other, rng) == other).all()
