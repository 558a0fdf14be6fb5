"""How far a frame stands out from its background, once a change of light is taken out.

A `light` is a float32 grid of factors that bring a frame to the background's light. Its outer nodes lie on the
picture's edges, and a grid of 1 x 1 is one factor for the whole picture.
"""

import numpy as np

from sketchtrack.compiled import frame_kernel, subroutine

DARKER, EITHER, LIGHTER = -1, 0, 1  # than the background
UNIT_WEIGHT = 64
LIGHT_SAMPLES = 121  # the length of the scratch array that `measure_light` needs
BLOCK = 32  # pixels. A loop of this fixed length compiles to vector code with no scalar remainder.
_SIDE = 11
_PEDESTAL = 12  # added to levels before their ratio is taken, so that a black background has one


@frame_kernel
def measure_light(
    grey: np.ndarray, background: np.ndarray, weights: np.ndarray, scratch: np.ndarray, light: np.ndarray
) -> None:
    """Fill `light` with the median ratio of background to frame round each node, where `weights` are not 0."""
    height, width = grey.shape
    rows, columns = light.shape
    for row in range(rows):
        top, bottom = _reach(row, rows, height)
        for column in range(columns):
            left, right = _reach(column, columns, width)
            count = 0
            for down in range(_SIDE):
                y = int(top + (down + 0.5) / _SIDE * (bottom - top))
                for across in range(_SIDE):
                    x = int(left + (across + (down * 4 % _SIDE + 0.5) / _SIDE) / _SIDE * (right - left))
                    if weights[y, x]:
                        scratch[count] = np.float32(background[y, x] + _PEDESTAL) / np.float32(grey[y, x] + _PEDESTAL)
                        count += 1
            light[row, column] = _median(scratch[:count]) if count else 1.0


@subroutine
def _reach(node: int, nodes: int, size: int) -> tuple[float, float]:
    if nodes == 1:
        return 0.0, float(size)
    spacing = size / (nodes - 1)
    return max((node - 0.6) * spacing, 0.0), min((node + 0.6) * spacing, float(size))


@subroutine
def _median(values: np.ndarray) -> float:
    """By bisection, whose counting loop is free of branches."""
    low, high = np.float32(0), np.float32(24)
    for _ in range(14):
        middle, below = (low + high) / np.float32(2), np.int32(0)
        for index in range(len(values)):
            below += np.int32(values[index] < middle)
        low, high = (middle, high) if 2 * below < len(values) else (low, middle)
    return float(low + high) / 2


@frame_kernel
def measure_contrast(
    grey: np.ndarray,
    background: np.ndarray,
    weights: np.ndarray,
    light: np.ndarray,
    polarity: int,
    window: tuple[int, int, int, int],
    contrast: np.ndarray,
) -> None:
    """Within `window` (left, top, right, bottom), fill `contrast` with the levels by which the frame is DARKER or
    LIGHTER than its background, or EITHER, times `weights` / UNIT_WEIGHT. All four images are of one size.
    """
    height, width = grey.shape
    rows, columns = light.shape
    lighter, darker = np.float32((polarity >= 0) / UNIT_WEIGHT), np.float32(-(polarity <= 0) / UNIT_WEIGHT)
    left, right, pitch = max(window[0], 0), min(window[2], width), (columns - 1) / width
    for y in range(max(window[1], 0), min(window[3], height)):
        place = (y + 0.5) / height * (rows - 1)
        above, below, share = light[int(place)], light[min(int(place) + 1, rows - 1)], place - int(place)
        images = grey[y], background[y], weights[y], contrast[y]
        for start in range(left, right, BLOCK):
            start = max(min(start, right - BLOCK), left)  # the last block overlaps the one before
            cell = int(min(start + BLOCK // 2, right - 1) * pitch)
            beside = min(cell + 1, columns - 1)
            first = above[cell] + share * (below[cell] - above[cell])
            rise = above[beside] + share * (below[beside] - above[beside]) - first
            factor, slope = np.float32(first + rise * (start * pitch - cell)), np.float32(rise * pitch)
            if right - left >= BLOCK:
                for x in range(BLOCK):
                    _contrast_at(images, np.uint64(start + x), factor + slope * np.float32(x), lighter, darker)
            else:
                for x in range(right - left):
                    _contrast_at(images, np.uint64(start + x), factor + slope * np.float32(x), lighter, darker)


@subroutine
def _contrast_at(
    images: tuple[np.ndarray, ...], x: np.uint64, factor: np.float32, lighter: np.float32, darker: np.float32
) -> None:
    grey, background, weights, contrast = images
    lit = (np.float32(grey[x]) + np.float32(_PEDESTAL)) * factor - np.float32(_PEDESTAL)
    change = (lit - np.float32(background[x])) * np.float32(weights[x])
    contrast[x] = np.int32(min(max(change * lighter, change * darker) + np.float32(0.5), np.float32(255)))
