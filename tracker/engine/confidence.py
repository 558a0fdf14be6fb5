"""How sure the engine is of a target: the evidence of a frame, the belief of the last few, and the confidence."""

import math
from dataclasses import dataclass
from operator import mul
from typing import NamedTuple


class Cues(NamedTuple):
    """What the reported confidence is made from. See `Evidence` for `given`, `margin` and `colour`."""

    doubt: float  # the belief, where it is negative
    past_doubt: float  # the deepest lately
    mean_belief: float
    given: float
    mean_given: float
    margin: float
    colour: float
    mean_colour: float
    covered: float  # the share of the box, by other targets
    outside: float  # and its share past the frame's edge
    jumped: float  # 1 after a search has moved the box, and then fading
    constant: float = 1.0


# `sketchtrack benchmark confidence` fits these.
_WEIGHTS = Cues(0.24, 0.64, -0.17, 0.15, 1.52, 0.31, 1.02, 3.02, 1.5, -3.25, -0.4, 0.59)
_FIRST_CUES = Cues(0.0, 0.0, 2.0, 0.4, 0.4, 0.6, 0.4, 0.4, 0.0, 0.0, 0.0)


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
    vanished_colour: tuple[float, float] = (0.15, 0.22)  # a contrast, or share of the usual one, when out of sight
    # Of the reported confidence.
    weights: Cues = _WEIGHTS
    first_cues: Cues = _FIRST_CUES
    slow_rate: float = 0.06  # of the means
    fade: float = 0.02  # a frame, of past doubts and jumps
    glitch: float = 3.0  # one frame's evidence marks a loss by itself, if it is this far below `gone`
    most_odds: float = 8.0
    lost_below: float = 0.55


class Evidence(NamedTuple):
    """What one measurement says."""

    log_odds: float  # of being the target
    score: float  # by the filter as last held or as trusted, whichever is higher
    steadiness: float  # that score, as a share of the target's usual one
    given: float  # the score by the filter as a person gave it
    margin: float  # by the identity sketches
    distance: float
    colour: float  # the contrast between the box and its surroundings

    @classmethod
    def given_box(cls, weights: ConfidenceSettings) -> "Evidence":
        return cls(weights.certain, 1.0, 1.0, 1.0, 1.0, 0.0, 1.0)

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
        return cls(log_odds, score, steadiness, given, margin, distance, colour)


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
    """The probability that the box overlaps the target by half or more: a logistic model of `Cues`.

    The belief must not remember a loss, or it would never learn again. This must, since a wrong find looks right.
    """

    def __init__(self, settings: ConfidenceSettings) -> None:
        self._settings = settings
        self.cues = self._held_cues = settings.first_cues
        self.probability = 1.0

    @property
    def lost(self) -> bool:
        return self.probability < self._settings.lost_below

    def observe(self, evidence: Evidence, belief: Belief, covered: float, outside: float, jumped: bool) -> None:
        settings, last = self._settings, self.cues
        now, rate, fade = belief.log_odds, settings.slow_rate, settings.fade
        doubt = min(max(now, -settings.most_odds), 0.0)
        self.cues = Cues(
            doubt=doubt,
            past_doubt=min(max(doubt, settings.gone), last.past_doubt * (1 - fade)),
            mean_belief=last.mean_belief + rate * (min(max(now, settings.gone), settings.most_odds) - last.mean_belief),
            given=evidence.given,
            mean_given=last.mean_given + rate * (evidence.given - last.mean_given),
            margin=evidence.margin,
            colour=evidence.colour,
            mean_colour=last.mean_colour + rate * (evidence.colour - last.mean_colour),
            covered=covered,
            outside=outside,
            jumped=1.0 if jumped else last.jumped * (1 - fade),
        )
        if belief.held:
            self._held_cues = self.cues
        self._weigh(min(now, evidence.log_odds + settings.glitch) - settings.gone, belief.trusted)

    def resume(self) -> None:
        """Go on from when the target was last held. Frames of another scene say nothing of how well it is known."""
        self.cues = self._held_cues

    def confirm(self) -> None:
        """A detector has seen an object here."""
        self.cues = self._settings.first_cues._replace(jumped=self.cues.jumped)
        self._weigh(math.inf, True)

    def _weigh(self, above_gone: float, trusted: bool) -> None:
        """The means are slow. So a target that is gone is lost at once, and one that is trusted again is not."""
        lost_below, log_odds = self._settings.lost_below, sum(map(mul, self._settings.weights, self.cues))
        probability = logistic(min(log_odds, above_gone + math.log(lost_below / (1 - lost_below))))
        self.probability = max(probability, lost_below) if trusted else probability


def logistic(log_odds: float) -> float:
    return (1 + math.tanh(log_odds / 2)) / 2
