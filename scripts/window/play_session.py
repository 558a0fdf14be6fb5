"""Playing a recording, and correcting its tracks."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from sketchtrack.box import Box
from sketchtrack.cli.console import describe
from sketchtrack.cli.window.session import IDLE_SECONDS, Session
from sketchtrack.protocols import Inspection
from sketchtrack.sequences.datasets.sequence import Sequence
from sketchtrack.sequences.drawing.overlay import TRAIL_FRAMES
from sketchtrack.sequences.edits.doubts import starts_of_doubts
from sketchtrack.sequences.edits.intervals import END
from sketchtrack.sequences.edits.online_pass import OnlinePass
from sketchtrack.sequences.edits.project import Project
from sketchtrack.sequences.edits.store import Edit, TrackStore
from sketchtrack.sequences.edits.track import PendingRun
from sketchtrack.sequences.sources.source import Frame
from sketchtrack.sequences.tracks.rows import TrackRow

_SPEEDS = (0.125, 0.25, 0.5, 1, 2, 4, 8, math.inf)
_WORK_SECONDS = 0.03  # of work between two pictures; every frame is tracked, but not every one is shown
_LONGEST_FRAME_SECONDS = 1.0  # a time-lapse or an idle screen capture must not look stuck


class EarlierWork(NamedTuple):
    """A track file of the same video, which the user may go on with."""

    path: Path
    reopen: Callable[[], Project]


class PlaySession(Session):
    """Spans between keyframes are tracked in the background. What has an open end is tracked as it is played."""

    store: TrackStore

    def __init__(self, project: Project, truths: Mapping[int, Sequence], earlier: EarlierWork | None = None) -> None:
        super().__init__()
        self.speed = 1.0
        self._frames, self._truths, self._earlier = project.frames, truths, earlier
        self._task: Iterator[Frame] | None = None  # a run of tracking, which Space stops
        self._task_name = ""
        self._swapping: int | None = None
        self._upcoming: Frame | None = None
        self._shown_at = time.perf_counter()  # when the frame shown was due
        self._open(project)
        second = max(1, round(project.source.fps / project.source.slowdown))
        self.actions |= {
            "step": self.step,
            "step_back": self.step_back,
            "leap": lambda: self.seek(self.frame.number + second),
            "leap_back": lambda: self.seek(self.frame.number - second),
            "first": lambda: self.seek(0),
            "last": lambda: self.seek(self.length - 1),
            "faster": lambda: self._set_speed(min(speed for speed in _SPEEDS if speed > self.speed or speed > 8)),
            "slower": lambda: self._set_speed(max(speed for speed in _SPEEDS if speed < self.speed or speed < 0.2)),
            "next_span": lambda: self.jump_to_span(forwards=True),
            "previous_span": lambda: self.jump_to_span(forwards=False),
            "track_rest": self.track_rest,
            "track_back": self.track_back,
            "swap": self.swap,
            "undo": lambda: self._show_history_step("Undid", self.store.undo()),
            "redo": lambda: self._show_history_step("Redid", self.store.redo()),
            "reopen": self.reopen,
        }

    @property
    def frame(self) -> Frame:
        return self._frame

    @property
    def rows(self) -> list[TrackRow]:
        return self.store.now.on(self.frame.number)

    @property
    def length(self) -> int:
        return self._frames.length

    def tick(self) -> None:
        deadline = time.perf_counter() + _WORK_SECONDS
        try:
            if self.held or self.paused:
                time.sleep(IDLE_SECONDS)
                self._shown_at = time.perf_counter()
            elif self._task:
                self._run_task(deadline)
            else:
                self._play(deadline)
        except ValueError as fault:
            self._stop()
            self.notify(str(fault))

    def toggle_pause(self) -> None:
        if not self.paused:
            self._stop()
            return
        if self.frame.number >= self.length - 1:
            self.seek(0)
        self.paused = False

    def step(self) -> None:
        self._stop()
        if frame := self._frames.beside(self.frame.number, 1):
            self._step_to(frame)

    def step_back(self) -> None:
        self._stop()
        self._show(self._frames.beside(self.frame.number, -1) or self.frame)

    def seek(self, number: int) -> None:
        self._stop()
        self._show(self._frames.near(min(max(number, 0), self.length - 1)))

    def jump_to_span(self, forwards: bool) -> None:
        tracks = [track for track in self.store.now.tracks.values() if self.selected in (None, track.id)]
        spans = sorted((start, track.id) for track in tracks for start in starts_of_doubts(track))
        beyond = [span for span in spans if (span[0] - self.frame.number) * (1 if forwards else -1) > 0]
        if not beyond:
            whose = "" if self.selected is None else f" of #{self.selected}"
            raise ValueError(f"No doubtful or lost span{whose} {'follows' if forwards else 'comes before'} this frame.")
        frame, target = beyond[0 if forwards else -1]
        self.seek(frame)
        self.notify(f"#{target} is in doubt from frame {frame}. To correct it, click its box and drag a new one.")

    def track_rest(self) -> None:
        if not self._pending():
            raise ValueError("Everything is tracked. Drag a box to add a target.")
        self._start_task("TRACKING", lambda run: True)

    def track_back(self) -> None:
        given = [row.id for row in self.rows if row.keyframe]
        target = given[0] if self.selected is None and len(given) == 1 else self.chosen()
        here = self.frame.number

        def is_behind(run: PendingRun) -> bool:
            return run.target == target and run.direction <= 0 and run.frames.stop <= here

        if not any(map(is_behind, self._pending())):
            self.store.extend_back(target, here)
        self._start_task("TRACKING BACKWARDS", is_behind)

    def stale_boxes(self) -> int:
        """How many boxes `finish_corrections` has to track."""
        return sum(
            len(range(self.length)[run.frames.start : run.frames.stop])
            for run in self._pending()
            if self._is_stale(run)
        )

    def finish_corrections(self) -> Iterator[Frame]:
        """Track the spans between keyframes, and the frames whose rows a correction has made old."""
        return self._track(self._is_stale)

    def place(self, box: Box) -> None:
        if self._task:
            self._stop()
        self.project.place(self.selected, self.frame.number, box)
        if self.selected is not None:
            self.notify(f"Corrected #{self.selected}. It is tracked again on both sides, and U undoes this.")
        self.selected = self._swapping = None

    def remove(self) -> None:
        target = self.chosen()
        self._stop()
        if len(self.store.now.tracks[target].rows(range(self.frame.number))):
            self.store.mark_absent(target, self.frame.number, END)
        else:
            self.store.delete(target)
        self.selected = self._swapping = None
        self.notify(f"Removed #{target} from frame {self.frame.number} on. U undoes this.")

    def swap(self) -> None:
        present = [row.id for row in self.rows]
        if len(present) == 2 and self.selected in (None, *present):
            self._swap(*present)
        elif not set(present) - {self.chosen()}:
            raise ValueError("A swap needs two targets on this frame.")
        else:
            self._stop()
            self._swapping = self.selected

    def select(self, target: int | None) -> None:
        first, self._swapping, self.selected = self._swapping, None, target
        if first is not None and target is not None and target != first:
            self._swap(first, target)

    def reopen(self) -> None:
        if self._earlier is None:
            raise ValueError("No earlier work on this video was found.")
        if self.store.now.version:
            raise ValueError(f"New work has begun. To go back, quit and give --tracks {self._earlier.path}.")
        self._open(self._earlier.reopen())
        self.notify(f"Reopened {self._earlier.path}.")
        self._earlier, self.paused = None, True

    def trail(self, target: int) -> Iterable[TrackRow]:
        return self.store.now.tracks[target].rows(
            range(max(0, self.frame.number - TRAIL_FRAMES + 1), self.frame.number + 1)
        )

    def truths(self) -> list[Box]:
        return [box for truth in self._truths.values() if (box := truth.box_on(self.frame.number))]

    def inspect(self) -> dict[int, Inspection]:
        return self._online_pass.inspect(self.frame.number)

    def status(self) -> list[str]:
        state = "PAUSED" if self.paused else self._task_name if self._task else "PLAYING"
        minutes, seconds = divmod(round(self.frame.time, 2), 60)
        fields = [state, f"frame {self.frame.number} / {self.length - 1}", f"{minutes:.0f}:{seconds:05.2f}"]
        fields.append(f"{0 if self.paused else self.fps:.0f} fps")
        fields.append("full speed" if self.speed == math.inf else f"speed {self.speed:g}x")
        if self._truths:
            fields.append("white: truth")
        if self.project.retracker.state in ("preparing", "running"):
            fields.append("tracking between keyframes")
        if (saver := self.project.saver).written and not saver.fault:
            fields.append(f"{'saving' if saver.is_behind else 'saved'} in {saver.path.name}")
        return fields

    @property
    def notice(self) -> str:
        if fault := self.project.saver.fault:
            return f"NOT SAVED: {describe(fault)}"
        if stop := self.project.retracker.fault:
            return super().notice or f"Tracking stopped: {describe(stop)}. T tries again."
        return super().notice

    @property
    def hint(self) -> str:
        return super().hint if self._swapping is None else f"Click the box that #{self._swapping} should swap with."

    def advice(self) -> str:
        if self._task:
            return "Space stops this."
        if self._earlier and not self.store.now.version:
            return f"R reopens your earlier work, {self._earlier.path.name}, where you left it. A drag starts afresh."
        if not self.store.now.tracks:
            return "Drag a box round anything, then press Space to follow it."
        if self.paused and self.frame.number >= self.length - 1 and not self._pending():
            return "The end. Click the timeline to review, or press P for the last doubtful span. Q quits."
        if self.paused and not self.rows and self._pending():
            return "Nothing is tracked on this frame yet. T tracks all the rest, and a drag adds a target."
        verb = "plays" if self.paused else "pauses"
        return f"Space {verb}. Drag to add a target. Click a box to move, redraw or remove it."

    def _open(self, project: Project) -> None:
        self.project, self.store = project, project.store
        self._online_pass = OnlinePass(project.store, project.frames, project.choice)
        self._show(self._frames.near(project.saver.frame))

    def _pending(self) -> list[PendingRun]:
        return self.store.now.pending_runs(self.length)

    def _is_stale(self, run: PendingRun) -> bool:
        return not run.direction or self.store.now.tracks[run.target].row(run.next_frame) is not None

    def _play(self, deadline: float) -> None:
        start = self.frame
        while (now := time.perf_counter()) < deadline:
            self._upcoming = self._upcoming or self._frames.beside(self.frame.number, 1)
            if self._upcoming is None:
                self._stop()
                return
            seconds = (self._upcoming.time - self.frame.time) * self._frames.source.slowdown
            due = self._shown_at + min(seconds, _LONGEST_FRAME_SECONDS) / self.speed
            if now < due:
                time.sleep(min(due - now, IDLE_SECONDS) if self.frame is start else 0)
                return
            self._shown_at = max(due, now - 0.2)  # time lost to a stall is not made up in a rush
            self._step_to(self._upcoming)
            self._count_frame()
            if (
                self._shown_at + self._frames.source.slowdown / self._frames.source.fps / self.speed
                > time.perf_counter()
            ):
                return  # show it before decoding the next

    def _step_to(self, frame: Frame) -> None:
        self._online_pass.step(self.frame.number, frame)
        self._show(frame)

    def _show(self, frame: Frame) -> None:
        self._frame, self._upcoming, self.project.saver.frame = frame, None, frame.number

    def _track(self, is_wanted: Callable[[PendingRun], bool]) -> Iterator[Frame]:
        """Track the wanted runs, or wait for them where they are the background's, and give each frame tracked."""
        retracker = self.project.retracker
        retracker.resume()
        while runs := list(filter(is_wanted, self._pending())):
            if open_ended := [run for run in runs if run.direction]:
                yield self._online_pass.advance(open_ended) or self.frame
            elif retracker.fault:
                raise ValueError(f"Tracking stopped: {describe(retracker.fault)}")
            else:
                time.sleep(IDLE_SECONDS)
                yield self.frame

    def _start_task(self, name: str, is_wanted: Callable[[PendingRun], bool]) -> None:
        self._task, self._task_name, self.paused = self._track(is_wanted), name, False

    def _run_task(self, deadline: float) -> None:
        for frame in self._task or ():
            self._show(frame)
            self._count_frame()
            if time.perf_counter() > deadline:
                return
        self._stop()

    def _stop(self) -> None:
        self._task, self.paused = None, True

    def _set_speed(self, speed: float) -> None:
        self.speed = speed

    def _swap(self, first: int, second: int) -> None:
        self._stop()
        self.store.swap(first, second, self.frame.number)
        self.selected = None
        self.notify(f"Swapped #{first} and #{second} from frame {self.frame.number} on. U undoes this.")

    def _show_history_step(self, verb: str, edit: Edit) -> None:
        self.selected = self._swapping = None
        self.seek(self.frame.number if edit.frame is None else edit.frame)
        self.notify(f"{verb} {edit.name}.")
