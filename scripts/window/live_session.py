"""Tracking on a camera or stream, under a person's hand."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence

from sketchtrack.box import Box, checked_box
from sketchtrack.cli.drawing.overlay import TRAIL_FRAMES
from sketchtrack.cli.window.backlog import Backlog
from sketchtrack.cli.window.follower import Choice, Follower
from sketchtrack.cli.window.session import IDLE_SECONDS, Session
from sketchtrack.protocols import Inspection
from sketchtrack.sequences.sources.live import LiveSource
from sketchtrack.sequences.sources.source import Frame, check_same_size
from sketchtrack.sequences.tracks.track_file import TrackRow

_SILENCE_SECONDS = 1.5  # before the window says that nothing is arriving
_CATCH_UP_SECONDS = 0.1  # of work between two pictures


class LiveSession(Session):
    """`record` gets each frame once the next has come, since until then its boxes may be redrawn."""

    def __init__(
        self,
        source: LiveSource,
        choice: Choice,
        boxes: Sequence[Box],
        record: Callable[[Frame, list[TrackRow]], None],
        outputs: str = "",
    ) -> None:
        super().__init__()
        self._source, self._record, self._outputs = source, record, outputs
        self._follower = Follower(choice, several=len(boxes) > 1)
        self._backlog = Backlog()
        self._rows: dict[int, TrackRow] = {}
        self._trails: dict[int, deque[TrackRow]] = {}
        self._last_id = 0
        self.frame = next(source.frames())
        self.latency = 0.0  # seconds from the arrival of the frame shown to its estimates
        self._heard = time.perf_counter()
        for box in boxes:
            self.place(box)

    @property
    def rows(self) -> list[TrackRow]:
        return list(self._rows.values())

    @property
    def dropped(self) -> int:
        return self._source.dropped + self._backlog.dropped

    def tick(self) -> None:
        still = self.paused or self.held
        if self._backlog and not still:
            deadline = time.perf_counter() + _CATCH_UP_SECONDS
            while self._backlog and time.perf_counter() < deadline:
                self._advance(self._backlog.take())
            self._heard = time.perf_counter()
        elif frame := self._newest(still):
            self._heard = time.perf_counter()
            if still:
                self._backlog.add(frame)
            else:
                self._advance(frame)
                self._count_frame()

    def finish(self) -> None:
        self._record(self.frame, self.rows)

    def place(self, box: Box) -> None:
        target = self._last_id + 1 if self.selected is None else self.selected
        box = checked_box(box, self._source.width, self._source.height)
        row = TrackRow.given(self.frame.number, self.frame.time, target, box)
        self._follower.place(row, self.frame.image)
        self._rows[target] = row
        self._trails[target] = deque(maxlen=TRAIL_FRAMES)
        self._last_id, self.selected = max(self._last_id, target), None

    def remove(self) -> None:
        target = self.chosen()
        self._follower.remove(target)
        del self._rows[target], self._trails[target]
        self.selected = None
        self.notify(f"Removed #{target}.")

    def trail(self, target: int) -> Iterable[TrackRow]:
        return self._trails[target]

    def inspect(self) -> dict[int, Inspection]:
        return self._follower.inspect()

    def status(self) -> list[str]:
        state = "ENDED" if self._source.ended else "NO SIGNAL" if self._silent else "PAUSED" if self.paused else "LIVE"
        fields = [state, f"frame {self.frame.number}", f"{self.fps:.0f} fps", f"{self.dropped} dropped"]
        return [*fields, f"recording to {self._outputs}" if self._outputs else "not recording (see --out and --video)"]

    def advice(self) -> str:
        if self._source.ended:
            return "The video has ended. Q quits."
        if self._silent:
            return f"Nothing has arrived for {time.perf_counter() - self._heard:.0f} s. Reconnecting; targets are kept."
        if self.paused:
            return "Paused. Drag a box to add a target, or press Space to go on."
        if not self._rows:
            return "Drag a box round anything to follow it. The picture waits while you drag."
        return "Drag to add another target. Click a box to redraw or remove it."

    @property
    def _silent(self) -> bool:
        return not self._source.count and time.perf_counter() > self._heard + _SILENCE_SECONDS + 1 / self._source.fps

    def _newest(self, still: bool) -> Frame | None:
        if self._source.count:  # a finished video behind a URL waits to be read, so it is paced here
            early = IDLE_SECONDS if still else self._heard + 1 / self._source.fps - time.perf_counter()
            if early > 0:
                time.sleep(min(early, IDLE_SECONDS))
                return None
        frame = self._source.latest(IDLE_SECONDS)
        if frame is None and self._source.ended:
            time.sleep(IDLE_SECONDS)
        return frame

    def _advance(self, frame: Frame) -> None:
        check_same_size(self._source, frame)
        rows = self._follower.update(frame)
        self.latency = time.perf_counter() - self._source.arrival
        finished = self.frame, self.rows
        self.frame, self._rows = frame, {row.id: row for row in rows}
        for row in rows:
            self._trails[row.id].append(row)
        self._record(*finished)
