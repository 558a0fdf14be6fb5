"""Whether a tracker knows when it is wrong."""

from typing import NamedTuple

import numpy as np

ON_TARGET, OFF_TARGET = 0.5, 0.1  # overlaps; the frames between them count as neither
SURE = 0.9  # confidence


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


def _mean(values: np.ndarray) -> float:
    return float(values.mean()) if len(values) else np.nan
