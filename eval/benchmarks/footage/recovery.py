"""A cut to another scene and back: is the target flagged as lost, and found again somewhere else?"""

from itertools import chain, repeat
from typing import Any, NamedTuple

import cv2
import numpy as np

from sketchtrack.box import overlap
from sketchtrack.eval.benchmarks.footage.frames import images_of
from sketchtrack.eval.running.following import follow_one
from sketchtrack.sequences.datasets.layouts import PLAIN
from sketchtrack.sequences.datasets.sequence import Sequence

JUDGED = 10  # the last frames, on which a find is judged
_BEFORE, _AWAY, _AFTER = 40, 30, 30  # frames
_GRACE = 5  # the frames allowed to notice the cut
_FOUND_OVERLAP = 0.3


class Recovery(NamedTuple):
    flagged: bool
    found: bool


def try_recovery(tracker: Any, sequence: Sequence, other: Sequence) -> Recovery | None:
    """Cut to `other`'s first frame, then go on with the picture rolled sideways by a third.

    None if the sequence is too short, or the roll would cut its target in two.
    """
    cut = sequence.start + _BEFORE
    [first], [scene] = images_of(sequence, [sequence.start]), images_of(other, [other.start])
    height, width = first.shape[:2]
    truth = sequence.truth[cut + _AFTER - JUDGED : cut + _AFTER].copy()
    if len(truth) < JUDGED or not PLAIN.has_truth(truth).all():
        return None
    truth[:, 0] = (truth[:, 0] + width // 3) % width
    if (truth[:, 0] + truth[:, 2] > width).any():
        return None

    images = chain(
        images_of(sequence, range(sequence.start, cut)),
        repeat(cv2.resize(scene, (width, height)), _AWAY),
        (np.roll(image, width // 3, axis=1) for image in images_of(sequence, range(cut, cut + _AFTER))),
    )
    made = follow_one(tracker, images, sequence.box(sequence.start))
    found = is_found(holds(made.boxes[-JUDGED:], made.lost[-JUDGED:], truth))
    return Recovery(bool(made.lost[_GRACE - _AWAY - _AFTER : -_AFTER].all()), found)


def holds(boxes: np.ndarray, lost: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The frames on which a tracker is on its target, and says so."""
    return (np.nan_to_num(overlap(boxes, truth)) > _FOUND_OVERLAP) & ~lost


def is_found(held: np.ndarray) -> bool:
    return bool(held[-JUDGED:].mean() >= 0.5)
