"""How sure the tracker is, from the evidence of the last few frames."""

import math

_GIVEN = 5.0  # the log-odds of a box that a person gave
_TRUSTED, _DOUBTED, _LOST = 0.5, 0.0, -1.0
_HASTE = 0.5  # the newest frame's share


class Belief:
    """The log-odds of being on the target. No level depends on the video, so confidence means the same on all."""

    def __init__(self) -> None:
        self.log_odds = self._evidence = _GIVEN

    def observe(self, evidence: float) -> None:
        self._evidence = evidence
        self.log_odds += _HASTE * (evidence - self.log_odds)

    def restart(self, evidence: float) -> None:
        """For a sighting elsewhere, of which the past says nothing. One frame is not enough to be very sure."""
        self.log_odds, self._evidence = min(evidence, _TRUSTED), evidence

    @property
    def confidence(self) -> float:
        return (1 + math.tanh(self.log_odds / 2)) / 2

    @property
    def trusted(self) -> bool:
        return min(self.log_odds, self._evidence) >= _TRUSTED

    @property
    def doubted(self) -> bool:
        return max(self.log_odds, self._evidence) < _DOUBTED

    @property
    def lost(self) -> bool:
        return self.log_odds < _LOST
