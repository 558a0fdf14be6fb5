"""The default tracker's kernels, each against NumPy, SciPy or OpenCV."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, signal

from sketchtrack.box import Box
from sketchtrack.frames import FrameFormat
from sketchtrack.lanes import LANES
from sketchtrack.sequences.synthetic.clips import plain_clip
from sketchtrack.single import correlation
from sketchtrack.single.blob import blob_near
from sketchtrack.single.colour import ColourModel, colour_bins
from sketchtrack.single.correlation import CorrelationFilter, correlate
from sketchtrack.single.judge import Judge
from sketchtrack.single.lens import Lens
from sketchtrack.single.peaks import best_peaks, vertex
from sketchtrack.single.pose import Pose
from sketchtrack.single.settings import DEFAULT

CLIP = plain_clip(frames=1)
seeds = st.integers(0, 10_000)


def read(image):
    return FrameFormat.of(image).read(image)


def first_view(side=40, image=None, box=None):
    pixels = read(CLIP.frame(0).image if image is None else image)
    pose = Pose.of(Box(*(box or CLIP.truth[0, 0])))
    lens = Lens(pixels, pose, side)
    return lens, lens.view(pixels, pose)


@given(seeds, st.integers(1, 9), st.integers(1, 9), st.integers(0, 4), st.integers(5, 14))
def test_correlate_is_a_valid_correlation(seed, rows, columns, more_rows, more_columns):
    rng = np.random.default_rng(seed)
    cells = rng.standard_normal((rows + more_rows, columns + more_columns, LANES), np.float32)
    weights = rng.standard_normal((rows, columns, LANES), np.float32)
    np.testing.assert_allclose(correlate(cells, weights), signal.correlate(cells, weights, "valid")[..., 0], atol=1e-3)


def test_training_solves_the_ridge_regression_over_all_circular_shifts():
    lens, view = first_view()
    side, (rows, columns), shift = lens.side, lens.closeup_shape, np.array([1.3, -0.6])
    fitted = CorrelationFilter(lens)
    fitted.observe(view.cells, shift, 1.0)
    fitted.train(60)

    spectrum = np.fft.fft2(view.cells * fitted._taper[..., None], axes=(0, 1))
    spectrum[side // 2] = spectrum[:, side // 2] = 0
    cells = np.fft.ifft2(spectrum, axes=(0, 1)).real
    top, left, offsets = (side - rows) // 2, (side - columns) // 2, range(-side // 2, side // 2)
    moves = np.array([(x, y) for y in offsets for x in offsets])
    patches = [np.roll(cells, (-y, -x), (0, 1))[top : top + rows, left : left + columns].ravel() for x, y in moves]
    patches = np.array(patches)
    labels = np.exp(-((moves - shift) ** 2).sum(1) / (2 * correlation._LABEL_WIDTH**2 * lens.columns * lens.rows))
    normal = patches.T @ patches + np.diag(fitted._penalty.ravel())
    expected = np.linalg.solve(normal, patches.T @ labels)
    assert np.corrcoef(expected, fitted.weights.ravel())[0, 1] > 0.99
    assert np.linalg.norm(fitted.weights) == pytest.approx(np.linalg.norm(expected), rel=0.1)


@given(st.floats(-0.99, 0.99), st.floats(0.01, 100))
def test_vertex_is_the_top_of_a_parabola(top, bend):
    assert vertex(*(-bend * (x - top) ** 2 for x in (-1, 0, 1))) == pytest.approx(top, abs=1e-9)


@given(seeds, st.integers(1, 6))
def test_peaks_are_the_highest_local_maxima(seed, count):
    scores, prior = np.random.default_rng(seed).random((2, 13, 17), np.float32)
    rows, columns = np.nonzero(scores == ndimage.maximum_filter(scores, 3, mode="nearest"))
    order = np.argsort(-(scores * prior)[rows, columns])[:count]
    peaks = best_peaks(scores, prior, count)
    np.testing.assert_allclose(peaks[:, 2], (scores * prior)[rows, columns][order], rtol=1e-6)
    assert np.abs(peaks[:, :2] - np.c_[columns - 8, rows - 6][order]).max() <= 0.5


def test_a_blank_map_means_no_motion():
    assert best_peaks(np.zeros((9, 9), np.float32), np.ones((9, 9), np.float32), 5).tolist() == [[0, 0, 0]]


def test_colour_bins_are_the_quantised_pixels():
    colours = np.random.default_rng(0).integers(256, size=(3, 6, 6))
    planes = np.pad(colours.repeat(4, 1).repeat(4, 2), ((0, 0), (2, 2), (2, 2))).astype(np.float32)
    expected = np.ravel_multi_index(tuple(colours // 16), (16, 16, 16)).repeat(2, 0).repeat(2, 1)
    assert np.array_equal(colour_bins(planes), expected)


def test_the_colour_model_tells_a_box_from_its_surroundings():
    bins = np.full((80, 80), 7, np.uint16)
    bins[30:50, 30:50] = 900
    model, here = ColourModel(10.0, 10.0), np.zeros(2)
    model.observe(bins, here, 1.0)
    own = (bins[::2, ::2] == 900).astype(float)
    np.testing.assert_allclose(
        model.respond(bins, (21, 21)), signal.correlate(own, np.ones((8, 8)), "valid")[6:-6, 6:-6] / 64, atol=1e-3
    )
    assert model.lead(bins, here) == pytest.approx(1, abs=1e-3)
    assert model.lead(bins, np.array([11.0, 0.0])) < 0
    wide = np.full_like(bins, 7)
    wide[33:47, 26:54] = 900
    assert model.outline(wide, here).sideways > 0.2 > abs(model.outline(bins, here).sideways)
    assert model.outline(np.ascontiguousarray(wide.T), here).sideways < -0.2


@pytest.mark.parametrize("degrees", [0, 30, 80, -55])
def test_a_blob_has_the_centre_and_axis_of_the_shape_drawn(degrees):
    def picture(centre, angle):
        return cv2.ellipse(np.full((200, 200, 3), 150, np.uint8), centre, (30, 7), angle, 0, 360, (20, 20, 200), -1)

    lens, view = first_view(image=picture((100, 100), 0), box=(70, 93, 61, 15))
    model = ColourModel(lens.columns, lens.rows)
    model.observe(view.colours, np.zeros(2), 1.0)
    blob = blob_near(read(picture((108, 95), degrees)), view.pose, model)
    assert (blob.x, blob.y) == pytest.approx((108.5, 95.5), abs=1.5)
    assert np.degrees(blob.axis) == pytest.approx(degrees, abs=3) and blob.elongation > 0.8


@given(st.integers(-40, 40), st.integers(-40, 40))
def test_a_descriptor_is_the_unit_vector_of_the_mean_cell_in_each_part(x, y):
    lens, view = first_view()
    assert (lens.columns, lens.rows) == (9, 9)
    fine = view.cells.repeat(4, 0).repeat(4, 1)  # in quarter cells, so that a part is 9 x 9
    expected = fine[62 + y : 98 + y, 62 + x : 98 + x].reshape(4, 9, 4, 9, LANES).mean((1, 3)).ravel()
    described = Judge(lens, view, DEFAULT, 0).describe(view.cells, np.array([[x / 4, y / 4]]))[0]
    np.testing.assert_allclose(described, expected / np.linalg.norm(expected), atol=1e-4)


def test_the_judge_measures_with_the_learned_metric_and_breaks_ties_by_it():
    lens, view = first_view()
    judge = Judge(lens, view, DEFAULT, 0)
    shifts = np.array([[10.0, -8.0], [0.0, 0.0]])
    descriptors = judge.describe(view.cells, shifts)
    metric, (target, background) = judge._metric.learner.matrix, judge.centres.reshape(2, -1)
    assert not np.allclose(metric, np.eye(len(metric)), atol=1e-3)
    apart = (target - background) @ metric @ (target - background)
    for descriptor in descriptors:
        expected = (descriptor - target) @ metric @ (descriptor - target) / apart
        assert judge.distance(descriptor) == pytest.approx(expected, rel=1e-3)
    assert judge.choose(view, np.c_[shifts, [0.51, 0.5]]).tolist() == [0, 0]
