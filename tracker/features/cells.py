"""Gradient and colour features on a grid of 4 px cells, reduced to CHANNELS numbers a cell."""

import math
from typing import Annotated

import numpy as np

from sketchtrack.compiled import helper, subroutine
from sketchtrack.kernels.lanes import LANES, lane_array, lesser, load, splat, store, swap_halves, total
from sketchtrack.kernels.linking import routine
from sketchtrack.kernels.records import Floats2, Floats3, Record, shaped

MOST_CELLS = 64  # along a window's side
CELL = 4
CHANNELS = LANES  # of a described cell; kernels hold one as a single vector
ORIENTATIONS = LANES  # bins of a gradient histogram, likewise
RAW_CHANNELS = 48
# Orientations with and without sign; brightness, red-green and yellow-blue; nearness to each colour of a palette.
SIGNED, UNSIGNED, OPPONENTS, PALETTE = slice(0, 16), slice(16, 24), slice(24, 27), slice(32, 48)
_DIRECTIONS = 128


@helper
def window_side(cells: int) -> int:
    """Pixels needed for a row of cells: each pools the 8 px round its centre."""
    return CELL * (cells + 1)


def _orientation_table() -> np.ndarray:
    """Each direction's share in the 16 bins. Rows step evenly round a diamond, which spares an arctangent."""
    turn = (np.arange(_DIRECTIONS + 1) + 0.5) * 4 / _DIRECTIONS
    x, y = np.abs(turn - 2) - 1, np.abs((turn - 1) % 4 - 2) - 1
    apart = (np.arctan2(y, x)[:, None] / (2 * np.pi) - np.arange(ORIENTATIONS) / ORIENTATIONS + 0.5) % 1 - 0.5
    table = lane_array(_DIRECTIONS + 1)
    table[:] = np.maximum(1 - ORIENTATIONS * np.abs(apart), 0)
    return table


def _palette() -> np.ndarray:
    """Four greys, and six hues in a dark and a light shade, as rows of brightness, red-green and yellow-blue."""
    greys = [(level, 0.0, 0.0) for level in (0.1, 0.37, 0.63, 0.9)]
    hues = np.arange(12) * np.pi / 6
    colours = np.c_[np.tile((0.3, 0.6), 6), 0.4 * np.cos(hues), 0.4 * np.sin(hues)]
    return np.ascontiguousarray(np.r_[greys, colours].T, np.float32)


_ORIENTATION_TABLE = _orientation_table()
_PALETTE = _palette()
_GRADIENT_FLOOR = 4.0  # keeps noise in flat regions from being stretched into edges
_GRADIENT_CLIP = 0.2
_LIGHT_FLOOR = 30.0  # the same for colour in the dark
_PALETTE_BLUR = 0.06


MOST_SAMPLES = window_side(MOST_CELLS) ** 2


class Channels(Record):
    """How a cell's channels are made. The tables are here, and not constants, so that they are aligned."""

    projection: Annotated[np.ndarray, np.float32, RAW_CHANNELS, CHANNELS]
    orientations: Annotated[np.ndarray, np.float32, _DIRECTIONS + 1, ORIENTATIONS]
    palette: Annotated[np.ndarray, np.float32, 3, LANES]


class Describing(Record):
    magnitudes: Annotated[np.ndarray, np.float32, MOST_SAMPLES]
    directions: Annotated[np.ndarray, np.uint8, MOST_SAMPLES]
    histograms: Annotated[np.ndarray, np.float32, (MOST_CELLS + 2) ** 2, ORIENTATIONS]
    norms: Annotated[np.ndarray, np.float32, 2, (MOST_CELLS + 2) ** 2]
    colours: Annotated[np.ndarray, np.float32, 3, window_side(MOST_CELLS)]
    raw: Annotated[np.ndarray, np.float32, MOST_CELLS, RAW_CHANNELS]


def set_projection(channels: Channels, projection: np.ndarray) -> None:
    channels.projection, channels.orientations, channels.palette = projection, _ORIENTATION_TABLE, _PALETTE


@routine
def describe(planes: Floats3, channels: Channels, mean: Floats2, out: Floats3, work: Describing) -> None:
    """Fill out (rows, columns, CHANNELS) with a window's raw cells @ projection − mean (1, CHANNELS)."""
    rows, columns, width = out.shape[0], out.shape[1], planes.shape[2]
    flat, magnitudes = shaped(planes, (3, planes.shape[1] * width)), shaped(work.magnitudes, (planes.shape[1] * width,))
    histograms = shaped(work.histograms, (rows + 2, columns + 2, ORIENTATIONS))
    raw, sums = shaped(work.raw, (columns, RAW_CHANNELS // LANES, LANES)), shaped(work.colours, (3, width))
    _gradients(flat, width, magnitudes, work.directions)
    _pool(magnitudes, work.directions, channels.orientations, histograms)
    _block_norms(histograms, work.norms)
    for row in range(rows):
        _normalise(histograms, work.norms, row, raw)
        _colours(flat, row, channels.palette, sums, raw)
        _project(shaped(raw, (columns, RAW_CHANNELS)), channels.projection, mean, out[row])


@subroutine
def _gradients(planes: np.ndarray, width: int, magnitudes: np.ndarray, directions: np.ndarray) -> None:
    """Length and direction of the gradient in whichever colour plane has the strongest."""
    left, right, below, middle = np.uint64(width - 1), np.uint64(width + 1), np.uint64(2 * width), np.uint64(width)
    for index in range(len(magnitudes) - 2 * width):
        i = np.uint64(index)
        x = y = energy = np.float32(0)
        for channel in range(3):
            dx, dy = (
                planes[channel, i + right] - planes[channel, i + left],
                planes[channel, i + below] - planes[channel, i],
            )
            strength = dx * dx + dy * dy
            if strength > energy:
                x, y, energy = dx, dy, strength
        along = x / (abs(x) + abs(y) + np.float32(1e-6))
        turn = np.float32(1) - along if y >= 0 else np.float32(3) + along
        magnitudes[i + middle] = math.sqrt(energy)
        directions[i + middle] = np.uint8(np.int32(turn * np.float32(_DIRECTIONS / 4)))
    for start in range(0, len(magnitudes), width):  # the flat loop wrapped round these
        magnitudes[start] = magnitudes[start + width - 1] = 0
    for column in range(width):
        magnitudes[column] = magnitudes[len(magnitudes) - width + column] = 0


@subroutine
def _pool(magnitudes: np.ndarray, directions: np.ndarray, table: np.ndarray, histograms: np.ndarray) -> None:
    """Share each 4x4 block's gradients bilinearly among the four cells whose centres are its corners."""
    last = histograms.shape[1] - 1
    for column in range(last + 1):
        store(histograms, (0, column), splat(0))
    for row in range(histograms.shape[0] - 1):
        upper_carry = lower_carry = splat(0)
        for column in range(last):
            whole = to_right = to_lower = to_both = splat(0)
            for v in range(CELL):
                line = line_right = splat(0)
                for u in range(CELL):
                    at = np.uint64(CELL * ((CELL * row + v) * last + column) + u)
                    vote = load(table, (directions[at],)) * magnitudes[at]
                    line, line_right = line + vote, line_right + vote * ((u + 0.5) / CELL)
                whole, to_right = whole + line, to_right + line_right
                to_lower, to_both = to_lower + line * ((v + 0.5) / CELL), to_both + line_right * ((v + 0.5) / CELL)
            upper_left = whole - to_right - to_lower + to_both
            store(histograms, (row, column), load(histograms, (row, column)) + upper_carry + upper_left)
            store(histograms, (row + 1, column), lower_carry + to_lower - to_both)
            upper_carry, lower_carry = to_right - to_both, to_both
        store(histograms, (row, last), load(histograms, (row, last)) + upper_carry)
        store(histograms, (row + 1, last), lower_carry)


@subroutine
def _block_norms(histograms: np.ndarray, norms: np.ndarray) -> None:
    """norms[0]: each cell's energy. norms[1]: one over the norm of the 2x2 block of which it is the top left."""
    rows, columns = histograms.shape[0], histograms.shape[1]
    for row in range(rows):
        for column in range(columns):
            signed = load(histograms, (row, column))
            unsigned = signed + swap_halves(signed)
            norms[0, np.uint64(row * columns + column)] = total(unsigned * unsigned)
    floor, down, one = np.float32(_GRADIENT_FLOOR * _GRADIENT_FLOOR), np.uint64(columns), np.uint64(1)
    for index in range((rows - 1) * columns - 1):
        i = np.uint64(index)
        energy = (norms[0, i] + norms[0, i + one] + norms[0, i + down] + norms[0, i + down + one]) * np.float32(0.5)
        norms[1, i] = np.float32(1) / math.sqrt(energy + floor)


@subroutine
def _normalise(histograms: np.ndarray, norms: np.ndarray, row: int, raw: np.ndarray) -> None:
    """Divide each cell by the norm of each of the four blocks that hold it, clip and average (Felzenszwalb)."""
    for column in range(len(raw)):
        signed = load(histograms, (row + 1, column + 1))
        unsigned = signed + swap_halves(signed)
        signed_sum = unsigned_sum = splat(0)
        for block in range(4):
            scale = norms[1, np.uint64((row + (block >> 1)) * histograms.shape[1] + column + (block & 1))]
            signed_sum = signed_sum + lesser(signed * scale, _GRADIENT_CLIP)
            unsigned_sum = unsigned_sum + lesser(unsigned * scale, _GRADIENT_CLIP)
        store(raw, (column, 0), signed_sum * 0.5)
        store(raw, (column, 1), unsigned_sum * 0.5)


@subroutine
def _colours(planes: np.ndarray, row: int, palette: np.ndarray, sums: np.ndarray, raw: np.ndarray) -> None:
    """Each cell's brightness and opponent colours, and a soft assignment of them to the palette."""
    width = np.uint64(sums.shape[1])
    for channel in range(3):
        for x in range(sums.shape[1]):
            i = np.uint64(CELL * row + CELL // 2) * width + np.uint64(x)
            j = i + width + width
            sums[channel, x] = (
                planes[channel, i] + planes[channel, i + width] + planes[channel, j] + planes[channel, j + width]
            )
    for column in range(len(raw)):
        blue = green = red = np.float32(0)
        for u in range(CELL):
            at = np.uint64(CELL * column + CELL // 2 + u)
            blue, green, red = blue + sums[0, at], green + sums[1, at], red + sums[2, at]
        grey = (blue + green + red) * np.float32(1 / 3)
        per_light = np.float32(1) / (grey + np.float32(_LIGHT_FLOOR * CELL * CELL))
        brightness = grey * np.float32(1 / (255 * CELL * CELL))
        red_green = (red - green) * np.float32(0.707) * per_light
        yellow_blue = (red + green - blue - blue) * np.float32(0.408) * per_light
        raw[column, 1, 8], raw[column, 1, 9], raw[column, 1, 10] = brightness, red_green, yellow_blue
        a, b, c = load(palette, (0,)) - brightness, load(palette, (1,)) - red_green, load(palette, (2,)) - yellow_blue
        nearness = splat(1) / (a * a + b * b + c * c + _PALETTE_BLUR)
        nearness = nearness * nearness
        nearness = nearness * nearness
        store(raw, (column, 2), nearness * (np.float32(1) / total(nearness)))


@subroutine
def _project(raw: np.ndarray, projection: np.ndarray, mean: np.ndarray, out: np.ndarray) -> None:
    """Four cells at a time share each load of the projection. A row has at least four."""
    for start in range(0, len(raw), 4):
        first = lesser(start, len(raw) - 4)
        c0, c1, c2, c3 = np.uint64(first), np.uint64(first + 1), np.uint64(first + 2), np.uint64(first + 3)
        s0 = s1 = s2 = s3 = splat(0) - load(mean, (0,))
        for channel in range(RAW_CHANNELS):
            axes = load(projection, (channel,))
            s0, s1 = s0 + axes * raw[c0, channel], s1 + axes * raw[c1, channel]
            s2, s3 = s2 + axes * raw[c2, channel], s3 + axes * raw[c3, channel]
        store(out, (c0,), s0)
        store(out, (c1,), s1)
        store(out, (c2,), s2)
        store(out, (c3,), s3)
