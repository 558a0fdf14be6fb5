"""Sets of frames, held as runs."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

END = 2**31  # the stop of a run that lasts as long as the recording, whose length may not be known yet


@dataclass(frozen=True)
class Intervals:
    """An immutable set of frames. `runs` are in order, and neither overlap nor touch."""

    runs: tuple[range, ...] = ()

    @classmethod
    def of(cls, runs: Iterable[range]) -> "Intervals":
        """The union of any ranges of step 1."""
        merged: list[range] = []
        for run in sorted(filter(None, runs), key=lambda run: run.start):
            if merged and run.start <= merged[-1].stop:
                merged[-1] = range(merged[-1].start, max(merged[-1].stop, run.stop))
            else:
                merged.append(run)
        return cls(tuple(merged))

    @classmethod
    def of_frames(cls, frames: np.ndarray) -> "Intervals":
        """The set of these frame numbers, which are in order."""
        pieces = np.split(frames, np.flatnonzero(np.diff(frames) > 1) + 1)
        return cls(tuple(range(int(piece[0]), int(piece[-1]) + 1) for piece in pieces if len(piece)))

    def __iter__(self) -> Iterator[range]:
        return iter(self.runs)

    def __bool__(self) -> bool:
        return bool(self.runs)

    def __contains__(self, frame: int) -> bool:
        return self.around(frame) is not None

    def __or__(self, other: Iterable[range]) -> "Intervals":
        return Intervals.of([*self, *other])

    def __sub__(self, other: Iterable[range]) -> "Intervals":
        runs = self.runs
        for cut in filter(None, other):
            halves = (
                (range(run.start, min(run.stop, cut.start)), range(max(run.start, cut.stop), run.stop)) for run in runs
            )
            runs = tuple(half for pair in halves for half in pair if half)
        return Intervals(runs)

    def __and__(self, other: Iterable[range]) -> "Intervals":
        return self - (self - other)

    def count(self, length: int) -> int:
        """How many of the frames lie in a recording of this length."""
        return sum(map(len, self - [range(length, END)]))

    def around(self, frame: int) -> range | None:
        """The run that holds a frame."""
        index = bisect_right(self.runs, frame, key=lambda run: run.start) - 1
        return self.runs[index] if index >= 0 and frame in self.runs[index] else None

    def gap_around(self, frame: int) -> range:
        """The run of frames outside the set that holds a frame, which must be outside it."""
        start = max((run.stop for run in self if run.stop <= frame), default=0)
        return range(start, min((run.start for run in self if run.start > frame), default=END))
