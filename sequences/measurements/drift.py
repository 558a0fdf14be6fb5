"""A picture that creeps or is nudged during a recording: measured on a few frames, so that it can be taken out."""

from collections import deque
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from sketchtrack.animals.camera import CameraWatch, largest_shift
from sketchtrack.frames import level_range
from sketchtrack.sequences.drawing.overlay import viewable
from sketchtrack.sequences.sources.source import Recording, check_same_size
from sketchtrack.sequences.tracks.rows import Tracks

_FIRST_SAMPLES, _MOST_SAMPLES = 9, 120  # frames
_TOLERANCE = 0.0015  # of the picture's longer side
_FARTHEST = 0.25
_MOST_MISSES = 3  # one or two may be a hand, or the light going off


@dataclass(frozen=True)
class Drift:
    """Where the first tracked frame's pixels are on later frames.

    Attributes:
        frames, poses: Some frames, and the 2 x 3 transform to each. Between them it changes evenly.
        shift: The furthest that the picture moves, in pixels; NaN if it changes past recognition.
        is_followed: False if the camera moves too much or too often for that to be taken out.
    """

    frames: np.ndarray
    poses: np.ndarray
    shift: float
    is_followed: bool

    @property
    def verdict(self) -> str:
        return "moves" if not self.is_followed else "drift taken out" if self.shift else "still"

    def steadied(self, frames: np.ndarray, points: np.ndarray) -> np.ndarray:
        """Points (n, 2) of these frames, in the first frame's pixels."""
        if not (self.shift and self.is_followed):
            return points
        back = np.array([cv2.invertAffineTransform(pose).ravel() for pose in self.poses])
        a, b, c, d, e, f = (np.interp(frames, self.frames, column) for column in back.T)
        return np.c_[a * points[:, 0] + b * points[:, 1] + c, d * points[:, 0] + e * points[:, 1] + f]


def measure_drift(recording: Recording, rows: Tracks) -> Drift:
    """More frames are read wherever the picture has moved between two, until its motion between them is even."""
    tracked, shape = np.unique(rows.frame), (recording.height, recording.width)
    watch, levels, poses = None, None, dict[int, np.ndarray]()

    def look(place: int, near: int | None) -> None:
        nonlocal watch, levels
        poses[place] = np.eye(2, 3) if near is None else poses[near]
        if frame := recording.frame(int(tracked[place])):
            check_same_size(recording, frame)
            levels = levels or level_range(frame.image)
            grey = cv2.cvtColor(viewable(frame.image, levels), cv2.COLOR_BGR2GRAY)
            boxes = rows.on_frame(frame.number).box
            watch = watch or CameraWatch(grey, boxes)
            poses[place] = watch.pose(grey, boxes)

    places = np.unique(np.linspace(0, len(tracked) - 1, _FIRST_SAMPLES).astype(int)).tolist()
    for before, place in zip([None, *places], places, strict=False):
        look(place, before)

    def differs(pose: np.ndarray, other: np.ndarray) -> bool:
        return largest_shift(np.eye(2, 3) + pose - other, shape) > max(_TOLERANCE * max(shape), 0.5)

    def furthest() -> float:
        return max(largest_shift(pose, shape) for pose in poses.values())

    open_ = deque((first, last) for first, last in pairwise(places) if differs(poses[first], poses[last]))
    while open_ and len(poses) < _MOST_SAMPLES and furthest() < _FARTHEST * max(shape):
        first, last = open_.popleft()
        if (middle := (first + last) // 2) > first:
            look(middle, first)
            share = (tracked[middle] - tracked[first]) / (tracked[last] - tracked[first])
            if differs(poses[middle], poses[first] + share * (poses[last] - poses[first])):
                open_ += [(first, middle), (middle, last)]
    moves = any(differs(pose, np.eye(2, 3)) for pose in poses.values())
    is_unknown = bool(watch and watch.misses >= _MOST_MISSES)
    shift, known = furthest() if moves else np.nan if is_unknown else 0.0, sorted(poses)
    return Drift(tracked[known], np.array([poses[place] for place in known]), shift, not (open_ or is_unknown))
