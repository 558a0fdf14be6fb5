"""Frames that arrive while the live picture is held, so that the trackers can catch up afterwards."""

from collections import deque
from collections.abc import Iterator

from sketchtrack.sequences.sources.source import Frame

_MOST_FRAMES = 64
_MOST_BYTES = 80 * 2**20


class Backlog:
    """Evenly spaced frames in bounded memory: when it is full, every second frame goes."""

    def __init__(self) -> None:
        self.dropped = 0
        self._frames: deque[Frame] = deque()
        self._stride, self._offered = 1, 0

    def __len__(self) -> int:
        return len(self._frames)

    def __iter__(self) -> Iterator[Frame]:
        return iter(self._frames)

    def add(self, frame: Frame) -> None:
        if not self._frames:
            self._stride, self._offered = 1, 0
        expected = len(self._frames) + 1
        if self._offered % self._stride == 0:
            self._frames.append(frame)
        self._offered += 1
        if len(self._frames) > max(2, min(_MOST_FRAMES, _MOST_BYTES // frame.image.nbytes)):
            self._frames = deque(list(self._frames)[::2])
            self._stride *= 2
        self.dropped += expected - len(self._frames)

    def take(self) -> Frame:
        return self._frames.popleft()
