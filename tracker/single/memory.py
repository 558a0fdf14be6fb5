"""The long-term memory. It admits only trusted views, so drift cannot overwrite it."""

import numpy as np

from sketchtrack.lanes import lane_array
from sketchtrack.single.colour import ColourModel
from sketchtrack.single.judge import Judge
from sketchtrack.single.lens import Lens, View
from sketchtrack.single.settings import Settings

_RATE = 0.02
_NO_SHIFT = np.zeros((1, 2))
# Log-odds of being on the target, for each cue of `Memory.cues`.
_CUE_WEIGHTS = (5.0, 0.0, 4.0, 0.0, -3.5, 0.0, 5.0, 0.0, -1.5)


class Memory:
    def __init__(self, lens: Lens, view: View, weights: np.ndarray, settings: Settings, seed: int) -> None:
        self.judge = Judge(lens, view, settings, seed)
        self.colours = ColourModel(lens.columns, lens.rows)
        self.colours.observe(view.colours, 0.0, 0.0, 1.0)
        self.weights = lane_array(*lens.closeup_shape)
        self.weights[:] = weights
        self._first = weights.copy()
        self._admitted = 1

    def cues(self, view: View, shift: np.ndarray, closeup: np.ndarray, recent_weights: np.ndarray) -> list[float]:
        descriptor = self.judge.describe(closeup, _NO_SHIFT)[0]
        return [
            float(np.vdot(closeup, recent_weights)),
            float(np.vdot(closeup, self.weights)),
            float(np.vdot(closeup, self._first)),
            float(self.judge.margins(descriptor)),
            min(self.judge.distance(descriptor), 2.0),
            *self.colours.compare(view.colours, shift[0], shift[1]),
            1.0,
        ]

    def evidence(self, view: View, shift: np.ndarray, closeup: np.ndarray, recent_weights: np.ndarray) -> float:
        """The log-odds that a closeup, found at this shift in a view, shows the target."""
        self.last = self.cues(view, shift, closeup, recent_weights)
        return sum(cue * weight for cue, weight in zip(self.last, _CUE_WEIGHTS, strict=True))

    def admit(self, view: View, shift: np.ndarray, rivals: np.ndarray, weights: np.ndarray) -> None:
        self._admitted += 1
        rate = max(_RATE, 1 / self._admitted)
        self.weights += rate * (weights - self.weights)
        self.colours.observe(view.colours, shift[0], shift[1], rate)
        self.judge.learn(view, shift, rivals)

    def insist(self, view: View, weights: np.ndarray) -> None:
        """Take a view centred on a box that a person gave."""
        self.weights += 0.5 * (weights - self.weights)
        self.colours.observe(view.colours, 0.0, 0.0, 0.5)
        self.judge.insist(view)
