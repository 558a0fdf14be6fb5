"""Trackers for one target side by side: accuracy, speed, and whether they know when they are wrong."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from sketchtrack.box import Box, overlap
from sketchtrack.eval.scoring.curves import Curves, frame_scores
from sketchtrack.sequences.datasets.sequence import Sequence, has_truth

ON_TARGET, OFF_TARGET = 0.5, 0.1  # overlaps; the frames between them count as neither


@dataclass(frozen=True, eq=False)
class Pass:
    """A tracker's answer, and the processor time that it took, on each frame after the first."""

    boxes: np.ndarray
    confidences: np.ndarray
    lost: np.ndarray
    seconds: np.ndarray


def make_pass(tracker: Any, images: Iterable[np.ndarray], box: Box) -> Pass:
    images = iter(images)
    tracker.init(next(images), box)
    rows = []
    for image in images:
        began = time.process_time()
        estimate = tracker.update(image)
        rows.append((time.process_time() - began, estimate.confidence, estimate.lost, *estimate.box))
    table = np.array(rows, float).reshape(-1, 7)
    return Pass(table[:, 3:], table[:, 1], table[:, 2] > 0, table[:, 0])


def images_of(sequence: Sequence, rows: Iterable[int]) -> Iterator[np.ndarray]:
    with sequence.open() as recording:
        for row in rows:
            frame = recording.frame(sequence.first_frame + row)
            if frame is None:
                raise ValueError(f"frame {sequence.first_frame + row} of {sequence.source} cannot be read")
            yield frame.image


def spread_starts(sequence: Sequence, count: int) -> list[int]:
    """Up to `count` evenly spaced rows to start from, the first being that of a plain pass."""
    eligible = sequence.eligible_starts()
    return sorted({sequence.start, *(int(eligible[len(eligible) * k // count]) for k in range(count))})


class Tally:
    """One tracker's passes. Accuracy is a mean over passes; the other figures pool their frames."""

    def __init__(self) -> None:
        self._curves: list[Curves] = []
        self._passes: list[Pass] = []
        self._overlaps: list[np.ndarray] = []

    def add(self, made: Pass, truth: np.ndarray) -> None:
        """`truth` begins with the starting frame's box."""
        self._curves.append(Curves.of(*frame_scores(np.r_[truth[:1], made.boxes], truth)))
        self._passes.append(made)
        self._overlaps.append(np.where(has_truth(truth[1:]), overlap(made.boxes, truth[1:]), np.nan))

    @property
    def curves(self) -> Curves:
        return Curves.mean(self._curves)

    @property
    def milliseconds(self) -> np.ndarray:
        return 1000 * np.concatenate([made.seconds for made in self._passes])

    @property
    def auroc(self) -> float:
        """The chance that a frame on target has more confidence than one off it. Ties count half."""
        on, off = self._split("confidences")
        off = np.sort(off)
        beaten = (off.searchsorted(on, "left") + off.searchsorted(on, "right")) / 2
        return _mean(beaten) / len(off) if len(off) else np.nan

    @property
    def caught(self) -> float:
        """The share of frames off target that were flagged as lost."""
        return _mean(self._split("lost")[1])

    @property
    def false_lost(self) -> float:
        """The share of frames on target that were flagged as lost."""
        return _mean(self._split("lost")[0])

    def _split(self, field: str) -> tuple[np.ndarray, np.ndarray]:
        values = np.concatenate([getattr(made, field) for made in self._passes])
        overlaps = np.concatenate(self._overlaps)
        return values[overlaps > ON_TARGET], values[overlaps < OFF_TARGET]


def _mean(values: np.ndarray) -> float:
    return float(values.mean()) if len(values) else np.nan
