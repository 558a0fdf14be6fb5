"""Peaks of a score map, to a fraction of a cell."""

import numpy as np

from sketchtrack.compiled import kernel

_SHARPNESS = 0.3


@kernel
def vertex(before: float, middle: float, after: float) -> float:
    """Where in -1..1 the parabola through three evenly spaced scores is highest."""
    bend = 2 * middle - before - after
    if bend > 1e-9:
        return min(max((after - before) / (2 * bend), -1.0), 1.0)
    return 0.0 if abs(after - before) < 1e-9 else 1.0 if after > before else -1.0


@kernel
def _offset(before: float, middle: float, after: float) -> float:
    """Of a peak from its cell. Peaks are sharper than a parabola, whose top would lag and so teach the filter drift."""
    top = vertex(before, middle, after)
    return top * (1 + _SHARPNESS * (1 - 2 * abs(top)))


@kernel
def best_peaks(scores: np.ndarray, prior: np.ndarray, count: int) -> np.ndarray:
    """Up to `count` rows (x, y, score × prior) of local maxima, best first, in cells from the middle of the map.

    Scores are clipped at zero and the middle is always on offer, so that a blank window means no motion.
    """
    rows, columns = scores.shape
    peaks = np.zeros((count, 3))
    found = 0
    for y in range(rows):
        up, down = max(y - 1, 0), min(y + 1, rows - 1)
        for x in range(columns):
            score = scores[y, x]
            if not score * prior[y, x] > peaks[count - 1, 2]:
                continue
            left, right = max(x - 1, 0), min(x + 1, columns - 1)
            is_peak = True
            for v in range(up, down + 1):
                for u in range(left, right + 1):
                    is_peak &= scores[v, u] <= score
            if not is_peak:
                continue
            place = count - 1
            while place and peaks[place - 1, 2] < score * prior[y, x]:
                for k in range(3):
                    peaks[place, k] = peaks[place - 1, k]
                place -= 1
            peaks[place, 0] = (
                x - (columns - 1) / 2 + (_offset(scores[y, left], score, scores[y, right]) if left < x < right else 0)
            )
            peaks[place, 1] = (
                y - (rows - 1) / 2 + (_offset(scores[up, x], score, scores[down, x]) if up < y < down else 0)
            )
            peaks[place, 2] = score * prior[y, x]
            found += 1
    return peaks[: min(max(found, 1), count)]
