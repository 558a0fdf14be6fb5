"""A recording's tracks while they are being made and corrected, with undo."""

import threading
from collections import defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

from sketchtrack.sequences.tracks.starts import Start
from sketchtrack.sequences.tracks.track_file import DOUBT, TrackRow

PAGE_FRAMES = 64  # changes are reported a page at a time
_UNDO_STEPS = 200


class State(IntEnum):
    """In rising order of what must show where frames share a pixel of the timeline."""

    EMPTY = 0
    SURE = 1
    DOUBTFUL = 2
    LOST = 3
    KEYFRAME = 4


@dataclass
class Track:
    rows: dict[int, TrackRow] = field(default_factory=dict)
    states: bytearray = field(default_factory=bytearray)  # by frame, for quick searches
    last: int | None = None  # it is not followed past this frame
    owed: int = -1  # a correction has cleared rows up to this frame

    def keyframe_until(self, frame: int) -> TrackRow | None:
        return self.rows.get(self.states.rfind(State.KEYFRAME, 0, frame + 1))

    def wants(self, frame: int) -> bool:
        """Whether tracking should fill this frame. A gap that ends on anything but a keyframe was left on purpose."""
        if frame in self.rows or (self.last is not None and frame > self.last):
            return False
        return self.states[frame:].lstrip(b"\0")[:1] in (b"", bytes([State.KEYFRAME]))

    def loose_ends(self) -> list[int]:
        """The frames from which tracking has yet to go on."""
        filled = np.frombuffer(bytes(self.states) + b"\0", np.uint8) > 0
        return [frame for frame in np.flatnonzero(filled[:-1] & ~filled[1:]).tolist() if self.wants(frame + 1)]


@dataclass
class Edit:
    """What undoes one of the user's edits, and the tracking of its targets since."""

    name: str
    frame: int
    ends: dict[int, tuple[int | None, int]]  # each target's `last` and `owed`
    rows: dict[tuple[int, int], TrackRow | None] = field(default_factory=dict)


class Sheet:
    """One thread changes it. Another may call `take_changes`, and sees only whole edits."""

    def __init__(self, rows: Iterable[TrackRow] = ()) -> None:
        self.tracks: dict[int, Track] = defaultdict(Track)
        self.edited = False  # whether anything has changed since it was made
        self._edits: deque[Edit] = deque(maxlen=_UNDO_STEPS)
        self._changed_pages: set[int] = set()
        self._lock = threading.Lock()
        for row in rows:
            self._store(row.id, row.frame, row)

    def on(self, frame: int) -> list[TrackRow]:
        return [track.rows[frame] for _, track in sorted(self.tracks.items()) if frame in track.rows]

    def new_id(self) -> int:
        return max(self.tracks, default=0) + 1  # emptied tracks stay, so no id is used twice

    def record(self, rows: Iterable[TrackRow]) -> None:
        """Take a tracker's rows."""
        with self._lock:
            for row in rows:
                self._change(row.id, row.frame, row)

    def place(self, row: TrackRow) -> None:
        """Take a person's box, and clear what was tracked from there to the next keyframe."""
        with self._lock:
            track = self.tracks[row.id]
            self._begin(f"{'redrawing' if track.rows else 'adding'} #{row.id}", row.frame, row.id)
            following = track.states.find(State.KEYFRAME, row.frame + 1)
            stale = range(row.frame + 1, len(track.states) if following < 0 else following)
            for frame in filter(track.rows.__contains__, stale):
                self._change(row.id, frame, None)
                track.owed = max(track.owed, frame)
            if track.last is not None and track.last < row.frame:
                track.last = None
            self._change(row.id, row.frame, row)

    def begin_backwards(self, row: TrackRow) -> None:
        """Vouch for a row as a keyframe. The rows then recorded for its target are undone with it."""
        with self._lock:
            self._begin(f"tracking #{row.id} backwards", row.frame, row.id)
            self._change(row.id, row.frame, TrackRow.given(row.frame, row.time, row.id, row.box))

    def remove(self, target: int, since: int) -> None:
        with self._lock:
            self._begin(f"removing #{target}", since, target)
            self._take_from(target, since)
            self.tracks[target].last = since - 1

    def swap(self, first: int, second: int, since: int) -> None:
        with self._lock:
            self._begin(f"swapping #{first} and #{second}", since, first, second)
            for target, rows in ((second, self._take_from(first, since)), (first, self._take_from(second, since))):
                for row in rows:
                    self._change(target, row.frame, row._replace(id=target))
            one, other = self.tracks[first], self.tracks[second]
            one.last, other.last, one.owed, other.owed = other.last, one.last, other.owed, one.owed

    def undo(self) -> Edit:
        if not self._edits:
            raise ValueError("There is nothing to undo.")
        with self._lock:
            edit = self._edits.pop()
            for (target, frame), row in edit.rows.items():
                self._store(target, frame, row)
            for target, ends in edit.ends.items():
                self.tracks[target].last, self.tracks[target].owed = ends
        return edit

    def states(self, targets: Iterable[int], length: int) -> np.ndarray:
        """The highest State of these targets on each of the first `length` frames."""
        merged = np.zeros(length, np.uint8)
        for target in targets:
            own = np.frombuffer(self.tracks[target].states[:length], np.uint8)
            np.maximum(merged[: len(own)], own, out=merged[: len(own)])
        return merged

    def spans(self, targets: Iterable[int]) -> list[tuple[int, int]]:
        """The first frame and the target of each doubtful or lost span, in order."""
        found = []
        for target in targets:
            unsure = np.isin(np.frombuffer(b"\0" + self.tracks[target].states, np.uint8), (State.DOUBTFUL, State.LOST))
            found += [(frame, target) for frame in np.flatnonzero(unsure[1:] & ~unsure[:-1]).tolist()]
        return sorted(found)

    def take_changes(self) -> tuple[dict[int, list[TrackRow]], list[Start]]:
        """The rows of each page that has changed since the last call, and each target's first keyframe."""
        with self._lock:
            pages = {page: self._page(page) for page in self._changed_pages}
            self._changed_pages.clear()
            firsts = [(track.rows.get(track.states.find(State.KEYFRAME)), track) for track in self.tracks.values()]
            return pages, sorted(Start(row.frame, row.id, row.box, track.last) for row, track in firsts if row)

    def _page(self, page: int) -> list[TrackRow]:
        first, stop = page * PAGE_FRAMES, (page + 1) * PAGE_FRAMES
        present = [track.rows for _, track in sorted(self.tracks.items()) if any(track.states[first:stop])]
        return [rows[frame] for frame in range(first, stop) for rows in present if frame in rows]

    def _begin(self, name: str, frame: int, *targets: int) -> None:
        ends = {target: (self.tracks[target].last, self.tracks[target].owed) for target in targets}
        self._edits.append(Edit(name, frame, ends))

    def _take_from(self, target: int, since: int) -> list[TrackRow]:
        taken = [row for row in self.tracks[target].rows.values() if row.frame >= since]
        for row in taken:
            self._change(target, row.frame, None)
        return taken

    def _change(self, target: int, frame: int, row: TrackRow | None) -> None:
        if edit := next((edit for edit in reversed(self._edits) if target in edit.ends), None):
            edit.rows.setdefault((target, frame), self.tracks[target].rows.get(frame))
        self._store(target, frame, row)
        self.edited = True

    def _store(self, target: int, frame: int, row: TrackRow | None) -> None:
        track = self.tracks[target]
        if frame >= len(track.states):
            track.states.extend(bytes(frame + 1 - len(track.states)))
        if row is None:
            track.rows.pop(frame, None)
        else:
            track.rows[frame] = row
        track.states[frame] = _state(row)
        self._changed_pages.add(frame // PAGE_FRAMES)


def _state(row: TrackRow | None) -> State:
    if row is None:
        return State.EMPTY
    if row.lost:
        return State.LOST
    return State.KEYFRAME if row.keyframe else State.DOUBTFUL if row.confidence < DOUBT else State.SURE
