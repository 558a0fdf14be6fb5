"""`sketchtrack benchmark learners`."""

from typing import Annotated

import typer

from sketchtrack.cli.commands.evaluation_output import print_table
from sketchtrack.cli.console import progress_bar
from sketchtrack.eval.benchmarks.learners import compare, fit_seconds
from sketchtrack.metric.online.learners import LEARNERS

app = typer.Typer()

_GROWTH = (1, 4, 16)


@app.command("learners")
def learners(
    dims: Annotated[int, typer.Option(min=2, max=1000, help="Features in a sample.")] = 40,
    samples: Annotated[int, typer.Option(min=100, max=100_000, help="Samples in the shortest stream.")] = 2000,
    repeats: Annotated[int, typer.Option(min=1, help="Each time is the least of this many.")] = 3,
) -> None:
    """The compiled learners against plain NumPy loops, and SML's time against the number of samples."""
    from threadpoolctl import threadpool_limits

    against_numpy, growth = [], []
    with threadpool_limits(1), progress_bar() as bar:
        for name in bar.track(LEARNERS, description="Timing"):
            compiled, plain, disagreement = compare(name, samples, dims, repeats)
            times = [f"{1e6 * seconds / samples:.1f}" for seconds in (compiled, plain)]
            against_numpy.append([name, *times, f"{plain / compiled:.1f}x", f"{disagreement:.0e}"])
            counts = [samples * factor for factor in _GROWTH]
            growth.append([name, *(f"{1e6 * fit_seconds(name, count, dims, repeats) / count:.1f}" for count in counts)])
    heads = ["learner", "compiled", "NumPy loop", "speed-up", "matrices differ by"]
    print_table(f"CPU µs a sample, d = {dims}, 3 classes, float64", heads, against_numpy)
    print_table("SML.fit, CPU µs a sample", ["learner", *(f"n = {samples * factor}" for factor in _GROWTH)], growth)
