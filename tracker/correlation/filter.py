"""A linear score for every shift of the target at once: ridge regression from cell features to a Gaussian peak."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from sketchtrack.compiled import brief_kernel, frame_kernel, subroutine
from sketchtrack.correlation.fourier import Fourier, Matrices, from_spectrum, to_spectrum
from sketchtrack.correlation.region import Geometry
from sketchtrack.features.cells import CHANNELS
from sketchtrack.features.scratch import per_thread
from sketchtrack.lanes import lane_array, load, splat, store, total

RECENT, HELD, TRUSTED, GIVEN = range(4)
_POOLED_POWER = 0.3  # the share of all channels' power in each one's preconditioner


@dataclass(frozen=True)
class FilterSettings:
    label_width: float = 1 / 12  # of the target's size
    ridge: float = 2.0  # on the weights at the middle of the box
    edge_ridge: float = 10.0  # added at its edge, where background is likelier
    taper: float = 0.5  # the outer share of a window that fades, to hide the seam of a circular shift
    steps: int = 2  # of conjugate gradients, a lesson
    first_steps: int = 20  # when a lesson replaces more than `large_rate` of the past
    large_rate: float = 0.25


class CorrelationFilter:
    """Weights on the cells in and just round the box, fitted to all circular shifts of past windows.

    The past enters only through its second moments, one matrix a frequency, so the cost of a lesson does not grow
    with the number of frames. `weights` holds the filter as it is now (RECENT), and copies that drift cannot reach:
    as it was on the last frame followed without a break (HELD), its mean over TRUSTED frames, and as it was GIVEN.
    """

    def __init__(self, geometry: Geometry, settings: FilterSettings) -> None:
        self._side, self._shape, self._settings = geometry.side, geometry.patch_shape, settings
        rows, columns = self._shape
        self.weights = lane_array(4, rows, columns)
        fourier = _fourier(rows, columns, self._side)
        self._moments = lane_array(fourier.frequencies, CHANNELS, 2)
        self._sums = lane_array(fourier.frequencies, 3)  # of the spectrum times the label (two), and of its power

        variance = settings.label_width**2 * geometry.columns * geometry.rows
        down, across = np.meshgrid(fourier.down, fourier.across, indexing="ij")
        weights = np.broadcast_to(fourier.weights[:, None], down.shape)
        label = 2 * np.pi * variance * np.exp(-variance * (down**2 + across**2) / 2) * weights
        # The moments would take each frequency's weight from both spectra, so one is divided out.
        self._label = np.array([label.ravel(), 1 / weights.ravel()], np.float32)

        y = (np.arange(rows) - (rows - 1) / 2) / (geometry.rows / 2)
        x = (np.arange(columns) - (columns - 1) / 2) / (geometry.columns / 2)
        self._penalty = (settings.ridge + settings.edge_ridge * (y[:, None] ** 2 + x**2)).astype(np.float32).ravel()
        self._mean_penalty, self._has_past = float(self._penalty.mean()), False

    def learn(self, cells: np.ndarray, shift: tuple[float, float], rate: float) -> None:
        """Give the share `rate` to a wide window, whose target lies at this shift in cells from its middle."""
        side, settings = self._side, self._settings
        fourier = _fourier(*self._shape, side)
        rate, self._has_past = rate if self._has_past else 1.0, True  # saved weights come without their moments
        _learn(
            cells.reshape(-1, CHANNELS), _taper(side, settings.taper), shift, np.float32(rate),
            settings.first_steps if rate > settings.large_rate else settings.steps,
            _fourier(side, side, side).forward, fourier.forward, fourier.backward,
            self._label, self._penalty, self._mean_penalty, self._moments, self._sums,
            self.weights[RECENT].reshape(-1, CHANNELS), side, _working_memory(side),
        )  # fmt: skip

    def remember(self, copy: int, rate: float = 1.0) -> None:
        """Move one of the copies towards the recent filter."""
        if rate == 1:
            self.weights[copy] = self.weights[RECENT]
        else:
            self.weights[copy] += np.float32(rate) * (self.weights[RECENT] - self.weights[copy])

    def scores(self, patches: np.ndarray) -> list[list[float]]:
        """Each patch's score by each copy of the filter."""
        out = np.empty((len(patches), len(self.weights)))
        _inner_products(patches.reshape(len(patches), -1), self.weights.reshape(len(self.weights), -1), out)
        return out.tolist()


@lru_cache(64)
def _fourier(rows: int, columns: int, period: int) -> Fourier:
    return Fourier(rows, columns, period)


@lru_cache(16)
def _taper(side: int, share: float) -> np.ndarray:
    from_edge = np.minimum(np.arange(side), np.arange(side)[::-1]) + 0.5
    taper = np.sin(np.pi / 2 * np.minimum(from_edge / (side / 2 * share), 1)) ** 2
    return np.outer(taper, taper).astype(np.float32).ravel()


@per_thread
def _working_memory(side: int) -> np.ndarray:
    return lane_array(7, side * side)


@brief_kernel
def _inner_products(first: np.ndarray, second: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(first)):
        for j in range(len(second)):
            summed = np.float32(0)
            for k in range(first.shape[1]):
                summed += first[i, k] * second[j, k]
            out[i, j] = summed


@frame_kernel
def _learn(
    cells: np.ndarray,
    taper: np.ndarray,
    shift: tuple[float, float],
    rate: np.float32,
    steps: int,
    window_forward: Matrices,
    forward: Matrices,
    backward: Matrices,
    label: np.ndarray,
    penalty: np.ndarray,
    mean_penalty: float,
    moments: np.ndarray,
    sums: np.ndarray,
    weights: np.ndarray,
    period: int,
    work: np.ndarray,
) -> None:
    """Blend the window into the moments, then take preconditioned conjugate-gradient steps from the last weights."""
    halfway, spectrum, sample, product = work[0], work[1], work[2], work[3]
    residual, direction, step = work[4], work[5], work[6]
    for i in range(len(cells)):
        store(step, (i,), load(cells, (i,)) * taper[i])
    to_spectrum(window_forward, step, halfway, sample)
    to_spectrum(forward, weights, halfway, spectrum)
    _accumulate(sample, label, shift, period, rate, moments, sums, spectrum, product)
    from_spectrum(backward, product, halfway, step)
    for i in range(len(weights)):
        store(residual, (i,), splat(0) - load(step, (i,)) - load(weights, (i,)) * penalty[i])
        store(direction, (i,), splat(0))
    alignment = 1.0
    for _ in range(steps):
        to_spectrum(forward, residual, halfway, spectrum)
        for f in range(len(sums)):
            power = load(sums, (f, 2))
            gain = splat(1) / (power * (1 - _POOLED_POWER) + (total(power) * _POOLED_POWER / CHANNELS + mean_penalty))
            store(spectrum, (2 * f,), load(spectrum, (2 * f,)) * gain)
            store(spectrum, (2 * f + 1,), load(spectrum, (2 * f + 1,)) * gain)
        from_spectrum(backward, spectrum, halfway, step)
        summed = splat(0)
        for i in range(len(weights)):
            summed = summed + load(residual, (i,)) * load(step, (i,))
        previous, alignment = alignment, float(total(summed))
        if not alignment > 1e-20:
            break
        for i in range(len(weights)):
            store(direction, (i,), load(direction, (i,)) * (alignment / previous) + load(step, (i,)))
        to_spectrum(forward, direction, halfway, spectrum)
        _multiply_moments(moments, spectrum, product)
        from_spectrum(backward, product, halfway, step)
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
    sample: np.ndarray,
    label: np.ndarray,
    shift: tuple[float, float],
    period: int,
    rate: np.float32,
    moments: np.ndarray,
    sums: np.ndarray,
    spectrum: np.ndarray,
    gradient: np.ndarray,
) -> None:
    """Running means of x xᴴ, of x times the shifted label, and of the power, for a sample's spectrum x.

    The moments outgrow the cache, so the same pass gives gradient = moments · spectrum − the mean of x times label.
    """
    keep, highest = np.float32(1) - rate, (period - 1) // 2
    step_cos, step_sin = math.cos(math.tau * shift[0] / period), math.sin(math.tau * shift[0] / period)
    for down in range(highest + 1):
        phase = math.tau * (shift[1] * down - shift[0] * highest) / period
        cos, sin = math.cos(phase), math.sin(phase)
        for f in range(down * (2 * highest + 1), (down + 1) * (2 * highest + 1)):
            at, unweight = np.uint64(2 * f), label[1, np.uint64(f)]
            odd = at + np.uint64(1)
            real, imaginary = load(sample, (at,)) * unweight, load(sample, (odd,)) * unweight
            rr = ri = ir = ii = splat(0)
            for d in range(CHANNELS):
                a, b = sample[at, d] * (unweight * rate), sample[odd, d] * (unweight * rate)
                first = load(moments, (f, d, 0)) * keep + real * a + imaginary * b
                second = load(moments, (f, d, 1)) * keep + imaginary * a - real * b
                store(moments, (f, d, 0), first)
                store(moments, (f, d, 1), second)
                a, b = spectrum[at, d], spectrum[odd, d]
                rr, ri, ir, ii = rr + first * a, ri + first * b, ir + second * a, ii + second * b
            height = label[0, np.uint64(f)] * rate
            first = load(sums, (f, 0)) * keep + real * (cos * height) - imaginary * (sin * height)
            second = load(sums, (f, 1)) * keep + real * (sin * height) + imaginary * (cos * height)
            store(sums, (f, 0), first)
            store(sums, (f, 1), second)
            store(sums, (f, 2), load(sums, (f, 2)) * keep + (real * real + imaginary * imaginary) * rate)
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
