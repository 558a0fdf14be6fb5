"""Tracking a store's pending frames in the background."""

import math
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Literal

import numpy as np

from sketchtrack.box import Box
from sketchtrack.offline.fill import fill_spans, pass_maker
from sketchtrack.offline.fusion import estimates_of
from sketchtrack.offline.mending import mend
from sketchtrack.offline.reading import FrameReader
from sketchtrack.offline.spans import Span
from sketchtrack.protocols import Estimate
from sketchtrack.sequences.edits.frame_cache import FrameCache
from sketchtrack.sequences.edits.online_pass import OnlinePass
from sketchtrack.sequences.edits.online_tracker import TrackerChoice
from sketchtrack.sequences.edits.store import TrackStore
from sketchtrack.sequences.edits.track import IN_QUESTION, PendingRun, Track
from sketchtrack.sequences.sources.source import FrameImages, Recording
from sketchtrack.sequences.tracks.rows import TrackRow

_IDLE_SECONDS = 0.02


class _Superseded(Exception):
    """The spans being filled are no longer the ones to fill."""


class Retracker:
    """A thread that tracks whatever is pending, the targets that were edited last first.

    A span between two keyframes is filled from both ends, as far as its old rows prove wrong, and arrives whole.
    Other runs grow a frame at a time.

    Args:
        store: Where the work comes from, and its rows go.
        open_recording: Gives the thread a reader of its own, so that it never moves the viewer's.
        length: The recording's.
        choice: The tracker.
        tracks_open_ends: False leaves runs with an open end to a player, which tracks them as it plays.
    """

    def __init__(
        self,
        store: TrackStore,
        open_recording: Callable[[], Recording],
        length: int,
        choice: TrackerChoice,
        tracks_open_ends: bool,
    ) -> None:
        self.stopped = False
        self.fault: Exception | None = None  # why it stopped by itself
        self._store, self._open_recording, self._length = store, open_recording, length
        self._choice, self._tracks_open_ends = choice, tracks_open_ends
        self._is_warm = False
        self._resumed_at = -1  # the edition; what was edited before it is tracked together, in order of time
        self._most = 0  # boxes that have been pending since there were none
        self._under_way = 0.0  # boxes' worth of work done on spans that have not arrived
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="sketchtrack retracker", daemon=True)
        self._thread.start()

    @property
    def state(self) -> Literal["idle", "preparing", "running", "stopped"]:
        if self.stopped:
            return "stopped"
        return "idle" if not self._next_runs() else "running" if self._is_warm else "preparing"

    def progress(self) -> tuple[int, float]:
        """The boxes that are left, and the share of the work that is done."""
        pending = self._store.now.pending_count(self._length)
        self._most = max(self._most, pending) if pending else 0
        left = max(pending - int(self._under_way), min(pending, 1))
        return left, 1 - left / self._most if self._most else 1.0

    def stop(self) -> None:
        self.stopped = True

    def resume(self) -> None:
        self._resumed_at = self._store.now.edition
        self.stopped, self.fault = False, None

    def close(self) -> None:
        """Stop for good. It does not wait for a first run's compiling."""
        self._closing.set()
        if self._is_warm:
            self._thread.join()

    @cached_property
    def _frames(self) -> FrameCache:
        return FrameCache(self._open_recording())

    @cached_property
    def _online_pass(self) -> OnlinePass:
        return OnlinePass(self._store, self._frames, self._choice)

    def _run(self) -> None:
        while not self._closing.is_set():
            try:
                self._work()
            except Exception as fault:  # shown to the user, who can mend the cause and resume
                self.stopped, self.fault = True, fault
        if "_frames" in vars(self):
            self._frames.close()

    def _work(self) -> None:
        now = self._store.now
        if not (self._is_warm or self.stopped):
            self._choice.warm_up()
            self._is_warm = True
        elif self.stopped or not (runs := self._next_runs()):
            self._closing.wait(_IDLE_SECONDS)
        elif solver := next(
            filter(None, (track.found for track in now.tracks.values() if track.pending_in(self._length))), None
        ):
            own = {target: track for target, track in now.tracks.items() if track.found is solver}
            self._store.record_solved(now, solver.solved(own))
        elif runs[0].direction:
            self._online_pass.advance(runs)
        else:
            with suppress(_Superseded):
                self._fill(runs)

    def _next_runs(self) -> list[PendingRun]:
        """Either spans between keyframes, or runs with an open end."""
        with self._store.lock:
            runs = [
                run for run in self._store.now.pending_runs(self._length) if self._tracks_open_ends or not run.direction
            ]
            is_new = self._store.done and self._store.now.edition != self._resumed_at
            edited = self._store.done[-1].tracks if is_new else {}
        spans = [run for run in runs if not run.direction]
        if any(run.target in edited for run in spans):
            return spans
        return [run for run in runs if run.target in edited] or spans or runs

    def _corrected_end(self, span: Span) -> int | None:
        """The frame of the target's last edit, if the span was all tracked before that."""
        with self._store.lock:
            edit = next((edit for edit in reversed(self._store.done) if span.target in edit.tracks), None)
        is_only = edit and not edit.tracks[span.target].pending & [range(span.start, span.stop)]
        return edit.frame if edit and is_only else None

    def _fill(self, runs: list[PendingRun]) -> None:
        now, images = self._store.now, FrameImages(self._frames.source)
        left = {_span_of(run): run for run in runs}
        edition, boxes, arrived = now.edition, sum(len(run.frames) for run in runs), 0

        def progress(done: int, total: int) -> None:
            nonlocal edition
            self._under_way = max(0, boxes * done / max(total, 1) - arrived)
            is_changed = self._store.now.edition != edition and set(self._next_runs()) != set(left.values())
            if is_changed or self.stopped or self._closing.is_set():
                raise _Superseded
            edition = self._store.now.edition

        astray = {other for span in left for end in span[1:3] for other in now.sharing(span.target, end)}

        def known(frame: int) -> dict[int, Box]:
            return {target: box for target, box in now.settled_boxes(frame).items() if target not in astray}

        keyframes = {run.target: _keyframes(now.tracks[run.target]) for run in runs}
        for span in left:  # whose ends may be rows that the tracker was sure of
            keyframes[span.target] |= {span.start: span.first, span.stop: span.last}
        tracker, seed, options = self._choice
        fps = self._frames.source.fps

        def take(span: Span, estimates: dict[int, Estimate], kept: range = range(0)) -> None:
            nonlocal arrived
            run = left.pop(span)
            anew = {number: estimate for number, estimate in estimates.items() if number not in kept}
            rows = _rows_of(run, anew, images, now.tracks[run.target].row(span.start), fps)
            self._store.record([(run, run.frames, rows)], {run: kept})
            arrived += len(run.frames)

        reader = FrameReader(images)
        new_pass = pass_maker(reader, keyframes, tracker, seed, options)
        try:
            for span in list(left):
                if (earlier := _earlier_pass(now.tracks[span.target], span)) is not None:
                    rows, kept = mend(
                        new_pass,
                        reader,
                        span,
                        earlier,
                        known,
                        lambda: progress(arrived, boxes),
                        self._corrected_end(span),
                    )
                    frames = range(span.start + kept.start, span.start + kept.stop)
                    take(span, estimates_of(rows, span.start, span.stop), frames)
            for span, estimates in fill_spans(
                images, keyframes, list(left), known=known, tracker=tracker, seed=seed, progress=progress, **options
            ):
                take(span, estimates)
        finally:
            self._under_way = 0


def _span_of(run: PendingRun) -> Span:
    assert run.before and run.after
    return Span(run.target, run.frames.start - 1, run.frames.stop, run.before, run.after)


def _earlier_pass(track: Track, span: Span) -> np.ndarray | None:
    """A span's old rows as a pass, if they reach both its ends. The nearest stand in on the ends and damaged frames."""
    rows, first = track.rows(range(span.start + 1, span.stop)), track.row(span.start)
    if not (first and track.row(span.start + 1) and track.row(span.stop - 1) and rows.confidence.any()):
        return None
    rows = rows[np.searchsorted(rows.frame, np.arange(span.start, span.stop + 1)).clip(0, len(rows) - 1)]
    return np.c_[rows.box, np.minimum(rows.confidence / IN_QUESTION, 1), rows.lost, rows.angle - first.angle]


def _rows_of(
    run: PendingRun, estimates: dict[int, Estimate], images: FrameImages, first: TrackRow | None, fps: float
) -> list[TrackRow]:
    """A span's estimates count pixels a frame, and degrees from its first keyframe. A damaged frame gets no row."""
    rows = (TrackRow.estimated(number, images.time(number), run.target, each) for number, each in estimates.items())
    angle = first.angle if first else 0.0
    return [
        row._replace(
            velocity=(row.velocity[0] * fps, row.velocity[1] * fps),
            angle=row.angle + angle,
            change=images.change(row.frame),
        )
        for row in rows
        if not math.isnan(row.time)
    ]


def _keyframes(track: Track) -> dict[int, Box | None]:
    return {row.frame: row.box for row in filter(None, map(track.row, track.keyframes))}
