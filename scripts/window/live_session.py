"""A camera or stream in the window."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence

from sketchtrack.box import Box
from sketchtrack.cli.console import describe
from sketchtrack.cli.window.session import Session
from sketchtrack.protocols import Inspection
from sketchtrack.sequences.drawing.overlay import TRAIL_FRAMES
from sketchtrack.sequences.edits.live import LiveTracking
from sketchtrack.sequences.edits.online_tracker import TrackerChoice
from sketchtrack.sequences.sources.live import LiveSource
from sketchtrack.sequences.sources.source import Frame
from sketchtrack.sequences.tracks.rows import TrackRow


class LiveSession(Session):
    """`record` gets each frame once the next has come, since until then its boxes may be redrawn.

    `fault` says why rows are waiting to be written, if they are.
    """

    def __init__(
        self,
        source: LiveSource,
        choice: TrackerChoice,
        boxes: Sequence[Box],
        record: Callable[[Frame, list[TrackRow]], None],
        outputs: str = "",
        fault: Callable[[], Exception | None] = lambda: None,
    ) -> None:
        super().__init__()
        self._source, self._outputs, self._fault = source, outputs, fault
        self.tracking = LiveTracking(source, choice, record)
        self._trails: dict[int, deque[TrackRow]] = {}
        for box in boxes:
            self.place(box)

    @property
    def frame(self) -> Frame:
        return self.tracking.frame

    @property
    def rows(self) -> list[TrackRow]:
        return list(self.tracking.rows.values())

    def tick(self) -> None:
        shown = self.frame
        self.tracking.tick(still=self.paused or self.held)
        if self.frame is not shown:
            self._count_frame()
            for row in self.rows:
                self._trails[row.id].append(row)

    def place(self, box: Box) -> None:
        self._trails[self.tracking.place(self.selected, box)] = deque(maxlen=TRAIL_FRAMES)
        self.selected = None

    def remove(self) -> None:
        target = self.chosen()
        self.tracking.remove(target)
        del self._trails[target]
        self.selected = None
        self.notify(f"Removed #{target}.")

    def trail(self, target: int) -> Iterable[TrackRow]:
        return self._trails[target]

    def inspect(self) -> dict[int, Inspection]:
        return self.tracking.inspect()

    def status(self) -> list[str]:
        state = (
            "ENDED"
            if self._source.ended
            else "NO SIGNAL"
            if self.tracking.silence
            else "PAUSED"
            if self.paused
            else "LIVE"
        )
        fields = [state, f"frame {self.frame.number}", f"{self.fps:.0f} fps", f"{self.tracking.dropped} dropped"]
        if fault := self._fault():
            return [*fields, f"NOT RECORDING: {describe(fault)}"]
        return [*fields, f"recording to {self._outputs}" if self._outputs else "not recording (see --out and --video)"]

    def advice(self) -> str:
        if self._source.ended:
            return "The video has ended. Q quits."
        if self.tracking.silence:
            return f"Nothing has arrived for {self.tracking.silence:.0f} s. Reconnecting; targets are kept."
        if self.paused:
            return "Paused. Drag a box to add a target, or press Space to go on."
        if not self.rows:
            return "Drag a box round anything to follow it. The picture waits while you drag."
        return "Drag to add another target. Click a box to move, redraw or remove it."
