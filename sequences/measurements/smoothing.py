"""The path that a target really took, from positions that jitter.

Jitter of standard deviation σ lengthens a step s by a share of about (σ / s)², so fast motion needs no smoothing, and
slow motion needs much. One cutoff cannot serve an animal that creeps and darts. The path is therefore blended from
zero-phase Butterworth filters: at each place the cutoff falls until the steps stand clear of the jitter that is left,
or until the filter would remove more than jitter.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy.ndimage import binary_closing, binary_propagation, uniform_filter1d
from scipy.signal import butter, sosfiltfilt

from sketchtrack.sequences.measurements.rest import runs_of

_PERIODS = (5, 10, 20, 40, 80)  # of the cutoffs, in frames
_ORDER = 2
_NEGLIGIBLE_WEIGHT = 1e-6
_CLEAR = 12.0  # standard errors: jitter lengthens such a step by 0.35%
_REMOVABLE = 1.5  # times the jitter: the most that a filter may remove, as a root mean square
_SIGNIFICANT = 3.0  # a step of fewer standard errors is rest
_LAG = 3  # frames between the positions that jitter is judged from, since a tracker's errors last a while
_MOST_LAG_GAIN = 3.0  # times the jitter from frame to frame; more than that is tight turning, not noise
_LEAST_JITTER = 0.002  # of the target's size
_ROUNDING_JITTER = 12**-0.5  # of whole pixels
_LEAST_BOUT_SIZES = 0.05  # a bout of movement reaches this share of the target's size,
_LEAST_BOUT_JITTERS = 4.0  # and this many times the jitter,
_LEAST_BOUT_PIXELS = 1.5  # and this far
_WAVER_SIZES = 0.025  # of the target's size
_LONGEST_STRETCH = 2000  # frames, which bounds the work of splitting
_NEGLIGIBLE_EXCESS = 0.001
_ARC_RISE = (16 / 3) ** 0.5  # a shallow arc's length is the hypotenuse of its chord and this times its height
_MEDIAN_OF_NORMAL = 0.6745  # of the absolute value
_THIRD_DIFFERENCE_GAIN = 20**0.5


def estimate_jitter(spans: Sequence[np.ndarray], size: float) -> float:
    """The standard deviation of a coordinate's noise, in pixels.

    Third differences remove smooth motion, and their median ignores darts and corners.

    Args:
        spans: One target's runs of (n, 2) positions, each at equal intervals.
        size: The target's usual side, in pixels.
    """
    lasting = _noise([span[first::_LAG] for span in spans for first in range(_LAG)])
    is_rounded = all((np.diff(span, axis=0) % 0.5 == 0).all() for span in spans)
    return max(min(lasting, _MOST_LAG_GAIN * _noise(spans)), _LEAST_JITTER * size, _ROUNDING_JITTER * is_rounded)


def smooth_path(positions: np.ndarray, jitter: float) -> tuple[np.ndarray, np.ndarray]:
    """Smoothed (n, 2) positions at equal intervals, and the standard error of the step to each."""
    smoothed = positions.copy()
    errors = np.full(len(positions), jitter * np.sqrt(2))
    weights = np.ones(len(positions))
    for period in _PERIODS:
        if len(positions) <= period // 2 or weights.max() < _NEGLIGIBLE_WEIGHT:
            break
        filtered = low_pass(positions, period)
        steps = np.hypot(*np.gradient(filtered, axis=0).T)
        removed = uniform_filter1d(((positions - filtered) ** 2).mean(1), period)
        wanted = (steps < _CLEAR * errors) & (removed < (_REMOVABLE * jitter) ** 2)
        weights *= uniform_filter1d(wanted.astype(float), period)  # gradually, or the path would jump
        smoothed += weights[:, None] * (filtered - smoothed)
        errors += weights * (jitter * _step_gain(period) - errors)
    return smoothed, errors


def moving_steps(smoothed: np.ndarray, errors: np.ndarray, jitter: float, size: float) -> np.ndarray:
    """Which of the n - 1 steps are movement: they stand out from their error, in a bout that gets somewhere."""
    moving = np.hypot(*np.diff(smoothed, axis=0).T) > _SIGNIFICANT * errors[1:]
    reach = max(_LEAST_BOUT_SIZES * size, _LEAST_BOUT_JITTERS * jitter, _LEAST_BOUT_PIXELS)
    far_enough = np.zeros_like(moving)
    for start, stop in runs_of(moving):
        far_enough[start:stop] = np.hypot(*np.ptp(smoothed[start : stop + 1], axis=0)) >= reach
    # A box that sticks for one frame cuts a piece off a bout, which is too short to count alone.
    return binary_propagation(far_enough, mask=moving | binary_closing(moving, [1, 1]))


def shares_kept(smoothed: np.ndarray, moving: np.ndarray, size: float) -> np.ndarray:
    """The share of each step's length that counts as distance: 0 at rest, and less than 1 where the path wavers.

    A tracker overshoots a stop and settles back, too slowly for any filter to tell it from motion. So the path is cut
    into stretches that are straight to within a small part of the target, as Douglas and Peucker do, and no stretch
    counts for more than an arc over it.
    """
    tolerance = _WAVER_SIZES * size
    lengths, shares = np.hypot(*np.diff(smoothed, axis=0).T) * moving, moving.astype(float)
    stretches = [
        (first, min(first + _LONGEST_STRETCH, len(moving))) for first in range(0, len(moving), _LONGEST_STRETCH)
    ]
    while stretches:
        first, last = stretches.pop()
        length, chord = lengths[first:last].sum(), np.hypot(*(smoothed[last] - smoothed[first]))
        if length <= chord * (1 + _NEGLIGIBLE_EXCESS):
            continue
        strays = _strays(smoothed[first : last + 1])
        if strays.max() > tolerance:
            middle = first + 1 + int(strays.argmax())
            stretches += [(first, middle), (middle, last)]
        else:
            arc = np.hypot(chord, _ARC_RISE * strays.max())
            shares[first:last] *= min(1.0, arc / length)
    return shares


def _strays(points: np.ndarray) -> np.ndarray:
    """How far each inner point is off a run from the first to the last: beside it, or along a part that is retraced."""
    offsets = (points - points[0]) @ (1, 1j)
    turned = offsets * np.exp(-1j * np.angle(offsets[-1]))
    along = turned.real
    retraced = np.maximum(along - np.minimum.accumulate(along[::-1])[::-1], np.maximum.accumulate(along) - along)
    return np.hypot(turned.imag, retraced)[1:-1]


def _noise(spans: Sequence[np.ndarray]) -> float:
    differences = np.concatenate([np.diff(span, 3, axis=0) for span in spans])
    return float(np.median(np.abs(differences))) / _MEDIAN_OF_NORMAL / _THIRD_DIFFERENCE_GAIN if len(differences) else 0


def low_pass(values: np.ndarray, period: float) -> np.ndarray:
    """Rows filtered without delay, with the cutoff at one cycle in `period` rows. A steady trend passes unchanged."""
    if period <= 2:  # no faster cycle can show
        return values
    trend = np.linspace(values[0], values[-1], len(values))
    return trend + sosfiltfilt(_sections(period), values - trend, axis=0, padlen=min(len(values) - 1, int(2 * period)))


@lru_cache
def _sections(period: float) -> np.ndarray:
    return butter(_ORDER, 2 / period, output="sos")


@lru_cache
def _step_gain(period: int) -> float:
    """The standard error of a filtered step, for a jitter of 1."""
    impulse = np.zeros(8 * period + 1)
    impulse[len(impulse) // 2] = 1
    return float(np.linalg.norm(np.diff(low_pass(impulse, period))))
