"""`sketchtrack benchmark editor`."""

from typing import Annotated

import typer

from sketchtrack.cli.commands.evaluation_output import show, stage_bar
from sketchtrack.cli.web.benchmark import time_editor

app = typer.Typer()


@app.command("editor")
def benchmark_editor(
    minutes: Annotated[float, typer.Option(min=0.1, max=600, help="Of the video to step, jump and play in.")] = 10,
    long_minutes: Annotated[float, typer.Option(min=0.1, max=600, help="Of the video to open.")] = 60,
    repeats: Annotated[int, typer.Option(min=1, max=150, help="Steps each way, and jumps.")] = 100,
) -> None:
    """Time stepping, jumping, playing and opening in `web`, in Chromium, on 1080p H.264. It needs Playwright."""
    with stage_bar() as progress:
        printout = time_editor(minutes, long_minutes, repeats, progress)
    show(printout)
