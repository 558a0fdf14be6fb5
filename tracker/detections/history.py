"""The last few frames, for detections that arrive late."""

from collections import deque
from itertools import islice
from typing import NamedTuple

from sketchtrack.box import Box
from sketchtrack.frames import Pixels
from sketchtrack.motion import Clock


class PastFrame(NamedTuple):
    clock: Clock
    boxes: dict[int, Box]
    pixels: Pixels | None


class History:
    """Boxes are cheap, and kept for `length` frames. Pixels are kept only on request, and up to `budget` bytes."""

    def __init__(self, length: int, budget: int) -> None:
        self._frames: deque[PastFrame] = deque(maxlen=length + 1)
        self._budget = budget

    def add(self, clock: Clock, boxes: dict[int, Box], pixels: Pixels | None) -> None:
        if pixels is not None:  # the caller may fill the same array again
            memory = pixels.memory.copy()
            memory.flags.writeable = False
            pixels = pixels._replace(memory=memory)
            if (kept := max(self._budget // memory.nbytes, 2)) <= len(self._frames):
                self._frames[-kept] = self._frames[-kept]._replace(pixels=None)
        self._frames.append(PastFrame(clock, boxes, pixels))

    def check(self, time: float) -> None:
        if len(self._frames) == self._frames.maxlen and time < self._frames[0].clock.now:
            raise ValueError(f"detections_time {time!r} is over {len(self._frames)} frames ago")

    def since(self, time: float) -> list[PastFrame]:
        """From the frame nearest to this time, to the latest."""
        first = min(range(len(self._frames)), key=lambda index: abs(self._frames[index].clock.now - time))
        return list(islice(self._frames, first, None))
