"""Telling which rows of a track followed something else, once a person has said that its target is not there."""

import numpy as np

from sketchtrack.offline.slips import LEAP, apart, leap_sizes
from sketchtrack.protocols import DOUBT
from sketchtrack.sequences.edits.intervals import Intervals
from sketchtrack.sequences.edits.track import Track
from sketchtrack.sequences.tracks.rows import Tracks

Size = tuple[int, int]  # of the picture

_EDGE = 0.25  # box sizes from the picture's edge, within which a target may be leaving
_LOST_FRAMES = 25  # after which a target that is tracked backwards has not entered yet


def at_edge(boxes: np.ndarray, size: Size) -> np.ndarray:
    """Which of (..., 4) boxes touch the picture's edge, or nearly."""
    room = np.minimum(boxes[..., :2], np.subtract(size, boxes[..., :2] + boxes[..., 2:]))
    return np.asarray(room.min(-1) < _EDGE * np.sqrt(boxes[..., 2] * boxes[..., 3]))


def absence_around(track: Track, frame: int, size: Size) -> range:
    """The frames on which a target is absent if it is absent on this one, at most from keyframe to keyframe.

    They begin where the track last broke off, and last to the next keyframe. The exception is a loss inside the
    picture after which the target is found in the same place: it was only hidden.
    """
    reach = track.reach(frame)
    rows = track.rows(range(max(reach.start - 1, 0), reach.stop))
    here = int(np.searchsorted(rows.frame, frame))
    if here == len(rows) or rows.frame[here] != frame or rows.keyframe[here]:
        return range(frame, reach.stop)
    breaks = [each for each in _breaks(rows) if each.start <= here]
    exits = [each for each in breaks if at_edge(rows.box[max(each.start - 1, 0)], size) and _moves_on(rows, each)]
    first = here
    if rows.lost[here]:
        first = breaks[-1].start
        if not (exits or _moves_on(rows, breaks[-1]) or at_edge(rows.box[max(first - 1, 0)], size)):
            return range(max(int(rows.frame[first]), reach.start), int(rows.frame[breaks[-1].stop]))
    elif not at_edge(rows.box[here], size):
        first = next((each.start for each in reversed(breaks) if _moves_on(rows, each)), here)
    else:  # it has been left at the edge, since the tracker began to doubt it
        is_left = at_edge(rows.box[:here], size) & (rows.lost[:here] | (rows.confidence[:here] < DOUBT))
        first, exits = int(np.flatnonzero(~is_left).max(initial=-1)) + 1, []
    if exits:
        first = min(first, exits[-1].start)
    return range(max(int(rows.frame[first]), reach.start), reach.stop)


def entry_frame(track: Track, reached: int, size: Size) -> int | None:
    """The frame on which a target first shows, if tracking it backwards has passed that by frame `reached`."""
    rows = track.rows(range(reached, reached + _LOST_FRAMES + 2))[::-1]
    if not (breaks := _breaks(rows)) or not breaks[-1].start or breaks[-1].stop < len(rows) - 1:
        return None
    last = breaks[-1]
    has_left = at_edge(rows.box[last.start - 1], size) or len(last) >= _LOST_FRAMES or not reached
    if has_left if last.stop == len(rows) else _moves_on(rows, last):
        return int(rows.frame[last.start - 1])
    return None


def _breaks(rows: Tracks) -> list[range]:
    """By index, each run of lost rows, and as an empty run, each leap."""
    losses = list(Intervals.of_frames(np.flatnonzero(rows.lost)))
    is_leap = (leap_sizes(rows.box) > LEAP) & ~rows.lost & ~np.roll(rows.lost, 1) & ~rows.keyframe
    return sorted([*losses, *(range(at, at) for at in np.flatnonzero(is_leap).tolist())], key=lambda run: run.start)


def _moves_on(rows: Tracks, gap: range) -> bool:
    """Whether the track goes on somewhere else after a break, or not at all."""
    return not gap or gap.stop == len(rows) or bool(apart(rows.box[max(gap.start - 1, 0)], rows.box[gap.stop]) > 1)
