"""`sketchtrack benchmark live`: the latency and memory of `live` on a stream."""

import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import numpy as np
import psutil
import typer

from sketchtrack.box import Box, overlap
from sketchtrack.cli.arguments import TrackerName
from sketchtrack.cli.commands.evaluation_output import print_table
from sketchtrack.cli.console import say
from sketchtrack.cli.display import display_problem
from sketchtrack.cli.tracking.recorder import Recorder
from sketchtrack.cli.window.live_session import LiveSession
from sketchtrack.cli.window.loop import Driver, run_window
from sketchtrack.eval.benchmarks.loopback_camera import loopback_camera, looping_clip
from sketchtrack.options import check_integer, check_number
from sketchtrack.sequences.edits.online_tracker import TrackerChoice
from sketchtrack.sequences.sources.live import LiveSource
from sketchtrack.sequences.sources.source import Frame
from sketchtrack.sequences.tracks.rows import TrackRow
from sketchtrack.sequences.tracks.sidecar import TrackInfo

app = typer.Typer()

_SIZE, _FPS = (1280, 720), 30
_PARTS = 5


@app.command("live")
def benchmark_live(
    seconds: Annotated[float, typer.Option(metavar="S", help="How long to run.")] = 300,
    targets: Annotated[int, typer.Option(metavar="N", help="How many targets to follow.")] = 1,
    tracker: TrackerName = "default",
    window: Annotated[bool, typer.Option(help="Show the window, where there is a display. It is drawn anyway.")] = True,
) -> None:
    """Time each frame of a 720p 30 fps stream from its arrival to its estimate, as `live --out` tracks it."""
    check_number("--seconds", seconds, 1, 86_400)
    check_integer("--targets", targets, 1, 50)
    shown = window and display_problem() is None
    choice, truth = TrackerChoice(tracker, 0, {}), looping_clip(targets, _SIZE).truth
    choice.warm_up()
    say(f"Tracking a stream on this machine for {seconds:g} s, {'in' if shown else 'without'} a window.")
    # Filled beforehand, so that the notes do not count as growth.
    notes = np.full((round(seconds * _FPS) + 1, 3), np.nan)
    process = psutil.Process()
    with ExitStack() as stack:
        source = stack.enter_context(LiveSource(stack.enter_context(loopback_camera(targets, _SIZE, _FPS))))
        out = Path(stack.enter_context(tempfile.TemporaryDirectory()), "tracks.csv")
        recorder = stack.enter_context(Recorder(source, TrackInfo.of(source, **choice._asdict()), out, None))

        def record(frame: Frame, rows: list[TrackRow]) -> None:
            recorder.write(frame, rows)
            newest = session.frame.number
            if (index := newest - first - 1) < len(notes) and len(session.rows) == targets:
                fit = overlap([row.box for row in session.rows], truth[newest % len(truth)]).mean()
                notes[index] = session.tracking.latency * 1000, process.memory_info().rss / 2**20, fit
            session.finished = index + 1 >= len(notes)

        session = LiveSession(source, choice, [], record)
        first = session.frame.number
        for box in truth[first % len(truth)].tolist():
            session.place(Box(*box))
        if shown:
            run_window(session, "sketchtrack benchmark")
        else:
            Driver(session).run()
    _report(notes[: session.frame.number - first], f"{tracker}, {targets} target{'s' * (targets > 1)}")


def _report(notes: np.ndarray, title: str) -> None:
    """`notes` has a row a frame: milliseconds, MB and overlap, or NaN if the frame was dropped."""
    spans = [(part[0], part[-1] + 1) for part in np.array_split(np.arange(len(notes)), _PARTS) if len(part)]
    rows = []
    for start, stop in [*spans, (0, len(notes))]:
        latency, memory, fit = notes[start:stop][~np.isnan(notes[start:stop, 0])].T
        if len(latency):
            times = [f"{value:.1f}" for value in np.percentile(latency, (50, 99, 100))]
            counts = map(str, (len(latency), stop - start - len(latency), (latency >= 1000 / _FPS).sum()))
            rows.append(
                [f"{start / _FPS:.0f}-{stop / _FPS:.0f}", *counts, *times, f"{memory.max():.0f}", f"{fit.mean():.2f}"]
            )
    columns = ["seconds", "frames", "dropped", "late", "median ms", "99% ms", "worst ms", "MB", "overlap"]
    print_table(title, columns, rows)
    print(f"A frame is late if its estimate takes a frame interval, {1000 / _FPS:.1f} ms, or more.")
