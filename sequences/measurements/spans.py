"""Which of a target's rows can be measured as one path, and the gaps between those spans."""

from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sketchtrack.box import overlap
from sketchtrack.sequences.sources.images import TIFF_SUFFIXES
from sketchtrack.sequences.sources.source import DEFAULT_FPS
from sketchtrack.sequences.tracks.repeats import repeated_frames
from sketchtrack.sequences.tracks.rows import Tracks
from sketchtrack.sequences.tracks.stored import StoredTracks

_DROPPED_SECONDS = 0.2  # missing frames are taken as dropped, and not as an absence, up to this long,
_DROPPED_STEPS = 2.0  # or up to this many usual steps,
_MOST_DROPPED_FRAMES = 300  # but never beyond this many
_REPEATED_SECONDS = 0.6  # a picture that stands for longer is a freeze, and not a slow camera's
_OUTAGE_STEPS, _OUTAGE_SECONDS = 10.0, 1.0  # a step in time past both is an outage, though no frame is missing
_CORRECTION_STEPS = 3.0  # a keyframe off the last box, and this many of the last steps away, is a correction


class Gap(NamedTuple):
    """A stretch that no measurement includes."""

    first_frame: int  # the frames before and after it, or its own at either end of the track
    last_frame: int
    start: float
    end: float
    cause: str  # lost, absent, dropped, off the floor, or correction


class TrackClock:
    """What a track file's frames and times stand for."""

    def __init__(self, stored: StoredTracks) -> None:
        self.unit = "s" if stored.has_known_rate else "frame"
        self.second = 1.0 if stored.has_known_rate else DEFAULT_FPS  # in that unit, for the method's own spans of time
        self.captured = stored.captured
        self._tracked, self._repeats = np.unique(stored.rows.frame), repeated_frames(stored.rows)
        # A microscope's planes may be as uneven in time as their owner likes.
        self._is_even = not (stored.info and Path(stored.info.source).suffix.lower() in TIFF_SUFFIXES)

    def fresh(self, rows: Tracks) -> Tracks:
        """Without the rows of repeated pictures, and in frames if no rate is known."""
        repeated = np.isin(rows.frame, self._repeats)
        rows = rows[~repeated | repeated.all()]
        if self.unit == "frame":
            rows.time[:] = self.captured(rows.frame)
        return rows

    def dropped(self, frames: np.ndarray) -> np.ndarray:
        """The pictures known to be repeated or missing between each of these frames and the next."""
        return np.diff(np.searchsorted(self._repeats, frames)) + np.diff(self.captured(frames) - frames)

    def bridges(self, rows: Tracks) -> np.ndarray:
        """Whether so little is missing between each row and the next that the path can be taken as known."""
        steps, intervals = np.diff(self.captured(rows.frame)), np.diff(rows.time)
        repeats = np.diff(np.searchsorted(self._repeats, rows.frame))
        longest = np.where(repeats > 0, _REPEATED_SECONDS, _DROPPED_SECONDS) * self.second
        brief = (intervals <= longest) | (steps <= _DROPPED_STEPS * np.median(steps))
        others_have_rows = np.diff(np.searchsorted(self._tracked, rows.frame)) > 1 + repeats
        outage = self._is_even & (intervals > max(_OUTAGE_STEPS * np.median(intervals), _OUTAGE_SECONDS * self.second))
        return ~outage & ((steps == 1) | (brief & ~others_have_rows & (steps <= _MOST_DROPPED_FRAMES)))


def spans_seen(rows: Tracks, seen: np.ndarray, clock: TrackClock) -> list[slice]:
    """The runs of rows between which nothing is unknown."""
    joined = seen[:-1] & seen[1:]
    if len(joined):
        joined &= clock.bridges(rows) & ~_corrections(rows)
    firsts, lasts = np.flatnonzero(seen & ~np.r_[False, joined]), np.flatnonzero(seen & ~np.r_[joined, False])
    return [slice(first, last + 1) for first, last in zip(firsts.tolist(), lasts.tolist(), strict=True)]


def gaps_between(rows: Tracks, spans: list[slice], clock: TrackClock) -> list[Gap]:
    gaps, corrections, dropped = [], _corrections(rows), clock.dropped(rows.frame)
    for before, after in pairwise([slice(0, 0), *spans, slice(len(rows), len(rows))]):
        first, last, unseen = max(before.stop - 1, 0), min(after.start, len(rows) - 1), slice(before.stop, after.start)
        if unseen.start < unseen.stop:
            cause = "lost" if rows.lost[unseen].any() else "off the floor"
        elif first >= last:
            continue
        elif rows.frame[last] - rows.frame[first] > 1 + dropped[first]:
            cause = "absent"
        else:
            cause = "correction" if corrections[first] else "dropped"
        frames, times = rows.frame[[first, last]].tolist(), rows.time[[first, last]].tolist()
        gaps.append(Gap(frames[0], frames[1], times[0], times[1], cause))
    return gaps


def _corrections(rows: Tracks) -> np.ndarray:
    lengths = np.hypot(*np.diff(rows.centre, axis=0).T)
    leaps = (overlap(rows.box[:-1], rows.box[1:]) == 0) & (lengths > _CORRECTION_STEPS * np.r_[np.inf, lengths][:-1])
    return leaps & rows.keyframe[1:] & ~rows.keyframe[:-1]
