"""One single-target tracker a target, each unaware of the others."""

from collections.abc import Callable

import numpy as np

from sketchtrack.box import Box
from sketchtrack.clock import Point
from sketchtrack.frames import Pixels
from sketchtrack.protocols import Estimate, Tracker
from sketchtrack.track_manager import TrackManager


class IndependentTrackers(TrackManager[Tracker]):
    def __init__(self, build: Callable[[int], Tracker], seed: int) -> None:
        """`build` makes a tracker from a seed. The first target gets `seed`, the next `seed + 1`, and so on."""
        super().__init__()
        build(seed)  # so that a bad option fails now, not at the first target
        self._build, self._seed = build, seed

    def _start(self, target: int, frame: np.ndarray, pixels: Pixels, box: Box) -> Tracker:
        tracker = self._build(self._seed + target - 1)
        tracker.init(frame, box)
        return tracker

    def _step(self, frame: np.ndarray, pixels: Pixels, hints: dict[int, Point]) -> dict[int, Estimate]:
        time = self._clock.now if self._clock.given else None
        return {target: tracker.update(frame, hints.get(target), time) for target, tracker in self._targets.items()}

    def _correct(self, target: int, frame: np.ndarray, pixels: Pixels, box: Box) -> None:
        self._targets[target].correct(frame, box)
