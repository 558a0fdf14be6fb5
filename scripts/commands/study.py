"""`sketchtrack study`: track and measure many videos, into one table and a figure by group."""

from pathlib import Path
from typing import Annotated

import typer

from sketchtrack.cli.commands.analyse import BinLength

app = typer.Typer()


@app.command("study")
def study(
    table: Annotated[
        Path,
        typer.Argument(
            metavar="TABLE", help="A row for each video: video, count, group, scale, unit, zones, arena, fps."
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Folder for the tracks, tables and figures.")],
    bin_length: BinLength = None,
    figures: Annotated[bool, typer.Option(help="Draw each video's trajectory, heat map and speed too.")] = True,
    workers: Annotated[int | None, typer.Option(metavar="N", help="Videos at once. By default one a core.")] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Share the videos out on this Dask scheduler.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Track a video again if its row has changed.")] = False,
) -> None:
    """Track and measure a study's videos, into one table and a figure by group.

    Run it again to go on after a kill, or to take in corrections: videos that are tracked already are only measured.
    """
    from sketchtrack.cli.tracking.studying import run_study  # which loads SciPy and matplotlib

    if workers is not None and scheduler:
        raise ValueError("give --workers or --scheduler, not both")
    print(run_study(table, out, bin_length, figures, workers, scheduler, force))
