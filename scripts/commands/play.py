"""`sketchtrack play`: a window on a recording, to track, review and correct."""

import math
from pathlib import Path
from typing import Annotated

import typer

from sketchtrack.cli.arguments import (
    Boxes,
    Channel,
    Force,
    Fps,
    Seed,
    TrackerName,
    TrackerOptions,
    parse_box,
    parse_options,
)
from sketchtrack.cli.display import require_display
from sketchtrack.cli.tracking.request import TrackRequest
from sketchtrack.cli.window.playing import play_recording
from sketchtrack.options import check_integer, check_number
from sketchtrack.sequences.edits.online_tracker import TrackerChoice
from sketchtrack.sequences.sources.live import is_live
from sketchtrack.sequences.text_table import MAX_INDEX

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
    channel: Channel = None,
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
    choice = TrackerChoice(tracker, seed, parse_options(option))
    boxes = [parse_box(text) for text in box or ()]
    request = TrackRequest(address, out, boxes=boxes, start=start, fps=fps, channel=channel, force=force)
    play_recording(request, tracks, None if choice == TrackerChoice() else choice, speed)
