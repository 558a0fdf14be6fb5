"""Nearest neighbours by Euclidean distance, a block of rows at a time."""

from collections.abc import Iterator

import numpy as np

_BLOCK_VALUES = 2**24


def nearest_error(train: np.ndarray, train_classes: np.ndarray, test: np.ndarray, test_classes: np.ndarray) -> float:
    """The percentage of test rows whose nearest training row has another class."""
    nearest = np.concatenate([scores.argmin(1) for _, scores in _blocks(train, test)])
    return 100 * float((train_classes[nearest] != test_classes).mean())


def correct_neighbours(rows: np.ndarray, classes: np.ndarray, most: int) -> np.ndarray:
    """For k = 1..most, the percentage of each row's k nearest other rows that share its class."""
    hits = np.zeros(most)
    for start, scores in _blocks(rows, rows):
        own = np.arange(start, start + len(scores))
        scores[own - start, own] = np.inf
        nearest = np.argpartition(scores, np.arange(most), axis=1)[:, :most]
        hits += (classes[nearest] == classes[own, None]).sum(0)
    return 100 * hits.cumsum() / (len(rows) * np.arange(1, most + 1))


def _blocks(train: np.ndarray, test: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Half the squared distances, less a constant a test row. Centring keeps the products free of cancellation."""
    mean = train.mean(0)
    train = train - mean
    halves = np.einsum("ij,ij->i", train, train) / 2
    step = max(1, _BLOCK_VALUES // len(train))
    for start in range(0, len(test), step):
        scores = (test[start : start + step] - mean) @ train.T
        yield start, np.subtract(halves, scores, out=scores)
