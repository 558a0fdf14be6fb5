"""What happened to the picture as a whole since the last frame, from a small copy of each."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from sketchtrack.compiled import brief_kernel
from sketchtrack.features.window import sample_window
from sketchtrack.frames import Pixels
from sketchtrack.lanes import greater
from sketchtrack.motion import Point

_ROWS, _COLUMNS = 48, 64
_LEVEL_SAMPLES = 32  # a side


@dataclass(frozen=True)
class SceneSettings:
    same_picture: float = 0.6  # the least correlation of two frames that show the same things
    relit_levels: float = 8.0  # a change of mean or contrast, in one frame, that counts as new light
    relit_colour: float = 3.0  # likewise, a factor of colourfulness
    cut_levels: float = 30.0  # the mean change that marks a new picture
    clear_shift: float = 0.12  # the least peak of phase correlation


class Scene:
    def __init__(self, pixels: Pixels, settings: SceneSettings) -> None:
        self._settings = settings
        self._raw_levels, self._level_drift = _raw_levels(pixels), 0.0
        self._before, self._now = np.zeros((2, 3, _ROWS, _COLUMNS), np.float32)
        self._size = pixels.width, pixels.height
        self._statistics = 0.0, 0.0, 0.0
        self.advance(pixels)
        self.cut = self.relit = False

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

    _shift: Point | None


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
