"""The lines that `track --commands` reads: JSON objects, one a line."""

import json
import os
import select
import stat
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from sketchtrack.box import Box, finite_numbers
from sketchtrack.options import check_integer
from sketchtrack.sequences.text_table import MAX_INDEX

MAX_LINE_BYTES = 2**20

_KEYS = {"add": {"label"}, "correct": {"box"}, "remove": set(), "detections": set()}  # besides itself and "frame"
_QUIET_SECONDS = 0.05
_MOST_SETTLING_SECONDS = 2.0


class Command(NamedTuple):
    line: int  # counted from 1
    kind: str  # add, correct, remove or detections
    frame: int | None = None  # that it was seen on
    target: int | None = None
    box: Box | None = None
    label: str | None = None
    detections: np.ndarray | None = None


def parse_command(line: int, text: bytes) -> Command:
    """Raises ValueError with the cause."""
    if len(text) > MAX_LINE_BYTES:
        raise ValueError(f"the line is past the limit of {MAX_LINE_BYTES >> 20} MB")
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as fault:
        raise ValueError(f"the line is not JSON: {fault}") from None
    kinds = [kind for kind in _KEYS if kind in content] if isinstance(content, dict) else []
    if len(kinds) != 1:
        raise ValueError(f"a command is an object with one of the keys {', '.join(_KEYS)}, not {content!r:.80}")
    [kind] = kinds
    for key in content.keys() - {kind, "frame", *_KEYS[kind]}:
        raise ValueError(f"{kind} takes no key {key!r:.40}")
    if not isinstance(label := content.get("label"), str | None):
        raise ValueError(f"a label is a text, not {label!r:.40}")
    frame = content.get("frame")
    return Command(
        line,
        kind,
        frame=None if frame is None else _whole("frame", frame),
        target=_whole("the id", content[kind]) if kind in ("correct", "remove") else None,
        box=Box(*_numbers(content.get("add", content.get("box")), "x, y, w, h"))
        if kind in ("add", "correct")
        else None,
        label=label,
        detections=_detections(content[kind]) if kind == "detections" else None,
    )


def _whole(name: str, value: Any) -> int:
    value = int(value) if isinstance(value, float) and value.is_integer() else value
    check_integer(name, value, 0, MAX_INDEX)
    return value


def _numbers(value: Any, names: str) -> list[float]:
    numbers = finite_numbers(value, names.count(",") + 1) if isinstance(value, list) else None
    if numbers is None:
        raise ValueError(f"expected [{names}], not {value!r:.80}")
    return numbers


def _detections(value: Any) -> np.ndarray:
    if not isinstance(value, list):
        raise ValueError(f"detections are a list of [x, y, w, h, score], not {value!r:.80}")
    has_class = bool(value) and isinstance(value[0], list) and len(value[0]) == 6
    return np.reshape(
        [_numbers(row, "x, y, w, h, score" + ", class" * has_class) for row in value], (-1, 5 + has_class)
    )


class LineReader:
    """Reads a file, a named pipe or (for -) standard input on a thread, so that no frame waits for it."""

    def __init__(self, name: str) -> None:
        if name == "-" and sys.stdin is None:
            raise ValueError("--commands - needs standard input, which is closed")
        self._lines: SimpleQueue[tuple[int, bytes]] = SimpleQueue()
        mode = os.fstat(sys.stdin.fileno()).st_mode if name == "-" else Path(name).stat().st_mode
        is_stored = stat.S_ISREG(mode)
        files: Iterable[BinaryIO]
        if name == "-":  # a file object of its own: Python aborts at exit if a thread is blocked inside sys.stdin
            files = [os.fdopen(sys.stdin.fileno(), "rb", closefd=False)]
        elif stat.S_ISFIFO(mode) and Path(name).resolve().exists():  # and not a shell's <(...), which has one writer
            files = _each_writer(Path(name))
        else:
            files = [Path(name).open("rb")]  # noqa: SIM115
        self._thread = threading.Thread(target=self._read, args=(files,), name="sketchtrack commands", daemon=True)
        self._thread.start()
        # What was sent beforehand applies from the first frame, the same in every run.
        deadline, seen = time.monotonic() + _MOST_SETTLING_SECONDS, -1
        while self._thread.is_alive() and (is_stored or (seen < self._lines.qsize() and time.monotonic() < deadline)):
            seen = self._lines.qsize()
            self._thread.join(_QUIET_SECONDS)

    @property
    def is_open(self) -> bool:
        return self._thread.is_alive() or not self._lines.empty()

    def take(self, wait: float = 0.0) -> list[tuple[int, bytes]]:
        """The numbered lines that have come, waiting up to `wait` seconds for the first."""
        try:
            return [self._lines.get(wait > 0, wait), *(self._lines.get() for _ in range(self._lines.qsize()))]
        except Empty:
            return []

    def _read(self, files: Iterable[BinaryIO]) -> None:
        numbers = count(1)
        for file in files:
            with file:
                for line in iter(partial(file.readline, MAX_LINE_BYTES + 1), b""):
                    number, rest = next(numbers), line
                    while len(rest) > MAX_LINE_BYTES and not rest.endswith(b"\n"):
                        rest = file.readline(MAX_LINE_BYTES + 1)
                    if line.strip() or len(line) > MAX_LINE_BYTES:
                        self._lines.put((number, line))


def _each_writer(pipe: Path) -> Iterator[BinaryIO]:
    """A named pipe, opened again after each writer has closed it."""
    with suppress(OSError):
        following = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
        while True:
            select.select([following], [], [])
            os.set_blocking(following, True)
            file = os.fdopen(os.dup(following), "rb")
            yield file
            # The next is open before this one is closed, so that what a quick writer sends meanwhile stays in the pipe.
            finished, following = following, os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
            os.close(finished)
