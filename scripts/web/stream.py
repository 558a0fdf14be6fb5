"""A camera or stream as the page sees it."""

import queue
import threading
import time
from collections import deque
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from sketchtrack.cli.console import describe
from sketchtrack.cli.web.messages import Delete, Describe, Place
from sketchtrack.cli.web.pictures import css_colour, described, jpeg_of
from sketchtrack.frames import level_range
from sketchtrack.protocols import Inspection
from sketchtrack.sequences.edits.live import LiveTracking
from sketchtrack.sequences.edits.online_tracker import TrackerChoice
from sketchtrack.sequences.edits.store import checked_label
from sketchtrack.sequences.edits.track import State
from sketchtrack.sequences.sources.live import LiveSource
from sketchtrack.sequences.sources.source import Frame
from sketchtrack.sequences.tracks.rows import DOUBT, TrackRow
from sketchtrack.sequences.tracks.sidecar import TrackInfo, write_info
from sketchtrack.sequences.tracks.track_file import TrackWriter

_WAIT_SECONDS = 0.15  # for news, before a request is answered without any
_ASKED_SECONDS = 1.0  # for which a request to hold the picture, or to show the method, stands
_SHOWN_PICTURES = 8  # kept, since a box may be drawn on any of them
_FPS_FRAMES = 30


class _View(NamedTuple):
    version: int
    frame: Frame
    rows: list[TrackRow]
    inspections: dict[int, Inspection]


class OpenStream:
    """A thread tracks every frame that it can, whatever the pages do. Each page takes only the newest.

    Rows are written to `path` from the first box on. `file` is its name for the page.
    """

    is_busy = False

    def __init__(self, source: LiveSource, choice: TrackerChoice, path: Path, file: str) -> None:
        self._source, self._choice, self._path, self._file = source, choice, path, file
        self._tracking = LiveTracking(source, choice, self._record)
        self._info = TrackInfo.of(source, **choice._asdict())
        self._levels = level_range(self._tracking.frame.image)
        self._writer: TrackWriter | None = None
        self._fault = self._save_fault = ""
        self._held_until = self._method_until = 0.0
        self._view = _View(0, self._tracking.frame, [], {})
        self._shown: deque[_View] = deque(maxlen=_SHOWN_PICTURES)
        self._frame_times: deque[float] = deque(maxlen=_FPS_FRAMES)
        self._edits: queue.SimpleQueue[tuple[Place | Delete | Describe, Future[None]]] = queue.SimpleQueue()
        self._news, self._closing = threading.Condition(), threading.Event()
        self._warming = threading.Thread(target=choice.warm_up, name="sketchtrack warm-up", daemon=True)
        self._thread = threading.Thread(target=self._run, name="sketchtrack live", daemon=True)
        self._warming.start()
        self._thread.start()

    def newest(self, after: int, reduction: int, method: bool, hold: int | None) -> tuple[dict[str, Any], bytes]:
        """The state and the picture, once there is a version past `after`. `hold` names a frame to stay on."""
        self._held_until = 0 if hold is None else time.monotonic() + _ASKED_SECONDS
        if method:
            self._method_until = time.monotonic() + _ASKED_SECONDS
        with self._news:
            self._news.wait_for(lambda: self._view.version != after, _WAIT_SECONDS)
            view = self._view
            if hold is not None and (held := self._shown_view(hold)):
                # Boxes that were drawn on it show there too.
                own = {row.id: row for row in held.rows}
                rows = [row if row.keyframe else own.get(row.id, row) for row in view.rows]
                view = view._replace(frame=held.frame, rows=rows)
            else:
                self._shown.append(view)
            times = list(self._frame_times)
        is_silent = bool(self._tracking.silence)
        state = {
            "name": self._source.name,
            "width": self._source.width,
            "height": self._source.height,
            "frame": view.frame.number,
            "version": view.version,
            "signal": "ended" if self._source.ended or self._fault else "no signal" if is_silent else "live",
            "preparing": self._warming.is_alive(),
            "fps": (len(times) - 1) / (times[-1] - times[0]) if times and times[-1] > times[0] and not is_silent else 0,
            "dropped": self._tracking.dropped,
            "file": self._file if self._writer else "",
            "fault": self._fault or self._save_fault,
            "marks": list(map(self._mark, view.rows)),
            "inspections": described(view.inspections) if method else [],
        }
        return state, jpeg_of(view.frame.image, self._levels, reduction)

    def apply(self, edit: Place | Delete | Describe) -> None:
        """Have the tracking thread make an edit between two frames, and wait for it."""
        done: Future[None] = Future()
        self._edits.put((edit, done))
        done.result()

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        self._source.close()
        self._tracking.finish()
        if self._writer:
            self._writer.close()

    def _run(self) -> None:
        while not self._closing.is_set():
            shown, has_edits = self._tracking.frame, not self._edits.empty()
            try:
                if has_edits:
                    self._make(*self._edits.get())
                elif self._fault:
                    self._closing.wait(_WAIT_SECONDS)
                else:
                    self._tracking.tick(still=time.monotonic() < self._held_until)
            except (ValueError, OSError) as fault:
                self._fault = f"Tracking stopped: {describe(fault)}"
            wants_method = time.monotonic() < self._method_until
            if (
                has_edits
                or self._tracking.frame is not shown
                or (wants_method and self._view.rows and not self._view.inspections)
            ):
                self._publish(wants_method)

    def _publish(self, with_method: bool) -> None:
        frame, inspections = self._tracking.frame, self._tracking.inspect() if with_method else {}
        with self._news:
            if frame is not self._view.frame:
                self._frame_times.append(time.monotonic())
            self._view = _View(self._view.version + 1, frame, list(self._tracking.rows.values()), inspections)
            self._news.notify_all()

    def _make(self, edit: Place | Delete | Describe, done: Future[None]) -> None:
        try:
            if isinstance(edit, Place):
                with self._news:
                    seen = self._shown_view(edit.frame)
                self._tracking.place(edit.target, edit.box, seen and seen.frame)
            elif isinstance(edit, Delete):
                self._tracking.remove(edit.target)
            else:
                labels = self._info.labels | {edit.target: checked_label(edit.label or "")}
                self._info = replace(self._info, labels={target: label for target, label in labels.items() if label})
                if self._writer:
                    write_info(self._path, self._info)
        except Exception as fault:  # raised again in the request's thread
            done.set_exception(fault)
        else:
            done.set_result(None)

    def _shown_view(self, number: int) -> _View | None:
        return next((view for view in reversed(self._shown) if view.frame.number == number), None)

    def _record(self, _: Frame, rows: list[TrackRow]) -> None:
        if not rows:
            return
        try:
            self._writer = self._writer or TrackWriter(self._path, self._info)
            self._writer.write(rows)
        except (OSError, ValueError) as fault:
            self._save_fault = f"Not saved: {describe(fault)}"
        else:
            self._save_fault = ""

    def _mark(self, row: TrackRow) -> dict[str, Any]:
        label, colour = self._info.labels.get(row.id, ""), css_colour(row.id)
        target = {"id": row.id, "label": label, "colour": colour, "hidden": False, "locked": False, "keyframes": []}
        tracked = State.DOUBTFUL if row.confidence < DOUBT else State.SURE
        state = State.LOST if row.lost else State.KEYFRAME if row.keyframe else tracked
        return {"target": target, "state": state, "box": list(map(float, row.box)), "confidence": row.confidence}
