"""Cut windows of fixed size from a frame, at a cost that depends on neither the frame's size nor the box's."""

import math

import numpy as np

from sketchtrack.compiled import frame_kernel
from sketchtrack.features.scratch import per_thread
from sketchtrack.frames import Pixels
from sketchtrack.lanes import eight_bytes, greater, lesser

Layout = tuple[int, int, int, int, int, int]
_BAND = 1024  # samples taken through each pass at a time, to stay in the cache


def sample_window(
    pixels: Pixels, centre_x: float, centre_y: float, width: float, height: float, out: np.ndarray, angle: float = 0.0
) -> None:
    """Fill out, float32 (3, rows, columns), with the B, G and R planes of a region, as levels 0..255.

    The region is `width` by `height` pixels, turned clockwise by `angle` radians about its centre.
    Sampling is bilinear, the frame's border is repeated, and NaN reads as black.
    """
    sample_windows(pixels, np.array([[centre_x, centre_y, width, height, angle]], float), out[None])


def sample_windows(pixels: Pixels, regions: np.ndarray, out: np.ndarray) -> None:
    """`sample_window` for each row (centre x, centre y, width, height, angle) of regions, into out[row]."""
    layout, columns = pixels[1:7], out.shape[3]
    flat = out.reshape(len(out), 3, -1)
    if pixels.memory.itemsize == 1:
        grid, at, past, words, halves = _band(columns)
        _resample_bytes(pixels.memory, layout, regions, grid, at, past, words, halves, flat)
    else:
        _resample_deep(pixels.memory, layout, pixels.black, pixels.gain, regions, columns, flat)


@per_thread
def _band(columns: int) -> tuple[np.ndarray, ...]:
    """For a band of whole rows: each sample's column and row, its place in memory, its fractions, and its bytes."""
    grid = np.indices((max(_BAND // columns, 1), columns), np.float32).reshape(2, -1)
    count = grid.shape[1]
    words = np.empty((2, count), np.uint64)
    return grid, np.empty(count, np.int64), np.empty((2, count), np.float32), words, words.view(np.uint32)


@frame_kernel
def _resample_bytes(
    memory: np.ndarray,
    layout: Layout,
    regions: np.ndarray,
    grid: np.ndarray,
    at: np.ndarray,
    past: np.ndarray,
    words: np.ndarray,
    halves: np.ndarray,
    out: np.ndarray,
) -> None:
    """Three passes a band: locate, fetch and blend. Only the fetch is scalar, and it takes two pixels a load."""
    origin, row_step, column_step, channel_step, width, height = layout
    columns, samples, band = int(grid[1, len(at) - 1]) + 1, out.shape[2], len(at)
    rows = samples // columns
    right, below = column_step if width > 1 else 0, row_step if height > 1 else 0
    packed = channel_step == 1 and right == 3 and below > 2
    last_x, last_y = np.float32(width - 1), np.float32(height - 1)
    last_left, last_top = np.float32(greater(width - 2, 0)), np.float32(greater(height - 2, 0))
    for window in range(len(regions)):
        cos, sin = math.cos(regions[window, 4]), math.sin(regions[window, 4])
        step_x, step_y = regions[window, 2] / columns, regions[window, 3] / rows
        across_x, across_y = np.float32(cos * step_x), np.float32(sin * step_x)
        down_x, down_y = np.float32(-sin * step_y), np.float32(cos * step_y)
        for start in range(0, samples, band):
            count = lesser(band, samples - start)
            u, v = -step_x * (columns - 1) / 2, step_y * (start // columns - (rows - 1) / 2)
            start_x = np.float32(regions[window, 0] - 0.5 + u * cos - v * sin)
            start_y = np.float32(regions[window, 1] - 0.5 + u * sin + v * cos)
            for i in range(count):
                x = lesser(greater(start_x + grid[1, i] * across_x + grid[0, i] * down_x, 0), last_x)
                y = lesser(greater(start_y + grid[1, i] * across_y + grid[0, i] * down_y, 0), last_y)
                left, top = np.int32(lesser(x, last_left)), np.int32(lesser(y, last_top))
                at[i] = origin + np.int64(top) * np.int32(row_step) + np.int64(left) * np.int32(column_step)
                past[0, i], past[1, i] = x - np.float32(left), y - np.float32(top)
            if packed:
                for i in range(count):  # the lower load starts early, so as not to run off the frame's end
                    words[0, i] = eight_bytes(memory, at[i])
                    words[1, i] = eight_bytes(memory, at[i] + below - 2) >> np.uint64(16)
            else:
                for i in range(2 * count):
                    corner, word = at[i >> 1] + (i & 1) * below, 0
                    for byte in range(6):
                        word |= int(memory[np.uint64(corner + byte // 3 * right + byte % 3 * channel_step)]) << 8 * byte
                    words[i & 1, i >> 1] = word
            for i in range(count):
                a, b, c, d = halves[0, 2 * i], halves[0, 2 * i + 1], halves[1, 2 * i], halves[1, 2 * i + 1]
                x, y, j = past[0, i], past[1, i], np.uint64(start) + np.uint64(i)
                d_share = x * y
                b_share, c_share = x - d_share, y - d_share
                a_share = np.float32(1) - x - c_share
                out[window, 0, j] = (
                    np.float32(np.int32(a & 255)) * a_share
                    + np.float32(np.int32(a >> 24)) * b_share
                    + np.float32(np.int32(c & 255)) * c_share
                    + np.float32(np.int32(c >> 24)) * d_share
                )
                out[window, 1, j] = (
                    np.float32(np.int32(a >> 8 & 255)) * a_share
                    + np.float32(np.int32(b & 255)) * b_share
                    + np.float32(np.int32(c >> 8 & 255)) * c_share
                    + np.float32(np.int32(d & 255)) * d_share
                )
                out[window, 2, j] = (
                    np.float32(np.int32(a >> 16 & 255)) * a_share
                    + np.float32(np.int32(b >> 8 & 255)) * b_share
                    + np.float32(np.int32(c >> 16 & 255)) * c_share
                    + np.float32(np.int32(d >> 8 & 255)) * d_share
                )


@frame_kernel
def _resample_deep(
    memory: np.ndarray, layout: Layout, black: float, gain: float, regions: np.ndarray, columns: int, out: np.ndarray
) -> None:
    origin, row_step, column_step, channel_step, width, height = layout
    right, below = column_step if width > 1 else 0, row_step if height > 1 else 0
    rows = out.shape[2] // columns
    for window in range(len(regions)):
        cos, sin = math.cos(regions[window, 4]), math.sin(regions[window, 4])
        for row in range(rows):
            v = regions[window, 3] / rows * (row - (rows - 1) / 2)
            for column in range(columns):
                u = regions[window, 2] / columns * (column - (columns - 1) / 2)
                x = lesser(greater(regions[window, 0] - 0.5 + u * cos - v * sin, 0.0), width - 1.0)
                y = lesser(greater(regions[window, 1] - 0.5 + u * sin + v * cos, 0.0), height - 1.0)
                left, top = lesser(int(x), greater(width - 2, 0)), lesser(int(y), greater(height - 2, 0))
                x, y, level = x - left, y - top, 0.0
                for channel in range(3):
                    if channel_step or not channel:
                        corner = origin + top * row_step + left * column_step + channel * channel_step
                        upper = memory[corner] * (1 - x) + memory[corner + right] * x
                        lower = memory[corner + below] * (1 - x) + memory[corner + below + right] * x
                        level = lesser(greater((upper * (1 - y) + lower * y - black) * gain, 0.0), 255.0)
                    out[window, channel, row * columns + column] = level
