"""How sure the tracker is, from the evidence of the last few frames."""

import math
from typing import NamedTuple

_GIVEN = 5.0  # the log-odds of a box that a person gave
_TRUSTED, _DOUBTED, _LOST, _GONE = 2.0, 1.0, -1.5, -3.0
_BREAK = 0.5  # a steadiness below this marks a cover or a cut, not a change of look
_HASTE = 0.5  # the newest frame's share


class Evidence(NamedTuple):
    """What one sighting says."""

    log_odds: float  # of being the target
    score: float  # by the filter as last held or as trusted, whichever is higher
    steadiness: float  # that score, as a share of the target's usual one


class Belief:
    """The log-odds of being on the target. No level depends on the video, so confidence means the same on all."""

    def __init__(self) -> None:
        self.log_odds = self._lowest = self._highest = _GIVEN
        self._steady = True

    def observe(self, evidence: Evidence) -> None:
        self._move_to(self.log_odds + _HASTE * (evidence.log_odds - self.log_odds), evidence)

    def restart(self, evidence: Evidence) -> None:
        """For a sighting elsewhere, of which the past says nothing. One frame is not enough to be very sure."""
        self._move_to(min(evidence.log_odds, _DOUBTED), evidence)

    def _move_to(self, log_odds: float, latest: Evidence) -> None:
        self.log_odds, self._steady = log_odds, latest.steadiness >= _BREAK
        self._lowest, self._highest = sorted((log_odds, latest.log_odds))

    @property
    def confidence(self) -> float:
        return (1 + math.tanh(self.log_odds / 2)) / 2

    @property
    def trusted(self) -> bool:
        """Sure enough for the long-term memory to learn."""
        return self._lowest >= _TRUSTED

    @property
    def held(self) -> bool:
        """Followed without a break, though it may no longer look as it did."""
        return self.trusted or (self._steady and self._lowest >= _LOST)

    @property
    def doubted(self) -> bool:
        """Unsure enough to search."""
        return self._highest < _DOUBTED

    @property
    def lost(self) -> bool:
        return self.log_odds < _LOST

    @property
    def gone(self) -> bool:
        """So clearly lost that there is nothing in the box to fit."""
        return self.log_odds < _GONE
