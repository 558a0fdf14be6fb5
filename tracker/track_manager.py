"""What every tracker for several targets shares: ids, and the checks made before anything changes."""

from abc import ABC, abstractmethod
from numbers import Integral
from typing import Generic, Protocol, TypeVar

import numpy as np

from sketchtrack.box import Box, BoxLike, checked_box
from sketchtrack.frames import FrameFormat, Pixels
from sketchtrack.limits import MAX_TARGETS
from sketchtrack.protocols import Estimate, Inspection


class Inspectable(Protocol):
    def inspect(self) -> Inspection: ...


State = TypeVar("State", bound=Inspectable)


class TrackManager(ABC, Generic[State]):
    """A MultiTracker that keeps one State a target. Subclasses see only valid arguments."""

    def __init__(self) -> None:
        self._targets: dict[int, State] = {}
        self._last_id = 0
        self._format: FrameFormat | None = None

    def add(self, frame: np.ndarray, box: BoxLike) -> int:
        """Start a target, before or after `update(frame)`. Ids count from 1 and are never reused."""
        if len(self._targets) >= MAX_TARGETS:
            raise ValueError(f"a tracker follows at most {MAX_TARGETS} targets at once")
        frame_format = self._format_of(frame)
        pixels = frame_format.read(frame)
        start = checked_box(box, pixels.width, pixels.height)
        self._targets[self._last_id + 1] = self._start(self._last_id + 1, frame, pixels, start)
        self._format = frame_format
        self._last_id += 1
        return self._last_id

    def update(self, frame: np.ndarray) -> dict[int, Estimate]:
        """Find every target in the next frame."""
        return self._step(frame, self._format_of(frame).read(frame))

    def correct(self, target: int, frame: np.ndarray, box: BoxLike) -> None:
        """Take a person's box for a target, keeping what has been learned."""
        self._check_target(target)
        pixels = self._format_of(frame).read(frame)
        self._correct(self._targets[target], frame, pixels, checked_box(box, pixels.width, pixels.height))

    def remove(self, target: int) -> None:
        """Stop following a target."""
        self._check_target(target)
        del self._targets[target]

    def inspect(self) -> dict[int, Inspection]:
        """What the last frame's step looked at, for each target."""
        return {target: state.inspect() for target, state in self._targets.items()}

    def _format_of(self, frame: np.ndarray) -> FrameFormat:
        """Only targets tie the tracker to a format, so a blank first frame does not fix the range of levels."""
        return self._format if self._format and self._targets else FrameFormat.of(frame)

    def _check_target(self, target: int) -> None:
        if isinstance(target, bool) or not isinstance(target, Integral) or target not in self._targets:
            raise ValueError(f"there is no target {target!r}")

    @abstractmethod
    def _start(self, target: int, frame: np.ndarray, pixels: Pixels, box: Box) -> State: ...

    @abstractmethod
    def _step(self, frame: np.ndarray, pixels: Pixels) -> dict[int, Estimate]: ...

    @abstractmethod
    def _correct(self, state: State, frame: np.ndarray, pixels: Pixels, box: Box) -> None: ...
