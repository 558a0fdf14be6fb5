"""`sketchtrack benchmark limits`, `decoding` and `startup`: whole commands."""

from pathlib import Path
from typing import Annotated

import typer

from sketchtrack.cli.arguments import TrackerName, parse_box
from sketchtrack.cli.commands.evaluation_output import show, stage_bar
from sketchtrack.eval.benchmarks.whole_commands import (
    time_to_first_box,
    tracking_against_decoding,
    usual_and_large_input,
)
from sketchtrack.options import check_choice, check_integer
from sketchtrack.presets import PRESETS

app = typer.Typer()


@app.command("limits")
def benchmark_limits(
    frames: Annotated[int, typer.Option(metavar="N", help="The usual length of a video.")] = 900,
    rows: Annotated[int, typer.Option(metavar="N", help="The usual length of a track file.")] = 100_000,
    peer: Annotated[
        Path | None,
        typer.Option(metavar="PYTHON", exists=True, help="Compare export and plot with those of this installation."),
    ] = None,
) -> None:
    """Time `track`, `export` and `plot` at ten times the usual length and size."""
    check_integer("--frames", frames, 10, 100_000)
    check_integer("--rows", rows, 10, 500_000)
    with stage_bar() as progress:
        printout = usual_and_large_input(frames, rows, peer, progress)
    show(printout)


@app.command("decoding")
def benchmark_decoding(
    video: Annotated[Path | None, typer.Argument(exists=True, help="By default a drawn clip in 1080p H.264.")] = None,
    box: Annotated[str | None, typer.Option(metavar="X,Y,W,H", help="The target in VIDEO.")] = None,
    frames: Annotated[int, typer.Option(min=30, max=100_000, help="The length of the drawn clip.")] = 3600,
    repeats: Annotated[int, typer.Option(min=1, help="Each time is the least of this many.")] = 2,
) -> None:
    """Time `track` on one target against decoding alone."""
    if (video is None) != (box is None):
        raise ValueError("give a video and its --box, or neither")
    given = (video, parse_box(box)) if video and box else None
    with stage_bar() as progress:
        printout = tracking_against_decoding(given, frames, repeats, progress)
    show(printout)


@app.command("startup")
def benchmark_startup(
    tracker: TrackerName = "default",
    peer: Annotated[
        Path | None, typer.Option(metavar="PYTHON", exists=True, help="Compare with this installation.")
    ] = None,
) -> None:
    """Time the first box after an install, when the kernels compile, and on later runs."""
    check_choice("--tracker", tracker, PRESETS)
    with stage_bar() as progress:
        printout = time_to_first_box(tracker, peer, progress)
    show(printout)
