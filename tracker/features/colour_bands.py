"""Colours from head to foot. Unlike a template, they outlast a change of posture and a detector's rough box."""

import math
from typing import Annotated

import numpy as np

from sketchtrack.compiled import subroutine
from sketchtrack.features.window import PixelView, Sampling, resample
from sketchtrack.kernels.lanes import greater, lesser
from sketchtrack.kernels.linking import routine
from sketchtrack.kernels.records import Record, shaped
from sketchtrack.pose import Pose

_BANDS, _LEVELS = 4, 8
_ROWS, _COLUMNS = 32, 16
BAND_BINS = _BANDS * _LEVELS**3
_INNER = 0.7  # of the box's width; the rest is mostly background
_WEIGHTS = np.hanning(_COLUMNS + 2)[1:-1].astype(np.float32) / np.float32(_ROWS * (_COLUMNS + 1) / 2)


class Bands(Record):
    roots: Annotated[np.ndarray, np.float32, BAND_BINS]
    planes: Annotated[np.ndarray, np.float32, 3, _ROWS, _COLUMNS]
    bins: Annotated[np.ndarray, np.uint16, _ROWS * _COLUMNS]


@routine
def colour_bands(picture: PixelView, pose: Pose, out: Bands, work: Sampling) -> None:
    """The square roots of a colour histogram for each horizontal band of a box, as one vector of unit length.

    Its axes are brightness and two differences of colour, which are stretched, as most things are dull.
    """
    resample(picture, Pose(pose.x, pose.y, _INNER * pose.w, pose.h, pose.angle), out.planes, work)
    planes, roots, bins = shaped(out.planes, (3, _ROWS * _COLUMNS)), out.roots, out.bins
    neutral = np.float32(128 + 128 / _LEVELS)  # the middle of a bin
    for i in range(len(bins)):
        blue, red = planes[0, i], planes[2, i]
        luma = np.float32(0.114) * blue + np.float32(0.587) * planes[1, i] + np.float32(0.299) * red
        bluer, redder = (blue - luma) * np.float32(2 / 0.886), (red - luma) * np.float32(2 / 0.701)
        band = i * _BANDS // len(bins) * _LEVELS + _level(luma)
        bins[i] = (band * _LEVELS + _level(neutral + bluer)) * _LEVELS + _level(neutral + redder)
    for i in range(BAND_BINS):
        roots[i] = 0
    for i in range(len(bins)):
        roots[bins[i]] += _WEIGHTS[i & _COLUMNS - 1]
    for i in range(BAND_BINS):
        roots[i] = math.sqrt(roots[i])


@subroutine
def _level(value: np.float32) -> np.int32:
    return np.int32(lesser(greater(value * np.float32(_LEVELS / 256), 0), _LEVELS - 1))
