"""Success and precision curves (Wu, Lim and Yang, 2013), and normalised precision (Müller et al., 2018)."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sketchtrack.box import overlap
from sketchtrack.sequences.datasets.layouts import OTB, Layout

# k / 20, since arange and linspace differ from it in the last bit, which changes exact ties.
OVERLAP_THRESHOLDS = np.arange(21) / 20
ERROR_THRESHOLDS = np.arange(51)
NORMALISED_THRESHOLDS = ERROR_THRESHOLDS / 100
HEADLINE_ERROR = 20  # the index of 20 pixels, and of a normalised error of 0.2
NO_TRUTH = -1.0  # fails every success threshold and passes every precision threshold


@dataclass(frozen=True, eq=False)
class Curves:
    """The share of frames with overlap > t, with centre error <= t, and with normalised error <= t, at each t."""

    success: np.ndarray
    precision: np.ndarray
    normalised: np.ndarray | None = None

    @classmethod
    def of(cls, overlaps: np.ndarray, errors: np.ndarray, normalised: np.ndarray | None = None) -> "Curves":
        """Pool frames, from one run or from many.

        Args:
            overlaps: Intersection over union on each frame.
            errors: The distance between the centres, in pixels.
            normalised: The same in widths and heights of the true box.
        """
        return cls(
            np.array([(overlaps > threshold).mean() for threshold in OVERLAP_THRESHOLDS]),
            np.array([(errors <= threshold).mean() for threshold in ERROR_THRESHOLDS]),
            None if normalised is None else np.array([(normalised <= t).mean() for t in NORMALISED_THRESHOLDS]),
        )

    @classmethod
    def mean(cls, parts: Iterable["Curves"]) -> "Curves":
        """The unweighted mean of `parts`, one a sequence."""
        successes, precisions, others = zip(*((p.success, p.precision, p.normalised) for p in parts), strict=True)
        normalised = None if any(curve is None for curve in others) else np.mean(others, axis=0)
        return cls(np.mean(successes, axis=0), np.mean(precisions, axis=0), normalised)

    @property
    def success_auc(self) -> float:
        """At most 20/21, since no overlap exceeds the last threshold."""
        return float(self.success.mean())

    @property
    def precision_20px(self) -> float:
        return float(self.precision[HEADLINE_ERROR])


class FrameScores(NamedTuple):
    """One value a frame in each; NO_TRUTH on a frame that has none."""

    overlaps: np.ndarray
    errors: np.ndarray
    normalised: np.ndarray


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


def compare(boxes: np.ndarray, truth: np.ndarray, layout: Layout) -> FrameScores:
    """Each box against its true box. Both are (n, 4), counted from 0. A box that is NaN misses by every measure."""
    with np.errstate(all="ignore"):
        overlaps = np.nan_to_num(np.minimum(overlap(boxes, truth), 1), nan=0)
        offsets = boxes[:, :2] + boxes[:, 2:] / 2 - (truth[:, :2] + truth[:, 2:] / 2)
        errors = [np.nan_to_num(np.hypot(*o.T), nan=np.inf, posinf=np.inf) for o in (offsets, offsets / truth[:, 2:])]
    valid = layout.has_truth(truth)
    return FrameScores(*(np.where(valid, values, NO_TRUTH) for values in (overlaps, *errors)))


def frame_scores(boxes: ArrayLike, truth: np.ndarray, layout: Layout) -> FrameScores:
    """`compare` for one run, whose boxes are repaired first."""
    return compare(repaired(boxes, truth), truth, layout)


def pooled_curves(runs: Iterable[FrameScores], without_truth: str) -> Curves:
    """The curves of all these frames. `without_truth` is as in `Layout`."""
    overlaps, *errors = map(np.concatenate, zip(*runs, strict=True))
    known = overlaps != NO_TRUTH
    if without_truth == "skip":
        return Curves.of(overlaps[known], *(values[known] for values in errors))
    return Curves.of(overlaps, *(np.where(known | (without_truth == "half"), values, np.inf) for values in errors))


def score_run(boxes: ArrayLike, truth: np.ndarray, layout: Layout = OTB) -> Curves:
    """The curves of one run.

    Args:
        boxes: (n, 4), counted from 0, from the starting box on. NaN where the tracker gave none.
        truth: The same shape.
        layout: Whose rules hold for frames without truth: a sequence's `layout`, by default OTB's.
    """
    return pooled_curves([frame_scores(boxes, truth, layout)], layout.without_truth)
