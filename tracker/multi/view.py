"""The window round one target, resampled so that the target is a fixed number of blocks across."""

import math

import cv2
import numpy as np

from sketchtrack.compiled import kernel
from sketchtrack.features.window import sample_window
from sketchtrack.frames import Pixels

BLOCK = 4  # pixels of the window
CHANNELS = 11
_ORIENTATIONS = 6
_GREYW = 0.7
_COLW = 1.5
_SOFT = 0.1
_SIGNW = 0.8
_OCCW = 0.9
_EDGE = 0.2


def block_grid(width: float, height: float) -> tuple[int, int]:
    """Columns and rows of blocks for a box: about 64 in all, and not quite as elongated as the box."""
    columns = min(max(round(_GRID * (width / height) ** 0.3), 4), 16)
    return columns, round(_GRID**2 / columns)


_GRID = 8


class View:
    """States are rows (centre x, centre y, width, height) in the frame; `local` puts them in the window's pixels."""

    def __init__(
        self, pixels: Pixels, state: np.ndarray, reach: np.ndarray, grid: tuple[int, int], brightness: float
    ) -> None:
        """The window holds `reach` times the state's width and height. Levels are divided by `brightness`."""
        self.grid = grid
        x, y, w, h = state[:4].tolist()
        columns, rows = math.ceil(reach[0] * grid[0]) * BLOCK, math.ceil(reach[1] * grid[1]) * BLOCK
        across, down = grid[0] * BLOCK / w, grid[1] * BLOCK / h
        self._zoom = np.array([across, down, across, down])
        self._corner = np.array([x - columns / across / 2, y - rows / down / 2, 0, 0])
        fine = 2 if min(across, down) < 0.5 else 1  # against aliasing
        planes = np.empty((3, rows * fine, columns * fine), np.float32)
        sample_window(pixels, x, y, columns / across, rows / down, planes)
        if fine > 1:
            planes = cv2.resize(planes.reshape(-1, columns * fine), (columns, 3 * rows), interpolation=cv2.INTER_AREA)
        self.colours = planes.reshape(3, rows, columns) * np.float32(1 / brightness)
        self.channels = block_means(describe(self.colours, _GREYW, _COLW, _SOFT, _SIGNW))
        self._frame = self.local(np.array([pixels.width / 2, pixels.height / 2, pixels.width, pixels.height]))

    def local(self, states: np.ndarray) -> np.ndarray:
        return (states[..., :4] - self._corner) * self._zoom

    def free_of(self, others: np.ndarray, opacity: np.ndarray) -> np.ndarray:
        """For each pixel, the share that lies in the frame and is not covered by these states."""
        return uncovered(*self.colours.shape[1:], self._frame, self.local(others), opacity, _OCCW, _EDGE)

    def warp(self, image: np.ndarray, zoom: np.ndarray) -> np.ndarray:
        """The window's part of a map that has `zoom` pixels for each of the frame's."""
        step, start = zoom / self._zoom[:2], (self._corner[:2] + 0.5 / self._zoom[:2]) * zoom - 0.5
        matrix = np.array([[step[0], 0, start[0]], [0, step[1], start[1]]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(image, matrix, self.colours.shape[:0:-1], flags=flags, borderMode=cv2.BORDER_REPLICATE)


@kernel
def describe(colours: np.ndarray, gw: float, cw: float, soft: float, sw: float) -> np.ndarray:
    """Per pixel: brightness, two opponent colours, the gradient, and its strength in six orientations."""
    rows, columns = colours.shape[1:]
    out = np.zeros((CHANNELS, rows, columns), np.float32)
    grey = np.empty((rows, columns), np.float32)
    gw, cw, soft, sw = np.float32(gw), np.float32(cw), np.float32(soft), np.float32(sw)
    for row in range(rows):
        for column in range(columns):
            blue, green, red = colours[0, row, column], colours[1, row, column], colours[2, row, column]
            level = (blue + green + red) * np.float32(1 / 3)
            grey[row, column] = np.sqrt(level + np.float32(0.05))
            out[0, row, column] = np.float32(2) * gw * grey[row, column]
            out[1, row, column] = cw * (red - green) / (level + np.float32(0.5))
            out[2, row, column] = cw * (blue - (red + green) * np.float32(0.5)) / (level + np.float32(0.5))
    inverse = np.zeros((rows, columns), np.float32)
    for row in range(1, rows - 1):
        for column in range(columns - 2):
            across = grey[row, column + 2] - grey[row, column]
            down = grey[row + 1, column + 1] - grey[row - 1, column + 1]
            strength = np.sqrt(across * across + down * down)
            out[3, row, column + 1], out[4, row, column + 1] = across / (strength + soft), down / (strength + soft)
            inverse[row, column + 1] = (strength + soft) / (strength + np.float32(1e-6))
    flat, inverses = out.reshape(CHANNELS, rows * columns), inverse.ravel()
    for k in range(_ORIENTATIONS):
        cos, sin = np.float32(np.cos(np.pi * k / _ORIENTATIONS)), np.float32(np.sin(np.pi * k / _ORIENTATIONS))
        for i in range(rows * columns):
            along = abs(flat[3, i] * cos + flat[4, i] * sin)
            aligned = along * inverses[i]
            aligned *= aligned
            aligned *= aligned
            flat[5 + k, i] = along * aligned * aligned
    for k in range(3, 5):
        for i in range(rows * columns):
            flat[k, i] *= sw
    return out


@kernel
def block_means(planes: np.ndarray) -> np.ndarray:
    """The mean of the 4×4 block whose centre is each pixel's top left corner. Only whole blocks are meaningful."""
    columns, size = planes.shape[2], planes.size
    source, across, out = planes.ravel(), np.zeros(size + 3 * columns, np.float32), np.empty(size, np.float32)
    middle = across[2 * columns + 2 :]
    for i in range(size - 3):
        middle[i] = source[i] + source[i + 1] + source[i + 2] + source[i + 3]
    second, third, fourth = across[columns:], across[2 * columns :], across[3 * columns :]
    for i in range(size):
        out[i] = (across[i] + second[i] + third[i] + fourth[i]) * np.float32(1 / 16)
    return out.reshape(planes.shape)


@kernel
def uncovered(
    rows: int, columns: int, frame: np.ndarray, others: np.ndarray, opacity: np.ndarray, width: float, edge: float
) -> np.ndarray:
    """1 inside the frame, times 1 − opacity under each of the others, whose edges are soft."""
    out = np.empty((rows, columns), np.float32)
    across = np.empty(columns, np.float32)
    for column in range(columns):
        across[column] = abs(column + 0.5 - frame[0]) < frame[2] / 2
    for row in range(rows):
        inside = np.float32(abs(row + 0.5 - frame[1]) < frame[3] / 2)
        for column in range(columns):
            out[row, column] = inside * across[column]
    for i in range(len(others)):
        x, y, w, h = others[i, 0], others[i, 1], others[i, 2], others[i, 3]
        for column in range(columns):
            across[column] = min(max((width / 2 - abs(column + 0.5 - x) / w) / edge + 0.5, 0.0), 1.0)
        for row in range(rows):
            down = np.float32(opacity[i] * min(max((0.5 - abs(row + 0.5 - y) / h) / 0.1 + 0.5, 0.0), 1.0))
            for column in range(columns):
                out[row, column] *= np.float32(1) - down * across[column]
    return out
