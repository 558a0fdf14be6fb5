"""Ctrl-C, and the signals that are taken for it so that outputs are closed in the same way."""

import _thread
import signal
import time
from traceback import walk_stack
from types import FrameType

# What these raise is swallowed: by Python, by OpenCV, and by LLVM, which then crashes for want of an answer.
_CALLBACKS, _CALLBACK_PACKAGE = ("__del__", "_on_mouse"), "llvmlite."
_RETRY_SECONDS = 0.001


def heed_interrupts() -> None:
    """A signal that is ignored, as under `nohup`, stays so."""
    for number in (each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")):
        if signal.getsignal(number) in (signal.SIG_DFL, signal.default_int_handler):
            signal.signal(number, _interrupt)


def _interrupt(number: int, frame: FrameType | None) -> None:
    if not any(_is_callback(each) for each, _ in walk_stack(frame)):
        raise KeyboardInterrupt
    _thread.start_new_thread(_retry, (signal.Signals(number),))  # `threading` takes locks, which a handler must not


def _is_callback(frame: FrameType) -> bool:
    return frame.f_code.co_name in _CALLBACKS or frame.f_globals.get("__name__", "").startswith(_CALLBACK_PACKAGE)


def _retry(number: signal.Signals) -> None:
    time.sleep(_RETRY_SECONDS)
    _thread.interrupt_main(number)
