"""Success and precision curves, by the rules of the OTB toolkit (Wu, Lim and Yang, 2013)."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from sketchtrack.box import overlap
from sketchtrack.sequences.datasets.sequence import has_truth

# k / 20, since arange and linspace differ from it in the last bit, which changes exact ties.
OVERLAP_THRESHOLDS = np.arange(21) / 20
ERROR_THRESHOLDS = np.arange(51)
HEADLINE_ERROR = 20
NO_TRUTH = -1.0  # fails every success threshold and passes every precision threshold


@dataclass(frozen=True, eq=False)
class Curves:
    """The share of frames with overlap > t, and with centre error <= t, at each threshold t."""

    success: np.ndarray
    precision: np.ndarray

    @classmethod
    def of(cls, overlaps: np.ndarray, errors: np.ndarray) -> "Curves":
        """Pool frames, from one run or from many."""
        return cls(
            np.array([(overlaps > threshold).mean() for threshold in OVERLAP_THRESHOLDS]),
            np.array([(errors <= threshold).mean() for threshold in ERROR_THRESHOLDS]),
        )

    @classmethod
    def mean(cls, parts: Iterable["Curves"]) -> "Curves":
        """The unweighted mean over sequences."""
        successes, precisions = zip(*((part.success, part.precision) for part in parts), strict=True)
        return cls(np.mean(successes, axis=0), np.mean(precisions, axis=0))

    @property
    def success_auc(self) -> float:
        """At most 20/21, since no overlap exceeds the last threshold."""
        return float(self.success.mean())

    @property
    def precision_20px(self) -> float:
        return float(self.precision[HEADLINE_ERROR])


def repaired(boxes: ArrayLike, truth: np.ndarray) -> np.ndarray:
    """Boxes as they are scored: each unusable one is replaced by the one before, then the first by the truth."""
    result = np.array(boxes, float)
    if result.shape != truth.shape:
        raise ValueError(f"boxes of shape {result.shape} cannot be scored against truth of shape {truth.shape}")
    unusable = ~(np.isfinite(result).all(1) & (result[:, 2:] > 0).all(1)) & ~np.isnan(truth).any(1)
    for index in np.flatnonzero(unusable[1:]) + 1:
        result[index] = result[index - 1]
    result[0] = truth[0]
    return result


def frame_scores(boxes: ArrayLike, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Overlap and centre error on each frame of one run. Both arguments are (n, 4), counted from 0."""
    scored = repaired(boxes, truth)
    with np.errstate(invalid="ignore", over="ignore"):
        overlaps = np.minimum(overlap(scored, truth), 1)
        offsets = scored[:, :2] + scored[:, 2:] / 2 - (truth[:, :2] + truth[:, 2:] / 2)
        errors = np.hypot(offsets[:, 0], offsets[:, 1])
    valid = has_truth(truth)
    overlaps, errors = np.nan_to_num(overlaps, nan=0), np.nan_to_num(errors, nan=np.inf, posinf=np.inf)
    return np.where(valid, overlaps, NO_TRUTH), np.where(valid, errors, NO_TRUTH)


def score_run(boxes: ArrayLike, truth: np.ndarray) -> Curves:
    """The curves of one run, whose first box is on the first row of truth."""
    return Curves.of(*frame_scores(boxes, truth))
