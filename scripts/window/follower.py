"""A tracker for targets that a person adds and removes at will."""

from collections import deque
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from sketchtrack.cli.tracking.following import SURE_ROWS, OneTarget, Targets, fits, last_sighting, new_targets, warm_up
from sketchtrack.presets import MULTI_PRESETS
from sketchtrack.protocols import Inspection
from sketchtrack.sequences.sources.source import Frame
from sketchtrack.sequences.tracks.track_file import DOUBT, TrackRow

_Sighting = tuple[TrackRow, np.ndarray]


class Choice(NamedTuple):
    """The tracker that the user asked for."""

    tracker: str
    seed: int
    options: dict[str, Any]

    def warm_up(self) -> None:
        """Check the choice and load its kernels, for one target and for several, so that no drag waits for them."""
        faults = []
        for several in (False, True):
            try:
                warm_up(*self, several=several)
            except ValueError as fault:  # `default` takes other options for one target than for several
                faults.append(fault)
        if len(faults) == 2:
            raise faults[0]


class Follower:
    """Follows one target with the single-target tracker, and changes to the multi-object mode at the second."""

    def __init__(self, choice: Choice, several: bool = False) -> None:
        self._choice, self._several = choice, several
        self._targets: Targets = new_targets(choice.tracker, choice.seed, {}, several=False)
        # What the multi-object mode may relearn a lone target from.
        self._sure: deque[_Sighting] = deque(maxlen=SURE_ROWS)
        self._newest: _Sighting

    @property
    def ids(self) -> set[int]:
        return set(self._targets.ids)

    def place(self, row: TrackRow, image: np.ndarray) -> None:
        """Start a target, or correct it. After a ValueError nothing has changed."""
        targets = self._targets
        if not self.ids:
            targets = self._fresh_targets()
        elif isinstance(targets, OneTarget) and row.id not in self.ids:
            targets = new_targets(*self._choice, several=True)
            images = dict([self._newest, *reversed(self._sure)])
            seen = last_sighting(images, image.shape[1], image.shape[0]) or self._sure[-1][0]
            targets.place(seen.id, images[seen], seen.box)
        targets.place(row.id, image, row.box)
        self._targets, self._several = targets, False
        self._sure.clear()
        self._note(row, image)

    def remove(self, target: int) -> None:
        self._targets.remove(target)

    def update(self, frame: Frame) -> list[TrackRow]:
        if not self.ids:
            return []
        estimates = self._targets.update(frame.image)
        rows = [TrackRow.estimated(frame.number, frame.time, *pair) for pair in sorted(estimates.items())]
        self._note(rows[0], frame.image)
        return rows

    def inspect(self) -> dict[int, Inspection]:
        return self._targets.inspect() if self.ids else {}

    def _note(self, row: TrackRow, image: np.ndarray) -> None:
        self._newest = row, image
        if not row.lost and row.confidence >= DOUBT and fits(row.box, image.shape[1], image.shape[0]):
            self._sure.append(self._newest)

    def _fresh_targets(self) -> Targets:
        # Other names run one tracker a target, so beginning with that mode spares the change.
        if not self._several and self._choice.tracker in MULTI_PRESETS:
            with suppress(ValueError):  # the options may be the multi-object tracker's
                return new_targets(*self._choice, several=False)
        return new_targets(*self._choice, several=True)
