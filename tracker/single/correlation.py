"""A linear score for every shift of the target at once: ridge regression from cell features to a Gaussian peak."""

import numpy as np

from sketchtrack.compiled import kernel
from sketchtrack.features.fourier import Fourier
from sketchtrack.lanes import LANES, lane_array, load, splat, store, total
from sketchtrack.single.lens import Lens

_LABEL_WIDTH = 1 / 12  # of the target's size
_RIDGE = 2.0  # on the weights at the middle of the box
_EDGE_RIDGE = 10.0  # added at its edge, where background is likelier
_TAPER = 0.5  # the outer share of a window that fades, to hide the seam of a circular shift
_POOLED_POWER = 0.3


class CorrelationFilter:
    """Weights on the cells in and just round the box, fitted to all circular shifts of past windows.

    The past enters only through its second moments, one LANES x LANES matrix a frequency, so the cost of a
    training step does not grow with the number of frames. The steps are conjugate gradients from the last weights.
    """

    def __init__(self, lens: Lens) -> None:
        side, (rows, columns) = lens.side, lens.closeup_shape
        self.weights = lane_array(rows, columns)
        self._window_fourier, self._fourier = Fourier(side, side, side), Fourier(rows, columns, side)
        count = self._fourier.frequencies
        self._moments, self._power = lane_array(count, LANES, 2), lane_array(count)
        self._correlation, self._spectrum, self._product = (lane_array(count, 2) for _ in range(3))
        self._residual, self._direction, self._step, self._change = (lane_array(rows, columns) for _ in range(4))
        self._tapered = lane_array(side, side)

        from_edge = np.minimum(np.arange(side), np.arange(side)[::-1]) + 0.5
        taper = np.sin(np.pi / 2 * np.minimum(from_edge / (side / 2 * _TAPER), 1)) ** 2
        self._taper = np.outer(taper, taper).astype(np.float32)

        variance = _LABEL_WIDTH**2 * lens.columns * lens.rows
        down, across, weights = self._fourier.down[:, None], self._fourier.across, self._fourier.weights
        label = 2 * np.pi * variance * np.exp(-variance * (down**2 + across**2) / 2) * weights[:, None]
        self._label = label.astype(np.float32).ravel()
        # The moments would take each frequency's weight from both spectra.
        self._unweight = np.repeat(1 / weights, len(across)).astype(np.float32)

        y = (np.arange(rows) - (rows - 1) / 2) / (lens.rows / 2)
        x = (np.arange(columns) - (columns - 1) / 2) / (lens.columns / 2)
        self._penalty = lane_array(rows, columns)
        self._penalty[:] = (_RIDGE + _EDGE_RIDGE * (y[:, None] ** 2 + x**2))[..., None]
        self._mean_penalty = self._penalty.mean()

    def observe(self, cells: np.ndarray, shift: np.ndarray, rate: float) -> None:
        """Blend in a window whose target lies at this shift, in cells, from its middle."""
        _taper(cells, self._taper, self._tapered)
        self._window_fourier.forward(self._tapered, self._spectrum)
        turns = np.outer(np.exp(1j * shift[1] * self._fourier.down), np.exp(1j * shift[0] * self._fourier.across))
        label = (turns.ravel() * self._label).astype(np.complex64)
        sums = self._moments, self._power, self._correlation
        _accumulate(self._spectrum, self._unweight, label, np.float32(rate), *sums)

    def train(self, steps: int) -> None:
        """Move the weights towards the best fit to what has been observed."""
        residual, direction, step, change = self._residual, self._direction, self._step, self._change
        self._apply(self.weights, residual, np.float32(1))
        residual *= -1
        alignment = 0.0
        for _ in range(steps):
            self._fourier.forward(residual, self._spectrum)
            _whiten(self._spectrum, self._power, self._mean_penalty)
            self._fourier.backward(self._spectrum, step)
            previous, alignment = alignment, float(np.vdot(residual, step))
            if not alignment > 1e-20:
                break
            direction *= alignment / previous if previous else 0
            direction += step
            self._apply(direction, change, np.float32(0))
            length = alignment / float(np.vdot(direction, change))
            self.weights += length * direction
            residual -= length * change

    def _apply(self, weights: np.ndarray, out: np.ndarray, fit: np.float32) -> None:
        """The normal equations' left side at these weights, less `fit` times their right side."""
        self._fourier.forward(weights, self._spectrum)
        _multiply_moments(self._moments, self._spectrum, self._correlation, fit, self._product)
        self._fourier.backward(self._product, out)
        out += self._penalty * weights


@kernel
def correlate(cells: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The score of each placement of the weights wholly inside a window, which must allow six in a row."""
    rows, columns = weights.shape[:2]
    out = np.empty((cells.shape[0] - rows + 1, cells.shape[1] - columns + 1), np.float32)
    for y in range(out.shape[0]):
        for start in range(0, out.shape[1], 6):
            x = min(start, out.shape[1] - 6)
            s0 = s1 = s2 = s3 = s4 = s5 = splat(0)
            for v in range(rows):
                row = y + v
                for u in range(columns):
                    w, at = load(weights, (v, u)), x + u
                    s0, s1 = s0 + w * load(cells, (row, at)), s1 + w * load(cells, (row, at + 1))
                    s2, s3 = s2 + w * load(cells, (row, at + 2)), s3 + w * load(cells, (row, at + 3))
                    s4, s5 = s4 + w * load(cells, (row, at + 4)), s5 + w * load(cells, (row, at + 5))
            out[y, x], out[y, x + 1], out[y, x + 2] = total(s0), total(s1), total(s2)
            out[y, x + 3], out[y, x + 4], out[y, x + 5] = total(s3), total(s4), total(s5)
    return out


@kernel
def _taper(cells: np.ndarray, taper: np.ndarray, out: np.ndarray) -> None:
    for row in range(cells.shape[0]):
        for column in range(cells.shape[1]):
            store(out, (row, column), load(cells, (row, column)) * taper[row, column])


@kernel
def _accumulate(
    spectrum: np.ndarray,
    unweight: np.ndarray,
    label: np.ndarray,
    rate: np.float32,
    moments: np.ndarray,
    power: np.ndarray,
    correlation: np.ndarray,
) -> None:
    """Running means of x xᴴ, of its diagonal, and of x times the label, for a spectrum x."""
    keep = np.float32(1) - rate
    for f in range(len(spectrum)):
        real, imaginary = load(spectrum, (f, 0)) * unweight[f], load(spectrum, (f, 1)) * unweight[f]
        for d in range(LANES):
            a, b = spectrum[f, 0, d] * unweight[f] * rate, spectrum[f, 1, d] * unweight[f] * rate
            store(moments, (f, d, 0), load(moments, (f, d, 0)) * keep + real * a + imaginary * b)
            store(moments, (f, d, 1), load(moments, (f, d, 1)) * keep + imaginary * a - real * b)
        store(power, (f,), load(power, (f,)) * keep + (real * real + imaginary * imaginary) * rate)
        a, b = label[f].real * rate, label[f].imag * rate
        store(correlation, (f, 0), load(correlation, (f, 0)) * keep + real * a - imaginary * b)
        store(correlation, (f, 1), load(correlation, (f, 1)) * keep + real * b + imaginary * a)


@kernel
def _multiply_moments(
    moments: np.ndarray, spectrum: np.ndarray, correlation: np.ndarray, fit: np.float32, out: np.ndarray
) -> None:
    """out = moments · spectrum − fit · correlation, a frequency at a time."""
    for f in range(len(spectrum)):
        rr = ri = ir = ii = splat(0)
        for d in range(LANES):
            real, imaginary = load(moments, (f, d, 0)), load(moments, (f, d, 1))
            a, b = spectrum[f, 0, d], spectrum[f, 1, d]
            rr, ri, ir, ii = rr + real * a, ri + real * b, ir + imaginary * a, ii + imaginary * b
        store(out, (f, 0), rr - ii - load(correlation, (f, 0)) * fit)
        store(out, (f, 1), ri + ir - load(correlation, (f, 1)) * fit)


@kernel
def _whiten(spectrum: np.ndarray, power: np.ndarray, floor: float) -> None:
    """The preconditioner: divide by each channel's power, mixed with that of all channels."""
    for f in range(len(spectrum)):
        own = load(power, (f,))
        gain = splat(1) / (own * (1 - _POOLED_POWER) + (total(own) * _POOLED_POWER / LANES + floor))
        store(spectrum, (f, 0), load(spectrum, (f, 0)) * gain)
        store(spectrum, (f, 1), load(spectrum, (f, 1)) * gain)
