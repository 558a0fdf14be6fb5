"""A target's look as a glocal matrix, and the BiGL metric under which particles are compared with it."""

import math

import numpy as np

from sketchtrack.compiled import kernel
from sketchtrack.lanes import LANES, load, splat, store, swap_halves, total
from sketchtrack.metric.flipflop import flip_flop
from sketchtrack.multi.pairs import Recent
from sketchtrack.multi.view import CHANNELS, View

_PAIRS = 32
_PERIOD = 10
_RIDGE = 0.5
_SCALING = "whiten"
_LOCAL = 8
_GLOBAL = 32
_SPAN = (1.0, 1.12)
_TAPER = (0.35, 0.8)
_OWN = 0.25
_FAST = 0.1
_SLOW = 0.01
_FIRST = 10
_MIX = 0.5
_NEAR = 0.2
_FAR = 0.8
_SIMILAR = "template"
_SIDES = "uv"
_CENTRE = 0.05


class Appearance:
    def __init__(
        self, view: View, grid: tuple[int, int], state: np.ndarray, visible: np.ndarray, learns_metric: bool
    ) -> None:
        across, down = np.meshgrid(*((np.arange(count) + 0.5) / count - 0.5 for count in grid))
        self._places = np.c_[across.ravel(), down.ravel()] * _SPAN
        # The edges of a box hold the most background.
        self._taper = np.exp(-((self._places / _TAPER) ** 2).sum(1) / 2).astype(np.float32)
        self._scenery = view.blocks.mean((0, 1))[:CHANNELS]
        matrices, seen = read_blocks(view.blocks, visible, view.local(state[None]), self._places)
        self._recent, self._lasting = matrices[0].copy(), matrices[0].copy()
        self._evidence = _FIRST * seen[0] + 0.5
        self._similar = Recent(_PAIRS, self._recent.shape)
        self._dissimilar = Recent(2 * _PAIRS, self._recent.shape)
        self._u, self._v = np.eye(CHANNELS, LANES, dtype=np.float32), np.empty((0, len(self._taper)), np.float32)
        self._learns_metric = learns_metric
        self._lessons = 0
        self._refresh()

    def compare(self, view: View, states: np.ndarray, visible: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each of the view's states, 1 − ρ²/2 to the template, and the share of it that is visible."""
        return similarities(
            view.blocks, visible, states, self._places, self._taper, self._template, self._centre, self._u, self._v
        )

    def learn(self, view: View, state: np.ndarray, visible: np.ndarray, trust: float, rng: np.random.Generator) -> None:
        x, y, w, h = state.tolist()
        states = [(x, y, w, h)]
        for turn, reach in rng.random((2, 2)).tolist():
            reach = _NEAR + reach * (_FAR - _NEAR)
            states.append(
                (x + reach * w * math.cos(math.tau * turn), y + 0.6 * reach * h * math.sin(math.tau * turn), w, h)
            )
        matrices, seen = read_blocks(view.blocks, visible, np.array(states), self._places)
        own, seen = matrices[0], seen[0] * trust
        if self._learns_metric:
            if _SIMILAR == "template":
                self._similar.add((own - self._template) * self._taper * seen)
            elif _SIMILAR == "background":
                self._similar.add((matrices[1] - self._centre[:, None]) * self._taper)
            for miss in matrices[1:]:
                self._dissimilar.add((self._template - miss) * self._taper)
            self._lessons += 1
            if self._lessons % _PERIOD == 4:
                self._fit()
        self._evidence += seen
        self._recent += _FAST * seen * (own - self._recent)
        self._lasting += seen * np.maximum(1 / self._evidence, _SLOW) * (own - self._lasting)
        self._scenery += _CENTRE * (view.blocks[1::3, 1::3, :CHANNELS].mean((0, 1)) - self._scenery)
        self._refresh()

    def _refresh(self) -> None:
        self._template = _MIX * self._lasting + (1 - _MIX) * self._recent
        self._centre = (1 - _OWN) * self._scenery + self._template @ self._taper * (_OWN / self._taper.sum())

    def _fit(self) -> None:
        u, v = flip_flop(self._similar.items, self._dissimilar.items, _LOCAL, _GLOBAL, ridge=_RIDGE, scaling=_SCALING)
        if "u" in _SIDES:
            self._u[:] = 0
            self._u[:, :_LOCAL] = u
        if "v" in _SIDES:
            self._v = np.ascontiguousarray(v.T, np.float32)


@kernel
def _locate(centre: float, side: float, place: float, size: int) -> tuple[np.uint64, np.float32]:
    """Along one axis of a map of blocks: the block before a place in a box, and the distance past it."""
    at = min(max(centre + side * place - 1, 0.0), size - 1.001)
    return np.uint64(np.int64(at)), np.float32(at - np.int64(at))


@kernel
def _between(blocks: np.ndarray, top: np.uint64, left: np.uint64, down: np.float32, across: np.float32):
    bottom, right = top + np.uint64(1), left + np.uint64(1)
    upper, lower = load(blocks, (top, left)), load(blocks, (bottom, left))
    upper += (load(blocks, (top, right)) - upper) * across
    lower += (load(blocks, (bottom, right)) - lower) * across
    return upper + (lower - upper) * down


@kernel
def read_blocks(
    blocks: np.ndarray, visible: np.ndarray, states: np.ndarray, places: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The states' glocal matrices (n, channels, blocks), and how visible each block is (n, blocks)."""
    matrices = np.empty((len(states), CHANNELS, len(places)), np.float32)
    seen, lanes = np.empty((len(states), len(places)), np.float32), np.empty((1, LANES), np.float32)
    for i in range(len(states)):
        for block in range(len(places)):
            left, across = _locate(states[i, 0], states[i, 2], places[block, 0], blocks.shape[1])
            top, down = _locate(states[i, 1], states[i, 3], places[block, 1], blocks.shape[0])
            seen[i, block] = visible[top + np.uint64(1), left + np.uint64(1)]
            store(lanes, (0,), _between(blocks, top, left, down, across))
            for channel in range(CHANNELS):
                matrices[i, channel, block] = lanes[0, channel]
    return matrices, seen


@kernel
def similarities(
    blocks: np.ndarray,
    visible: np.ndarray,
    states: np.ndarray,
    places: np.ndarray,
    taper: np.ndarray,
    template: np.ndarray,
    centre: np.ndarray,
    u: np.ndarray,
    v: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The cosine of Uᵀ(A − centre)WV and Uᵀ(template − centre)WV for each state's matrix A, and its visible share.

    W weighs each block by its taper and visibility. `v` is Vᵀ with a multiple of four rows, or none for the identity.
    The state rides in a vector's first eight lanes and the template in its last, so one pass multiplies both by V.
    """
    rows, columns = blocks.shape[:2]
    halves = np.zeros((1, LANES), np.float32)
    for lane in range(CHANNELS):
        halves[0, lane] = 1
    first = load(halves, (0,))
    origin = splat(0.0)
    for channel in range(CHANNELS):
        origin += load(u, (channel,)) * centre[channel]
    filtered = np.empty((rows, columns, LANES), np.float32)
    for row in range(rows):
        for column in range(columns):
            value = 0.0 - origin
            for channel in range(CHANNELS):
                value += load(u, (channel,)) * blocks[row, column, channel]
            store(filtered, (row, column), value)
    wanted, both = np.empty((len(places), LANES), np.float32), np.empty((len(places), LANES), np.float32)
    whole = np.float32(0)
    for block in range(len(places)):
        value = 0.0 - origin
        for channel in range(CHANNELS):
            value += load(u, (channel,)) * template[channel, block]
        store(wanted, (block,), swap_halves(value))
        whole += taper[block] * taper[block]

    cosines, shares = np.empty(len(states)), np.empty(len(states))
    for i in range(len(states)):
        share = np.float32(0)
        for block in range(len(places)):
            left, across = _locate(states[i, 0], states[i, 2], places[block, 0], columns)
            top, down = _locate(states[i, 1], states[i, 3], places[block, 1], rows)
            weight = visible[top + np.uint64(1), left + np.uint64(1)] * taper[block]
            share += weight * taper[block]
            store(both, (block,), (_between(filtered, top, left, down, across) + load(wanted, (block,))) * weight)
        squares = products = splat(0.0)
        for k in range(len(v) // 4):
            a = b = c = d = splat(0.0)
            for block in range(len(places)):
                value = load(both, (block,))
                a, b = a + value * v[4 * k, block], b + value * v[4 * k + 1, block]
                c, d = c + value * v[4 * k + 2, block], d + value * v[4 * k + 3, block]
            squares += a * a + b * b + c * c + d * d
            products += a * swap_halves(a) + b * swap_halves(b) + c * swap_halves(c) + d * swap_halves(d)
        for block in range(0 if len(v) else len(places)):
            value = load(both, (block,))
            squares, products = squares + value * value, products + value * swap_halves(value)
        lengths = np.sqrt(total(squares * first) * total(swap_halves(squares) * first))
        cosines[i], shares[i] = total(products * first) / (lengths + 1e-4), share / whole
    return cosines, shares
