"""A target's look as a glocal matrix, and the BiGL metric under which particles are compared with it."""

import numpy as np

from sketchtrack.lanes import LANES
from sketchtrack.metric.flipflop import flip_flop
from sketchtrack.multi.matching import CHANNELS, read_blocks, similarities
from sketchtrack.multi.pairs import Recent
from sketchtrack.multi.view import View

_PAIRS = 24  # similar ones; there are twice as many dissimilar
_FIRST_FIT, _PERIOD = 4, 12  # in lessons
_RIDGE = 0.5
_GLOBAL_DIMS = 24
_SPAN = 1.0, 1.12  # of the blocks, in the box's widths and heights, as are the taper's deviations
_TAPER = 0.35, 0.8
_RECENT_RATE, _LASTING_RATE, _SCENERY_RATE = 0.2, 0.02, 0.1  # shares a lesson
_FIRST_WEIGHT = 5  # the starting box counts as this many lessons
_OWN_SHARE = 0.25  # of the target's own mean in the centre from which matrices are measured


class Appearance:
    """States are in the view's cells."""

    def __init__(self, view: View, state: np.ndarray, visible: np.ndarray, grid: tuple[int, int]) -> None:
        across, down = np.meshgrid(*((np.arange(count) + 0.5) / count - 0.5 for count in grid))
        self._places = np.c_[across.ravel(), down.ravel()] * _SPAN
        # The edges of a box hold the most background.
        self._taper = np.exp(-((self._places / _TAPER) ** 2).sum(1) / 2).astype(np.float32)
        self._scenery = view.blocks.mean((0, 1))[:CHANNELS]
        matrices, seen = read_blocks(view.blocks, visible, state[None], self._places)
        self._recent, self._lasting = matrices[0].copy(), matrices[0].copy()
        self._evidence = _FIRST_WEIGHT * seen[0] + 0.25
        self._similar = Recent(_PAIRS, self._recent.shape)
        self._dissimilar = Recent(2 * _PAIRS, self._recent.shape)
        self._u, self._v = np.eye(CHANNELS, LANES, dtype=np.float32), np.empty((0, len(self._taper)), np.float32)
        self._lessons = 0
        self._refresh()

    def compare(self, view: View, states: np.ndarray, visible: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each state, 1 − ρ²/2 to the template, both at unit length; and the share of it that is visible."""
        return similarities(
            view.blocks, visible, states, self._places, self._taper, self._template, self._centre, self._u, self._v
        )

    def read(self, view: View, states: np.ndarray) -> np.ndarray:
        """The states' glocal matrices (n, channels, blocks)."""
        return read_blocks(view.blocks, np.ones_like(view.colours[0]), states, self._places)[0]

    def learn(
        self, view: View, state: np.ndarray, visible: np.ndarray, trust: float, unlike: np.ndarray | None
    ) -> None:
        """Move the template towards the visible blocks. Given matrices that are `unlike` it, learn the metric too."""
        matrices, seen = read_blocks(view.blocks, visible, state[None], self._places)
        own, seen = matrices[0], seen[0] * trust
        if unlike is not None:
            self._similar.add((own - self._template) * self._taper * seen)
            for gap in (unlike - self._template) * self._taper:
                self._dissimilar.add(gap)
            self._lessons += 1
            if self._lessons % _PERIOD == 0 or self._lessons == _FIRST_FIT:
                self._fit()
        self._evidence += seen
        self._recent += _RECENT_RATE * seen * (own - self._recent)
        self._lasting += seen * np.maximum(1 / self._evidence, _LASTING_RATE) * (own - self._lasting)
        self._scenery += _SCENERY_RATE * (view.blocks[2::4, 2::4].mean((0, 1))[:CHANNELS] - self._scenery)
        self._refresh()

    def insist(self, view: View, state: np.ndarray, visible: np.ndarray) -> None:
        """Take a person's box, which outweighs what has been learned lately."""
        matrices, seen = read_blocks(view.blocks, visible, state[None], self._places)
        self._recent += seen[0] * (matrices[0] - self._recent)
        self._lasting += seen[0] / 2 * (matrices[0] - self._lasting)
        self._refresh()

    def _refresh(self) -> None:
        self._template = (self._lasting + self._recent) / 2
        # Measured from the surroundings' mean, a match rewards what sets the target apart from them.
        self._centre = (1 - _OWN_SHARE) * self._scenery + self._template @ self._taper * (
            _OWN_SHARE / self._taper.sum()
        )

    def _fit(self) -> None:
        similar, dissimilar = self._similar.items, self._dissimilar.items
        u, v = flip_flop(similar, dissimilar, CHANNELS, _GLOBAL_DIMS, ridge=_RIDGE, scaling="whiten")
        self._u[:, :CHANNELS] = u
        self._v = np.ascontiguousarray(v.T, np.float32)
