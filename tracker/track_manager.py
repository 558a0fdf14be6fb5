"""What every tracker for several targets shares: ids, and the checks made before anything changes."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from numbers import Integral
from os import PathLike
from typing import Generic, Protocol, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from sketchtrack.box import Box, BoxLike, checked_box
from sketchtrack.clock import Clock, Point, checked_hint
from sketchtrack.frames import FrameFormat, Pixels
from sketchtrack.limits import MAX_TARGETS
from sketchtrack.protocols import ENGINE_NAMES, Estimate, Inspection


class Inspectable(Protocol):
    def inspect(self) -> Inspection: ...


State = TypeVar("State", bound=Inspectable)


class TrackManager(ABC, Generic[State]):
    """A MultiTracker that keeps one State a target. Subclasses see only valid arguments."""

    def __init__(self) -> None:
        self._targets: dict[int, State] = {}
        self._last_id, self._clock = 0, Clock()
        self._format: FrameFormat | None = None

    def add(self, frame: np.ndarray, box: BoxLike) -> int:
        """Start a target, before or after `update(frame)`. Ids count from 1 and are never reused."""
        if len(self._targets) >= MAX_TARGETS:
            raise ValueError(f"a tracker follows at most {MAX_TARGETS} targets at once")
        frame_format = self._format_of(frame)
        pixels = frame_format.read(frame)
        start = checked_box(box, pixels.width, pixels.height)
        self._adopt(frame_format, pixels)
        self._targets[self._last_id + 1] = self._start(self._last_id + 1, frame, pixels, start)
        self._clock = self._clock.started()
        self._last_id += 1
        return self._last_id

    def update(
        self,
        frame: np.ndarray,
        hints: Mapping[int, Point] | None = None,
        time: float | None = None,
        detections: ArrayLike | None = None,
        detections_time: float | None = None,
    ) -> dict[int, Estimate]:
        """Find every target in the next frame. See `MultiTracker.update`."""
        if detections is not None:
            raise ValueError(f"only {ENGINE_NAMES} take detections")
        _, pixels, checked_hints, self._clock = self._checked(frame, hints, time)
        return self._step(frame, pixels, checked_hints)

    def correct(self, target: int, frame: np.ndarray, box: BoxLike) -> None:
        """Take a person's box for a target, keeping what has been learned."""
        self._check_target(target)
        frame_format = self._format_of(frame)
        pixels = frame_format.read(frame)
        given = checked_box(box, pixels.width, pixels.height)
        self._adopt(frame_format, pixels)
        self._correct(target, frame, pixels, given)

    def remove(self, target: int) -> None:
        """Stop following a target."""
        self._check_target(target)
        del self._targets[target]

    def inspect(self) -> dict[int, Inspection]:
        """What the last frame's step looked at, for each target."""
        return {target: state.inspect() for target, state in self._targets.items()}

    def save(self, path: str | PathLike[str]) -> None:
        raise ValueError(f"only {ENGINE_NAMES} can be saved")

    @property
    def targets(self) -> list[int]:
        """The ids of the targets being followed."""
        return list(self._targets)

    def _checked(
        self, frame: np.ndarray, hints: Mapping[int, Point] | None, time: float | None
    ) -> tuple[FrameFormat, Pixels, dict[int, Point], Clock]:
        """The arguments of `update`, with nothing changed yet."""
        if hints is not None and not isinstance(hints, Mapping):
            raise ValueError(f"hints are a dict from ids to (x, y), not {hints!r}")
        for target in hints or ():
            self._check_target(target)
        checked_hints = {target: checked_hint(hint) for target, hint in (hints or {}).items() if hint is not None}
        frame_format = self._format_of(frame)
        return frame_format, frame_format.read(frame), checked_hints, self._clock.at(time)

    def _adopt(self, frame_format: FrameFormat, pixels: Pixels) -> None:
        self._format = frame_format

    def _format_of(self, frame: np.ndarray) -> FrameFormat:
        """Only targets tie the tracker to a format, so a blank first frame does not fix the range of levels."""
        return self._format if self._format and self._targets else FrameFormat.of(frame)

    def _check_target(self, target: int) -> None:
        if isinstance(target, bool) or not isinstance(target, Integral) or target not in self._targets:
            raise ValueError(f"there is no target {target!r}")

    @abstractmethod
    def _start(self, target: int, frame: np.ndarray, pixels: Pixels, box: Box) -> State: ...

    @abstractmethod
    def _step(self, frame: np.ndarray, pixels: Pixels, hints: dict[int, Point]) -> dict[int, Estimate]: ...

    @abstractmethod
    def _correct(self, target: int, frame: np.ndarray, pixels: Pixels, box: Box) -> None: ...
