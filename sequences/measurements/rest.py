"""Movement that gets nowhere: a box that only changes its size, an animal that grooms, a person who sways."""

import math

import numpy as np

from sketchtrack.compiled import kernel, subroutine

_PLACE = 0.3  # of the body's length: the width of what counts as one place
_TO_AND_FRO = 2.5  # times the width of the ground that it covers
_RESIZED = 0.25  # of how far a box's centre went, which its slower edge must go too
_SWAY_OF_USUAL_SPEED = 0.15
_SWAY_SIZES_A_SECOND = 0.2


def runs_of(flags: np.ndarray) -> np.ndarray:
    """(n, 2): the start and stop of each run of True."""
    return np.flatnonzero(np.diff(np.r_[False, flags, False])).reshape(-1, 2)


def only_resizes(boxes: np.ndarray, moving: np.ndarray) -> np.ndarray:
    """Which of the n - 1 steps are in a bout in which the box's centre moves, but one of its edges stays behind."""
    resizes = np.zeros_like(moving)
    for start, stop in runs_of(moving).tolist():
        near = boxes[start : stop + 1, :2] - boxes[start, :2]
        far = near + boxes[start : stop + 1, 2:] - boxes[start, 2:]
        both = np.where(near * far > 0, np.minimum(np.abs(near), np.abs(far)), 0)
        resizes[start:stop] = np.hypot(*both.T).max() < _RESIZED * np.hypot(*(near + far).T).max() / 2
    return resizes


@kernel
def stays_in_place(path: np.ndarray, lengths: np.ndarray, body_length: float) -> np.ndarray:
    """Which of the n - 1 steps only go to and fro within one place. The way in and the way out are not among them."""
    staying, first = np.zeros(len(lengths), np.bool_), 0
    while first < len(lengths):
        left = right = path[first, 0]
        top = bottom = path[first, 1]
        last, walked, width = first, 0.0, 0.0
        while last < len(lengths):
            x, y = path[last + 1, 0], path[last + 1, 1]
            left, right, top, bottom = min(left, x), max(right, x), min(top, y), max(bottom, y)
            if math.hypot(right - left, bottom - top) > _PLACE * body_length:
                break
            last, walked, width = last + 1, walked + lengths[last], math.hypot(right - left, bottom - top)
        if walked <= _TO_AND_FRO * width:
            first += max((last - first) // 3, 1)
            continue
        start, stop = first, last
        came, leaves = first > 0 and lengths[first - 1] > 0 and not staying[first - 1], last < len(lengths)
        while came and start < stop and _apart(path, first, start + 1) > _apart(path, first, start):
            start += 1
        while leaves and start < stop and _apart(path, last + 1, stop - 1) > _apart(path, last + 1, stop):
            stop -= 1
        for step in range(start, stop):
            staying[step] = True
        first = last
    return staying


@subroutine
def _apart(path: np.ndarray, one: int, other: int) -> float:
    return math.hypot(path[one, 0] - path[other, 0], path[one, 1] - path[other, 1])


def is_sway(steps: np.ndarray, seconds: np.ndarray, size: float) -> np.ndarray:
    """Which steps, in pixels, are slow both for this target and for its size, as when a person stands and shifts."""
    speeds = steps / seconds.clip(np.finfo(np.float32).eps)
    order = np.argsort(speeds)
    usual = speeds[order[np.searchsorted(steps[order].cumsum(), steps.sum() / 2)]]  # half the way is covered faster
    return speeds < min(_SWAY_OF_USUAL_SPEED * usual, _SWAY_SIZES_A_SECOND * size)
