"""`sketchtrack play`: a window on a recording, to track, review and correct."""

import math
import re
import shlex
import warnings
from contextlib import ExitStack
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Annotated

import typer

from sketchtrack.cli.arguments import Boxes, Force, Fps, Seed, TrackerName, TrackerOptions, parse_box, parse_options
from sketchtrack.cli.console import progress_bar, say
from sketchtrack.cli.display import require_display
from sketchtrack.cli.tracking.plan import Job, find_starts, same_source
from sketchtrack.cli.tracking.run import check_job_outputs
from sketchtrack.cli.window.autosave import Autosave
from sketchtrack.cli.window.follower import Choice
from sketchtrack.cli.window.loop import run_window
from sketchtrack.cli.window.play_session import PlaySession
from sketchtrack.cli.window.reel import Reel
from sketchtrack.cli.window.sheet import Sheet
from sketchtrack.options import check_integer, check_number
from sketchtrack.sequences.opening import open_source
from sketchtrack.sequences.sources.live import is_live
from sketchtrack.sequences.sources.source import Recording
from sketchtrack.sequences.text_table import MAX_INDEX
from sketchtrack.sequences.tracks.sidecar import TrackInfo, read_info, sidecar_path
from sketchtrack.sequences.tracks.starts import Start
from sketchtrack.sequences.tracks.track_file import TrackRow, read_tracks

app = typer.Typer()


@app.command("play")
def play(
    address: Annotated[str, typer.Argument(metavar="SOURCE", help="A video, folder of images or sequence folder.")],
    box: Boxes = None,
    tracks: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A track file to review or continue. It is never changed.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="Where work is saved. By default a new file, such as tracks.csv."),
    ] = None,
    start: Annotated[int | None, typer.Option(metavar="N", help="The frame to open on, which --box is on.")] = None,
    speed: Annotated[float, typer.Option(metavar="X", help="Times the source's own rate; inf for full speed.")] = 1,
    tracker: TrackerName = "default",
    option: TrackerOptions = None,
    seed: Seed = 0,
    fps: Fps = None,
    force: Force = False,
) -> None:
    """Track, review and correct a video, in a window.

    Drag a box round anything and press Space. ? shows the keys. Work is saved as it goes.
    """
    require_display("play")
    if is_live(address):
        raise ValueError("`play` takes a video or a folder; for a camera or stream, use `sketchtrack live`")
    check_integer("--start", start or 0, 0, MAX_INDEX)
    check_number("--speed", speed, 0.01, math.inf)
    rows, earlier = (list(read_tracks(tracks)), read_info(tracks)) if tracks else ([], None)
    choice = Choice(tracker, seed, parse_options(option))
    if earlier and choice == Choice("default", 0, {}):
        choice = Choice(earlier.tracker, earlier.seed, earlier.options)
    job = Job(address, out, boxes=[parse_box(text) for text in box or ()], start=start, force=force)
    opened = open_source(address, fps or (earlier.fps if earlier else None))
    with opened.source as source:
        assert isinstance(source, Recording)
        path = _output(job, tracks, opened.files)
        if tracks:
            _check_match(tracks, rows, earlier, source)
        starts = find_starts(job, opened) if job.boxes or not tracks else []
        sheet = _sheet(rows, earlier.starts if earlier else [], starts, source.fps)
        number = start if start is not None else min((row.frame for row in starts or rows[:1]), default=0)
        if (first := next(source.frames(number), None)) is None:
            raise ValueError(f"{source.name} has {source.count} frames, so it has no frame {number} to start on")
        choice.warm_up()
        info = TrackInfo.of(source, **choice._asdict())
        with ExitStack() as ending:
            saver = Autosave(sheet, path, info, source, at_once=out is not None)
            ending.callback(_report, saver, address)
            ending.callback(saver.close)
            session = PlaySession(Reel(source), first, sheet, choice, saver, opened.truths)
            session.speed, session.paused = speed, not starts
            run_window(session, f"sketchtrack play: {Path(address).absolute().name}")
            _finish_corrections(session)


def _report(saver: Autosave, address: str) -> None:
    if saver.fault:
        return
    if saver.written:
        again = shlex.join(["sketchtrack", "play", address, "--tracks", str(saver.path)])
        print(f"Wrote {saver.path}. To go on: {again}")
    else:
        print("Nothing was tracked or changed, so nothing was written.")


def _output(job: Job, tracks: Path | None, inputs: list[Path]) -> Path:
    if (out := job.out) is None:
        base = tracks or Path("tracks.csv")
        stem = re.sub(r"-edit[0-9]+$", "", base.stem) + "-edit" if tracks else "tracks-"
        names = (base.with_name(f"{stem}{number}.csv") if tracks or number > 1 else base for number in count(1))
        out = next(name for name in names if not name.exists() and not sidecar_path(name).exists())
    if out == Path("-") or (out.exists() and not out.is_file() and not out.is_dir()):
        raise ValueError(f"`play` saves again after each change, so --out must be a file, not {out}")
    check_job_outputs(replace(job, out=out), [*inputs, tracks, tracks and sidecar_path(tracks)])
    return out


def _check_match(tracks: Path, rows: list[TrackRow], info: TrackInfo | None, source: Recording) -> None:
    """Boxes on the wrong video would look merely badly tracked, so say so."""
    if info and (info.width, info.height) != (source.width, source.height):
        sizes = f"{info.width}x{info.height} frames, but {source.name} is {source.width}x{source.height}"
        raise ValueError(f"{tracks} was made on {sizes}")
    if rows and rows[-1].frame >= (source.count or 0) and source.frame(rows[-1].frame) is None:
        raise ValueError(f"{tracks} has a row for frame {rows[-1].frame}, but {source.name} has {source.count} frames")
    if info and not same_source(info.source, source.name):
        warnings.warn(f"{tracks} was made from {info.source}, not {source.name}", stacklevel=1)


def _sheet(rows: list[TrackRow], recorded: list[Start], added: list[Start], fps: float) -> Sheet:
    """Earlier rows, the starts that their run had yet to reach, and new targets under ids of their own."""
    reached = rows[-1].frame if rows else -1
    taken = max([0, *(row.id for row in rows), *(start.id for start in recorded)])
    added = [start._replace(id=start.id + taken) for start in added]
    waiting = [start for start in recorded if start.frame > reached] + added
    sheet = Sheet([*rows, *(TrackRow.given(start.frame, start.frame / fps, start.id, start.box) for start in waiting)])
    for track in sheet.tracks.values():  # with no word from the sidecar, a track that stops early has ended
        track.last = end if (end := max(track.rows)) < reached else None
    for start in (*recorded, *added):
        if start.id in sheet.tracks:
            sheet.tracks[start.id].last = start.last
    return sheet


def _finish_corrections(session: PlaySession) -> None:
    """A correction clears the rows after it, so quitting must not leave its track shorter than it was."""
    if ends := session.retracker.loose_ends(owed_only=True):
        say("Re-tracking after your corrections. Ctrl-C leaves the rest for next time.")
        first, last = ends[0][0], max(goal for _, goal in ends)
        with progress_bar() as bar:
            task = bar.add_task("Re-tracking", total=last - first)
            for frame in session.retracker.fill(owed_only=True):
                bar.update(task, completed=frame.number - first)
