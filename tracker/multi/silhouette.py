"""Evidence that needs no layout: which pixels have the target's colours, or differ from the background."""

import numpy as np

from sketchtrack.compiled import kernel

_LEVELS = 12  # bins for each of blue, green and red
_RATE = 0.08
_CORE, _RING = (0.6, 0.9), (1.4, 1.2)  # in the box's widths and heights
_RING_WEIGHT = 0.7


class Palette:
    """Colour histograms of a target and of its surroundings."""

    def __init__(self) -> None:
        self._counts = np.zeros((2, _LEVELS**3), np.float32)
        self._lessons = 0
        self.odds = np.zeros(_LEVELS**3, np.float32)  # from -1, only ever round the target, to 1, only on it

    def learn(self, bins: np.ndarray, state: np.ndarray, weights: np.ndarray, trust: float) -> None:
        self._lessons += 1
        counts = count_colours(bins, state, weights)
        self._counts += trust * max(1 / self._lessons, _RATE) * (counts - self._counts)
        own, around = self._counts
        self.odds = (own - around) / (own + around + 1e-3)


@kernel
def colour_bins(colours: np.ndarray) -> np.ndarray:
    """Histogram bins for planes (3, rows, columns) of levels whose usual value is 1. Dark colours get finer bins."""
    bins: np.ndarray = np.zeros(colours.shape[1:], np.int32)
    for channel in range(3):
        for row in range(bins.shape[0]):
            for column in range(bins.shape[1]):
                level = np.sqrt(colours[channel, row, column]) * np.float32(_LEVELS / 1.6)
                bins[row, column] = bins[row, column] * _LEVELS + np.int32(min(level, np.float32(_LEVELS - 1)))
    return bins


@kernel
def count_colours(bins: np.ndarray, state: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Normalised histograms inside the state's box, weighted and favouring its middle, and outside it."""
    counts = np.zeros((2, _LEVELS**3), np.float32)
    inside, outside = 1e-3, 1e-3
    for row in range(bins.shape[0]):
        down = abs(row + 0.5 - state[1]) / state[3] * 2
        for column in range(bins.shape[1]):
            across = abs(column + 0.5 - state[0]) / state[2] * 2
            if across < 1 and down < 1:
                weight = weights[row, column] * (1 - across * across) ** 2 * (1 - down**4)
                counts[0, bins[row, column]] += weight
                inside += weight
            else:
                counts[1, bins[row, column]] += 1
                outside += 1
    for i in range(counts.shape[1]):
        counts[0, i] /= inside
        counts[1, i] /= outside
    return counts


def contrast(evidence: np.ndarray, states: np.ndarray) -> np.ndarray:
    """For each state, the mean evidence in the middle of its box, less part of the mean in a ring round it."""
    area = _RING[0] * _RING[1]
    boxes = (*_CORE, 1.0), (1.0, 1.0, _RING_WEIGHT / (area - 1)), (*_RING, -_RING_WEIGHT * area / (area - 1))
    return box_means(evidence, states, boxes)


@kernel
def box_means(image: np.ndarray, states: np.ndarray, boxes: tuple[tuple[float, float, float], ...]) -> np.ndarray:
    """A weighted sum of means over boxes (width, height, weight) that scale each state's. Outside counts as 0."""
    rows, columns = image.shape
    sums, means = np.zeros((rows + 1, columns + 1)), np.zeros(len(states))
    for row in range(rows):
        running = 0.0
        for column in range(columns):
            running += image[row, column]
            sums[row + 1, column + 1] = sums[row, column + 1] + running
    for i in range(len(states)):
        for width, height, weight in boxes:
            w, h = states[i, 2] * width, states[i, 3] * height
            for corner in range(4):
                side, end = corner % 2 * 2 - 1, corner // 2 * 2 - 1
                x = min(max(states[i, 0] + side * w / 2, 0.0), columns - 1e-6)
                y = min(max(states[i, 1] + end * h / 2, 0.0), rows - 1e-6)
                left, top = int(x), int(y)
                upper = sums[top, left] + (x - left) * (sums[top, left + 1] - sums[top, left])
                lower = sums[top + 1, left] + (x - left) * (sums[top + 1, left + 1] - sums[top + 1, left])
                means[i] += weight / (w * h) * side * end * (upper + (y - top) * (lower - upper))
    return means
