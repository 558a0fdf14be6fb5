"""Tracking on a camera or stream, while a person adds, corrects and removes targets."""

import time
from collections import deque
from collections.abc import Callable
from pathlib import Path

from sketchtrack.box import BoxLike, checked_box
from sketchtrack.protocols import Inspection
from sketchtrack.sequences.edits.backlog import Backlog
from sketchtrack.sequences.edits.intervals import END
from sketchtrack.sequences.edits.online_tracker import OnlineTracker, TrackerChoice
from sketchtrack.sequences.sources.live import LiveSource
from sketchtrack.sequences.sources.source import Frame
from sketchtrack.sequences.tracks.rows import UNMEASURED, TrackRow
from sketchtrack.sequences.tracks.sidecar import TrackInfo, sidecar_path, write_info
from sketchtrack.sequences.tracks.targets import fits
from sketchtrack.sequences.tracks.track_writer import TrackWriter

_WAIT_SECONDS = 0.01  # the longest that a tick waits for a frame
_SILENCE_SECONDS = 1.5  # before the source counts as silent
_SEGMENT_SECONDS = 20  # likewise, for one that comes in bursts
_CATCH_UP_SECONDS = 0.1  # of work in one tick
_RECENT_ROWS = 100_000  # that a box on a held picture can still change


class LiveTracking:
    """Use it from one thread at a time. `record` gets each frame once the next has come, when its boxes are final."""

    def __init__(
        self, source: LiveSource, choice: TrackerChoice, record: Callable[[Frame, list[TrackRow]], None]
    ) -> None:
        self.source, self._choice, self._record = source, choice, record
        self._tracker, self._backlog = OnlineTracker(choice), Backlog()
        self.rows: dict[int, TrackRow] = {}  # on `frame`, by id
        self.frame = next(source.frames())
        self.latency = 0.0  # seconds from the arrival of `frame` to its estimates
        self._heard = time.perf_counter()

    @property
    def dropped(self) -> int:
        return self.source.dropped + self._backlog.dropped

    @property
    def silence(self) -> float:
        """For how many seconds nothing has arrived, or 0 if that is not unusual."""
        seconds = time.perf_counter() - self._heard
        usual = _SEGMENT_SECONDS if self.source.is_buffered else _SILENCE_SECONDS
        return seconds * (not self.source.is_finished and seconds > usual + 1 / self.source.fps)

    def tick(self, still: bool = False) -> None:
        """Track the newest frame, or wait briefly for one. While `still`, frames are kept to catch up with later."""
        if self._backlog and not still:
            deadline = time.perf_counter() + _CATCH_UP_SECONDS
            while self._backlog and time.perf_counter() < deadline:
                self._advance(self._backlog.take())
            self._heard = time.perf_counter()
        elif frame := self._newest(still):
            self._heard = time.perf_counter()
            (self._backlog.add if still else self._advance)(frame)

    def place(self, target: int | None, box: BoxLike) -> int:
        """Correct a target or, with None, add one, and give its id."""
        if target is not None:
            self._check(target)
        return self.catch_up(self._tracker.last_id + 1 if target is None else target, box, self.frame, [])[0].id

    def catch_up(self, target: int, box: BoxLike, seen_on: Frame, since: list[Frame]) -> list[TrackRow]:
        """Add or correct a target by its box on an earlier frame, and give its rows from there to the present one.

        `since` holds some or all of the frames that have come after `seen_on`.
        """
        checked = checked_box(box, self.source.width, self.source.height)
        rows = [TrackRow.given(seen_on.number, seen_on.time, target, checked)]
        self._tracker.place(target, seen_on.image, checked)
        if seen_on is self.frame:
            rows[0] = rows[0].moving_as(self.rows.get(target))
        else:
            (alone := OnlineTracker(self._choice)).place(target, seen_on.image, checked)
            frames = [*(frame for frame in since if frame is not self.frame), self.frame]
            rows += [alone.track(frame)[target]._replace(change=UNMEASURED) for frame in frames]
            if not rows[-1].lost and fits(rows[-1].box, self.source.width, self.source.height):
                self._tracker.place(target, self.frame.image, rows[-1].box)
        self.rows[target] = rows[-1]
        return rows

    def remove(self, target: int) -> None:
        self._check(target)
        self._tracker.remove(target)
        del self.rows[target]

    def inspect(self) -> dict[int, Inspection]:
        return self._tracker.inspect()

    def finish(self) -> None:
        """Track the frames that were kept while the picture was held, and record the last."""
        while self._backlog:
            self._advance(self._backlog.take())
        self._record(self.frame, list(self.rows.values()))

    def _check(self, target: int) -> None:
        if target not in self.rows:
            raise ValueError(f"There is no target #{target}.")

    def _newest(self, still: bool) -> Frame | None:
        if self.source.is_buffered:  # its frames wait to be read, so they are paced here
            due = self._heard + self.source.slowdown / self.source.fps
            early = _WAIT_SECONDS if still else due - time.perf_counter()
            if early > 0:
                time.sleep(min(early, _WAIT_SECONDS))
                return None
        frame = self.source.latest(_WAIT_SECONDS)
        if frame is None and self.source.ended:
            time.sleep(_WAIT_SECONDS)
        return frame

    def _advance(self, frame: Frame) -> None:
        rows = self._tracker.track(frame)
        self.latency = time.perf_counter() - self.source.arrival
        finished = self.frame, list(self.rows.values())
        self.frame, self.rows = frame, rows
        self._record(*finished)


class LiveRecord:
    """A stream's track file, begun with its first row. Rows that cannot be written wait, and `fault` says why."""

    def __init__(self, path: Path, info: TrackInfo) -> None:
        self.info, self._path = info, path
        self._writer: TrackWriter | None = None
        self._recent: deque[TrackRow] = deque(maxlen=_RECENT_ROWS)
        self._waiting: list[TrackRow] = []  # for a file that could not be begun
        self.fault: Exception | None = None

    @property
    def path(self) -> Path | None:
        """Where rows have gone. It changes if another file takes its name."""
        return self._writer.path if self._writer else None

    def add(self, rows: list[TrackRow]) -> None:
        self._recent += rows
        self._waiting += rows
        self._write()

    def rewrite(self, target: int, rows: list[TrackRow]) -> None:
        """Put these in place of a target's rows from their first frame on."""
        if not rows:
            return
        first, tail = rows[0].frame, list(rows)
        if len(self._recent) == _RECENT_ROWS and first <= self._recent[0].frame:
            first = self._recent[0].frame + 1
            tail = [row for row in tail if row.frame >= first]
        while self._recent and self._recent[-1].frame >= first:
            if (old := self._recent.pop()).id != target:
                tail.append(old)
        tail.sort(key=lambda row: (row.frame, row.id))
        self._recent += tail
        self._waiting = [*(row for row in self._waiting if row.frame < first), *tail]
        self._write(first)

    def describe(self, info: TrackInfo) -> None:
        self.info = info
        self._write()

    def close(self) -> None:
        """Raise if any row is lost."""
        self._write()
        if self._writer:
            self._writer.close()
        if self.fault:
            raise self.fault

    def _write(self, rewritten_from: int = END) -> None:
        try:
            if self._waiting and not self._writer:
                self._writer = TrackWriter(self._path, self.info)
            if writer := self._writer:
                rows, self._waiting = self._waiting, []  # the writer keeps any that it cannot write
                writer.rewrite_from(rewritten_from, rows)
                if writer.info != self.info or not sidecar_path(writer.path).exists():
                    write_info(writer.path, self.info)
                    writer.info = self.info
        except (OSError, ValueError) as fault:
            self.fault = fault
        else:
            self.fault = None
