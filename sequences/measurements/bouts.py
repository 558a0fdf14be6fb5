"""A target's time, cut into bouts of movement and rest, or into bins of one length."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sketchtrack.sequences.measurements.kinematics import Kinematics

MAX_BINS = 100_000


class Bout(NamedTuple):
    state: str  # moving or resting
    first_frame: int
    last_frame: int
    start: float
    end: float
    distance: float
    max_speed: float


def bouts_of(target: Kinematics) -> Iterator[Bout]:
    """In order. A gap ends a bout."""
    changes = np.diff(target.moving, prepend=target.moving[:1]) | target.starts_span
    for first, stop in pairwise([*np.flatnonzero(changes).tolist(), len(changes)]):
        ends = [first - (not target.starts_span[first]), stop - 1]  # an entry's step leads up to it
        if ends[0] < ends[1]:
            state = "moving" if target.moving[first] else "resting"
            totals = float(target.step[first:stop].sum()), float(target.speed[first:stop].max())
            yield Bout._make((state, *target.frame[ends].tolist(), *target.time[ends].tolist(), *totals))


def bin_edges(targets: list[Kinematics], length: float) -> np.ndarray:
    """Multiples of `length` from the recording's start, round all the targets' times."""
    times = [time for target in targets for time in target.extent]
    first, last = np.floor(min(times) / length), np.ceil(max(times) / length)
    if last - first > MAX_BINS:
        raise ValueError(f"--bin {length:g} makes {last - first:.0f} bins, past the limit of {MAX_BINS}")
    return np.arange(first, max(last, first + 1) + 1) * length


def in_bins(starts: np.ndarray, ends: np.ndarray, amounts: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Each bin's share of amounts that are spread evenly over stretches of time, which are in order and apart."""
    if not len(amounts):
        return np.zeros(len(edges) - 1)
    totals = np.cumsum(amounts)
    return np.diff(np.interp(edges, np.c_[starts, ends].ravel(), np.c_[totals - amounts, totals].ravel()))


def time_in_bins(stretches: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Of (n, 2) starts and ends."""
    starts, ends = stretches.T
    return in_bins(starts, ends, ends - starts, edges)


def steps_in_bins(target: Kinematics, amounts: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """`in_bins` for amounts that belong to the step up to each entry."""
    return in_bins(np.where(target.starts_span, target.time, np.roll(target.time, 1)), target.time, amounts, edges)
