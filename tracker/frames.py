"""Frames of any layout and depth, read in place as levels 0..255."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from sketchtrack.limits import MAX_FRAME_SIDE

_DEPTHS = (np.dtype(np.uint8), np.dtype(np.uint16), np.dtype(np.float32), np.dtype(np.float64))


class Pixels(NamedTuple):
    """A frame as flat read-only memory and steps through it, so that one compiled kernel serves every layout."""

    memory: np.ndarray
    origin: int
    row_step: int
    column_step: int
    channel_step: int  # 0 for grey
    width: int
    height: int
    black: float
    gain: float


@dataclass(frozen=True)
class FrameFormat:
    """The size and range of levels of a video, fixed by its first frame."""

    width: int
    height: int
    depth: str
    black: float
    gain: float

    @classmethod
    def of(cls, frame: np.ndarray) -> "FrameFormat":
        image = _checked(frame)
        black, white = level_range(image[..., :3])
        return cls(image.shape[1], image.shape[0], _depth(image), black, 255 / (white - black))

    def read(self, frame: np.ndarray) -> Pixels:
        """Check a frame against the format and wrap it, without copying."""
        image = _checked(frame)
        height, width, channels = image.shape
        if (width, height) != (self.width, self.height):
            raise ValueError(f"the frame size changed from {self.width}x{self.height} to {width}x{height}")
        if _depth(image) != self.depth:
            raise ValueError(f"the frame type changed from {self.depth} to {image.dtype}")
        if max(map(abs, image.strides)) >= 2**31:  # the kernels' steps have 32 bits
            image = image.copy()
        steps = [stride // image.itemsize for stride in image.strides]
        if image.flags.c_contiguous:
            memory, origin = image.reshape(-1), 0
        else:
            reaches = [step * (count - 1) for step, count in zip(steps, image.shape, strict=True)]
            lowest = image[tuple(slice(None, None, -1 if step < 0 else 1) for step in steps)]
            memory = as_strided(lowest, (sum(map(abs, reaches)) + 1,), (image.itemsize,))
            origin = -sum(reach for reach in reaches if reach < 0)
        memory.flags.writeable = False
        channel_step = steps[2] if channels > 1 else 0
        return Pixels(memory, origin, steps[0], steps[1], channel_step, width, height, self.black, self.gain)


def level_range(image: np.ndarray) -> tuple[float, float]:
    """The values to treat as black and white.

    Ordinary footage keeps its nominal range (0..1, 0..255, 0..4095 and so on), so that it may brighten later.
    Footage in a narrow band, as thermal cameras and microscopes give, is stretched.
    """
    if image.dtype == np.uint8:
        return 0.0, 255.0
    step = max(1, max(image.shape[:2]) // 512)
    values = image[::step, ::step]
    values = values[np.isfinite(values)].astype(float).clip(-1e30, 1e30)
    is_float = image.dtype.kind == "f"
    low, high = map(float, np.percentile(values, (0.05, 99.95))) if values.size else (0.0, 0.0)  # skips hot pixels
    if low == high and values.size:
        low, high = float(values.min()), float(values.max())
    top = 1.0 if is_float and high <= 1 else 2.0 ** math.ceil(math.log2(max(high, 1 if is_float else 255) + 1)) - 1
    span = high - low
    if span < 1e-30:
        return min(low, 0.0), top if is_float or high > 0 else 65535.0
    if span >= top / 32 and 0 <= low < 2 * span:
        return 0.0, top
    return low - span / 20, high + span / 20


def _depth(image: np.ndarray) -> str:
    return "float" if image.dtype.kind == "f" else "uint8" if image.itemsize == 1 else "uint16"


def _checked(frame: np.ndarray) -> np.ndarray:
    """The frame as (height, width, channels), in a type that the kernels read."""
    if not isinstance(frame, np.ndarray):
        raise ValueError(f"a frame is a NumPy array, not {frame!r:.60}")
    image = np.asarray(frame)[..., None] if frame.ndim == 2 else np.asarray(frame)
    if image.ndim != 3 or image.shape[2] not in (1, 3, 4) or image.size == 0:
        raise ValueError(f"a frame is grey, BGR or BGRA, of shape (height, width[, 1, 3 or 4]), not {frame.shape}")
    if max(image.shape) > MAX_FRAME_SIDE:
        raise ValueError(f"a frame of shape {frame.shape} is past the limit of {MAX_FRAME_SIDE} pixels a side")
    if image.dtype in _DEPTHS and image.flags.aligned:
        return image
    if image.dtype.kind == "f":  # half precision, or another byte order
        return image.astype(np.float32)
    if image.dtype.kind == "u" and image.itemsize == 2:
        return image.astype(np.uint16)
    raise ValueError(f"a frame holds uint8, uint16 or float values, not {image.dtype}")
