"""The long-term memory. It admits only trusted views, so drift cannot overwrite it."""

from typing import NamedTuple

import numpy as np

from sketchtrack.single.belief import Evidence
from sketchtrack.single.colour import ColourModel
from sketchtrack.single.judge import Judge
from sketchtrack.single.lens import Lens, View
from sketchtrack.single.pose import Pose
from sketchtrack.single.settings import Settings

_RATE, _USUAL_RATE = 0.02, 0.05
_NO_SHIFT = np.zeros((1, 2))
# What each cue adds to the log-odds of being on the target.
_SCORE, _STEADINESS, _GIVEN_SCORE, _METRIC_DISTANCE, _COLOUR_LEAD, _BIAS = 5.0, 5.5, 3.0, -3.5, 4.5, -4.5
_STEADIEST, _FARTHEST = 0.8, 2.0  # past these, a cue says no more
_SECOND_SCORE = 0.7  # as a share of the first frame's, to which the filter was fitted
_LEAST_USUAL_SCORE = 0.05


class Sighting(NamedTuple):
    """The best place in a view. Shifts are (x, y), in cells from its middle."""

    view: View
    candidates: np.ndarray
    shift: np.ndarray
    pose: Pose
    evidence: Evidence


class Memory:
    """Besides the judge and the colours, it keeps the filter's weights as given, as trusted, and as last held.

    The short-term filter soon learns whatever it sits on, so it is no witness: the held one stops at a break.
    """

    def __init__(self, lens: Lens, view: View, recent: np.ndarray, settings: Settings, seed: int) -> None:
        """`recent` is the short-term filter's weights, which its owner goes on changing in place."""
        self.judge = Judge(lens, view, settings, seed)
        self.colours = ColourModel(lens.columns, lens.rows)
        self.colours.observe(view.colours, _NO_SHIFT[0], 1.0)
        self._recent, self._held, self._trusted = recent, recent.copy(), recent.copy()
        self._given = recent.copy() if settings.long_term else self._trusted
        self._usual_score = _SECOND_SCORE * float(np.vdot(lens.middle(view), recent))
        self._admitted = self._holds = 1

    def weights_to_fit(self) -> np.ndarray:
        """Some of the trusted filter stops the box from creeping."""
        return self._recent + np.float32(0.3) * (self._trusted - self._recent)

    def weights_to_search(self) -> np.ndarray:
        return (self._held + self._trusted) / 2

    def weigh(self, view: View, shift: np.ndarray, closeup: np.ndarray) -> Evidence:
        """How like the target a closeup, found at this shift in a view, is."""
        score = float(max(np.vdot(closeup, self._held), np.vdot(closeup, self._trusted)))
        steadiness = score / max(self._usual_score, _LEAST_USUAL_SCORE)
        distance = self.judge.distance(self.judge.describe(closeup, _NO_SHIFT)[0])
        log_odds = (
            _SCORE * score
            + _STEADINESS * min(steadiness, _STEADIEST)
            + _GIVEN_SCORE * float(np.vdot(closeup, self._given))
            + _METRIC_DISTANCE * min(distance, _FARTHEST)
            + _COLOUR_LEAD * self.colours.lead(view.colours, shift)
            + _BIAS
        )
        return Evidence(log_odds, score, steadiness)

    def hold(self, evidence: Evidence) -> None:
        """Note a frame on which the target was followed without a break."""
        self._holds += 1
        self._held[:] = self._recent
        self._usual_score += max(_USUAL_RATE, 1 / self._holds) * (evidence.score - self._usual_score)

    def admit(self, sighting: Sighting) -> None:
        """Learn from a trusted sighting."""
        self._admitted += 1
        rate = max(_RATE, 1 / self._admitted)
        self._trusted += rate * (self._recent - self._trusted)
        self.colours.observe(sighting.view.colours, sighting.shift, rate)
        self.judge.learn(sighting.view, sighting.shift, sighting.candidates)

    def insist(self, view: View, rate: float) -> None:
        """Learn from a view centred on a box that a person gave, once the short-term filter has."""
        self._held[:] = self._recent
        for remembered in (self._trusted, self._given):
            remembered += rate * (self._recent - remembered)
        self.colours.observe(view.colours, _NO_SHIFT[0], rate)
        self.judge.insist(view)
