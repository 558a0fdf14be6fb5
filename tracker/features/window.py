"""Cut windows of fixed size from a frame, at a cost that depends on neither the frame's size nor the box's."""

import math
from typing import Annotated

import numpy as np

from sketchtrack.compiled import subroutine
from sketchtrack.frames import Pixels
from sketchtrack.kernels.lanes import LANES, bytes_from, four_bytes, greater, lesser, load_from, store_at
from sketchtrack.kernels.linking import routine
from sketchtrack.kernels.records import Floats2, Floats3, Record, array_at, shaped
from sketchtrack.kernels.scratch import scratch
from sketchtrack.pose import Pose

_BAND = 1024  # samples taken through each pass at a time, to stay in the cache


class PixelView(Record):
    """`Pixels`, as kernels take them."""

    address: int
    length: int
    depth: int  # bytes a level: uint8, uint16, float32 or float64
    origin: int
    row_step: int
    column_step: int
    channel_step: int
    width: int
    height: int
    black: float
    gain: float


class Sampling(Record):
    """For a band of samples: each one's place in memory, its fractions of a pixel, and its four pixels' bytes."""

    at: Annotated[np.ndarray, np.int64, _BAND]
    past: Annotated[np.ndarray, np.float32, 2, _BAND]
    corners: Annotated[np.ndarray, np.uint32, 4, _BAND]


def picture_fields(pixels: Pixels) -> tuple:
    """To assign to a `PixelView`, which is good for as long as the pixels live."""
    memory = pixels.memory
    return memory.ctypes.data, memory.size, memory.itemsize, *pixels[1:]


def picture_of(pixels: Pixels) -> PixelView:
    return np.array([picture_fields(pixels)], PixelView.dtype)[0]


def sample_window(
    pixels: Pixels, centre_x: float, centre_y: float, width: float, height: float, out: np.ndarray, angle: float = 0.0
) -> None:
    """`resample`, for Python."""
    resample(picture_of(pixels), Pose(*map(float, (centre_x, centre_y, width, height, angle))), out, scratch(Sampling))


@routine
def resample(picture: PixelView, window: Pose, out: Floats3, work: Sampling) -> None:
    """Fill out (3, rows, columns) with the B, G and R planes of a window, as levels 0..255.

    Sampling is bilinear, the frame's border is repeated, and NaN reads as black. A band takes three passes: locate,
    fetch and blend. Only the fetch is scalar.
    """
    rows, columns = out.shape[1], out.shape[2]
    planes = shaped(out, (3, rows * columns))
    for each in range(0, rows * columns, _BAND):
        start = greater(lesser(each, rows * columns - LANES), 0)
        count = lesser(_BAND, rows * columns - start)
        _locate(picture, window, rows, columns, start, count, work)
        if picture.depth == 1 and count >= LANES:
            _fetch(picture, count, work)
            _blend(start, count, work, planes)
        else:
            _blend_deep(picture, start, count, work, planes)


@subroutine
def level_at(picture: PixelView, at: int) -> float:
    """One value of any depth, as it is stored."""
    if picture.depth == 1:
        return float(array_at(picture.address, picture.length, np.uint8)[at])
    if picture.depth == 2:
        return float(array_at(picture.address, picture.length, np.uint16)[at])
    if picture.depth == 4:
        return float(array_at(picture.address, picture.length, np.float32)[at])
    return array_at(picture.address, picture.length, np.float64)[at]


@subroutine
def _locate(picture: PixelView, window: Pose, rows: int, columns: int, start: int, count: int, work: Sampling) -> None:
    cos, sin, step_x, step_y = math.cos(window.angle), math.sin(window.angle), window.w / columns, window.h / rows
    across_x, across_y = np.float32(cos * step_x), np.float32(sin * step_x)
    down_x, down_y = np.float32(-sin * step_y), np.float32(cos * step_y)
    u, v = -step_x * (columns - 1) / 2, step_y * (start // columns - (rows - 1) / 2)
    start_x, start_y = np.float32(window.x - 0.5 + u * cos - v * sin), np.float32(window.y - 0.5 + u * sin + v * cos)
    last_x, last_y = np.float32(picture.width - 1), np.float32(picture.height - 1)
    last_left, last_top = np.float32(greater(picture.width - 2, 0)), np.float32(greater(picture.height - 2, 0))
    origin, row_step, column_step = picture.origin, np.int32(picture.row_step), np.int32(picture.column_step)
    first, across, per_row = np.float32(start % columns), np.float32(columns), np.float32(1 / columns)
    at, past = work.at, work.past
    for i in range(count):
        index = first + np.float32(np.int32(i))
        row = np.float32(np.int32((index + np.float32(0.5)) * per_row))
        column = index - row * across
        x = lesser(greater(start_x + column * across_x + row * down_x, 0), last_x)
        y = lesser(greater(start_y + column * across_y + row * down_y, 0), last_y)
        left, top = np.int32(lesser(x, last_left)), np.int32(lesser(y, last_top))
        at[i] = origin + np.int64(top) * row_step + np.int64(left) * column_step
        past[0, i], past[1, i] = x - np.float32(left), y - np.float32(top)


@subroutine
def _fetch(picture: PixelView, count: int, work: Sampling) -> None:
    memory, at, corners = array_at(picture.address, picture.length, np.uint8), work.at, work.corners
    right, below = picture.column_step * (picture.width > 1), picture.row_step * (picture.height > 1)
    channel_step = picture.channel_step
    if channel_step == 1 and right >= 3 and below >= 3:
        for i in range(count):  # the right-hand loads start a byte early, so as not to run off the frame's end
            upper, lower = at[i], at[i] + below
            corners[0, i], corners[1, i] = four_bytes(memory, upper), four_bytes(memory, upper + right - 1)
            corners[2, i], corners[3, i] = four_bytes(memory, lower), four_bytes(memory, lower + right - 1)
    else:
        for corner in range(4):
            offset, early = (corner & 1) * right + (corner >> 1) * below, 8 * (corner & 1)
            for i in range(count):
                first = at[i] + offset
                green, red = memory[np.uint64(first + channel_step)], memory[np.uint64(first + 2 * channel_step)]
                corners[corner, i] = (int(memory[np.uint64(first)]) | int(green) << 8 | int(red) << 16) << early


@subroutine
def _blend(start: int, count: int, work: Sampling, out: np.ndarray) -> None:
    """The last vector may overlap the one before."""
    corners, across, down = work.corners, work.past[0], work.past[1]
    for each in range(0, count, LANES):
        i = lesser(each, count - LANES)
        x, y = load_from(across, i), load_from(down, i)
        for channel in range(3):
            a, b = bytes_from(corners[0], i, channel), bytes_from(corners[1], i, channel + 1)
            c, d = bytes_from(corners[2], i, channel), bytes_from(corners[3], i, channel + 1)
            upper, lower = a + (b - a) * x, c + (d - c) * x
            store_at(out[channel], start + i, upper + (lower - upper) * y)


@routine
def _blend_deep(picture: PixelView, start: int, count: int, work: Sampling, out: Floats2) -> None:
    right, below = picture.column_step * (picture.width > 1), picture.row_step * (picture.height > 1)
    for i in range(count):
        x, y, level = work.past[0, i], work.past[1, i], 0.0
        for channel in range(3):
            if picture.channel_step or not channel:
                corner = work.at[i] + channel * picture.channel_step
                upper = level_at(picture, corner) * (1 - x) + level_at(picture, corner + right) * x
                lower = level_at(picture, corner + below) * (1 - x) + level_at(picture, corner + below + right) * x
                level = lesser(greater((upper * (1 - y) + lower * y - picture.black) * picture.gain, 0.0), 255.0)
            out[channel, start + i] = level
