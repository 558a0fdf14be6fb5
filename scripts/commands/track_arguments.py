"""What the commands that read a track file share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from sketchtrack.cli.console import progress_bar
from sketchtrack.sequences.tracks.stored import ProgressCallback

TrackFile = Annotated[Path, typer.Argument(metavar="TRACKS", help="A track file.")]
Ids = Annotated[list[int] | None, typer.Option("--id", metavar="N", help="Only this target. May be repeated.")]
OwnSource = Annotated[
    str | None,
    typer.Option("--source", metavar="SOURCE", help="The recording that was tracked. By default the sidecar names it."),
]


@contextmanager
def shown_progress(description: str) -> Iterator[ProgressCallback]:
    """A callback that moves a progress bar."""
    with progress_bar() as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
