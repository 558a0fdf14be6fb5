"""Pictures that a recording stores more than once, as a slow camera's are. They are dropped frames, not rest.

Tracking notes how much each picture differs from the one before, in a track file's `change` column. A still picture
alone proves nothing, since an animal may rest under a still camera; `repeated_frames` judges by what comes round it.
"""

import cv2
import numpy as np

from sketchtrack.frames import level_range
from sketchtrack.sequences.tracks.rows import UNMEASURED, Tracks

_SAMPLED_SIDE = 480
_CELL = 4  # samples a side, over which sensor noise averages out and a moving edge does not
_STILL = 0.33  # of the changes on both sides. Compression leaves a repeated picture a little changed.
_LEAST_MOTION = 6.0  # levels, above a codec's refreshing of noise
_MOST_STILL = 20.0
_LEAST_STEP = 0.5  # pixels. Where no target moves, a change may be a codec's keyframe, and a repeat does no harm.
_STUTTER = 2  # still frames in a row that are too few to be a rest
_LONGEST_CADENCE = 0.55  # seconds between the pictures of a camera that is only slow


class ChangeMeter:
    """Gives each picture's largest local difference from the one that it saw before, in levels out of 255."""

    def __init__(self) -> None:
        self._before: np.ndarray | None = None
        self._gain: float | None = None

    def measure(self, image: np.ndarray) -> float:
        height, width = image.shape[:2]
        stride = -(-max(height, width) // _SAMPLED_SIDE) * _CELL
        cells = max(width // stride, 1), max(height // stride, 1)
        plane = image if image.dtype in (np.uint8, np.uint16) else image.astype(np.float32, copy=False)
        sampled = cv2.resize(plane, (cells[0] * _CELL, cells[1] * _CELL), interpolation=cv2.INTER_NEAREST)
        now = cv2.resize(sampled, cells, interpolation=cv2.INTER_AREA)
        before, self._before = self._before, now
        if self._gain is None:
            low, high = level_range(image)
            self._gain = 255 / (high - low)
        if before is None or (before.shape, before.dtype) != (now.shape, now.dtype):
            return UNMEASURED
        change = cv2.norm(now, before, cv2.NORM_INF) * self._gain
        return round(min(change, 255), 2) if change >= 0 else UNMEASURED


def repeated_frames(rows: Tracks) -> np.ndarray:
    """The frames, in rising order, that only repeat the picture before. Give it the rows of all targets.

    A run of still pictures between two that changed is repeats if it is too short to be a rest, if such runs follow
    each other picture after picture, or if the targets then leap as far as they would have gone meanwhile.
    """
    frames, firsts = np.unique(rows.frame, return_index=True)
    if len(frames) < 3:
        return frames[:0]
    change, times = np.maximum.reduceat(rows.change, firsts), rows.time[firsts]
    steps = np.zeros(len(rows))
    for own in rows.indices_by_target().values():
        boxes = rows.box[own]
        steps[own[1:]] = np.linalg.norm(np.diff(boxes[:, :2] + boxes[:, 2:] / 2, axis=0), axis=1)
    has_step = np.maximum.reduceat(steps, firsts) >= _LEAST_STEP
    moved = np.flatnonzero(((change >= _LEAST_MOTION) & has_step) | (change < 0))
    moved = moved[_stands_out(change, moved)]
    lengths = np.diff(moved) - 1
    sides = np.where(change < 0, np.inf, change)
    is_still = np.zeros(len(lengths), bool)
    for run in np.flatnonzero(lengths):
        before, after = moved[run], moved[run + 1]
        level = min(_STILL * min(sides[before], sides[after]), _MOST_STILL)
        is_still[run] = change[after] >= 0 and change[before + 1 : after].max() <= level
    is_brief = is_still & (np.diff(times[moved]) <= _LONGEST_CADENCE)
    beside = np.pad(is_brief, 1)
    is_cadence = is_brief & (beside[:-2] | beside[2:])
    pictures = frames[moved]
    repeats = [
        frames[moved[run] + 1 : moved[run + 1]]
        for run in np.flatnonzero(is_still).tolist()
        if is_cadence[run] or (is_brief[run] and lengths[run] <= _STUTTER) or _leaps(rows, pictures, run)
    ]
    return np.concatenate([frames[:0], *repeats])


def _stands_out(change: np.ndarray, moved: np.ndarray) -> np.ndarray:
    """Leaves out a repeat that a codec has sharpened, which changes far less than the new pictures round it."""
    levels = np.pad(np.where(change < 0, np.inf, change)[moved], 1)
    return levels[1:-1] > np.minimum(_STILL * np.minimum(levels[:-2], levels[2:]), _MOST_STILL)


def _leaps(rows: Tracks, pictures: np.ndarray, run: int) -> bool:
    """Whether the step that ends a still run is nearer to the pace round it if the run's time counts as travel."""

    def step(at: int) -> float:
        first, second = (rows.on_frame(frame) for frame in pictures[at : at + 2])
        first, second = first[~first.lost], second[~second.lost]
        _, ones, others = np.intersect1d(first.id, second.id, return_indices=True)
        return float(np.linalg.norm(second.centre[others] - first.centre[ones], axis=1).sum())

    near = [at for at in range(max(run - 3, 0), min(run + 4, len(pictures) - 1)) if at != run]
    if not near:
        return False
    pace = np.median([step(at) / (pictures[at + 1] - pictures[at]) for at in near])
    return step(run) > max(pace * np.sqrt(pictures[run + 1] - pictures[run]), 2.5 * pace, 1.0)
