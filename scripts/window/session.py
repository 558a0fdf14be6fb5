"""What the window shows and acts on, whether the frames are live or recorded."""

import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable

from sketchtrack.box import Box
from sketchtrack.protocols import Inspection
from sketchtrack.sequences.drawing.colours import Colour, colour_of
from sketchtrack.sequences.edits.store import TrackStore
from sketchtrack.sequences.sources.source import Frame
from sketchtrack.sequences.tracks.track_file import TrackRow

IDLE_SECONDS = 0.01  # the longest that a tick may wait, and so the longest that the user does
_NOTICE_SECONDS = 5.0


class Session(ABC):
    """A ValueError from an action is a refusal in the user's words, and leaves the session as it was."""

    store: TrackStore | None = None  # a recording's tracks, for the timeline

    def __init__(self) -> None:
        self.paused = False
        self.finished = False  # closes the window
        self.held = False  # the picture stands still under a drag
        self.selected: int | None = None
        self.actions: dict[str, Callable[[], None]] = {
            "pause": self.toggle_pause,
            "select_next": self.select_next,
            "remove": self.remove,
        }
        self._notice, self._notice_ends = "", 0.0
        self._frame_times: deque[float] = deque(maxlen=60)

    @property
    @abstractmethod
    def frame(self) -> Frame:
        """The frame shown."""

    @property
    @abstractmethod
    def rows(self) -> list[TrackRow]:
        """The targets on the frame shown."""

    @abstractmethod
    def tick(self) -> None:
        """Do a little work, or wait briefly for some."""

    @abstractmethod
    def place(self, box: Box) -> None:
        """Redraw the selected target, or else add one."""

    @abstractmethod
    def remove(self) -> None:
        """Stop following the chosen target."""

    @abstractmethod
    def trail(self, target: int) -> Iterable[TrackRow]: ...

    @abstractmethod
    def inspect(self) -> dict[int, Inspection]: ...

    @abstractmethod
    def status(self) -> list[str]:
        """The fields of the status line."""

    @abstractmethod
    def advice(self) -> str:
        """What a newcomer might do next."""

    @property
    def length(self) -> int:
        """The number of frames on the timeline."""
        return 0

    def labels(self) -> dict[int, str]:
        return {target: track.label for target, track in self.store.now.tracks.items()} if self.store else {}

    def colours(self) -> dict[int, Colour]:
        """Those that were chosen in the editor."""
        tracks = self.store.now.tracks if self.store else {}
        return {target: colour_of(track.colour) for target, track in tracks.items() if track.colour}

    def truths(self) -> list[Box]:
        return []

    def seek(self, number: int) -> None:
        raise ValueError("A live source has no other frames to go to.")

    def toggle_pause(self) -> None:
        self.paused = not self.paused

    def select(self, target: int | None) -> None:
        self.selected = target

    def select_next(self) -> None:
        self.select(next((row.id for row in self.rows if self.selected is None or row.id > self.selected), None))

    def chosen(self) -> int:
        """The selected target, or the only one."""
        if self.selected is not None:
            return self.selected
        if len(self.rows) != 1:
            raise ValueError("Click a box first." if self.rows else "There is no target here. Drag a box to add one.")
        return self.rows[0].id

    def notify(self, notice: str) -> None:
        self._notice, self._notice_ends = notice, time.monotonic() + _NOTICE_SECONDS

    @property
    def notice(self) -> str:
        return self._notice if time.monotonic() < self._notice_ends else ""

    @property
    def hint(self) -> str:
        if self.selected is None:
            return self.advice()
        return f"#{self.selected}: drag its middle to move it, or elsewhere to redraw it. Del removes it; Esc lets go."

    @property
    def fps(self) -> float:
        """Frames a second, over the last two seconds at most."""
        now = time.monotonic()
        recent = [moment for moment in self._frame_times if moment > now - 2]
        return (len(recent) - 1) / (recent[-1] - recent[0]) if recent and recent[-1] > recent[0] else 0.0

    def _count_frame(self) -> None:
        self._frame_times.append(time.monotonic())
