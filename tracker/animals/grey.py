"""Frames as the grey levels in which animals are looked for, and a sample of them from all over a recording."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from sketchtrack.compiled import frame_kernel
from sketchtrack.foreground.background import sort_levels
from sketchtrack.frames import FrameFormat
from sketchtrack.offline.reading import Frames

_SAMPLE_BYTES = 200 << 20
_LEAST_SAMPLES = 9

Mix = tuple[int, int, int, int]  # 256ths of blue, green and red, and of a level to add
_LUMA = (29, 150, 77, 128)


@dataclass(frozen=True)
class GreyView:
    format: FrameFormat
    mix: Mix = _LUMA  # another serves animals that differ from the floor in hue and not in level
    halvings: int = 0  # of the picture's size, for large animals

    def __call__(self, frame: np.ndarray) -> np.ndarray:
        """Contiguous uint8 (height, width, channels), left in colour unless it is halved: see `mix_to_grey`."""
        image = self.levels(frame)
        return np.atleast_3d(
            halved(self.flatten(image), self.halvings) if self.halvings else np.ascontiguousarray(image)
        )

    def levels(self, frame: np.ndarray) -> np.ndarray:
        """A frame, checked against the first, as uint8 grey or BGR."""
        self.format.read(frame)
        image = np.atleast_3d(frame)
        image = image[..., 0] if image.shape[2] == 1 else image[..., :3]
        if image.dtype != np.uint8:
            scaled = (image.astype(np.float32) - np.float32(self.format.black)) * np.float32(self.format.gain)
            image = np.nan_to_num(scaled + 0.5, copy=False).clip(0, 255).astype(np.uint8)
        return image

    def flatten(self, image: np.ndarray) -> np.ndarray:
        if image.ndim == 2:
            return np.ascontiguousarray(image)
        if self.mix == _LUMA:
            return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        return cv2.transform(image, np.array([[*self.mix[:3], self.mix[3] - 128]]) / 256)


@frame_kernel
def mix_to_grey(rows: np.ndarray, mix: Mix, window: tuple[int, int, int, int], row_step: int, grey: np.ndarray) -> None:
    """Fill a window of `grey` from an image whose `rows` hold one or three values a pixel."""
    left, top, right, bottom = window
    blue, green, red, level = np.int32(mix[0]), np.int32(mix[1]), np.int32(mix[2]), np.int32(mix[3])
    for y in range(top, bottom, row_step):
        out = grey[y, left:right]
        if rows.shape[1] == grey.shape[1]:
            row = rows[y, left:right]
            for x in range(len(out)):
                out[x] = row[x]
        else:
            row = rows[y, 3 * left : 3 * right]
            for x in range(len(out)):
                out[x] = np.int32(blue * row[3 * x] + green * row[3 * x + 1] + red * row[3 * x + 2] + level) >> 8


def halved(image: np.ndarray, times: int) -> np.ndarray:
    for _ in range(times):
        height, width = image.shape[0] // 2, image.shape[1] // 2
        # At exactly a half, bilinear sampling is the mean of four pixels.
        image = cv2.resize(image[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_LINEAR)
    return image


def sample_frames(frames: Frames, most: int, step_done: Callable[[], None]) -> tuple[GreyView, np.ndarray]:
    """The view that shows what moves best, and up to `most` frames (n, height, width) in it, spread evenly."""
    first = frames[0]
    view, length = GreyView(FrameFormat.of(first)), len(frames)
    count = min(most, length, max(_SAMPLE_BYTES // view.levels(first).nbytes, _LEAST_SAMPLES))
    numbers = np.linspace(0, length - 1, count).round().astype(int).tolist()
    # A video is quick to read only at its keyframes, which serve if there are enough of them.
    quick = sorted({getattr(frames, "quick_to_reach", int)(number) for number in numbers})
    images = []
    for number in quick if len(quick) >= min(count, _LEAST_SAMPLES + 3) else numbers:
        images.append(view.levels(frames[number]).copy())
        step_done()
    if images[0].ndim == 3 and all(image.ndim == 3 for image in images):
        view = replace(view, mix=_colour_mix(images))
    return view, np.stack([view.flatten(images.pop(0)) for _ in range(len(images))])


def _colour_mix(images: list[np.ndarray]) -> Mix:
    """The direction in colour of the strongest changes, unless plain grey shows most of them."""
    height, width = images[0].shape[:2]
    step = max(max(height, width) // 320, 1)
    small = np.stack([cv2.resize(each, None, fx=1 / step, fy=1 / step, interpolation=0) for each in images[::2]])
    ordered = small.reshape(*small.shape[:2], -1).copy()
    sort_levels(ordered)
    changes = (small.astype(np.float32) - ordered[len(small) // 2].reshape(small.shape[1:])).reshape(len(small), -1, 3)
    changes = (changes - np.median(changes[:, ::17], axis=1, keepdims=True)).reshape(-1, 3)
    strength = np.einsum("ij,ij->i", changes, changes)
    strongest = changes[strength >= 0.3 * strength.max()].astype(float)
    direction = np.linalg.eigh(strongest.T @ strongest)[1][:, -1]
    mix = (255 * direction / np.abs(direction).sum()).astype(int)
    if np.abs(strongest @ _LUMA[:3]).sum() >= 0.5 * np.abs(strongest @ mix).sum():
        return _LUMA
    return int(mix[0]), int(mix[1]), int(mix[2]), 128 - 255 * int(mix[mix < 0].sum())
