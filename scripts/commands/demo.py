"""`sketchtrack demo`: track a built-in clip, with no download, camera or display needed."""

import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from sketchtrack.box import Box
from sketchtrack.cli.arguments import Force, Seed, TrackerName
from sketchtrack.cli.console import command_line, progress_bar
from sketchtrack.cli.display import display_problem
from sketchtrack.cli.drawing.overlay import Overlay, draw_label
from sketchtrack.cli.tracking.following import follow, new_targets
from sketchtrack.cli.tracking.plan import same_source
from sketchtrack.cli.tracking.summary import Summary
from sketchtrack.cli.window.screen import Screen
from sketchtrack.options import check_choice
from sketchtrack.sequences.datasets.sequence import Sequence
from sketchtrack.sequences.outputs import check_outputs
from sketchtrack.sequences.sources.video_writer import VideoWriter
from sketchtrack.sequences.synthetic.clips import daylight_clip, dusk_clip
from sketchtrack.sequences.tracks.sidecar import TrackInfo, read_info, sidecar_path
from sketchtrack.sequences.tracks.starts import Start
from sketchtrack.sequences.tracks.track_file import TrackWriter

app = typer.Typer()

_SCENES = {"daylight": daylight_clip, "dusk": dusk_clip}


@app.command("demo")
def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Folder for the results.")] = Path("sketchtrack-demo"),
    scene: Annotated[
        str, typer.Option(metavar="NAME", help="daylight: one target and an occlusion. dusk: three, in poor light.")
    ] = "daylight",
    window: Annotated[bool, typer.Option(help="Show it, where there is a display.")] = True,
    tracker: TrackerName = "default",
    seed: Seed = 0,
    force: Force = False,
) -> None:
    """Track a built-in clip, and write a track file and a video."""
    check_choice("--scene", scene, _SCENES)
    clip = _SCENES[scene]()
    starts = [Start(0, target, Box(*box)) for target, box in enumerate(clip.truth[0].round().tolist(), 1)]
    targets = new_targets(tracker, seed, {}, several=len(starts) > 1)
    tracks, video, raw = (out / f"{scene}{ending}" for ending in (".csv", ".mp4", "-raw.mp4"))
    clip.name = str(raw)  # the sidecar's source, so that `play --tracks` takes the two for a pair
    check_outputs([tracks, sidecar_path(tracks), video, raw], force=force or _is_demos(tracks, raw, starts))

    summary = Summary({start.id: Sequence(scene, raw, clip.truth[:, start.id - 1], raw) for start in starts})
    overlay = Overlay()
    with ExitStack() as stack:
        info = TrackInfo.of(clip, tracker=tracker, seed=seed, starts=starts)
        writer = stack.enter_context(closing(TrackWriter(tracks, info)))
        drawn, plain = (
            stack.enter_context(closing(VideoWriter(path, clip.width, clip.height, clip.fps))) for path in (video, raw)
        )
        viewer = stack.enter_context(closing(_Viewer(clip.fps, enabled=window and display_problem() is None)))
        bar = stack.enter_context(progress_bar())
        for frame, rows in bar.track(follow(clip.frames(), targets, starts), clip.count, description="Tracking"):
            writer.write(rows)
            summary.count(frame.number)
            summary.add(rows)
            canvas = overlay.draw(frame.image, rows)
            drawn.write(canvas)
            plain.write(frame.image)
            viewer.show(canvas)

    print("\n".join(summary.lines()))
    print(f"Wrote {tracks} and {video}.")
    boxes = [word for start in starts for word in ("--box", ",".join(f"{value:g}" for value in start.box))]
    print(f"Your own video works the same way: {command_line('track', raw, *boxes, '--video', 'out.mp4')}")
    print(f"To draw boxes yourself: {command_line('play', raw)}")
    if scene == "daylight":
        print("For three targets in poor light: sketchtrack demo --scene dusk")


def _is_demos(tracks: Path, raw: Path, starts: list[Start]) -> bool:
    """Whether the files there are an earlier demo's, which may be replaced unasked."""
    with suppress(ValueError):
        info = read_info(tracks)
        return info is not None and same_source(info.source, raw.name) and info.starts == starts
    return False


class _Viewer:
    """Shows frames at the clip's own rate. Once it is closed, the demo finishes at full speed."""

    def __init__(self, fps: float, enabled: bool) -> None:
        self._interval, self._enabled, self._due = 1 / fps, enabled, 0.0
        self._screen: Screen | None = None

    def show(self, canvas: np.ndarray) -> None:
        if not self._enabled:
            return
        self._screen = self._screen or Screen("sketchtrack demo", (canvas.shape[1], canvas.shape[0]))
        draw_label(canvas, "Q closes this window", (0, len(canvas)))
        self._screen.show(canvas)
        events = self._screen.events(self._due - time.perf_counter())
        self._due = time.perf_counter() + self._interval
        if "q" in events or "escape" in events or self._screen.closed:
            self.close()

    def close(self) -> None:
        if self._enabled and self._screen:
            self._screen.close()
        self._enabled = False
