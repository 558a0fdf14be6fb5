"""Tracking on a camera or stream, while a person adds, corrects and removes targets."""

import time
from collections.abc import Callable

from sketchtrack.box import BoxLike, checked_box
from sketchtrack.protocols import Inspection
from sketchtrack.sequences.edits.backlog import Backlog
from sketchtrack.sequences.edits.online_tracker import OnlineTracker, TrackerChoice
from sketchtrack.sequences.sources.live import LiveSource
from sketchtrack.sequences.sources.source import Frame, check_same_size
from sketchtrack.sequences.tracks.rows import TrackRow

_WAIT_SECONDS = 0.01  # the longest that a tick waits for a frame
_SILENCE_SECONDS = 1.5  # before the source counts as silent
_CATCH_UP_SECONDS = 0.1  # of work in one tick


class LiveTracking:
    """Use it from one thread at a time. `record` gets each frame once the next has come, when its boxes are final."""

    def __init__(
        self, source: LiveSource, choice: TrackerChoice, record: Callable[[Frame, list[TrackRow]], None]
    ) -> None:
        self.source, self._record = source, record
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
        return seconds * (not self.source.count and seconds > _SILENCE_SECONDS + 1 / self.source.fps)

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

    def place(self, target: int | None, box: BoxLike, seen_on: Frame | None = None) -> int:
        """Correct a target or, with None, add one, and give its id. The box may be of a frame just gone by."""
        if target is not None:
            self._check(target)
        checked = checked_box(box, self.source.width, self.source.height)
        target = self._tracker.place(target, (seen_on or self.frame).image, checked)
        given = TrackRow.given(self.frame.number, self.frame.time, target, checked)
        self.rows[target] = given.moving_as(self.rows.get(target))
        return target

    def remove(self, target: int) -> None:
        self._check(target)
        self._tracker.remove(target)
        del self.rows[target]

    def inspect(self) -> dict[int, Inspection]:
        return self._tracker.inspect()

    def finish(self) -> None:
        """Record the last frame."""
        self._record(self.frame, list(self.rows.values()))

    def _check(self, target: int) -> None:
        if target not in self.rows:
            raise ValueError(f"There is no target #{target}.")

    def _newest(self, still: bool) -> Frame | None:
        if self.source.count:  # a finished video behind a URL waits to be read, so it is paced here
            early = _WAIT_SECONDS if still else self._heard + 1 / self.source.fps - time.perf_counter()
            if early > 0:
                time.sleep(min(early, _WAIT_SECONDS))
                return None
        frame = self.source.latest(_WAIT_SECONDS)
        if frame is None and self.source.ended:
            time.sleep(_WAIT_SECONDS)
        return frame

    def _advance(self, frame: Frame) -> None:
        check_same_size(self.source, frame)
        rows = self._tracker.track(frame)
        self.latency = time.perf_counter() - self.source.arrival
        finished = self.frame, list(self.rows.values())
        self.frame, self.rows = frame, rows
        self._record(*finished)
