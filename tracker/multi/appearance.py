"""A target's look as a glocal matrix, and the BiGL metric under which particles are compared with it."""

import math

import numpy as np

from sketchtrack.compiled import kernel
from sketchtrack.metric.flipflop import Bilinear, flip_flop
from sketchtrack.multi.pairs import Recent
from sketchtrack.multi.view import CHANNELS, View

_PAIRS = 32
_PERIOD = 8
_RIDGE = 0.5
_SCALING = "whiten"
_LOCAL = 6
_GLOBAL = 24
_SPAN = 1.0
_SPANY = 1.12
_OWN = 0.25
_DIS = 0
_FAST = 0.1
_SLOW = 0.01
_FIRST = 10
_MIX = 0.5
_TAPER = 0.35
_TAPERY = 0.8
_NEAR = 0.2
_FAR = 0.8
_SIMILAR = "template"
_SIDES = "uv"
_CENTRE = 0.05


class Appearance:
    def __init__(self, view: View, state: np.ndarray, visible: np.ndarray, learns_metric: bool) -> None:
        columns, rows = view.grid
        across, down = np.meshgrid((np.arange(columns) + 0.5) / columns - 0.5, (np.arange(rows) + 0.5) / rows - 0.5)
        self._places = np.c_[across.ravel() * _SPAN, down.ravel() * _SPANY]
        # The edges of a box hold the most background.
        self._taper = np.exp(-((self._places / (_TAPER, _TAPERY)) ** 2).sum(1) / 2).astype(np.float32)
        self._centre = view.channels.mean((1, 2))
        matrices, seen = self._matrices(view, state[None], visible)
        self.recent, self.lasting = matrices[0].copy(), matrices[0].copy()
        self._evidence = _FIRST * seen[0] + 0.5
        self._similar = Recent(_PAIRS, self.recent.shape)
        self._dissimilar = Recent(2 * _PAIRS, self.recent.shape)
        self._metric = Bilinear(np.eye(CHANNELS, dtype=np.float32), np.eye(len(self._taper), dtype=np.float32))
        self._learns_metric = learns_metric
        self._lessons = 0

    def compare(self, view: View, states: np.ndarray, visible: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each state, 1 − ρ²/2 to the templates (2, n), and the share of it that is visible (n)."""
        u, v = self._metric
        centre = self._centre + _OWN * (self._template @ self._taper / self._taper.sum() - self._centre)
        pixels = (view.channels.reshape(CHANNELS, -1).T @ u).reshape(*visible.shape, -1)
        blocks, share = gather(pixels, centre @ u, visible, view.local(states), self._places, self._taper)
        embedded = (blocks.reshape(len(blocks), -1).T @ v).reshape(len(states), -1)
        templates = np.array([self._template, self.lasting]) - centre[:, None]
        return cosines(self._metric.transform(templates * self._taper), embedded, share), share

    @property
    def _template(self):
        return _MIX * self.lasting + (1 - _MIX) * self.recent

    def learn(self, view: View, state: np.ndarray, visible: np.ndarray, trust: float, rng: np.random.Generator) -> None:
        misses = np.array([state[:4]] * 4)
        for miss, (turn, reach) in zip(misses[1:], rng.random((3, 2)).tolist()):
            reach = _NEAR + reach * (_FAR - _NEAR)
            miss[0] += reach * miss[2] * math.cos(2 * math.pi * turn)
            miss[1] += reach * miss[3] * math.sin(2 * math.pi * turn) * 0.6
        matrices, seen = self._matrices(view, misses, visible)
        own, seen = matrices[0], seen[0] * trust
        if self._learns_metric:
            template = self._template
            if _SIMILAR == "template":
                self._similar.add((own - template) * self._taper * seen)
            elif _SIMILAR == "background":
                for miss in matrices[1:]:
                    self._similar.add((miss - self._centre[:, None]) * self._taper)
            for miss in matrices[1:]:
                self._dissimilar.add(((own if _DIS else template) - miss) * self._taper)
            self._lessons += 1
            if self._lessons % _PERIOD == 3:
                self._fit()
        self._evidence += seen
        self.recent += _FAST * seen * (own - self.recent)
        self.lasting += seen * np.maximum(1 / self._evidence, _SLOW) * (own - self.lasting)
        self._centre += _CENTRE * (view.channels[:, 2::4, 2::4].mean((1, 2)) - self._centre)

    def _fit(self) -> None:
        similar, dissimilar = self._similar.items, self._dissimilar.items
        u, v = flip_flop(similar, dissimilar, _LOCAL, min(_GLOBAL, len(self._taper)), ridge=_RIDGE, scaling=_SCALING)
        if "u" not in _SIDES:
            u = np.eye(len(u))
        if "v" not in _SIDES:
            v = np.eye(len(v))
        self._metric = Bilinear(u.astype(np.float32), v.astype(np.float32))

    def _matrices(self, view: View, states: np.ndarray, visible: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The states' glocal matrices (n, channels, blocks), and how visible each block is (n, blocks)."""
        return read_blocks(view.channels, visible, view.local(states), self._places)


@kernel
def _nearest(centre: float, side: float, place: float, size: int) -> np.uint64:
    return np.uint64(np.int64(min(max(centre + side * place + 0.5, 2.0), size - 2.0)))


@kernel
def read_blocks(
    channels: np.ndarray, visible: np.ndarray, states: np.ndarray, places: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    matrices = np.empty((len(states), len(channels), len(places)), np.float32)
    seen = np.empty((len(states), len(places)), np.float32)
    for i in range(len(states)):
        for block in range(len(places)):
            column = _nearest(states[i, 0], states[i, 2], places[block, 0], visible.shape[1])
            row = _nearest(states[i, 1], states[i, 3], places[block, 1], visible.shape[0])
            seen[i, block] = visible[row, column]
            for channel in range(len(channels)):
                matrices[i, channel, block] = channels[channel, row, column]
    return matrices, seen


@kernel
def gather(
    pixels: np.ndarray,
    centre: np.ndarray,
    visible: np.ndarray,
    states: np.ndarray,
    places: np.ndarray,
    taper: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Each state's blocks (blocks, n, channels), times their taper and visibility, and its visible share (n)."""
    rows, columns, channels = pixels.shape
    blocks = np.empty((len(places), len(states), channels), np.float32)
    share, total = np.zeros(len(states), np.float32), np.sum(taper * taper)
    for block in range(len(places)):
        for i in range(len(states)):
            column = _nearest(states[i, 0], states[i, 2], places[block, 0], columns)
            row = _nearest(states[i, 1], states[i, 3], places[block, 1], rows)
            weight = visible[row, column] * taper[block]
            share[i] += weight * taper[block] / total
            for channel in range(channels):
                blocks[block, i, channel] = weight * (pixels[row, column, channel] - centre[channel])
    return blocks, share


@kernel
def cosines(templates: np.ndarray, embedded: np.ndarray, share: np.ndarray) -> np.ndarray:
    out = np.empty((len(templates), len(embedded)))
    for t in range(len(templates)):
        for i in range(len(embedded)):
            product, own, other = np.float32(0), np.float32(0), np.float32(0)
            for k in range(embedded.shape[1]):
                product += templates[t, k] * embedded[i, k]
                own += templates[t, k] * templates[t, k]
                other += embedded[i, k] * embedded[i, k]
            out[t, i] = min(product / (np.sqrt(own * share[i] * other) + 1e-6), 1.0)
    return out
