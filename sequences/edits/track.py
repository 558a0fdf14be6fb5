"""One target's rows and what is known about them, as a value that never changes.

A change gives a new track that shares its untouched pages with the old. So undoing is keeping the old track, a thread
that holds a track needs no lock, and what must be saved is the pages that differ.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property
from itertools import pairwise
from typing import Literal, NamedTuple, Protocol

import numpy as np

from sketchtrack.box import Box
from sketchtrack.protocols import DOUBT
from sketchtrack.sequences.edits.intervals import END, Intervals
from sketchtrack.sequences.tracks.rows import RECORD, TrackRow, Tracks

PAGE_FRAMES = 128
IN_QUESTION = 0.5  # times its confidence, while a row waits to be tracked again: in doubt, for every reader
_SUMMARY = np.dtype([("state", "u1"), ("confidence", "f4")])

Direction = Literal[-1, 0, 1]  # backwards, from both ends, or forwards


class State(IntEnum):
    """A target on a frame, in rising order of what must show where frames share a pixel of a timeline."""

    ABSENT = 0
    SURE = 1
    PENDING = 2
    DOUBTFUL = 3
    LOST = 4
    KEYFRAME = 5


# NumPy is slow to convert an enum's members.
_SURE, _DOUBTFUL, _LOST, _KEYFRAME = map(np.uint8, (State.SURE, State.DOUBTFUL, State.LOST, State.KEYFRAME))


class Page(bytes):
    """The `RECORD`s of one target on up to PAGE_FRAMES frames."""

    @cached_property
    def summary(self) -> bytes:
        """Each frame's state and confidence. Timelines ask for all of them after every change."""
        rows, summary = np.frombuffer(self, RECORD), np.zeros(PAGE_FRAMES, _SUMMARY)
        states = np.where(rows["confidence"] < DOUBT, _DOUBTFUL, _SURE)
        states[rows["keyframe"]], states[rows["lost"]] = _KEYFRAME, _LOST
        places = rows["frame"] % PAGE_FRAMES
        summary["confidence"] = 1
        summary["state"][places], summary["confidence"][places] = states, rows["confidence"]
        return summary.tobytes()


_EMPTY_PAGE = Page()


class PendingRun(NamedTuple):
    """Frames that wait to be tracked, and the boxes on either side. It is equal for as long as that work stands."""

    target: int
    frames: range
    direction: Direction
    before: Box | None
    after: Box | None

    @property
    def next_frame(self) -> int:
        return self.frames[-1 if self.direction < 0 else 0]


class Solver(Protocol):
    def solved(self, tracks: Mapping[int, "Track"]) -> dict[int, "Track"]:
        """Tracks that it made, with nothing left pending."""


@dataclass(frozen=True, eq=False)
class Track:
    """A target through a recording.

    Attributes:
        pages: Its rows, by frame // PAGE_FRAMES. No page is empty.
        present: The frames on which it should have a row. On all others it is absent.
        pending: Those of them that wait to be tracked. A row there is an old one, kept until a new one comes,
            with its confidence lowered by IN_QUESTION.
        keyframes: The frames of the boxes that a person gave, in order.
        looks: The frames on which a person has checked its present box, in order.
        colour: `#rrggbb`, or None for its id's own.
        found: What tracks it in the tracker's place, since "Find animals" made it. It is not saved.
    """

    id: int
    pages: Mapping[int, Page] = field(default_factory=dict)
    present: Intervals = field(default_factory=Intervals)
    pending: Intervals = field(default_factory=Intervals)
    keyframes: tuple[int, ...] = ()
    label: str = ""
    colour: str | None = None
    hidden: bool = False
    locked: bool = False
    looks: tuple[int, ...] = ()
    found: Solver | None = None

    def row(self, frame: int) -> TrackRow | None:
        page = np.frombuffer(self.pages.get(frame // PAGE_FRAMES, b""), RECORD)
        index = bisect_left(page["frame"], frame)
        if index == len(page) or page["frame"][index] != frame:
            return None
        return Tracks(page)[index]

    def rows(self, frames: range = range(END)) -> Tracks:
        """The rows on these frames, read-only."""
        indices = sorted(self._pages_of(frames))
        records = np.frombuffer(b"".join(self.pages[index] for index in indices), RECORD)
        return Tracks(records[bisect_left(records["frame"], frames.start) : bisect_left(records["frame"], frames.stop)])

    def rows_from(self, frame: int, step: int) -> Iterator[TrackRow]:
        """The rows from a frame on, forwards or backwards, read only as far as they are asked for."""
        side = range(max(frame, 0), END) if step > 0 else range(frame + 1)
        for index in sorted(self._pages_of(side))[::step]:
            page = Tracks(np.frombuffer(self.pages[index], RECORD))
            yield from page[(page.frame >= side.start) & (page.frame < side.stop)][::step]

    def states(self, frames: range) -> tuple[np.ndarray, np.ndarray]:
        """The `State` on each of these frames, and the confidence, which is 1 where there is no row."""
        indices = range(frames.start // PAGE_FRAMES, (frames.stop - 1) // PAGE_FRAMES + 1)
        summaries = b"".join([self.pages.get(index, _EMPTY_PAGE).summary for index in indices])
        summary = np.frombuffer(summaries, _SUMMARY)[frames.start % PAGE_FRAMES :][: len(frames)]
        states, levels = summary["state"].copy(), summary["confidence"].copy()
        for run in self.pending & [frames]:
            states[run.start - frames.start : run.stop - frames.start] = State.PENDING
        return states, levels

    @cached_property
    def pending_runs(self) -> list[PendingRun]:
        """The tracking that is left to do."""
        return [self._pending_run(frames) for frames in self.pending]

    def reach(self, frame: int) -> range:
        """The frames that a keyframe here bears on: up to the keyframes on either side, or to an absence."""
        run = self.present.around(frame) or range(frame, frame + 1)
        earlier = max((key + 1 for key in self.keyframes if key < frame), default=0)
        later = min((key for key in self.keyframes if key > frame), default=END)
        return range(max(earlier, run.start), min(later, run.stop))

    @property
    def count(self) -> int:
        """How many rows it has."""
        return sum(map(len, self.pages.values())) // RECORD.itemsize

    def pending_in(self, length: int) -> Intervals:
        """What waits to be tracked in a recording of this length."""
        return self.pending & [range(length)]

    def awaiting(self, frames: range) -> "Track":
        """Present on these frames, and to be tracked there."""
        track = self._scaled(Intervals.of([frames]) - self.pending, IN_QUESTION)
        return replace(track, present=self.present | [frames], pending=self.pending | [frames])

    def standing(self, frames: range) -> "Track":
        """With its old rows on these frames as they were before they were put in question."""
        return replace(self._scaled(self.pending & [frames], 1 / IN_QUESTION), pending=self.pending - [frames])

    def with_rows(self, rows: Iterable[TrackRow], replacing: range) -> "Track":
        """With these rows, which lie on the frames `replacing`, in place of those that it has there."""
        records = Tracks.of(rows).records
        if (records["id"] != self.id).any():
            records = np.frombuffer(bytearray(records.tobytes()), RECORD)  # far quicker than `copy`
            records["id"] = self.id
        pages, indices = dict(self.pages), records["frame"] // PAGE_FRAMES
        edges = [*np.flatnonzero(np.diff(indices, prepend=-1)).tolist(), len(records)]
        added = {int(indices[start]): records[start:stop].tobytes() for start, stop in pairwise(edges)}
        for index in {*self._pages_of(replacing), *added}:
            if (old := pages.pop(index, None)) is None:
                pages[index] = Page(added[index])
                continue
            frames = np.frombuffer(old, RECORD)["frame"]
            start, stop = (bisect_left(frames, edge) * RECORD.itemsize for edge in (replacing.start, replacing.stop))
            if page := old[:start] + added.get(index, b"") + old[stop:]:
                pages[index] = Page(page)
        kept = (key for key in self.keyframes if key not in replacing)
        keyframes = sorted([*kept, *records["frame"][records["keyframe"]].tolist()])
        looks = tuple(look for look in self.looks if look not in replacing)
        return replace(self, pages=pages, keyframes=tuple(keyframes), looks=looks)

    def with_part(self, other: "Track", frames: range) -> "Track":
        """With all that another track has on these frames, in place of its own."""
        return replace(
            self.with_rows(other.rows(frames), frames),
            present=(self.present - [frames]) | (other.present & [frames]),
            pending=(self.pending - [frames]) | (other.pending & [frames]),
            looks=tuple(
                sorted([*(n for n in self.looks if n not in frames), *(n for n in other.looks if n in frames)])
            ),
        )

    def without(self, frames: range) -> "Track":
        """Absent on these frames."""
        return self.with_part(Track(self.id), frames)

    def with_keyframe(self, row: TrackRow) -> "Track":
        """With a row as a person's own. Nothing round it changes."""
        here = range(row.frame, row.frame + 1)
        track = self.with_rows([row._replace(confidence=1.0, lost=False, keyframe=True)], here)
        return replace(track, present=self.present | [here], pending=self.pending - [here])

    def _scaled(self, frames: Intervals, factor: float) -> "Track":
        track = self
        for run in frames:
            rows = Tracks(np.frombuffer(bytearray(self.rows(run).records.tobytes()), RECORD))
            rows.confidence[:] = np.where(rows.keyframe, 1, np.minimum(rows.confidence * factor, 1))
            track = track.with_rows(rows, run)
        return replace(track, looks=self.looks)

    def _pages_of(self, frames: range) -> Iterable[int]:
        indices = range(frames.start // PAGE_FRAMES, (frames.stop - 1) // PAGE_FRAMES + 1)
        if len(indices) < len(self.pages):
            return [index for index in indices if index in self.pages]
        return [index for index in self.pages if index in indices]

    def _pending_run(self, frames: range) -> PendingRun:
        before, after = self.row(frames.start - 1), self.row(frames.stop)
        direction: Direction = 1
        if before and after and not (before.lost or after.lost):
            direction = 0
        elif not before and (after or not any(self.rows_from(frames.start - 1, -1))):
            direction = -1
        return PendingRun(self.id, frames, direction, before and before.box, after and after.box)
