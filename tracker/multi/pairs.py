"""The few pairs that a BiGL metric is learned from."""

import numpy as np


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
