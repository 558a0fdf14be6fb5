"""Long-term precision, recall and F-score, as the VOT toolkit computes them (Lukežič et al., 2018).

A frame is a prediction if its confidence reaches a threshold. Precision is the mean overlap of the predictions, and
recall their summed overlap over the number of frames with the target. The F-score is that of the best threshold.
"""

from typing import NamedTuple

import numpy as np

from sketchtrack.box import overlap

_THRESHOLDS = 98  # taken from the confidences, between one that passes no frame and one that passes all
MEASURES = ("lt_precision", "lt_recall", "f_score")


class LongTermRun(NamedTuple):
    overlaps: np.ndarray
    confidences: np.ndarray
    present: int  # frames that have truth


def long_term_run(
    boxes: np.ndarray, confidences: np.ndarray, truth: np.ndarray, known: np.ndarray, size: tuple[int, int]
) -> LongTermRun:
    """The toolkit stores no box and no confidence for the starting frame, so that frame is never recalled."""
    with np.errstate(invalid="ignore"):
        overlaps = np.where(known, np.nan_to_num(overlap(_pixels(boxes, size), _pixels(truth, size))), 0)
    return LongTermRun(np.r_[0, overlaps[1:]], np.r_[0, confidences[1:]], int(known.sum()))


def precision_and_recall(sequences: list[list[LongTermRun]]) -> np.ndarray:
    """(2, sequences, thresholds), each the mean of a sequence's runs. All sequences share the thresholds."""
    thresholds = _thresholds(np.concatenate([run.confidences for runs in sequences for run in runs]))
    return np.stack([np.mean([_curves(run, thresholds) for run in runs], axis=0) for runs in sequences], axis=1)


def at_best_threshold(curves: np.ndarray) -> np.ndarray:
    """From precision and recall (2, ..., thresholds), the three MEASURES (3, ...)."""
    precision, recall = curves
    f_scores = 2 * precision * recall / np.maximum(precision + recall, np.finfo(float).tiny)
    best = f_scores.argmax(-1)[None, ..., None]
    return np.take_along_axis(np.stack([precision, recall, f_scores]), best, -1)[..., 0]


def _thresholds(confidences: np.ndarray) -> np.ndarray:
    falling = np.sort(confidences)[::-1]
    if len(falling) > _THRESHOLDS:
        step = len(falling) // _THRESHOLDS
        falling = falling[np.linspace(step, len(falling) - step, _THRESHOLDS).round().astype(int)]
    return np.r_[np.inf, falling, -np.inf]


def _curves(run: LongTermRun, thresholds: np.ndarray) -> np.ndarray:
    order = np.argsort(-run.confidences)
    counts = np.searchsorted(-run.confidences[order], -thresholds, "right")
    sums = np.r_[0, np.cumsum(run.overlaps[order])][counts]
    return np.array([np.where(counts, sums / np.maximum(counts, 1), 1), sums / run.present])


def _pixels(boxes: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """The toolkit counts whole pixels within the frame."""
    whole = boxes.round()
    near, far = whole[:, :2].clip(0, size), (whole[:, :2] + whole[:, 2:]).clip(0, size)
    return np.hstack([near, np.maximum(far - near, 0)])
