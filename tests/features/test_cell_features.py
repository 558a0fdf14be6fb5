"""Windows, cell features and their Fourier transforms, each against NumPy or SciPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from sketchtrack.compiled import kernel
from sketchtrack.correlation.fourier import Fourier, Transform, from_spectrum, to_spectrum
from sketchtrack.features import cells as cell_module
from sketchtrack.features.cells import (
    CELL,
    OPPONENTS,
    PALETTE,
    SIGNED,
    UNSIGNED,
    Channels,
    Describing,
    describe,
    set_projection,
    window_side,
)
from sketchtrack.features.projection import fit_projection, raw_cells
from sketchtrack.features.window import sample_window
from sketchtrack.frames import FrameFormat
from sketchtrack.kernels.lanes import LANES, greater, lane_array, lesser, load, splat, store, swap_halves, total

seeds = st.integers(0, 10_000)


@kernel
def lane_sums(a, b, out):
    x, y = load(a, (0,)), load(b, (0,))
    store(out, (0,), x * y + 2 - y)
    store(out, (1,), lesser(x, y) / (greater(x, 0.5) + splat(1)))
    store(out, (2,), swap_halves(x))
    return total(x)


def test_lane_arithmetic_is_numpys():
    (x,), (y,) = a, b = np.random.default_rng(0).standard_normal((2, 1, LANES), np.float32)
    out = lane_array(3)
    assert lane_sums(a, b, out) == pytest.approx(x.sum(), abs=1e-5) and out.ctypes.data % 64 == 0
    expected = x * y + 2 - y, np.minimum(x, y) / (np.maximum(x, 0.5) + 1), np.roll(x, 8)
    np.testing.assert_allclose(out, expected, atol=1e-5)


@given(seeds, st.floats(-20, 60), st.floats(-20, 50), st.floats(1, 90), st.floats(-4, 4), st.booleans())
def test_a_window_is_bilinear_sampling_with_the_border_repeated(seed, x, y, width, angle, deep):
    image = np.random.default_rng(seed).integers(256, size=(30, 40, 3), dtype=np.uint8)
    frame = image / 255 if deep else image
    out = np.empty((3, 9, 14), np.float32)
    sample_window(FrameFormat.of(frame).read(frame), x, y, width, 20, out, angle)
    u, v = np.meshgrid((np.arange(14) - 6.5) * width / 14, (np.arange(9) - 4) * 20 / 9)
    places = y - 0.5 + u * np.sin(angle) + v * np.cos(angle), x - 0.5 + u * np.cos(angle) - v * np.sin(angle)
    for plane, channel in zip(out, np.moveaxis(image, 2, 0).astype(float), strict=True):
        np.testing.assert_allclose(plane, ndimage.map_coordinates(channel, places, order=1, mode="nearest"), atol=0.05)


def smooth_planes(seed):
    noise = np.random.default_rng(seed).random((2, 3, window_side(5), window_side(7)), np.float32)
    return ndimage.gaussian_filter(noise, (0, 0, 1, 1)) * 255


def measure(planes):
    return np.array([raw_cells(window, 5, 7) for window in planes])


def gradient_features(planes):
    """Felzenszwalb's, with exact angles."""
    dy, dx = np.zeros((2, *planes.shape))
    dx[:, 1:-1, 1:-1], dy[:, 1:-1, 1:-1] = (
        planes[:, 1:-1, 2:] - planes[:, 1:-1, :-2],
        planes[:, 2:, 1:-1] - planes[:, :-2, 1:-1],
    )
    gradient = np.take_along_axis(dx + 1j * dy, np.hypot(dx, dy).argmax(0)[None], 0)[0]
    apart = (np.angle(gradient)[..., None] * 8 / np.pi - np.arange(16) + 8) % 16 - 8
    votes = np.abs(gradient)[..., None] * np.maximum(1 - np.abs(apart), 0)
    down, across = (
        np.maximum(1 - np.abs((np.arange(n) + 0.5) / CELL - np.arange(n // CELL + 1)[:, None]), 0)
        for n in gradient.shape
    )
    signed = np.einsum("ry,cx,yxo->rco", down, across, votes)
    unsigned = signed[..., :8] + signed[..., 8:]
    energy = (unsigned**2).sum(2)
    blocks = np.sqrt(
        energy[:-1, :-1] + energy[1:, :-1] + energy[:-1, 1:] + energy[1:, 1:] + cell_module._GRADIENT_FLOOR**2
    )
    norms = blocks[:-1, :-1], blocks[1:, :-1], blocks[:-1, 1:], blocks[1:, 1:]
    both = np.concatenate((signed, unsigned), 2)[1:-1, 1:-1]
    return sum(np.minimum(both / norm[..., None], cell_module._GRADIENT_CLIP) for norm in norms) / 2


@given(seeds)
def test_gradient_channels_are_normalised_histograms_of_orientation(seed):
    for planes in smooth_planes(seed):
        (window,) = measure(planes[None])
        error = np.c_[window[..., SIGNED], window[..., UNSIGNED]] - gradient_features(planes.astype(float))
        assert np.abs(error).max() < 0.08 and np.abs(error).mean() < 0.005  # the table's angles err by 0.08 of a bin


def test_colour_channels_are_those_of_each_cells_mean_colour():
    planes = smooth_planes(0)[:1]
    (raw,) = measure(planes)
    blue, green, red = planes[0, :, 2:-2, 2:-2].reshape(3, 5, CELL, 7, CELL).mean((2, 4))
    grey = (blue + green + red) / 3
    light = grey + cell_module._LIGHT_FLOOR
    opponents = np.dstack((grey / 255, (red - green) / 2**0.5 / light, (red + green - 2 * blue) / 6**0.5 / light))
    np.testing.assert_allclose(raw[..., OPPONENTS], opponents, atol=1e-3)
    nearness = (((opponents[..., None] - cell_module._PALETTE) ** 2).sum(2) + cell_module._PALETTE_BLUR) ** -4
    np.testing.assert_allclose(raw[..., PALETTE], nearness / nearness.sum(2, keepdims=True), atol=1e-3)


def test_describing_is_measuring_then_projecting():
    planes, mean, cells = smooth_planes(0), lane_array(1) + 0.25, lane_array(2, 5, 7)
    raw = np.concatenate([measure(window[None]) for window in planes])
    projection = fit_projection(raw)
    set_projection(channels := Channels.one(), projection)
    for window, out in zip(planes, cells, strict=True):
        describe(window, channels, mean, out, Describing.one())
    np.testing.assert_allclose(cells, raw @ projection - 0.25, atol=1e-5)


@given(seeds, st.sampled_from([2, 4, 8]), st.sampled_from([2, 6, 8]))
def test_fourier_is_half_of_an_fft_and_backward_is_its_transpose(seed, rows, columns):
    rng, period = np.random.default_rng(seed), 8
    fourier, cells = Fourier(rows, columns, period), rng.standard_normal((rows, columns, LANES), np.float32)
    spectrum = lane_array(fourier.frequencies, 2)
    halfway = lane_array(4 * period * period)
    fourier.fill(transform := Transform.one())
    to_spectrum(transform, cells.reshape(-1, LANES), halfway, spectrum.reshape(-1, LANES))
    centring = np.exp(0.5j * (fourier.down[:, None] * (rows - 1) + fourier.across * (columns - 1)))
    whole = np.fft.fft2(cells, (period, period), (0, 1))[:4, np.arange(-3, 4)]
    expected = whole * (centring * fourier.weights[:, None])[..., None]
    np.testing.assert_allclose(spectrum[:, 0] + 1j * spectrum[:, 1], expected.reshape(-1, LANES), atol=1e-4)

    other, back = rng.standard_normal(spectrum.shape, np.float32), lane_array(rows, columns)
    from_spectrum(transform, other.reshape(-1, LANES), halfway, back.reshape(-1, LANES))
    assert np.vdot(back, cells) == pytest.approx(np.vdot(other, spectrum), abs=1e-2)
