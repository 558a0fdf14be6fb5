"""Pairing targets with detections or blobs, one each."""

import numpy as np


def assign(worth: np.ndarray) -> list[tuple[int, int]]:
    """The pairs (row, column) of the highest total worth, among those whose worth is positive."""
    from scipy.optimize import linear_sum_assignment  # a third of a second to import, and most runs never need it

    rows, columns = linear_sum_assignment(np.maximum(worth, 0), maximize=True)
    return [
        (row, column) for row, column in zip(rows.tolist(), columns.tolist(), strict=True) if worth[row, column] > 0
    ]
