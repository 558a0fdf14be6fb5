"""The recordings and streams that pages have open."""

import os
import re
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from pathlib import Path

from sketchtrack.cli.console import describe, say
from sketchtrack.cli.web.folder import Folder
from sketchtrack.cli.web.recording import OpenRecording
from sketchtrack.cli.web.stream import OpenStream
from sketchtrack.cli.web.wording import in_page_words
from sketchtrack.sequences.edits.frame_cache import FrameCache
from sketchtrack.sequences.edits.online_tracker import TrackerChoice
from sketchtrack.sequences.edits.project import Project, open_recording
from sketchtrack.sequences.edits.work_file import (
    files_of,
    find_earlier_work,
    newest_copy,
    path_to_go_on_in,
    unused_name,
)
from sketchtrack.sequences.outputs import check_outputs
from sketchtrack.sequences.sources.live import LiveSource, is_live
from sketchtrack.sequences.sources.source import Recording
from sketchtrack.sequences.tracks.sidecar import read_info

_UNWATCHED_SECONDS = 90  # a tab in the background still asks once a minute
_IDLE_CHECK_SECONDS = 5


def checked_stream(address: str) -> str:
    """A camera or stream that the page may open. FFmpeg's other protocols could read any file."""
    if not (re.fullmatch(r"[0-9]{1,3}|(rtsps?|rtmps?|https?)://\S.*", address, re.IGNORECASE) and is_live(address)):
        raise ValueError("Give a camera's number, or an address that begins with rtsp://, rtmp:// or http://.")
    return address


@dataclass
class _Entry:
    name: str
    key: object
    open: Callable[[], OpenRecording | OpenStream]
    source: OpenRecording | OpenStream | None = None
    asked_at: float = 0.0
    lock: threading.Lock = field(default_factory=threading.Lock)  # its own, so that a slow source holds up no other


class Sources:
    """Each source is open once, however many tabs show it. One that none shows is closed until it is asked for."""

    def __init__(
        self, folder: Folder, choice: TrackerChoice | None = None, fps: float | None = None, channel: int | None = None
    ) -> None:
        self.folder, self._choice, self._fps, self._channel = folder, choice, fps, channel
        self.first: str | None = None  # the one that the command line named
        self.warnings: list[str] = []
        self._entries: dict[str, _Entry] = {}
        self._numbers, self._listing = count(1), threading.Lock()
        self._closing = threading.Event()
        threading.Thread(target=self._close_idle, name="sketchtrack idle closer", daemon=True).start()

    def add(self, address: str | Path, tracks: Path | None = None) -> str:
        """Open a source, and give its id."""
        opens: Callable[[], OpenRecording | OpenStream]
        key: object
        if isinstance(address, str) and is_live(address):
            kind, key, opens = "stream", address, partial(self._open_stream, address, tracks)
        else:
            kind, key, opens = (
                "recording",
                Path(address).resolve(),
                partial(self._open_recording, Path(address), tracks),
            )
        with self._listing:
            entry = next((other for other in self._entries.values() if other.key == key), None)
            entry = entry or _Entry(f"{kind}-{next(self._numbers)}", key, opens)
            self._entries[entry.name] = entry
        self.get(entry.name)
        return entry.name

    def get(self, name: str) -> OpenRecording | OpenStream | None:
        if (entry := self._entries.get(name)) is None:
            return None
        entry.asked_at = time.monotonic()
        with entry.lock:
            if not (entry.source or self._closing.is_set()):
                entry.source, entry.asked_at = entry.open(), time.monotonic()
            return entry.source

    def warnings_about(self, *names: str) -> list[str]:
        return [in_page_words(text) for text in self.warnings if any(name in text for name in names)]

    def stop_opening(self) -> None:
        """Give up on streams that have yet to answer, since the server is stopping."""
        self._closing.set()

    def close(self) -> None:
        """Save and close everything, and raise if any work could not be saved. It waits for none that is opening."""
        self.stop_opening()
        with self._listing, ExitStack() as stack:
            for entry in self._entries.values():
                if entry.source:
                    stack.callback(self._close, entry)

    def close_unwatched(self, seconds: float = _UNWATCHED_SECONDS) -> None:
        """Close the sources that no page has asked for in `seconds`, unless they have work under way."""
        for entry in list(self._entries.values()):
            if entry.source and time.monotonic() > entry.asked_at + seconds and not entry.source.is_busy:
                try:
                    self._close(entry)
                except (OSError, ValueError) as fault:
                    say(f"error: {describe(fault)}")

    def _close(self, entry: _Entry) -> None:
        with entry.lock:
            source, entry.source = entry.source, None
            if source:
                source.close()

    def _close_idle(self) -> None:
        while not self._closing.wait(_IDLE_CHECK_SECONDS):
            self.close_unwatched()

    def _open_stream(self, address: str, tracks: Path | None) -> OpenStream:
        path = unused_name(tracks or self.folder.root / time.strftime("live-%Y%m%d-%H%M%S.csv"))
        source, choice = LiveSource(address, fps=self._fps, cancelled=self._closing), self._choice or TrackerChoice()
        return OpenStream(source, choice, path, self.folder.name_of(path), self.warnings_about)

    def _open_recording(self, address: Path, tracks: Path | None) -> OpenRecording:
        info = read_info(tracks) if tracks else None
        channel = info.channel if info and self._channel is None else self._channel
        reader = partial(open_recording, address, self._fps or (info.given_fps if info else None), channel)
        with ExitStack() as stack:
            frames = FrameCache(stack.enter_context(source := reader()))
            origin, path = self._work_files(source, address, tracks)
            if (
                origin
                and not (self._fps or info)
                and (found := read_info(origin))
                and found.given_fps not in (None, source.fps)
            ):
                return self._open_recording(address, origin)  # at the rate that it was tracked at
            stack.enter_context(closing(frames))
            project = stack.enter_context(Project(frames, reader, path, origin, self._choice))
            names = self.folder.name_of(address), self.folder.name_of(path)
            return OpenRecording(project, *names, self.warnings_about, stack.pop_all())

    def _work_files(self, source: Recording, address: Path, tracks: Path | None) -> tuple[Path | None, Path]:
        """The track file to read, if there is earlier work, and the one to save in."""
        if tracks and not tracks.exists():
            if tracks.suffix.lower() != ".csv":
                raise ValueError(f"the track file is CSV, so call it {tracks.with_suffix('.csv')}, not {tracks}")
            check_outputs(files_of(tracks), [address])
            return None, tracks
        beside = address.absolute().parent
        origin = (
            newest_copy(tracks)
            if tracks
            else find_earlier_work(source, {self.folder.root, beside}, self._may_read(address))
        )
        if origin:
            return origin, path_to_go_on_in(origin)
        home = beside if self.folder.holds(beside) and os.access(beside, os.W_OK) else self.folder.root
        return None, unused_name(home / f"{address.resolve().stem}-tracks.csv")

    def _may_read(self, address: Path) -> Callable[[Path], bool]:
        """Work beside a source that the command line named may be outside the folder, as that source is."""
        return lambda path: self.folder.holds(path) or not self.folder.holds(address)
