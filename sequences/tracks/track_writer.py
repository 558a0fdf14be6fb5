"""Writing rows as they are tracked: to a track file, or as JSON Lines."""

import json
import os
import shutil
import time
import warnings
from collections import deque
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path
from typing import BinaryIO, TextIO

from sketchtrack.sequences.outputs import is_pipe, locked, replacing
from sketchtrack.sequences.tracks.rows import TrackRow
from sketchtrack.sequences.tracks.sidecar import TrackInfo, sidecar_path, write_info
from sketchtrack.sequences.tracks.track_file import COLUMNS, HEADER, row_values, track_line, write_tracks

_LOOK_SECONDS = 0.5  # between looks at whether the file is still there
_REWRITABLE_FRAMES = 20_000


class TrackWriter:
    """Writes a track file as it grows, and holds its lock. When `write` returns, its rows are with the system.

    If it raises OSError instead, they wait, and go out with the next. A file that is deleted meanwhile is put back
    whole; if another has taken its name, under a new one.

    Attributes:
        path: Where the rows are going.
        info: What a sidecar that has to be put back holds.
    """

    def __init__(self, path: Path, info: TrackInfo | None = None, earlier: Iterable[TrackRow] = ()) -> None:
        self.path, self.info, self._is_pipe = path, info, is_pipe(path)
        self._waiting = bytearray(HEADER.encode() * self._is_pipe)
        self._places: deque[tuple[int, int]] = deque(maxlen=_REWRITABLE_FRAMES)  # each frame, and where its rows begin
        self._look_due = 0.0
        with ExitStack() as held:
            held.enter_context(locked(path, reenter=True))
            if not self._is_pipe:
                write_tracks(path, earlier, info)
            self._file: BinaryIO = path.open("ab" if self._is_pipe else "a+b", buffering=0)
            held.callback(lambda: self._file.close())
            self._length = 0 if self._is_pipe else path.stat().st_size
            self._flush()
            self._held = held.pop_all()

    @property
    def waiting(self) -> int:
        """The rows that could not be written yet."""
        return self._waiting.count(b"\n")

    def write(self, rows: Iterable[TrackRow]) -> None:
        """Add rows of later frames."""
        for row in rows:
            if not self._places or self._places[-1][0] != row.frame:
                self._places.append((row.frame, self._length + len(self._waiting)))
            self._waiting += track_line(row).encode()
        self._flush()

    def rewrite_from(self, frame: int, rows: Iterable[TrackRow]) -> None:
        """Put these rows in place of all that `write` was given from a recent frame on."""
        place = self._length + len(self._waiting)
        while self._places and self._places[-1][0] >= frame:
            place = self._places.pop()[1]
        del self._waiting[max(place - self._length, 0) :]
        if place < self._length:
            self._length = self._file.truncate(place)
        self.write(rows)

    def close(self) -> None:
        """Raises OSError if rows are still waiting, and cannot be written."""
        with self._held:
            if self._file.closed:
                return
            self._look_due = 0.0
            self._flush()
            with suppress(OSError):  # pipes cannot be synced
                os.fsync(self._file.fileno())

    def _flush(self) -> None:
        written = 0
        try:
            if not self._is_pipe and time.monotonic() >= self._look_due:
                self._put_back_if_gone()
                self._look_due = time.monotonic() + _LOOK_SECONDS
            while written < len(self._waiting):
                written += self._file.write(self._waiting[written:])
        except OSError as fault:
            with suppress(OSError):  # a full disk must not leave half a row
                self._file.truncate(self._length)
            fault.filename = str(self.path)
            raise
        except KeyboardInterrupt:  # the rows may be out already, and `close` must not write them again
            if self._is_pipe:
                self._waiting.clear()
            else:
                self._file.truncate(self._length)
            raise
        self._length += written
        self._waiting.clear()

    def _put_back_if_gone(self) -> None:
        with suppress(FileNotFoundError):
            if os.path.samestat(os.fstat(self._file.fileno()), self.path.stat()):
                return
        path = self.path
        if path.exists():
            names = (self.path.with_stem(f"{self.path.stem}-{number}") for number in count(2))
            path = next(name for name in names if not (name.exists() or sidecar_path(name).exists()))
            self._held.enter_context(locked(path, reenter=True))
        with replacing(path) as draft, draft.open("wb") as copy:
            self._file.seek(0)
            shutil.copyfileobj(self._file, copy)
        if self.info and not sidecar_path(path).exists():
            write_info(path, self.info)
        gone, self._file = self._file, path.open("a+b", buffering=0)
        gone.close()
        warnings.warn(f"{self.path} was deleted or replaced while in use; all its rows are in {path}", stacklevel=1)
        self.path = path


class JsonLinesWriter:
    """One JSON object a row, with the track file's columns as keys, flushed each frame."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, rows: Iterable[TrackRow]) -> None:
        lines = (json.dumps(dict(zip(COLUMNS, row_values(row), strict=True))) + "\n" for row in rows)
        self._stream.write("".join(lines))
        self._stream.flush()
