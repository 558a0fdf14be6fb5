"""On a plain background a target is simply a blob, which can be followed through any change of shape."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from sketchtrack.compiled import subroutine
from sketchtrack.features.window import PixelView, Sampling, resample
from sketchtrack.foreground.blobs import (
    AREA,
    BLOB_COLUMNS,
    BOTTOM,
    LEFT,
    MASS,
    PEAK,
    RIGHT,
    RUN_COLUMNS,
    TOP,
    XX,
    XY,
    YY,
    find_blobs,
)
from sketchtrack.kernels.lanes import greater, lesser
from sketchtrack.kernels.linking import routine
from sketchtrack.kernels.records import Record, shaped
from sketchtrack.pose import Pose, StoredPose, clamp, get_pose, length_of, overlap_of, set_pose, size_of

_MOST_BLOBS = 24
_MOST_SAMPLES = 256  # along a window's side
_SPARSE = 16  # likewise, from which its median and its noise are taken
_SAMPLES_A_LENGTH = 56
_LEVELS, _LEVEL_STEP = 6, 0.72  # thresholds that are tried, each this share of the last, from half the peak contrast
_PEAK = 128  # the target's usual peak contrast is scaled to this


@dataclass(frozen=True)
class BlobSettings:
    window: float = 2.0  # in lengths of the target
    wide_window: float = 5.0  # after a miss
    least_fit: float = 0.6  # of the given box to its blob
    most_noise: float = 0.14  # the background's contrast, as a share of the target's peak
    rate: float = 0.2  # of area, length and contrast
    trust_rate: float = 0.1


class Blob(Record):
    box: StoredPose
    area: float  # in pixels
    peak: float  # of contrast
    mass: float  # the sum of that
    length: float  # of the box's diagonal
    axis: float  # clockwise from the horizontal, in radians
    elongation: float  # 0 for a disc, 1 for a line


class BlobModel(Record):
    """The threshold is the one at which a box that is known to be right fits its blob best."""

    trust: float  # how often, lately, the target has been a blob
    fit: float  # of that box to its blob
    plain: bool  # whether the last window was
    level: float  # the threshold, as a share of the peak contrast
    margin: float  # by which that box was looser than its blob, in the blob's sizes
    axis: float  # of that blob, less the target's turn
    usual: Blob


class BlobWindow(Record):
    """Each sample's contrast with the median colour of a square, and the blobs in that."""

    pose: StoredPose
    side: int  # in samples
    gain: float  # of contrast
    noise: float
    blobs: Annotated[np.ndarray, Blob, _MOST_BLOBS]
    planes: Annotated[np.ndarray, np.float32, 3 * _MOST_SAMPLES**2]
    contrast: Annotated[np.ndarray, np.uint8, _MOST_SAMPLES**2]
    sparse: Annotated[np.ndarray, np.float32, _SPARSE**2]
    runs: Annotated[np.ndarray, np.int32, 8 * _MOST_SAMPLES, RUN_COLUMNS]
    rows: Annotated[np.ndarray, float, _MOST_BLOBS, BLOB_COLUMNS]
    sampling: Sampling


@routine
def fit_blob_model(
    model: BlobModel, picture: PixelView, box: Pose, turn: float, settings: BlobSettings, work: BlobWindow
) -> float:
    """Give the overlap of a box with its blob, and learn that blob; or give 0, if it has none on a plain background."""
    length = length_of(box.w, box.h)
    _cut_window(picture, box.x, box.y, length, settings.window, 0.0, work)
    best, level = settings.least_fit, 0.5
    model.fit = 0.0
    for _ in range(_LEVELS):
        if work.noise < lesser(settings.most_noise, level / 2):
            for index in range(_find(picture, level, 0.0, work)):
                blob = work.blobs[index]
                found = get_pose(blob.box)
                if overlap_of(found, box) > best:
                    best, model.level, model.axis, model.usual = overlap_of(found, box), level, blob.axis - turn, blob
                    model.margin = (box.w - found.w + box.h - found.h) / 4 / size_of(found)
                    model.fit = best
        level *= _LEVEL_STEP
    return model.fit


@routine
def blobs_near(
    model: BlobModel, picture: PixelView, x: float, y: float, wide: bool, settings: BlobSettings, work: BlobWindow
) -> int:
    """Fill `work.blobs`, with boxes as loose as the given one, and count them. There are none on a busy background."""
    usual = model.usual
    _cut_window(picture, x, y, usual.length, settings.wide_window if wide else settings.window, usual.peak, work)
    model.plain = work.noise < 1.5 * lesser(settings.most_noise, model.level / 2)
    count = _find(picture, model.level, usual.area / 4, work) if model.plain else 0
    for index in range(count):
        box = work.blobs[index].box
        margin = greater(model.margin * size_of(get_pose(box)), -lesser(box.w, box.h) / 4)
        box.w, box.h = box.w + 2 * margin, box.h + 2 * margin
    return count


@routine
def learn_blob(model: BlobModel, blob: Blob, settings: BlobSettings) -> None:
    usual = model.usual
    usual.length += settings.rate * (blob.length - usual.length)
    usual.area += settings.rate * (blob.area - usual.area)
    usual.mass += settings.rate * (blob.mass - usual.mass)
    usual.peak += settings.rate * (blob.peak - usual.peak)


@routine
def _cut_window(
    picture: PixelView, x: float, y: float, length: float, span: float, peak: float, out: BlobWindow
) -> None:
    """With no `peak`, that of the window's middle is taken."""
    side = int(clamp(lesser(length, _SAMPLES_A_LENGTH) * span / _SPARSE + 0.5, 2.0, _MOST_SAMPLES / _SPARSE)) * _SPARSE
    window, area, step = Pose(x, y, length * span, length * span, 0.0), side * side, side // _SPARSE
    resample(picture, window, shaped(out.planes, (3, side, side)), out.sampling)
    planes, contrast = shaped(out.planes, (3, area)), out.contrast
    blue, green = _median(planes[0], side, step, out.sparse), _median(planes[1], side, step, out.sparse)
    red, line, one = _median(planes[2], side, step, out.sparse), np.uint64(side), np.uint64(1)
    for i in range(area):
        planes[0, i] = abs(planes[0, i] - blue) + abs(planes[1, i] - green) + abs(planes[2, i] - red)
    raw, across, smooth = planes[0], planes[1], planes[2]
    for index in range(area - 2):
        j = np.uint64(index) + one
        across[j] = raw[j - one] + raw[j] + raw[j] + raw[j + one]
    across[0] = across[area - 1] = 0
    for index in range(area - 2 * side):
        j = np.uint64(index) + line
        smooth[j] = (across[j - line] + across[j] + across[j] + across[j + line]) * np.float32(1 / 16)
    for i in range(side):
        smooth[i], smooth[area - 1 - i] = smooth[i + side], smooth[area - 1 - i - side]
    if not peak:
        for row in range(side // 4, side - side // 4):
            for column in range(side // 4, side - side // 4):
                peak = greater(peak, float(smooth[row * side + column]))
    out.side, out.gain = side, _PEAK / (peak + 1e-3)
    out.noise = (float(_median(smooth, side, step, out.sparse)) + 1) / (peak + 1e-3)
    set_pose(out.pose, window)
    gain = np.float32(out.gain)
    for i in range(area):
        contrast[i] = np.int32(lesser(smooth[i] * gain, 255))


@subroutine
def _median(plane: np.ndarray, side: int, step: int, sparse: np.ndarray) -> np.float32:
    """Of a sparse grid of samples, by bisection, whose counting loop is free of branches."""
    for i in range(_SPARSE**2):
        sparse[i] = plane[np.uint64((i // _SPARSE * side + i % _SPARSE) * step)]
    low, high = np.float32(0), np.float32(3 * 256)
    for _ in range(13):
        middle, below = (low + high) * np.float32(0.5), np.int32(0)
        for i in range(_SPARSE**2):
            below += np.int32(sparse[i] < middle)
        low, high = (middle, high) if 2 * below < _SPARSE**2 else (low, middle)
    return low


@routine
def _find(picture: PixelView, level: float, least_area: float, work: BlobWindow) -> int:
    """The blobs that lie wholly in the window, or are cut only by the frame's edge."""
    side, step = work.side, work.pose.w / work.side
    left, top = work.pose.x - work.pose.w / 2, work.pose.y - work.pose.h / 2
    inside = (
        int(greater(-left / step, 0.0)),
        int(greater(-top / step, 0.0)),
        int(lesser((picture.width - left) / step + 1, side)),
        int(lesser((picture.height - top) / step + 1, side)),
    )
    contrast, least = shaped(work.contrast, (side, side)), int(least_area / step**2)
    found, count = find_blobs(contrast, int(level * _PEAK), inside, least, work.runs, work.rows)[0], 0
    for index in range(found):
        row, blob = work.rows[index], work.blobs[count]
        if lesser(row[LEFT], row[TOP]) > 0 and greater(row[RIGHT], row[BOTTOM]) < side:
            x, y = left + (row[LEFT] + row[RIGHT]) / 2 * step, top + (row[TOP] + row[BOTTOM]) / 2 * step
            set_pose(blob.box, Pose(x, y, (row[RIGHT] - row[LEFT]) * step, (row[BOTTOM] - row[TOP]) * step, 0.0))
            blob.area, blob.peak = row[AREA] * step**2, row[PEAK] / work.gain
            blob.mass = row[MASS] * step**2 / work.gain
            blob.length, blob.axis = length_of(blob.box.w, blob.box.h), math.atan2(2 * row[XY], row[XX] - row[YY]) / 2
            blob.elongation = length_of(row[XX] - row[YY], 2 * row[XY]) / (row[XX] + row[YY])
            count += 1
    return count
