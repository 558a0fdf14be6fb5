"""What has always been there, while the camera is still: a background on a coarse grid of the frame's pixels."""

import math
from typing import Annotated

import numpy as np

from sketchtrack.compiled import subroutine
from sketchtrack.features.window import PixelView, level_at
from sketchtrack.foreground.background import SETTLED, update_background
from sketchtrack.kernels.lanes import greater, lesser
from sketchtrack.kernels.linking import routine
from sketchtrack.kernels.records import Doubles2, Record, array_at, shaped
from sketchtrack.pose import Pose, clamp

_MOST_NODES = 1 << 15
_STRIPES = 4  # a frame renews every so many rows
_LOOKS = 12  # nodes along a box's side that are compared


class Background(Record):
    step: int  # pixels between nodes
    rows: int
    columns: int
    frames: int  # since it was last cleared
    grey: Annotated[np.ndarray, np.uint8, _MOST_NODES]
    levels: Annotated[np.ndarray, np.uint8, _MOST_NODES]
    age: Annotated[np.ndarray, np.uint8, _MOST_NODES]


def size_background(background: Background, width: int, height: int) -> None:
    step = math.ceil(math.sqrt(width * height / _MOST_NODES))
    while math.ceil(width / step) * math.ceil(height / step) > _MOST_NODES:
        step += 1
    background.step, background.rows, background.columns = step, math.ceil(height / step), math.ceil(width / step)


@routine
def keep_background(background: Background, picture: PixelView, covered: Doubles2) -> None:
    """Learn from a frame, except in the `covered` boxes: rows of x, y, w and h, in nodes."""
    shape, stripe = (background.rows, background.columns), background.frames % _STRIPES
    grey, age = shaped(background.grey, shape), shaped(background.age, shape)
    if not background.frames:
        for i in range(_MOST_NODES):
            background.age[i] = 0
    background.frames += 1
    memory, stride = array_at(picture.address, picture.length, np.uint8), background.step * picture.column_step
    for row in range(stripe, shape[0], _STRIPES):
        start = picture.origin + row * background.step * picture.row_step + picture.channel_step
        if picture.depth == 1:
            for column in range(shape[1]):
                grey[row, column] = memory[np.uint64(start + column * stride)]
        else:
            for column in range(shape[1]):
                grey[row, column] = int(_level(background, picture, row, column))
    update_background(grey, shaped(background.levels, shape), age, covered, stripe, _STRIPES)


@routine
def forget_background(background: Background, box: Pose) -> None:
    """What is in this box is a target, however long it has been there."""
    left, top, right, bottom = _nodes(background, box)
    for row in range(top, bottom):
        for column in range(left, right):
            background.age[row * background.columns + column] = 0


@routine
def sameness(background: Background, picture: PixelView, box: Pose, deviation: float) -> float:
    """From 0 to 1: how far a box shows what has always been there, for a target that stands out by `deviation`."""
    if not background.frames:
        return 0.0
    left, top, right, bottom = _nodes(background, box)
    count = known = change = 1e-9
    for row in range(top, bottom, (bottom - top) // _LOOKS + 1):
        for column in range(left, right, (right - left) // _LOOKS + 1):
            node = row * background.columns + column
            weight = lesser(background.age[node] / (SETTLED / _STRIPES), 1.0)
            count, known = count + 1, known + weight
            change += weight * abs(_level(background, picture, row, column) - background.levels[node])
    return known / greater(count, 1.0) / (1 + (2 * change / known / (deviation + 1)) ** 2)


@subroutine
def _nodes(background: Background, box: Pose) -> tuple[int, int, int, int]:
    step, columns, rows = background.step, float(background.columns), float(background.rows)
    left, right = (
        clamp((box.x - box.w / 2) / step + 0.5, 0.0, columns),
        clamp((box.x + box.w / 2) / step + 0.5, 0.0, columns),
    )
    top, bottom = clamp((box.y - box.h / 2) / step + 0.5, 0.0, rows), clamp((box.y + box.h / 2) / step + 0.5, 0.0, rows)
    return int(left), int(top), int(right), int(bottom)


@subroutine
def _level(background: Background, picture: PixelView, row: int, column: int) -> float:
    """The green of a node's pixel, which stands for its grey."""
    at = (
        picture.origin
        + (row * picture.row_step + column * picture.column_step) * background.step
        + picture.channel_step
    )
    return clamp((level_at(picture, at) - picture.black) * picture.gain, 0.0, 255.0)
