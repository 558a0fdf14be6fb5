"""Running the editor's server on this machine alone."""

import os
import secrets
import socket
import sys
import threading
import warnings
import webbrowser
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import uvicorn

from sketchtrack.cli.console import describe, say
from sketchtrack.cli.web.app import build_app
from sketchtrack.cli.web.folder import Folder, kind_of
from sketchtrack.cli.web.sources import Sources
from sketchtrack.sequences.edits.online_tracker import TrackerChoice
from sketchtrack.sequences.sources.live import is_live
from sketchtrack.sequences.tracks.own_source import source_places
from sketchtrack.sequences.tracks.sidecar import read_info

_HOST = "127.0.0.1"
# A request takes Python's lock a dozen times, and by default waits 5 ms each time that the tracker has it.
_SWITCH_SECONDS = 0.0005
_SHUTDOWN_SECONDS = 2


class _EditorServer(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, sources: Sources) -> None:
        super().__init__(config)
        self._sources = sources

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._sources.stop_opening()  # or Ctrl-C would wait for a request that waits for a stream
        await super().shutdown(sockets)


def serve(
    address: str | None,
    tracks: Path | None,
    port: int,
    browser: bool,
    choice: TrackerChoice | None,
    fps: float | None,
    channel: int | None,
) -> None:
    """Serve until Ctrl-C, and then save what is left."""
    root = Path()
    if address and not is_live(address) and kind_of(Path(address)) == "folder":
        root, address = Path(address), None
    if tracks and not address:
        if not tracks.is_file():
            raise ValueError(f"{tracks} does not exist; to begin it, name a SOURCE too")
        address = source_places(tracks, read_info(tracks))[0]
    with (
        listening(port) as listener,
        closing(Sources(Folder(root), choice, fps, channel)) as sources,
        showing_warnings(sources),
    ):
        if address:
            sources.first = sources.add(address, tracks)
        server, url = build_server(sources, listener)
        print(url, flush=True)
        say("Open that address in a browser. Work is saved as you go. Ctrl-C stops the server.")
        if browser and _has_desktop():
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
        sys.setswitchinterval(_SWITCH_SECONDS)
        with suppress(KeyboardInterrupt):
            server.run([listener])


def listening(port: int) -> socket.socket:
    try:
        listener = socket.create_server((_HOST, port))
    except OSError as fault:
        cause = os.strerror(fault.errno) if fault.errno else describe(fault)
        raise OSError(f"cannot listen on port {port}: {cause}; choose another --port, or leave it out") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or a reply's body waits 40 ms behind its header
    return listener


def build_server(sources: Sources, listener: socket.socket) -> tuple[uvicorn.Server, str]:
    """A server for this socket, and the address of its page, with a new token."""
    token = secrets.token_urlsafe(24)
    config = uvicorn.Config(
        build_app(sources, token),
        log_level="error",
        access_log=False,  # its lines would hold the token
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
    )
    return _EditorServer(config, sources), f"http://{_HOST}:{listener.getsockname()[1]}/?token={token}"


def _has_desktop() -> bool:
    """Without one, `webbrowser` would start a text browser in this terminal."""
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))


@contextmanager
def showing_warnings(sources: Sources) -> Iterator[None]:
    """Warnings go to the page too, since that is where the user looks."""

    def show(message: Warning | str, *_: object, **__: object) -> None:
        if str(message) not in sources.warnings:
            say(f"warning: {message}")
            sources.warnings.append(str(message))

    with warnings.catch_warnings():
        warnings.showwarning = show
        yield
