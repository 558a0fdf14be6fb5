"""The `sketchtrack` program: runs a command, and turns what goes wrong into one plain line."""

import os
import signal
import sys
import warnings
from typing import NoReturn

from numba.core import event

from sketchtrack.cli.console import describe, say

_NO_LIBGL = (
    "OpenCV cannot load a desktop library ({}). Install it (apt install libgl1 libglib2.0-0), or on a server run: "
    "pip uninstall -y opencv-python && pip install opencv-python-headless"
)


class _CompileNotice(event.Listener):
    """Says once why the first run is slow. numba sends no event for kernels that it loads from its cache."""

    said = False

    def on_start(self, _: event.Event) -> None:
        if not self.said:
            self.said = True
            say("Compiling the tracker for this machine. This happens once; later runs start at once.")

    def on_end(self, _: event.Event) -> None:
        pass


def main() -> None:
    # The decoders' own complaints repeat ours, and quote stream URLs with their passwords. Workers inherit these.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
    event.register("numba:compile", _CompileNotice())
    for name in ("SIGTERM", "SIGHUP"):  # so that outputs are closed as they are on Ctrl-C
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
            signal.signal(getattr(signal, name), signal.default_int_handler)
    try:
        _run()
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains as it exits
        sys.exit(1)
    except (ValueError, OSError, MemoryError) as fault:
        if os.environ.get("SKETCHTRACK_DEBUG"):
            raise
        _fail(describe(fault))


def _run() -> None:
    try:
        import cv2
    except ImportError as fault:
        _fail(
            _NO_LIBGL.format(str(fault).split(":")[0]) if ".so" in str(fault) else f"OpenCV cannot be loaded: {fault}"
        )
    if os.environ["OPENCV_LOG_LEVEL"] == "SILENT":  # it is read only once, and cv2 may have been loaded already
        getattr(cv2.utils, "logging", cv2).setLogLevel(0)
    from sketchtrack.cli.commands import app

    app(prog_name="sketchtrack")


def _fail(message: str) -> NoReturn:
    say(f"error: {message}")
    sys.exit(1)
