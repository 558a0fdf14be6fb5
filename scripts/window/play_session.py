"""Playing a recording, and correcting its tracks."""

import math
import time
from collections.abc import Iterable, Iterator, Mapping

from sketchtrack.box import Box, checked_box
from sketchtrack.cli.console import describe
from sketchtrack.cli.drawing.overlay import TRAIL_FRAMES
from sketchtrack.cli.window.autosave import Autosave
from sketchtrack.cli.window.follower import Choice
from sketchtrack.cli.window.reel import Reel
from sketchtrack.cli.window.retracker import Retracker
from sketchtrack.cli.window.session import IDLE_SECONDS, Session
from sketchtrack.cli.window.sheet import Sheet
from sketchtrack.protocols import Inspection
from sketchtrack.sequences.datasets.sequence import Sequence
from sketchtrack.sequences.sources.source import Frame
from sketchtrack.sequences.tracks.track_file import TrackRow

_SPEEDS = (0.125, 0.25, 0.5, 1, 2, 4, 8, math.inf)
_SPELL_SECONDS = 0.03  # of work between two pictures; every frame is tracked, but not every one is shown
_LONGEST_FRAME_SECONDS = 1.0  # a time-lapse or an idle screen capture must not look stuck


class PlaySession(Session):
    sheet: Sheet

    def __init__(
        self, reel: Reel, first: Frame, sheet: Sheet, choice: Choice, saver: Autosave, truths: Mapping[int, Sequence]
    ) -> None:
        super().__init__()
        self.sheet, self.speed = sheet, 1.0
        self.retracker = Retracker(sheet, reel, choice)
        self._reel, self._saver, self._truths = reel, saver, truths
        self._errand: Iterator[Frame] | None = None  # a long seek or a run of tracking, which Space stops
        self._errand_name = ""
        self._swapping: int | None = None
        self._upcoming: Frame | None = None
        self._shown_at = time.perf_counter()  # when the frame shown was due
        self._show(first)
        second = max(1, round(reel.source.fps))
        self.actions |= {
            "step": self.step,
            "step_back": self.step_back,
            "leap": lambda: self.seek(self.frame.number + second),
            "leap_back": lambda: self.seek(self.frame.number - second),
            "first": lambda: self.seek(0),
            "last": lambda: self.seek(2**31),
            "faster": lambda: self._set_speed(min(speed for speed in _SPEEDS if speed > self.speed or speed > 8)),
            "slower": lambda: self._set_speed(max(speed for speed in _SPEEDS if speed < self.speed or speed < 0.2)),
            "next_span": lambda: self.jump_to_span(forwards=True),
            "previous_span": lambda: self.jump_to_span(forwards=False),
            "track_rest": self.track_rest,
            "track_back": self.track_back,
            "swap": self.swap,
            "undo": self.undo,
        }

    @property
    def rows(self) -> list[TrackRow]:
        return self.sheet.on(self.frame.number)

    @property
    def length(self) -> int:
        return self._reel.length

    def tick(self) -> None:
        deadline = time.perf_counter() + _SPELL_SECONDS
        try:
            if self.held or self.paused:
                time.sleep(IDLE_SECONDS)
                self._shown_at = time.perf_counter()
            elif self._errand:
                self._run_errand(deadline)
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
        if frame := self._reel.after(self.frame.number):
            self._step_to(frame)

    def step_back(self) -> None:
        self._stop()
        self._show(self._reel.before(self.frame.number) or self.frame)

    def seek(self, number: int) -> None:
        self._start_errand("SEEKING", self._way_to(max(number, 0)))
        self._run_errand(time.perf_counter() + _SPELL_SECONDS)

    def jump_to_span(self, forwards: bool) -> None:
        spans = self.sheet.spans(self.sheet.tracks if self.selected is None else [self.selected])
        beyond = [span for span in spans if (span[0] - self.frame.number) * (1 if forwards else -1) > 0]
        if not beyond:
            whose = "" if self.selected is None else f" of #{self.selected}"
            raise ValueError(f"No doubtful or lost span{whose} {'follows' if forwards else 'comes before'} this frame.")
        frame, target = beyond[0 if forwards else -1]
        self.seek(frame)
        self.notify(f"#{target} is in doubt from frame {frame}. To correct it, click its box and drag a new one.")

    def track_rest(self) -> None:
        if not self.retracker.loose_ends():
            raise ValueError("Everything is tracked. Drag a box to add a target.")
        self._start_errand("TRACKING", self.retracker.fill())

    def track_back(self) -> None:
        given = [row.id for row in self.rows if row.keyframe]
        target = given[0] if self.selected is None and len(given) == 1 else self.chosen()
        row = self.sheet.tracks[target].rows.get(self.frame.number)
        if row is None or row.lost:
            raise ValueError(f"#{target} is not seen here. Redraw it first.")
        if self.frame.number == 0:
            raise ValueError("No frame comes before this one.")
        self._start_errand("TRACKING BACKWARDS", self.retracker.backwards(self.frame, row))

    def place(self, box: Box) -> None:
        target = self.sheet.new_id() if self.selected is None else self.selected
        box = checked_box(box, self._reel.source.width, self._reel.source.height)
        row = TrackRow.given(self.frame.number, self.frame.time, target, box)
        if self._errand:
            self._stop()
        self.retracker.note_box(self.frame, row)
        self.sheet.place(row)
        if self.selected is not None:
            self.notify(f"Corrected #{target}. Space re-tracks it from here, B tracks it backwards, and U undoes this.")
        self.selected = self._swapping = None

    def remove(self) -> None:
        target = self.chosen()
        self._stop()
        self.sheet.remove(target, self.frame.number)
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

    def undo(self) -> None:
        edit = self.sheet.undo()
        self.retracker.forget()
        self.selected = self._swapping = None
        self.seek(edit.frame)
        self.notify(f"Undid {edit.name}.")

    def trail(self, target: int) -> Iterable[TrackRow]:
        recent = range(self.frame.number - TRAIL_FRAMES + 1, self.frame.number + 1)
        return filter(None, map(self.sheet.tracks[target].rows.get, recent))

    def truths(self) -> list[Box]:
        return [box for truth in self._truths.values() if (box := truth.box_on(self.frame.number))]

    def inspect(self) -> dict[int, Inspection]:
        return self.retracker.inspect(self.frame.number)

    def status(self) -> list[str]:
        state = "PAUSED" if self.paused else self._errand_name if self._errand else "PLAYING"
        last = self.length - 1 if self._reel.source.count else "?"
        minutes, seconds = divmod(round(self.frame.time, 2), 60)
        fields = [state, f"frame {self.frame.number} / {last}", f"{minutes:.0f}:{seconds:05.2f}"]
        fields += [f"{0 if self.paused else self.fps:.0f} fps", "0 dropped"]
        fields.append("full speed" if self.speed == math.inf else f"speed {self.speed:g}x")
        if self._truths:
            fields.append("white: truth")
        if self._saver.written and not self._saver.fault:
            fields.append(f"saved in {self._saver.path.name}")
        return fields

    @property
    def notice(self) -> str:
        return f"NOT SAVED: {describe(self._saver.fault)}" if self._saver.fault else super().notice

    @property
    def hint(self) -> str:
        return super().hint if self._swapping is None else f"Click the box that #{self._swapping} should swap with."

    def advice(self) -> str:
        if self._errand:
            return "Space stops this."
        if not any(track.rows for track in self.sheet.tracks.values()):
            return "Drag a box round anything, then press Space to follow it."
        if self.paused and self.frame.number >= self.length - 1 and not self.retracker.loose_ends():
            return "The end. Click the timeline to review, or press P for the last doubtful span. Q quits."
        if self.paused and not self.rows and self.retracker.loose_ends():
            return "Nothing is tracked on this frame yet. T tracks all the rest, and a drag adds a target."
        verb = "plays" if self.paused else "pauses"
        return f"Space {verb}. Drag to add a target. Click a box to redraw or remove it."

    def _play(self, deadline: float) -> None:
        start = self.frame
        while (now := time.perf_counter()) < deadline:
            self._upcoming = self._upcoming or self._reel.after(self.frame.number)
            if self._upcoming is None:
                self._stop()
                return
            due = self._shown_at + min(self._upcoming.time - self.frame.time, _LONGEST_FRAME_SECONDS) / self.speed
            if now < due:
                time.sleep(min(due - now, IDLE_SECONDS) if self.frame is start else 0)
                return
            self._shown_at = max(due, now - 0.2)  # time lost to a stall is not made up in a rush
            self._step_to(self._upcoming)
            self._count_frame()
            if self._shown_at + 1 / self._reel.source.fps / self.speed > time.perf_counter():
                return  # show it before decoding the next

    def _step_to(self, frame: Frame) -> None:
        self.retracker.extend(self.frame, frame)
        self._show(frame)

    def _show(self, frame: Frame) -> None:
        self.frame, self._upcoming = frame, None
        # A starting box for a frame that had not been read was timed by the frame rate.
        mistimed = [row for row in self.rows if row.keyframe and abs(row.time - frame.time) > 1e-3]
        self.sheet.record(row._replace(time=frame.time) for row in mistimed)

    def _way_to(self, number: int) -> Iterator[Frame]:
        arrived = False
        while not arrived:
            frame, arrived = self._reel.towards(number)
            if arrived:
                self._stop()
            yield frame or self.frame

    def _start_errand(self, name: str, frames: Iterator[Frame]) -> None:
        self._errand, self._errand_name, self.paused = frames, name, False

    def _run_errand(self, deadline: float) -> None:
        for frame in self._errand or ():
            self._show(frame)
            self._count_frame()
            if time.perf_counter() > deadline:
                return
        self._stop()

    def _stop(self) -> None:
        self._errand, self.paused = None, True

    def _set_speed(self, speed: float) -> None:
        self.speed = speed

    def _swap(self, first: int, second: int) -> None:
        self._stop()
        self.sheet.swap(first, second, self.frame.number)
        self.retracker.forget()
        self.selected = None
        self.notify(f"Swapped #{first} and #{second} from frame {self.frame.number} on. U undoes this.")
