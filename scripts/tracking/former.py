"""The frame loop that the commands share: starting boxes in, rows of a track file out."""

import gc
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from sketchtrack import create, create_multi
from sketchtrack.box import Box, checked_box
from sketchtrack.presets import PRESETS
from sketchtrack.protocols import Estimate, Inspection, MultiTracker, Tracker
from sketchtrack.sequences.sources.source import Frame
from sketchtrack.sequences.synthetic.clips import plain_clip
from sketchtrack.sequences.tracks.starts import Start
from sketchtrack.sequences.tracks.track_file import DOUBT, TrackRow

Step = tuple[Frame, list[TrackRow]]

SURE_ROWS = 3  # that `last_sighting` chooses among


class OneTarget:
    """A single-target tracker, for one id."""

    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self.ids: set[int] = set()

    def place(self, target: int, image: np.ndarray, box: Box) -> None:
        """Start a target, or correct it if it is being followed."""
        (self._tracker.correct if target in self.ids else self._tracker.init)(image, box)
        self.ids = {target}

    def remove(self, target: int) -> None:
        self.ids.remove(target)

    def update(self, image: np.ndarray) -> dict[int, Estimate]:
        return {target: self._tracker.update(image) for target in self.ids}

    def inspect(self) -> dict[int, Inspection]:
        return {target: self._tracker.inspect() for target in self.ids}


class ManyTargets:
    """A multi-object tracker, under the user's ids in place of its own."""

    def __init__(self, tracker: MultiTracker) -> None:
        self._tracker = tracker
        self.ids: dict[int, int] = {}

    def place(self, target: int, image: np.ndarray, box: Box) -> None:
        if target in self.ids:
            self._tracker.correct(self.ids[target], image, box)
        else:
            self.ids[target] = self._tracker.add(image, box)

    def remove(self, target: int) -> None:
        self._tracker.remove(self.ids.pop(target))

    def update(self, image: np.ndarray) -> dict[int, Estimate]:
        estimates = self._tracker.update(image)
        return {target: estimates[own] for target, own in self.ids.items()}

    def inspect(self) -> dict[int, Inspection]:
        inspections = self._tracker.inspect()
        return {target: inspections[own] for target, own in self.ids.items()}


Targets = OneTarget | ManyTargets


def new_targets(name: str, seed: int, options: dict[str, Any], several: bool) -> Targets:
    if several or name not in PRESETS:
        return ManyTargets(create_multi(name, seed, **options))
    return OneTarget(create(name, seed, **options))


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
            if len(sure) == SURE_ROWS or row.keyframe:
                break
    return max(sure, key=lambda row: row.confidence, default=fallback)


def follow(frames: Iterable[Frame], targets: Targets, starts: Iterable[Start], since: int = 0) -> Iterator[Step]:
    """Track until the frames or the targets run out. Starts before frame `since` have been placed already.

    A start whose own frame is missing (dropped or damaged) takes the next one.
    """
    ordered = sorted(starts, key=lambda start: start.frame)
    pending = deque(start for start in ordered if start.frame >= since)
    lasts = {start.id: start.last for start in ordered if start.frame < since and start.last is not None}
    for frame in frames:
        for target in [target for target in targets.ids if lasts.get(target, frame.number) < frame.number]:
            targets.remove(target)
            del lasts[target]
        if not targets.ids and not pending:
            return
        try:
            estimates = targets.update(frame.image)
        except ValueError as fault:
            raise ValueError(f"stopped at frame {frame.number}: {fault}") from None
        rows = {
            target: TrackRow.estimated(frame.number, frame.time, target, seen) for target, seen in estimates.items()
        }
        while pending and pending[0].frame <= frame.number:
            start = pending.popleft()
            targets.place(start.id, frame.image, start.box)
            rows[start.id] = TrackRow.given(frame.number, frame.time, start.id, start.box)
            if start.last is not None:
                lasts[start.id] = start.last
        yield frame, [rows[target] for target in sorted(rows)]


def warm_up(name: str, seed: int, options: dict[str, Any], several: bool) -> None:
    """Load or compile every kernel that this tracker needs, so that no live frame waits for one."""
    clip = plain_clip(2 if several else 1, frames=30, size=(192, 144))
    targets = new_targets(name, seed, options, several)
    starts = [Start(0, index + 1, Box(*box)) for index, box in enumerate(clip.truth[0].tolist())]
    starts.append(Start(29, 1, Box(*clip.truth[29, 0].tolist())))
    # The covered frames run the search for a lost target.
    covered = (frame._replace(image=frame.image * (not 16 <= frame.number < 24)) for frame in clip.frames())
    deque(follow(covered, targets, starts), maxlen=0)
    targets.inspect()
    gc.freeze()  # or a full collection walks all of numba's objects, and holds up a frame for 0.1 s
