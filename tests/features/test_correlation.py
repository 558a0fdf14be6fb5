"""The filter, its response, colours and pooling, each against NumPy or SciPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, signal

from sketchtrack.box import Box
from sketchtrack.correlation import localiser
from sketchtrack.correlation.filter import (
    RECENT,
    TRUSTED,
    CorrelationFilter,
    FilterSettings,
    Solving,
    filter_score,
    learn_filter,
    prepare_filter,
    remember,
)
from sketchtrack.correlation.localiser import PEAKS, Response, respond
from sketchtrack.correlation.region import Extracting, Extractor, Region, cut_patch, cut_region, fit_extractor
from sketchtrack.correlation.shape import vertex
from sketchtrack.features.colour import BINS, Colours, ColourView, Quantiser, contrast, learn_colours, view_colours
from sketchtrack.features.pooling import BLOCKS, pool_boxes
from sketchtrack.features.window import Sampling, picture_of
from sketchtrack.frames import FrameFormat
from sketchtrack.kernels.lanes import LANES
from sketchtrack.particles.resampling import resample
from sketchtrack.pose import Pose, pose_of
from sketchtrack.sequences.synthetic.clips import plain_clip

CLIP = plain_clip(frames=1)
IMAGE, POSE = CLIP.frame(0).image, pose_of(Box(*CLIP.truth[0, 0]))
seeds = st.integers(0, 10_000)


def picture(image):
    return picture_of(FrameFormat.of(image).read(image))


def first_region(side):
    extractor, region = Extractor.one(), Region.one()
    fit_extractor(extractor, picture(IMAGE), POSE, side)
    cut_region(picture(IMAGE), extractor, POSE, True, region, Extracting.one())
    return extractor, region, region.cells[: side * side].reshape(side, side, LANES)


def random_response(seed, rows, columns):
    """Of a region of 14 x 16 cells: the scores, the peaks, and the cells, weights and likelihoods behind them."""
    rng, region, extractor, out = np.random.default_rng(seed), Region.one(), Extractor.one(), Response.one()
    cells, weights = (rng.standard_normal((*shape, LANES), np.float32) for shape in ((14, 16), (rows, columns)))
    bins, likelihood = rng.integers(BINS, size=(28, 32)), rng.random(BINS, np.float32)
    region.rows, region.columns, region.cells[:224], region.bins[:896] = 14, 16, cells.reshape(-1, LANES), bins.ravel()
    extractor.rows, extractor.columns, extractor.patch_rows, extractor.patch_columns = 4.4, 4.4, rows, columns
    out.sums[:] = 7  # left over from a region of another shape
    count = respond(region, extractor, weights.reshape(-1, LANES), likelihood, 0.0, out)
    scores = out.scores[: (15 - rows) * (17 - columns)].reshape(15 - rows, -1)
    return scores, out.peaks[:count], cells, weights, likelihood[bins]


@given(seeds, st.sampled_from([4, 6]), st.sampled_from([4, 8]))
def test_the_dense_score_mixes_a_correlation_with_the_mean_colour_likelihood(seed, rows, columns):
    (scores, _, cells, weights, likelihoods), share = random_response(seed, rows, columns), localiser._COLOUR_SHARE
    colour = signal.correlate(likelihoods, np.ones((8, 8)) / 64, "valid")[::2, ::2]
    colour = colour[rows // 2 - 2 :][: 15 - rows, columns // 2 - 2 :][:, : 17 - columns]
    expected = (1 - share) * signal.correlate(cells, weights, "valid")[..., 0] + share * colour
    np.testing.assert_allclose(scores, expected, atol=1e-3)


@given(seeds)
def test_peaks_are_the_highest_local_maxima(seed):
    scores, peaks, *_ = random_response(seed, 4, 4)
    rows, columns = np.nonzero(scores == ndimage.maximum_filter(scores, 3, mode="nearest"))
    order = np.argsort(-scores[rows, columns])[:PEAKS]
    np.testing.assert_allclose(peaks[:, 2], scores[rows, columns][order], rtol=1e-6)
    assert np.abs(peaks[:, :2] - np.c_[columns - 6, rows - 5][order]).max() <= 0.5


def test_learning_solves_the_ridge_regression_over_all_circular_shifts():
    side, shift, settings, own = 40, (1.3, -0.6), FilterSettings(), CorrelationFilter.one()
    extractor, region, cells = first_region(side)
    rows, columns, moments = extractor.patch_rows, extractor.patch_columns, prepare_filter(own, extractor, settings)
    for _ in range(3):
        learn_filter(own, region.cells, *shift, 1.0, True, Solving.one())

    spectrum = np.fft.fft2(cells * np.outer(own.taper[:side], own.taper[:side])[..., None], axes=(0, 1))
    spectrum[side // 2] = spectrum[:, side // 2] = 0
    cells = np.fft.ifft2(spectrum, axes=(0, 1)).real
    top, left, offsets = (side - rows) // 2, (side - columns) // 2, range(-side // 2, side // 2)
    moves = np.array([(x, y) for y in offsets for x in offsets])
    patches = [np.roll(cells, (-y, -x), (0, 1))[top : top + rows, left : left + columns].ravel() for x, y in moves]
    patches, penalty = np.array(patches), own.penalty[: own.cells].repeat(LANES)
    variance = settings.label_width**2 * extractor.columns * extractor.rows
    labels = np.exp(-((moves - shift) ** 2).sum(1) / (2 * variance))
    expected = np.linalg.solve(patches.T @ patches + np.diag(penalty), patches.T @ labels)
    weights = own.weights[RECENT, : own.cells].ravel()
    assert moments.any() and np.corrcoef(expected, weights)[0, 1] > 0.99
    assert np.linalg.norm(weights) == pytest.approx(np.linalg.norm(expected), rel=0.1)
    remember(own, TRUSTED, 0.25)
    patch = patches[0].astype(np.float32).reshape(-1, LANES)
    assert filter_score(own, TRUSTED, patch) == pytest.approx(patches[0] @ weights / 4, abs=1e-4)


def test_a_patch_and_a_narrow_region_are_the_middle_of_the_wide_one():
    (extractor, region, wide), work = first_region(32), Extracting.one()
    rows, columns, wide = extractor.patch_rows, extractor.patch_columns, wide.copy()
    cut_patch(picture(IMAGE), extractor, POSE, region.mean_cell, work)
    cut_region(picture(IMAGE), extractor, POSE, False, region, work)
    for cells, (down, across) in ((work.patch, (rows, columns)), (region.cells, (region.rows, region.columns))):
        middle = wide[16 - down // 2 : 16 + down // 2, 16 - across // 2 : 16 + across // 2]
        inner = np.s_[2:-2, 2:-2]  # a cell's norm takes in its neighbours
        np.testing.assert_allclose(cells[: down * across].reshape(middle.shape)[inner], middle[inner], atol=0.02)


@given(st.floats(-0.99, 0.99), st.floats(0.01, 100))
def test_vertex_is_the_top_of_a_parabola(top, bend):
    assert vertex(*(-bend * (x - top) ** 2 for x in (-1, 0, 1))) == pytest.approx(top, abs=1e-9)


def test_the_colour_model_tells_a_box_from_its_surroundings():
    image, colours, view, quantiser = (
        np.full((80, 160, 3), 7, np.uint8),
        Colours.one(),
        ColourView.one(),
        Quantiser.one(),
    )
    image[30:50, 30:50], quantiser.gain = (40, 100, 200), 1 / 16

    def seen(x):
        view_colours(picture(image), Pose(x, 40.0, 20.0, 20.0, 0.0), quantiser, view, Sampling.one())
        return view

    learn_colours(colours, seen(40.0), 1.0)
    assert colours.likelihood[[np.ravel_multi_index((2, 6, 12), (16,) * 3), 0]] == pytest.approx((1, 0), abs=1e-2)
    assert (contrast(colours, view), colours.usual, view.deviation) == pytest.approx((1, 1, 93), rel=0.05)
    assert contrast(colours, seen(62.0)) < 0


@given(seeds, st.integers(-8, 8), st.integers(-8, 8))
def test_pooling_gives_the_block_means_at_unit_length(seed, across, down):
    cells = np.random.default_rng(seed).standard_normal((14, 14, LANES), np.float32)
    fine = cells.repeat(4, 0).repeat(4, 1)[16 + down : 40 + down, 18 + across : 38 + across]
    expected = fine.reshape(4, 6, 4, 5, LANES).mean((1, 3)).reshape(BLOCKS, LANES)
    pool_boxes(cells, np.array([[across / 4, down / 4]]), 5.0, 6.0, pooled := np.empty((1, BLOCKS, LANES), np.float32))
    np.testing.assert_allclose(pooled[0], expected / np.linalg.norm(expected), atol=1e-5)


@pytest.mark.parametrize("count", [1, 2, 200])
def test_resampling_gives_each_particle_its_share_to_within_one(count):
    rng = np.random.default_rng(0)
    weights = rng.dirichlet(np.full(count, 0.2))
    assert np.abs(np.bincount(resample(weights, rng.random()), minlength=count) - count * weights).max() < 1
