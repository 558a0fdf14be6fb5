"""Between the interfaces for one target and for several, and from whatever a tracker answers to an `Estimate`."""

import math
from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from sketchtrack.box import Box, BoxLike
from sketchtrack.protocols import Estimate

NO_ANSWER = Estimate(Box(*[math.nan] * 4), 0.0, True)
_BOX_KEYS = ("box", "bbox", "target_bbox")  # the last two are pysot's and pytracking's
_SCORE_KEYS = ("confidence", "score", "best_score", "object_presence_score")


class AnswerError(ValueError):
    """A tracker answers in a form that is not understood, as it then would on any footage."""


def as_estimate(answer: Any) -> Estimate:
    """From a box, anything with a `.box`, a dict, `(box, score)`, OpenCV's `(ok, box)`, or None. A bare box is sure."""
    box = getattr(answer, "box", answer)
    confidence, lost = getattr(answer, "confidence", 1.0), getattr(answer, "lost", False)
    if isinstance(answer, Mapping):
        box = next((answer[key] for key in _BOX_KEYS if key in answer), ())
        confidence = next((answer[key] for key in _SCORE_KEYS if key in answer), 1.0)
        lost = answer.get("lost", False)
    if isinstance(box, tuple | list) and len(box) == 2:
        if isinstance(box[0], Real | np.bool_):
            box = box[1] if box[0] else None
        else:
            box, confidence = box
    if box is None:
        return NO_ANSWER
    try:
        box, confidence = Box(*map(float, box)), float(confidence)
    except (TypeError, ValueError):
        forms = "a box x, y, w, h, (box, score), or a dict with a bbox"
        raise AnswerError(f"update() must give {forms}, not {answer!r:.80}") from None
    if not all(map(math.isfinite, box)):
        return NO_ANSWER
    return Estimate(box, confidence if math.isfinite(confidence) else 0.0, bool(lost))


class OneTarget:
    """A tracker for several targets, following one."""

    def __init__(self, build: Callable[[], Any]) -> None:
        self._build = build
        self.multi = build()  # so that a bad option fails now
        self._target: int | None = None

    def init(self, frame: np.ndarray, box: BoxLike) -> None:
        if self._target is not None:
            self.multi = self._build()
        self._target = self.multi.add(frame, box)

    def update(self, frame: np.ndarray) -> Any:
        return self.multi.update(frame).get(self._target)


class PerTarget:
    """One tracker a target, of any class that has `init` and `update`. Each gets the seed after the one before."""

    def __init__(self, build: Callable[[int], Any], seed: int) -> None:
        self._build, self._seed = build, seed
        self._trackers: dict[int, Any] = {}
        self._count = 0

    def add(self, frame: np.ndarray, box: BoxLike) -> int:
        tracker = self._build(self._seed + self._count)
        tracker.init(frame, box)
        self._count += 1
        self._trackers[self._count] = tracker
        return self._count

    def update(self, frame: np.ndarray) -> dict[int, Any]:
        return {target: tracker.update(frame) for target, tracker in self._trackers.items()}

    def remove(self, target: int) -> None:
        del self._trackers[target]
