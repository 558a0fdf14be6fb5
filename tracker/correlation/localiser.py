"""The dense score of every shift in a search region, by filter and by colour, and its peaks to a fraction of a cell."""

import math
from typing import NamedTuple

import numpy as np

from sketchtrack.compiled import frame_kernel, subroutine
from sketchtrack.correlation.region import SearchRegion
from sketchtrack.features.scratch import per_thread
from sketchtrack.lanes import greater, lesser, load, splat, total

_SHARPNESS = 0.3  # peaks are sharper than a parabola, whose top would lag and so teach the filter drift
_COLOUR_BOX = 0.9  # of the target's size


class Prior(NamedTuple):
    """A Gaussian on the shift. It narrows as the filter's best score falls, so that noise cannot outvote motion."""

    weak: float = math.inf  # deviations, in cells
    strong: float = math.inf
    noise: float = 0.0  # the best scores at which they apply
    match: float = 1.0


class Response(NamedTuple):
    scores: np.ndarray  # of each placement of the patch in the region, before the prior
    peaks: list[list[float]]  # (shift x, shift y, score × prior), best first; never empty
    strength: float  # of the filter's best score, from 0 at noise to 1 at a match


def respond(
    region: SearchRegion, weights: np.ndarray, likelihood: np.ndarray, colour_share: float, prior: Prior, count: int
) -> Response:
    """Score a region with a filter's weights and a colour likelihood, and find up to `count` peaks.

    Where no score is positive, the region's centre stands in for a peak: a blank region means no motion.
    """
    rows, columns = region.cells.shape[:2]
    scores = np.empty((rows - weights.shape[0] + 1, columns - weights.shape[1] + 1), np.float32)
    peaks, sums = np.zeros((count, 3)), _integral_memory(rows, columns)
    half_box = max(round(_COLOUR_BOX / 2 * region.size[0]), 1), max(round(_COLOUR_BOX / 2 * region.size[1]), 1)
    narrowing = 1 / prior.weak, 1 / prior.strong, prior.noise, prior.match
    found, strength = _respond(
        region.cells, weights, region.colours, likelihood, half_box, colour_share, narrowing, sums, scores, peaks
    )
    return Response(scores, peaks[:found].tolist() or [[0.0, 0.0, 0.0]], strength)


def vertex(before: float, middle: float, after: float, reach: float = 1.0) -> float:
    """Where in ±reach the parabola through three scores, one unit apart, is highest."""
    bend = 2 * middle - before - after
    if bend > 1e-9:
        return min(max((after - before) / (2 * bend), -reach), reach)
    return 0.0 if abs(after - before) < 1e-9 else math.copysign(1.0, after - before)


@per_thread
def _integral_memory(rows: int, columns: int) -> np.ndarray:
    return np.zeros((rows + 1, columns + 1), np.float32)


@frame_kernel
def _respond(
    cells: np.ndarray,
    weights: np.ndarray,
    bins: np.ndarray,
    likelihood: np.ndarray,
    half_box: tuple[int, int],
    colour_share: float,
    narrowing: tuple[float, float, float, float],
    sums: np.ndarray,
    scores: np.ndarray,
    peaks: np.ndarray,
) -> tuple[int, float]:
    _correlate(cells, weights, scores)
    best, (weak, strong, noise, match) = np.float32(0), narrowing
    for y in range(scores.shape[0]):
        for x in range(scores.shape[1]):
            best = greater(best, scores[y, x])
    strength = lesser(greater((best - noise) / (match - noise), 0.0), 1.0)
    _add_colour(bins, likelihood, half_box[0], half_box[1], colour_share, sums, scores)
    return _best_peaks(scores, weak + strength * (strong - weak), peaks), strength


@subroutine
def _correlate(cells: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    """The score of each placement of the weights wholly inside a window, which must allow five in a row."""
    for y in range(out.shape[0]):
        for start in range(0, out.shape[1], 5):
            x = lesser(start, out.shape[1] - 5)
            s0 = s1 = s2 = s3 = s4 = splat(0)
            for v in range(weights.shape[0]):
                row = y + v
                c0, c1, c2 = load(cells, (row, x)), load(cells, (row, x + 1)), load(cells, (row, x + 2))
                c3 = load(cells, (row, x + 3))
                for u in range(weights.shape[1]):
                    w, c4 = load(weights, (v, u)), load(cells, (row, x + u + 4))
                    s0, s1, s2, s3, s4 = s0 + w * c0, s1 + w * c1, s2 + w * c2, s3 + w * c3, s4 + w * c4
                    c0, c1, c2, c3 = c1, c2, c3, c4
            out[y, x], out[y, x + 1], out[y, x + 2] = total(s0), total(s1), total(s2)
            out[y, x + 3], out[y, x + 4] = total(s3), total(s4)


@subroutine
def _add_colour(
    bins: np.ndarray, likelihood: np.ndarray, across: int, down: int, share: float, sums: np.ndarray, scores: np.ndarray
) -> None:
    """Mix in the mean likelihood within `across` and `down` cells of each shift."""
    rows, columns, one = sums.shape[0] - 1, sums.shape[1] - 1, np.uint64(1)
    for row in range(rows):
        running, y = np.float32(0), np.uint64(2 * row)
        for column in range(columns):
            x = np.uint64(2 * column)
            upper = likelihood[bins[y, x]] + likelihood[bins[y, x + one]]
            running += upper + (likelihood[bins[y + one, x]] + likelihood[bins[y + one, x + one]])
            sums[row + 1, column + 1] = sums[row, column + 1] + running
    first_row, first_column = (rows - scores.shape[0] + 1) // 2, (columns - scores.shape[1] + 1) // 2
    across, down = lesser(across, first_column), lesser(down, first_row)
    for row in range(scores.shape[0]):
        top, bottom = np.uint64(first_row + row - down), np.uint64(first_row + row + down)
        for column in range(scores.shape[1]):
            left, right = np.uint64(first_column + column - across), np.uint64(first_column + column + across)
            mean = (sums[bottom, right] - sums[bottom, left] - sums[top, right] + sums[top, left]) / (
                16 * across * down
            )
            scores[row, column] += share * (mean - scores[row, column])


@subroutine
def _best_peaks(scores: np.ndarray, narrowness: float, peaks: np.ndarray) -> int:
    rows, columns = scores.shape
    found, last = 0, len(peaks) - 1
    for y in range(rows):
        up, down = greater(y - 1, 0), lesser(y + 1, rows - 1)
        for x in range(columns):
            score = scores[y, x]
            if not score > peaks[last, 2]:
                continue
            left, right = greater(x - 1, 0), lesser(x + 1, columns - 1)
            highest = greater(scores[y, left], scores[y, right])
            for u in range(left, right + 1):
                highest = greater(highest, greater(scores[up, u], scores[down, u]))
            if highest > score:
                continue
            shift_x, shift_y = x - (columns - 1) / 2, y - (rows - 1) / 2
            if left < x < right:
                shift_x += _offset(scores[y, left], score, scores[y, right])
            if up < y < down:
                shift_y += _offset(scores[up, x], score, scores[down, x])
            off_x, off_y = shift_x * narrowness, shift_y * narrowness
            worth = score * math.exp(-(off_x * off_x + off_y * off_y) / 2)
            if worth > peaks[last, 2]:
                place = last
                while place and peaks[place - 1, 2] < worth:
                    for k in range(3):
                        peaks[place, k] = peaks[place - 1, k]
                    place -= 1
                peaks[place, 0], peaks[place, 1], peaks[place, 2] = shift_x, shift_y, worth
                found += 1
    return lesser(found, len(peaks))


@subroutine
def _offset(before: float, middle: float, after: float) -> float:
    """Of a local maximum from its cell."""
    top = (after - before) / (2 * greater(2 * middle - before - after, 1e-9))
    return top * (1 + _SHARPNESS * (1 - 2 * abs(top)))
