"""A camera or stream as the page sees it."""

import queue
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from sketchtrack.cli.web.messages import Add, Delete, Describe, EditRequest, Place, SentEdit
from sketchtrack.cli.web.pictures import described, jpeg_of
from sketchtrack.cli.web.tabs import Outcome, Tabs
from sketchtrack.cli.web.wording import in_page_words
from sketchtrack.frames import level_range
from sketchtrack.protocols import DOUBT, Inspection
from sketchtrack.sequences.drawing.colours import PALETTE, target_hex
from sketchtrack.sequences.edits.backlog import Backlog
from sketchtrack.sequences.edits.live import LiveRecord, LiveTracking
from sketchtrack.sequences.edits.online_tracker import TrackerChoice
from sketchtrack.sequences.edits.store import checked_label
from sketchtrack.sequences.edits.track import State
from sketchtrack.sequences.sources.live import LiveSource
from sketchtrack.sequences.sources.source import Frame
from sketchtrack.sequences.tracks.rows import TrackRow
from sketchtrack.sequences.tracks.sidecar import TrackInfo

_WAIT_SECONDS = 0.15  # for news, before a request is answered without any
_ASKED_SECONDS = 1.0  # for which a request to show the method stands
_GONE_SECONDS = 10.0  # of silence, after which a tab's pictures are let go
_SHOWN_PICTURES = 3  # kept for each tab, since a box may be drawn on any of them
_FPS_FRAMES = 30


class _View(NamedTuple):
    version: int
    edition: int
    frame: Frame
    rows: dict[int, TrackRow]
    inspections: dict[int, Inspection]


class _Shown(NamedTuple):
    """A picture that a tab has had, with its boxes, and the frames that have come since."""

    frame: Frame
    rows: dict[int, TrackRow]
    since: Backlog


@dataclass
class _Viewer:
    shown: deque[_Shown] = field(default_factory=lambda: deque(maxlen=_SHOWN_PICTURES))
    heard_at: float = 0.0

    def find(self, number: int | None) -> _Shown | None:
        return next((each for each in self.shown if each.frame.number == number), None)


class OpenStream:
    """A thread tracks and records every frame that it can, whatever the pages do. A tab holds only its own picture.

    Rows are written to `path` from the first box on. `file` is its name for the page.
    """

    def __init__(
        self, source: LiveSource, choice: TrackerChoice, path: Path, file: str, warnings: Callable[..., list[str]]
    ) -> None:
        self.edition = 0
        self._source, self._file, self._warnings = source, file, partial(warnings, source.name, path.stem)
        self._record = LiveRecord(path, TrackInfo.of(source, **choice._asdict()))
        self._tracking = LiveTracking(source, choice, lambda _, rows: self._record.add(rows))
        self._levels = level_range(self._tracking.frame.image)
        self._fault, self._method_until, self._last_id = "", 0.0, 0
        self._view = _View(0, 0, self._tracking.frame, {}, {})
        self._viewers: dict[str, _Viewer] = {}
        self._removed: tuple[_Shown, int] | None = None  # the last target to go, as it was then
        self._frame_times: deque[float] = deque(maxlen=_FPS_FRAMES)
        self._tabs = Tabs()
        self._edits: queue.SimpleQueue[tuple[Callable[[], Outcome], Future[Outcome]]] = queue.SimpleQueue()
        self._news, self._closing = threading.Condition(), threading.Event()
        self._warming = threading.Thread(target=choice.warm_up, name="sketchtrack warm-up", daemon=True)
        self._thread = threading.Thread(target=self._run, name="sketchtrack live", daemon=True)
        self._warming.start()
        self._thread.start()

    @property
    def is_busy(self) -> bool:
        """Whether closing it now would drop a target or rows."""
        return bool((self._view.rows and not (self._source.ended or self._fault)) or self._record.fault)

    def newest(
        self, tab: str, after: int, reduction: int, method: bool, hold: int | None
    ) -> tuple[dict[str, Any], bytes]:
        """The state and the picture, once there is a version past `after`. `hold` names a frame to stay on."""
        if method:
            self._method_until = time.monotonic() + _ASKED_SECONDS
        with self._news:
            if hold is None:
                self._news.wait_for(lambda: self._view.version != after, _WAIT_SECONDS)
            else:
                self._news.wait_for(partial(lambda seen: self._view.edition != seen, self._view.edition), _WAIT_SECONDS)
            view, viewer, times = self._view, self._viewers.setdefault(tab, _Viewer()), list(self._frame_times)
            viewer.heard_at = time.monotonic()
            if not (shown := viewer.find(view.frame.number if hold is None else hold)):
                viewer.shown.append(shown := _Shown(view.frame, dict(view.rows), Backlog()))
            rows = view.rows if shown.frame is view.frame else dict(shown.rows)
        is_silent, info = bool(self._tracking.silence), self._record.info
        signal = "stopped" if self._fault else "ended" if self._source.ended else "no signal" if is_silent else "live"
        state = {
            "name": self._source.name,
            "width": self._source.width,
            "height": self._source.height,
            "frame": shown.frame.number,
            "version": view.version,
            "edition": view.edition,
            "lastId": self._last_id,
            "palette": PALETTE,
            "signal": signal,
            "preparing": self._warming.is_alive(),
            "fps": (len(times) - 1) / (times[-1] - times[0]) if times and times[-1] > times[0] and not is_silent else 0,
            "dropped": self._tracking.dropped,
            "file": Path(self._file).with_name(path.name).as_posix() if (path := self._record.path) else "",
            "fault": self._fault or self._record_fault(),
            "warnings": [text for text in self._warnings() if "reconnecting" not in text and "is back" not in text],
            "undo": self._removed and f"removing #{self._removed[1]}",
            "targets": [_target(target, info.labels.get(target, "")) for target in sorted(view.rows)],
            "marks": {target: _mark(row) for target, row in rows.items()},
            "inspections": described(view.inspections) if method and shown.frame is view.frame else [],
        }
        return state, jpeg_of(shown.frame.image, self._levels, reduction)

    def take(self, request: EditRequest) -> list[Outcome]:
        """Have the tracking thread make the edits between two frames, and wait for them."""

        def make(sent: SentEdit) -> Outcome:
            done: Future[Outcome] = Future()
            self._edits.put((partial(self._make, request.tab, sent), done))
            while self._thread.is_alive() and not done.done():
                wait([done], _WAIT_SECONDS)
            if not done.done():
                raise ValueError("The stream was closed before that could be done.")
            return done.result()

        return self._tabs.take(request.tab, request.edits, make)

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        self._source.close()
        self._tracking.finish()
        self._record.close()

    def _record_fault(self) -> str:
        fault = self._record.fault
        return f"Not recording: {in_page_words(fault)} Rows wait, and are written when they can be." if fault else ""

    def _run(self) -> None:
        while not self._closing.is_set():
            shown = self._tracking.frame
            if not self._edits.empty():
                self._answer(*self._edits.get())
            elif self._fault:
                self._closing.wait(_WAIT_SECONDS)
            else:
                try:
                    self._tracking.tick()
                except (ValueError, OSError) as fault:
                    self._fault = f"Tracking stopped: {in_page_words(fault)}"
            lacks_method = time.monotonic() < self._method_until and self._view.rows and not self._view.inspections
            if self._tracking.frame is not shown or lacks_method:
                self._publish()

    def _answer(self, make: Callable[[], Outcome], done: Future[Outcome]) -> None:
        try:
            outcome = make()
        except Exception as fault:  # raised again in the request's thread
            done.set_exception(fault)
        else:
            self.edition += 1
            self._publish()
            done.set_result(outcome)

    def _publish(self) -> None:
        now, frame = time.monotonic(), self._tracking.frame
        inspections = self._tracking.inspect() if now < self._method_until else {}
        with self._news:
            if frame is not self._view.frame:
                self._frame_times.append(now)
                self._viewers = {
                    tab: each for tab, each in self._viewers.items() if now < each.heard_at + _GONE_SECONDS
                }
                kept = [shown for viewer in self._viewers.values() for shown in viewer.shown]
                for shown in [*kept, self._removed[0]] if self._removed else kept:
                    shown.since.add(frame)
            self._view = _View(self._view.version + 1, self.edition, frame, dict(self._tracking.rows), inspections)
            self._news.notify_all()

    def _make(self, tab: str, sent: SentEdit) -> Outcome:
        edit, rows = sent.edit, self._tracking.rows
        if isinstance(edit, Add):
            if edit.new <= self._last_id:
                raise ValueError(f"Another tab has just added #{edit.new}. Draw your box again.")
        elif edit.kind != "undo" and getattr(edit, "target", None) not in rows:
            raise ValueError("That target is no longer followed.")
        if isinstance(edit, Add | Place):
            with self._news:
                shown = self._viewers.get(tab, _Viewer()).find(edit.frame)
            if shown is None:
                raise ValueError("That picture has gone by. Draw the box again.")
            return self._place(edit.new if isinstance(edit, Add) else edit.target, edit.box, shown)
        if isinstance(edit, Delete):
            self._removed = _Shown(self._tracking.frame, dict(rows), Backlog()), edit.target
            self._tracking.remove(edit.target)
        elif isinstance(edit, Describe):
            labels = self._record.info.labels | {edit.target: checked_label(edit.label or "")}
            self._record.describe(
                replace(self._record.info, labels={key: text for key, text in labels.items() if text})
            )
        elif edit.kind == "undo" and self._removed:
            (shown, target), self._removed = self._removed, None
            return self._place(target, shown.rows[target].box, shown) | {"name": f"removing #{target}"}
        else:
            raise ValueError("That cannot be done on a stream.")
        return {"target": edit.target}

    def _place(self, target: int, box: tuple[float, float, float, float], shown: _Shown) -> Outcome:
        caught_up = self._tracking.catch_up(target, box, shown.frame, list(shown.since))
        self._record.rewrite(target, caught_up[:-1])  # the last is the present frame's, which is not final
        self._last_id = max(self._last_id, target)
        with self._news:
            shown.rows[target] = caught_up[0]
        return {"target": target}


def _target(target: int, label: str) -> dict[str, Any]:
    fixed = {"hidden": False, "locked": False, "keyframes": [], "present": [], "boxes": 0}
    return {"id": target, "label": label, "colour": target_hex(target), **fixed}


def _mark(row: TrackRow) -> dict[str, Any]:
    tracked = State.DOUBTFUL if row.confidence < DOUBT else State.SURE
    state = State.LOST if row.lost else State.KEYFRAME if row.keyframe else tracked
    return {"state": state, "box": list(map(float, row.box)), "confidence": row.confidence}
