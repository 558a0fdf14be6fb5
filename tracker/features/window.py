"""Cut a window of fixed size from a frame, at a cost that depends on neither the frame's size nor the box's."""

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
    step_x, step_y = width / out.shape[2], height / out.shape[1]
    cos, sin = math.cos(angle), math.sin(angle)
    _resample(*pixels, float(centre_x), float(centre_y), cos * step_x, sin * step_x, -sin * step_y, cos * step_y, out)


@kernel
def _resample(
    memory: np.ndarray,
    origin: int,
    row_step: int,
    column_step: int,
    channel_step: int,
    width: int,
    height: int,
    black: float,
    gain: float,
    centre_x: float,
    centre_y: float,
    across_x: float,
    across_y: float,
    down_x: float,
    down_y: float,
    out: np.ndarray,
) -> None:
    rows, columns = out.shape[1:]
    for row in range(rows):
        for column in range(columns):
            u, v = column - (columns - 1) / 2, row - (rows - 1) / 2
            x = min(max(centre_x - 0.5 + u * across_x + v * down_x, 0.0), width - 1.0)
            y = min(max(centre_y - 0.5 + u * across_y + v * down_y, 0.0), height - 1.0)
            left, top = int(x), int(y)
            right = column_step if left + 1 < width else 0
            below = row_step if top + 1 < height else 0
            for channel in range(3):
                at = origin + top * row_step + left * column_step + channel * channel_step
                upper = memory[at] * (left + 1 - x) + memory[at + right] * (x - left)
                lower = memory[at + below] * (left + 1 - x) + memory[at + below + right] * (x - left)
                level = (upper + (lower - upper) * (y - top) - black) * gain
                out[channel, row, column] = min(level, 255.0) if level > 0 else 0.0
