"""What commands say to the user. Everything goes to standard error, so that standard output can be piped."""

import re
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

from sketchtrack.sequences.sources.urls import masked_text

if TYPE_CHECKING:
    from rich.console import Console
    from rich.progress import Progress


@cache
def _console() -> "Console":
    from rich.console import Console  # slow to load, and of no use without a terminal

    return Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def _is_terminal() -> bool:
    return sys.stderr is not None and sys.stderr.isatty() and _console().is_terminal


def say(message: str) -> None:
    """One plain line, above any progress bar, and without what a URL may hold of secrets."""
    message = masked_text(message, sys.argv)
    if _is_terminal():
        _console().print(message)
    else:
        print(message, file=sys.stderr, flush=True)


@contextmanager
def shown_progress(description: str) -> Iterator[Callable[[int, int | None], None]]:
    """A callback that moves a progress bar, given what is done and the total if that is known."""
    if not _is_terminal():
        yield lambda done, total: None
        return
    with progress_bar() as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def progress_bar() -> "Progress":
    """`with progress_bar() as bar: for item in bar.track(items, description="...")`. Silent unless on a terminal."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        console=_console() if _is_terminal() else Console(quiet=True),  # some versions of rich leave a blank line
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
        disable=not _is_terminal(),
    )


def command_line(*words: object) -> str:
    """A `sketchtrack` command that can be pasted into this system's shell."""
    texts = ["sketchtrack", *map(str, words)]
    if sys.platform != "win32":
        return shlex.join(texts)
    # cmd knows only double quotes, and PowerShell makes a list of an unquoted 1,2,3,4.
    return " ".join(text if re.fullmatch(r"[\w:.\\/-]+", text) else f'"{text}"' for text in texts)


def describe(fault: BaseException) -> str:
    """An exception in a user's words, without error numbers."""
    if isinstance(fault, OSError) and fault.strerror:
        return f"{fault.filename}: {fault.strerror}" if fault.filename else fault.strerror
    return "out of memory" if isinstance(fault, MemoryError) else str(fault)
