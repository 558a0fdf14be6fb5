"""The frames that are most worth a person's look."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from sketchtrack.sequences.edits.track import State, Track

_SAME_DOUBT_FRAMES = 5  # unsure frames this near each other are one doubt

_found: WeakKeyDictionary[Track, list["Doubt"]] = WeakKeyDictionary()


class Doubt(NamedTuple):
    """A run of doubtful or lost frames of one target."""

    target: int
    start: int
    frame: int  # the first that is lost, or else the least confident
    frames: int  # how many are doubtful or lost
    confidence: float
    lost: bool
    weight: float  # the sum of 1 - confidence: about how many boxes are wrong


def doubts_of(track: Track) -> list[Doubt]:
    """Each run of doubtful or lost frames in order, or if there is none, the least confident frame with `frames` 0."""
    if track not in _found:
        _found[track] = _find(track)
    return _found[track]


def _find(track: Track) -> list[Doubt]:
    rows = track.rows()
    first = int(rows.frame[0])
    states, levels = track.states(range(first, int(rows.frame[-1]) + 1))
    unsure = np.flatnonzero((states == State.DOUBTFUL) | (states == State.LOST))
    if not len(unsure):
        at = int(np.where(states == State.SURE, levels, np.inf).argmin())
        lone = Doubt(track.id, first + at, first + at, 0, float(levels[at]), False, 0.0)
        return [lone] if states[at] == State.SURE else []
    doubts = []
    for run in np.split(unsure, np.flatnonzero(np.diff(unsure) > _SAME_DOUBT_FRAMES) + 1):
        lost = run[states[run] == State.LOST]
        at, weight = int(lost[0] if len(lost) else run[levels[run].argmin()]), float((1 - levels[run]).sum())
        is_lost = bool(len(lost))
        doubts.append(Doubt(track.id, first + int(run[0]), first + at, len(run), float(levels[at]), is_lost, weight))
    return doubts
