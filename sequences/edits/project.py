"""A recording that is open for editing, with its tracks, their saving and their tracking."""

import math
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Self

from sketchtrack.box import BoxLike, checked_box
from sketchtrack.sequences.edits.autosave import Autosave, described_info
from sketchtrack.sequences.edits.frame_cache import FrameCache
from sketchtrack.sequences.edits.intervals import END
from sketchtrack.sequences.edits.online_tracker import TrackerChoice
from sketchtrack.sequences.edits.retracker import Retracker
from sketchtrack.sequences.edits.store import Edit, Snapshot, TrackStore
from sketchtrack.sequences.edits.track import Track
from sketchtrack.sequences.edits.work_file import read_edits, read_rows, snapshot_of
from sketchtrack.sequences.opening import open_source
from sketchtrack.sequences.outlines.outline_file import read_outlines
from sketchtrack.sequences.outputs import locked
from sketchtrack.sequences.sources.source import Recording
from sketchtrack.sequences.tracks.own_source import check_source
from sketchtrack.sequences.tracks.rows import TrackRow
from sketchtrack.sequences.tracks.sidecar import TrackInfo, check_sidecar, read_info
from sketchtrack.sequences.tracks.starts import StartingBox
from sketchtrack.sequences.tracks.stored import StoredTracks


def open_recording(address: str | Path, fps: float | None = None, channel: int | None = None) -> Recording:
    source = open_source(address, fps, channel=channel).source
    assert isinstance(source, Recording)
    return source


class Project:
    """Use it in a `with` block. Leaving that saves what is left, and raises if it cannot.

    Args:
        frames: The recording, which stays the caller's to close.
        open_recording: Opens it again, for the thread that tracks.
        path: The track file to save in. No other program can write it meanwhile.
        origin: Earlier work to go on from. Unless it is `path`, it is never changed.
        choice: The tracker, by default that of `origin`.
        starts: Boxes of new targets, whose ids are counted on from the earlier work's.
        tracks_open_ends: As for `Retracker`.
        at_once: Write the files even if nothing changes.
    """

    def __init__(
        self,
        frames: FrameCache,
        open_recording: Callable[[], Recording],
        path: Path,
        origin: Path | None = None,
        choice: TrackerChoice | None = None,
        starts: Iterable[StartingBox] = (),
        *,
        tracks_open_ends: bool = True,
        at_once: bool = False,
    ) -> None:
        self.frames, self.source, self.open_recording = frames, frames.source, open_recording
        self._tracks_open_ends = tracks_open_ends
        with ExitStack() as stack:
            stack.enter_context(locked(path))
            check_sidecar(path)
            info = read_info(origin) if origin else None
            self.choice = choice or (TrackerChoice(info.tracker, info.seed, info.options) if info else TrackerChoice())
            self.choice.check()
            stored, snapshot, frame = self._read(origin, info) if origin else (Snapshot(), Snapshot(), None)
            snapshot = self._with_starts(snapshot, [start._replace(id=start.id + snapshot.last_id) for start in starts])
            self.store = TrackStore((self.source.width, self.source.height), snapshot)
            self.info = TrackInfo.of(self.source, **self.choice._asdict())
            self.saver = Autosave(self.store, path, self.info, (origin, stored) if origin else None, at_once)
            stack.callback(self.saver.close)
            first = min((track.present.runs[0].start for track in snapshot.tracks.values()), default=0)
            self.saver.frame = min(first if frame is None else frame, frames.length - 1)
            self.retracker = Retracker(self.store, open_recording, frames.length, self.choice, tracks_open_ends)
            stack.callback(self.retracker.close)
            self._stack = stack.pop_all()

    def place(self, target: int | None, frame: int, box: BoxLike) -> Edit:
        """Give a target a keyframe, or with None or an id that is still to come, add one."""
        if (seen := self.frames.at(frame)) is None:
            raise ValueError(f"Frame {frame} is damaged or past the end, so it cannot have a box.")
        checked = checked_box(box, self.source.width, self.source.height)
        with self.store.lock:
            row = TrackRow.given(frame, seen.time, self.store.new_id() if target is None else target, checked)
            return self.store.place(row, together=self._tracks_open_ends)  # a player might never reach their rows again

    def settled_tracks(self, now: Snapshot, until: int | None = None) -> StoredTracks:
        """The work, saved or not, without what waits to be tracked, and before frame `until`."""
        tracks = {}
        for target, track in now.tracks.items():
            tracks[target] = reduce(Track.without, track.pending | [range(until or END, END)], track)
        if not len(rows := Snapshot(tracks).rows()):
            raise ValueError("Nothing is tracked yet. Drag a box round something first.")
        return StoredTracks(self.saver.path_of_outlines(now), rows, described_info(self.info, now))

    def close(self) -> None:
        self._stack.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _read(self, origin: Path, info: TrackInfo | None) -> tuple[Snapshot, Snapshot, int | None]:
        """The track file's rows, the work as it was left, and on which frame."""
        rows = read_rows(origin)
        reached = int(rows.frame[-1]) if len(rows) else -1
        check_source(origin, info, self.source, max(reached, 0))
        stored = replace(snapshot_of(rows, info), outlines=read_outlines(origin))
        snapshot, frame = read_edits(origin, stored, info) or (stored, None)
        if frame is None and info:  # a run of `track` that stopped early may not have reached all its starts
            waiting = [
                start._replace(label=info.labels.get(start.id)) for start in info.starts if start.frame > reached
            ]
            snapshot = self._with_starts(snapshot, waiting)
        if info and self.source.time_origin == "given" and not math.isclose(self.source.fps, info.fps):
            snapshot = _faster(snapshot, self.source.fps / info.fps)
        return stored, snapshot, frame

    def _with_starts(self, snapshot: Snapshot, starts: list[StartingBox]) -> Snapshot:
        tracks = dict(snapshot.tracks)
        for start in sorted(start for start in starts if start.frame < self.frames.length):
            frame = self.frames.near(start.frame)
            track = tracks.get(start.id, Track(start.id, label=start.label or ""))
            track = track.awaiting(range(frame.number, END if start.last is None else start.last + 1))
            tracks[start.id] = track.with_keyframe(TrackRow.given(frame.number, frame.time, start.id, start.box))
        return replace(snapshot, tracks=dict(sorted(tracks.items())), last_id=max([snapshot.last_id, *tracks]))


def _faster(snapshot: Snapshot, factor: float) -> Snapshot:
    tracks = {
        target: replace(track.with_rows(track.rows().faster(factor), range(END)), looks=track.looks)
        for target, track in snapshot.tracks.items()
    }
    return replace(snapshot, tracks=tracks)
