"""`sketchtrack benchmark single` and `sizes`: the trackers for one target."""

from pathlib import Path
from typing import Annotated

import typer

from sketchtrack.cli.arguments import Force, Seed, TrackerName
from sketchtrack.cli.commands.benchmark.options import with_peer
from sketchtrack.cli.commands.evaluate import Only, parse_tracker, sequence_names
from sketchtrack.cli.commands.evaluation_output import show, stage_bar
from sketchtrack.cli.console import say
from sketchtrack.eval.benchmarks.footage.side_by_side import compare_trackers, comparison_printout, time_by_size
from sketchtrack.eval.benchmarks.footage.speed_plot import write_speed_plot
from sketchtrack.eval.running.subjects import single_targets
from sketchtrack.sequences.outputs import check_outputs

app = typer.Typer()


@app.command("single")
def benchmark_single(
    root: Annotated[Path, typer.Argument(help="A folder of annotated sequences.")],
    tracker: Annotated[str, typer.Option(metavar="A,B", help="Names as for eval, or paired.")] = "default,fast",
    peer: Annotated[str, typer.Option(metavar="NAME", help="The tracker to compare speed with, or none.")] = "csrt",
    starts: Annotated[int, typer.Option(min=1, max=100, help="Evenly spaced starts in each sequence.")] = 1,
    cuts: Annotated[bool, typer.Option(help="Try recovery after a cut to another scene.")] = True,
    only: Only = None,
    seed: Seed = 0,
    plot: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw accuracy against speed.")] = None,
    force: Force = False,
) -> None:
    """Accuracy, speed, honesty and recovery side by side."""
    check_outputs([plot], force=force)
    if plot and plot.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise ValueError(f"--plot takes a .png, .pdf or .svg file, not {plot}")
    specs, sequences = with_peer(tracker, peer), single_targets(root, sequence_names(only))
    with stage_bar() as progress:
        tallies = compare_trackers(specs, sequences, starts, seed, cuts, progress)
    show(comparison_printout(tallies, specs[-1].label))
    if plot:
        write_speed_plot(tallies, specs[-1].label, plot)
        say(f"Wrote {plot}")


@app.command("sizes")
def benchmark_sizes(tracker: TrackerName = "default") -> None:
    """The time of an update on one drawn clip, enlarged to 480p, 1080p and 4K."""
    show(time_by_size(parse_tracker(tracker, {})))
