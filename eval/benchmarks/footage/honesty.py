"""Whether a tracker knows when it is wrong."""

from typing import NamedTuple

import numpy as np

from sketchtrack.eval.report.printout import decimals

ON_TARGET, OFF_TARGET = 0.5, 0.1  # overlaps; the frames between them count as neither
SURE = 0.9  # confidence
_BINS = 10


class Honesty(NamedTuple):
    """Each is NaN if there is no frame to judge it by."""

    auroc: float  # the chance that a frame on target has more confidence than one off it; ties count half
    caught: float  # the share of frames off target that are flagged as lost
    false_lost: float  # the same share of frames on target
    sure_but_off: float  # the share of frames off target that have a confidence over SURE

    @classmethod
    def of(cls, overlaps: np.ndarray, confidences: np.ndarray, lost: np.ndarray) -> "Honesty":
        on, off = overlaps > ON_TARGET, overlaps < OFF_TARGET
        wrong = np.sort(confidences[off])
        beaten = (wrong.searchsorted(confidences[on], "left") + wrong.searchsorted(confidences[on], "right")) / 2
        auroc = _mean(beaten) / len(wrong) if len(wrong) else np.nan
        return cls(auroc, _mean(lost[off]), _mean(lost[on]), _mean(wrong > SURE))


class Reliability(NamedTuple):
    """For each tenth of the confidence scale that has frames. A box that is only partly on target counts as off."""

    confidence: np.ndarray  # its mean
    on_target: np.ndarray  # the share of its frames
    frames: np.ndarray

    @classmethod
    def of(cls, overlaps: np.ndarray, confidences: np.ndarray) -> "Reliability":
        bins = (confidences * _BINS).astype(int).clip(0, _BINS - 1)
        counts = np.bincount(bins)
        sums = [np.bincount(bins, values)[counts > 0] for values in (confidences, overlaps > ON_TARGET)]
        return cls(sums[0] / counts[counts > 0], sums[1] / counts[counts > 0], counts[counts > 0])

    @property
    def error(self) -> float:
        """The expected calibration error: how far confidence is from the share on target, in the mean frame."""
        return float(np.abs(self.confidence - self.on_target) @ self.frames / (self.frames.sum() or np.nan))


def honesty_cells(overlaps: np.ndarray, confidences: np.ndarray, lost: np.ndarray) -> dict[str, str]:
    """For a table, by their heads."""
    figures = (*Honesty.of(overlaps, confidences, lost), Reliability.of(overlaps, confidences).error)
    heads = ("AUROC", "caught", "false lost", "sure but off", "calibration error")
    return dict(zip(heads, map(decimals, figures), strict=True))


def _mean(values: np.ndarray) -> float:
    return float(values.mean()) if len(values) else np.nan
