"""A box's glocal matrix: the mean cell of each block of a grid over it."""

from sketchtrack.kernels.lanes import greater, lesser, load, splat, store, total
from sketchtrack.kernels.linking import routine
from sketchtrack.kernels.records import Doubles2, Floats2, Floats3

GRID = 4  # blocks a side
BLOCKS = GRID * GRID


@routine
def pool_box(cells: Floats3, shift_x: float, shift_y: float, columns: float, rows: float, out: Floats2) -> None:
    """Fill out (BLOCKS, CHANNELS), at unit length, for a box of columns x rows cells at a shift from the middle."""
    width, height, energy = columns / GRID, rows / GRID, splat(0)
    for block in range(BLOCKS):
        left = shift_x + (cells.shape[1] - columns) / 2 + block % GRID * width
        top = shift_y + (cells.shape[0] - rows) / 2 + block // GRID * height
        mean = splat(0)
        for y in range(greater(int(top), 0), lesser(int(top + height) + 1, cells.shape[0])):
            tall = greater(lesser(y + 1, top + height) - greater(y, top), 0) / (width * height)
            for x in range(greater(int(left), 0), lesser(int(left + width) + 1, cells.shape[1])):
                wide = greater(lesser(x + 1, left + width) - greater(x, left), 0)
                mean = mean + load(cells, (y, x)) * (tall * wide)
        store(out, (block,), mean)
        energy = energy + mean * mean
    scale = (total(energy) + 1e-6) ** -0.5
    for block in range(BLOCKS):
        store(out, (block,), load(out, (block,)) * scale)


@routine
def pool_boxes(cells: Floats3, shifts: Doubles2, columns: float, rows: float, out: Floats3) -> None:
    """`pool_box` at each of (n, 2) shifts."""
    for box in range(len(shifts)):
        pool_box(cells, shifts[box, 0], shifts[box, 1], columns, rows, out[box])
