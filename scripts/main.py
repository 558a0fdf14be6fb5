"""The `sketchtrack` program: runs a command, and turns what goes wrong into one plain line."""

import gc
import io
import os
import sys
import threading
import warnings
from collections.abc import Callable
from importlib import import_module

from sketchtrack.cli.console import describe, say
from sketchtrack.cli.groups import command_group
from sketchtrack.cli.interrupts import heed_interrupts

_NO_LIBGL = (
    "OpenCV cannot load a desktop library ({}). Install it (apt install libgl1 libglib2.0-0), or on a server run: "
    "pip uninstall -y opencv-python && pip install opencv-python-headless"
)
_INTERRUPTED = 130  # the exit status
_OBJECTS_A_COLLECTION = 50_000  # at Python's 700, collecting takes a tenth of the start
# The module of each command that is loaded without the others, so that it starts at once.
_TRACKING = {name: name for name in ("demo", "track", "live", "play", "web", "study")}
_NOT_TRACKING = {name: name for name in ("export", "render", "analyse", "refine")} | {"plot": "export"}


def main() -> None:
    gc.set_threshold(_OBJECTS_A_COLLECTION)
    warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a file's name must not fail a finished run
    heed_interrupts()
    try:
        if _command_name(None) not in _NOT_TRACKING:
            _announce_compiling()
    except KeyboardInterrupt:  # importing numba takes a while
        sys.exit(_INTERRUPTED)
    status = run_command()
    if any(thread.name == "sketchtrack reader" for thread in threading.enumerate()):  # a stalled LiveSource
        sys.stdout.flush()
        os._exit(status)  # a thread that leaves OpenCV while Python shuts down aborts the process
    gc.freeze()  # or Python walks all of numba's objects once more as it exits
    sys.exit(status)


def run_command(arguments: list[str] | None = None) -> int:
    """Run a command line, and give its exit status. In the process's own, typer expands *.mp4 on Windows."""
    try:
        return _load(_command_name(arguments))(arguments, prog_name="sketchtrack", standalone_mode=False) or 0
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains as it exits
        return 1
    except (ValueError, OSError, MemoryError) as fault:
        if os.environ.get("SKETCHTRACK_DEBUG"):
            raise
        say(f"error: {describe(fault)}")
        return 1
    except Exception as fault:
        if not hasattr(fault, "format_message"):  # a usage error; where its class lives depends on typer's version
            raise
        message = fault.format_message()
        say(message if message.startswith("Usage:") else f"error: {message} (--help lists the options)")
        return 2


def _command_name(arguments: list[str] | None) -> str:
    return next(iter(sys.argv[1:] if arguments is None else arguments), "")


def _announce_compiling() -> None:
    """Say once why the first run is slow. numba sends no event for kernels that it loads from its cache."""
    from numba.core import event

    class Notice(event.Listener):
        said = False

        def on_start(self, _: event.Event) -> None:
            if not self.said:
                self.said = True
                say("Compiling for this machine. That happens once for each tracker; later runs start at once.")

        def on_end(self, _: event.Event) -> None:
            pass

    event.register("numba:compile", Notice())


def _load(name: str) -> Callable[..., int | None]:
    """The program, loaded late so that an OpenCV that cannot start is one line too."""
    try:
        from sketchtrack.sequences.sources.source import silence_opencv
    except ImportError as fault:
        if ".so" in str(fault):
            raise OSError(_NO_LIBGL.format(str(fault).split(":")[0])) from None
        raise OSError(f"OpenCV cannot be loaded: {fault}") from None
    if not os.environ.get("SKETCHTRACK_DEBUG"):
        silence_opencv()  # its complaints repeat ours
    if module := (_TRACKING | _NOT_TRACKING).get(name):
        return command_group("", import_module(f"sketchtrack.cli.commands.{module}").app)
    return import_module("sketchtrack.cli.commands.tree").app
