"""`play` from opening its files to saving them."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from sketchtrack.cli.console import command_line, progress_bar, say
from sketchtrack.cli.tracking.request import TrackRequest
from sketchtrack.cli.tracking.starting import find_starts
from sketchtrack.cli.window.loop import run_window
from sketchtrack.cli.window.play_session import EarlierWork, PlaySession
from sketchtrack.sequences.edits.frame_cache import FrameCache
from sketchtrack.sequences.edits.online_tracker import TrackerChoice
from sketchtrack.sequences.edits.project import Project, open_recording
from sketchtrack.sequences.edits.work_file import (
    files_of,
    find_earlier_work,
    name_of_copy,
    path_to_go_on_in,
    unused_name,
)
from sketchtrack.sequences.opening import open_source
from sketchtrack.sequences.outputs import is_pipe
from sketchtrack.sequences.sources.source import Recording
from sketchtrack.sequences.tracks.sidecar import read_info


def play_recording(request: TrackRequest, tracks: Path | None, choice: TrackerChoice | None, speed: float) -> None:
    """Open the window on the request's source, with earlier work from `tracks`, and save what is done in it."""
    info = read_info(tracks) if tracks else None
    fps = request.fps or (info.given_fps if info else None)
    channel = info.channel if info and request.channel is None else request.channel
    with open_source(request.address, fps, channel=channel) as opened, ExitStack() as ending:
        assert isinstance(opened.source, Recording)
        path, frames = _output(request, tracks, opened.files), FrameCache(opened.source)
        starts = find_starts(request, opened) if request.boxes or not tracks else []
        if (request.start or 0) >= frames.length:
            raise ValueError(
                f"{request.address} has {frames.length} frames, so it has no frame {request.start} to start on"
            )
        open_project = partial(
            Project, frames, partial(open_recording, request.address, fps, channel), tracks_open_ends=False
        )
        project = ending.enter_context(open_project(path, tracks, choice, starts, at_once=request.out is not None))
        project.choice.warm_up()
        if request.start is not None or starts:
            project.saver.frame = min(start.frame for start in starts) if request.start is None else request.start

        def reopen(earlier: Path) -> Project:
            return ending.enter_context(open_project(path_to_go_on_in(earlier), earlier, choice))

        is_fresh = not (tracks or request.boxes or request.out)
        earlier = _offer(opened.source, reopen) if is_fresh else None
        session = PlaySession(project, opened.truths, earlier)
        session.speed, session.paused = speed, not starts or earlier is not None
        try:
            run_window(session, f"sketchtrack play: {Path(request.address).absolute().name}")
            _finish_corrections(session)
        finally:
            ending.close()
            _report(session.project, request.address)


def _offer(source: Recording, reopen: Callable[[Path], Project]) -> EarlierWork | None:
    path = find_earlier_work(source, [Path(), Path(source.name).parent])
    if path:
        say(f"{path} holds earlier work on this video. Press R in the window to go on with it.")
    return EarlierWork(path, partial(reopen, path)) if path else None


def _output(request: TrackRequest, tracks: Path | None, inputs: list[Path]) -> Path:
    out = request.out or (name_of_copy(tracks) if tracks else unused_name(Path("tracks.csv")))
    if out == Path("-") or is_pipe(out):
        raise ValueError(f"`play` saves again after each change, so --out must be a file, not {out}")
    replace(request, out=out).check_outputs([*inputs, *(files_of(tracks) if tracks else ())])
    return out


def _finish_corrections(session: PlaySession) -> None:
    """Quitting must not leave rows in the file that a correction has shown to be wrong."""
    if session.store.now.edition and (stale := session.stale_boxes()):
        say("Tracking again after your corrections. Ctrl-C leaves the rest for next time.")
        with progress_bar() as bar:
            task = bar.add_task("Tracking", total=stale)
            for _ in session.finish_corrections():
                bar.update(task, completed=stale - session.stale_boxes())


def _report(project: Project, address: str) -> None:
    if project.saver.written:
        again = command_line("play", address, "--tracks", project.saver.path)
        print(f"Wrote {project.saver.path}. To go on: {again}")
    else:
        print("Nothing was tracked or changed, so nothing was written.")
