"""The short-term model, which scores every shift in a view and proposes the best few."""

import numpy as np

from sketchtrack.single.colour import ColourModel
from sketchtrack.single.correlation import CorrelationFilter, correlate
from sketchtrack.single.lens import Lens, View
from sketchtrack.single.peaks import best_peaks

_CANDIDATES = 5
_COLOUR_SHARE = 0.26
_COLOUR_HASTE = 1.5  # colour learns this much faster than the filter
_LIKELY_MOVE = 1.3  # the prior's standard deviation, in target sizes
_FIRST_STEPS, _STEPS = 20, 2


class Proposer:
    def __init__(self, lens: Lens, view: View) -> None:
        self._filter = CorrelationFilter(lens)
        self.weights = self._filter.weights
        self.colours = ColourModel(lens.columns, lens.rows)
        y, x = (np.arange(count) - (count - 1) / 2 for count in lens.shifts_shape)
        spread = _LIKELY_MOVE**2 * lens.columns * lens.rows
        self._prior = np.exp(-(y[:, None] ** 2 + x**2) / (2 * spread)).astype(np.float32)
        self.learn(view, np.zeros(2), 1.0)

    def propose(self, view: View) -> np.ndarray:
        """Rows (shift x, shift y, score), best first. Nearer shifts are favoured."""
        return propose(view, self.weights, self.colours, self._prior, _CANDIDATES)

    def learn(self, view: View, shift: np.ndarray, rate: float) -> None:
        """Give a view, with its target at this shift, the share `rate` of what is remembered."""
        self._filter.observe(view.cells, shift, rate)
        self._filter.train(_FIRST_STEPS if rate > 0.25 else _STEPS)
        self.colours.observe(view.colours, shift, min(_COLOUR_HASTE * rate, 1.0))


def propose(view: View, weights: np.ndarray, colours: ColourModel, prior: np.ndarray, count: int) -> np.ndarray:
    scores = correlate(view.cells, weights)
    scores += _COLOUR_SHARE * (colours.respond(view.colours, scores.shape) - scores)
    return best_peaks(scores, prior, count)
