"""`sketchtrack track`: follow targets without a window."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from sketchtrack.cli.arguments import (
    Boxes,
    Force,
    Fps,
    Seed,
    Timeout,
    TrackerName,
    TrackerOptions,
    parse_box,
    parse_options,
)
from sketchtrack.cli.console import progress_bar, say
from sketchtrack.cli.tracking.batch import output_names, run_batch, usable_cores
from sketchtrack.cli.tracking.following import new_targets
from sketchtrack.cli.tracking.plan import Job
from sketchtrack.cli.tracking.run import check_job_outputs, run_job
from sketchtrack.limits import MAX_TARGETS
from sketchtrack.options import check_integer
from sketchtrack.sequences.outputs import check_outputs
from sketchtrack.sequences.sources.images import IMAGE_SUFFIXES, TIFF_SUFFIXES
from sketchtrack.sequences.sources.live import is_live
from sketchtrack.sequences.text_table import MAX_INDEX

app = typer.Typer()


@app.command("track")
def track(
    sources: Annotated[
        list[str],
        typer.Argument(metavar="SOURCE", help="A video, folder of images, sequence folder, camera index or URL."),
    ],
    box: Boxes = None,
    starts: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Starting boxes: a table with columns frame,id,x,y,w,h.")
    ] = None,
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
    tracker: TrackerName = "default",
    option: TrackerOptions = None,
    seed: Seed = 0,
    start: Annotated[int | None, typer.Option(metavar="N", help="The frame that --box is on, counted from 0.")] = None,
    frames: Annotated[int | None, typer.Option(metavar="N", help="Stop after this many frames.")] = None,
    fps: Fps = None,
    resume: Annotated[bool, typer.Option("--resume", help="Continue the track file from its last row.")] = False,
    force: Force = False,
    workers: Annotated[int | None, typer.Option(metavar="N", help="Sources at once. By default one a core.")] = None,
    timeout: Timeout = 5,
    reconnect: Annotated[
        float, typer.Option(metavar="S", help="Seconds to keep trying a lost camera or stream; inf for ever.")
    ] = 30,
) -> None:
    """Track targets through a video, without a window.

    Boxes come from --box, --starts, a file <source>.starts.csv, or the source's ground truth, in that order.
    Several targets select the multi-object mode.
    """
    for name, value, least in (("--start", start, 0), ("--frames", frames, 1), ("--workers", workers, 1)):
        if value is not None:
            check_integer(name, value, least, MAX_INDEX)
    if len(box or ()) > MAX_TARGETS:
        raise ValueError(f"that many --box options are past the limit of {MAX_TARGETS} targets")
    if box and starts:
        raise ValueError("give --box or --starts, not both")
    if resume and (out == "-" or any(map(is_live, sources))):
        raise ValueError("--resume continues a track file of a recording, not standard output or a live source")
    job = Job(
        address=sources[0],
        out=None if out == "-" else Path(out or "tracks.csv"),
        video=video,
        boxes=[parse_box(text) for text in box or ()],
        starts_file=starts,
        tracker=tracker,
        options=parse_options(option),
        seed=seed,
        start=start,
        frames=frames,
        fps=fps,
        timeout=timeout,
        patience=reconnect,
        force=force,
        resume=resume,
    )
    new_targets(tracker, seed, {}, several=False)  # a wrong name is said once, before any source is opened
    if len(sources) > 1:
        _track_several(job, sources, Path(out or "tracks"), workers or usable_cores())
    elif out and (Path(out).is_dir() or out.endswith("/")) and not is_live(job.address):
        _track_one(replace(job, out=Path(out, f"{output_names(sources)[0]}.csv")))  # as when *.mp4 matches one file
    else:
        _track_one(job)


def _track_one(job: Job) -> None:
    lines: list[str] = []
    report = print if job.out and job.out.resolve() != Path("/dev/stdout").resolve() else say
    try:
        with progress_bar() as bar:
            task = bar.add_task("Tracking", total=None)
            run_job(job, lambda done, total: bar.update(task, completed=done, total=total), lines.append)
    except KeyboardInterrupt:
        if lines and job.out and not is_live(job.address):
            lines.append("Interrupted. Add --resume to continue.")
        raise
    finally:
        if lines:
            written = " and ".join(str(path) for path in (job.out, job.video) if path)
            report("\n".join([*lines, f"Wrote {written}."] if written else lines))


def _track_several(template: Job, sources: list[str], folder: Path, workers: int) -> None:
    if all(Path(source).suffix.lower() in IMAGE_SUFFIXES - TIFF_SUFFIXES for source in sources):
        raise ValueError(f"to track through images, name their folder, {Path(sources[0]).parent}, not each of them")
    if template.boxes:
        raise ValueError("with several sources, boxes come from --starts FILE or from ground truth, not from --box")
    if template.out is None or any(map(is_live, sources)):
        raise ValueError("--out -, cameras and streams take one source at a time")
    for path in (folder, template.video):
        if path and (path.is_file() or (not path.is_dir() and path.suffix.lower() in (".csv", ".mp4", ".avi"))):
            raise ValueError(f"with several sources, --out and --video name folders, not a file such as {path}")
    jobs = [
        replace(
            template,
            address=address,
            out=folder / f"{name}.csv",
            video=template.video and template.video / f"{name}.mp4",
        )
        for address, name in zip(sources, output_names(sources), strict=True)
    ]
    inputs = [path for job in jobs for path in (Path(job.address), job.find_starts_file())]
    check_outputs([path for job in jobs for path in (*job.track_files, job.video)], inputs, force=True)
    for job in jobs:
        check_job_outputs(job, [])
    if failures := run_batch(jobs, workers):
        raise ValueError(f"{failures} of {len(jobs)} sources failed")
