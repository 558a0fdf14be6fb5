"""The background of a still camera: kept up frame by frame, or taken from frames spread over a recording."""

from typing import Any

import numpy as np

from sketchtrack.compiled import frame_kernel, subroutine

SETTLED = 16  # updates after which a pixel's level moves by one step at a time
_BAND = 1 << 16  # pixels that are sorted together, within the processor's cache


@frame_kernel
def update_background(
    grey: np.ndarray, background: np.ndarray, age: np.ndarray, covered: np.ndarray, first_row: int, row_step: int
) -> None:
    """Move `background` towards `grey` on every `row_step`th row from `first_row`, except in the `covered` boxes.

    `age` counts each pixel's updates, up to 255; at 0 its background is unknown. A young pixel is a running mean.
    A settled one is a running median, which moves one level an update, so that what passes by leaves no trace.
    `covered` is (n, 4) floats: x, y, w, h.
    """
    height, width = grey.shape
    for y in range(first_row, height, row_step):
        x = 0
        while x < width:
            stop, resume = width, width
            for box in range(len(covered)):
                left, right = int(np.floor(covered[box, 0])), int(np.ceil(covered[box, 0] + covered[box, 2]))
                if covered[box, 1] - 1 < y < covered[box, 1] + covered[box, 3] and right > x and left < stop:
                    stop, resume = max(left, x), right
            _update_span(grey[y, x:stop], background[y, x:stop], age[y, x:stop])
            x = resume


@subroutine
def _update_span(grey: np.ndarray, background: np.ndarray, age: np.ndarray) -> None:
    for x in range(len(grey)):
        level: Any = np.int32(background[x])
        seen = np.int32(age[x])
        change = np.int32(grey[x]) - level
        young = np.int32(np.rint(np.float32(change) / np.float32(seen + 1)))
        background[x] = level + (young if seen < SETTLED else min(max(change, -1), 1))
        age[x] = min(seen + 1, 255)


def sort_levels(frames: np.ndarray) -> None:
    """Sort (n, height, width) along its first axis, in place, so that `frames[k]` is each pixel's k-th level.

    An insertion sort of whole bands of rows, which for a few dozen frames is many times quicker than `np.sort`.
    """
    rows = max(_BAND // frames.shape[2], 1)
    for top in range(0, frames.shape[1], rows):
        bands = list(frames[:, top : top + rows])
        for newest in range(1, len(bands)):
            sinking = bands[newest].copy()
            for place in range(newest, 0, -1):
                np.maximum(bands[place - 1], sinking, out=bands[place])
                np.minimum(bands[place - 1], sinking, out=sinking)
            bands[0][:] = sinking
