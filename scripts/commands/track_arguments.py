"""What the commands that read a track file share."""

from pathlib import Path
from typing import Annotated

import typer

from sketchtrack.cli.console import shown_progress

__all__ = ["Ids", "OwnSource", "TrackFile", "shown_progress"]

TrackFile = Annotated[Path, typer.Argument(metavar="TRACKS", help="A track file.")]
Ids = Annotated[list[int] | None, typer.Option("--id", metavar="N", help="Only this target. May be repeated.")]
OwnSource = Annotated[
    str | None,
    typer.Option("--source", metavar="SOURCE", help="The recording that was tracked. By default the sidecar names it."),
]
