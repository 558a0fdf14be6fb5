"""The few pairs that a BiGL metric is learned from."""

import math

import numpy as np

from sketchtrack.clock import Point

PAIRS = ("near", "far", "others")
_DISTANCES = {"near": (0.2, 0.8), "far": (1.0, 1.6)}  # in the box's sides
_EACH_LESSON = 2


def unlike_shifts(pairs: str, shift: Point, size: Point, others: list[Point], rng: np.random.Generator) -> list[Point]:
    """Places for dissimilar pairs: near misses, the background round the target, or other targets, if any are near."""
    if pairs == "others" and others:
        return [others[index] for index in rng.integers(len(others), size=_EACH_LESSON)]
    least, most = _DISTANCES["near" if pairs == "near" else "far"]
    shifts = []
    for turn, share in rng.random((_EACH_LESSON, 2)).tolist():
        reach, angle = least + share * (most - least), math.tau * turn
        shifts.append((shift[0] + reach * size[0] * math.cos(angle), shift[1] + reach * size[1] * math.sin(angle)))
    return shifts


class Recent:
    """The newest arrays of one shape, up to a fixed number, in no order."""

    def __init__(self, capacity: int, shape: tuple[int, ...]) -> None:
        self._slots = np.zeros((capacity, *shape), np.float32)
        self._added = 0

    def add(self, item: np.ndarray) -> None:
        self._slots[self._added % len(self._slots)] = item
        self._added += 1

    def pick(self, rng: np.random.Generator) -> np.ndarray:
        return self._slots[rng.integers(len(self.items))]

    @property
    def items(self) -> np.ndarray:
        return self._slots[: self._added]

    @property
    def full(self) -> bool:
        return self._added >= len(self._slots)
