"""`sketchtrack track`: follow targets without a window."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from sketchtrack.cli.arguments import (
    Boxes,
    CameraSize,
    Channel,
    Force,
    Fps,
    Timeout,
    TrackerOptions,
    parse_box,
    parse_options,
    parse_size,
)
from sketchtrack.cli.console import say, shown_progress
from sketchtrack.cli.tracking.batch import batch_requests, output_names, run_batch
from sketchtrack.cli.tracking.request import TrackRequest
from sketchtrack.cli.tracking.run import run_request
from sketchtrack.cli.tracking.starting import new_tracker
from sketchtrack.limits import usable_cores
from sketchtrack.options import check_integer
from sketchtrack.sequences.sources.live import is_live

app = typer.Typer()


def _file(purpose: str) -> typer.models.OptionInfo:
    return typer.Option(metavar="FILE", help=purpose)


def _count(purpose: str) -> typer.models.OptionInfo:
    return typer.Option(metavar="N", help=purpose)


@app.command("track")
def track(
    context: typer.Context,
    sources: Annotated[
        list[str],
        typer.Argument(metavar="SOURCE", help="A video, TIFF stack, folder of images, sequence folder, camera or URL."),
    ],
    box: Boxes = None,
    starts: Annotated[Path | None, _file("Starting boxes: a table with columns frame,id,x,y,w,h.")] = None,
    count: Annotated[int | None, _count("Find this many animals under a still camera. No box is needed.")] = None,
    arena: Annotated[Path | None, _file("With --count, polygons as in a zone file. The rest is left out.")] = None,
    offline: Annotated[
        bool, typer.Option("--offline", help="Fill between each target's boxes from both ends. For recordings.")
    ] = False,
    detections: Annotated[Path | None, _file("A detector's boxes, as in MOTChallenge's det.txt.")] = None,
    commands: Annotated[str | None, _file("Take commands as JSON Lines while running; - for standard input.")] = None,
    load_targets: Annotated[Path | None, _file("Search for the targets that an earlier run saved.")] = None,
    save_targets: Annotated[Path | None, _file("At the end, save what was learned of the targets (.npz).")] = None,
    out: Annotated[
        str | None,
        typer.Option(
            metavar="PATH",
            help="The track file (tracks.csv), - for JSON Lines on standard output, "
            "or with several sources a folder (tracks).",
        ),
    ] = None,
    video: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Also write an annotated video; with several sources, a folder.")
    ] = None,
    tracker: Annotated[str | None, typer.Option(metavar="NAME", help="default, fast, or another tracker.")] = None,
    option: TrackerOptions = None,
    seed: Annotated[int | None, _count("The same seed and frames give the same boxes. By default 0.")] = None,
    start: Annotated[int | None, _count("The frame that --box is on, counted from 0.")] = None,
    frames: Annotated[int | None, _count("Stop after this many frames.")] = None,
    fps: Fps = None,
    size: CameraSize = None,
    channel: Channel = None,
    resume: Annotated[bool, typer.Option("--resume", help="Continue the track file from its last row.")] = False,
    force: Force = False,
    threads: Annotated[int | None, _count("Threads that share a source's targets. By default one a core.")] = None,
    workers: Annotated[int | None, _count("Sources at once. By default one a core.")] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Share the sources out on this Dask scheduler.")
    ] = None,
    timeout: Timeout = 5,
    reconnect: Annotated[
        float, typer.Option(metavar="S", help="Seconds to keep trying a lost camera or stream; inf for ever.")
    ] = 30,
) -> None:
    """Track targets through a video, without a window.

    Boxes come from --box, --starts, a file <source>.starts.csv, or the source's ground truth, in that order.
    With --detections, --commands or --load-targets, none is needed. Nor is one with --count.
    """
    request = TrackRequest(
        address=sources[0],
        out=None if out == "-" else Path(out or "tracks.csv"),
        video=video,
        boxes=[parse_box(text) for text in box or ()],
        starts_file=starts,
        detections=detections,
        commands=commands,
        load_targets=load_targets,
        save_targets=save_targets,
        offline=offline,
        count=count,
        arena=arena,
        tracker=tracker,
        options=parse_options(option),
        seed=seed,
        threads=threads,
        start=start,
        frames=frames,
        fps=fps,
        size=parse_size(size),
        channel=channel,
        timeout=timeout,
        patience=reconnect,
        force=force,
        resume=resume,
    )
    request.check()
    _warn_of_idle_options(context, sources)
    check_integer("--workers", 1 if workers is None else workers, 1)
    if scheduler and (workers or commands or out == "-" or any(map(is_live, sources))):
        raise ValueError("--scheduler takes recordings and writes files; it goes with no --workers or --commands")
    if not count:  # a wrong name is said once, before any source is opened
        new_tracker(tracker or "default", seed or 0, {}, 1)
    if len(sources) > 1:
        run_batch(batch_requests(request, sources, Path(out or "tracks")), workers, scheduler)
        return
    if out and (Path(out).is_dir() or out.endswith("/")) and not is_live(request.address):
        request = replace(request, out=Path(out, f"{output_names(sources)[0]}.csv"))  # as when *.mp4 matches one file
    if scheduler:
        run_batch([request], workers, scheduler)
        return
    _track_one(replace(request, threads=threads or usable_cores()))


def _warn_of_idle_options(context: typer.Context, sources: list[str]) -> None:
    needs = dict.fromkeys(("timeout", "reconnect") * (not is_live(sources[0])), "cameras and streams")
    needs |= {"workers": "several sources"} if len(sources) == 1 else {}
    for name, need in needs.items():
        if getattr(context.get_parameter_source(name), "name", "") == "COMMANDLINE":
            warnings.warn(f"--{name} is for {need}, and has no effect here", stacklevel=1)


def _track_one(request: TrackRequest) -> None:
    lines: list[str] = []
    out = request.out
    is_stdout_free = out and not request.commands and out.resolve() != Path("/dev/stdout").resolve()
    try:
        with shown_progress("Tracking") as progress:
            run_request(request, progress, lines.append)
    except KeyboardInterrupt:
        if lines and out and not (request.offline or request.count) and not is_live(request.address):
            lines.append("Interrupted. Add --resume to continue.")
        raise
    finally:
        if lines:
            written = " and ".join(str(path) for path in (out, request.video, request.save_targets) if path)
            (print if is_stdout_free else say)("\n".join([*lines, f"Wrote {written}."] if written else lines))
