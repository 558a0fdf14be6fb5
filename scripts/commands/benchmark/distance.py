"""`sketchtrack benchmark distance`."""

import typer

from sketchtrack.cli.arguments import TrackerName
from sketchtrack.cli.commands.evaluation_output import print_table
from sketchtrack.cli.console import progress_bar

app = typer.Typer()

_HEADS = ["path", "px a frame", "side", "fps", "noise", "raw", "measured", "at rest, raw", "measured", "left out"]


@app.command("distance")
def benchmark_distance(tracker: TrackerName = "default") -> None:
    """The error of `analyse`'s distances, on tracked clips with a path of known length."""
    from sketchtrack.eval.benchmarks.distance import score_walk, track_walk, walks  # which loads matplotlib

    rows = []
    with progress_bar() as bar:
        for walk in bar.track(list(walks()), description="Tracking"):
            raw, measured, *shares = score_walk(*track_walk(walk, tracker))
            settings = (f"{value:g}" for value in (walk.step, walk.side, walk.fps, walk.noise))
            rows.append(
                [walk.path, *settings, f"{raw - 1:+.1%}", f"{measured - 1:+.1%}", *(f"{s:.1%}" for s in shares)]
            )
    print_table("The walker's error, and the resting target's distance, as shares of the true length", _HEADS, rows)
