"""`sketchtrack live`: a window on a camera or stream."""

from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated

import typer

from sketchtrack.box import checked_box
from sketchtrack.cli.arguments import Boxes, Force, Seed, Timeout, TrackerName, TrackerOptions, parse_box, parse_options
from sketchtrack.cli.display import require_display
from sketchtrack.cli.drawing.overlay import Overlay
from sketchtrack.cli.tracking.plan import Job
from sketchtrack.cli.tracking.run import check_job_outputs
from sketchtrack.cli.tracking.summary import Summary
from sketchtrack.cli.window.follower import Choice
from sketchtrack.cli.window.live_session import LiveSession
from sketchtrack.cli.window.loop import run_window
from sketchtrack.options import check_number
from sketchtrack.sequences.sources.live import LiveSource, is_live
from sketchtrack.sequences.sources.source import Frame
from sketchtrack.sequences.sources.video_writer import VideoWriter
from sketchtrack.sequences.tracks.sidecar import TrackInfo
from sketchtrack.sequences.tracks.track_file import TrackRow, TrackWriter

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
    boxes, choice = [parse_box(text) for text in box or ()], Choice(tracker, seed, parse_options(option))
    check_job_outputs(Job(address, out, video, force=force), [])
    choice.warm_up()
    with LiveSource(address, timeout) as source, ExitStack() as outputs:
        boxes = [checked_box(each, source.width, source.height) for each in boxes]
        recorder = Recorder(source, choice, out, video, outputs)
        names = " and ".join(path.name for path in (out, video) if path)
        session = LiveSession(source, choice, boxes, recorder.write, names)
        try:
            run_window(session, f"sketchtrack live: {source.name}")
        finally:
            session.finish()
            print("\n".join(recorder.summary.lines()))
            print(f"  dropped frames: {session.dropped}; reconnections: {source.reconnections}")
    if names:
        print(f"Wrote {' and '.join(str(path) for path in (out, video) if path)}.")


class Recorder:
    """Writes the outputs that were asked for. `outputs` closes them."""

    def __init__(
        self, source: LiveSource, choice: Choice, out: Path | None, video: Path | None, outputs: ExitStack
    ) -> None:
        self.summary, self._overlay = Summary({}), Overlay()
        size = source.width, source.height
        self._video = video and outputs.enter_context(closing(VideoWriter(video, *size, source.fps)))
        self._tracks = out and outputs.enter_context(
            closing(TrackWriter(out, TrackInfo.of(source, **choice._asdict())))
        )

    def write(self, frame: Frame, rows: list[TrackRow]) -> None:
        if self._tracks:
            self._tracks.write(rows)
        if self._video:
            self._video.write(self._overlay.draw(frame.image, rows))
        self.summary.count(frame.number)
        self.summary.add(rows)
