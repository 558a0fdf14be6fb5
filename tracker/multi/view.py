"""The window round one target, resampled so that the target is a fixed number of blocks across."""

import math

import cv2
import numpy as np

from sketchtrack.compiled import kernel
from sketchtrack.features.window import sample_window
from sketchtrack.frames import Pixels
from sketchtrack.lanes import LANES, load, store

_BLOCKS = 64  # in a box
_GREY, _COLOUR, _SLOPE, _EDGE, _GRAIN = 1.4, 1.5, 0.8, 1.0, 0.8  # the channels' weights
_FAINT = 0.1  # gradients well above this all count alike
_FINE = 0.4  # a window that shrinks the frame below this is sampled twice as densely
_BODY = 0.9  # the share of its width over which a box hides others


def block_grid(width: float, height: float) -> tuple[int, int]:
    """Columns and rows of blocks for a box, less elongated than the box itself."""
    columns = min(max(round(math.sqrt(_BLOCKS) * (width / height) ** 0.3), 4), 16)
    return columns, round(_BLOCKS / columns)


class View:
    """A block is 2×2 cells, and a cell is 2×2 pixels of the window. Maps have one entry a cell.

    States are rows that begin centre x, centre y, width, height, in the frame's pixels; `local` puts them in cells.
    """

    def __init__(
        self,
        pixels: Pixels,
        state: np.ndarray,
        reach: tuple[float, float],
        grid: tuple[float, float],
        brightness: float,
    ) -> None:
        """The window holds `reach` times the state's width and height. Levels are divided by `brightness`."""
        x, y, w, h = state[:4].tolist()
        across, down = 2 * grid[0] / w, 2 * grid[1] / h
        columns, rows = 2 * math.ceil(reach[0] * grid[0]), 2 * math.ceil(reach[1] * grid[1])
        left, top = x - columns / across / 2, y - rows / down / 2
        self._placement = left, top, across, down
        self._frame = -left * across, -top * down, (pixels.width - left) * across, (pixels.height - top) * down

        fine = 2 if 4 * across * down < _FINE**2 else 1  # against aliasing
        planes: np.ndarray = np.empty((3, 2 * fine * rows, 2 * fine * columns), np.float32)
        sample_window(pixels, x, y, columns / across, rows / down, planes)
        if fine > 1:
            stacked = planes.reshape(-1, planes.shape[2])
            planes = cv2.resize(stacked, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA).reshape(3, 2 * rows, -1)
        planes *= 1 / brightness
        self.colours, self.blocks = describe(planes)

    def local(self, states: np.ndarray) -> np.ndarray:
        return _localised(states, *self._placement)

    def free_of(self, others: np.ndarray, opacities: np.ndarray) -> np.ndarray:
        """For each row of opacities, a map of the share that lies in the frame and is not covered by the others."""
        _, rows, columns = self.colours.shape
        return uncovered(rows, columns, self._frame, self.local(others), opacities)

    def cut(self, image: np.ndarray, zoom: tuple[float, float]) -> np.ndarray:
        """The window's part of an image that has `zoom` pixels for each of the frame's."""
        left, top, across, down = self._placement
        _, rows, columns = self.colours.shape
        return cut_map(image, left * zoom[0], top * zoom[1], zoom[0] / across, zoom[1] / down, rows, columns)


@kernel
def _localised(states: np.ndarray, left: float, top: float, across: float, down: float) -> np.ndarray:
    out = np.empty((len(states), 4))
    for i in range(len(states)):
        out[i, 0], out[i, 1] = (states[i, 0] - left) * across, (states[i, 1] - top) * down
        out[i, 2], out[i, 3] = states[i, 2] * across, states[i, 3] * down
    return out


@kernel
def cut_map(
    image: np.ndarray, left: float, top: float, across: float, down: float, rows: int, columns: int
) -> np.ndarray:
    """The image's pixel under the middle of each cell, where a cell is `across` by `down` pixels."""
    out = np.empty((rows, columns), np.float32)
    for row in range(rows):
        line = image[int(min(max(top + (row + 0.5) * down, 0.0), image.shape[0] - 1.0))]
        for column in range(columns):
            out[row, column] = line[int(min(max(left + (column + 0.5) * across, 0.0), len(line) - 1.0))]
    return out


@kernel
def _pooled(planes: np.ndarray) -> np.ndarray:
    """Means of 2×2 pixels."""
    count, rows, columns = planes.shape
    out = np.empty((count, rows // 2, columns // 2), np.float32)
    for plane in range(count):
        for row in range(rows // 2):
            upper, lower = planes[plane, 2 * row], planes[plane, 2 * row + 1]
            for i in range(columns // 2):
                four = upper[2 * i] + upper[2 * i + 1] + lower[2 * i] + lower[2 * i + 1]
                out[plane, row, i] = four * np.float32(0.25)
    return out


@kernel
def describe(planes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From B, G and R planes, the cells' colours, and the channels of the block that starts at each cell.

    The channels are brightness, two opponent colours, the gradient, its strength, and its direction as a doubled
    angle, which is the same for an edge of either sign. Square roots of levels keep dark targets distinct.
    """
    _, rows, columns = planes.shape
    grey = np.empty((rows, columns), np.float32)
    for row in range(rows):
        for i in range(columns):
            level = (planes[0, row, i] + planes[1, row, i] + planes[2, row, i]) * np.float32(1 / 3)
            grey[row, i] = np.sqrt(level + np.float32(0.05))
    edges = np.zeros((5, rows, columns), np.float32)
    slope, edge, grain, faint = np.float32(_SLOPE), np.float32(_EDGE), np.float32(_GRAIN), np.float32(_FAINT)
    for row in range(1, rows - 1):
        for i in range(columns - 2):
            across, down = grey[row, i + 2] - grey[row, i], grey[row + 1, i + 1] - grey[row - 1, i + 1]
            strength = np.sqrt(across * across + down * down) + np.float32(1e-6)
            gain = np.float32(1) / (strength + faint)
            edges[0, row, i + 1], edges[1, row, i + 1] = slope * gain * across, slope * gain * down
            edges[2, row, i + 1] = edge * gain * strength
            gain *= grain / strength
            edges[3, row, i + 1], edges[4, row, i + 1] = (
                gain * (across * across - down * down),
                gain * (across + across) * down,
            )

    colours, edges = _pooled(planes), _pooled(edges)
    rows, columns = rows // 2, columns // 2
    cells = np.zeros((rows, columns, LANES), np.float32)
    for row in range(rows):
        for i in range(columns):
            blue, green, red = colours[0, row, i], colours[1, row, i], colours[2, row, i]
            level = (blue + green + red) * np.float32(1 / 3)
            gain = np.float32(_COLOUR) / (level + np.float32(0.5))
            cells[row, i, 0] = np.float32(_GREY) * np.sqrt(level + np.float32(0.05))
            cells[row, i, 1], cells[row, i, 2] = gain * (red - green), gain * (blue - (red + green) * np.float32(0.5))
            for channel in range(5):
                cells[row, i, 3 + channel] = edges[channel, row, i]
    blocks = np.empty((rows - 1, columns - 1, LANES), np.float32)
    for row in range(rows - 1):
        for i in range(columns - 1):
            upper = load(cells, (row, i)) + load(cells, (row, i + 1))
            store(blocks, (row, i), (upper + load(cells, (row + 1, i)) + load(cells, (row + 1, i + 1))) * 0.25)
    return colours, blocks


@kernel
def uncovered(
    rows: int, columns: int, frame: tuple[float, ...], others: np.ndarray, opacities: np.ndarray
) -> np.ndarray:
    """1 between the frame's left, top, right and bottom, times 1 − opacity under each other, whose edges are soft."""
    out = np.empty((len(opacities), rows, columns), np.float32)
    across = np.empty(columns, np.float32)
    for layer in range(len(opacities)):
        for row in range(rows):
            inside = frame[1] < row + 0.5 < frame[3]
            for column in range(columns):
                out[layer, row, column] = inside & (frame[0] < column + 0.5) & (column + 0.5 < frame[2])
        for i in range(len(others)):
            x, y, w, h = others[i, 0], others[i, 1], others[i, 2], others[i, 3]
            if opacities[layer, i] > 0 and -w < x < columns + w and -h < y < rows + h:
                for column in range(columns):
                    across[column] = min(max((_BODY / 2 - abs(column + 0.5 - x) / w) * 5 + 0.5, 0.0), 1.0)
                for row in range(rows):
                    down = opacities[layer, i] * min(max((0.5 - abs(row + 0.5 - y) / h) * 10 + 0.5, 0.0), 1.0)
                    for column in range(columns):
                        out[layer, row, column] *= np.float32(1) - np.float32(down) * across[column]
    return out
