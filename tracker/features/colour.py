"""How much each colour belongs to the target rather than its surroundings. It survives blur and change of shape."""

from typing import Annotated

import numpy as np

from sketchtrack.compiled import subroutine
from sketchtrack.features.window import PixelView, Sampling, resample
from sketchtrack.kernels.lanes import greater, lesser
from sketchtrack.kernels.linking import routine
from sketchtrack.kernels.records import Record, shaped
from sketchtrack.pose import Pose

LEVELS = 16  # bins for each of blue, green and red
BINS = LEVELS**3
_SIDE = 32  # samples across a view
_TARGET_PRIOR, _PRIOR = 2e-5, 1e-4  # a colour never seen is probably not the target's
_TINY = 1e-12  # keeps unused bins from decaying into slow denormal numbers
_DEVIATIONS, _LEAST_RANGE = 100.0, 64.0  # either side of the mean level, and levels in all, that the bins span


class Quantiser(Record):
    """A level's bin is (level − black) × gain."""

    black: float
    gain: float


class Colours(Record):
    usual: float  # the `contrast` of the views that it has learned
    histograms: Annotated[np.ndarray, np.float32, 2, BINS]  # of the target, and of its surroundings
    likelihood: Annotated[np.ndarray, np.float32, BINS]


class ColourView(Record):
    """A box and a band round it. The weights sum to 1 in the box, and to −1 in the band."""

    deviation: float  # of the box's grey levels from the band's mean
    planes: Annotated[np.ndarray, np.float32, 3, _SIDE, _SIDE]
    bins: Annotated[np.ndarray, np.uint16, _SIDE**2]
    weights: Annotated[np.ndarray, np.float32, _SIDE**2]


def fit_quantiser(quantiser: Quantiser, planes: np.ndarray) -> None:
    """Spread the bins over the levels in these planes, so that dim or flat footage is told apart as finely."""
    half = min(max(_DEVIATIONS * float(planes.std()), _LEAST_RANGE / 2), 128.0)
    quantiser.black, quantiser.gain = min(max(float(planes.mean()) - half, 0.0), 256 - 2 * half), LEVELS / (2 * half)


@subroutine
def colour_bin(blue: float, green: float, red: float, black: np.float32, gain: np.float32) -> np.int32:
    first = np.int32(lesser(greater((blue - black) * gain, 0), LEVELS - 1))
    second = np.int32(lesser(greater((green - black) * gain, 0), LEVELS - 1))
    return (first * LEVELS + second) * LEVELS + np.int32(lesser(greater((red - black) * gain, 0), LEVELS - 1))


@routine
def view_colours(picture: PixelView, pose: Pose, quantiser: Quantiser, view: ColourView, work: Sampling) -> None:
    band = (pose.w + pose.h) / 2
    resample(picture, Pose(pose.x, pose.y, pose.w + band, pose.h + band, pose.angle), view.planes, work)
    planes, bins, weights = shaped(view.planes, (3, _SIDE**2)), view.bins, view.weights
    black, gain, one = np.float32(quantiser.black), np.float32(quantiser.gain), np.float32(1)
    most = _SIDE // 2  # so that a box has samples, however thin
    per_x, per_y = (
        np.float32(lesser(1 + band / pose.w, most) / most),
        np.float32(lesser(1 + band / pose.h, most) / most),
    )
    middle, inside, outside, around = np.float32((_SIDE - 1) / 2), np.float32(0), np.float32(0), np.float32(0)
    for i in range(_SIDE**2):
        bins[i] = colour_bin(planes[0, i], planes[1, i], planes[2, i], black, gain)
        u, v = (
            (np.float32(np.int32(i & _SIDE - 1)) - middle) * per_x,
            (np.float32(np.int32(i // _SIDE)) - middle) * per_y,
        )
        own, beyond = greater(one - u * u - v * v, 0), np.float32(greater(abs(u), abs(v)) > one)  # corners are neither
        weights[i], inside, outside, around = (
            own - beyond,
            inside + own,
            outside + beyond,
            around + beyond * planes[1, i],
        )
    around, deviation = around / outside, np.float32(0)
    for i in range(_SIDE**2):
        weights[i] /= inside if weights[i] > 0 else outside
        deviation += greater(weights[i], 0) * abs(planes[1, i] - around)
    view.deviation = float(deviation)


@routine
def contrast(colours: Colours, view: ColourView) -> float:
    """The mean likelihood in the box, less that in the band."""
    summed = np.float32(0)
    for i in range(_SIDE**2):
        summed += view.weights[i] * colours.likelihood[view.bins[i]]
    return float(summed)


@routine
def learn_colours(colours: Colours, view: ColourView, rate: float) -> None:
    histograms, share = colours.histograms, np.float32(rate)
    for side in range(2):
        for i in range(BINS):
            histograms[side, i] *= np.float32(1) - share
    for i in range(_SIDE**2):
        histograms[np.uint64(view.weights[i] < 0), view.bins[i]] += abs(view.weights[i]) * share
    refresh_colours(colours)


@routine
def refresh_colours(colours: Colours) -> None:
    histograms, likelihood, usual = colours.histograms, colours.likelihood, np.float32(0)
    for i in range(BINS):
        target, around = greater(histograms[0, i], _TINY), greater(histograms[1, i], _TINY)
        histograms[0, i], histograms[1, i] = target, around
        likelihood[i] = (target + np.float32(_TARGET_PRIOR)) / (target + around + np.float32(_PRIOR))
        usual += (target - around) * likelihood[i]
    colours.usual = float(usual)
