"""The model of edits: a recording's tracks, what a person can do to them, and undo and redo."""

import math
import re
import threading
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from sketchtrack.limits import MAX_TARGETS
from sketchtrack.sequences.edits.arena import Arena
from sketchtrack.sequences.edits.intervals import END, Intervals
from sketchtrack.sequences.edits.track import PendingRun, State, Track
from sketchtrack.sequences.tracks.exports import check_labels
from sketchtrack.sequences.tracks.rows import RECORD, TrackRow, Tracks

MAX_LABEL_CHARACTERS = 100
_UNDO_STEPS = 200
_LOSS_FRAMES = 10  # from a loss, within which a target is likely to be partly hidden


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The whole work at one moment. It never changes, so any thread may read it.

    Attributes:
        tracks: By id, in rising order. Each has a row.
        last_id: The highest id ever used, so that none is used twice.
        edition: Counts the person's edits, undoing and redoing included.
        version: Counts those and the tracker's results.
    """

    tracks: Mapping[int, Track] = field(default_factory=dict)
    arena: Arena = field(default_factory=Arena)
    last_id: int = 0
    edition: int = 0
    version: int = 0

    def on(self, frame: int) -> list[TrackRow]:
        """The rows of one frame."""
        return [row for track in self.tracks.values() if (row := track.row(frame))]

    def rows(self) -> Tracks:
        """All rows, as a track file has them."""
        records = np.frombuffer(b"".join(track.rows().records.tobytes() for track in self.tracks.values()), RECORD)
        return Tracks(records.take(np.argsort(records["frame"], kind="stable")))

    def pending_runs(self, length: int) -> list[PendingRun]:
        """The tracking that is left to do in a recording of this length."""
        return [run for track in self.tracks.values() for run in track.pending_runs if run.frames.start < length]

    def pending_count(self, length: int) -> int:
        """The boxes that are left to track."""
        return sum(track.pending.count(length) for track in self.tracks.values() if not track.locked)


class Edit(NamedTuple):
    """One step of the history."""

    name: str  # such as "moving #2"
    frame: int | None  # where it was made
    tracks: Mapping[int, Track]  # those that it touched, as they were; one without rows did not exist
    arena: Arena | None = None

    @property
    def target(self) -> int | None:
        """The target that it was mainly about."""
        return next(iter(self.tracks), None)


class TrackStore:
    """Any thread may edit it. An edit either happens whole, or raises ValueError in the user's words.

    Edits only mark frames as pending. `OnlinePass` and `Retracker` track them, and hand their rows to `record`.
    """

    def __init__(self, snapshot: Snapshot | None = None) -> None:
        self.now = snapshot or Snapshot()
        self.undone: list[Edit] = []
        self.done: deque[Edit] = deque(maxlen=_UNDO_STEPS)
        self.lock = threading.RLock()  # held through each change

    def new_id(self) -> int:
        return self.now.last_id + 1

    def place(self, row: TrackRow) -> Edit:
        """Make or move a keyframe, and have the spans on both sides tracked again. `new_id()` adds a target.

        Where the target was absent, it is present from here to the end of that gap. The gap's earlier part stays.
        At or beside a loss, sure rows that this box joins up with stay: see `_reach_of_correction`.
        """
        with self.lock:
            if row.id == self.new_id():
                if sum(row.frame in track.present for track in self.now.tracks.values()) >= MAX_TARGETS:
                    raise ValueError(f"Another target is past the limit of {MAX_TARGETS} on one frame.")
                track, verb = Track(row.id), "adding"
            else:
                track, verb = self._free(row.id), "correcting"
            reach = _reach_of_correction(self._before_edits_at(track, row.frame), track.reach(row.frame), row)
            if row.frame not in track.present:
                reach = range(row.frame, track.present.gap_around(row.frame).stop)
            track = replace(track, present=track.present | [reach], pending=track.pending | [reach])
            placed = track.with_keyframe(row.moving_as(track.row(row.frame)))
            return self._commit(f"{verb} #{row.id}", row.frame, placed)

    def delete_keyframe(self, target: int, frame: int) -> Edit:
        """Make a keyframe an ordinary frame, and have its two spans tracked again as one."""
        with self.lock:
            track = self._free(target)
            row, reach = track.row(frame), track.reach(frame)
            if row is None or not row.keyframe:
                raise ValueError(f"#{target} has no keyframe on frame {frame}.")
            if reach == track.present.around(frame):
                raise ValueError(f"#{target} has no other keyframe to be tracked from. Mark it absent, or delete it.")
            track = track.with_rows([row._replace(keyframe=False)], range(frame, frame + 1))
            return self._commit(
                f"deleting a keyframe of #{target}", frame, replace(track, pending=track.pending | [reach])
            )

    def mark_absent(self, target: int, start: int, stop: int | None = None) -> Edit:
        """Take a target out from frame `start` to before `stop`.

        With no `stop`: for all the time that it is lost, if it is lost here, or else up to its next keyframe.
        """
        with self.lock:
            track = self._free(target)
            if stop is None:
                next_key = min((key for key in track.keyframes if key > start), default=END)
                frames = track.run_of(start, State.LOST) or range(start, next_key)
            else:
                frames = range(start, stop)
            if not track.present & [frames]:
                raise ValueError(f"#{target} is absent there already.")
            until = "on" if frames.stop == END else f"to {frames[-1]}"
            name = f"marking #{target} absent from frame {frames.start} {until}"
            return self._commit(name, start, track.without(frames))

    def extend_back(self, target: int, frame: int) -> Edit:
        """Have a target tracked backwards through the gap before the run of frames that holds `frame`."""
        with self.lock:
            track = self._free(target)
            if (run := track.present.around(frame)) is None:
                raise ValueError(f"#{target} is absent on frame {frame}. Draw its box first.")
            if run.start == 0:
                raise ValueError(f"#{target} reaches back to the first frame already.")
            gap = [track.present.gap_around(run.start - 1)]
            extended = replace(track, present=track.present | gap, pending=track.pending | gap)
            return self._commit(f"tracking #{target} back from frame {run.start}", frame, extended)

    def split(self, target: int, frame: int) -> Edit:
        """Give a target's track from this frame on to a new target."""
        with self.lock:
            track, tail = self._free(target), range(frame, END)
            first, second = track.without(tail), Track(self.new_id(), label=track.label).with_part(track, tail)
            if not (first.pages and second.pages):
                raise ValueError(f"#{target} needs boxes both before frame {frame} and from it on to be split.")
            return self._commit(f"splitting #{second.id} off #{target}", frame, _with_keyframe_at(second, frame), first)

    def merge(self, target: int, other: int) -> Edit:
        """Make two targets one, under the first's id. Where both are present, the one that began later counts."""
        with self.lock:
            kept, gone = self._two(target, other)
            earlier, later = sorted((kept, gone), key=lambda track: track.present.runs[0].start)
            if clashes := [key for key in earlier.keyframes if key in later.present]:
                raise ValueError(f"#{target} and #{other} are both on frame {clashes[0]}. Mark one absent there first.")
            merged = replace(kept, label=kept.label or gone.label).with_part(earlier, range(END))
            for run in later.present:
                merged = merged.with_part(later, run)
            return self._commit(f"merging #{other} into #{target}", later.present.runs[0].start, merged, Track(other))

    def swap(self, target: int, other: int, frame: int) -> Edit:
        """Exchange two targets' tracks from this frame on."""
        with self.lock:
            (one, two), tail = self._two(target, other), range(frame, END)
            swapped = (
                _with_keyframe_at(one.with_part(two, tail), frame),
                _with_keyframe_at(two.with_part(one, tail), frame),
            )
            return self._commit(f"swapping #{target} and #{other} from frame {frame} on", frame, *swapped)

    def delete(self, target: int) -> Edit:
        """Remove a target from every frame."""
        with self.lock:
            return self._commit(f"deleting #{self._free(target).id}", None, Track(target))

    def describe(
        self,
        target: int,
        label: str | None = None,
        colour: str | None = None,
        hidden: bool | None = None,
        locked: bool | None = None,
    ) -> Edit:
        """Change what is given of a target's label, its colour (`#rrggbb`), and whether it is hidden or locked.

        A locked target cannot be edited, and is not tracked again.
        """
        if colour is not None and not re.fullmatch("#[0-9a-fA-F]{6}", colour):
            raise ValueError(f"A colour is written #rrggbb, not {colour!r:.40}.")
        changes: dict[str, Any] = {
            "label": label and checked_label(label),
            "colour": colour,
            "hidden": hidden,
            "locked": locked,
        }
        changes = {name: value for name, value in changes.items() if value is not None}
        verbs = {"label": "labelling", "colour": "colouring"}
        verbs |= {"hidden": "hiding" if hidden else "showing", "locked": "locking" if locked else "unlocking"}
        with self.lock:
            track = self._known(target) if label is None else self._free(target)
            name = " and ".join(verbs[name] for name in changes) or "describing"
            return self._commit(f"{name} #{target}", None, replace(track, **changes))

    def set_arena(self, arena: Arena) -> Edit:
        """Replace the scale and the zones."""
        with self.lock:
            name = "changing the zones" if arena.scale == self.now.arena.scale else "changing the scale"
            return self._push(Edit(name, None, {}, arena))

    def undo(self) -> Edit:
        """Take back the last edit, with the tracking of its targets since."""
        with self.lock:
            if not self.done:
                raise ValueError("There is nothing to undo.")
            self.undone.append(self._apply(self.done.pop()))
            return self.undone[-1]

    def redo(self) -> Edit:
        with self.lock:
            if not self.undone:
                raise ValueError("There is nothing to redo.")
            self.done.append(self._apply(self.undone.pop()))
            return self.done[-1]

    def record(self, results: Iterable[tuple[PendingRun, range, Iterable[TrackRow]]]) -> None:
        """Take a tracker's rows for some frames of each run, unless an edit has changed that run meanwhile."""
        with self.lock:
            tracks = dict(self.now.tracks)
            for run, frames, rows in results:
                if (track := tracks.get(run.target)) and run in track.pending_runs:
                    tracks[run.target] = replace(track.with_rows(rows, frames), pending=track.pending - [frames])
            self.now = replace(self.now, tracks=tracks, version=self.now.version + 1)

    def _known(self, target: int) -> Track:
        if target not in self.now.tracks:
            raise ValueError(f"There is no target #{target}.")
        return self.now.tracks[target]

    def _free(self, target: int) -> Track:
        if (track := self._known(target)).locked:
            raise ValueError(f"#{target} is locked. Unlock it first.")
        return track

    def _before_edits_at(self, track: Track, frame: int) -> Track:
        """A track as it was before the latest edits on this frame, so that adjusting a box is part of drawing it."""
        for edit in reversed(self.done):
            if edit.frame != frame or list(edit.tracks) != [track.id]:
                break
            track = edit.tracks[track.id]
        return track

    def _two(self, target: int, other: int) -> tuple[Track, Track]:
        if target == other:
            raise ValueError("That takes two different targets.")
        return self._free(target), self._free(other)

    def _commit(self, name: str, frame: int | None, *tracks: Track) -> Edit:
        return self._push(Edit(name, frame, {track.id: _settled(track) for track in tracks}))

    def _push(self, edit: Edit) -> Edit:
        self.done.append(self._apply(edit))
        self.undone.clear()
        return self.done[-1]

    def _apply(self, edit: Edit) -> Edit:
        """Put an edit's tracks and arena in place, and give the edit that puts back what was there."""
        old = self.now
        tracks = {target: track for target, track in sorted({**old.tracks, **edit.tracks}.items()) if track.pages}
        last_id = max([old.last_id, *edit.tracks])
        self.now = Snapshot(tracks, edit.arena or old.arena, last_id, old.edition + 1, old.version + 1)
        before = {target: old.tracks.get(target, Track(target)) for target in edit.tracks}
        return edit._replace(tracks=before, arena=edit.arena and old.arena)


def checked_label(label: str) -> str:
    """A label without the spaces round it, or a ValueError if exports could not hold it."""
    if len(label := label.strip()) > MAX_LABEL_CHARACTERS:
        raise ValueError(f"A label of {len(label)} characters is past the limit of {MAX_LABEL_CHARACTERS}.")
    check_labels([label])
    return label


def _reach_of_correction(track: Track, reach: range, row: TrackRow) -> range:
    """The part of a keyframe's spans that it puts in question.

    A box at or beside a loss often shows what hid the target, and a tracker that starts from it would follow that. So
    where the target is sure again beyond that loss, within a box's length of this one, the rows from there on stay.
    """

    def sure_beyond_loss(step: int) -> int | None:
        nearby = takewhile(lambda old: abs(old.frame - row.frame) <= _LOSS_FRAMES, track.rows_from(row.frame, step))
        lost = next((old for old in nearby if old.lost and old.frame not in track.pending), None)
        if lost is None:
            return None
        loss = track.run_of(lost.frame, State.LOST, State.DOUBTFUL)
        frame = loss.stop if step > 0 else loss.start - 1
        sure = track.row(frame) if frame in reach and frame not in track.pending else None
        return frame if sure and math.dist(sure.box.centre, row.box.centre) <= max(row.box.w, row.box.h) else None

    before, after = sure_beyond_loss(-1), sure_beyond_loss(1)
    return range(reach.start if before is None else before + 1, reach.stop if after is None else after)


def _with_keyframe_at(track: Track, frame: int) -> Track:
    """Saying whose box it is makes a keyframe of it. Otherwise the next correction would track straight through."""
    row = track.row(frame)
    return track.with_keyframe(row) if row and not row.lost and frame not in track.pending else track


def _settled(track: Track) -> Track:
    """If an edit has left a track only pending rows, there is nothing to track them from, so they stand as they are."""
    if not track.pages or track.present - track.pending:
        return track
    return replace(track, present=Intervals.of_frames(track.rows().frame), pending=Intervals())
