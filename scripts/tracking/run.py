"""Running one `track` request: check everything, then track, writing as it goes."""

import gc
import math
import os
import sys
import time
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from functools import partial
from itertools import chain, islice, takewhile
from pathlib import Path

import numpy as np

import sketchtrack
from sketchtrack.cli.console import say
from sketchtrack.cli.tracking.counting import run_counted, suggest_count
from sketchtrack.cli.tracking.following import TrackedFrame, follow
from sketchtrack.cli.tracking.messages import LineReader
from sketchtrack.cli.tracking.offline import fill_tracks
from sketchtrack.cli.tracking.recorder import Recorder
from sketchtrack.cli.tracking.remote import RemoteControl
from sketchtrack.cli.tracking.request import TrackRequest
from sketchtrack.cli.tracking.resuming import plan_resumed
from sketchtrack.cli.tracking.saving import checkpoint_path, is_checkpoint, save_checkpoint
from sketchtrack.cli.tracking.starting import RunPlan, new_tracker, plan_fresh
from sketchtrack.protocols import ENGINE_NAMES
from sketchtrack.sequences.opening import Opened, open_source
from sketchtrack.sequences.outputs import locked
from sketchtrack.sequences.sources.live import LiveSource, is_live
from sketchtrack.sequences.sources.prefetch import frames_in_flight, prefetched
from sketchtrack.sequences.sources.source import Frame, Recording
from sketchtrack.sequences.tracks.detections import read_detections
from sketchtrack.sequences.tracks.rows import TrackRow, Tracks
from sketchtrack.sequences.tracks.saved_targets import TargetNotes, can_save, load_targets, save_targets
from sketchtrack.sequences.tracks.sidecar import read_info
from sketchtrack.sequences.tracks.track_file import rows_digest

Progress = Callable[[int, int | None], None]  # frames done, and frames in all if known

_CHECKPOINT_SECONDS = 30.0


def run_request(request: TrackRequest, progress: Progress, report: Callable[[str], None]) -> None:
    """Track one source. Once tracking has begun, `report` gets the summary's lines however the run ends."""
    if request.count:
        return run_counted(request, progress, report)
    with ExitStack() as held:
        resumed = request.out if request.continues else None
        if resumed:
            held.enter_context(locked(resumed))
        if request.save_targets:
            request.check_outputs()
            held.enter_context(locked(request.save_targets))
        stored = read_info(resumed) if resumed else None
        if is_live(request.address):
            request.check_outputs()
            _warm_up(request)
        fps = stored.given_fps if stored and request.fps is None else request.fps
        channel = stored.channel if stored and request.channel is None else request.channel
        opened = open_source(
            request.address, fps, request.timeout, request.patience, channel=channel, size=request.size
        )
        held.enter_context(opened)
        if isinstance(opened.source, LiveSource) and (request.size or request.fps):
            say(f"{opened.source.name} gives {opened.source.mode}.")
        request.check_outputs(opened.files)
        plan = plan_resumed(request, opened, resumed, stored) if resumed else plan_fresh(request, opened)
        run = _Run(request, opened, plan, held, report)
        (run.track_offline if request.offline else run.track)(progress)
        if not resumed and (advice := suggest_count(request, opened, plan.starts)):
            held.close()  # which reports the summary first
            report(advice)


def _warm_up(request: TrackRequest) -> None:
    """Load or compile every kernel before a live source is opened, so that no frame waits for one."""
    name, options = request.tracker or "default", request.options
    if request.load_targets:
        settings = load_targets(request.load_targets)[1].settings
        name, options = settings["tracker"], settings["options"]
    sketchtrack.warm_up(name, **options)
    gc.freeze()  # or a full collection walks all of numba's objects, and holds up a frame for 0.1 s


class _Run:
    """One request on its open source. `held` closes what it opens."""

    def __init__(
        self, request: TrackRequest, opened: Opened, plan: RunPlan, held: ExitStack, report: Callable[[str], None]
    ) -> None:
        self._request, self._opened, self._source, self._plan = request, opened, opened.source, plan
        self._held, self._report = held, report
        self._stop = plan.first + (request.frames or math.inf)
        self._labels = dict(plan.info.labels)
        self._recorder: Recorder | None = None
        self._checkpoint: Path | None = None
        self._last: TrackedFrame | None = None
        if request.save_targets and not can_save(plan.targets):
            raise ValueError(f"the tracker {plan.info.tracker} cannot save its targets; {ENGINE_NAMES} can")

    def track(self, progress: Progress) -> None:
        request, source, plan = self._request, self._source, self._plan
        detections = read_detections(Path(plan.info.detections)) if plan.info.detections else None
        if detections and "detection.least_score" not in plan.info.options:
            _warn_of_raw_scores(detections.values())
        remote = self._remote_control(request.commands) if request.commands else None
        frames = self._held.enter_context(closing(self._frames()))
        steps = follow(
            frames,
            plan.targets,
            plan.starts,
            plan.since,
            detections,
            remote,
            plan.ended.keep if request.save_targets else None,
        )
        # The first step comes before any output is touched, so that a run that cannot start replaces nothing.
        opening = list(islice(steps, 1))
        if not opening and not plan.earlier:
            self._explain_no_frame()
        if opening and plan.earlier and opening[0][0].number == plan.since:
            self._last = opening.pop()
            plan.completed(self._last[1])
        recorder = self._start_recording(plan.earlier)
        self._checkpoint = self._own_checkpoint()
        self._held.push(self._finish)
        if request.video and plan.earlier:
            # A reader of its own, since the decoder's thread has the other.
            with open_source(request.address, plan.info.given_fps, channel=source.channel) as again:
                for step in _replay(again, plan.earlier, plan.first):
                    recorder.draw(*step)
        total = min(source.count - plan.first, request.frames or source.count) if source.count else request.frames
        checkpoint_due = time.monotonic() + _CHECKPOINT_SECONDS
        # The first step is popped, or its frame would be held to the end.
        for frame, rows in chain((opening.pop() for _ in opening), steps):
            recorder.write(frame, rows)
            self._last = frame, rows
            progress(frame.number - plan.first + 1 if isinstance(source, Recording) else recorder.summary.frames, total)
            if time.monotonic() > checkpoint_due:
                self._save_checkpoint()
                checkpoint_due = time.monotonic() + _CHECKPOINT_SECONDS
        if remote:
            remote.finish()
        reached = self._last[0].number if self._last else plan.since
        self._warn_of_unreached(reached, max(detections or [0]) if source.count else 0)

    def track_offline(self, progress: Progress) -> None:
        request, source, plan = self._request, self._source, self._plan
        assert isinstance(source, Recording)
        if request.out:  # the work comes first here, and must not be for nothing
            self._held.enter_context(locked(request.out, reenter=True))
        started = time.perf_counter()
        stop = plan.first + request.frames if request.frames else None
        tracks = fill_tracks(source, plan.info, stop, request.threads, progress)
        if not tracks:
            self._explain_no_frame()
        recorder = self._start_recording(tracks)
        recorder.summary.count_all(tracks[0].frame, tracks[-1].frame, time.perf_counter() - started)
        if request.video:
            for step in _replay(self._opened, tracks, plan.first):
                recorder.draw(*step)
        self._warn_of_unreached(source.length() - 1)

    def _frames(self) -> Generator[Frame, None, None]:
        source = self._source
        if isinstance(source, Recording):
            wanted = takewhile(lambda frame: frame.number < self._stop, source.frames(self._plan.since))
            yield from prefetched(wanted, frames_in_flight(source))
        else:
            yield from islice(source.frames(self._plan.first), self._request.frames)

    def _remote_control(self, name: str) -> RemoteControl:
        info, targets = self._plan.info, self._plan.targets
        spare_tracker = partial(new_tracker, info.tracker, info.seed, info.options, 1)
        remote = RemoteControl(LineReader(name), sys.stdout, targets, spare_tracker, self._label)
        if isinstance(self._source, Recording) and not (self._plan.starts or targets.ids or info.detections):
            remote.wait_for_command()  # or the recording would be over before it came
        return remote

    def _label(self, target: int, label: str) -> None:
        self._labels[target] = label
        if self._recorder:
            self._recorder.label(target, label)

    def _start_recording(self, earlier: Tracks) -> Recorder:
        request, out = self._request, self._request.out
        if out:
            self._held.enter_context(locked(out, reenter=True))
            request.check_outputs()  # another run may have come and gone while this one was starting
        info = replace(self._plan.info, labels=dict(self._labels))
        recorder = Recorder(
            self._source, info, out, request.video, json_lines=not out, truths=self._opened.truths, earlier=earlier
        )
        self._held.callback(self._report_summary, recorder)
        self._recorder = self._held.enter_context(recorder)
        return recorder

    def _report_summary(self, recorder: Recorder) -> None:
        for line in recorder.summary.lines():
            self._report(line)
        if self._plan.info.time_origin == "assumed":
            self._report(
                f"  no frame rate is stated, so times assume {self._source.fps:g} fps; --fps gives the true one"
            )
        if isinstance(source := self._source, LiveSource):
            damaged = f"; damaged frames: {source.skipped}" * (source.skipped > 0)
            self._report(f"  dropped frames: {source.dropped}; reconnections: {source.reconnections}{damaged}")

    def _finish(self, kind: type | None, *_: object) -> None:
        """However tracking ends, keep what was learned: if the user asked, and for --resume if frames are left."""
        request, reached = self._request, self._last[0].number if self._last else -1
        if request.save_targets:
            save_targets(request.save_targets, self._plan.ended.along_with(self._plan.targets), self._notes())
        has_targets = bool(self._plan.targets.ids) or any(start.frame > reached for start in self._plan.starts)
        if kind is not None or (has_targets and reached + 1 < (self._source.count or math.inf)):
            self._save_checkpoint()
        elif self._checkpoint:
            self._checkpoint.unlink(missing_ok=True)

    def _own_checkpoint(self) -> Path | None:
        """Where to keep what is learned, unless some other file has that name."""
        out = self._request.out
        if not (out and out.is_file() and isinstance(self._source, Recording)):
            return None
        path = checkpoint_path(out)
        if not os.path.lexists(path) or is_checkpoint(path) or self._plan.has_checkpoint:
            return path
        warnings.warn(f"{path} is not this run's, so it is left alone, and no resume file is written", stacklevel=1)
        return None

    def _save_checkpoint(self) -> None:
        targets = self._plan.targets
        if self._checkpoint and targets.ids and can_save(targets):
            with suppress(OSError):  # as on a full disk. A resumed run can do without.
                save_checkpoint(self._checkpoint, self._plan.ended.along_with(targets), self._notes())

    def _notes(self) -> TargetNotes:
        info = self._plan.info
        settings = {"tracker": info.tracker, "seed": info.seed, "options": info.options}
        frame, rows = (self._last[0].number, self._last[1]) if self._last else (0, list[TrackRow]())
        return TargetNotes(settings, self._labels, frame, rows_digest(rows))

    def _explain_no_frame(self) -> None:
        source, plan = self._source, self._plan
        if self._request.needs_no_box and plan.first < (source.count or math.inf):
            raise ValueError("there is nothing to track: no box, detection or command came")
        wanted = max(plan.first, plan.starts[0].frame) if plan.starts else plan.first
        raise ValueError(f"{source.name} has {source.count} frames, so it has no frame {wanted} to start on")

    def _warn_of_unreached(self, reached: int, last_detected: int = 0) -> None:
        if self._request.frames is not None:
            return
        for start in [start for start in self._plan.info.starts if start.frame > reached][:1]:
            warnings.warn(
                f"{self._source.name} ended before the box for id {start.id} on frame {start.frame}", stacklevel=1
            )
        if last_detected > reached:
            warnings.warn(
                f"{self._source.name} ended before the last detections, on frame {last_detected}", stacklevel=1
            )


def _warn_of_raw_scores(detections: Iterable[np.ndarray]) -> None:
    """The default least score is a probability. On another scale, false detections alone in a frame start targets."""
    scores = np.concatenate(list(detections))[:, 4]
    if ((scores < 0) | (scores > 1)).any():
        found = f"the detections' scores run from {scores.min():g} to {scores.max():g}, not 0 to 1"
        advice = "give the least that may start a target: --option detection.least_score=S"
        warnings.warn(f"{found}; {advice}", stacklevel=1)


def _replay(opened: Opened, tracks: Tracks, first: int) -> Iterator[TrackedFrame]:
    for frame in takewhile(lambda frame: frame.number <= tracks.frame[-1], opened.frames(first)):
        yield frame, list(tracks.on_frame(frame.number))
