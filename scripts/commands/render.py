"""`sketchtrack render`: the annotated video of a track file."""

from pathlib import Path
from typing import Annotated

import typer

from sketchtrack.cli.arguments import Force
from sketchtrack.cli.commands.track_arguments import Ids, OwnSource, TrackFile, shown_progress

app = typer.Typer()


@app.command("render")
def render_command(
    tracks: TrackFile,
    out: Annotated[Path, typer.Option(metavar="PATH", help="The video to write, such as out.mp4.")],
    source: OwnSource = None,
    ids: Ids = None,
    labels: Annotated[bool, typer.Option(help="Show each target's class.")] = True,
    trails: Annotated[bool, typer.Option(help="Draw where each target has just been.")] = True,
    tags: Annotated[bool, typer.Option(help="Show ids and confidence.")] = True,
    outlines: Annotated[bool, typer.Option(help="Draw the outlines of `refine` or `track --count`.")] = True,
    force: Force = False,
) -> None:
    """Draw a track file on its video."""
    from sketchtrack.sequences.drawing.rendering import render  # which loads OpenCV

    with shown_progress("Rendering") as progress:
        frames = render(
            tracks,
            out,
            source=source,
            ids=ids,
            labels=labels,
            trails=trails,
            tags=tags,
            outlines=outlines,
            force=force,
            progress=progress,
        )
    print(f"Wrote {out}: {frames} frames.")
