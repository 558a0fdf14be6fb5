"""The tree of commands."""

from typing import Annotated

import typer

from sketchtrack.cli.commands import (
    analyse,
    demo,
    evaluate,
    export,
    live,
    play,
    refine,
    render,
    study,
    track,
    web,
)
from sketchtrack.cli.commands.benchmark import animals as benchmark_animals
from sketchtrack.cli.commands.benchmark import distance as benchmark_distance
from sketchtrack.cli.commands.benchmark import editor as benchmark_editor
from sketchtrack.cli.commands.benchmark import learners as benchmark_learners
from sketchtrack.cli.commands.benchmark import limits as benchmark_limits
from sketchtrack.cli.commands.benchmark import live as benchmark_live
from sketchtrack.cli.commands.benchmark import multi as benchmark_multi
from sketchtrack.cli.commands.benchmark import refine as benchmark_refine
from sketchtrack.cli.commands.benchmark import single as benchmark_single
from sketchtrack.cli.commands.benchmark import workers as benchmark_workers
from sketchtrack.cli.commands.benchmark import yardstick as benchmark_yardstick
from sketchtrack.cli.commands.reproduce import tables as paper_tables
from sketchtrack.cli.commands.reproduce import tracking as paper_tracking
from sketchtrack.cli.groups import command_group as _group
from sketchtrack.version import __version__

app = _group(
    "Draw a box round anything, and follow it.",
    demo.app,
    track.app,
    live.app,
    play.app,
    web.app,
    refine.app,
    export.app,
    render.app,
    analyse.app,
    study.app,
    evaluate.app,
)
app.add_typer(_group("Run the two papers' experiments.", paper_tables.app, paper_tracking.app), name="reproduce")
app.add_typer(
    _group(
        "Measure accuracy, speed and memory on this machine.",
        benchmark_yardstick.app,
        benchmark_single.app,
        benchmark_multi.app,
        benchmark_animals.app,
        benchmark_refine.app,
        benchmark_learners.app,
        benchmark_live.app,
        benchmark_editor.app,
        benchmark_limits.app,
        benchmark_distance.app,
        benchmark_workers.app,
    ),
    name="benchmark",
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"sketchtrack {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version and exit.")
    ] = False,
) -> None:
    """Options of the program as a whole."""
