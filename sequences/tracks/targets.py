"""A tracker under a track file's ids: frames in, rows out."""

import math
from collections.abc import Iterable

import numpy as np

from sketchtrack.box import Box, checked_box
from sketchtrack.protocols import DOUBT, MultiTracker
from sketchtrack.sequences.sources.source import Frame
from sketchtrack.sequences.tracks.repeats import ChangeMeter
from sketchtrack.sequences.tracks.rows import TrackRow

_SURE_ROWS = 3  # that `last_sighting` chooses among


class Targets:
    """A multi-object tracker counts its own ids from 1. This gives its targets the ids that the user knows them by.

    Args:
        tracker: A new one, or one that was loaded.
        own_ids: For a loaded one, its id for each of ours.
        last_id: Targets that come with no id, as a detector's do, are counted on from this.
    """

    def __init__(self, tracker: MultiTracker, own_ids: dict[int, int] | None = None, last_id: int = 0) -> None:
        self.tracker = tracker
        self.own_ids = dict(own_ids or {})
        self.last_id = max([last_id, *self.own_ids])
        self._ids = {own: target for target, own in self.own_ids.items()}
        self._active = set(self.own_ids)
        self._time = -math.inf
        self._changes = ChangeMeter()
        self._angles_due: dict[int, float] = {}
        self._angle_offsets: dict[int, float] = {}

    @property
    def ids(self) -> set[int]:
        """The targets that are being followed."""
        return set(self._active)

    def place(self, target: int | None, image: np.ndarray, box: Box) -> int:
        """Correct a target if it is being followed, or else start it; with None, under the next id. Gives the id."""
        if target is not None and target in self._active:
            self.tracker.correct(self.own_ids[target], image, box)
            return target
        target = self._name(self.tracker.add(image, box), target)
        self._active.add(target)
        return target

    def remove(self, target: int) -> None:
        """Stop following a target."""
        self._active.remove(target)
        own = self.own_ids.pop(target)
        del self._ids[own]
        self._angle_offsets.pop(target, None)
        self.tracker.remove(own)

    def keep_angle(self, target: int, angle: float) -> None:
        """Count a target's angle on from this, although the tracker has met it only now."""
        self._angles_due[target] = angle

    def update(
        self, frame: Frame, detections: np.ndarray | None = None, detections_time: float | None = None
    ) -> dict[int, TrackRow]:
        """Each target's row on the next frame. After a ValueError nothing has changed.

        Args:
            frame: Its time is passed on, so velocities are in pixels a second.
            detections: (n, 5) x, y, w, h and score, or (n, 6) with the class, if a detector ran.
            detections_time: The time of the frame that it ran on, if that is an earlier one.
        """
        time = max(frame.time, self._time)  # an editor may step back
        estimates = self.tracker.update(frame.image, time=time, detections=detections, detections_time=detections_time)
        self._time, rows, change = time, {}, self._changes.measure(frame.image)
        for own, estimate in estimates.items():
            target = self._ids[own] if own in self._ids else self._name(own, None)
            if target in self._angles_due:
                self._angle_offsets[target] = self._angles_due.pop(target) - estimate.angle
            row = TrackRow.estimated(frame.number, frame.time, target, estimate)
            rows[target] = row._replace(angle=row.angle + self._angle_offsets.get(target, 0.0), change=change)
        self._active = set(rows)  # a detector's targets come and go, and may come back under their id
        return rows

    def _name(self, own: int, target: int | None) -> int:
        target = self.last_id + 1 if target is None else target
        self.own_ids[target], self._ids[own] = own, target
        self.last_id = max(self.last_id, target)
        return target


def fits(box: Box, width: int, height: int) -> bool:
    """Whether a tracker can start from this box."""
    try:
        checked_box(box, width, height)
    except ValueError:
        return False
    return True


def last_sighting(newest_first: Iterable[TrackRow], width: int, height: int) -> TrackRow | None:
    """The row to relearn a target from.

    Confidence lags, so the rows just before a loss may show what hid the target. Then it is the surest of the last few.
    """
    sure: list[TrackRow] = []
    fallback, was_lost = None, False
    for row in newest_first:
        was_lost |= row.lost
        if not row.lost and fits(row.box, width, height):
            if not was_lost:
                return row
            fallback = fallback or row
            sure += [row] * (row.confidence >= DOUBT)
            if len(sure) == _SURE_ROWS or row.keyframe:
                break
    return max(sure, key=lambda row: row.confidence, default=fallback)
