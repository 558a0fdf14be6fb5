"""A run's outputs: its rows, its annotated video and its summary."""

import sys
import warnings
from collections import deque
from collections.abc import Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from sketchtrack.cli.tracking.summary import RunSummary
from sketchtrack.sequences.datasets.sequence import Sequence
from sketchtrack.sequences.drawing.overlay import Overlay
from sketchtrack.sequences.outputs import is_pipe, locked
from sketchtrack.sequences.sources.prefetch import frames_in_flight
from sketchtrack.sequences.sources.source import Frame, Recording, Source
from sketchtrack.sequences.sources.video_writer import VideoWriter
from sketchtrack.sequences.tracks.rows import TrackRow
from sketchtrack.sequences.tracks.sidecar import TrackInfo, write_info
from sketchtrack.sequences.tracks.track_writer import JsonLinesWriter, TrackWriter


class Recorder:
    """Use it in a `with` block. Rows are written at once; the video is drawn and encoded on a thread of its own.

    Args:
        source: What is being tracked.
        info: For the sidecar.
        out: The track file, if one is wanted.
        video: The annotated video, if one is wanted.
        json_lines: Write the rows to standard output.
        truths: To score the summary against.
        earlier: Rows that the track file begins with.
    """

    def __init__(
        self,
        source: Source,
        info: TrackInfo,
        out: Path | None,
        video: Path | None,
        *,
        json_lines: bool = False,
        truths: Mapping[int, Sequence] | None = None,
        earlier: Iterable[TrackRow] = (),
    ) -> None:
        self.summary = RunSummary(truths or {})
        self.summary.add(earlier)
        self._source, self._info = source, info
        self.fault: OSError | None = None  # why a live source's rows are waiting to be written
        self._labels = dict(info.labels)
        self._overlay, self._drawing = Overlay(self._labels), deque[Future[None]]()
        self._rows: TrackWriter | JsonLinesWriter | None = JsonLinesWriter(sys.stdout) if json_lines else None
        with ExitStack() as held:
            if out:  # first, so that a second run on this track file spoils no video
                held.enter_context(locked(out, reenter=True))
            self._video = video and held.enter_context(closing(VideoWriter.like(video, source, survives_kill=True)))
            self._encoder = held.enter_context(ThreadPoolExecutor(1, "sketchtrack encoder"))
            if out:
                self._rows = held.enter_context(closing(TrackWriter(out, info, earlier)))
            self._held = held.pop_all()

    def write(self, frame: Frame, rows: list[TrackRow]) -> None:
        """Record a frame that has just been tracked."""
        if self._rows:
            self._write_rows(self._rows, rows)
        self.summary.count(frame.number)
        self.summary.add(rows)
        self.draw(frame, rows)

    def draw(self, frame: Frame, rows: list[TrackRow]) -> None:
        """Add a frame to the video alone. Its image must not change afterwards."""
        if self._video:
            self._drawing.append(self._encoder.submit(self._encode, self._video, frame, rows))
            self._wait_for_video(frames_in_flight(self._source))

    def label(self, target: int, label: str) -> None:
        self._labels[target] = label
        self.amend(labels=dict(self._labels))

    def amend(self, **facts: Any) -> None:
        """Change these fields of the sidecar."""
        info = replace(self._info, **facts)
        if info != self._info and isinstance(self._rows, TrackWriter) and self._rows.path.is_file():
            self._rows.info = info
            write_info(self._rows.path, info)
        self._info = info

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, *_: object) -> None:
        with self._held:
            self._wait_for_video(0)
            if kind is None:
                self.amend(frame_count=self._source.count)  # a video's header may have been wrong

    def _write_rows(self, writer: TrackWriter | JsonLinesWriter, rows: list[TrackRow]) -> None:
        """A recording can be resumed after a failure. A live source cannot, so its rows wait for the disk."""
        try:
            writer.write(rows)
        except OSError as fault:
            if isinstance(self._source, Recording) or not isinstance(writer, TrackWriter) or is_pipe(writer.path):
                raise
            if not self.fault:
                warnings.warn(f"{writer.path}: {fault.strerror}; its rows wait until it can be written", stacklevel=1)
            self.fault = fault
        else:
            self.fault = None

    def _encode(self, video: VideoWriter, frame: Frame, rows: list[TrackRow]) -> None:
        video.write(self._overlay.draw(frame.image, rows), frame.time)

    def _wait_for_video(self, most: int) -> None:
        while len(self._drawing) > most:
            self._drawing.popleft().result()
