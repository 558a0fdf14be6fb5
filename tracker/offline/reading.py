"""Frames in either order, from a source that is quick only forwards and serves one thread at a time."""

import threading
from collections.abc import Iterator
from typing import Protocol

import numpy as np

_MOST_FRAMES, _MOST_BYTES = 64, 96 << 20  # read in one run


class Frames(Protocol):
    def __len__(self) -> int: ...

    def __getitem__(self, number: int, /) -> np.ndarray: ...


class FrameReader:
    def __init__(self, frames: Frames) -> None:
        self._frames, self._lock = frames, threading.Lock()
        self._run = 0

    def at(self, number: int) -> np.ndarray:
        return next(self.over(range(number, number + 1)))

    def over(self, numbers: range) -> Iterator[np.ndarray]:
        """Frames are copied, since a source may fill the same array again."""
        while numbers:
            with self._lock:
                ascending = sorted(numbers[: self._run or 1])
                run = [np.array(self._frames[number]) for number in ascending]
                self._run = min(max(_MOST_BYTES // max(run[0].nbytes, 1), 1), _MOST_FRAMES)
            if numbers.step > 0:
                run.reverse()
            numbers = numbers[len(run) :]
            while run:
                yield run.pop()
