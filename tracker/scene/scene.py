"""What happened to the picture as a whole since the last frame, from a small copy of each."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from sketchtrack.compiled import brief_kernel
from sketchtrack.features.window import sample_window
from sketchtrack.frames import Pixels
from sketchtrack.lanes import greater
from sketchtrack.motion import Point

_ROWS, _COLUMNS = 48, 64
_LEVEL_SAMPLES = 32  # a side
_GRID = np.mgrid[8:_COLUMNS:8, 8:_ROWS:8].reshape(2, -1).T.astype(np.float32)


@dataclass(frozen=True)
class SceneSettings:
    same_picture: float = 0.6  # the least correlation of two frames that show the same things
    relit_levels: float = 8.0  # a change of mean or contrast, in one frame, that counts as new light
    relit_colour: float = 3.0  # likewise, a factor of colourfulness
    cut_levels: float = 30.0  # the mean change that marks a new picture
    clear_shift: float = 0.12  # the least peak of phase correlation
    unrest: float = 1.4  # the camera may have moved when the mean change is this many times the usual one
    usual_rate: float = 0.1
    least_zoom: float = 0.02  # a frame; the filter follows slower ones by itself
    agreeing: float = 0.6  # the share of the picture that must zoom together


class Zoom(NamedTuple):
    """Takes a point p of the last frame to factor · p + shift."""

    factor: float
    shift: Point

    def moved(self, point: Point) -> Point:
        return self.factor * point[0] + self.shift[0], self.factor * point[1] + self.shift[1]


class Scene:
    def __init__(self, pixels: Pixels, settings: SceneSettings) -> None:
        self._settings = settings
        self._raw_levels, self._level_drift = _raw_levels(pixels), 0.0
        self._before, self._now = np.zeros((2, 3, _ROWS, _COLUMNS), np.float32)
        self._size = pixels.width, pixels.height
        self._statistics, self._usual_change = (0.0, 0.0, 0.0), 0.0
        self._shift: Point | None = None
        self.zoom: Zoom | None = None
        self.advance(pixels)
        self.cut = self.relit = self.restless = False
        self.zoom, self._usual_change = None, 0.0

    def levelled(self, pixels: Pixels) -> Pixels:
        """With any step or drift in the levels of a stretched frame taken out."""
        return pixels._replace(black=pixels.black + self._level_drift) if self._level_drift else pixels

    def advance(self, pixels: Pixels) -> Pixels:
        """Move on to this frame, and give it `levelled`."""
        if pixels.black:  # a narrow band, as from a thermal camera, which a recalibration would leave
            levels = _raw_levels(pixels)
            changes = levels - self._raw_levels
            if (changes := changes[np.isfinite(changes)]).size:
                self._level_drift += float(np.median(changes))
                self._raw_levels = levels
            pixels = self.levelled(pixels)
        self._before, self._now = self._now, self._before
        sample_window(pixels, pixels.width / 2, pixels.height / 2, pixels.width, pixels.height, self._now)
        mean, contrast, colour, correlation, change = _compare(self._before.reshape(3, -1), self._now.reshape(3, -1))
        settings, (last_mean, last_contrast, last_colour) = self._settings, self._statistics
        self._statistics, self._shift = (mean, contrast, colour), None
        stepped = max(abs(mean - last_mean), abs(contrast - last_contrast)) > settings.relit_levels
        recoloured = abs(math.log((colour + 1) / (last_colour + 1))) > math.log(settings.relit_colour)
        self.relit = correlation > settings.same_picture and (stepped or recoloured)
        self.cut = correlation <= settings.same_picture and change > settings.cut_levels
        self.restless = change > settings.unrest * self._usual_change + 1
        self.zoom = self._measure_zoom() if (self.zoom or self.restless) and not self.relit else None
        self._usual_change += settings.usual_rate * (change - self._usual_change)
        return pixels

    def camera_shift(self) -> Point:
        """How far the whole picture moved, in pixels; (0, 0) if that is not clear. It is worked out only when asked."""
        if self._shift is None:
            before, now = (np.sqrt(planes.mean(0)) for planes in (self._before, self._now))
            taper = cv2.createHanningWindow((_COLUMNS, _ROWS), cv2.CV_32F)
            (across, down), peak = cv2.phaseCorrelate(before - before.mean(), now - now.mean(), taper)
            clear = peak > self._settings.clear_shift and math.hypot(across, down) > 0.5
            self._shift = (across * self._size[0] / _COLUMNS, down * self._size[1] / _ROWS) if clear else (0.0, 0.0)
        return self._shift

    def _measure_zoom(self) -> Zoom | None:
        before, now = (cv2.blur(planes[1], (3, 3)).astype(np.uint8) for planes in (self._before, self._now))
        moved, status, _ = cv2.calcOpticalFlowPyrLK(before, now, _GRID, _GRID.copy(), winSize=(9, 9), maxLevel=1)
        seen, settings = status.ravel() > 0, self._settings
        if seen.mean() < settings.agreeing:
            return None
        warp, agrees = cv2.estimateAffinePartial2D(_GRID[seen], moved[seen], ransacReprojThreshold=0.6, maxIters=30)
        if warp is None or agrees.sum() < settings.agreeing * len(_GRID):
            return None
        factor = math.hypot(warp[0, 0], warp[1, 0])
        if not settings.least_zoom < abs(math.log(factor + 1e-9)) < 0.5:
            return None
        middle = np.array((_COLUMNS, _ROWS)) / 2
        across, down = (warp @ (*middle - 0.5, 1) + 0.5 - factor * middle) / (2 * middle) * self._size
        return Zoom(factor, (float(across), float(down)))


def _raw_levels(pixels: Pixels) -> np.ndarray:
    rows, columns = (np.arange(_LEVEL_SAMPLES) * side // _LEVEL_SAMPLES for side in (pixels.height, pixels.width))
    at = pixels.origin + rows[:, None] * pixels.row_step + columns * pixels.column_step
    return np.nan_to_num(pixels.memory[at].astype(float), nan=np.nan, posinf=np.nan, neginf=np.nan)


@brief_kernel
def _compare(before: np.ndarray, now: np.ndarray) -> tuple[float, float, float, float, float]:
    """Of the new picture: mean, contrast and colourfulness. Of the two: correlation and mean change."""
    a = b = aa = ab = bb = colour = change = np.float32(0)
    for i in range(now.shape[1]):
        old = (before[0, i] + before[1, i] + before[2, i]) * np.float32(1 / 3) - np.float32(128)
        new = (now[0, i] + now[1, i] + now[2, i]) * np.float32(1 / 3) - np.float32(128)
        a, b, aa, ab, bb = a + old, b + new, aa + old * old, ab + old * new, bb + new * new
        colour, change = colour + abs(now[0, i] - now[1, i]) + abs(now[2, i] - now[1, i]), change + abs(new - old)
    n = now.shape[1]
    old_variance, variance = greater(aa / n - a * a / (n * n), 0.0), greater(bb / n - b * b / (n * n), 0.0)
    correlation = (ab / n - a * b / (n * n)) / math.sqrt((old_variance + 1) * (variance + 1))
    return b / n, math.sqrt(variance), colour / n, correlation, change / n
