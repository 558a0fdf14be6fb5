"""`sketchtrack refine`: tighter boxes and outlines for a track file."""

from pathlib import Path
from typing import Annotated

import typer

from sketchtrack.cli.arguments import Force
from sketchtrack.cli.commands.track_arguments import OwnSource, TrackFile, shown_progress
from sketchtrack.cli.console import say
from sketchtrack.refining.model import DEFAULT_MODEL, missing_extra

app = typer.Typer()

Model = Annotated[str, typer.Option(metavar="NAME_OR_FOLDER", help="A SAM 2 model on Hugging Face, or its folder.")]


@app.command("refine")
def refine_command(
    tracks: TrackFile,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The new track file. Its outlines go beside it.")],
    every: Annotated[int, typer.Option(metavar="N", help="Outline one frame in N.")] = 10,
    model: Model = DEFAULT_MODEL,
    device: Annotated[str, typer.Option(metavar="NAME", help="As PyTorch names it, such as cuda or mps.")] = "cpu",
    source: OwnSource = None,
    force: Force = False,
) -> None:
    """Tighten a track file's boxes and outline its targets, with SAM 2.

    It needs the sam extra. After a stop, the same command goes on where it was.
    """
    if advice := missing_extra():
        raise ValueError(advice)
    from sketchtrack.sequences.outlines.refining import refine_tracks, resume_path  # which loads OpenCV

    with shown_progress("Outlining") as show:
        is_first = True

        def progress(done: int, total: int) -> None:
            nonlocal is_first
            if is_first and done:
                say(f"Going on from look {done} of {total}.")
            is_first = False
            show(done, total)

        try:
            written = refine_tracks(
                tracks,
                out,
                source=source,
                every=every,
                model=model,
                device=device,
                force=force,
                progress=progress,
                notify=say,
            )
        except KeyboardInterrupt:
            if resume_path(out).exists():
                say("The looks so far are kept; the same command goes on from them.")
            raise
    print(f"Wrote {out}: {written.rows} rows, {written.outlines} with an outline.")
    if written.newly_in_doubt:
        say(f"The model disagrees with {written.newly_in_doubt} rows, which are now in doubt.")
