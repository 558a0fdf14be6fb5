"""One unbroken path for each animal, by motion alone. Who is on which path is settled later, in identity.py."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from sketchtrack.animals.occupancy import Occupancy
from sketchtrack.animals.scan import AXIS, BOTTOM, LEFT, LENGTH, RIGHT, SKEW, TOP, WIDTH, Scan, X, Y
from sketchtrack.animals.tracklets import Tracklets
from sketchtrack.compiled import kernel
from sketchtrack.foreground.blobs import ellipse_of

_ROUNDS = 6  # of fitting ellipses to a merged blob, on each frame
_MOMENTUM = 0.75


@dataclass(frozen=True)
class Paths:
    """Arrays of (frames, paths). While an animal is hidden, its path waits where it was last seen."""

    pose: np.ndarray  # x, y, and the heading in radians
    blob: np.ndarray  # the scan's row, or -1 while hidden
    sharing: np.ndarray  # the animals in that blob
    begins: np.ndarray  # whether a tracklet begins there
    lone: np.ndarray  # rows of a tracklet that holds one animal, and its path


def follow_paths(scan: Scan, tracklets: Tracklets, occupancy: Occupancy, count: int) -> Paths:
    table, shape, body = scan.table, (scan.length, count), scan.body
    pose, blob = np.zeros((*shape, 3), np.float32), np.full(shape, -1, np.int32)
    sharing, begins = np.zeros(shape, np.uint8), np.zeros(shape, bool)
    # x, y, axis, length, width, and the velocity
    state = np.tile([np.nan, np.nan, 0, body.length, body.width, 0, 0], (count, 1))
    hidden_since, arriving, lone = dict.fromkeys(range(count), 0), dict[int, list[int]](), []
    move_bounds = np.searchsorted(occupancy.moves[:, 0], np.arange(len(tracklets) + 1)).tolist()
    points = scan.points.arrays()
    for tracklet in np.flatnonzero(occupancy.animals).tolist():
        rows = tracklets.blobs[tracklets.bounds[tracklet] : tracklets.bounds[tracklet + 1]]
        first, stop = int(tracklets.first[tracklet]), int(tracklets.last[tracklet]) + 1
        paths = arriving.pop(tracklet, [])
        for _ in range(occupancy.animals[tracklet] - len(paths)):
            waiting = [path for path, since in hidden_since.items() if since <= first]
            away = np.hypot(*(state[waiting, :2] - table[rows[0], :2]).T)
            paths.append(waiting[np.nan_to_num(away, nan=2 * body.length).argmin()])
            del hidden_since[paths[-1]]
            state[paths[-1], :2], state[paths[-1], 5:] = np.nan, 0
        _follow(table, rows, np.array(paths), first, *points, state, pose, blob, sharing)
        begins[first, paths] = True
        if len(paths) == 1:
            lone.append((tracklet, paths[0]))
        onward = occupancy.moves[move_bounds[tracklet] : move_bounds[tracklet + 1], 1]
        chosen = [0] * len(onward)
        if len(paths) > 1 and len(onward):
            seats = table[tracklets.blobs[tracklets.bounds[onward]]]
            chosen = linear_sum_assignment(_exit_costs(state[paths], seats, occupancy.animals[onward]))[1].tolist()
        for following, index in zip(onward.tolist(), chosen, strict=True):
            arriving.setdefault(following, []).append(paths[index])
        hidden_since |= {path: stop for index, path in enumerate(paths) if index not in chosen}
    for path in range(count):
        seen = blob[:, path] >= 0
        latest = np.maximum.accumulate(np.where(seen, np.arange(len(seen)), seen.argmax()))
        pose[:, path] = pose[latest, path]
    _point_forwards(table, pose, blob, sharing, body.length)
    return Paths(pose, blob, sharing, begins, np.array(lone, int).reshape(-1, 2))


def _exit_costs(states: np.ndarray, seats: np.ndarray, animals: np.ndarray) -> np.ndarray:
    """(seats, paths): squared distances of the bodies' ends."""
    offsets = seats[:, None, :2] - (states[:, :2] + _MOMENTUM * states[:, 5:])
    turned = np.sin(seats[:, None, AXIS] - states[:, 2]) * (states[:, 3] - states[:, 4]) * (animals == 1)[:, None]
    return ((offsets**2).sum(-1) + (0.35 * turned) ** 2) / animals[:, None]


@kernel
def _follow(
    table: np.ndarray,
    rows: np.ndarray,
    paths: np.ndarray,
    first: int,
    spread: np.ndarray,
    bounds: np.ndarray,
    points: np.ndarray,
    state: np.ndarray,
    pose: np.ndarray,
    blob: np.ndarray,
    sharing: np.ndarray,
) -> None:
    """Carry the paths' `state` through one tracklet, and note it for each frame."""
    for step, row in enumerate(rows):
        seen, before = table[row], np.empty((len(paths), 2))
        for index, path in enumerate(paths):
            own = state[path]
            if np.isnan(own[0]):  # they start side by side
                aside = ((index + 0.5) / len(paths) - 0.5) * 0.5
                own[0] = seen[X] + aside * (seen[LENGTH] * math.cos(seen[AXIS]) - seen[WIDTH] * math.sin(seen[AXIS]))
                own[1] = seen[Y] + aside * (seen[LENGTH] * math.sin(seen[AXIS]) + seen[WIDTH] * math.cos(seen[AXIS]))
                own[2] = seen[AXIS]
            before[index, 0], before[index, 1] = own[0], own[1]
            own[0], own[1] = own[0] + _MOMENTUM * own[5], own[1] + _MOMENTUM * own[6]
        place = np.searchsorted(spread, row)
        if len(paths) == 1:
            own = state[paths[0]]
            own[0], own[1], own[2] = seen[X], seen[Y], seen[AXIS]
            own[3], own[4] = own[3] + 0.1 * (seen[LENGTH] - own[3]), own[4] + 0.1 * (seen[WIDTH] - own[4])
        elif place < len(spread) and spread[place] == row:
            _fit_bodies(seen, points[bounds[place] : bounds[place + 1]], paths, state)
        else:  # no larger than one animal: they lie on top of each other
            for path in paths:
                own = state[path]
                own[0], own[1] = own[0] + 0.6 * (seen[X] - own[0]), own[1] + 0.6 * (seen[Y] - own[1])
        for index, path in enumerate(paths):
            own, rate = state[path], 0.7 if len(paths) == 1 else 0.3
            for axis in range(2):
                own[5 + axis] += rate * (own[axis] - before[index, axis] - own[5 + axis])
            for column in range(3):
                pose[first + step, path, column] = own[column]
            blob[first + step, path], sharing[first + step, path] = row, min(len(paths), 255)


@kernel
def _fit_bodies(blob: np.ndarray, points: np.ndarray, paths: np.ndarray, state: np.ndarray) -> None:
    """Move and turn each path's ellipse to cover the blob's points. A point inside two ellipses counts for both."""
    count = len(paths)
    cover, sums, turn = np.empty(count), np.empty((count, 6)), np.empty((count, 2))
    across, down = (blob[RIGHT] - blob[LEFT]) / 255, (blob[BOTTOM] - blob[TOP]) / 255
    for attempt in range(_ROUNDS):
        sums[:] = 0
        for index, path in enumerate(paths):
            turn[index, 0], turn[index, 1] = math.cos(state[path, 2]), math.sin(state[path, 2])
        for point in points:
            x, y = blob[LEFT] + point[0] * across, blob[TOP] + point[1] * down
            total = 0.0
            for index, path in enumerate(paths):
                own, cos, sin = state[path], turn[index, 0], turn[index, 1]
                width = own[4] + (own[3] - own[4]) * 0.2 / (1 + attempt)  # lenient at first: it may have turned
                dx, dy = x - own[0], y - own[1]
                radius = 4 * (((dx * cos + dy * sin) / own[3]) ** 2 + ((dy * cos - dx * sin) / width) ** 2)
                cover[index] = 1 / (1 + radius**3)
                total += cover[index]
            for index in range(count):
                weight = max(cover[index] / total, 0.8 * cover[index])
                for column, term in enumerate((1.0, x, y, x * x, x * y, y * y)):
                    sums[index, column] += weight * term
        for index, path in enumerate(paths):
            own, weight = state[path], sums[index, 0]
            x, y = sums[index, 1] / weight, sums[index, 2] / weight
            xx, xy, yy = (
                sums[index, 3] / weight - x * x,
                sums[index, 4] / weight - x * y,
                sums[index, 5] / weight - y * y,
            )
            own[0], own[1], own[2] = x, y, ellipse_of(xx, xy, yy)[0]


def _point_forwards(table: np.ndarray, pose: np.ndarray, blob: np.ndarray, sharing: np.ndarray, length: float) -> None:
    """Turn axes into headings. Animals mostly move head first, which also shows whether the head is the heavy end."""

    def cues(path: int) -> tuple[np.ndarray, np.ndarray]:
        own, alone = pose[:, path], sharing[:, path] == 1
        steps = np.diff(own[:, :2], axis=0, prepend=own[:1, :2])
        ahead = np.clip((steps[:, 0] * np.cos(own[:, 2]) + steps[:, 1] * np.sin(own[:, 2])) / (0.05 * length), -1, 1)
        return ahead * alone, np.clip(table[blob[:, path], SKEW] / 0.25, -1, 1) * alone

    sums = np.sum([(a @ s, np.abs(a) @ np.abs(s)) for a, s in map(cues, range(pose.shape[1]))], 0)
    agreement = (sums[0] - 2) / (sums[1] + 4)  # with no movement, the head is the heavy end
    for path in range(pose.shape[1]):
        ahead, skew = cues(path)
        _choose_ends(pose[:, path, 2], 0.5 * ahead + agreement * abs(agreement) * skew)


@kernel
def _choose_ends(axes: np.ndarray, evidence: np.ndarray) -> None:
    """Add half a turn to some of `axes`, to agree with the evidence while seldom turning round (Viterbi)."""
    switched, lead = np.zeros((len(axes), 2), np.bool_), 0.0  # of leaving the axis as it is, over turning it
    for frame in range(len(axes)):
        keep = 4 * math.cos(axes[frame] - axes[max(frame - 1, 0)])
        switched[frame, 0], switched[frame, 1] = -keep > lead + keep, lead - keep > keep
        lead = max(lead + keep, -keep) - max(keep, lead - keep) + 2 * evidence[frame]
    turned = lead < 0
    for frame in range(len(axes) - 1, -1, -1):
        axes[frame] += math.pi * turned
        turned ^= switched[frame, int(turned)]
