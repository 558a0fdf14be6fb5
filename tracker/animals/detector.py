"""The blobs of one frame that may be animals."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sketchtrack.animals.grey import Mix, mix_to_grey
from sketchtrack.compiled import frame_kernel, subroutine
from sketchtrack.foreground.background import update_background
from sketchtrack.foreground.blobs import (
    AREA,
    BLOB_COLUMNS,
    BOTTOM,
    LEFT,
    OWNER,
    RIGHT,
    RUN_COLUMNS,
    TOP,
    XX,
    XY,
    YY,
    X,
    Y,
    ellipse_of,
    find_blobs,
    highest_level,
    measure_blobs,
)
from sketchtrack.foreground.contrast import LIGHT_SAMPLES, measure_contrast, measure_light

_LEAST_AREA = 0.08  # of an animal's
_SAME_LIGHT = 0.03  # in other light, the background would learn it everywhere but under a resting animal
_UPDATE_EVERY = 48  # frames
_TILE = 32  # pixels
_REACH = 0.5  # of a body's length: how far its faint parts may lie from its blob


class Body(NamedTuple):
    """The usual blob of one animal."""

    area: float
    mass: float  # the sum of its contrast
    peak: float
    length: float
    width: float


class Lighting:
    """Measures a frame's light against a background's, on a grid too coarse for an animal to fill a cell."""

    def __init__(self, background: np.ndarray, arena: np.ndarray, spacing: float, row_step: int = 1) -> None:
        lit = background > 0.35 * np.median(background[::4, ::4][arena[::4, ::4] > 0]) - 4  # black shows no change
        self._background, self._where = background, (lit & (arena > 0)).view(np.uint8)
        self._grid = np.empty((np.multiply(background.shape, (row_step, 1)) / spacing).astype(int) + 1, np.float32)
        self._scratch = np.empty(LIGHT_SAMPLES, np.float32)

    def of(self, grey: np.ndarray) -> np.ndarray:
        grid = self._grid
        measure_light(grey, self._background, self._where, self._scratch, grid)
        unmeasured = grid == 1
        if unmeasured.any() and not unmeasured.all():
            grid[unmeasured] = grid[~unmeasured].mean()
        return grid


class BlobFinder:
    """`find_blobs` over a whole image, with its working memory."""

    def __init__(self, shape: tuple[int, ...], most: int) -> None:
        self._runs = np.empty((max(shape[0] * shape[1] // 12, 1024), RUN_COLUMNS), np.int32)
        self._blobs = np.empty((most, BLOB_COLUMNS))
        self.window = (0, 0, shape[1], shape[0])

    def __call__(self, contrast: np.ndarray, threshold: float, least_area: float) -> tuple[np.ndarray, np.ndarray]:
        """Blobs and runs, which the next call overwrites. A picture of nothing but speckles has none."""
        found, runs = find_blobs(contrast, int(threshold), self.window, int(least_area), self._runs, self._blobs)
        return self._blobs[:found], self._runs[: max(runs, 0)]


@dataclass(frozen=True)
class AnimalSetting:
    """How animals show in one recording."""

    background: np.ndarray
    weights: np.ndarray  # of each pixel's contrast; 0 outside the arena
    polarity: int
    threshold: int
    faint: int  # the threshold of a tail, a fin or a leg, which counts towards the box alone
    body: Body


class AnimalDetector:
    """Give it the frames in order: its background follows slow changes away from the animals.

    It looks at every few rows, which no animal fits between, and then at all pixels only near what those show.
    """

    def __init__(self, setting: AnimalSetting, mix: Mix, most: int) -> None:
        self._setting, self._mix, self._background = setting, mix, setting.background.copy()
        shape, body = self._background.shape, setting.body
        self._step = int(np.clip(0.6 * body.width, 1, 8))
        spacing = max(4 * body.length, max(shape) / 7)
        self._lighting = Lighting(self._background[:: self._step], setting.weights[:: self._step], spacing, self._step)
        self._find = BlobFinder(shape, most)
        self._grey, self._age = np.zeros_like(self._background), np.full_like(self._background, 255)
        self._tiles = np.zeros((2, -(-shape[0] // _TILE), -(-shape[1] // _TILE)), bool)
        self._frames = 0
        self.contrast = np.zeros_like(self._background)

    def __call__(self, image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The blobs and runs of a contiguous uint8 image, of (height, width, 1 or 3)."""
        setting, body, grey, window = self._setting, self._setting.body, self._grey, self._find.window
        rows = image.reshape(len(image), -1)
        rows.flags.writeable = False  # so that one compiled kernel serves all frames
        mix_to_grey(rows, self._mix, window, self._step, grey)
        light = self._lighting.of(grey[:: self._step])
        scene = grey, self._background, setting.weights, light, setting.polarity
        reach = math.ceil(_REACH * body.length / _TILE)
        _contrast_near_seeds(rows, self._mix, *scene, setting.threshold, self._step, reach, self._tiles, self.contrast)
        blobs, runs = self._find(self.contrast, setting.threshold, max(_LEAST_AREA * body.area, 2))
        blobs = blobs[: _join_fragments(self.contrast, setting.threshold, blobs, runs, body.area, body.length)]
        self._frames += 1
        if self._frames % _UPDATE_EVERY == 0 and np.abs(light - 1).max() < _SAME_LIGHT:
            covered = blobs[:, LEFT : BOTTOM + 1] + np.array([-1, -1, 1, 1]) * _REACH * body.length
            covered[:, 2:] -= covered[:, :2]
            mix_to_grey(rows, self._mix, window, 1, grey)
            update_background(grey, self._background, self._age, covered, 0, 1)
        return blobs, runs


@frame_kernel
def _contrast_near_seeds(
    rows: np.ndarray,
    mix: Mix,
    grey: np.ndarray,
    background: np.ndarray,
    weights: np.ndarray,
    light: np.ndarray,
    polarity: int,
    threshold: int,
    step: int,
    reach: int,
    tiles: np.ndarray,
    contrast: np.ndarray,
) -> None:
    """Fill `contrast` within `reach` tiles of where every `step`th row passes the threshold, and clear the rest."""
    (height, width), filled, wanted = grey.shape, tiles[0], tiles[1]
    for y in range(0, height, step):
        measure_contrast(grey, background, weights, light, polarity, (0, y, width, y + 1), contrast)
        row = contrast[y]
        for column in range(wanted.shape[1] if highest_level(row) > threshold else 0):
            if highest_level(row[column * _TILE : (column + 1) * _TILE]) > threshold:
                for down in range(max(y // _TILE - reach, 0), min(y // _TILE + reach + 1, len(wanted))):
                    _fill(wanted[down, max(column - reach, 0) : column + reach + 1], True)
        _fill(row, 0)
    for down in range(len(wanted)):
        top, bottom, first = down * _TILE, min((down + 1) * _TILE, height), 0
        for column in range(wanted.shape[1] + 1):
            if column == wanted.shape[1] or not wanted[down, column]:
                if first < column:
                    window = first * _TILE, top, min(column * _TILE, width), bottom
                    mix_to_grey(rows, mix, window, 1, grey)
                    measure_contrast(grey, background, weights, light, polarity, window, contrast)
                first = column + 1
                for y in range(top, bottom if column < wanted.shape[1] and filled[down, column] else top):
                    _fill(contrast[y, column * _TILE : (column + 1) * _TILE], 0)
        for column in range(wanted.shape[1]):
            filled[down, column], wanted[down, column] = wanted[down, column], False


@subroutine
def _fill(values: np.ndarray, value: int) -> None:
    for index in range(len(values)):
        values[index] = value


@frame_kernel
def _join_fragments(
    contrast: np.ndarray, threshold: int, blobs: np.ndarray, runs: np.ndarray, area: float, length: float
) -> int:
    """Join small blobs that together have one animal's size, as where it crosses a line. Gives how many are left."""
    count = len(blobs)
    while True:
        best, first, second = 0.3 * length, -1, -1
        for one in range(count):
            for other in range(one + 1 if blobs[one, AREA] < 0.85 * area else count, count):
                a, b = blobs[one], blobs[other]
                gap = max(a[LEFT] - b[RIGHT], b[LEFT] - a[RIGHT], a[TOP] - b[BOTTOM], b[TOP] - a[BOTTOM])
                total = a[AREA] + b[AREA]
                if gap < best and b[AREA] < 0.85 * area and total < 1.25 * area:
                    p, q, dx, dy = a[AREA] / total, b[AREA] / total, a[X] - b[X], a[Y] - b[Y]
                    xx, yy = p * a[XX] + q * b[XX] + p * q * dx * dx, p * a[YY] + q * b[YY] + p * q * dy * dy
                    if ellipse_of(xx, p * a[XY] + q * b[XY] + p * q * dx * dy, yy)[1] < 1.3 * length:
                        best, first, second = gap, one, other
        if first < 0:
            return count
        for run in range(len(runs)):
            owner = runs[run, OWNER]
            runs[run, OWNER] = first if owner == second else owner - (owner > second)
        count -= 1
        measure_blobs(contrast, threshold, runs, blobs[:count])
