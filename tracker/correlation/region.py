"""Features of a frame round a pose, such that the target always spans the same cells, whatever its size and turn."""

import math
from typing import Annotated

import numpy as np

from sketchtrack.compiled import helper, subroutine
from sketchtrack.features.cells import (
    CELL,
    CHANNELS,
    MOST_CELLS,
    MOST_SAMPLES,
    Channels,
    Describing,
    describe,
    set_projection,
    window_side,
)
from sketchtrack.features.colour import Quantiser, colour_bin, fit_quantiser
from sketchtrack.features.projection import fit_projection, raw_cells
from sketchtrack.features.window import PixelView, Sampling, resample
from sketchtrack.kernels.lanes import load, splat, store
from sketchtrack.kernels.linking import routine
from sketchtrack.kernels.records import Floats2, Record, shaped
from sketchtrack.kernels.scratch import scratch
from sketchtrack.pose import Pose, StoredPose, get_pose, set_pose, shifted, size_of

MOST_PATCH = 640  # cells
NARROW_MARGIN = 4  # cells round the patch, in a narrow region
_TARGET_SHARE = 9 / 32  # of the side of a wide region
_LEAST_CELLS = 5.0  # across the target
_MOST_ZOOM = 2.0  # past this a small target gains no detail, so it gets a wider region instead
_MOST_ASPECT = 5.0  # longer targets are squeezed
_PATCH_SIZE = 1.15  # of the box, to take in the target's outline


class Extractor(Record):
    """The target spans `columns` x `rows` cells, in a slightly larger patch, in a wide region of `side` x `side`."""

    side: int
    columns: float
    rows: float
    patch_rows: int
    patch_columns: int
    quantiser: Quantiser
    channels: Channels


class Region(Record):
    pose: StoredPose
    rows: int
    columns: int
    mean_cell: Annotated[np.ndarray, np.float32, 1, CHANNELS]  # of the last wide region
    cells: Annotated[np.ndarray, np.float32, MOST_CELLS**2, CHANNELS]  # less that mean
    bins: Annotated[np.ndarray, np.uint16, 4 * MOST_CELLS**2]  # of colour, 2 x 2 a cell


class Extracting(Record):
    patch: Annotated[np.ndarray, np.float32, MOST_PATCH, CHANNELS]
    planes: Annotated[np.ndarray, np.float32, 3 * MOST_SAMPLES]
    sampling: Sampling
    describing: Describing


def fit_extractor(extractor: Extractor, picture: PixelView, pose: Pose, side: int) -> None:
    """Choose cells, colour axes and bins that suit the target and its surroundings."""
    size = min(max(size_of(pose) * _MOST_ZOOM / CELL, _LEAST_CELLS), _TARGET_SHARE * side)
    stretch = math.sqrt(min(max(pose.w / pose.h, 1 / _MOST_ASPECT), _MOST_ASPECT))
    extractor.side, extractor.columns, extractor.rows = side, size * stretch, size / stretch
    extractor.patch_rows, extractor.patch_columns = (
        min(max(2 * round(_PATCH_SIZE * count / 2), 4), side - 2 * NARROW_MARGIN)
        for count in (size / stretch, size * stretch)
    )
    planes = np.empty((3, window_side(side), window_side(side)), np.float32)
    resample(picture, _window(extractor, pose, side, side), planes, scratch(Sampling))
    fit_quantiser(extractor.quantiser, planes)
    set_projection(extractor.channels, fit_projection(raw_cells(planes, side, side)))


@routine
def cut_region(picture: PixelView, extractor: Extractor, pose: Pose, wide: bool, out: Region, work: Extracting) -> None:
    """A wide region; or a narrow one, at about a third of the cost, which keeps the last wide one's mean."""
    out.rows = rows = extractor.side if wide else extractor.patch_rows + 2 * NARROW_MARGIN
    out.columns = columns = extractor.side if wide else extractor.patch_columns + 2 * NARROW_MARGIN
    planes = shaped(work.planes, (3, window_side(rows), window_side(columns)))
    set_pose(out.pose, pose)
    resample(picture, _window(extractor, pose, rows, columns), planes, work.sampling)
    if wide:
        store(out.mean_cell, (0,), splat(0))
    describe(planes, extractor.channels, out.mean_cell, shaped(out.cells, (rows, columns, CHANNELS)), work.describing)
    if wide:
        _remove_mean(shaped(out.cells, (rows * columns, CHANNELS)), out.mean_cell)
    _colour_bins(planes, extractor.quantiser, shaped(out.bins, (2 * rows, 2 * columns)))


@routine
def cut_patch(picture: PixelView, extractor: Extractor, pose: Pose, mean: Floats2, work: Extracting) -> None:
    """Fill `work.patch` with the cells of just the target."""
    rows, columns = extractor.patch_rows, extractor.patch_columns
    planes = shaped(work.planes, (3, window_side(rows), window_side(columns)))
    resample(picture, _window(extractor, pose, rows, columns), planes, work.sampling)
    describe(planes, extractor.channels, mean, shaped(work.patch, (rows, columns, CHANNELS)), work.describing)


@helper
def pose_in(region: Region, extractor: Extractor, shift_x: float, shift_y: float) -> Pose:
    """At a shift, in cells, from the region's middle."""
    return shifted(get_pose(region.pose), shift_x / extractor.columns, shift_y / extractor.rows)


@helper
def _window(extractor: Extractor, pose: Pose, rows: int, columns: int) -> Pose:
    width, height = pose.w * (columns + 1) / extractor.columns, pose.h * (rows + 1) / extractor.rows
    return Pose(pose.x, pose.y, width, height, pose.angle)


@subroutine
def _remove_mean(cells: np.ndarray, mean: np.ndarray) -> None:
    summed = splat(0)
    for cell in range(len(cells)):
        summed = summed + load(cells, (cell,))
    summed = summed * (1 / len(cells))
    store(mean, (0,), summed)
    for cell in range(len(cells)):
        store(cells, (cell,), load(cells, (cell,)) - summed)


@subroutine
def _colour_bins(planes: np.ndarray, quantiser: Quantiser, out: np.ndarray) -> None:
    black, gain = np.float32(quantiser.black), np.float32(quantiser.gain)
    for row in range(out.shape[0]):
        y = np.uint64(CELL // 2 + 2 * row + (row & 1))
        for column in range(out.shape[1]):
            x = np.uint64(CELL // 2 + 2 * column + 1)
            out[row, column] = colour_bin(planes[0, y, x], planes[1, y, x], planes[2, y, x], black, gain)
