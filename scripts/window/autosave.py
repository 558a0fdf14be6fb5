"""Saving a sheet as it changes."""

import threading
from dataclasses import replace
from pathlib import Path

from sketchtrack.cli.window.sheet import Sheet
from sketchtrack.sequences.outputs import write_lines
from sketchtrack.sequences.sources.source import Source
from sketchtrack.sequences.tracks.sidecar import TrackInfo, write_info
from sketchtrack.sequences.tracks.track_file import HEADER, TrackRow, track_line

_PERIOD_SECONDS = 0.3


class Autosave:
    """A thread that replaces the track file in one step after each change, so that a slow seek delays no save.

    No file is made until the sheet has been edited, unless `at_once`.
    """

    def __init__(self, sheet: Sheet, path: Path, info: TrackInfo, source: Source, at_once: bool) -> None:
        self.path = path
        self.written = False
        self.fault: OSError | None = None  # of the last attempt; the next may succeed
        self._sheet, self._info, self._source, self._at_once = sheet, info, source, at_once
        self._pages: dict[int, tuple[list[TrackRow], str]] = {}
        self._behind = False
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="sketchtrack saver", daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Save what is left, and raise OSError if that fails."""
        self._closing.set()
        self._thread.join()
        self._save()
        if self.fault:
            raise self.fault

    def _run(self) -> None:
        self._save()
        while not self._closing.wait(_PERIOD_SECONDS):
            self._save()

    def _save(self) -> None:
        pages, starts = self._sheet.take_changes()
        for page, rows in pages.items():  # formatting is the slow part, so only changed rows get it
            old_rows, old_text = self._pages.get(page, ([], ""))
            lines = dict(zip(old_rows, old_text.splitlines(keepends=True), strict=True))
            self._pages[page] = rows, "".join([lines.get(row) or track_line(row) for row in rows])
        self._behind |= bool(pages)
        if not (self._behind and (self._sheet.edited or self._at_once)):
            return
        info = replace(self._info, starts=starts, frame_count=self._source.count)
        try:
            write_lines(self.path, [HEADER, *(self._pages[page][1] for page in sorted(self._pages))])
            if info != self._info or not self.written:
                write_info(self.path, info)
        except OSError as fault:
            self.fault = fault
        else:
            self._info, self._behind, self.written, self.fault = info, False, True, None
