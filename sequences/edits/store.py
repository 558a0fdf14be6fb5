"""The model of edits: a recording's tracks, what a person can do to them, and undo and redo."""

import re
import threading
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from sketchtrack.box import Box, iou
from sketchtrack.limits import MAX_TARGETS
from sketchtrack.protocols import DOUBT
from sketchtrack.sequences.edits.arena import Arena
from sketchtrack.sequences.edits.intervals import END, Intervals
from sketchtrack.sequences.edits.strays import Size, absence_around, entry_frame
from sketchtrack.sequences.edits.track import PendingRun, Track
from sketchtrack.sequences.outlines.outline_file import Outlines
from sketchtrack.sequences.tracks.exports import check_labels
from sketchtrack.sequences.tracks.rows import RECORD, TrackRow, Tracks

MAX_LABEL_CHARACTERS = 100
_UNDO_STEPS = 200
_SAME_OBJECT = 0.5  # an overlap
_NO_OUTLINES = Outlines.of()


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
    outlines: Outlines = _NO_OUTLINES

    def on(self, frame: int) -> list[TrackRow]:
        """The rows of one frame."""
        return [row for track in self.tracks.values() if (row := track.row(frame))]

    def settled_boxes(self, frame: int) -> dict[int, Box]:
        """Those on a frame that a target being tracked should keep clear of."""
        return {row.id: row.box for row in self.on(frame) if not (row.lost or frame in self.tracks[row.id].pending)}

    def sharing(self, target: int, frame: int) -> set[int]:
        """The targets whose tracked box is where a person has put this one. They are probably on its object."""
        own = self.tracks[target].row(frame)
        others = (row for row in self.on(frame) if not row.keyframe)
        return {row.id for row in others if own and own.keyframe and iou(row.box, own.box) > _SAME_OBJECT}

    def rows(self) -> Tracks:
        """All rows, as a track file has them."""
        records = np.frombuffer(b"".join(track.rows().records.tobytes() for track in self.tracks.values()), RECORD)
        return Tracks(records.take(np.argsort(records["frame"], kind="stable")))

    def pending_runs(self, length: int) -> list[PendingRun]:
        """The tracking that is left to do in a recording of this length."""
        return [run for track in self.tracks.values() for run in track.pending_runs if run.frames.start < length]

    def first_pending(self, length: int) -> int:
        """The frame before which everything is tracked."""
        return min([length, *(run.frames.start for run in self.pending_runs(length))])

    def pending_count(self, length: int) -> int:
        """The boxes that are left to track."""
        return sum(track.pending.count(length) for track in self.tracks.values())


class Edit(NamedTuple):
    """One step of the history."""

    name: str  # such as "moving #2"
    frame: int | None  # where it was made
    tracks: Mapping[int, Track]  # those that it touched, as they were; one without rows did not exist
    arena: Arena | None = None
    loss: str = ""  # what it took away, such as "200 boxes and 3 keyframes"
    outlines: Outlines | None = None

    @property
    def target(self) -> int | None:
        """The target that it was mainly about."""
        return next(iter(self.tracks), None)


Kept = Mapping[PendingRun, range]


class TrackStore:
    """Any thread may edit it. An edit either happens whole, or raises ValueError in the user's words.

    Edits only mark frames as pending. `OnlinePass` and `Retracker` track them, and hand their rows to `record`.
    `size` is the picture's.
    """

    def __init__(self, size: Size, snapshot: Snapshot | None = None) -> None:
        self.size, self.now = size, snapshot or Snapshot()
        self.undone: list[Edit] = []
        self.done: deque[Edit] = deque(maxlen=_UNDO_STEPS)
        self.lock = threading.RLock()  # held through each change

    def new_id(self) -> int:
        return self.now.last_id + 1

    def place(self, row: TrackRow, together: bool = False) -> Edit:
        """Make or move a keyframe, and put the spans on both sides in question. An id from `new_id()` up adds a target.

        Where the target was absent, it is present from here to the end of that gap. The gap's earlier part stays.
        With `together`, a new target is tracked with those that were just drawn on its frame.
        """
        with self.lock:
            if row.id >= self.new_id():
                if sum(row.frame in track.present for track in self.now.tracks.values()) >= MAX_TARGETS:
                    raise ValueError(f"Another target is past the limit of {MAX_TARGETS} on one frame.")
                track, verb = Track(row.id), "adding"
            else:
                track, verb = self._before_boxes_at(self._free(row.id), row.frame), "correcting"
            reach = track.reach(row.frame)
            if row.frame not in track.present:
                reach = range(row.frame, track.present.gap_around(row.frame).stop)
            placed = track.awaiting(reach).with_keyframe(row.moving_as(track.row(row.frame)))
            others = self._restarted(row) if together and not track.pages else []
            return self._commit(f"{verb} #{row.id}", row.frame, placed, *others, tells_loss=False)

    def delete_keyframe(self, target: int, frame: int) -> Edit:
        """Make a keyframe an ordinary frame, and have its two spans tracked again as one."""
        with self.lock:
            track = self._free(target)
            row, reach = track.row(frame), track.reach(frame)
            if row is None or not row.keyframe:
                raise ValueError(f"#{target} has no keyframe on frame {frame}.")
            if reach == track.present.around(frame):
                raise ValueError(f"#{target} has no other keyframe to be tracked from. Mark it absent, or delete it.")
            # The rows that came of it would agree with each other, and so stand, if they were not made unsure.
            rows = Tracks(track.rows(reach).records.copy())
            rows.keyframe[:], rows.confidence[:] = False, 0
            return self._commit(
                f"deleting a keyframe of #{target}", frame, track.with_rows(rows, reach).awaiting(reach)
            )

    def mark_absent(self, target: int, start: int, stop: int | None = None) -> Edit:
        """Take a target out from frame `start` to before `stop`. With no `stop`, see `absence_around`."""
        with self.lock:
            track = self._free(target)
            frames = absence_around(track, start, self.size) if stop is None else range(start, stop)
            if not track.present & [frames]:
                raise ValueError(f"#{target} is absent there already.")
            if not (rest := track.without(frames)).pages:
                raise ValueError(f"That would leave #{target} with no box at all. To be rid of it, delete it.")
            until = "on" if frames.stop == END else f"to {frames[-1]}"
            return self._commit(f"marking #{target} absent from frame {frames.start} {until}", start, rest)

    def extend_back(self, target: int, frame: int) -> Edit:
        """Have a target tracked backwards from the run of frames that holds `frame`, to where it enters."""
        with self.lock:
            track = self._free(target)
            if (run := track.present.around(frame)) is None:
                raise ValueError(f"#{target} is absent on frame {frame}. Draw its box first.")
            if run.start == 0:
                raise ValueError(f"#{target} reaches back to the first frame already.")
            extended = track.awaiting(track.present.gap_around(run.start - 1))
            return self._commit(f"tracking #{target} back from frame {run.start}", frame, extended)

    def split(self, target: int, frame: int, new: int = 0) -> Edit:
        """Give a target's track from this frame on to a new target, whose id is `new` if that is not taken."""
        with self.lock:
            new = max(new, self.new_id())
            track, tail = self._free(target), range(frame, END)
            first, second = track.without(tail), Track(new, label=track.label).with_part(track, tail)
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

        A locked target cannot be edited. What was left to track of it is still tracked.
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
            old = self.now.arena
            name = "changing the scale" if arena.scale else "removing the scale"
            if len(arena.zones) < len(old.zones):
                name = "removing " + " and ".join(zone.name for zone in old.zones if zone not in arena.zones)
            elif arena.scale == old.scale:
                name = "changing the zones" if arena.point == old.point else "changing the point that is measured"
            return self._push(Edit(name, None, {}, arena))

    def replace_tracks(self, name: str, tracks: Iterable[Track], outlines: Outlines | None = None) -> Edit:
        """Put in what a long job has made. A track with no rows removes its target."""
        with self.lock:
            return self._push(Edit(name, None, {track.id: track for track in tracks}, outlines=outlines))

    def record_solved(self, before: Snapshot, tracks: Mapping[int, Track]) -> None:
        """Take whole tracks that were worked out from a snapshot, unless anything has changed since."""
        with self.lock:
            if self.now is before:
                self._update(tracks)

    def look(self, target: int, frame: int) -> None:
        """Note that a person has checked a target's box. It is not a step of the history."""
        with self.lock:
            track = self._known(target)
            self._update({target: replace(track, looks=tuple(sorted({*track.looks, frame})))})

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

    def record(self, results: Iterable[tuple[PendingRun, range, Iterable[TrackRow]]], kept: Kept | None = None) -> None:
        """Take a tracker's rows for some frames of each run, unless an edit has changed that run meanwhile.

        `kept` gives for some of the runs the frames whose old rows have proved right.
        """
        with self.lock:
            tracks: dict[int, Track] = {}
            for run, frames, rows in results:
                track = tracks.get(run.target) or self.now.tracks.get(run.target)
                if track and run in track.pending_runs:
                    tracks[run.target] = self._recorded(track, run, frames, Tracks.of(rows), (kept or {}).get(run))
            self._update(tracks)

    def _recorded(self, track: Track, run: PendingRun, frames: range, rows: Tracks, kept: range | None) -> Track:
        is_new_ground = not len(track.rows(frames))
        if kept and run.direction:  # as far as there are old rows
            kept = Intervals.of_frames(track.rows(kept).frame).around(run.next_frame)
        if kept:
            track = track.standing(kept)
        for part in Intervals.of([frames]) - [kept or range(0)]:
            own = rows[(rows.frame >= part.start) & (rows.frame < part.stop)]
            track = replace(track.with_rows(own, part), pending=track.pending - [part])
        if run.direction < 0 and is_new_ground and (entry := entry_frame(track, frames.start, self.size)):
            track = track.without(range(run.frames.start, entry))
        return track

    def _update(self, tracks: Mapping[int, Track]) -> None:
        self.now = replace(self.now, tracks={**self.now.tracks, **tracks}, version=self.now.version + 1)

    def _known(self, target: int) -> Track:
        if target not in self.now.tracks:
            raise ValueError(f"There is no target #{target}.")
        return self.now.tracks[target]

    def _free(self, target: int) -> Track:
        if (track := self._known(target)).locked:
            raise ValueError(f"#{target} is locked. Unlock it first.")
        return track

    def _before_boxes_at(self, track: Track, frame: int) -> Track:
        """A track as it was before the latest boxes on this frame, so that adjusting a box is part of drawing it."""
        for edit in reversed(self.done):
            if edit.frame != frame or edit.name not in (f"adding #{track.id}", f"correcting #{track.id}"):
                break
            track = edit.tracks[track.id]
        return track

    def _restarted(self, new: TrackRow) -> list[Track]:
        """Targets drawn on a new one's frame, to be tracked afresh, unless they went well or have been worked on.

        Tracked alone, one may have slipped onto the new target's object, and would then keep that target off it.
        """
        rest, unrefined = range(new.frame + 1, END), takewhile(lambda edit: edit.outlines is None, reversed(self.done))
        drawn = {edit.target for edit in unrefined if edit.frame == new.frame and edit.name.startswith("adding")}
        return [
            track.without(rest).awaiting(rest)
            for track in self.now.tracks.values()
            if track.id in drawn - {new.id}
            and (track.keyframes, track.present.runs) == ((new.frame,), (range(new.frame, END),))
            and not (track.locked or track.looks)
            and (track.rows().confidence < DOUBT).any()
        ]

    def _two(self, target: int, other: int) -> tuple[Track, Track]:
        if target == other:
            raise ValueError("That takes two different targets.")
        return self._free(target), self._free(other)

    def _commit(self, name: str, frame: int | None, *tracks: Track, tells_loss: bool = True) -> Edit:
        before = [self.now.tracks[track.id] for track in tracks if track.id in self.now.tracks]
        loss = _loss(before, tracks) if tells_loss else ""
        changed = {track.id: _settled(track) for track in tracks}
        # Animals that were found together are solved again together, and undoing must take that back too.
        solvers = [track.found for track in tracks if track.found and track.pending]
        others = {i: track for i, track in self.now.tracks.items() if track.found in solvers and i not in changed}
        return self._push(Edit(name, frame, changed | others, loss=loss))

    def _push(self, edit: Edit) -> Edit:
        self.done.append(self._apply(edit))
        self.undone.clear()
        return self.done[-1]

    def _apply(self, edit: Edit) -> Edit:
        """Put an edit's tracks and arena in place, and give the edit that puts back what was there."""
        old = self.now
        tracks = {target: track for target, track in sorted({**old.tracks, **edit.tracks}.items()) if track.pages}
        last_id = max([old.last_id, *edit.tracks])
        outlines = old.outlines if edit.outlines is None else edit.outlines
        self.now = Snapshot(tracks, edit.arena or old.arena, last_id, old.edition + 1, old.version + 1, outlines)
        before = {target: old.tracks.get(target, Track(target)) for target in edit.tracks}
        return edit._replace(
            tracks=before, arena=edit.arena and old.arena, outlines=None if edit.outlines is None else old.outlines
        )


def checked_label(label: str) -> str:
    """A label without the spaces round it, or a ValueError if exports could not hold it."""
    if len(label := label.strip()) > MAX_LABEL_CHARACTERS:
        raise ValueError(f"A label of {len(label)} characters is past the limit of {MAX_LABEL_CHARACTERS}.")
    check_labels([label])
    return label


def _loss(before: Sequence[Track], after: Sequence[Track]) -> str:
    boxes = sum(track.count for track in before) - sum(track.count for track in after)
    keys = sum(len(track.keyframes) for track in before) - sum(len(track.keyframes) for track in after)
    counts = (boxes, "box", "boxes"), (keys, "keyframe", "keyframes")
    return " and ".join(f"{count:,} {one if count == 1 else more}" for count, one, more in counts if count > 0)


def _with_keyframe_at(track: Track, frame: int) -> Track:
    """Saying whose box it is makes a keyframe of it. Otherwise the next correction would track straight through."""
    row = track.row(frame)
    return track.with_keyframe(row) if row and not row.lost and frame not in track.pending else track


def _settled(track: Track) -> Track:
    """If an edit has left a track only pending rows, there is nothing to track them from, so they stand as they are."""
    if not track.pages or track.present - track.pending:
        return track
    return replace(track.standing(range(END)), present=Intervals.of_frames(track.rows().frame))
