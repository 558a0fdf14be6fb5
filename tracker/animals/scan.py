"""The one pass over a recording, which keeps a few numbers for each blob, and no picture."""

import math
from array import array
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from sketchtrack.animals.detector import AnimalDetector, AnimalSetting, Body
from sketchtrack.animals.grey import GreyView
from sketchtrack.compiled import frame_kernel, kernel, subroutine
from sketchtrack.foreground import blobs as columns
from sketchtrack.foreground.blobs import OWNER, ROW, START, STOP, ellipse_of
from sketchtrack.offline.reading import Frames

# The table's columns. SIZE and PEAK are multiples of the usual animal's; SKEW is positive if the thin end lies ahead.
X, Y, AXIS, LENGTH, WIDTH, SIZE, PEAK, SKEW, LEFT, TOP, RIGHT, BOTTOM = range(12)
CROP_SHAPE = (14, 32)
OUTLINE_EVERY = 10
_PLENTY_OF_CROPS, _MOST_CROPS = 10_000, 200_000
_POINTS = 48  # for each animal's worth of a blob that may hold several
_MOST_POINTS = 40_000_000
_MOST_CORNERS = 32


class Ragged:
    """Arrays of points (n, 2) for some of the blobs, held end to end."""

    def __init__(self, dtype: type) -> None:
        self._dtype, self._data = np.dtype(dtype), bytearray()
        self._blobs, self._stops = array("i"), array("q", [0])

    def add(self, blob: int, points: np.ndarray) -> None:
        self._data += points.astype(self._dtype, copy=False).tobytes()
        self._blobs.append(blob)
        self._stops.append(self._stops[-1] + len(points))

    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The blobs in rising order; where each one's points start, and the last one's end; and the points."""
        points = np.frombuffer(self._data, self._dtype).reshape(-1, 2)
        return np.frombuffer(self._blobs, np.int32), np.frombuffer(self._stops, np.int64), points


@dataclass(frozen=True)
class Scan:
    """Lengths are in the pixels of the halved picture."""

    table: np.ndarray  # (blobs, 12) float32, frame by frame
    starts: np.ndarray  # each frame's first row, and the number of rows
    cropped: np.ndarray  # the blobs that have a crop
    crops: np.ndarray  # (n, *CROP_SHAPE) uint8 contrast, with the blob's axis level
    points: Ragged  # spread over each large blob, as 0..255 across its bounds
    outlines: Ragged
    body: Body

    @property
    def length(self) -> int:
        return len(self.starts) - 1


def scan_frames(
    frames: Frames, view: GreyView, setting: AnimalSetting, count: int, step_done: Callable[[], None]
) -> Scan:
    most, body, length = 2 * count + 8, setting.body, len(frames)
    detect = AnimalDetector(setting, view.mix, most)
    crop_every = max(-(-length * count // _MOST_CROPS), 1 + (length * count > _PLENTY_OF_CROPS))
    density = min(_POINTS, max(_MOST_POINTS // (length * count), 12))
    rows, patches = np.empty((most, 12), np.float32), np.empty((most, *CROP_SHAPE), np.uint8)
    canvas, spread = np.zeros_like(setting.background), np.empty((density * (count + 2), 2), np.uint8)
    queue = np.empty((canvas.size, 4), np.uint16)
    table, crops, cropped, starts = bytearray(), bytearray(), bytearray(), array("i", [0])
    points, outlines = Ragged(np.uint8), Ragged(np.uint16)
    for number in range(length):
        blobs, runs = detect(view(frames[number]))
        first, found = starts[-1], rows[: len(blobs)]
        runs, bounds = _describe(detect.contrast, blobs, runs, body, found)
        alone = np.flatnonzero((found[:, SIZE] > 0.3) & (found[:, SIZE] < 2.0)).astype(np.int32)
        if number % crop_every == 0:
            _crop(detect.contrast, setting.threshold, found, runs, bounds, alone, body, canvas, patches)
            crops += patches[: len(alone)].tobytes()
            cropped += (alone + np.int32(first)).tobytes()
        for blob in alone.tolist() if number % OUTLINE_EVERY == 0 else ():
            outlines.add(first + blob, _outline(found[blob], runs[bounds[blob] : bounds[blob + 1]]))
        _reach_faint_parts(detect.contrast, setting.faint, setting.threshold, found, runs, bounds, body, queue)
        for blob in np.flatnonzero(found[:, SIZE] > 1.2).tolist():
            chosen = spread[: int(density * min(found[blob, SIZE], count + 2))]
            _spread_points(found[blob], runs[bounds[blob] : bounds[blob + 1]], chosen)
            points.add(first + blob, chosen)
        table += found.tobytes()
        starts.append(first + len(found))
        step_done()
    return Scan(
        np.frombuffer(table, np.float32).reshape(-1, 12),
        np.frombuffer(starts, np.int32),
        np.frombuffer(cropped, np.int32),
        np.frombuffer(crops, np.uint8).reshape(-1, *CROP_SHAPE),
        points,
        outlines,
        body,
    )


def _outline(row: np.ndarray, runs: np.ndarray) -> np.ndarray:
    """The corners of the blob's largest part, on the edges between pixels."""
    corner = row[LEFT : TOP + 1].astype(np.int32)
    contours, _ = cv2.findContours(_corner_mask(row, runs), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    contour, tolerance = max(contours, key=len), 0.8
    while len(polygon := cv2.approxPolyDP(contour, tolerance, True)) > _MOST_CORNERS:
        tolerance *= 1.4
    return (polygon if len(polygon) > 2 else contour)[:, 0] + corner


@kernel
def _corner_mask(row: np.ndarray, runs: np.ndarray) -> np.ndarray:
    left, top = int(row[LEFT]), int(row[TOP])
    mask = np.zeros((int(row[BOTTOM]) - top + 1, int(row[RIGHT]) - left + 1), np.uint8)
    for run in runs:
        for x in range(run[START] - left, run[STOP] - left + 1):
            mask[run[ROW] - top, x] = mask[run[ROW] - top + 1, x] = 1
    return mask


@kernel
def _describe(
    contrast: np.ndarray, blobs: np.ndarray, runs: np.ndarray, body: Body, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Fills the table's `rows`. Gives the runs in order of blob, and where each blob's begin."""
    bounds = np.zeros(len(blobs) + 2, np.int64)
    for run in range(len(runs)):
        if runs[run, OWNER] >= 0:
            bounds[runs[run, OWNER] + 2] += 1
    for index in range(len(blobs)):
        bounds[index + 2] += bounds[index + 1]
    ordered = np.empty((bounds[-1], 3), np.int32)
    for run in range(len(runs)):
        if runs[run, OWNER] >= 0:
            for column in range(3):
                ordered[bounds[runs[run, OWNER] + 1], column] = runs[run, column]
            bounds[runs[run, OWNER] + 1] += 1
    for index in range(len(blobs)):
        blob, row = blobs[index], rows[index]
        row[X], row[Y], row[PEAK] = blob[columns.X], blob[columns.Y], blob[columns.PEAK] / body.peak
        row[AXIS], row[LENGTH], row[WIDTH] = ellipse_of(blob[columns.XX], blob[columns.XY], blob[columns.YY])
        row[SIZE] = math.sqrt(blob[columns.AREA] / body.area * blob[columns.MASS] / body.mass)
        for side in range(4):
            row[LEFT + side] = blob[columns.LEFT + side]
        cos, sin, first, second, third = math.cos(row[AXIS]), math.sin(row[AXIS]), 0.0, 0.0, 0.0
        for run in ordered[bounds[index] : bounds[index + 1]]:
            for x in range(run[START], run[STOP]):
                along, level = (x + 0.5 - row[X]) * cos + (run[ROW] + 0.5 - row[Y]) * sin, contrast[run[ROW], x]
                first, second, third = first + level * along, second + level * along**2, third + level * along**3
        mean, square, cube = first / blob[columns.MASS], second / blob[columns.MASS], third / blob[columns.MASS]
        row[SKEW] = (cube - 3 * mean * square + 2 * mean**3) / (square - mean**2 + 0.1) ** 1.5
    return ordered, bounds


@frame_kernel
def _crop(
    contrast: np.ndarray,
    threshold: int,
    rows: np.ndarray,
    runs: np.ndarray,
    bounds: np.ndarray,
    chosen: np.ndarray,
    body: Body,
    canvas: np.ndarray,
    crops: np.ndarray,
) -> None:
    """Each blob is drawn alone on the empty `canvas`, so that no neighbour shows in its crop. All share one scale."""
    height, width = CROP_SHAPE
    along, across = 1.4 * body.length / width, max(2.0 * body.width, 0.35 * body.length) / height
    for index, blob in enumerate(chosen):
        row, own = rows[blob], runs[bounds[blob] : bounds[blob + 1]]
        for run in own:
            levels, drawn = contrast[run[ROW], run[START] : run[STOP]], canvas[run[ROW], run[START] : run[STOP]]
            for x in range(len(drawn)):
                drawn[x] = levels[x] - threshold
        cos, sin = math.cos(row[AXIS]), math.sin(row[AXIS])
        for j in range(height):
            for i in range(width):
                level = 0.0
                for offset in (0.25, 0.75):
                    u, v = (i + offset - width / 2) * along, (j + offset - height / 2) * across
                    level += _bilinear(canvas, row[X] + u * cos - v * sin - 0.5, row[Y] + u * sin + v * cos - 0.5)
                crops[index, j, i] = min(level * 90 / max(body.peak - threshold, 1.0) + 0.5, 255.0)
        for run in own:
            for x in range(run[START], run[STOP]):
                canvas[run[ROW], x] = 0


@frame_kernel
def _reach_faint_parts(
    contrast: np.ndarray,
    faint: int,
    threshold: int,
    rows: np.ndarray,
    runs: np.ndarray,
    bounds: np.ndarray,
    body: Body,
    queue: np.ndarray,
) -> None:
    """Widen each blob's bounds to the faint pixels that join it, and clear them. All blobs grow together."""
    (height, width), stop = contrast.shape, 0
    for blob in range(len(rows)):
        for run in runs[bounds[blob] : bounds[blob + 1]]:
            y = run[ROW]
            above, below = contrast[max(y - 1, 0)], contrast[min(y + 1, height - 1)]
            for x in range(run[START], run[STOP]):
                if x == run[START] or x == run[STOP] - 1 or min(above[x], below[x]) <= threshold:
                    queue[stop, 0], queue[stop, 1], queue[stop, 2], queue[stop, 3], stop = x, y, blob, 0, stop + 1
    start, edge = 0, stop
    while start < stop and queue[start, 3] < 0.9 * body.length:
        blob, steps = queue[start, 2], queue[start, 3] + 1
        left, right = np.uint32(max(queue[start, 0], 1) - 1), np.uint32(min(queue[start, 0] + 2, width))
        for y in range(np.uint32(max(queue[start, 1], 1) - 1), np.uint32(min(queue[start, 1] + 2, height))):
            for x in range(left, right):
                if faint < contrast[y, x] <= threshold:
                    contrast[y, x] = 0
                    queue[stop, 0], queue[stop, 1], queue[stop, 2], queue[stop, 3], stop = x, y, blob, steps, stop + 1
        start += 1
    for index in range(edge, stop):
        row, across, down = rows[queue[index, 2]], queue[index, 0], queue[index, 1]
        row[LEFT], row[TOP] = min(row[LEFT], across), min(row[TOP], down)
        row[RIGHT], row[BOTTOM] = max(row[RIGHT], across + 1), max(row[BOTTOM], down + 1)


@subroutine
def _bilinear(image: np.ndarray, x: float, y: float) -> float:
    if not (0 <= x < image.shape[1] - 1 and 0 <= y < image.shape[0] - 1):
        return 0.0
    left, top = np.uint32(x), np.uint32(y)
    right, bottom, across, down = np.uint32(left + 1), np.uint32(top + 1), x - left, y - top
    upper = image[top, left] * (1 - across) + image[top, right] * across
    return upper * (1 - down) + (image[bottom, left] * (1 - across) + image[bottom, right] * across) * down


@frame_kernel
def _spread_points(row: np.ndarray, runs: np.ndarray, points: np.ndarray) -> None:
    """One point from each equal share of the blob's pixels. The golden ratio keeps them from lining up."""
    area = 0
    for run in runs:
        area += run[STOP] - run[START]
    run, passed = 0, 0
    for index in range(len(points)):
        place = (index + 0.5) * area / len(points)
        while passed + runs[run, STOP] - runs[run, START] <= place:
            run, passed = run + 1, passed + runs[run, STOP] - runs[run, START]
        span = runs[run, STOP] - runs[run, START]
        x = runs[run, START] + (place - passed if span * len(points) > area else span * (index * 0.618034 % 1))
        points[index, 0] = (x - row[LEFT]) / (row[RIGHT] - row[LEFT]) * 255 + 0.5
        points[index, 1] = (runs[run, ROW] + 0.5 - row[TOP]) / (row[BOTTOM] - row[TOP]) * 255 + 0.5
