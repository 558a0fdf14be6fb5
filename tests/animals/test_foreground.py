"""The background, contrast and blob kernels against NumPy and SciPy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from sketchtrack.foreground import blobs as b
from sketchtrack.foreground.background import sort_levels, update_background
from sketchtrack.foreground.contrast import LIGHT_SAMPLES, UNIT_WEIGHT, measure_contrast, measure_light


def speckles(seed, shape=(60, 150)):
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 1.2)
    return np.clip(field * 300, 0, 255).astype(np.uint8)


def blobs_of(image, threshold, window, least=1, room=2000, most_runs=9000):
    runs, blobs = np.empty((most_runs, b.RUN_COLUMNS), np.int32), np.empty((room, b.BLOB_COLUMNS))
    found, count = b.find_blobs(image, threshold, window, least, runs, blobs)
    return blobs[:found], count


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.integers(0, 120), st.integers(-5, 70), st.integers(-5, 30), st.integers(1, 9))
def test_blobs_are_scipys_components(seed, threshold, left, top, least):
    image, inside = speckles(seed), np.zeros((60, 150), bool)
    inside[max(top, 0) : top + 40, max(left, 0) : left + 100] = True
    labels, count = ndimage.label((image > threshold) & inside, np.ones((3, 3)))
    expected = []
    for ys, xs in (np.nonzero(labels == label) for label in range(1, count + 1)):
        levels = image[ys, xs].astype(float)
        weights, points = np.minimum(levels - threshold, threshold + 1), np.array([xs, ys]) + 0.5
        spread = np.cov(points, aweights=weights, bias=True) + np.eye(2) / 12
        centroid, bounds = np.average(points, 1, weights), (xs.min(), ys.min(), xs.max() + 1, ys.max() + 1)
        if len(xs) >= least:
            expected.append([len(xs), *centroid, *spread.flat[[0, 1, 3]], *bounds, levels.sum(), levels.max()])
    found, _ = blobs_of(image, threshold, (left, top, left + 100, top + 40), least)
    np.testing.assert_allclose(found, np.reshape(expected, (-1, 12)), atol=1e-6)


def test_with_little_room_the_largest_blobs_are_kept_and_too_many_runs_are_said():
    image, window = speckles(1), (0, 0, 150, 60)
    every, few = blobs_of(image, 60, window)[0], blobs_of(image, 60, window, room=10)[0]
    assert 5 <= len(few) <= 10 and sorted(few[:, b.AREA]) == sorted(every[:, b.AREA])[-len(few) :]
    assert blobs_of(image, 60, window, most_runs=20)[1] == -1


def test_an_ellipse_has_its_own_axis_length_and_width():
    ys, xs = np.mgrid[:100, :100] - 49.5
    along, across = xs * np.cos(0.5) + ys * np.sin(0.5), ys * np.cos(0.5) - xs * np.sin(0.5)
    (blob,), _ = blobs_of(np.uint8(200) * (np.hypot(along / 30, across / 10) < 1), 50, (0, 0, 100, 100))
    assert b.ellipse_of(*blob[b.XX : b.YY + 1]) == pytest.approx((0.5, 60, 20), rel=0.02)


def test_levels_are_sorted():
    frames = np.random.default_rng(0).integers(0, 256, (13, 7, 70), np.uint8)
    expected = np.sort(frames, 0)
    sort_levels(frames)
    assert (frames == expected).all()


def test_the_background_learns_all_but_what_is_covered_and_ignores_a_passer_by():
    scene = speckles(2)
    background, age = np.zeros_like(scene), np.zeros_like(scene)
    covered, unknown = np.array([[10.5, 5, 20, 10], [-4, 8, 20, 30], [140, 50, 40, 40.0]]), np.zeros(scene.shape, bool)
    unknown[5:15, 10:31] = unknown[8:38, :16] = unknown[50:, 140:] = True
    for frame in [scene] * 20 + [255 - scene] * 2:
        update_background(frame, background, age, covered, 0, 1)
    assert ((age == 0) == unknown).all() and np.abs(background.astype(int) - scene)[~unknown].max() == 2


@pytest.mark.parametrize("polarity", [-1, 0, 1])
def test_contrast_is_the_weighted_difference_within_the_window(polarity):
    grey, background, weights = speckles(3), speckles(4), speckles(5) // 2
    out, change = np.full_like(grey, 7), (grey + 12.0) * 1.25 - 12 - background
    measure_contrast(grey, background, weights, np.full((3, 4), 1.25, np.float32), polarity, (20, 10, 999, 50), out)
    expected = np.full(grey.shape, 7.0)
    expected[10:50, 20:] = np.clip((change * polarity if polarity else abs(change)) * weights / 64, 0, 255)[10:50, 20:]
    assert np.abs(out - expected).max() <= 0.51


def test_a_slope_of_light_is_taken_out_and_an_animal_is_not():
    background = 120 + speckles(6, (120, 300)) // 4
    grey = (background * np.linspace(0.6, 1.0, 300)).astype(np.uint8)
    grey[50:60, 100:130] = 20
    weights, light, out = np.full_like(grey, UNIT_WEIGHT), np.empty((3, 7), np.float32), np.empty_like(grey)
    measure_light(grey, background, weights, np.empty(LIGHT_SAMPLES, np.float32), light)
    measure_contrast(grey, background, weights, light, 0, (0, 0, 300, 120), out)
    (blob,), _ = blobs_of(out, 12, (0, 0, 300, 120))
    assert tuple(blob[b.LEFT : b.BOTTOM + 1]) == (100, 50, 130, 60)
