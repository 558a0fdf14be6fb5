"""A box's glocal matrix: the mean cell of each block of a grid over it."""

import numpy as np

from sketchtrack.compiled import brief_kernel
from sketchtrack.features.cells import CHANNELS
from sketchtrack.lanes import greater, lesser, load, splat, store, total

GRID = 4  # blocks a side
BLOCKS = GRID * GRID


def pool_boxes(cells: np.ndarray, shifts: np.ndarray, size: tuple[float, float]) -> np.ndarray:
    """(n, BLOCKS, CHANNELS), each of unit length, for boxes of `size` cells at (n, 2) shifts from the map's middle."""
    out = np.empty((len(shifts), BLOCKS, CHANNELS), np.float32)
    _pool_boxes(cells, shifts, size, out)
    return out


@brief_kernel
def _pool_boxes(cells: np.ndarray, shifts: np.ndarray, size: tuple[float, float], out: np.ndarray) -> None:
    width, height = size[0] / GRID, size[1] / GRID
    for box in range(len(shifts)):
        energy = splat(0)
        for block in range(BLOCKS):
            left = shifts[box, 0] + (cells.shape[1] - size[0]) / 2 + block % GRID * width
            top = shifts[box, 1] + (cells.shape[0] - size[1]) / 2 + block // GRID * height
            mean = splat(0)
            for y in range(greater(int(top), 0), lesser(int(top + height) + 1, cells.shape[0])):
                tall = greater(lesser(y + 1, top + height) - greater(y, top), 0) / (width * height)
                for x in range(greater(int(left), 0), lesser(int(left + width) + 1, cells.shape[1])):
                    wide = greater(lesser(x + 1, left + width) - greater(x, left), 0)
                    mean = mean + load(cells, (y, x)) * (tall * wide)
            store(out, (box, block), mean)
            energy = energy + mean * mean
        scale = (total(energy) + 1e-6) ** -0.5
        for block in range(BLOCKS):
            store(out, (box, block), load(out, (box, block)) * scale)
