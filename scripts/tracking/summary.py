"""The closing summary of a run: frames, speed, lost spans, and scores where there is ground truth."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np

from sketchtrack.box import Box, overlap
from sketchtrack.protocols import DOUBT
from sketchtrack.sequences.datasets.sequence import Sequence
from sketchtrack.sequences.tracks.rows import TrackRow

if TYPE_CHECKING:
    from sketchtrack.eval.scoring.curves import Curves

_SPANS_SHOWN = 6
_TARGETS_SHOWN = 12
_SAME_TARGET = 0.5  # overlap of a starting box with the truth that it is scored against


class RunSummary:
    def __init__(self, truths: Mapping[int, Sequence]) -> None:
        self.frames = 0
        self.last_frame: int | None = None
        self._first_frame = 0
        self._first_time = self._last_time = 0.0
        self._truths = truths
        self._was_lost: dict[int, bool] = {}
        self._spans: dict[int, list[list[int]]] = defaultdict(list)
        self._doubtful: dict[int, int] = defaultdict(int)
        self._scored: dict[int, tuple[Sequence, dict[int, Box]]] = {}

    def count(self, frame: int) -> None:
        """Note a frame that was tracked just now."""
        self._last_time, self.last_frame = time.perf_counter(), frame
        if self.frames < 2:  # the first two frames load or compile kernels
            self._first_time = self._last_time
        if not self.frames:
            self._first_frame = frame
        self.frames += 1

    def count_all(self, first: int, last: int, seconds: float) -> None:
        """Note frames that were tracked in no order."""
        self.frames, self._first_frame, self.last_frame, self._last_time = last + 1 - first, first, last, seconds

    def add(self, rows: Iterable[TrackRow]) -> None:
        for row in rows:
            if row.id not in self._was_lost and (truth := self._truth_of(row)):
                self._scored[row.id] = truth, {}
            if row.id in self._scored:
                self._scored[row.id][1][row.frame] = row.box
            if row.lost and self._was_lost.get(row.id):
                self._spans[row.id][-1][1] = row.frame
            elif row.lost:
                self._spans[row.id].append([row.frame, row.frame])
            self._was_lost[row.id] = row.lost
            self._doubtful[row.id] += not row.lost and row.confidence < DOUBT

    def lines(self) -> Iterator[str]:
        span = f" ({self._first_frame}-{self.last_frame})" if self.frames else ""
        seconds = self._last_time - self._first_time
        speed = (
            f" at {(self.frames - 2) / seconds:.0f} fps, reading and writing included"
            if seconds and self.frames > 2
            else ""
        )
        yield f"Tracked {self.frames} frame{'s' * (self.frames != 1)}{span}{speed}."
        scores = {target: _score(*scored) for target, scored in self._scored.items()}
        lost = {target: sum(last + 1 - first for first, last in self._spans[target]) for target in self._was_lost}
        order = sorted(lost, key=lambda target: (-lost[target], -self._doubtful[target], target))
        for target in order[:_TARGETS_SHOWN]:
            doubt = f"; unsure on {self._doubtful[target]} other frames" * (
                len(order) > 1 and self._doubtful[target] > 1
            )
            score = f"; {_describe(scores[target])}" if target in scores else ""
            yield f"  target {target}: {self._lost_spans(target)}{doubt}{score}"
        if (more := len(self._was_lost) - _TARGETS_SHOWN) > 0:
            also_lost = sum(lost[target] > 0 for target in order[_TARGETS_SHOWN:])
            yield f"  and {more} more targets, of which {also_lost or 'none'} had lost frames"
        if len(scores) > 1:
            first = next(iter(scores.values()))
            yield f"  mean of {len(scores)} targets: {_describe(first.mean(scores.values()))}"

    def _truth_of(self, row: TrackRow) -> Sequence | None:
        present = [(truth, box) for truth in self._truths.values() if (box := truth.box_on(row.frame))]
        if not present:
            return None
        truth, box = max(present, key=lambda pair: float(overlap(row.box, pair[1])))
        return truth if overlap(row.box, box) >= _SAME_TARGET else None

    def _lost_spans(self, target: int) -> str:
        spans = [str(first) if first == last else f"{first}-{last}" for first, last in self._spans[target]]
        more = f" and {len(spans) - _SPANS_SHOWN} more spans" if len(spans) > _SPANS_SHOWN else ""
        noun = "frame" if "".join(spans).isdigit() and len(spans) == 1 else "frames"
        return f"lost on {noun} {', '.join(spans[:_SPANS_SHOWN])}{more}" if spans else "never lost"


def _score(truth: Sequence, boxes: dict[int, Box]) -> "Curves":
    from sketchtrack.eval.scoring.curves import score_run  # slow to load, and most sources have no truth

    frames = [frame for frame in boxes if frame - truth.first_frame < len(truth.truth)]
    return score_run(
        [boxes[frame] for frame in frames], truth.truth[np.array(frames) - truth.first_frame], truth.layout
    )


def _describe(curves: "Curves") -> str:
    return f"success AUC {curves.success_auc:.3f}, precision at 20 px {curves.precision_20px:.3f}"
