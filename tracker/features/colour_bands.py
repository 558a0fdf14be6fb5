"""Colours from head to foot. Unlike a template, they outlast a change of posture and a detector's rough box."""

import numpy as np

from sketchtrack.box import Box
from sketchtrack.features.window import sample_window
from sketchtrack.frames import Pixels

_BANDS, _LEVELS = 4, 8
_ROWS, _COLUMNS = 48, 16
_INNER = 0.7  # of the box's width; the rest is mostly background
_COLUMN_WEIGHTS = np.tile(np.hanning(_COLUMNS + 2)[1:-1], _ROWS)
_BAND_STARTS = (np.arange(_ROWS) * _BANDS // _ROWS * _LEVELS**3).repeat(_COLUMNS)
# From B, G and R to brightness and two differences of colour, which are stretched, as most things are dull.
_TO_BINS = np.array([[0.114, 0.587, 0.299], [2.0, -1.325, -0.675], [-0.325, -1.675, 2.0]]) * _LEVELS / 256
_GREY_BINS = np.array([[0.0], [_LEVELS / 2 + 0.5], [_LEVELS / 2 + 0.5]])


def colour_bands(pixels: Pixels, box: Box) -> np.ndarray:
    """The square roots of a colour histogram for each horizontal band of a box, as one vector of unit length."""
    window = np.empty((3, _ROWS, _COLUMNS), np.float32)
    sample_window(pixels, *box.centre, _INNER * box.w, box.h, window)
    levels = (_TO_BINS @ window.reshape(3, -1) + _GREY_BINS).clip(0, _LEVELS - 1).astype(int)
    bins = _BAND_STARTS + np.ravel_multi_index(tuple(levels), (_LEVELS,) * 3)
    return np.sqrt(np.bincount(bins, _COLUMN_WEIGHTS, _BANDS * _LEVELS**3) / _COLUMN_WEIGHTS.sum())
