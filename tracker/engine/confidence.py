"""How sure the engine is of a target: the evidence of one frame, and the belief built from the last few."""

import math
from dataclasses import dataclass
from operator import mul
from typing import NamedTuple


@dataclass(frozen=True)
class ConfidenceSettings:
    # What each cue adds to a frame's log-odds.
    score: float = 5.0
    steadiness: float = 5.5
    given: float = 3.0
    margin: float = 0.0
    distance: float = -3.5
    colour: float = 4.5
    bias: float = -4.5
    steadiest: float = 0.8  # past these, a cue says no more
    farthest: float = 2.0
    rate: float = 0.5  # the newest frame's share in the belief
    # Levels of belief.
    certain: float = 5.0  # of a box that a person gave
    trusted: float = 2.0
    doubted: float = 1.0
    lost: float = -1.5
    gone: float = -3.0
    broken: float = 0.5  # a steadiness below this marks a cover or a cut, not a change of look
    vanished_colour: float = 0.15
    # Of the reported confidence.
    weights: tuple[float, ...] = (0.0, 1.0) + (0.0,) * 18
    slow_rate: float = 0.06
    recovery_rate: float = 0.02
    lost_below: float = 0.18


class Evidence(NamedTuple):
    """What one measurement says."""

    log_odds: float  # of being the target
    score: float  # by the filter as last held or as trusted, whichever is higher
    steadiness: float  # that score, as a share of the target's usual one
    given: float  # the score by the filter as a person gave it
    margin: float  # by the identity sketches
    distance: float
    colour: float  # the contrast between the box and its surroundings
    trusted: float

    @classmethod
    def given_box(cls, weights: ConfidenceSettings) -> "Evidence":
        return cls(weights.certain, 1.0, 1.0, 1.0, 1.0, 0.0, 1.0, 1.0)

    @classmethod
    def of(
        cls,
        weights: ConfidenceSettings,
        score: float,
        steadiness: float,
        given: float,
        margin: float,
        distance: float,
        colour: float,
        trusted: float,
    ) -> "Evidence":
        log_odds = (
            weights.score * score
            + weights.steadiness * min(steadiness, weights.steadiest)
            + weights.given * given
            + weights.margin * margin
            + weights.distance * min(distance, weights.farthest)
            + weights.colour * colour
            + weights.bias
        )
        return cls(log_odds, score, steadiness, given, margin, distance, colour, trusted)


class Belief:
    """A running mean of the log-odds, which decides when to learn and when to search."""

    def __init__(self, settings: ConfidenceSettings) -> None:
        self._settings = settings
        self._move_to(settings.certain, settings.certain, 1.0)

    def observe(self, evidence: Evidence) -> None:
        log_odds = self.log_odds + self._settings.rate * (evidence.log_odds - self.log_odds)
        self._move_to(log_odds, evidence.log_odds, evidence.steadiness)

    def restart(self, evidence: Evidence) -> None:
        """For a measurement elsewhere, of which the past says nothing. One frame is not enough to be very sure."""
        self._move_to(min(evidence.log_odds, self._settings.doubted), evidence.log_odds, evidence.steadiness)

    def confirm(self) -> None:
        """A detector has seen an object here."""
        log_odds = max(self.log_odds, self._settings.trusted)
        self._move_to(log_odds, log_odds, 1.0)

    def _move_to(self, log_odds: float, latest: float, steadiness: float) -> None:
        settings, (lowest, highest) = self._settings, sorted((log_odds, latest))
        self.log_odds = log_odds
        self.trusted = lowest >= settings.trusted  # sure enough for the long-term model to learn
        self.held = self.trusted or (steadiness >= settings.broken and lowest >= settings.lost)  # with no break
        self.doubted = highest < settings.doubted  # unsure enough to search
        self.lost = log_odds < settings.lost
        self.gone = log_odds < settings.gone  # so clearly lost that there is nothing in the box to fit
        self.sureness = min(max((log_odds - settings.lost) / (settings.doubted - settings.lost), 0.0), 1.0)


class Confidence:
    """The probability of being on the target: a logistic model of this frame's evidence and of the recent past."""

    def __init__(self, settings: ConfidenceSettings) -> None:
        self._settings = settings
        self.confirm()
        self.probability = 1.0

    def confirm(self) -> None:
        self._slow = self._lowest = self._settings.trusted
        self._given = self._margin = self._colour = 0.4
        self._jumped = self._outline = 0.0
        self.probability, self.lost = 0.9, False

    def observe(self, evidence: Evidence, belief: Belief, covered: float, outline: float, jumped: bool, bar: float) -> None:
        settings, e = self._settings, evidence
        now, rate = min(max(belief.log_odds, -8), 8), settings.slow_rate
        self._slow += rate * (now - self._slow)
        self._lowest = min(max(now, -4), self._lowest + settings.recovery_rate * (now - self._lowest))
        self._given += rate * (e.given - self._given)
        self._margin += rate * (e.margin - self._margin)
        self._colour += rate * (e.colour - self._colour)
        self._jumped = 1.0 if jumped else self._jumped * (1 - settings.recovery_rate)
        self.cues = (1.0, now, min(now, 0), self._slow, self._lowest, e.score, min(e.steadiness, 1.2), e.given, self._given, e.margin, self._margin, min(e.distance, 2), e.colour, self._colour, e.trusted, covered, outline, self._jumped, bar, min(self._lowest, 0))
        self.probability = logistic(sum(map(mul, settings.weights, self.cues)))
        self.lost = self.probability < settings.lost_below


def logistic(log_odds: float) -> float:
    return (1 + math.tanh(log_odds / 2)) / 2
