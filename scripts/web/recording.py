"""A project as the page sees it."""

import heapq
import secrets
from contextlib import ExitStack, closing
from dataclasses import asdict
from typing import Any

import numpy as np

from sketchtrack.cli.console import describe
from sketchtrack.cli.web.exports import Exports
from sketchtrack.cli.web.inspector import Inspector
from sketchtrack.cli.web.pictures import css_colour, jpeg_of
from sketchtrack.frames import level_range
from sketchtrack.sequences.edits.doubts import doubts_of
from sketchtrack.sequences.edits.project import Project
from sketchtrack.sequences.edits.track import PAGE_FRAMES, Track

_MOST_DOUBTS = 50
_CERTAIN = 0.95  # a confidence that is not worth a look while there is a lower one


class OpenRecording:
    """`name` and `file` are the source and the track file as the page shows them. `stack` closes the project."""

    def __init__(self, project: Project, name: str, file: str, stack: ExitStack) -> None:
        self.project, self._name, self._file, self._stack = project, name, file, stack
        self.inspector = Inspector(project)
        self.exports = stack.enter_context(closing(Exports(project)))
        self._opening = secrets.token_hex(8)  # editions count from each opening
        self._levels = level_range(project.frames.near(0).image)

    @property
    def is_busy(self) -> bool:
        """Whether closing it now would stop or lose work."""
        saver, is_tracking = self.project.saver, self.project.retracker.state in ("preparing", "running")
        return is_tracking or saver.is_behind or saver.fault is not None or self.exports.is_busy

    def close(self) -> None:
        self._stack.close()

    def state(self) -> dict[str, Any]:
        project, store, saver, retracker = self.project, self.project.store, self.project.saver, self.project.retracker
        with store.lock:
            now, undo, redo = store.now, *(edits[-1].name if edits else None for edits in (store.done, store.undone))
        doubts = (doubt for track in now.tracks.values() if not track.locked for doubt in doubts_of(track))
        worst = heapq.nsmallest(_MOST_DOUBTS, doubts, key=lambda doubt: (-doubt.weight, doubt.confidence))
        left, share = retracker.progress()
        worst = [doubt for doubt in worst if doubt.confidence < _CERTAIN] or ([] if left else worst[:1])
        saving = "saving" if saver.is_behind else "saved" if saver.written else "new"
        return {
            "name": self._name,
            "opening": self._opening,
            "width": project.source.width,
            "height": project.source.height,
            "fps": project.source.fps,
            "length": project.frames.length,
            "position": saver.frame,
            "edition": now.edition,
            "version": now.version,
            "targets": list(map(_target, now.tracks.values())),
            "doubts": [doubt._asdict() for doubt in worst],
            "arena": asdict(now.arena),
            "undo": undo,
            "redo": redo,
            "tracking": {"state": retracker.state, "left": left, "share": share, "fault": _words(retracker.fault)},
            "saving": {"file": self._file, "state": saving, "fault": _words(saver.fault)},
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


def _target(track: Track) -> dict[str, Any]:
    own = {name: getattr(track, name) for name in ("id", "label", "hidden", "locked", "keyframes")}
    return own | {"colour": track.colour or css_colour(track.id)}


def _words(fault: Exception | None) -> str:
    return (describe(fault) or type(fault).__name__) if fault else ""
