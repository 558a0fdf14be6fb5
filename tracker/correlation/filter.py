"""A linear score for every shift of the target at once: ridge regression from cell features to a Gaussian peak."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated

import numpy as np

from sketchtrack.compiled import subroutine
from sketchtrack.correlation.fourier import Fourier, Transform, from_spectrum, to_spectrum
from sketchtrack.correlation.region import MOST_PATCH, Extractor
from sketchtrack.features.cells import CHANNELS, MOST_CELLS
from sketchtrack.kernels.lanes import lane_array, load, splat, store, total
from sketchtrack.kernels.linking import routine
from sketchtrack.kernels.records import Floats2, Record, array_at, shaped

RECENT, HELD, TRUSTED, GIVEN = range(4)
_POOLED_POWER = 0.3  # the share of all channels' power in each one's preconditioner
_STEPS, _FIRST_STEPS = 2, 20  # of conjugate gradients: a lesson, and for a box that is given


@dataclass(frozen=True)
class FilterSettings:
    label_width: float = 1 / 12  # of the target's size
    ridge: float = 2.0  # on the weights at the middle of the box
    edge_ridge: float = 10.0  # added at its edge, where background is likelier


class CorrelationFilter(Record):
    """Weights on the cells in and just round the box, fitted to all circular shifts of past windows.

    The past enters only through its second moments, one matrix a frequency, so the cost of a lesson does not grow
    with the number of frames. `weights` holds the filter as it is now (RECENT), and copies that drift cannot reach:
    as it was on the last frame followed without a break (HELD), its mean over TRUSTED frames, and as it was GIVEN.
    """

    side: int
    cells: int  # in a patch
    has_past: bool  # saved weights come without their moments
    moments: int  # the address of the array that `prepare_filter` gave
    mean_penalty: float
    weights: Annotated[np.ndarray, np.float32, 4, MOST_PATCH, CHANNELS]
    penalty: Annotated[np.ndarray, np.float32, MOST_PATCH]
    taper: Annotated[np.ndarray, np.float32, MOST_CELLS]
    label: Annotated[np.ndarray, np.float32, 2, MOST_CELLS**2 // 2]
    window: Transform
    patch: Transform


class Solving(Record):
    vectors: Annotated[np.ndarray, np.float32, 7, MOST_CELLS**2, CHANNELS]


def prepare_filter(own: CorrelationFilter, extractor: Extractor, settings: FilterSettings) -> np.ndarray:
    """Set up an empty filter, and give the memory for its moments, which the caller keeps alive."""
    side, rows, columns = int(extractor.side), int(extractor.patch_rows), int(extractor.patch_columns)
    fourier = _fourier(rows, columns, side)
    fourier.fill(own.patch)
    _fourier(side, side, side).fill(own.window)
    own.side, own.cells = side, rows * columns

    variance = settings.label_width**2 * extractor.columns * extractor.rows
    down, across = np.meshgrid(fourier.down, fourier.across, indexing="ij")
    weights = np.broadcast_to(fourier.weights[:, None], down.shape)
    label = 2 * np.pi * variance * np.exp(-variance * (down**2 + across**2) / 2) * weights
    # The moments would take each frequency's weight from both spectra, so one is divided out.
    own.label[:, : label.size] = label.ravel(), 1 / weights.ravel()

    y = (np.arange(rows) - (rows - 1) / 2) / (extractor.rows / 2)
    x = (np.arange(columns) - (columns - 1) / 2) / (extractor.columns / 2)
    penalty = settings.ridge + settings.edge_ridge * (y[:, None] ** 2 + x**2)
    own.penalty[: penalty.size], own.mean_penalty = penalty.ravel(), penalty.mean()
    from_edge = np.minimum(np.arange(side), np.arange(side)[::-1]) + 0.5
    own.taper[:side] = np.sin(np.minimum(2 * np.pi * from_edge / side, np.pi / 2)) ** 2  # hides a circular shift's seam

    moments = lane_array((3 + 2 * CHANNELS) * fourier.frequencies)
    own.moments = moments.ctypes.data
    return moments


@lru_cache(64)
def _fourier(rows: int, columns: int, period: int) -> Fourier:
    return Fourier(rows, columns, period)


@routine
def filter_score(own: CorrelationFilter, copy: int, patch: Floats2) -> float:
    weights, summed = own.weights, splat(0)
    for i in range(own.cells):
        summed = summed + load(patch, (i,)) * load(weights, (copy, i))
    return total(summed)


@routine
def remember(own: CorrelationFilter, copy: int, rate: float) -> None:
    """Move one of the copies towards the recent filter."""
    weights = own.weights
    for i in range(own.cells):
        store(weights, (copy, i), load(weights, (copy, i)) * (1 - rate) + load(weights, (RECENT, i)) * rate)


@routine
def learn_filter(
    own: CorrelationFilter, cells: Floats2, shift_x: float, shift_y: float, rate: float, given: bool, solving: Solving
) -> None:
    """Give the share `rate` to a wide window, whose target lies at this shift in cells from its middle.

    The window is blended into the moments, and preconditioned conjugate-gradient steps go on from the last weights.
    """
    side, work, penalty, mean_penalty = own.side, solving.vectors, own.penalty, own.mean_penalty
    halfway, spectrum, sample, product = work[0], work[1], work[2], work[3]
    residual, direction, step = work[4], work[5], work[6]
    weights, highest = shaped(own.weights, (own.cells, CHANNELS)), own.patch.highest
    frequencies = (highest + 1) * (2 * highest + 1)
    memory = array_at(own.moments, (3 + 2 * CHANNELS) * frequencies * CHANNELS, np.float32)
    sums = shaped(memory, (frequencies, 3, CHANNELS))  # of the spectrum times the label (two), and of its power
    moments = shaped(memory[sums.size :], (frequencies, CHANNELS, 2, CHANNELS))
    steps, share = _STEPS if own.has_past and not given else _FIRST_STEPS, np.float32(rate if own.has_past else 1)
    own.has_past = True
    for y in range(side):
        for x in range(side):
            store(step, (y * side + x,), load(cells, (y * side + x,)) * (own.taper[y] * own.taper[x]))
    to_spectrum(own.window, step, halfway, sample)
    to_spectrum(own.patch, weights, halfway, spectrum)
    _accumulate(own, sample, (shift_x, shift_y), share, moments, sums, spectrum, product)
    from_spectrum(own.patch, product, halfway, step)
    for i in range(len(weights)):
        store(residual, (i,), splat(0) - load(step, (i,)) - load(weights, (i,)) * penalty[i])
        store(direction, (i,), splat(0))
    alignment = 1.0
    for _ in range(steps):
        to_spectrum(own.patch, residual, halfway, spectrum)
        for f in range(len(sums)):
            power = load(sums, (f, 2))
            gain = splat(1) / (power * (1 - _POOLED_POWER) + (total(power) * _POOLED_POWER / CHANNELS + mean_penalty))
            store(spectrum, (2 * f,), load(spectrum, (2 * f,)) * gain)
            store(spectrum, (2 * f + 1,), load(spectrum, (2 * f + 1,)) * gain)
        from_spectrum(own.patch, spectrum, halfway, step)
        summed = splat(0)
        for i in range(len(weights)):
            summed = summed + load(residual, (i,)) * load(step, (i,))
        previous, alignment = alignment, float(total(summed))
        if not alignment > 1e-20:
            break
        for i in range(len(weights)):
            store(direction, (i,), load(direction, (i,)) * (alignment / previous) + load(step, (i,)))
        to_spectrum(own.patch, direction, halfway, spectrum)
        _multiply_moments(moments, spectrum, product)
        from_spectrum(own.patch, product, halfway, step)
        summed = splat(0)
        for i in range(len(weights)):
            store(step, (i,), load(step, (i,)) + load(direction, (i,)) * penalty[i])
            summed = summed + load(direction, (i,)) * load(step, (i,))
        length = alignment / total(summed)
        for i in range(len(weights)):
            store(weights, (i,), load(weights, (i,)) + load(direction, (i,)) * length)
            store(residual, (i,), load(residual, (i,)) - load(step, (i,)) * length)


@subroutine
def _accumulate(
    own: CorrelationFilter,
    sample: np.ndarray,
    shift: tuple[float, float],
    rate: np.float32,
    moments: np.ndarray,
    sums: np.ndarray,
    spectrum: np.ndarray,
    gradient: np.ndarray,
) -> None:
    """Running means of x xᴴ, of x times the shifted label, and of the power, for a sample's spectrum x.

    The moments are large, so the same pass gives gradient = moments · spectrum − the mean of x times label.
    """
    keep, highest, period, label = np.float32(1) - rate, own.patch.highest, own.side, own.label
    step_cos, step_sin = math.cos(math.tau * shift[0] / period), math.sin(math.tau * shift[0] / period)
    for down in range(highest + 1):
        phase = math.tau * (shift[1] * down - shift[0] * highest) / period
        cos, sin = math.cos(phase), math.sin(phase)
        for across in range(-highest, highest + 1):
            f = np.uint64(down * (2 * highest + 1) + highest + across)
            at, odd, unweight = f + f, f + f + np.uint64(1), label[1, f]
            real, imaginary = load(sample, (at,)) * unweight, load(sample, (odd,)) * unweight
            power = load(sums, (f, 2)) * keep + (real * real + imaginary * imaginary) * rate
            rr = ri = ir = ii = splat(0)
            scaled_real, scaled_imaginary = real * (unweight * rate), imaginary * (unweight * rate)
            for d in range(CHANNELS):
                a, b = sample[at, d], sample[odd, d]
                first = load(moments, (f, d, 0)) * keep + scaled_real * a + scaled_imaginary * b
                second = load(moments, (f, d, 1)) * keep + scaled_imaginary * a - scaled_real * b
                store(moments, (f, d, 0), first)
                store(moments, (f, d, 1), second)
                a, b = spectrum[at, d], spectrum[odd, d]
                rr, ri, ir, ii = rr + first * a, ri + first * b, ir + second * a, ii + second * b
            height = label[0, f] * rate
            first = load(sums, (f, 0)) * keep + real * (cos * height) - imaginary * (sin * height)
            second = load(sums, (f, 1)) * keep + real * (sin * height) + imaginary * (cos * height)
            store(sums, (f, 0), first)
            store(sums, (f, 1), second)
            store(sums, (f, 2), power)
            store(gradient, (at,), rr - ii - first)
            store(gradient, (odd,), ri + ir - second)
            cos, sin = cos * step_cos - sin * step_sin, cos * step_sin + sin * step_cos


@subroutine
def _multiply_moments(moments: np.ndarray, spectrum: np.ndarray, out: np.ndarray) -> None:
    for f in range(len(moments)):
        at, odd = np.uint64(2 * f), np.uint64(2 * f + 1)
        rr = ri = ir = ii = splat(0)
        for d in range(CHANNELS):
            real, imaginary = load(moments, (f, d, 0)), load(moments, (f, d, 1))
            a, b = spectrum[at, d], spectrum[odd, d]
            rr, ri, ir, ii = rr + real * a, ri + real * b, ir + imaginary * a, ii + imaginary * b
        store(out, (at,), rr - ii)
        store(out, (odd,), ri + ir)
