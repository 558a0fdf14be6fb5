"""`sketchtrack benchmark editor`, `labeller` and `corrections`."""

from pathlib import Path
from typing import Annotated

import typer

from sketchtrack.cli.commands.benchmark.options import Root
from sketchtrack.cli.commands.evaluate import Only, sequence_names
from sketchtrack.cli.commands.evaluation_output import show, stage_bar
from sketchtrack.cli.web.benchmark import time_editor
from sketchtrack.eval.benchmarks.footage.corrections import compare_corrections
from sketchtrack.eval.running.subjects import mot_sequences, single_targets
from sketchtrack.sequences.outputs import check_outputs

app = typer.Typer()


@app.command("editor")
def benchmark_editor(
    minutes: Annotated[float, typer.Option(min=0.1, max=600, help="Of the video to step, jump and play in.")] = 10,
    long_minutes: Annotated[float, typer.Option(min=0.1, max=600, help="Of the video to open.")] = 60,
    repeats: Annotated[int, typer.Option(min=1, max=150, help="Steps each way, and jumps.")] = 100,
) -> None:
    """Time stepping, jumping, playing and opening in `web`, in Chromium, on 1080p H.264. It needs Playwright."""
    with stage_bar() as progress:
        printout = time_editor(minutes, long_minutes, repeats, progress)
    show(printout)


@app.command("labeller")
def benchmark_labeller(
    root: Annotated[Path, typer.Argument(help="A folder of MOTChallenge sequences.")],
    only: Only = None,
    figure: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw the curves, as a new PNG or PDF.")] = None,
) -> None:
    """The actions of a scripted labeller that follows "Worth checking", against keyframes and straight lines."""
    from sketchtrack.cli.web.labeller import compare_labellers  # which loads pydantic

    check_outputs([figure])
    sequences = mot_sequences(root, sequence_names(only))
    with stage_bar() as progress:
        printout = compare_labellers(sequences, progress, figure)
    show(printout)


@app.command("corrections")
def benchmark_corrections(root: Root, only: Only = None) -> None:
    """The right frames that a true box spoils when it is given five frames into a track's first slip."""
    sequences = single_targets(root, sequence_names(only))
    with stage_bar() as progress:
        printout = compare_corrections(sequences, progress)
    show(printout)
