"""Saving work as it changes."""

import math
import shutil
import threading
import time
import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from sketchtrack.sequences.edits.intervals import END
from sketchtrack.sequences.edits.store import Snapshot, TrackStore
from sketchtrack.sequences.edits.track import Page
from sketchtrack.sequences.edits.work_file import cache_rows, edits_path, write_edits
from sketchtrack.sequences.outlines.outline_file import outlines_path, write_outlines
from sketchtrack.sequences.outputs import replacing
from sketchtrack.sequences.sources.fingerprints import file_fingerprint
from sketchtrack.sequences.tracks.rows import RECORD, Tracks
from sketchtrack.sequences.tracks.sidecar import TrackInfo, sidecar_path, write_info
from sketchtrack.sequences.tracks.starts import StartingBox
from sketchtrack.sequences.tracks.track_file import HEADER, track_text

_PERIOD_SECONDS = 0.2
_FORMAT_SECONDS = 0.2  # in one period, so that a long file never keeps an edit waiting
_CACHE_SECONDS = 60  # between copies of the rows for the next opening
_REST = 10  # times what writing the track file took, before it is written again while the rows keep changing


class Autosave:
    """A thread that saves after each change. Each file is replaced in one step.

    The rows of a long recording take seconds to write out. Changes then go to the edits file at once, so that a kill
    loses nothing, and the track file follows. Only then are they called saved.

    Args:
        store: What to save. No file is made until it changes, unless `at_once`.
        path: The track file, whose lock the caller holds.
        info: Its sidecar, apart from the labels and the starting boxes.
        origin: The track file that the work was read from, which may be `path`, and the snapshot of its rows.
    """

    def __init__(
        self, store: TrackStore, path: Path, info: TrackInfo, origin: tuple[Path, Snapshot] | None, at_once: bool
    ) -> None:
        self.path = path
        self.frame = 0  # where the work is left
        self.written = origin is not None and origin[0] == path
        self.fault: OSError | ValueError | None = None  # of the last attempt; the next may succeed
        self._store, self._info, self._origin, self._at_once = store, info, origin and origin[0], at_once
        self._stored = origin[1] if origin else Snapshot()  # whose rows the track file holds
        self._fingerprint = file_fingerprint(origin[0]) if origin else ""
        self._saved: tuple[Snapshot, int] | None = None
        self._opened_as, self._saved_info = store.now, info if self.written else None
        self._outlines = self._stored.outlines  # that are beside the track file, or else beside the origin
        self._whole = None if _rows_differ(store.now, self._stored) else store.now  # the last that all files held
        self._text, self._saving = _TrackText(), threading.Lock()
        self._rested_at = 0.0
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="sketchtrack saver", daemon=True)
        self._thread.start()

    @property
    def is_behind(self) -> bool:
        """Whether a reader of the track file would see anything but the present work."""
        if self.written:
            return self._store.now is not self._whole
        return self._store.now is not self._opened_as

    def path_of_outlines(self, now: Snapshot) -> Path:
        """The track file beside which a snapshot's outlines are. They are saved first, if need be."""
        if now.outlines is not self._outlines:
            self._try_to_save(is_last=False)
        return self.path if self.written else self._origin or self.path

    def close(self) -> None:
        """Save what is left, and raise if that fails."""
        self._closing.set()
        self._thread.join()
        self._try_to_save(is_last=True)
        if self.fault:
            raise self.fault
        self._cache_rows()

    def _run(self) -> None:
        cached_at = -math.inf
        while not self._closing.wait(_PERIOD_SECONDS):
            self._try_to_save(is_last=False)
            if not self.is_behind and time.monotonic() > cached_at + _CACHE_SECONDS:
                self._cache_rows()
                cached_at = time.monotonic()

    def _cache_rows(self) -> None:
        with self._saving:
            if path := self.path if self.written else self._origin:
                cache_rows(path, self._stored, self._fingerprint)

    def _try_to_save(self, is_last: bool) -> None:
        if self.written or self._at_once or self.is_behind:
            try:
                with self._saving:
                    self._save(self._store.now, self.frame, is_last)
            except (OSError, ValueError) as fault:
                self.fault = fault
            else:
                self.fault = None

    def _save(self, now: Snapshot, frame: int, is_last: bool) -> None:
        if self.written:
            self._notice_losses()
        if not self.written:
            if not (self._origin and self._origin.exists()):
                self._origin, self._stored = None, Snapshot()
            with replacing(self.path) as draft:
                shutil.copyfile(self._origin, draft) if self._origin else draft.write_text(HEADER)
            self._fingerprint, self.written = file_fingerprint(self.path), True
        if (info := described_info(self._info, now)) != self._saved_info:
            write_info(self.path, info)
            self._saved_info = info
        if now.outlines is not self._outlines or (len(now.outlines) and not outlines_path(self.path).exists()):
            write_outlines(self.path, now.outlines)
            self._outlines = now.outlines
        is_still = self._saved is not None and self._saved[0] is now
        is_due = _rows_differ(now, self._stored) and (is_last or is_still or time.monotonic() > self._rested_at)
        if is_due and self._text.update(now, math.inf if is_last else _FORMAT_SECONDS):
            self._write_rows(now, frame)
        elif self._saved != (now, frame):
            write_edits(self.path, now, self._stored, [self._fingerprint], frame)
        self._saved = now, frame
        if not _rows_differ(now, self._stored):
            self._whole = now

    def _notice_losses(self) -> None:
        """Have files that were moved or deleted written again."""
        if self._saved and not all(
            path.exists() for path in (self.path, sidecar_path(self.path), edits_path(self.path))
        ):
            warnings.warn(f"files of {self.path.name} were moved or deleted, so they are written again", stacklevel=1)
            self._saved = self._saved_info = self._whole = None
            if not self.path.exists():
                self.written, self._at_once, self._origin, self._opened_as = False, True, None, Snapshot()

    def _write_rows(self, now: Snapshot, frame: int) -> None:
        began = time.monotonic()
        with replacing(self.path) as draft:
            with draft.open("wb") as file:
                self._text.write(file.write)
            fingerprint = file_fingerprint(draft)
            # Whichever track file a kill leaves, this completes it.
            write_edits(self.path, now, self._stored, [self._fingerprint, fingerprint], frame)
        self._stored, self._fingerprint, self._saved = now, fingerprint, None
        write_edits(self.path, now, now, [fingerprint], frame)
        took = time.monotonic() - began
        self._rested_at = time.monotonic() + _REST * took * (took > _PERIOD_SECONDS)


class _TrackText:
    """A track file's text by page. Formatting is the slow part of saving, so only changed pages get it."""

    def __init__(self) -> None:
        self._pages: dict[int, tuple[list[Page], bytes]] = {}

    def update(self, now: Snapshot, seconds: float) -> bool:
        """Catch up for about this long, and say whether that was enough."""
        deadline = time.monotonic() + seconds
        indices = {index for track in now.tracks.values() for index in track.pages}
        self._pages = {index: page for index, page in self._pages.items() if index in indices}
        for index in sorted(indices):
            parts = [track.pages[index] for track in now.tracks.values() if index in track.pages]
            if index not in self._pages or self._pages[index][0] != parts:
                if time.monotonic() > deadline:
                    return False
                records = np.frombuffer(b"".join(parts), RECORD)
                rows = Tracks(records[np.argsort(records["frame"], kind="stable")])
                self._pages[index] = parts, "".join(track_text(rows)).encode()
        return True

    def write(self, put: Callable[[bytes], object]) -> None:
        put(HEADER.encode())
        for index in sorted(self._pages):
            put(self._pages[index][1])


def _rows_differ(first: Snapshot, second: Snapshot) -> bool:
    ones, others = ({target: track.pages for target, track in each.tracks.items()} for each in (first, second))
    return ones != others


def described_info(info: TrackInfo, now: Snapshot) -> TrackInfo:
    """With labels and colours, and each target's first keyframe and last frame, for `track --resume` to go on from."""
    starts = []
    for track in now.tracks.values():
        if track.keyframes and (row := track.row(track.keyframes[0])):
            stop = track.present.runs[-1].stop
            starts.append(StartingBox(row.frame, row.id, row.box, None if stop == END else stop - 1))
    labels = {target: track.label for target, track in now.tracks.items() if track.label}
    colours = {target: track.colour for target, track in now.tracks.items() if track.colour}
    return replace(info, starts=sorted(starts), labels=labels, colours=colours)
