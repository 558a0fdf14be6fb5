"""Kernels that part a square patch into target and background, and read a box from the result.

A pixel is the target's by three cues: its colour, the barrier between it and the patch's border (Strand et al.'s
minimum barrier distance, along straight lines), and its place. Arrays are flat, with SIDE pixels a row.
"""

import math
from typing import Annotated

import numpy as np

from sketchtrack.compiled import subroutine
from sketchtrack.features.colour import BINS, Quantiser, colour_bin
from sketchtrack.kernels.lanes import LANES, greater, lesser, load, splat, store
from sketchtrack.kernels.linking import routine
from sketchtrack.kernels.records import Doubles2, Floats1, Record, shaped

SIDE = 64
_AREA = SIDE * SIDE
_RING = 1.15  # pixels further out than this many half-sizes are the surroundings
_RARE = 3e-4  # a colour's share below which it says little
_NOISE = 3.0  # a barrier this low is noise, in levels summed over the channels
_SEED = 0.5  # the target is whatever is connected to pixels this near the middle, as a squared radius
_CUE_WEIGHT = 2.2  # of each cue in a pixel's log-odds, and the most that a row or column can say
_PLACE = 0.2  # the most that its place can say for a pixel
_SHARPNESS, _DEVIATION = 20.0, 0.2  # of an edge's likelihood, and of its prior as a share of the box's side
# What `segment` reports, by index.
LEFT, RIGHT, TOP, BOTTOM, BARRIER, COLOUR, CLUTTER, AREA = range(8)


class Segmenting(Record):
    planes: Annotated[np.ndarray, np.float32, 2, 3, SIDE, SIDE]  # the patch, and its transpose
    barriers: Annotated[np.ndarray, np.float32, 2, _AREA]
    bins: Annotated[np.ndarray, np.uint16, _AREA]
    counts: Annotated[np.ndarray, np.float32, BINS]
    maps: Annotated[np.ndarray, np.float32, 4, _AREA]
    labels: Annotated[np.ndarray, np.uint8, _AREA]
    stack: Annotated[np.ndarray, np.uint16, _AREA]
    profiles: Annotated[np.ndarray, np.float32, 2, SIDE]
    out: Annotated[np.ndarray, float, AREA + 1]


@routine
def segment(
    histogram: Floats1, quantiser: Quantiser, half_width: float, half_height: float, others: Doubles2, work: Segmenting
) -> None:
    """Measure the object in a box in the middle of `work.planes[0]`, into `work.out`.

    `histogram` is of the target's colours; `others` are other targets' boxes, as rows (left, right, top, bottom).
    """
    planes, bins, maps, out = work.planes, work.bins, work.maps, work.out
    for channel in range(3):
        for y in range(SIDE):
            for x in range(SIDE):
                planes[1, channel, y, x] = planes[0, channel, x, y]
    strips = SIDE // LANES
    _sweep_barriers(shaped(planes, (2, 3, SIDE, strips, LANES)), shaped(work.barriers, (2, SIDE, strips, LANES)))
    flat, black, gain = shaped(planes, (3, _AREA)), np.float32(quantiser.black), np.float32(quantiser.gain)
    for i in range(_AREA):
        bins[i] = colour_bin(flat[0, i], flat[1, i], flat[2, i], black, gain)
    _log_odds(work.barriers, bins, histogram, (half_width, half_height), work.counts, maps, out)
    for other in range(len(others)):
        for y in range(greater(int(others[other, 2]), 0), lesser(int(others[other, 3]), SIDE)):
            for x in range(greater(int(others[other, 0]), 0), lesser(int(others[other, 1]), SIDE)):
                if maps[2, y * SIDE + x] > 1:
                    maps[0, y * SIDE + x] = lesser(maps[0, y * SIDE + x], 0)
    _connect(maps, work.labels, work.stack, work.profiles, out)
    for edge in range(4):
        out[edge] = _edge(work.profiles, edge >> 1, 2 * (edge & 1) - 1, half_height if edge >> 1 else half_width)


@subroutine
def _sweep_barriers(stacked: np.ndarray, barriers: np.ndarray) -> None:
    """For a picture and its transpose: the lesser range of levels on the way to each pixel, from above or below."""
    for turned in range(2):
        for strip in range(SIDE // LANES):
            for backwards in range(2):
                low0 = low1 = low2 = splat(255)
                high0 = high1 = high2 = splat(0)
                for step in range(SIDE):
                    y = SIDE - 1 - step if backwards else step
                    a, b = load(stacked, (turned, 0, y, strip)), load(stacked, (turned, 1, y, strip))
                    c = load(stacked, (turned, 2, y, strip))
                    low0, low1, low2 = lesser(low0, a), lesser(low1, b), lesser(low2, c)
                    high0, high1, high2 = greater(high0, a), greater(high1, b), greater(high2, c)
                    barrier = (high0 - low0) + (high1 - low1) + (high2 - low2)
                    if backwards:
                        barrier = lesser(barrier, load(barriers, (turned, y, strip)))
                    store(barriers, (turned, y, strip), barrier)


@subroutine
def _log_odds(
    barriers: np.ndarray,
    bins: np.ndarray,
    histogram: np.ndarray,
    half_size: tuple[float, float],
    counts: np.ndarray,
    maps: np.ndarray,
    out: np.ndarray,
) -> None:
    """maps[0]: each pixel's log-odds, blurred. maps[2] and [3]: how far out it is, by the box and by its ellipse."""
    one, middle = np.float32(1), np.float32((SIDE - 1) / 2)
    per_x, per_y, ring = np.float32(1 / half_size[0]), np.float32(1 / half_size[1]), np.float32(_RING)
    inside = outside = np.float32(1e-6)
    own = around = np.float32(0)
    for i in range(_AREA):
        u, v = (np.float32(i & SIDE - 1) - middle) * per_x, (np.float32(i // SIDE) - middle) * per_y
        maps[2, i], maps[3, i] = greater(abs(u), abs(v)), u * u + v * v
    for i in range(BINS):
        counts[i] = 0
    for i in range(_AREA):
        barriers[0, i] = lesser(barriers[0, i], barriers[1, np.uint64((i & SIDE - 1) * SIDE + i // SIDE)]) + np.float32(
            _NOISE
        )
        if i & 1 == i // SIDE & 1:
            counts[bins[i]] += np.float32(maps[2, i] > ring)
    for i in range(_AREA):
        weight, beyond = greater(one - maps[3, i], 0), np.float32(maps[2, i] > ring)
        inside, own = inside + weight, own + weight * barriers[0, i]
        outside, around = outside + beyond, around + beyond * barriers[0, i]
    own, around = own / inside + np.float32(1e-3), around / outside + np.float32(1e-3)
    threshold, per_count = own * around, np.float32(2) / outside
    out[BARRIER] = math.log(own / around)
    for i in range(BINS):
        share = counts[i] * per_count
        counts[i] = (histogram[i] - share) / (histogram[i] + share + np.float32(2 * _RARE))
    for i in range(_AREA):
        maps[0, i] = counts[bins[i]]
    own = around = np.float32(0)
    for i in range(_AREA):
        colour, squared = maps[0, i], barriers[0, i] * barriers[0, i]
        own, around = own + greater(one - maps[3, i], 0) * colour, around + np.float32(maps[2, i] > ring) * colour
        place = lesser(greater(one - maps[2, i], -1) - np.float32(_PLACE / 2), _PLACE)
        maps[0, i] = maps[1, i] = np.float32(_CUE_WEIGHT) * (
            colour + (squared - threshold) / (squared + threshold) + place
        )
    out[COLOUR] = own / inside - around / outside
    for axis in range(2):
        step = np.uint64(SIDE if axis else 1)
        for index in range(_AREA - 2 * SIDE):
            j = np.uint64(index + SIDE)
            maps[1 - axis, j] = (maps[axis, j - step] + maps[axis, j + step]) * np.float32(0.25) + maps[
                axis, j
            ] * np.float32(0.5)


@subroutine
def _connect(maps: np.ndarray, labels: np.ndarray, stack: np.ndarray, profiles: np.ndarray, out: np.ndarray) -> None:
    """Flood the likely pixels from the middle. Give their count, and the best log-odds in each column and row."""
    for i in range(_AREA):
        labels[i] = maps[0, i] > 0
    for i in range(SIDE):  # a frame of background spares the flood any test of bounds
        labels[i] = labels[i + SIDE] = labels[_AREA - 1 - i] = labels[_AREA - 1 - SIDE - i] = 0
        labels[i * SIDE] = labels[i * SIDE + SIDE - 1] = 0
    likely = count = done = 0
    for i in range(_AREA):
        likely += int(labels[i])
        if labels[i] and maps[3, i] < _SEED:
            labels[i], stack[count] = 2, i
            count += 1
    while done < count:
        at = int(stack[done])
        done += 1
        for way in range(4):
            beside = np.uint64(at + (SIDE if way & 2 else 1) * (2 * (way & 1) - 1))
            if labels[beside] == 1:
                labels[beside], stack[count] = 2, beside
                count += 1
    out[AREA], out[CLUTTER] = count, (likely - count) / (likely + 1)
    for u in range(SIDE):
        profiles[0, u] = -_CUE_WEIGHT
    for v in range(SIDE):
        for u in range(SIDE):
            pixel = np.uint64(v * SIDE + u)
            maps[1, pixel] = maps[0, pixel] if labels[pixel] == 2 else lesser(maps[0, pixel], 0)
            profiles[0, u] = greater(profiles[0, u], maps[1, pixel])
    for v in range(SIDE):
        profiles[1, v] = -_CUE_WEIGHT
    for u in range(SIDE):
        for v in range(SIDE):
            profiles[1, v] = greater(profiles[1, v], maps[1, np.uint64(v * SIDE + u)])


@subroutine
def _edge(profiles: np.ndarray, axis: int, side: int, half: float) -> float:
    """The posterior mean of one edge: lines within it should be likely, and it should be near where it was."""
    summed = weights = moment = 0.0
    highest = -1e30
    for step in range(SIDE):
        line = step if side > 0 else SIDE - 1 - step
        summed += lesser(profiles[axis, line], _CUE_WEIGHT) * _SHARPNESS / (2 * half)
        place = line + (side + 1) / 2
        away = (place - SIDE / 2 - side * half) / (_DEVIATION * 2 * half)
        level = summed - away * away / 2
        if level > highest:
            fade, highest = math.exp(highest - level), level
            weights, moment = weights * fade, moment * fade
        weight = math.exp(level - highest)
        weights, moment = weights + weight, moment + weight * place
    return moment / weights
