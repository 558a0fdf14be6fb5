"""A recording that is quick to step through in both directions."""

import threading
from collections import OrderedDict

from sketchtrack.sequences.sources.source import Frame, Recording
from sketchtrack.sequences.sources.video import VideoFile

_MOST_FRAMES = 64
_MOST_BYTES = 192 * 2**20
_LEAST_FRAMES = 2
_READ_THROUGH = 4  # requests from a browser may arrive this far out of order


class FrameCache:
    """Keeps the frames that were read last. Any thread may ask.

    A video decodes only forwards from one of its own keyframes, so a step backwards reads a run of frames.
    """

    def __init__(self, source: Recording) -> None:
        self.source, self.length = source, source.length()
        self._room = min(_MOST_FRAMES, max(_LEAST_FRAMES, _MOST_BYTES // (3 * source.width * source.height)))
        self._is_video = isinstance(source, VideoFile)
        self._frames: OrderedDict[int, Frame | None] = OrderedDict()
        self._read_last = -1
        self._lock = threading.Lock()

    def at(self, number: int) -> Frame | None:
        """The frame, or None if it is damaged or there is no such frame."""
        if not 0 <= number < self.length:
            return None
        with self._lock:
            if number not in self._frames:
                for each in range(self._first_to_read(number), number + 1):
                    self._frames[each], self._read_last = self.source.frame(each), each
                    self._frames.move_to_end(each)
                    if len(self._frames) > self._room:
                        self._frames.popitem(last=False)
            return self._frames[number]

    def beside(self, number: int, step: int) -> Frame | None:
        """The nearest frame after (`step` 1) or before (-1) this one that is not damaged."""
        numbers = range(number + 1, self.length) if step > 0 else range(min(number, self.length) - 1, -1, -1)
        return next(filter(None, map(self.at, numbers)), None)

    def near(self, number: int) -> Frame:
        """The frame, or else the nearest that can be read."""
        frame = self.at(number) or self.beside(number, 1) or self.beside(number, -1)
        if frame is None:
            raise ValueError(f"no frame of {self.source.name} can be read")
        return frame

    def close(self) -> None:
        with self._lock:
            self.source.close()

    def _first_to_read(self, number: int) -> int:
        if not self._is_video:
            return number
        if 0 < number - self._read_last <= min(_READ_THROUGH, self._room):
            return self._read_last + 1
        return max(0, number + 1 - self._room) if number + 1 in self._frames else number
