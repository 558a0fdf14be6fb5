"""`sketchtrack benchmark learners`."""

from typing import Annotated

import typer

from sketchtrack.cli.commands.evaluation_output import show, stage_bar
from sketchtrack.eval.benchmarks.learners import time_learners

app = typer.Typer()


@app.command("learners")
def learners(
    dims: Annotated[int, typer.Option(min=2, max=1000, help="Features in a sample.")] = 40,
    samples: Annotated[int, typer.Option(min=100, max=100_000, help="Samples in the shortest stream.")] = 2000,
    repeats: Annotated[int, typer.Option(min=1, help="Each time is the least of this many.")] = 3,
) -> None:
    """The compiled learners against plain NumPy loops, and SML's time against the number of samples."""
    with stage_bar() as progress:
        printouts = time_learners(samples, dims, repeats, progress)
    show(*printouts)
