"""The dense score of every shift in a search region, by filter and by colour, and its peaks to a fraction of a cell."""

import math
from typing import Annotated

import numpy as np

from sketchtrack.compiled import subroutine
from sketchtrack.correlation.region import Extractor, Region
from sketchtrack.features.cells import CHANNELS, MOST_CELLS
from sketchtrack.kernels.lanes import greater, lesser, load, splat, total
from sketchtrack.kernels.linking import routine
from sketchtrack.kernels.records import Floats1, Floats2, Record, shaped

PEAKS = 4
_SHARPNESS = 0.3  # peaks are sharper than a parabola, whose top would lag and so teach the filter drift
_COLOUR_BOX = 0.9  # of the target's size
_COLOUR_SHARE = 0.26


class Response(Record):
    scores: Annotated[np.ndarray, np.float32, MOST_CELLS**2]  # of each placement of the patch in the region
    peaks: Annotated[np.ndarray, float, PEAKS, 3]  # shift x and y in cells, and score × prior; best first
    sums: Annotated[np.ndarray, np.float32, (MOST_CELLS + 1) ** 2]


@routine
def respond(
    region: Region, extractor: Extractor, weights: Floats2, likelihood: Floats1, narrowness: float, out: Response
) -> int:
    """Score a region with a filter's weights and a colour likelihood, and count the peaks that are positive.

    Peaks are ranked under a Gaussian prior on the shift, whose deviation is 1 / `narrowness` cells.
    """
    rows, columns, down, across = region.rows, region.columns, extractor.patch_rows, extractor.patch_columns
    scores = shaped(out.scores, (rows - down + 1, columns - across + 1))
    _correlate(shaped(region.cells, (rows, columns, CHANNELS)), shaped(weights, (down, across, CHANNELS)), scores)
    wide, tall = int(_COLOUR_BOX / 2 * extractor.columns + 0.5), int(_COLOUR_BOX / 2 * extractor.rows + 0.5)
    bins, sums = shaped(region.bins, (2 * rows, 2 * columns)), shaped(out.sums, (rows + 1, columns + 1))
    _add_colour(bins, likelihood, greater(wide, 1), greater(tall, 1), _COLOUR_SHARE, sums, scores)
    return _best_peaks(scores, narrowness, out.peaks)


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
    for column in range(columns + 1):
        sums[0, column] = 0
    for row in range(rows):
        running, y, sums[row + 1, 0] = np.float32(0), np.uint64(2 * row), 0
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
    for place in range(len(peaks)):
        peaks[place, 2] = 0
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
