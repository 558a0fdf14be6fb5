"""A target's look as a glocal matrix, and the BiGL metric under which particles are compared with it."""

import math

import numpy as np

from sketchtrack.lanes import LANES
from sketchtrack.metric.flipflop import flip_flop
from sketchtrack.multi.matching import CHANNELS, read_blocks, similarities
from sketchtrack.multi.pairs import Recent
from sketchtrack.multi.view import View

_PAIRS = 24
_PERIOD = 12
_RIDGE = 0.5
_SCALING = "whiten"
_LOCAL = 8
_GLOBAL = 24
_SPAN = (1.0, 1.12)
_TAPER = (0.35, 0.8)
_OWN = 0.25
_FAST = 0.2
_SLOW = 0.02
_FIRST = 5
_MIX = 0.5
_NEAR = 0.2
_FAR = 0.8
_SIMILAR = "template"
_SIDES = "uv"
_CENTRE = 0.1


class Appearance:
    """States are in the view's cells."""

    def __init__(
        self, view: View, state: np.ndarray, visible: np.ndarray, grid: tuple[int, int], pairs: str | None
    ) -> None:
        across, down = np.meshgrid(*((np.arange(count) + 0.5) / count - 0.5 for count in grid))
        self._places = np.c_[across.ravel(), down.ravel()] * _SPAN
        # The edges of a box hold the most background.
        self._taper = np.exp(-((self._places / _TAPER) ** 2).sum(1) / 2).astype(np.float32)
        self._scenery = view.blocks.mean((0, 1))[:CHANNELS]
        matrices, seen = read_blocks(view.blocks, visible, state[None], self._places)
        self._recent, self._lasting = matrices[0].copy(), matrices[0].copy()
        self._evidence = _FIRST * seen[0] + 0.25
        self._similar = Recent(_PAIRS, self._recent.shape)
        self._dissimilar = Recent(2 * _PAIRS, self._recent.shape)
        self._u, self._v = np.eye(CHANNELS, LANES, dtype=np.float32), np.empty((0, len(self._taper)), np.float32)
        self._pairs = pairs
        self._lessons = 0
        self._refresh()

    def compare(self, view: View, states: np.ndarray, visible: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each state, 1 − ρ²/2 to the template, both at unit length; and the share of it that is visible."""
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
        if self._pairs:
            gaps = (matrices - self._template) * self._taper
            if _SIMILAR == "template":
                self._similar.add(gaps[0] * seen)
            elif _SIMILAR == "background":
                self._similar.add((matrices[1] - self._centre[:, None]) * self._taper)
            for gap in gaps[1:]:
                self._dissimilar.add(gap)
            self._lessons += 1
            if self._lessons % _PERIOD == 0 or self._lessons == 4:
                self._fit()
        self._evidence += seen
        self._recent += _FAST * seen * (own - self._recent)
        self._lasting += seen * np.maximum(1 / self._evidence, _SLOW) * (own - self._lasting)
        self._scenery += _CENTRE * (view.blocks[2::4, 2::4].mean((0, 1))[:CHANNELS] - self._scenery)
        self._refresh()

    def insist(self, view: View, state: np.ndarray, visible: np.ndarray) -> None:
        """Take a person's box, which outweighs what has been learned lately."""
        matrices, seen = read_blocks(view.blocks, visible, state[None], self._places)
        self._recent += seen[0] * (matrices[0] - self._recent)
        self._lasting += seen[0] / 2 * (matrices[0] - self._lasting)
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
