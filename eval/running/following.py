"""The one way in which a tracker is run over a sequence, for evaluations and benchmarks alike."""

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sketchtrack.box import Box
from sketchtrack.eval.trackers.adapters import NO_ANSWER, as_estimate
from sketchtrack.protocols import Estimate
from sketchtrack.sequences.datasets.mot import IN_FULL_VIEW
from sketchtrack.sequences.datasets.sequence import Sequence
from sketchtrack.sequences.sources.source import Frame

Clock = Callable[[], float]

_BORDER = 3  # pixels; a box nearer than this to the frame's edge may show only part of its target


def _nothing() -> np.ndarray:
    return np.empty(0)


@dataclass(eq=False)
class Outcome:
    """What a tracker answered. With one target there is a row a frame, from the starting box on."""

    boxes: np.ndarray  # (n, 4), counted from 0; NaN where the tracker gave none
    seconds: float = 0.0  # inside the tracker, after the start
    updates: int = 0
    error: str = ""
    is_misfit: bool = False  # the error lies in how the tracker is connected, so every run would have it
    notes: list[str] = field(default_factory=list)
    confidences: np.ndarray = field(default_factory=_nothing)  # (n,); empty in a run that was stored without them
    lost: np.ndarray = field(default_factory=_nothing)  # (n,)
    times: np.ndarray = field(default_factory=_nothing)  # the seconds of each frame; NaN for one that was not read
    owners: np.ndarray = field(default_factory=_nothing)  # with several targets, (n, 2): each row's frame and identity


class SequenceRun:
    """A run in progress. Give `step` each frame in turn, or None for one that cannot be read."""

    def __init__(self, tracker: Any, clock: Clock) -> None:
        self._tracker, self._clock = tracker, clock
        self._rows: list[tuple[float, ...]] = []
        self._times: list[float] = []

    def step(self, number: int, image: np.ndarray | None) -> None:
        raise NotImplementedError

    def outcome(self) -> Outcome:
        raise NotImplementedError

    def over(self, frames: Iterable[Frame]) -> Outcome:
        """The whole run."""
        for frame in frames:
            self.step(frame.number, frame.image)
        return self.outcome()

    def _record(self, estimate: Estimate, *owner: int) -> None:
        self._rows.append((*estimate.box, estimate.confidence, estimate.lost, *owner))

    def _outcome(self, owner_columns: int, timed: slice) -> Outcome:
        table, times = np.array(self._rows, float).reshape(-1, 6 + owner_columns), np.array(self._times)
        return Outcome(
            table[:, :4],
            float(np.nansum(times[timed])),
            int(np.isfinite(times[timed]).sum()),
            confidences=table[:, 4],
            lost=table[:, 5] > 0,
            times=times,
            owners=table[:, 6:].astype(int),
        )


class SingleRun(SequenceRun):
    """Starts from `box` on the first frame that it is given."""

    def __init__(self, tracker: Any, box: Box, clock: Clock = time.process_time) -> None:
        super().__init__(tracker, clock)
        self._box = box

    def step(self, number: int, image: np.ndarray | None) -> None:
        if image is None and not self._rows:
            raise ValueError("the frame on which the run starts cannot be read")
        began, answer = self._clock(), None
        if not self._rows:
            self._tracker.init(image, self._box)
            answer = self._box
        elif image is not None:
            answer = self._tracker.update(image)
        self._times.append(np.nan if image is None else self._clock() - began)
        self._record(as_estimate(answer))

    def outcome(self) -> Outcome:
        return self._outcome(0, slice(1, None))


class MultiRun(SequenceRun):
    """Gives each identity's true box once, follows it, and removes it after its last frame.

    It keeps the estimates that have a true box. Times include `add`.
    """

    def __init__(self, tracker: Any, targets: Mapping[int, Sequence], clock: Clock = time.process_time) -> None:
        super().__init__(tracker, clock)
        self._targets = targets
        self._waiting: dict[int, int] | None = None  # each identity's hand-over frame
        self._live: dict[int, int] = {}  # each identity's id in the tracker

    def step(self, number: int, image: np.ndarray | None) -> None:
        if image is None:
            return
        given = self._due(number, image)
        began = self._clock()
        answers = self._tracker.update(image)
        added = {identity: self._tracker.add(image, box) for identity, box in given.items()}
        self._times.append(self._clock() - began)

        for identity, target in self._live.items():
            if self._targets[identity].box_on(number):
                self._record(as_estimate(answers.get(target, NO_ANSWER)), number, identity)
        self._live |= added
        for identity in list(self._live):
            if number >= self._targets[identity].first_frame + self._targets[identity].length - 1:
                self._tracker.remove(self._live.pop(identity))

    def outcome(self) -> Outcome:
        return self._outcome(2, slice(None))

    def _due(self, number: int, image: np.ndarray) -> dict[int, Box]:
        """Frames after the hand-over count too, in case that one was damaged."""
        height, width = image.shape[:2]
        if self._waiting is None:
            frames = {identity: hand_over_frame(target, width, height) for identity, target in self._targets.items()}
            self._waiting = {identity: frame for identity, frame in frames.items() if frame is not None}
        due = {}
        for identity, frame in list(self._waiting.items()):
            box = self._targets[identity].box_on(number) if frame <= number else None
            if box and _shows(np.array(box), width, height):
                due[identity] = box
                del self._waiting[identity]
        return due


class DetectionRun(SequenceRun):
    """Gives no true box, only a detector's on the frames that `detections` has. It keeps the estimates not lost."""

    def __init__(self, tracker: Any, detections: Mapping[int, np.ndarray], clock: Clock = time.process_time) -> None:
        super().__init__(tracker, clock)
        self._detections = detections

    def step(self, number: int, image: np.ndarray | None) -> None:
        if image is None:
            return
        began = self._clock()
        answers = self._tracker.update(image, detections=self._detections.get(number))
        self._times.append(self._clock() - began)
        for target, estimate in answers.items():
            if not estimate.lost:
                self._record(estimate, number, target)

    def outcome(self) -> Outcome:
        return self._outcome(2, slice(None))


def hand_over_frame(target: Sequence, width: int, height: int) -> int | None:
    """The first frame with the target in full view and clear of the border, or else the first on which it shows."""
    corners, sizes = target.truth[:, :2], target.truth[:, 2:]
    shows = _shows(target.truth, width, height)
    clear = shows & ((corners > _BORDER - 1) & (corners + sizes < (width - _BORDER, height - _BORDER))).all(1)
    if target.visibility is not None:
        clear &= target.visibility >= IN_FULL_VIEW
    rows = np.flatnonzero(clear if clear.any() else shows)
    return target.first_frame + int(rows[0]) if len(rows) else None


def _shows(boxes: np.ndarray, width: int, height: int) -> np.ndarray:
    corners, sizes = boxes[..., :2], boxes[..., 2:]
    return ((sizes >= 1) & (corners < (width, height)) & (corners + sizes > 0)).all(-1)


def follow_one(tracker: Any, images: Iterable[np.ndarray], box: Box) -> Outcome:
    """A whole run, timed in processor seconds. `box` is on the first image."""
    run = SingleRun(tracker, box)
    for number, image in enumerate(images):
        run.step(number, image)
    return run.outcome()


def follow_several(
    tracker: Any, frames: Iterable[Frame], targets: Mapping[int, Sequence], clock: Clock = time.process_time
) -> Outcome:
    """A whole run over several identities."""
    return MultiRun(tracker, targets, clock).over(frames)
