"""Connected blobs of an image of contrast, found as runs of pixels along its rows."""

import math

import numpy as np

from sketchtrack.compiled import frame_kernel, subroutine

# A blob's columns. Pixel i covers [i, i + 1). The centroid and the central second moments weigh each pixel by its
# contrast above the threshold, up to as much again, so that a pixel which flickers across it barely moves them.
AREA, X, Y, XX, XY, YY, LEFT, TOP, RIGHT, BOTTOM, MASS, PEAK = range(12)
BLOB_COLUMNS = 12
# A run's columns. OWNER is its blob's row, or -1.
ROW, START, STOP, OWNER = range(4)
RUN_COLUMNS = 5
_SIZE = 4  # of the blob, in the run at its root
_BLOCK = 64


@frame_kernel
def find_blobs(
    contrast: np.ndarray,
    threshold: int,
    window: tuple[int, int, int, int],
    least_area: int,
    runs: np.ndarray,
    blobs: np.ndarray,
) -> tuple[int, int]:
    """The 8-connected blobs of pixels above `threshold` in `window` (left, top, right, bottom), from the top down.

    Fills int32 `runs` (n, RUN_COLUMNS) and float64 `blobs` (m, BLOB_COLUMNS), and gives how many blobs and runs there
    are. If there are more than m blobs, the largest are kept. If `runs` is too short, it gives (0, -1).
    """
    count = _find_runs(contrast, threshold, window, runs)
    if count < 0:
        return 0, -1
    for run in range(count):  # a run's parent comes before it
        root = runs[run, OWNER] = runs[runs[run, OWNER], OWNER]
        runs[root, _SIZE] += runs[run, STOP] - runs[run, START]
    least_area = max(least_area, 1)
    while _count_blobs(runs, count, least_area) > len(blobs):
        least_area += 1 + least_area // 8
    found = 0
    for run in range(count):
        root = runs[run, OWNER]
        if root != run:
            runs[run, OWNER] = runs[root, OWNER]
        elif runs[run, _SIZE] >= least_area:
            runs[run, OWNER], found = found, found + 1
        else:
            runs[run, OWNER] = -1
    measure_blobs(contrast, threshold, runs[:count], blobs[:found])
    return found, count


@frame_kernel
def measure_blobs(contrast: np.ndarray, threshold: int, runs: np.ndarray, blobs: np.ndarray) -> None:
    """Fill each row of `blobs` from the runs that it owns, of which it needs one at least."""
    for index in range(len(blobs)):
        for column in range(BLOB_COLUMNS):
            blobs[index, column] = 0
        blobs[index, LEFT] = blobs[index, TOP] = np.inf
    for run in range(len(runs)):
        if runs[run, OWNER] < 0:
            continue
        blob, y, start, stop = blobs[runs[run, OWNER]], runs[run, ROW], runs[run, START], runs[run, STOP]
        levels, mass, peak, total, first, second = contrast[y, start:stop], 0, 0, 0, 0, 0
        for x in range(len(levels)):
            level = levels[x] + 0  # as a wide signed integer
            weight = min(level - threshold, threshold + 1)
            mass, peak = mass + level, max(peak, level)
            total, first, second = total + weight, first + weight * x, second + weight * x * x
        left, middle = start + 0.5, y + 0.5
        along = first + left * total
        blob[AREA] += total  # the weight, until the moments have been divided by it
        blob[X] += along
        blob[Y] += middle * total
        blob[XX] += second + left * (first + along)
        blob[XY] += middle * along
        blob[YY] += middle * middle * total
        blob[LEFT], blob[TOP] = min(blob[LEFT], start), min(blob[TOP], y)
        blob[RIGHT], blob[BOTTOM] = max(blob[RIGHT], stop), max(blob[BOTTOM], y + 1)
        blob[MASS], blob[PEAK] = blob[MASS] + mass, max(blob[PEAK], peak)
    for index in range(len(blobs)):
        blob = blobs[index]
        weight, blob[AREA] = blob[AREA], 0
        blob[X], blob[Y] = blob[X] / weight, blob[Y] / weight
        blob[XX] = blob[XX] / weight - blob[X] ** 2 + 1 / 12  # a pixel's own spread
        blob[XY] = blob[XY] / weight - blob[X] * blob[Y]
        blob[YY] = blob[YY] / weight - blob[Y] ** 2 + 1 / 12
    for run in range(len(runs)):
        if runs[run, OWNER] >= 0:
            blobs[runs[run, OWNER], AREA] += runs[run, STOP] - runs[run, START]


@frame_kernel
def ellipse_of(xx: float, xy: float, yy: float) -> tuple[float, float, float]:
    """The axis (radians, clockwise on the screen), length and width of the ellipse that has these second moments."""
    mean, spread = (xx + yy) / 2, math.hypot((xx - yy) / 2, xy)
    return math.atan2(2 * xy, xx - yy) / 2, 4 * math.sqrt(mean + spread), 4 * math.sqrt(max(mean - spread, 0.0))


@subroutine
def _find_runs(contrast: np.ndarray, threshold: int, window: tuple[int, int, int, int], runs: np.ndarray) -> int:
    """Leaves each run's parent in OWNER."""
    left, right = max(window[0], 0), max(min(window[2], contrast.shape[1]), 0)
    count = above = 0
    for y in range(max(window[1], 0), min(window[3], contrast.shape[0])):
        row, first, x = contrast[y], count, left
        if highest_level(row[left:right]) <= threshold:
            x = right
        while x < right:
            stop = min(x + _BLOCK, right)
            if highest_level(row[x:stop]) <= threshold:
                x = stop
            while x < stop:
                if row[x] > threshold:
                    if count == len(runs):
                        return -1
                    runs[count, ROW], runs[count, START], runs[count, OWNER], runs[count, _SIZE] = y, x, count, 0
                    while x < right and row[x] > threshold:
                        x += 1
                    runs[count, STOP] = x
                    count += 1
                x += 1
        for run in range(first, count):
            while above < first and runs[above, STOP] < runs[run, START]:
                above += 1
            other = above
            while other < first and runs[other, START] <= runs[run, STOP]:
                one, another = _root(runs, run), _root(runs, other)
                runs[max(one, another), OWNER] = min(one, another)
                other += 1
        above = first
    return count


@subroutine
def highest_level(levels: np.ndarray) -> int:
    highest = np.uint8(0)
    for x in range(len(levels)):
        highest = max(highest, levels[x])
    return int(highest)


@subroutine
def _root(runs: np.ndarray, run: int) -> int:
    while runs[run, OWNER] != run:
        runs[run, OWNER] = runs[runs[run, OWNER], OWNER]
        run = runs[run, OWNER]
    return run


@subroutine
def _count_blobs(runs: np.ndarray, count: int, least_area: int) -> int:
    found = 0
    for run in range(count):
        found += runs[run, _SIZE] >= least_area
    return found
