"""The stretches that are most worth a person's look, ranked by the wrong boxes that a look is likely to mend."""

import threading
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from sketchtrack.box import overlap
from sketchtrack.offline.slips import LEAP, leap_sizes
from sketchtrack.protocols import DOUBT
from sketchtrack.sequences.edits.store import Snapshot
from sketchtrack.sequences.edits.strays import Size, at_edge
from sketchtrack.sequences.edits.track import PAGE_FRAMES, Page, State, Track
from sketchtrack.sequences.tracks.rows import RECORD, Tracks

Cause = Literal["shared", "leap", "lost", "contact", "doubt", "unchecked"]

_JOINED = 5  # signs this many frames apart are one stretch
_CONTACT, _SHARED = 0.15, 0.6  # overlaps of two targets' boxes
_SHARED_FRAMES = 8  # longer than two targets take to pass each other
_CLEAR = 3  # frames after a stretch, by which it shows who is who
_INTO_LOSS = 10  # frames
_HORIZON = 300  # frames; a slip is seldom the last word for longer
# The chance that a track leaves its target in a stretch of each kind, and on any frame with no sign.
_SLIP: dict[Cause, float] = {"shared": 0.5, "leap": 0.6, "lost": 0.5, "contact": 0.15, "doubt": 0.15}
_DRIFT = 0.001
_IF_SURE = 0.3  # times that chance, where the tracker was never in doubt
_FEW = 5  # wrong boxes; a stretch that may hold more is looked into, and not past
_LEAST_WEIGHT = 0.3
_MOST_ALSO, _MOST_JOINED = 3, 200  # targets that one look takes along; and the stretches that are searched for them


class Doubt(NamedTuple):
    """A stretch of one target's track."""

    target: int
    start: int
    stop: int
    frame: int  # the one to look at
    cause: Cause
    other: int | None  # the target that it touches
    weight: float  # about how many wrong boxes a look mends
    also: tuple[int, ...] = ()  # targets with a stretch that the same look settles


class _Touches(NamedTuple):
    """For each row of a target, its greatest overlap with another's box, and whose that is."""

    overlaps: np.ndarray
    others: np.ndarray


class Review:
    """Keeps what it has worked out for each page, so that an edit to a long recording costs only what it changed."""

    def __init__(self, size: Size) -> None:
        self._size = size
        self._pages: dict[int, tuple[dict[int, Page], dict[int, _Touches]]] = {}
        self._lock = threading.Lock()

    def doubts(self, now: Snapshot) -> list[Doubt]:
        """Of all targets that are not locked, the weightiest first. What has been looked at is left out."""
        with self._lock:
            self._update(now)
            found: list[Doubt] = []
            for track in now.tracks.values():
                if not track.locked:
                    parts = [self._pages[index][1][track.id] for index in sorted(track.pages)]
                    found += _of_track(track, _Touches(*map(np.concatenate, zip(*parts, strict=True))), self._size)
        found = sorted((doubt for doubt in found if doubt.weight >= _LEAST_WEIGHT), key=_rank)
        return sorted(_joined(found[:_MOST_JOINED]), key=_rank) + found[_MOST_JOINED:]

    def _update(self, now: Snapshot) -> None:
        pages: dict[int, dict[int, Page]] = {}
        for track in now.tracks.values():
            for index, page in track.pages.items():
                pages.setdefault(index, {})[track.id] = page
        known = self._pages
        self._pages = {
            index: known[index] if index in known and known[index][0] == own else (own, _touches(own))
            for index, own in pages.items()
        }


def starts_of_doubts(track: Track) -> list[int]:
    """The first frame of each run of frames in doubt."""
    states, _ = track.states(range((max(track.pages) + 1) * PAGE_FRAMES))
    return [int(run[0]) for run in _runs((states == State.DOUBTFUL) | (states == State.LOST))]


def _rank(doubt: Doubt) -> tuple[float, int, int]:
    return -doubt.weight, doubt.start, doubt.target


def _joined(doubts: list[Doubt]) -> Iterator[Doubt]:
    """Stretches of different targets that are best seen at about the same frame are one look."""
    while doubts:
        first, *rest = doubts
        near: dict[int, Doubt] = {}
        for each in rest:
            reach = max(_CLEAR, (each.stop - each.start) // 3)
            is_near = abs(each.frame - first.frame) <= reach and each.start <= first.frame < each.stop + _CLEAR
            if is_near and each.target != first.target and len(near) < _MOST_ALSO:
                near.setdefault(each.target, each)
        yield first._replace(also=tuple(near), weight=first.weight + sum(each.weight for each in near.values()))
        doubts = [each for each in rest if near.get(each.target) is not each]


def _touches(pages: dict[int, Page]) -> dict[int, _Touches]:
    boxes, places, ids = np.zeros((len(pages), PAGE_FRAMES, 4)), [], np.array(list(pages))
    for own, page in zip(boxes, pages.values(), strict=True):
        rows = np.frombuffer(page, RECORD)
        places.append(rows["frame"] % PAGE_FRAMES)
        own[places[-1]] = rows["box"] * ~rows["lost"][:, None]
    low = np.where(boxes[..., 2:] > 0, boxes[..., :2], np.inf).min(1)
    high = (boxes[..., :2] + boxes[..., 2:]).max(1)
    is_near = np.triu((low[:, None] < high).all(-1) & (high[:, None] > low).all(-1), 1)
    most, others = np.zeros(boxes.shape[:2]), np.zeros(boxes.shape[:2], int)
    ones, twos = np.nonzero(is_near)
    for one, two, shared in zip(ones, twos, overlap(boxes[ones], boxes[twos]), strict=True):
        for index, other in ((one, two), (two, one)):
            others[index, shared > most[index]] = ids[other]
            np.maximum(most[index], shared, out=most[index])
    return {target: _Touches(most[i, places[i]], others[i, places[i]]) for i, target in enumerate(pages)}


def _of_track(track: Track, touches: _Touches, size: Size) -> Iterator[Doubt]:
    rows = track.rows()
    is_tracked = np.ones(len(rows), bool)
    for waiting in track.pending:
        is_tracked[slice(*np.searchsorted(rows.frame, (waiting.start, min(waiting.stop, int(rows.frame[-1]) + 1))))] = (
            False
        )
    leaps = (leap_sizes(rows.box) > LEAP) & ~rows.lost & np.roll(is_tracked, 1)
    leaps[np.searchsorted(rows.frame, [run.start for run in track.present]).clip(0, len(rows) - 1)] = True
    leaps &= ~rows.keyframe & (rows.frame > min(track.keyframes, default=rows.frame[0]))
    has_sign = (leaps | rows.lost | (rows.confidence < DOUBT) | (touches.overlaps > _CONTACT)) & is_tracked
    is_seen = rows.keyframe | np.isin(rows.frame, track.looks)
    # A person has vouched for the track at these rows, so a slip before one was over by then.
    anchors = np.flatnonzero(is_seen)
    shown = np.r_[0, np.cumsum(~rows.lost & is_tracked)]
    runs = _runs(has_sign & ~rows.keyframe, np.flatnonzero(rows.keyframe))
    darts = sum(leaps[run].any() for run in runs)  # a target that often leaps moves that way
    for run in runs:
        first, stop = int(run[0]), int(run[-1]) + 1
        if np.isin(rows.frame[first : stop + _CLEAR], track.looks).any():
            continue
        cause, other = _cause(rows[first:stop], leaps[first:stop], touches, slice(first, stop))
        wrong = np.where(rows.lost[first:stop], 0.5, 1 - rows.confidence[first:stop])
        wrong = np.maximum(wrong, 0.5 * (touches.overlaps[first:stop] > _SHARED) * (cause == "shared"))
        if cause == "lost" and at_edge(rows.box[max(first - 1, 0)], size):  # it has left, and is known to have
            wrong = wrong * np.where(rows.lost[first:stop], 0.005, 1)
        is_open = not (anchors >= stop).any()
        after = min(shown[-1] - shown[stop], _HORIZON) * is_open
        slip = _SLIP[cause] / (darts if cause == "leap" else 1)
        if cause != "shared" and wrong.max() < 1 - DOUBT:
            slip *= _IF_SURE**2 if track.found else _IF_SURE  # "Find animals" has weighed the whole video
        weight = float(wrong[:_HORIZON].sum() + slip * after)
        if min(slip * after, _FEW) > wrong.sum():
            at = min(stop + _CLEAR - 1, len(rows) - 1)
        else:  # a slip lasts, so with nothing to end it, a later frame is likelier to show it
            share = np.cumsum(wrong[:_HORIZON])
            at = first + int(np.searchsorted(share, share[-1] * (0.6 if is_open else 0.5)))
        if cause == "lost" and stop == len(rows):  # it may soon have gone for good, and a late look would miss it
            at = min(at, first + int(rows.lost[first:stop].argmax()) + _INTO_LOSS)
        frames = rows.frame[[first, stop - 1, at]].tolist()
        yield Doubt(track.id, frames[0], frames[1] + 1, frames[2], cause, other, weight)
    for first, stop in pairwise([*anchors.tolist(), len(rows)]):
        count = min(int(shown[stop] - shown[first]), _HORIZON)
        weight = _DRIFT * count**2 / (2 if stop == len(rows) else 16)
        if weight >= 1 and not has_sign[first:stop].any():
            at = stop - 1 if stop == len(rows) else (first + stop) // 2
            frames = rows.frame[[first, stop - 1, at]].tolist()
            if is_tracked[at]:
                yield Doubt(track.id, frames[0] + 1, frames[1] + 1, frames[2], "unchecked", None, weight)


def _cause(rows: Tracks, leaps: np.ndarray, touches: _Touches, part: slice) -> tuple[Cause, int | None]:
    overlaps = touches.overlaps[part]
    other = int(touches.others[part][overlaps.argmax()])
    if (overlaps > _SHARED).sum() >= _SHARED_FRAMES:
        return "shared", other
    if rows.lost.any():
        return "lost", None
    if leaps.any():
        return "leap", None
    return ("contact", other) if overlaps.max() > _CONTACT else ("doubt", None)


def _runs(mask: np.ndarray, cuts: np.ndarray | None = None) -> list[np.ndarray]:
    """The indices that are set, parted at long gaps and at each of `cuts`."""
    found = np.flatnonzero(mask)
    is_new = np.diff(found) > _JOINED
    if cuts is not None:
        is_new |= np.diff(np.searchsorted(cuts, found)) > 0
    return np.split(found, np.flatnonzero(is_new) + 1) if len(found) else []
