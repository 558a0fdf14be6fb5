"""What all targets share: a small copy of the frame, the camera's motion, the light and the background."""

import math
from collections.abc import Iterable

import cv2
import numpy as np

from sketchtrack.box import Box
from sketchtrack.compiled import kernel
from sketchtrack.features.window import sample_window
from sketchtrack.frames import Pixels
from sketchtrack.multi.camera import Camera

_AREA = 320 * 240
_LIGHT_STEP = 10  # light is measured on every tenth row and column
_LIGHT_BLUR = 3.0  # in those steps
_STILL_RATE, _MOVING_RATE = 0.03, 0.1  # of learning the background; parallax and warping soon spoil a moving one
_MOVING_KEEP = 0.9  # while the camera moves, the background under a target is forgotten
_FOREGROUND_PACE = 0.2  # foreground is learned at this share of the rate
_UNKNOWN = 0.2  # the foreground score where the background has not been seen
_LEAST_DEVIATION = 0.06  # of a background pixel, as a share of the frame's mean level
_THRESHOLD = 4.0  # the squared departure, in variances, at which a pixel scores 0


def thumbnail(pixels: Pixels) -> np.ndarray:
    """The frame at the scene's size, (3, rows, columns)."""
    shrink = min(1.0, math.sqrt(_AREA / (pixels.width * pixels.height)))
    image = np.empty((3, math.ceil(pixels.height * shrink), math.ceil(pixels.width * shrink)), np.float32)
    sample_window(pixels, pixels.width / 2, pixels.height / 2, pixels.width, pixels.height, image)
    return image


class Scene:
    """The background moves with the camera, and has no say where it has not been seen or never holds still."""

    def __init__(self, image: np.ndarray, width: int, height: int) -> None:
        self.image = image
        self.size = width, height
        self.zoom = image.shape[2] / width, image.shape[1] / height
        self.level = float(image.mean()) + 1
        self.foreground = np.full(image.shape[1:], _UNKNOWN, np.float32)  # from -1, background, to 1
        self._camera = Camera(self._grey())
        self._background = np.zeros((5, *image.shape[1:]), np.float32)  # B, G, R, variance, frames seen
        self._light = np.ones((1, 1), np.float32)
        self._moving = False
        self.number = 0

    def advance(self, image: np.ndarray, boxes: Iterable[Box]) -> np.ndarray | None:
        """Move on to the next frame, given where the targets were. Returns the camera's motion, if any, in pixels."""
        self.number += 1
        covered = np.zeros(image.shape[1:], np.uint8)
        for box in boxes:
            covered[self._region(box, 1.2)] = 1
        rate, keep = (_MOVING_RATE, _MOVING_KEEP) if self._moving else (_STILL_RATE, 1.0)
        learn_background(self.image, covered, self.foreground, rate, keep, self._background)

        last_level = self.level
        self.image, self.level = image, float(image[:, ::4, ::4].mean()) + 1
        motion = self._camera.follow(self._grey(), covered)
        self._moving = motion is not None
        if motion is not None:
            for plane in self._background:
                plane[:] = cv2.warpAffine(plane, motion, plane.shape[::-1], borderMode=cv2.BORDER_CONSTANT)
        self._light = self._change_of_light(covered, self.level / last_level)
        light = cv2.resize(self._light, covered.shape[::-1])
        find_foreground(image, light, (_LEAST_DEVIATION * self.level) ** 2, self._background, self.foreground)
        if motion is None:
            return None
        motion[:, 2] += 0.5 - motion[:, :2] @ (0.5, 0.5)  # OpenCV counts from pixel centres
        return motion * np.append(self.zoom, 1) / np.array(self.zoom)[:, None]

    def light_change(self, x: float, y: float) -> float:
        """How many times brighter this place is than in the last frame."""
        rows, columns = self._light.shape
        row, column = int(y / self.size[1] * rows), int(x / self.size[0] * columns)
        return float(self._light[min(max(row, 0), rows - 1), min(max(column, 0), columns - 1)])

    def claim(self, box: Box) -> None:
        """A person says that this is a target. If it had been taken for background, forget that."""
        core = self.foreground[self._region(box, 0.7)]
        if core.size and core.mean() < -0.3:
            self._background[4][self._region(box, 1.1)] = 0
            self.foreground[self._region(box, 1.1)] = _UNKNOWN

    def _region(self, box: Box, grow: float) -> tuple[slice, slice]:
        x, y = box.centre
        left, right = (x - grow * box.w / 2) * self.zoom[0], (x + grow * box.w / 2) * self.zoom[0]
        top, bottom = (y - grow * box.h / 2) * self.zoom[1], (y + grow * box.h / 2) * self.zoom[1]
        return slice(max(int(top), 0), max(int(bottom) + 1, 0)), slice(max(int(left), 0), max(int(right) + 1, 0))

    def _grey(self) -> np.ndarray:
        return cv2.convertScaleAbs(self.image[1], alpha=100 / self.level)

    def _change_of_light(self, covered: np.ndarray, overall: float) -> np.ndarray:
        """A smooth, coarse map of the frame's brightness over the background's."""
        step = _LIGHT_STEP
        background = self._background[:, ::step, ::step]
        before, now = background[:3].sum(0) + 3, self.image[:, ::step, ::step].sum(0) + 3
        usable = (background[4] > 0.5) & (covered[::step, ::step] == 0)
        if usable.sum() < 20:
            return np.full((1, 1), overall, np.float32)
        ratio = np.log(now / before)
        light = middle = np.median(ratio[usable])
        for tolerance in (0.3, 0.1):  # moving things and shadows disagree with their neighbours, and drop out
            weight = usable * before / before.mean() / (1 + ((ratio - light) / tolerance) ** 2) ** 2
            sums = cv2.GaussianBlur(np.dstack([weight * (ratio - middle), weight]), (0, 0), _LIGHT_BLUR)
            light = middle + sums[..., 0] / (sums[..., 1] + 0.01)
        return np.exp(light)


@kernel
def learn_background(
    image: np.ndarray, covered: np.ndarray, foreground: np.ndarray, rate: float, keep: float, background: np.ndarray
) -> None:
    """Running mean and variance of each uncovered pixel. Foreground is learned slowly, so that passers-by fade."""
    one, least, kept, slowly = np.float32(1), np.float32(rate), np.float32(keep), np.float32(_FOREGROUND_PACE)
    for row in range(image.shape[1]):
        for column in range(image.shape[2]):
            seen = background[4, row, column]
            share = max(one / (seen + one), least)
            if seen > np.float32(5) and foreground[row, column] > 0:
                share *= slowly
            if covered[row, column]:
                share = np.float32(0)
            blue = image[0, row, column] - background[0, row, column]
            green = image[1, row, column] - background[1, row, column]
            red = image[2, row, column] - background[2, row, column]
            background[0, row, column] += share * blue
            background[1, row, column] += share * green
            background[2, row, column] += share * red
            variance = background[3, row, column]
            surprise = min((blue * blue + green * green + red * red) / np.float32(3), 4 * variance + np.float32(25))
            background[3, row, column] = variance + share * (surprise - variance)
            background[4, row, column] = seen * kept if covered[row, column] else min(seen + one, np.float32(50))


@kernel
def find_foreground(
    image: np.ndarray, light: np.ndarray, floor: float, background: np.ndarray, out: np.ndarray
) -> None:
    """Relight the background, and score each pixel's departure from it in -1..1."""
    least, limit, neutral = np.float32(floor), np.float32(_THRESHOLD), np.float32(_UNKNOWN)
    for row in range(image.shape[1]):
        for column in range(image.shape[2]):
            gap = np.float32(0)
            for channel in range(3):
                background[channel, row, column] *= light[row, column]
                gap += (image[channel, row, column] - background[channel, row, column]) ** 2
            noise = np.float32(3) * limit * (background[3, row, column] + least)
            known = min(background[4, row, column], np.float32(1))
            out[row, column] = neutral + known * ((gap - noise) / (gap + noise) - neutral)
