"""Cut windows of fixed size from a frame, at a cost that depends on neither the frame's size nor the box's."""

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
    layout: Layout, region: np.ndarray, first_row: int, rows: int, columns: int, at: np.ndarray, fractions: np.ndarray
) -> None:
    """Fill `at` with each sample's top-left neighbour in memory, and `fractions` with its distance from it."""
    origin, row_step, column_step, _, width, height = layout
    cos, sin = np.cos(region[4]), np.sin(region[4])
    step_x, step_y = region[2] / columns, region[3] / rows
    across_x, across_y = np.float32(cos * step_x), np.float32(sin * step_x)
    zero, last_x, last_y = np.float32(0), np.float32(width - 1), np.float32(height - 1)
    last_left, last_top = np.int32(max(width - 2, 0)), np.int32(max(height - 2, 0))
    for row in range(min(at.size // columns, rows - first_row)):
        u, v = -step_x * (columns - 1) / 2, step_y * (first_row + row - (rows - 1) / 2)
        start_x = np.float32(region[0] - 0.5 + u * cos - v * sin)
        start_y = np.float32(region[1] - 0.5 + u * sin + v * cos)
        for column in range(columns):
            x, y = start_x + np.float32(column) * across_x, start_y + np.float32(column) * across_y
            x, y = min(x, last_x) if x > zero else zero, min(y, last_y) if y > zero else zero
            left, top = min(np.int32(x), last_left), min(np.int32(y), last_top)
            sample = np.uint64(row * columns + column)
            at[sample] = origin + top * row_step + left * column_step
            fractions[0, sample], fractions[1, sample] = x - np.float32(left), y - np.float32(top)


@kernel
def _word(memory: np.ndarray, at: int, step: int) -> np.uint32:
    """Three bytes `step` apart, lowest first."""
    return np.uint32(memory[at] | memory[at + step] << 8 | memory[at + 2 * step] << 16)


@kernel
def _adjacent_word(memory: np.ndarray, at: int) -> np.uint32:
    """Four bytes in a row, lowest first, which compiles to a single load."""
    i, one = np.uint64(at), np.uint64(1)
    return np.uint32(memory[i] | memory[i + one] << 8 | memory[i + one + one] << 16 | memory[i + one + one + one] << 24)


@kernel
def _resample_bytes(memory: np.ndarray, layout: Layout, regions: np.ndarray, out: np.ndarray) -> None:
    """Only the fetch is scalar: it packs each neighbour's colour into a word, and the blend then vectorises."""
    _, row_step, column_step, channel_step, width, height = layout
    right, below = column_step if width > 1 else 0, row_step if height > 1 else 0
    rows, columns = out.shape[2:]
    band = max(1, 1024 // columns)
    at, fractions = np.empty(band * columns, np.int64), np.empty((2, band * columns), np.float32)
    words = np.empty((4, band * columns), np.uint32)
    planes = out.reshape(len(out), 3, rows * columns)
    for window in range(len(regions)):
        for first_row in range(0, rows, band):
            _locate(layout, regions[window], first_row, rows, columns, at, fractions)
            count = min(band, rows - first_row) * columns
            if channel_step == 1 and right >= 3:
                for i in range(count):
                    words[0, i] = _adjacent_word(memory, at[i])
                    words[1, i] = _adjacent_word(memory, at[i] + right - 1) >> 8
                    words[2, i] = _adjacent_word(memory, at[i] + below)
                    words[3, i] = _adjacent_word(memory, at[i] + below + right - 1) >> 8
            else:
                for i in range(count):
                    for corner, offset in enumerate((0, right, below, below + right)):
                        words[corner, i] = _word(memory, at[i] + offset, channel_step)
            for channel in range(3):
                plane, shift = planes[window, channel, first_row * columns :], np.uint32(8 * channel)
                for i in range(count):
                    a, b = np.float32(np.uint8(words[0, i] >> shift)), np.float32(np.uint8(words[1, i] >> shift))
                    c, d = np.float32(np.uint8(words[2, i] >> shift)), np.float32(np.uint8(words[3, i] >> shift))
                    upper, lower = a + (b - a) * fractions[0, i], c + (d - c) * fractions[0, i]
                    plane[i] = min(max(upper + (lower - upper) * fractions[1, i], np.float32(0)), np.float32(255))


@kernel
def _resample_deep(
    memory: np.ndarray, layout: Layout, black: float, gain: float, regions: np.ndarray, out: np.ndarray
) -> None:
    _, row_step, column_step, channel_step, width, height = layout
    right, below = column_step if width > 1 else 0, row_step if height > 1 else 0
    rows, columns = out.shape[2:]
    at, fractions = np.empty(columns, np.int64), np.empty((2, columns), np.float32)
    for window in range(len(regions)):
        for row in range(rows):
            _locate(layout, regions[window], row, rows, columns, at, fractions)
            for column in range(columns):
                x, y = np.float64(fractions[0, column]), np.float64(fractions[1, column])
                for channel in range(3):
                    corner = at[column] + channel * channel_step
                    upper = memory[corner] * (1 - x) + memory[corner + right] * x
                    lower = memory[corner + below] * (1 - x) + memory[corner + below + right] * x
                    level = (upper * (1 - y) + lower * y - black) * gain
                    out[window, channel, row, column] = min(level, 255.0) if level > 0 else 0.0
