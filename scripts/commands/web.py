"""`sketchtrack web`: the editor in a browser."""

from pathlib import Path
from typing import Annotated

import typer

from sketchtrack.cli.arguments import Channel, Fps, Seed, TrackerName, TrackerOptions, parse_options
from sketchtrack.options import check_integer
from sketchtrack.sequences.edits.online_tracker import TrackerChoice

app = typer.Typer()


@app.command("web")
def web(
    address: Annotated[
        str | None,
        typer.Argument(metavar="[SOURCE]", help="A video, folder of images, camera or stream; or a folder of videos."),
    ] = None,
    tracks: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The track file to work in. By default the source's newest, or a new one."),
    ] = None,
    port: Annotated[int, typer.Option(metavar="N", help="The port on 127.0.0.1. By default any that is free.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page in a browser.")] = True,
    tracker: TrackerName = "default",
    option: TrackerOptions = None,
    seed: Seed = 0,
    fps: Fps = None,
    channel: Channel = None,
) -> None:
    """Draw, track, review, correct, measure and export, in a browser.

    The first line printed is the page's address. Work is saved as it goes. Ctrl-C stops the server.
    """
    from sketchtrack.cli.web.server import serve  # which loads FastAPI

    check_integer("--port", port, 0, 65535)
    choice = TrackerChoice(tracker, seed, parse_options(option))
    choice.check()
    serve(address, tracks, port, browser, None if choice == TrackerChoice() else choice, fps, channel)
