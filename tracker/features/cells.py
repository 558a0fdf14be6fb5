"""Gradient and colour features on a grid of 4 px cells, reduced to one vector of LANES channels a cell."""

import numpy as np

from sketchtrack.compiled import kernel
from sketchtrack.lanes import LANES, lane_array, load, splat, store, swap_halves, total

CELL = 4
RAW_CHANNELS = 3 * LANES
# Orientations with and without sign; brightness, red-green and yellow-blue; nearness to each colour of a palette.
SIGNED, UNSIGNED, OPPONENTS, PALETTE = slice(0, 16), slice(16, 24), slice(24, 27), slice(32, 48)
_DIRECTIONS = 128


def window_side(cells: int) -> int:
    """Pixels needed for a row of cells: each pools the 8 px round its centre."""
    return CELL * (cells + 1)


def _orientation_table() -> np.ndarray:
    """Each direction's share in the 16 bins. Rows step evenly round a diamond, which spares an arctangent."""
    turn = (np.arange(_DIRECTIONS + 1) + 0.5) * 4 / _DIRECTIONS
    x, y = np.abs(turn - 2) - 1, np.abs((turn - 1) % 4 - 2) - 1
    apart = (np.arctan2(y, x)[:, None] * LANES / (2 * np.pi) - np.arange(LANES) + LANES / 2) % LANES - LANES / 2
    table = lane_array(_DIRECTIONS + 1)
    table[:] = np.maximum(1 - np.abs(apart), 0)
    return table


def _palette() -> np.ndarray:
    """Four greys, and six hues in a dark and a light shade, as rows of brightness, red-green and yellow-blue."""
    greys = [(level, 0.0, 0.0) for level in (0.1, 0.37, 0.63, 0.9)]
    hues = np.arange(12) * np.pi / 6
    colours = np.c_[np.tile((0.3, 0.6), 6), 0.4 * np.cos(hues), 0.4 * np.sin(hues)]
    return np.ascontiguousarray(np.r_[greys, colours].T, np.float32)


_ORIENTATIONS = _orientation_table()
_PALETTE = _palette()
_GRADIENT_FLOOR = 4.0  # keeps noise in flat regions from being stretched into edges
_GRADIENT_CLIP = 0.2
_LIGHT_FLOOR = 30.0  # the same for colour in the dark
_PALETTE_BLUR = 0.06


class CellGrid:
    """Buffers for a batch of windows of one size: fill `planes`, then call `describe`."""

    def __init__(self, windows: int, rows: int, columns: int) -> None:
        self.planes = np.zeros((windows, 3, window_side(rows), window_side(columns)), np.float32)
        self._raw = lane_array(windows, rows, columns, 3)
        self._magnitudes = np.zeros(self.planes.shape[2:], np.float32)
        self._directions = np.zeros(self._magnitudes.shape, np.uint8)
        self._histograms = lane_array(rows + 2, columns + 2)

    def measure(self, windows: int) -> np.ndarray:
        """Raw features (windows, rows, columns, 3, LANES) of the first windows."""
        raw = self._raw[:windows]
        _measure(self.planes, self._magnitudes, self._directions, self._histograms, _ORIENTATIONS, _PALETTE, raw)
        return raw

    def describe(self, windows: int, projection: np.ndarray) -> np.ndarray:
        """Features (windows, rows, columns, LANES) of the first windows. Projection is (RAW_CHANNELS, LANES)."""
        raw = self.measure(windows)
        return _project(raw.reshape(-1, RAW_CHANNELS), projection).reshape(*raw.shape[:3], LANES)


@kernel
def _measure(
    planes: np.ndarray,
    magnitudes: np.ndarray,
    directions: np.ndarray,
    histograms: np.ndarray,
    table: np.ndarray,
    palette: np.ndarray,
    raw: np.ndarray,
) -> None:
    for window in range(len(raw)):
        _gradients(planes[window], magnitudes, directions)
        _pool(magnitudes, directions, table, histograms)
        _normalise(histograms, raw[window])
        _colours(planes[window], palette, raw[window])


@kernel
def _gradients(planes: np.ndarray, magnitudes: np.ndarray, directions: np.ndarray) -> None:
    """Length and direction of the gradient in whichever colour plane has the strongest."""
    width = planes.shape[2]
    flat = planes.reshape(3, -1)
    lengths, turns = magnitudes.reshape(-1)[width:-width], directions.reshape(-1)[width:-width]
    above, left, right, below = np.uint64(0), np.uint64(width - 1), np.uint64(width + 1), np.uint64(2 * width)
    for index in range(len(lengths)):
        i = np.uint64(index)
        x = y = energy = np.float32(0)
        for channel in range(3):
            dx, dy = (
                flat[channel, i + right] - flat[channel, i + left],
                flat[channel, i + below] - flat[channel, i + above],
            )
            strength = dx * dx + dy * dy
            stronger = strength > energy
            x, y, energy = dx if stronger else x, dy if stronger else y, strength if stronger else energy
        along = x / (abs(x) + abs(y) + np.float32(1e-6))
        turn = np.float32(1) - along if y >= 0 else np.float32(3) + along
        lengths[i], turns[i] = np.sqrt(energy), np.uint8(np.int32(turn * np.float32(_DIRECTIONS / 4)))
    for row in range(len(magnitudes)):  # the flat loop wrapped round these
        magnitudes[row, 0] = magnitudes[row, width - 1] = 0


@kernel
def _pool(magnitudes: np.ndarray, directions: np.ndarray, table: np.ndarray, histograms: np.ndarray) -> None:
    """Share each 4x4 block's gradients bilinearly among the four cells whose centres are its corners."""
    histograms.reshape(-1)[:] = 0
    for row in range(histograms.shape[0] - 1):
        upper_carry = lower_carry = splat(0)
        for column in range(histograms.shape[1] - 1):
            whole = to_right = to_lower = to_both = splat(0)
            for v in range(CELL):
                line = line_right = splat(0)
                for u in range(CELL):
                    y, x = np.uint64(CELL * row + v), np.uint64(CELL * column + u)
                    vote = load(table, (directions[y, x],)) * magnitudes[y, x]
                    line += vote
                    line_right += vote * ((u + 0.5) / CELL)
                whole, to_right = whole + line, to_right + line_right
                to_lower, to_both = to_lower + line * ((v + 0.5) / CELL), to_both + line_right * ((v + 0.5) / CELL)
            upper_left = whole - to_right - to_lower + to_both
            store(histograms, (row, column), load(histograms, (row, column)) + upper_carry + upper_left)
            store(histograms, (row + 1, column), lower_carry + to_lower - to_both)
            upper_carry, lower_carry = to_right - to_both, to_both
        last = histograms.shape[1] - 1
        store(histograms, (row, last), load(histograms, (row, last)) + upper_carry)
        store(histograms, (row + 1, last), lower_carry)


@kernel
def _normalise(histograms: np.ndarray, raw: np.ndarray) -> None:
    """Divide each cell by the energy of each of the four 2x2 blocks that hold it, clip and average (Felzenszwalb)."""
    rows, columns = histograms.shape[:2]
    scale = np.empty((rows, columns), np.float32)
    for row in range(rows):
        for column in range(columns):
            signed = load(histograms, (row, column))
            unsigned = signed + swap_halves(signed)
            scale[row, column] = total(unsigned * unsigned)
    flat, floor, down = scale.reshape(-1), np.float32(_GRADIENT_FLOOR**2), np.uint64(columns)
    inverse = np.empty((rows, columns), np.float32)
    flat_inverse, one = inverse.reshape(-1), np.uint64(1)
    for index in range(flat.size - columns - 1):
        i = np.uint64(index)
        energy = (flat[i] + flat[i + one] + flat[i + down] + flat[i + down + one]) * np.float32(0.5)
        flat_inverse[i] = np.float32(1) / np.sqrt(energy + floor)
    for row in range(rows - 2):
        for column in range(columns - 2):
            signed = load(histograms, (row + 1, column + 1))
            unsigned = signed + swap_halves(signed)
            signed_sum = unsigned_sum = splat(0)
            for v in range(2):
                for u in range(2):
                    signed_sum += min(signed * inverse[row + v, column + u], _GRADIENT_CLIP)
                    unsigned_sum += min(unsigned * inverse[row + v, column + u], _GRADIENT_CLIP)
            store(raw, (row, column, 0), signed_sum * 0.5)
            store(raw, (row, column, 1), unsigned_sum * 0.5)


@kernel
def _colours(planes: np.ndarray, palette: np.ndarray, raw: np.ndarray) -> None:
    """Each cell's brightness and opponent colours, and a soft assignment of them to the palette."""
    sums = np.empty((3, planes.shape[2]), np.float32)
    for row in range(raw.shape[0]):
        y = np.uint64(CELL * row + CELL // 2)
        for channel in range(3):
            lines = planes[channel, y : y + np.uint64(CELL)]
            for x in range(planes.shape[2]):
                sums[channel, x] = lines[0, x] + lines[1, x] + lines[2, x] + lines[3, x]
        for column in range(raw.shape[1]):
            blue = green = red = np.float32(0)
            for u in range(CELL):
                at = np.uint64(CELL * column + CELL // 2 + u)
                blue, green, red = blue + sums[0, at], green + sums[1, at], red + sums[2, at]
            grey = (blue + green + red) * np.float32(1 / 3)
            per_light = np.float32(1) / (grey + np.float32(_LIGHT_FLOOR * CELL * CELL))
            brightness = grey * np.float32(1 / (255 * CELL * CELL))
            red_green = (red - green) * np.float32(0.707) * per_light
            yellow_blue = (red + green - blue - blue) * np.float32(0.408) * per_light
            a, b, c = (
                load(palette, (0,)) - brightness,
                load(palette, (1,)) - red_green,
                load(palette, (2,)) - yellow_blue,
            )
            nearness = splat(1) / (a * a + b * b + c * c + _PALETTE_BLUR)
            nearness = nearness * nearness
            nearness = nearness * nearness
            store(raw, (row, column, 2), nearness * (np.float32(1) / total(nearness)))
            raw[row, column, 1, 8], raw[row, column, 1, 9], raw[row, column, 1, 10] = brightness, red_green, yellow_blue


@kernel
def _project(raw: np.ndarray, projection: np.ndarray) -> np.ndarray:
    """Four cells at a time share each load of the projection."""
    memory = np.empty((len(raw) + 1) * LANES, np.float32)
    start = -np.int64(memory.ctypes.data) % (4 * LANES) // 4  # aligned as `lane_array` would be
    out = memory[start : start + len(raw) * LANES].reshape(len(raw), LANES)
    last = len(raw) - 1
    for cell in range(0, len(raw), 4):
        c0, c1 = np.uint64(cell), np.uint64(min(cell + 1, last))
        c2, c3 = np.uint64(min(cell + 2, last)), np.uint64(min(cell + 3, last))
        s0 = s1 = s2 = s3 = splat(0)
        for channel in range(RAW_CHANNELS):
            axes = load(projection, (channel,))
            s0, s1 = s0 + axes * raw[c0, channel], s1 + axes * raw[c1, channel]
            s2, s3 = s2 + axes * raw[c2, channel], s3 + axes * raw[c3, channel]
        store(out, (c0,), s0)
        store(out, (c1,), s1)
        store(out, (c2,), s2)
        store(out, (c3,), s3)
    return out
