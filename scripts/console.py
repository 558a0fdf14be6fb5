"""What commands say to the user. Everything goes to standard error, so that standard output can be piped."""

import re
import shlex
import sys

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from sketchtrack.sequences.sources.urls import masked_text

console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def say(message: str) -> None:
    """One plain line, above any progress bar, and without the passwords of URLs."""
    message = masked_text(message)
    if console.is_terminal:
        console.print(message)
    else:
        print(message, file=sys.stderr, flush=True)


def progress_bar() -> Progress:
    """`with progress_bar() as bar: for item in bar.track(items, description="...")`. Silent unless on a terminal."""
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        console=console if console.is_terminal else Console(quiet=True),  # some versions of rich leave a blank line
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
        disable=not console.is_terminal,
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
