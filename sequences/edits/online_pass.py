"""Tracking the pending frames that have a box on one side only, a frame at a time."""

from sketchtrack.offline.mending import Reunion
from sketchtrack.protocols import DOUBT, Inspection
from sketchtrack.sequences.edits.frame_cache import FrameCache
from sketchtrack.sequences.edits.online_tracker import OnlineTracker, TrackerChoice
from sketchtrack.sequences.edits.store import TrackStore
from sketchtrack.sequences.edits.track import IN_QUESTION, PendingRun, Track
from sketchtrack.sequences.sources.source import Frame, check_same_size
from sketchtrack.sequences.tracks.rows import TrackRow


class OnlinePass:
    """One tracker that moves through the recording, and takes along every target that is pending from where it is.

    It keeps what it has learned for as long as it is asked for the next frame. A target that meets its earlier
    track again is let go, and those rows stand.
    """

    def __init__(self, store: TrackStore, frames: FrameCache, choice: TrackerChoice) -> None:
        self._store, self._frames, self._choice = store, frames, choice
        self._tracker = OnlineTracker(choice)
        self._place: tuple[int, int] | None = None  # the frame that the tracker saw last, and its direction
        self._rows: dict[int, TrackRow] = {}  # what it gave there
        self._reunions: dict[int, Reunion] = {}
        self._astray: dict[int, set[int]] = {}  # by target, the others that were on its object

    def inspect(self, frame: int) -> dict[int, Inspection]:
        """The method at work, if this frame was the last one tracked."""
        return self._tracker.inspect() if self._place and self._place[0] == frame else {}

    def advance(self, runs: list[PendingRun]) -> Frame | None:
        """Track the next frame of the run among these that comes first, and give it unless all its rest is damaged."""
        run = min(runs, key=lambda run: (-run.direction, run.next_frame * run.direction))
        origin = run.next_frame - run.direction
        frame = self._frames.beside(origin, run.direction)
        if frame is None:
            self._store.record([(run, run.frames, [])])
        else:
            self.step(origin, frame)
        return frame

    def step(self, origin: int, frame: Frame) -> None:
        """Track onto `frame` the targets that are pending from `origin`. Any frames between the two are damaged."""
        step = 1 if frame.number > origin else -1
        passed = range(min(origin + step, frame.number), max(origin + step, frame.number) + 1)
        now = self._store.now
        runs = [
            run for run in now.pending_runs(self._frames.length) if run.direction == step and run.next_frame in passed
        ]
        if not runs:
            return
        check_same_size(self._frames.source, frame)
        if self._place != (origin, step):
            self._tracker, self._rows = OnlineTracker(self._choice, step), {}
        self._place = None  # in case a step below fails
        wanted = {run.target: now.tracks[run.target] for run in runs if frame.number in run.frames}
        for target in self._tracker.ids:
            row = wanted[target].row(origin) if target in wanted else None
            if row and row.keyframe:
                self._tracker.place(target, self._frames.near(origin).image, row.box)
            elif row != self._rows.get(target):  # an edit has changed its track, or it is done
                self._tracker.remove(target)
        for target, track in wanted.items():
            if target not in self._tracker.ids or origin in track.keyframes:
                self._reunions[target], self._astray[target] = Reunion(), now.sharing(target, origin)
        self._tracker.learn([wanted[target] for target in wanted.keys() - self._tracker.ids], self._frames, origin)
        astray = {other for target in wanted for other in self._astray[target]}
        settled = (box for other, box in now.settled_boxes(frame.number).items() if other not in astray)
        rows = self._rows = self._tracker.track(frame, settled)
        self._place = frame.number, step
        kept = {
            run: run.frames
            for run in runs
            if frame.number in run.frames and self._has_met(wanted[run.target], rows[run.target])
        }
        self._store.record(
            (
                (run, _common(run.frames, passed), [rows[run.target]] if frame.number in run.frames else [])
                for run in runs
            ),
            kept,
        )

    def _has_met(self, track: Track, new: TrackRow) -> bool:
        if (old := track.row(new.frame)) is None:
            return False
        in_doubt = new.lost or new.confidence < DOUBT
        return self._reunions[track.id].see(new.box, in_doubt, old.box, old.confidence / IN_QUESTION, old.lost)


def _common(first: range, second: range) -> range:
    return range(max(first.start, second.start), min(first.stop, second.stop))
