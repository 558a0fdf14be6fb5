"""The map from a cell's raw features to the CHANNELS that the engine works in."""

from functools import cache

import numpy as np

from sketchtrack.features.cells import (
    CHANNELS,
    OPPONENTS,
    ORIENTATIONS,
    PALETTE,
    RAW_CHANNELS,
    SIGNED,
    UNSIGNED,
    Channels,
    Describing,
    describe,
    set_projection,
)
from sketchtrack.kernels.lanes import lane_array
from sketchtrack.kernels.scratch import scratch

_HARMONICS = (0, 1, 2, 3, 4, 6)
_BRIGHTNESS_WEIGHT, _OPPONENT_WEIGHT, _PALETTE_WEIGHT = 0.65, 1.3, 0.65


def raw_cells(planes: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """The features (rows, columns, RAW_CHANNELS) of a window before any projection."""
    parts, channels = lane_array(RAW_CHANNELS // CHANNELS, rows, columns), Channels.one()
    for part, axes in zip(parts, np.split(np.eye(RAW_CHANNELS), len(parts), 1), strict=True):
        set_projection(channels, axes)
        describe(planes, channels, lane_array(1), part, scratch(Describing))
    return np.concatenate(parts, -1)


def fit_projection(raw: np.ndarray) -> np.ndarray:
    """(RAW_CHANNELS, CHANNELS): low harmonics of orientation, then the main colour axes of these raw cells.

    The harmonics are fixed because a turning target soon shows orientations that its first frame lacked.
    """
    harmonics = _orientation_harmonics()
    weights = np.zeros(RAW_CHANNELS)
    weights[OPPONENTS], weights[PALETTE] = (_BRIGHTNESS_WEIGHT, _OPPONENT_WEIGHT, _OPPONENT_WEIGHT), _PALETTE_WEIGHT
    _, axes = np.linalg.eigh(np.cov(raw.reshape(-1, RAW_CHANNELS) * weights, rowvar=False))
    projection = lane_array(RAW_CHANNELS)
    projection[:] = np.c_[harmonics, weights[:, None] * axes[:, ::-1][:, : CHANNELS - harmonics.shape[1]]]
    return projection


@cache
def _orientation_harmonics() -> np.ndarray:
    angles = np.arange(ORIENTATIONS) * 2 * np.pi / ORIENTATIONS
    axes = []
    for order in _HARMONICS:
        for wave in (np.cos, np.sin) if order else (np.cos,):
            axis = np.zeros(RAW_CHANNELS)
            axis[SIGNED] = wave(order * angles)
            if order % 2 == 0:  # odd harmonics depend on an edge's sign
                axis[UNSIGNED] = wave(order * angles[: ORIENTATIONS // 2])
            axes.append(axis / np.linalg.norm(axis))
    return np.array(axes).T
