"""A recording that is quick to step through in both directions."""

from sketchtrack.sequences.sources.source import Frame, Recording
from sketchtrack.sequences.sources.video import VideoFile

_MOST_FRAMES = 64
_MOST_BYTES = 64 * 2**20


class Reel:
    """A video decodes only forwards from a keyframe, so going backwards reads a run of frames and keeps it."""

    def __init__(self, source: Recording) -> None:
        self.source = source
        fitting = min(_MOST_FRAMES, max(1, _MOST_BYTES // (3 * source.width * source.height)))
        self._run_length = fitting if isinstance(source, VideoFile) else 1
        self._run: dict[int, Frame | None] = {}
        self._furthest = 0

    @property
    def length(self) -> int:
        """The number of frames, as far as it is known."""
        return self.source.count or self._furthest + 2

    def at(self, number: int) -> Frame | None:
        frame = self._run[number] if number in self._run else self.source.frame(number)
        if frame:
            self._furthest = max(self._furthest, number)
        return frame

    def after(self, number: int) -> Frame | None:
        """The next frame that is not damaged."""
        while (number := number + 1) < self.length:
            if frame := self.at(number):
                return frame
            if self.source.count is None:
                break
        return None

    def before(self, number: int) -> Frame | None:
        for earlier in range(min(number, self.length) - 1, -1, -1):
            if earlier not in self._run:
                self._run.clear()
                first = max(0, earlier + 1 - self._run_length)
                self._run.update((each, self.source.frame(each)) for each in range(first, earlier + 1))
            if frame := self._run[earlier]:
                return frame
        return None

    def towards(self, number: int) -> tuple[Frame | None, bool]:
        """A frame on the way to `number` that takes only a moment to reach, and whether the way ends there."""
        near = self.source.within_reach(number)
        if frame := self.at(near):
            return frame, near == number
        return self.after(near) or self.before(near), True
