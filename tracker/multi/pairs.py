"""The few pairs that a BiGL metric is learned from."""

import math

import numpy as np

PAIRS = ("near", "far", "others")
_DISTANCES = {"near": (0.2, 0.8), "far": (1.0, 2.0)}  # in the box's widths
_EACH_LESSON = 2


def unlike_states(pairs: str, state: np.ndarray, others: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Boxes for dissimilar pairs: near misses, the background round the target, or other targets, if any."""
    if pairs == "others" and len(others):
        return others[rng.integers(len(others), size=_EACH_LESSON)]
    x, y, w, h = state.tolist()
    least, most = _DISTANCES["near" if pairs == "near" else "far"]
    states = []
    for turn, share in rng.random((_EACH_LESSON, 2)).tolist():
        reach, angle = least + share * (most - least), math.tau * turn
        states.append((x + reach * w * math.cos(angle), y + 0.6 * reach * h * math.sin(angle), w, h))
    return np.array(states)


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
