"""Crossings: the places where two animals may have changed paths, and how unlikely their motion makes that."""

import math
from typing import NamedTuple

import numpy as np

from sketchtrack.animals.detector import Body
from sketchtrack.animals.paths import Paths
from sketchtrack.compiled import kernel, subroutine

_UNLIKELY = 14.0
_TANGLED = 1.0  # a crossing's cost


class Crossings(NamedTuple):
    """In order of frame."""

    frame: np.ndarray  # the first one after the change
    paths: np.ndarray  # (n, 2)
    span: np.ndarray  # (n, 2): the first and last frame of the encounter
    cost: np.ndarray  # the log odds against a change
    tangled: np.ndarray  # whether the two bodies could not be told apart for a while


def find_crossings(paths: Paths, body: Body, step: float) -> Crossings:
    rows = _encounters(paths.pose, paths.blob, paths.sharing, paths.begins, body, step)
    rows = rows[np.argsort(rows[:, 0], kind="stable")]
    whole = rows[:, :5].astype(int)
    tangled = (rows[:, 5] < _TANGLED) & (whole[:, 4] - whole[:, 3] >= 4)
    return Crossings(whole[:, 0], whole[:, 1:3], whole[:, 3:5], rows[:, 5], tangled)


@subroutine
def _stride(pose: np.ndarray, frame: int, path: int) -> float:
    return math.hypot(pose[frame, path, 0] - pose[frame - 1, path, 0], pose[frame, path, 1] - pose[frame - 1, path, 1])


@subroutine
def _surprise(pose: np.ndarray, frame: int, old: int, new: int, spread: float, slender: float) -> float:
    """Minus the log likelihood that the animal on path `old` is on path `new` in this frame. Its tails are heavy."""
    before, earlier, now = pose[frame - 1, old], pose[max(frame - 3, 0), old], pose[frame, new]
    dx, dy = now[0] - before[0] - 0.3 * (before[0] - earlier[0]), now[1] - before[1] - 0.3 * (before[1] - earlier[1])
    return 2 * math.log1p((dx * dx + dy * dy + (0.35 * slender * math.sin(now[2] - before[2])) ** 2) / spread**2)


@kernel
def _encounters(
    pose: np.ndarray, blob: np.ndarray, sharing: np.ndarray, begins: np.ndarray, body: Body, step: float
) -> np.ndarray:
    """Rows of frame, both paths, first and last frame, and cost: one for each run of frames that allow a change."""
    frames, count = blob.shape
    rows, found = np.empty((256, 6)), 0
    latest = np.full((count, count), -1)  # each pair's last encounter
    unseen, loose = np.zeros(count), np.empty(count, np.int64)
    slender = body.length - body.width
    for frame in range(1, frames):
        free = 0
        for path in range(count):
            unseen[path] = 0 if sharing[frame - 1, path] else unseen[path] + 1
            if begins[frame, path] or sharing[frame, path] != 1:
                loose[free], free = path, free + 1
        for one in range(free):
            for other in range(one + 1, free):
                a, b = loose[one], loose[other]
                touching = (blob[frame, a] == blob[frame, b] >= 0) or (blob[frame - 1, a] == blob[frame - 1, b] >= 0)
                if not (touching or begins[frame, a] or begins[frame, b]):
                    continue
                spread = max(step, 0.6 * body.width) if touching else step
                spread = math.hypot(spread, 0.6 * max(_stride(pose, frame, a), _stride(pose, frame, b)))
                away, toll = min(unseen[a], unseen[b]), 0.0
                if (
                    not away
                    and max(sharing[frame, a], sharing[frame, b], sharing[frame - 1, a], sharing[frame - 1, b]) > 1
                ):
                    away = max(unseen[a], unseen[b])  # one may have come out under cover of a merger
                    toll = 3.0 if away else 0.0
                spread += min(step * away, 3 * body.length)  # out of sight, they may have gone anywhere nearby
                cost = (
                    toll + _surprise(pose, frame, a, b, spread, slender) + _surprise(pose, frame, b, a, spread, slender)
                )
                cost -= _surprise(pose, frame, a, a, spread, slender) + _surprise(pose, frame, b, b, spread, slender)
                if not touching and cost > 0.6 * _UNLIKELY:
                    continue
                row = latest[a, b]
                if row < 0 or rows[row, 4] < frame - 1 or (sharing[frame - 1, a] == 1 == sharing[frame - 1, b]):
                    if found == len(rows):
                        rows = np.concatenate((rows, rows))
                    row, latest[a, b], found = found, found, found + 1
                    rows[row, 1], rows[row, 2], rows[row, 3], rows[row, 5] = a, b, frame, np.inf
                rows[row, 4] = frame
                if cost < rows[row, 5]:
                    rows[row, 0], rows[row, 5] = frame, cost
    return rows[:found][rows[:found, 5] < _UNLIKELY]
