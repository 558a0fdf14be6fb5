"""`sketchtrack benchmark workers`: how an evaluation scales with cores."""

from typing import Annotated

import typer

from sketchtrack.cli.arguments import TrackerName
from sketchtrack.cli.commands.benchmark.options import Root
from sketchtrack.cli.commands.evaluate import Only, sequence_names
from sketchtrack.cli.commands.evaluation_output import show, stage_bar
from sketchtrack.eval.benchmarks.scaling import worker_scaling
from sketchtrack.eval.running.subjects import find_subjects
from sketchtrack.options import check_integer

app = typer.Typer()


@app.command("workers")
def benchmark_workers(
    root: Root,
    tracker: TrackerName = "default",
    protocol: Annotated[str, typer.Option(metavar="ope,tre,sre", help="The protocols to run.")] = "ope",
    only: Only = None,
    workers: Annotated[int, typer.Option(metavar="N", help="How many to compare with one.")] = 2,
) -> None:
    """Time a whole evaluation, its report included, on one worker and on several."""
    check_integer("workers", workers, 2)
    with stage_bar() as progress:
        printout = worker_scaling(find_subjects(root, sequence_names(only)), tracker, protocol, workers, progress)
    show(printout)
