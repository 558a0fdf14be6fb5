"""`sketchtrack live`: a window on a camera or stream."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from sketchtrack.box import checked_box
from sketchtrack.cli.arguments import (
    Boxes,
    CameraSize,
    Force,
    Fps,
    Seed,
    Timeout,
    TrackerName,
    TrackerOptions,
    parse_box,
    parse_options,
    parse_size,
)
from sketchtrack.cli.display import require_display
from sketchtrack.cli.tracking.recorder import Recorder
from sketchtrack.cli.tracking.request import TrackRequest
from sketchtrack.cli.window.live_session import LiveSession
from sketchtrack.cli.window.loop import run_window
from sketchtrack.options import check_number
from sketchtrack.sequences.edits.online_tracker import TrackerChoice
from sketchtrack.sequences.sources.live import LiveSource, is_live
from sketchtrack.sequences.tracks.sidecar import TrackInfo

app = typer.Typer()


@app.command("live")
def live(
    address: Annotated[
        str, typer.Argument(metavar="[CAMERA or URL]", help="A camera's index, or an RTSP or HTTP URL.")
    ] = "0",
    box: Boxes = None,
    out: Annotated[Path | None, typer.Option(metavar="PATH", help="Record a track file.")] = None,
    video: Annotated[Path | None, typer.Option(metavar="PATH", help="Record an annotated video.")] = None,
    tracker: TrackerName = "default",
    option: TrackerOptions = None,
    seed: Seed = 0,
    force: Force = False,
    timeout: Timeout = 5,
    size: CameraSize = None,
    fps: Fps = None,
) -> None:
    """Track on a camera or stream, in a window.

    Drag a box round anything to follow it. ? shows the keys.
    """
    require_display("live")
    if not is_live(address):
        raise ValueError(f"{address} is no camera index or URL; for a video or folder, use `sketchtrack play`")
    if out == Path("-"):
        raise ValueError("`live` records to a file; for JSON Lines on standard output, use `sketchtrack track --out -`")
    check_number("--timeout", timeout, 0.1, 3600)
    if fps is not None:
        check_number("--fps", fps, 1e-6, 1e7)
    camera_size = parse_size(size)
    boxes, choice = [parse_box(text) for text in box or ()], TrackerChoice(tracker, seed, parse_options(option))
    TrackRequest(address, out, video, force=force).check_outputs()
    choice.warm_up()
    with LiveSource(address, timeout, size=camera_size, fps=fps) as source, ExitStack() as outputs:
        boxes = [checked_box(each, source.width, source.height) for each in boxes]
        recorder = outputs.enter_context(Recorder(source, TrackInfo.of(source, **choice._asdict()), out, video))
        names = " and ".join(path.name for path in (out, video) if path)
        session = LiveSession(source, choice, boxes, recorder.write, names, lambda: recorder.fault)
        try:
            run_window(session, f"sketchtrack live: {source.name}")
        finally:
            session.tracking.finish()
            print("\n".join(recorder.summary.lines()))
            print(f"  dropped frames: {session.tracking.dropped}; reconnections: {source.reconnections}")
    if names:
        print(f"Wrote {' and '.join(str(path) for path in (out, video) if path)}.")
