"""A track file as starting boxes: what a person said in it, without what the tracker made of that."""

from pathlib import Path

import numpy as np

from sketchtrack.sequences.tracks.rows import StartingBox, Tracks
from sketchtrack.sequences.tracks.stored import StoredTracks

_DAMAGED_FRAMES = 5  # a gap of fewer in all of a recording's tracks at once is taken for frames that were not read


def starts_in_track_file(path: Path) -> list[StartingBox]:
    """Its keyframes, each with the label of its target and the frame after which that ends or is absent."""
    stored = StoredTracks.of(path)
    rows, info = stored.rows, stored.info
    frames, planned = np.unique(rows.frame), info.starts if info else []
    starts = []
    for target, track in rows.by_target():
        if not track.keyframe.any():  # a detector's
            continue
        for run in _presences(track, frames, is_live=bool(info and not info.fingerprint)):
            last: int | None = (end := int(run.frame[-1]))
            if end == frames[-1]:  # the file may end only because its run was stopped
                last = next((start.last for start in planned[::-1] if start.id == target and start.frame <= end), None)
                last = None if last is None else max(last, end)
            given = run.keyframe.copy()
            given[np.argmax(~run.lost)] |= not given.any()  # it came back without a box of its own
            starts += [StartingBox(row.frame, target, row.box, last) for row in run[given]]
    starts += [start for start in planned if start.frame > frames[-1]]
    labels = info.labels if info else {}
    return [start._replace(label=labels.get(start.id)) for start in sorted(starts, key=lambda start: start[:2])]


def _presences(track: Tracks, frames: np.ndarray, is_live: bool) -> list[Tracks]:
    """The track split at its absences. A gap that every target has may instead be frames that were dropped."""
    steps = np.diff(track.frame)
    others_have_rows = np.diff(np.searchsorted(frames, track.frame)) > 1
    is_absence = (steps > 1) & (others_have_rows | track.keyframe[1:] | ((steps > _DAMAGED_FRAMES) & (not is_live)))
    return [Tracks(records) for records in np.split(track.records, np.flatnonzero(is_absence) + 1)]
