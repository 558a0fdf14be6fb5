"""Tracklets: chains of blobs that follow each other beyond doubt. They end at any merger, split or near miss."""

import math
from dataclasses import dataclass

import numpy as np

from sketchtrack.animals.scan import AXIS, LENGTH, SIZE, WIDTH, Scan, X, Y
from sketchtrack.compiled import kernel, subroutine

_LONGEST_GAP = 10  # frames that a link may skip; an animal that is unseen for longer is hidden
_SKIP_COST = 0.5


@dataclass(frozen=True)
class Tracklets:
    """In order of their first frames."""

    blobs: np.ndarray  # the scan's rows, tracklet by tracklet
    bounds: np.ndarray  # where each one's begin in `blobs`
    first: np.ndarray  # frame
    last: np.ndarray
    step: float  # how far from its expected place an animal often is, a frame later

    def __len__(self) -> int:
        return len(self.first)

    def means(self, column: np.ndarray) -> np.ndarray:
        return np.add.reduceat(column[self.blobs], self.bounds[:-1], dtype=float) / np.diff(self.bounds)


def chain_blobs(scan: Scan) -> Tracklets:
    owner, surprise = _chain(scan.table, scan.starts, scan.body.length)
    blobs = np.argsort(owner, kind="stable").astype(np.int32)
    bounds = np.r_[0, np.cumsum(np.bincount(owner))]
    first = np.searchsorted(scan.starts, blobs[bounds[:-1]], "right") - 1
    surprise = surprise[(surprise >= 0) & (scan.table[:, SIZE] > 0.5)]
    step = max(float(np.quantile(surprise, 0.9)) if len(surprise) else 0.0, 0.1 * scan.body.length)
    return Tracklets(blobs, bounds, first, first + np.diff(bounds) - 1, step)


def possible_links(scan: Scan, tracklets: Tracklets) -> np.ndarray:
    """Rows of a tracklet, one that an animal may go on to from its end, and the cost of that."""
    t = tracklets
    return _links(scan.table, t.blobs, t.bounds, t.first, t.last, scan.body.length, t.step)


@subroutine
def distance_outside(blob: np.ndarray, x: float, y: float) -> float:
    """How far a point lies outside a blob's ellipse, along the line from its centre."""
    dx, dy, cos, sin = x - blob[X], y - blob[Y], math.cos(blob[AXIS]), math.sin(blob[AXIS])
    radius = 2 * math.hypot((dx * cos + dy * sin) / blob[LENGTH], (dy * cos - dx * sin) / blob[WIDTH])
    return math.hypot(dx, dy) * max(1 - 1 / max(radius, 1e-6), 0.0)


@kernel
def _chain(table: np.ndarray, starts: np.ndarray, length: float) -> tuple[np.ndarray, np.ndarray]:
    """Each blob's tracklet, and its distance from where it was expected, or -1 if it is the first."""
    owner, before = np.empty(len(table), np.int32), np.full(len(table), -1, np.int32)
    surprise, count = np.full(len(table), -1, np.float32), 0
    for frame in range(len(starts) - 1):
        old, new, stop = starts[max(frame - 1, 0)], starts[frame], starts[frame + 1]
        best, second = np.full(stop - old, np.inf), np.full(stop - old, np.inf)
        partner = np.full(stop - old, -1)
        for i in range(old, new):
            a = table[i]
            vx, vy = (a[X] - table[before[i], X], a[Y] - table[before[i], Y]) if before[i] >= 0 else (0.0, 0.0)
            for j in range(new, stop):
                b = table[j]
                dx, dy = b[X] - a[X], b[Y] - a[Y]
                if dx * dx + dy * dy < 25 * length * length and max(a[SIZE], b[SIZE]) < 2.5 * min(a[SIZE], b[SIZE]):
                    cost = (math.hypot(dx, dy) + 2 * math.hypot(dx - vx, dy - vy)) / 3
                    cost += 0.2 * abs(math.sin(a[AXIS] - b[AXIS])) * min(a[LENGTH] - a[WIDTH], b[LENGTH] - b[WIDTH])
                    for one, other in ((i - old, j), (j - old, i)):
                        if cost < best[one]:
                            best[one], second[one], partner[one] = cost, best[one], other
                        else:
                            second[one] = min(second[one], cost)
        linked = np.zeros(stop - old, np.bool_)
        for j in range(new, stop):
            i = partner[j - old]
            if i >= 0 and partner[i - old] == j and abs(table[i, SIZE] - table[j, SIZE]) < 0.4:
                clear = min(second[i - old], second[j - old]) > 1.8 * best[j - old] + 0.12 * length
                linked[i - old] = linked[j - old] = clear and best[j - old] < 3 * length
        for j in range(new, stop):
            i = partner[j - old]
            for loose in range(old, stop if linked[j - old] else old):  # it may have joined this blob, or left it
                if not linked[loose - old] and table[loose, SIZE] > 0.4:
                    beside = table[j if loose < new else i]
                    x, y, reach = table[loose, X], table[loose, Y], min(1.5 * best[loose - old], 2.0 * length)
                    if (
                        distance_outside(beside, x, y) < 0.4 * length
                        or math.hypot(beside[X] - x, beside[Y] - y) < reach
                    ):
                        i = -1
                        break
            if linked[j - old] and i >= 0:
                owner[j], before[j], earlier = owner[i], i, before[i] if before[i] >= 0 else i
                expected_x, expected_y = 2 * table[i, X] - table[earlier, X], 2 * table[i, Y] - table[earlier, Y]
                surprise[j] = math.hypot(table[j, X] - expected_x, table[j, Y] - expected_y)
            else:
                owner[j], count = count, count + 1
    return owner, surprise


@kernel
def _links(
    table: np.ndarray,
    blobs: np.ndarray,
    bounds: np.ndarray,
    first: np.ndarray,
    last: np.ndarray,
    length: float,
    step: float,
) -> np.ndarray:
    links, count = np.empty((4 * len(first) + 16, 3)), 0
    opening = np.zeros(last.max() + _LONGEST_GAP + 3, np.int64)  # how many tracklets begin before each frame
    for frame in first:
        opening[frame + 1] += 1
    for frame in range(1, len(opening)):
        opening[frame] += opening[frame - 1]
    for one in range(len(first)):
        a, earlier = table[blobs[bounds[one + 1] - 1]], table[blobs[max(bounds[one + 1] - 2, bounds[one])]]
        low, high = opening[last[one] + 1], opening[last[one] + _LONGEST_GAP + 2]
        costs = np.empty(high - low)
        for other in range(low, high):
            b, gap = table[blobs[bounds[other]]], first[other] - last[one]
            x, y = a[X] + 0.7 * min(gap, 3) * (a[X] - earlier[X]), a[Y] + 0.7 * min(gap, 3) * (a[Y] - earlier[Y])
            distance = math.hypot(b[X] - x, b[Y] - y)
            if max(a[SIZE], b[SIZE]) > 1.3:  # the smaller may be any part of the larger
                larger_first = a[SIZE] > b[SIZE]
                outside = distance_outside(a, b[X], b[Y]) if larger_first else distance_outside(b, x, y)
                distance = outside + 0.1 * min(distance, length)
            cost = math.log1p((distance / (1.5 * step)) ** 2) + _SKIP_COST * (gap - 1) + 2.0 * (gap > 1)
            costs[other - low] = cost + 2 * max(0.6 - min(a[SIZE], b[SIZE]), 0) if distance < 8 * length else np.inf
        for _ in range(min(4 + 2 * int(a[SIZE] + 0.5), len(costs))):
            nearest = costs.argmin()
            if costs[nearest] < np.inf:
                if count == len(links):
                    links = np.concatenate((links, links))
                links[count, 0], links[count, 1], links[count, 2] = one, low + nearest, costs[nearest]
                costs[nearest], count = np.inf, count + 1
    return links[:count]
