"""`sketchtrack demo`: track a built-in clip, with no download, camera or display needed."""

import time
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated

import typer

from sketchtrack.box import Box
from sketchtrack.cli.arguments import Force, Seed, TrackerName
from sketchtrack.cli.console import command_line, progress_bar, shown_progress
from sketchtrack.cli.display import display_problem
from sketchtrack.cli.tracking.counting import run_counted
from sketchtrack.cli.tracking.following import follow
from sketchtrack.cli.tracking.recorder import Recorder
from sketchtrack.cli.tracking.request import TrackRequest
from sketchtrack.cli.tracking.starting import new_tracker
from sketchtrack.cli.window.screen import Screen
from sketchtrack.options import check_choice
from sketchtrack.sequences.datasets.sequence import Sequence
from sketchtrack.sequences.drawing.overlay import Overlay
from sketchtrack.sequences.drawing.tags import draw_label
from sketchtrack.sequences.outputs import check_outputs
from sketchtrack.sequences.sources.fingerprints import file_fingerprint
from sketchtrack.sequences.sources.source import Frame
from sketchtrack.sequences.sources.video_writer import VideoWriter
from sketchtrack.sequences.synthetic.clips import daylight_clip, dusk_clip
from sketchtrack.sequences.tracks.own_source import same_name
from sketchtrack.sequences.tracks.rows import TrackRow
from sketchtrack.sequences.tracks.sidecar import TrackInfo, read_info, sidecar_path
from sketchtrack.sequences.tracks.starts import StartingBox
from sketchtrack.sequences.tracks.targets import Targets
from sketchtrack.sequences.tracks.track_file import read_tracks

app = typer.Typer()

_ANIMALS = 6
_SCENES = {"daylight": daylight_clip, "dusk": dusk_clip}


@app.command("demo")
def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Folder for the results.")] = Path("sketchtrack-demo"),
    scene: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="daylight: one target and an occlusion. dusk: three, in poor light. animals: six, found with no box.",
        ),
    ] = "daylight",
    window: Annotated[bool, typer.Option(help="Show it, where there is a display.")] = True,
    tracker: TrackerName = "default",
    seed: Seed = 0,
    force: Force = False,
) -> None:
    """Track a built-in clip, and write a track file and a video."""
    check_choice("--scene", scene, [*_SCENES, "animals"])
    if scene == "animals":
        if tracker != "default":
            raise ValueError("--scene animals finds them by their number, and takes no --tracker")
        return _demo_animals(out, window, seed, force)
    clip = _SCENES[scene]()
    starts = [StartingBox(0, target, Box(*box)) for target, box in enumerate(clip.truth[0].round().tolist(), 1)]
    targets = Targets(new_tracker(tracker, seed, {}, 1))
    tracks, video, raw = (out / f"{scene}{ending}" for ending in (".csv", ".mp4", "-raw.mp4"))
    clip.name = str(raw)  # the sidecar's source, so that `play --tracks` takes the two for a pair
    check_outputs([tracks, sidecar_path(tracks), video, raw], force=force or _is_demos(tracks, raw, starts))

    truths = {start.id: Sequence(scene, raw, clip.truth[:, start.id - 1], raw) for start in starts}
    info = TrackInfo.of(clip, tracker=tracker, seed=seed, starts=starts)
    with Recorder(clip, info, tracks, video, truths=truths) as recorder:
        shown = window and display_problem() is None
        with (
            closing(VideoWriter.like(raw, clip)) as plain,
            closing(_DemoWindow(clip.fps, shown)) as viewer,
            progress_bar() as bar,
        ):
            for frame, rows in bar.track(follow(clip.frames(), targets, starts), clip.count, description="Tracking"):
                recorder.write(frame, rows)
                plain.write(frame.image)
                viewer.show(frame, rows)
        recorder.amend(fingerprint=file_fingerprint(raw), source_path=str(raw.absolute()))

    print("\n".join(recorder.summary.lines()))
    print(f"Wrote {tracks} and {video}.")
    boxes = [word for start in starts for word in ("--box", ",".join(f"{value:g}" for value in start.box))]
    print(f"Your own video works the same way: {command_line('track', raw, *boxes, '--video', 'out.mp4')}")
    print(f"To draw boxes yourself: {command_line('play', raw)}")
    if scene == "daylight":
        print("For three targets in poor light: sketchtrack demo --scene dusk")
        print("For animals that are found from their number alone: sketchtrack demo --scene animals")


def _demo_animals(out: Path, window: bool, seed: int, force: bool) -> None:
    from sketchtrack.sequences.synthetic.animals import AnimalClip  # which loads SciPy

    clip = AnimalClip(_ANIMALS, 600, (640, 400), ["uneven", "shadows", "shelter"], length=48, seed=1)
    tracks, video, raw = (out / f"animals{ending}" for ending in (".csv", ".mp4", "-raw.mp4"))
    check_outputs([tracks, sidecar_path(tracks), video, raw], force=force or _is_demos(tracks, raw, []))
    out.mkdir(parents=True, exist_ok=True)
    with closing(VideoWriter.like(raw, clip)) as plain:
        for frame in clip.frames():
            plain.write(frame.image)
    lines: list[str] = []
    with shown_progress("Finding the animals") as progress:
        run_counted(
            TrackRequest(str(raw), tracks, video, count=_ANIMALS, seed=seed, force=True), progress, lines.append
        )
    if window and display_problem() is None:
        rows = read_tracks(tracks)
        with closing(_DemoWindow(clip.fps, True)) as viewer:
            for frame in clip.frames():
                viewer.show(frame, list(rows.on_frame(frame.number)))
    print(*lines, f"Wrote {tracks} and {video}.", sep="\n")
    print(f"Your own video works the same way: {command_line('track', raw, '--count', _ANIMALS)}")
    print(f"To measure them: {command_line('analyse', tracks, '--out', out / 'measurements')}")


def _is_demos(tracks: Path, raw: Path, starts: list[StartingBox]) -> bool:
    """Whether the files there are an earlier demo's, which may be replaced unasked."""
    with suppress(ValueError):
        info = read_info(tracks)
        return info is not None and same_name(info.source, raw.name) and info.starts == starts
    return False


class _DemoWindow:
    """Shows frames at the clip's own rate. Once it is closed, the demo finishes at full speed."""

    def __init__(self, fps: float, enabled: bool) -> None:
        self._interval, self._enabled, self._due = 1 / fps, enabled, 0.0
        self._screen: Screen | None = None
        self._overlay = Overlay()

    def show(self, frame: Frame, rows: list[TrackRow]) -> None:
        if not self._enabled:
            return
        canvas = self._overlay.draw(frame.image, rows)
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
