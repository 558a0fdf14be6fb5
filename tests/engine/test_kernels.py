"""The engine's kernels, each against NumPy, SciPy or a drawn shape."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, ndimage, signal

from sketchtrack.box import Box, overlap
from sketchtrack.correlation import filter as filter_module
from sketchtrack.correlation.filter import RECENT, CorrelationFilter
from sketchtrack.correlation.localiser import Prior, respond, vertex
from sketchtrack.correlation.region import FeatureExtractor, SearchRegion
from sketchtrack.engine.identity import DIMS, Identity
from sketchtrack.engine.settings import DEFAULT
from sketchtrack.features.colour import BINS, ColourModel, colour_bins
from sketchtrack.features.pooling import BLOCKS, pool_boxes
from sketchtrack.frames import FrameFormat
from sketchtrack.lanes import LANES
from sketchtrack.outline.blobs import Blob, BlobModel, Choice, share_out
from sketchtrack.outline.silhouette import SilhouetteModel
from sketchtrack.particles.resampling import resample
from sketchtrack.pose import Pose
from sketchtrack.scene.scene import Scene
from sketchtrack.sequences.synthetic.clips import plain_clip

CLIP = plain_clip(frames=1)
seeds = st.integers(0, 10_000)


def read(image):
    return FrameFormat.of(image).read(image)


def first_region(image, box):
    pixels, pose = read(image), Pose.of(Box(*box))
    extractor = FeatureExtractor.fit(pixels, pose, 40, DEFAULT.region)
    return extractor, extractor.region(pixels, pose)


def random_region(rng, rows, columns):
    cells = rng.standard_normal((rows, columns, LANES), np.float32)
    return SearchRegion(
        Pose(0, 0, 1, 1), (4.4, 4.4), cells, None, rng.integers(BINS, size=(2 * rows, 2 * columns), dtype=np.uint16)
    )


@given(seeds, st.sampled_from([4, 6]), st.sampled_from([4, 8]), st.sampled_from([0.0, 0.3]))
def test_the_dense_score_mixes_a_correlation_with_the_mean_colour_likelihood(seed, rows, columns, share):
    rng = np.random.default_rng(seed)
    region, likelihood = random_region(rng, 14, 16), rng.random(BINS, np.float32)
    weights = rng.standard_normal((rows, columns, LANES), np.float32)
    colour = signal.correlate(likelihood[region.colours], np.ones((8, 8)) / 64, "valid")[::2, ::2]
    colour = colour[rows // 2 - 2 :][: 15 - rows, columns // 2 - 2 :][:, : 17 - columns]
    expected = (1 - share) * signal.correlate(region.cells, weights, "valid")[..., 0] + share * colour
    np.testing.assert_allclose(respond(region, weights, likelihood, share, Prior(), 5).scores, expected, atol=1e-3)


@given(seeds, st.integers(1, 6))
def test_peaks_are_the_highest_local_maxima(seed, count):
    rng = np.random.default_rng(seed)
    weights = rng.standard_normal((4, 4, LANES), np.float32)
    scores, peaks, _ = respond(random_region(rng, 16, 20), weights, np.zeros(BINS, np.float32), 0.0, Prior(), count)
    rows, columns = np.nonzero(scores == ndimage.maximum_filter(scores, 3, mode="nearest"))
    order = np.argsort(-scores[rows, columns])[:count]
    np.testing.assert_allclose(np.array(peaks)[:, 2], scores[rows, columns][order], rtol=1e-6)
    assert np.abs(np.array(peaks)[:, :2] - np.c_[columns - 8, rows - 6][order]).max() <= 0.5


def test_learning_solves_the_ridge_regression_over_all_circular_shifts():
    extractor, region = first_region(CLIP.frame(0).image, CLIP.truth[0, 0])
    geometry, shift, settings = extractor.geometry, (1.3, -0.6), DEFAULT.filter
    side, (rows, columns) = geometry.side, geometry.patch_shape
    fitted = CorrelationFilter(geometry, settings)
    for _ in range(3):
        fitted.learn(region.cells, shift, 1.0)

    tapered = region.cells * filter_module._taper(side, settings.taper).reshape(side, side, 1)
    spectrum = np.fft.fft2(tapered, axes=(0, 1))
    spectrum[side // 2] = spectrum[:, side // 2] = 0
    cells = np.fft.ifft2(spectrum, axes=(0, 1)).real
    top, left, offsets = (side - rows) // 2, (side - columns) // 2, range(-side // 2, side // 2)
    moves = np.array([(x, y) for y in offsets for x in offsets])
    patches = [np.roll(cells, (-y, -x), (0, 1))[top : top + rows, left : left + columns].ravel() for x, y in moves]
    patches = np.array(patches)
    labels = np.exp(-((moves - shift) ** 2).sum(1) / (2 * settings.label_width**2 * geometry.columns * geometry.rows))
    expected = np.linalg.solve(patches.T @ patches + np.diag(fitted._penalty.repeat(LANES)), patches.T @ labels)
    weights = fitted.weights[RECENT].ravel()
    assert np.corrcoef(expected, weights)[0, 1] > 0.99
    assert np.linalg.norm(weights) == pytest.approx(np.linalg.norm(expected), rel=0.1)
    patch = patches[:1].astype(np.float32).reshape(1, rows, columns, LANES)
    assert fitted.scores(patch)[0][RECENT] == pytest.approx(patches[0] @ weights, abs=1e-4)


@given(st.floats(-0.99, 0.99), st.floats(0.01, 100))
def test_vertex_is_the_top_of_a_parabola(top, bend):
    assert vertex(*(-bend * (x - top) ** 2 for x in (-1, 0, 1))) == pytest.approx(top, abs=1e-9)


def test_colour_bins_are_the_quantised_pixels():
    colours = np.random.default_rng(0).integers(256, size=(3, 6, 6))
    planes = np.pad(colours.repeat(4, 1).repeat(4, 2), ((0, 0), (2, 2), (2, 2))).astype(np.float32)
    colour_bins(planes, 0.0, 1 / 16, bins := np.empty((12, 12), np.uint16))
    assert np.array_equal(bins, np.ravel_multi_index(tuple(colours // 16), (16, 16, 16)).repeat(2, 0).repeat(2, 1))


def test_the_colour_model_tells_a_box_from_its_surroundings():
    bins = np.full((80, 80), 7, np.uint16)
    bins[30:50, 30:50] = 900
    model = ColourModel(10.0, 10.0)
    model.learn(bins, (0.0, 0.0), 1.0)
    assert model.likelihood[[900, 7]] == pytest.approx((1, 0), abs=1e-2)
    assert model.contrast(bins, (0.0, 0.0)) == pytest.approx(1, abs=1e-2)
    assert model.contrast(bins, (11.0, 0.0)) < 0


@given(seeds, st.integers(-8, 8), st.integers(-8, 8))
def test_pooling_gives_the_block_means_at_unit_length(seed, across, down):
    cells = np.random.default_rng(seed).standard_normal((14, 14, LANES), np.float32)
    fine = cells.repeat(4, 0).repeat(4, 1)[16 + down : 40 + down, 18 + across : 38 + across]
    expected = fine.reshape(4, 6, 4, 5, LANES).mean((1, 3)).reshape(BLOCKS, LANES)
    (pooled,) = pool_boxes(cells, np.array([[across / 4, down / 4]]), (5.0, 6.0))
    np.testing.assert_allclose(pooled, expected / np.linalg.norm(expected), atol=1e-5)


def test_identity_distances_are_whitened_by_the_sketch_and_measured_by_the_metric():
    rng, identity = np.random.default_rng(0), Identity("lego", "sketched", 16, DEFAULT.identity, 0)
    axes, means = rng.normal(size=(3, DIMS)) / 40, rng.normal(size=(2, DIMS)) / 16
    for _ in range(30):
        rows = means[[1, 1, 0, 0]] + rng.normal(size=(4, 3)) @ axes
        identity.learn_samples(rows.astype(np.float32).reshape(4, BLOCKS, LANES), 2)
    sample, distances = (means[0] + rng.normal(size=DIMS) / 50).astype(np.float32), []
    for mean, rows in zip(identity.means, identity.axes, strict=True):
        residual = (np.eye(DIMS) - rows.T @ rows) @ (sample - mean)
        distances.append(residual @ identity.learner.matrix @ residual)
    (likeness,) = identity.likenesses(sample.reshape(1, BLOCKS, LANES))
    assert likeness.margin == pytest.approx((distances[1] - distances[0]) / sum(distances), abs=1e-3)
    assert np.degrees(linalg.subspace_angles(identity.axes[0, :3].T, axes.T)).max() < 5


def test_a_silhouette_takes_in_the_whole_of_a_shape():
    image = cv2.ellipse(CLIP.ground[:200, :200].copy(), (100, 100), (30, 20), 0, 0, 360, (230, 40, 220), -1)
    whole = Box(70, 80, 61, 41)
    extractor, region = first_region(image, whole)
    colours = ColourModel(*region.size)
    colours.learn(region.colours, (0.0, 0.0), 1.0)
    model = SilhouetteModel(read(image), whole, colours.histograms[0], extractor.quantiser, [], DEFAULT.silhouette)
    found = model.measure(read(image), Box(80, 84, 46, 30), colours.histograms[0], [])
    assert overlap(found.box, whole) > 0.85 and found.clarity > 0.7


@pytest.mark.parametrize("degrees", [0, 30, 80, -55])
def test_a_blob_has_the_centre_and_axis_of_the_shape_drawn(degrees):
    def picture(centre, angle):
        return read(cv2.ellipse(np.full((200, 200), 150, np.uint8), centre, (30, 7), angle, 0, 360, 20, -1))

    given_box = Box(70, 93, 61, 15)
    model = BlobModel(picture((100, 100), 0), given_box, DEFAULT.blobs)
    ((blob, _),) = model.choices(picture((108, 95), degrees), Pose.of(given_box), Pose.of(given_box), False)
    assert blob.box.centre == pytest.approx((108.5, 95.5), abs=1.5)
    assert np.degrees(blob.axis) == pytest.approx(degrees, abs=3)


def test_blobs_are_shared_out_for_the_most_worth_and_never_twice():
    left, right = (Blob(Box(x, 0, 10, 10), 80, 100, 0, 0) for x in (0, 30))
    choices = [[Choice(left, 9), Choice(right, 8)], [Choice(left._replace(box=Box(1, 0, 9, 10)), 7)], []]
    assert {own: blob.box.x for own, blob in share_out(choices, []).items()} == {0: 30, 1: 1}
    assert share_out(choices, [right.box]) == {0: left}


@pytest.mark.parametrize("factor", [0.9, 1.08])
def test_the_scene_measures_a_zoom(factor):
    image = cv2.GaussianBlur(CLIP.frame(0).image, (0, 0), 2)
    scene, warp = Scene(read(image), DEFAULT.scene), cv2.getRotationMatrix2D((140, 110), 0, factor)
    scene.advance(read(cv2.warpAffine(image, warp, image.shape[1::-1], borderMode=cv2.BORDER_REFLECT)))
    assert scene.zoom.factor == pytest.approx(factor, abs=0.015) and not scene.relit
    assert scene.zoom.moved((140, 110)) == pytest.approx((140, 110), abs=2)


@pytest.mark.parametrize("count", [1, 2, 200])
def test_resampling_gives_each_particle_its_share_to_within_one(count):
    rng = np.random.default_rng(0)
    weights = rng.dirichlet(np.full(count, 0.2))
    assert np.abs(np.bincount(resample(weights, rng.random()), minlength=count) - count * weights).max() < 1
