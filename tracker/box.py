"""Boxes: x, y, w, h in float pixels counted from 0. Pixel i covers [i, i + 1)."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sketchtrack.limits import MAX_BOX_FRAMES, MIN_BOX_SIDE

BoxLike = Iterable[float]


class Box(NamedTuple):
    x: float
    y: float
    w: float
    h: float

    @classmethod
    def around(cls, centre_x: float, centre_y: float, w: float, h: float) -> "Box":
        return cls(float(centre_x - w / 2), float(centre_y - h / 2), float(w), float(h))

    @property
    def centre(self) -> tuple[float, float]:
        return self.x + self.w / 2, self.y + self.h / 2


def finite_numbers(value: object, count: int) -> list[float] | None:
    """The `count` finite numbers in value, or None if it holds anything else."""
    if isinstance(value, str | bytes) or not isinstance(value, Iterable):
        return None
    try:
        numbers = [float(number) for number in value]
    except (TypeError, ValueError, OverflowError):
        return None
    return numbers if len(numbers) == count and all(map(math.isfinite, numbers)) else None


def checked_box(box: BoxLike, width: int, height: int) -> Box:
    """A user's box on a frame of this size, or a ValueError that quotes it."""
    numbers = finite_numbers(box, 4)
    if numbers is None:
        raise ValueError(f"a box is four finite numbers x, y, w, h, not {box!r}")
    x, y, w, h = numbers
    quoted = f"box ({x:g}, {y:g}, {w:g}, {h:g})"
    if min(w, h) < MIN_BOX_SIDE:
        raise ValueError(f"{quoted} needs a width and height of at least {MIN_BOX_SIDE} pixels")
    if x >= width or y >= height or x + w <= 0 or y + h <= 0:
        raise ValueError(f"{quoted} lies wholly outside the {width}x{height} frame")
    if max(w, h) > MAX_BOX_FRAMES * max(width, height):
        raise ValueError(f"{quoted} is over {MAX_BOX_FRAMES} times the size of the {width}x{height} frame")
    return Box(x, y, w, h)


def overlap(first: ArrayLike, second: ArrayLike) -> np.ndarray:
    """Intersection over union of boxes (..., 4), broadcast against each other; 0 where both are empty."""
    a, b = np.asarray(first, float), np.asarray(second, float)
    sides = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    shared = np.maximum(sides, 0).prod(-1)
    union = a[..., 2:].prod(-1) + b[..., 2:].prod(-1) - shared
    return shared / np.where(union > 0, union, np.inf)


def intersection(first: Box, second: Box) -> float:
    """The area that two boxes share. For single boxes it is many times quicker than `overlap`."""
    across = min(first.x + first.w, second.x + second.w) - max(first.x, second.x)
    down = min(first.y + first.h, second.y + second.h) - max(first.y, second.y)
    return across * down if across > 0 and down > 0 else 0.0


def share_inside(box: Box, other: Box) -> float:
    return intersection(box, other) / (box.w * box.h)


def iou(first: Box, second: Box) -> float:
    shared = intersection(first, second)
    return shared / (first.w * first.h + second.w * second.h - shared)


def blend(first: Box, second: Box, share: float) -> Box:
    """The box that lies this share of the way from the first to the second."""
    return Box(*(a + share * (b - a) for a, b in zip(first, second, strict=True)))


def carried(box: Box, then: Box, now: Box) -> Box:
    """A box of an earlier frame, moved and scaled as its target has been since."""
    wider, taller = now.w / then.w, now.h / then.h
    return Box(
        now.x + (box.x - then.x) * wider,
        now.y + (box.y - then.y) * taller,
        box.w * wider,
        box.h * taller,
    )
