"""Cut windows of fixed size from a frame, at a cost that depends on neither the frame's size nor the box's."""

import math

import numpy as np

from sketchtrack.compiled import kernel
from sketchtrack.frames import Pixels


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
    layout = pixels.origin, pixels.row_step, pixels.column_step, pixels.channel_step, pixels.width, pixels.height
    if pixels.memory.itemsize == 1:
        _resample_bytes(pixels.memory, layout, regions, out)
    else:
        _resample_deep(pixels.memory, layout, pixels.black, pixels.gain, regions, out)


Layout = tuple[int, int, int, int, int, int]


@kernel
def _locate(
    layout: Layout, region: np.ndarray, first_row: int, rows: int, ramp: np.ndarray, at: np.ndarray, past: np.ndarray
) -> None:
    """Fill `at` with each sample's top-left neighbour in memory, and `past` (2, n) with its distance from it.

    `ramp` counts the columns in float32, and steps are cut to 32 bits, because only then does the loop vectorise.
    """
    origin, row_step, column_step, _, width, height = layout
    columns = len(ramp)
    cos, sin = math.cos(region[4]), math.sin(region[4])
    step_x, step_y = region[2] / columns, region[3] / rows
    across_x, across_y = np.float32(cos * step_x), np.float32(sin * step_x)
    zero, last_x, last_y = np.float32(0), np.float32(width - 1), np.float32(height - 1)
    last_left, last_top = np.float32(max(width - 2, 0)), np.float32(max(height - 2, 0))
    for row in range(min(len(at) // columns, rows - first_row)):
        u, v = -step_x * (columns - 1) / 2, step_y * (first_row + row - (rows - 1) / 2)
        start_x = np.float32(region[0] - 0.5 + u * cos - v * sin)
        start_y = np.float32(region[1] - 0.5 + u * sin + v * cos)
        for column in range(columns):
            x, y = start_x + ramp[column] * across_x, start_y + ramp[column] * across_y
            x, y = x if x > zero else zero, y if y > zero else zero
            x, y = x if x < last_x else last_x, y if y < last_y else last_y
            left, top = np.int32(x if x < last_left else last_left), np.int32(y if y < last_top else last_top)
            sample = np.uint64(row * columns + column)
            at[sample] = origin + top * np.int32(row_step) + left * np.int32(column_step)
            past[0, sample], past[1, sample] = x - np.float32(left), y - np.float32(top)


@kernel
def _ramp(columns: int) -> np.ndarray:
    ramp = np.empty(columns, np.float32)
    for column in range(columns):
        ramp[column] = column
    return ramp


@kernel
def _word(memory: np.ndarray, at: int) -> np.uint32:
    """Four bytes in a row, lowest first, which compiles to a single load."""
    i, one = np.uint64(at), np.uint64(1)
    return np.uint32(memory[i] | memory[i + one] << 8 | memory[i + one + one] << 16 | memory[i + one + one + one] << 24)


@kernel
def _fetch(memory: np.ndarray, layout: Layout, at: np.ndarray, words: np.ndarray) -> None:
    """Pack the colour of each sample's four neighbours into a word each: the right-hand ones in its upper bytes."""
    _, row_step, column_step, channel_step, width, height = layout
    right, below = column_step if width > 1 else 0, row_step if height > 1 else 0
    if channel_step == 1 and right >= 3:
        for i in range(len(at)):
            start = at[i]
            words[0, i] = _word(memory, start)
            words[1, i] = _word(memory, start + right - 1)
            words[2, i] = _word(memory, start + below)
            words[3, i] = _word(memory, start + below + right - 1)
        return
    for corner in range(4):
        for i in range(len(at)):
            blue = at[i] + corner % 2 * right + corner // 2 * below
            green, red = np.uint64(blue + channel_step), np.uint64(blue + 2 * channel_step)
            words[corner, i] = (memory[np.uint64(blue)] | memory[green] << 8 | memory[red] << 16) << corner % 2 * 8


@kernel
def _mix(a: int, b: int, c: int, d: int, shift: int, x: float, y: float) -> float:
    """The bilinear blend of one colour of four words."""
    top, bottom = np.float32(np.int32(a >> shift & 255)), np.float32(np.int32(c >> shift & 255))
    top += (np.float32(np.int32(b >> shift + 8 & 255)) - top) * x
    bottom += (np.float32(np.int32(d >> shift + 8 & 255)) - bottom) * x
    return top + (bottom - top) * y  # type: ignore[return-value]


@kernel
def _blend(
    words: np.ndarray, past: np.ndarray, count: int, blue: np.ndarray, green: np.ndarray, red: np.ndarray
) -> None:
    for i in range(count):
        a, b, c, d, x, y = words[0, i], words[1, i], words[2, i], words[3, i], past[0, i], past[1, i]
        blue[i], green[i], red[i] = _mix(a, b, c, d, 0, x, y), _mix(a, b, c, d, 8, x, y), _mix(a, b, c, d, 16, x, y)


@kernel
def _resample_bytes(memory: np.ndarray, layout: Layout, regions: np.ndarray, out: np.ndarray) -> None:
    """A band of rows at a time, to stay in the cache. Of the three passes only the fetch is scalar."""
    rows, columns = out.shape[2:]
    band, ramp = max(1, 700 // columns), _ramp(columns)
    at, past = np.empty(band * columns, np.int64), np.empty((2, band * columns), np.float32)
    words = np.empty((4, band * columns), np.uint32)
    for window in range(len(regions)):
        planes = out[window].reshape(3, rows * columns)
        for first_row in range(0, rows, band):
            start, count = first_row * columns, min(band, rows - first_row) * columns
            _locate(layout, regions[window], first_row, rows, ramp, at, past)
            _fetch(memory, layout, at[:count], words)
            _blend(words, past, count, planes[0, start:], planes[1, start:], planes[2, start:])


@kernel
def _resample_deep(
    memory: np.ndarray, layout: Layout, black: float, gain: float, regions: np.ndarray, out: np.ndarray
) -> None:
    _, row_step, column_step, channel_step, width, height = layout
    right, below = column_step if width > 1 else 0, row_step if height > 1 else 0
    rows, columns = out.shape[2:]
    ramp, at, past = _ramp(columns), np.empty(columns, np.int64), np.empty((2, columns), np.float32)
    for window in range(len(regions)):
        for row in range(rows):
            _locate(layout, regions[window], row, rows, ramp, at, past)
            for column in range(columns):
                x, y = np.float64(past[0, column]), np.float64(past[1, column])
                for channel in range(3):
                    corner = at[column] + channel * channel_step
                    upper = memory[corner] * (1 - x) + memory[corner + right] * x
                    lower = memory[corner + below] * (1 - x) + memory[corner + below + right] * x
                    level = (upper * (1 - y) + lower * y - black) * gain
                    out[window, channel, row, column] = min(level, 255.0) if level > 0 else 0.0
