"""Pseudo centres: one vector that stands for a class as its samples stream past."""

from typing import Protocol

import numpy as np
from numpy.typing import DTypeLike

from sketchtrack.compiled import kernel
from sketchtrack.metric.online.sketch import Sketch
from sketchtrack.options import check_choice, check_number

CENTRES = ("sketched", "mean", "random")


class Centre(Protocol):
    vector: np.ndarray  # zero until the first sample
    weight: float  # the number of samples seen, less what has been forgotten

    def add(self, rows: np.ndarray) -> np.ndarray:
        """Take (n, dims) samples, n ≥ 1, and give the centre as it stood after each."""


class MeanCentre:
    """The running mean. Each new sample multiplies the weight of earlier ones by 1 − `forgetting`."""

    def __init__(self, dims: int, forgetting: float = 0.0, dtype: DTypeLike = np.float64) -> None:
        check_number("forgetting", forgetting, 0, 0.5)
        self.retention = 1.0 - float(forgetting)
        self.vector = np.zeros(dims, dtype)
        self.weight = 0.0

    def add(self, rows: np.ndarray) -> np.ndarray:
        history = np.empty(rows.shape, self.vector.dtype)
        self.weight = _running_means(self.vector, self.weight, self.retention, np.ascontiguousarray(rows), history)
        self.vector = history[-1].copy()
        return history


class SketchedCentre:
    """The first row of the class's sketch, renewed at each shrink. Until the first shrink it is the mean.

    As the paper has it, that row has an arbitrary sign and grows as √n, so distances to it mean nothing.
    Projecting the mean on it keeps its direction and gives it the samples' own sign and length.
    """

    def __init__(self, length: int, dims: int, forgetting: float = 0.0, dtype: DTypeLike = np.float64) -> None:
        self.sketch = Sketch(length, dims, forgetting, dtype)
        self.mean = MeanCentre(dims, forgetting, dtype)
        self.vector = self.mean.vector
        self.weight = 0.0
        self._has_shrunk = False

    def add(self, rows: np.ndarray) -> np.ndarray:
        history = self.mean.add(rows)
        start = 0
        while start < len(rows):
            shrink_at = start + self.sketch.room - 1
            self.sketch.add(rows[start : shrink_at + 1])
            if self._has_shrunk:
                history[start:shrink_at] = self.vector
            if shrink_at < len(rows):
                history[shrink_at] = self.vector = self._on_first_row(history[shrink_at])
                self._has_shrunk = True
            start = shrink_at + 1
        self.vector, self.weight = history[-1].copy(), self.mean.weight
        return history

    def _on_first_row(self, mean: np.ndarray) -> np.ndarray:
        first = self.sketch.buffer[0]
        energy = first @ first
        return first * (first @ mean / energy) if energy > 0 else mean.copy()  # a tie at the top shrinks to nothing


class RandomCentre:
    """One of the samples so far, each as likely as its weight (reservoir sampling)."""

    def __init__(
        self, dims: int, random: np.random.Generator, forgetting: float = 0.0, dtype: DTypeLike = np.float64
    ) -> None:
        check_number("forgetting", forgetting, 0, 0.5)
        self.retention = 1.0 - float(forgetting)
        self.vector = np.zeros(dims, dtype)
        self.weight = 0.0
        self._random = random

    def add(self, rows: np.ndarray) -> np.ndarray:
        history = np.empty(rows.shape, self.vector.dtype)
        for index, draw in enumerate(self._random.random(len(rows))):
            self.weight = self.weight * self.retention + 1
            if draw * self.weight < 1:
                self.vector = rows[index].astype(self.vector.dtype)
            history[index] = self.vector
        return history


def create_centre(
    kind: str, sketch_length: int, dims: int, forgetting: float, dtype: DTypeLike, random: np.random.Generator
) -> Centre:
    check_choice("centres", kind, CENTRES)
    if kind == "sketched":
        return SketchedCentre(sketch_length, dims, forgetting, dtype)
    if kind == "mean":
        return MeanCentre(dims, forgetting, dtype)
    return RandomCentre(dims, np.random.default_rng(random.integers(2**63)), forgetting, dtype)


@kernel
def _running_means(mean: np.ndarray, weight: float, retention: float, rows: np.ndarray, out: np.ndarray) -> float:
    """Fill out with the mean after each row, and give the final weight."""
    for row in range(rows.shape[0]):
        weight = weight * retention + 1
        for column in range(rows.shape[1]):
            before = out[row - 1, column] if row else mean[column]
            out[row, column] = before + (rows[row, column] - before) / weight
    return weight
