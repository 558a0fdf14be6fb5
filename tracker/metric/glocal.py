"""BiGL's glocal matrix: an image with one block of pixels a column."""

import numpy as np


def glocal(images: np.ndarray, block: int = 3) -> np.ndarray:
    """Images (..., H, W) as matrices (..., block², blocks).

    Blocks, and the pixels in each, are scanned row by row. Pixels past the last whole block are left out.
    """
    *stack, height, width = images.shape
    rows, columns = height // block, width // block
    if rows == 0 or columns == 0:
        raise ValueError(f"a {width}x{height} image is smaller than one {block}x{block} block")
    blocks = images[..., : rows * block, : columns * block].reshape(*stack, rows, block, columns, block)
    return np.moveaxis(blocks, (-3, -1), (-4, -3)).reshape(*stack, block * block, rows * columns)
