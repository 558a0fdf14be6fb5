"""The long-term memory. It admits only trusted views, so drift cannot overwrite it."""

from typing import NamedTuple

import numpy as np

from sketchtrack.lanes import lane_array
from sketchtrack.single.colour import ColourModel
from sketchtrack.single.judge import Judge
from sketchtrack.single.lens import Lens, View
from sketchtrack.single.pose import Pose
from sketchtrack.single.settings import Settings

_RATE = 0.02
_NO_SHIFT = np.zeros((1, 2))
# What each cue adds to the log-odds of being on the target.
_RECENT_SCORE, _GIVEN_SCORE, _METRIC_DISTANCE, _COLOUR_LEAD, _BIAS = 5.0, 4.0, -3.5, 5.0, -1.5
_FARTHEST = 2.0  # past this, the metric's distance says no more


class Sighting(NamedTuple):
    """The best place in a view. Shifts are (x, y), in cells from its middle."""

    view: View
    candidates: np.ndarray
    shift: np.ndarray
    pose: Pose
    evidence: float


class Memory:
    def __init__(self, lens: Lens, view: View, recent: np.ndarray, settings: Settings, seed: int) -> None:
        """`recent` is the short-term filter's weights, which its owner goes on changing in place."""
        self.judge = Judge(lens, view, settings, seed)
        self.colours = ColourModel(lens.columns, lens.rows)
        self.colours.observe(view.colours, _NO_SHIFT[0], 1.0)
        self._recent = recent
        self._trusted = recent.copy()
        self._given = recent.copy() if settings.long_term else self._trusted
        self._blend = lane_array(*lens.closeup_shape)
        self._admitted = 1

    def blended(self, share: float) -> np.ndarray:
        """Filter weights, `share` of the way from the short-term ones to the trusted. Valid until the next call."""
        np.subtract(self._trusted, self._recent, out=self._blend)
        self._blend *= share
        self._blend += self._recent
        return self._blend

    def evidence(self, view: View, shift: np.ndarray, closeup: np.ndarray) -> float:
        """The log-odds that a closeup, found at this shift in a view, shows the target."""
        distance = self.judge.distance(self.judge.describe(closeup, _NO_SHIFT)[0])
        return (
            _RECENT_SCORE * float(np.vdot(closeup, self._recent))
            + _GIVEN_SCORE * float(np.vdot(closeup, self._given))
            + _METRIC_DISTANCE * min(distance, _FARTHEST)
            + _COLOUR_LEAD * self.colours.lead(view.colours, shift)
            + _BIAS
        )

    def admit(self, sighting: Sighting) -> None:
        self._admitted += 1
        rate = max(_RATE, 1 / self._admitted)
        self._trusted += rate * (self._recent - self._trusted)
        self.colours.observe(sighting.view.colours, sighting.shift, rate)
        self.judge.learn(sighting.view, sighting.shift, sighting.candidates)

    def insist(self, view: View, weights: np.ndarray, rate: float) -> None:
        """Take a view centred on a box that a person gave."""
        for remembered in (self._trusted, self._given):
            remembered += rate * (weights - remembered)
        self.colours.observe(view.colours, _NO_SHIFT[0], rate)
        self.judge.insist(view)
