"""A project as the page sees it."""

import secrets
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import asdict
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from sketchtrack.box import Box
from sketchtrack.cli.web.inspector import Inspector
from sketchtrack.cli.web.jobs.assists import AnimalSuggestion
from sketchtrack.cli.web.jobs.runner import Jobs
from sketchtrack.cli.web.messages import EditRequest, SentEdit, SetArena, UndoOrRedo
from sketchtrack.cli.web.pictures import jpeg_of
from sketchtrack.cli.web.tabs import Outcome, Tabs
from sketchtrack.cli.web.wording import in_page_words
from sketchtrack.frames import level_range
from sketchtrack.sequences.drawing.colours import PALETTE, target_hex
from sketchtrack.sequences.edits.doubts import Review
from sketchtrack.sequences.edits.project import Project
from sketchtrack.sequences.edits.track import PAGE_FRAMES, Track

_MOST_DOUBTS = 50
_ARENA, _ANYTHING = "arena", "anything"


class OpenRecording:
    """`name` and `file` are the source and the track file as the page shows them. `stack` closes the project."""

    def __init__(
        self, project: Project, name: str, file: str, warnings: Callable[..., list[str]], stack: ExitStack
    ) -> None:
        self.project, self._name, self._file, self._stack = project, name, file, stack
        self.inspector, self.suggestion = Inspector(project), AnimalSuggestion(project)
        self.jobs = stack.enter_context(closing(Jobs()))
        self._warnings = partial(warnings, project.source.name, project.saver.path.stem)
        self._review, self._tabs, self._serials = Review(project.store.size), Tabs(), count()
        self._changed: dict[object, dict[str, int]] = {}  # by what was changed and then by tab, the latest edition
        self._opening = secrets.token_hex(8)  # editions count from each opening
        self._levels = level_range(project.frames.near(0).image)

    @property
    def is_busy(self) -> bool:
        """Whether closing it now would stop or lose work."""
        saver, is_tracking = self.project.saver, self.project.retracker.state in ("preparing", "running")
        return is_tracking or saver.is_behind or saver.fault is not None or self.jobs.is_busy

    def close(self) -> None:
        self._stack.close()

    def take(self, request: EditRequest) -> list[Outcome]:
        return self._tabs.take(request.tab, request.edits, partial(self._make, request.tab))

    def state(self) -> dict[str, Any]:
        project, store, saver, retracker = self.project, self.project.store, self.project.saver, self.project.retracker
        with store.lock:
            job = self.jobs.latest and self.jobs.latest.described()
            now, undo, redo = store.now, *(edits[-1].name if edits else None for edits in (store.done, store.undone))
            (left, share), serial, length = retracker.progress(), next(self._serials), project.frames.length
            tracking = {"state": retracker.state, "left": left, "share": share, "fault": _words(retracker.fault)}
            saving = "saving" if saver.is_behind else "saved" if saver.written else "new"
        is_gone = not Path(project.source.name).exists()
        return {
            "name": self._name,
            "opening": self._opening,
            "serial": serial,
            "width": project.source.width,
            "height": project.source.height,
            "fps": project.source.fps,
            "slowdown": project.source.slowdown,
            "isTimed": project.source.time_origin != "assumed",
            "length": length,
            "position": saver.frame,
            "edition": now.edition,
            "version": now.version,
            "lastId": now.last_id,
            "palette": PALETTE,
            "targets": [_target(track, length) for track in now.tracks.values()],
            "hasOutlines": len(now.outlines) > 0,
            "arena": asdict(now.arena),
            "undo": undo,
            "redo": redo,
            "tracking": tracking | {"firstWaiting": now.first_pending(length)},
            "saving": {"file": self._file, "state": saving, "fault": _words(saver.fault)},
            "job": job,
            "warnings": self._warnings(),
            "fault": f"{self._name} has been moved or deleted. Put it back to track and to export images." * is_gone,
        }

    def doubts(self) -> dict[str, Any]:
        now = self.project.store.now
        doubts = self._review.doubts(now)
        listed = [doubt._asdict() for doubt in doubts[:_MOST_DOUBTS]]
        return {"version": now.version, "doubts": listed, "more": len(doubts) - len(listed)}

    def outlines(self, number: int) -> dict[int, dict[str, Any]]:
        now = self.project.store.now

        def box_at(frame: int, target: int) -> Box | None:
            return row.box if (row := now.tracks[target].row(frame)) else None

        shown = ((row, now.outlines.shown(row, box_at)) for row in now.on(number))
        return {
            row.id: {"box": row.box, "polygons": [each.astype(float).round(1).tolist() for each in polygons]}
            for row, polygons in shown
            if polygons
        }

    def picture(self, number: int, reduction: int) -> tuple[bytes, float]:
        """A frame as JPEG, and its time."""
        if (frame := self.project.frames.at(number)) is None:
            return b"", number / self.project.source.fps
        return jpeg_of(frame.image, self._levels, reduction), frame.time

    def rows(self, page: int) -> dict[str, Any]:
        """For each target and each frame of a page: its state, and then its box and confidence if it has a row."""
        now, frames, targets = self.project.store.now, range(page * PAGE_FRAMES, (page + 1) * PAGE_FRAMES), {}
        for track in now.tracks.values():
            if track.present & [frames]:
                entries = targets[track.id] = track.states(frames)[0][:, None].tolist()
                rows = track.rows(frames)
                numbers = np.column_stack([rows.box, rows.confidence]).round(4).tolist()
                for frame, values in zip(rows.frame.tolist(), numbers, strict=True):
                    entries[frame - frames.start] += values
        return {"version": now.version, "targets": targets}

    def lanes(self, frames: range, bins: int) -> dict[int, dict[str, list[int]]]:
        """The worst state and the lowest percentage of confidence in each bin, so that no short span is hidden."""
        if not frames or frames.stop > self.project.frames.length:
            raise ValueError(f"Frames {frames.start} to {frames.stop} are not a part of the recording.")
        firsts, lanes = np.arange(bins) * len(frames) // bins, {}
        for track in self.project.store.now.tracks.values():
            states, levels = track.states(frames)
            lowest = (100 * np.minimum.reduceat(levels, firsts)).round().astype(int)
            lanes[track.id] = {"states": np.maximum.reduceat(states, firsts).tolist(), "levels": lowest.tolist()}
        return lanes

    def _make(self, tab: str, sent: SentEdit) -> Outcome:
        edit, store = sent.edit, self.project.store
        subjects: list[object] = [getattr(edit, name, None) for name in ("target", "other")]
        subjects += [_ARENA] * isinstance(edit, SetArena) + [_ANYTHING] * isinstance(edit, UndoOrRedo)
        editions = (
            edition for each in subjects for other, edition in self._changed.get(each, {}).items() if other != tab
        )
        if max(editions, default=0) > sent.edition:
            raise ValueError("Another tab has just changed this. It is shown now; make your edit again.")
        with store.lock:
            if (done := edit.apply(self.project)) is None:
                return {}
            for subject in (*done.tracks, _ANYTHING, *[_ARENA] * bool(done.arena)):
                self._changed.setdefault(subject, {})[tab] = store.now.edition
        return {"name": done.name, "target": done.target, "frame": done.frame, "loss": done.loss}


def _target(track: Track, length: int) -> dict[str, Any]:
    own = {name: getattr(track, name) for name in ("id", "label", "hidden", "locked", "keyframes")}
    present = [(run.start, run.stop) for run in track.present & [range(length)]]
    return own | {"colour": track.colour or target_hex(track.id), "present": present, "boxes": track.count}


def _words(fault: Exception | None) -> str:
    return in_page_words(fault) if fault else ""
