"""One single-target tracker a target, each unaware of the others."""

from typing import Any

import numpy as np

from sketchtrack.box import Box
from sketchtrack.frames import Pixels
from sketchtrack.multi.roster import Roster
from sketchtrack.protocols import Estimate, Tracker
from sketchtrack.single.presets import create


class IndependentTrackers(Roster[Tracker]):
    def __init__(self, name: str, seed: int, options: dict[str, Any]) -> None:
        super().__init__()
        create(name, seed, **options)  # so that a bad option fails now, not at the first target
        self._name, self._seed, self._options = name, seed, options

    def _start(self, target: int, frame: np.ndarray, pixels: Pixels, box: Box) -> Tracker:
        tracker = create(self._name, self._seed + target - 1, **self._options)
        tracker.init(frame, box)
        return tracker

    def _step(self, frame: np.ndarray, pixels: Pixels) -> dict[int, Estimate]:
        return {target: tracker.update(frame) for target, tracker in self._targets.items()}

    def _correct(self, state: Tracker, frame: np.ndarray, pixels: Pixels, box: Box) -> None:
        state.correct(frame, box)
