"""`sketchtrack benchmark refine`."""

from typing import Annotated

import typer

from sketchtrack.cli.commands.benchmark.options import Root
from sketchtrack.cli.commands.evaluate import Only, sequence_names
from sketchtrack.cli.commands.evaluation_output import show, stage_bar
from sketchtrack.cli.commands.refine import Model
from sketchtrack.cli.console import say
from sketchtrack.eval.benchmarks.refining import compare_refining
from sketchtrack.eval.running.subjects import single_targets
from sketchtrack.refining.model import DEFAULT_MODEL, download_notice

app = typer.Typer()


@app.command("refine")
def benchmark_refine(
    root: Root,
    every: Annotated[int, typer.Option(min=1, metavar="N", help="Look at one frame in N.")] = 10,
    model: Model = DEFAULT_MODEL,
    peer: Annotated[bool, typer.Option(help="Time the same model on whole frames, which takes two minutes.")] = True,
    only: Only = None,
) -> None:
    """What `refine` adds to AUC, how well its outlines fit, and its speed. It needs the sam extra."""
    sequences = single_targets(root, sequence_names(only))
    if notice := download_notice(model):
        say(notice)
    with stage_bar() as progress:
        printout = compare_refining(sequences, every, model, peer, progress)
    show(printout)
