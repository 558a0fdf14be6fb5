"""How sure the engine is of a box: the assignment's posterior, carried over frames by a second fitted model.

A target's belief must not remember a loss, or it would never learn again. This must, since a wrong find looks right.
"""

import math

from sketchtrack.compiled import subroutine
from sketchtrack.engine.score import MOST_ODDS, outside_share
from sketchtrack.engine.target import LOST, Target
from sketchtrack.kernels.lanes import greater, lesser
from sketchtrack.kernels.linking import routine
from sketchtrack.kernels.records import floats_of
from sketchtrack.pose import clamp, get_pose, overlap_of, size_of, sizes_apart
from sketchtrack.scene.presence import Presences, contact
from sketchtrack.scene.scene import Scene
from sketchtrack.scoring.network import Perceptron, log_odds

_LEEWAY = 1.5  # log-odds by which the past may raise the confidence over the belief
_TOUCHING = (
    0.3  # the chance that a box which lies wholly on another target is of that one; a leap counts as half way there
)
_MEAN_RATE = 0.06
_LATELY, _PAST = 0.85, 0.985  # the shares that are kept, a frame


@routine
def update_confidence(target: Target, index: int, scene: Scene, presences: Presences, network: Perceptron) -> None:
    cues, chosen, box = target.confidence_cues, target.candidates[greater(target.chosen, 0)], get_pose(target.box)
    own, most = chosen.cues, MOST_ODDS / 2
    cues.constant, cues.belief, cues.age, cues.small = (
        1.0,
        target.belief,
        math.log1p(lesser(target.age, 300)),
        own.small,
    )
    cues.odds = clamp(
        math.log((target.posterior + 1e-9) / (1 + 1e-9 - lesser(target.posterior, 1.0))), -most, 1.5 * most
    )
    cues.steadiness, cues.given, cues.colour, cues.bands = own.steadiness, own.given, own.colour, own.bands
    cues.disbelief, cues.unseen, cues.anywhere, cues.scenery = (
        greater(-target.belief, 0.0),
        own.unseen,
        target.anywhere,
        own.scenery,
    )
    cues.covered, cues.contact, cues.outside = (
        own.covered,
        contact(box, presences, index),
        outside_share(box, scene.picture),
    )
    cues.resized = abs(math.log(size_of(get_pose(target.pose)) / size_of(get_pose(target.given))))
    cues.stretched = abs(math.log(target.pose.w / target.pose.h * target.given.h / target.given.w))
    cues.silhouette_trust, cues.blob_trust, cues.no_blob, cues.rival = (
        target.silhouette.trust,
        own.blob_trust,
        own.no_blob,
        target.appearance.rival,
    )
    cues.off_silhouette = (
        1 - overlap_of(get_pose(target.outlined), get_pose(target.silhouette.box)) if target.silhouette.trust else 0.0
    )
    cues.detected, cues.since_detection = target.since_detection >= 0, math.log1p(greater(target.since_detection, 0))
    if not target.anywhere:  # frames of another scene say nothing of how well the target is known
        _remember(target)
    odds = clamp(log_odds(network, floats_of(cues)), -MOST_ODDS, MOST_ODDS)
    either = _TOUCHING * greater(cues.contact, cues.leap_lately / 2) ** 2
    target.confidence = (1 - either) / (1 + math.exp(-lesser(odds, target.belief + _LEEWAY * (target.state < LOST))))


@routine
def _remember(target: Target) -> None:
    cues, chosen = target.confidence_cues, target.candidates[greater(target.chosen, 0)]
    own, first, doubt = chosen.cues, target.age == 1, 1 - lesser(target.posterior, 1.0)
    rate, lately, past = greater(_MEAN_RATE, 1 / target.age), _LATELY * (not first), _PAST * (not first)
    cues.mean_odds, cues.mean_steadiness = (
        _towards(cues.mean_odds, cues.odds, rate),
        _towards(cues.mean_steadiness, own.steadiness, rate),
    )
    cues.mean_given, cues.mean_trusted = (
        _towards(cues.mean_given, own.given, rate),
        _towards(cues.mean_trusted, own.trusted, rate),
    )
    cues.mean_colour, cues.mean_bands = (
        _towards(cues.mean_colour, own.colour, rate),
        _towards(cues.mean_bands, chosen.likeness.given_bands, rate),
    )
    cues.mean_margin, cues.mean_distance = (
        _towards(cues.mean_margin, own.margin, rate),
        _towards(cues.mean_distance, own.distance, rate),
    )
    cues.mean_distractor_margin = _towards(cues.mean_distractor_margin, own.distractor_margin, rate)
    cues.mean_sameness = _towards(cues.mean_sameness, own.sameness, rate)

    leap = lesser(sizes_apart(get_pose(target.expected), get_pose(target.pose)), 1.0)
    cues.doubt_lately, cues.past_doubt = (
        greater(cues.doubt_lately * lately, doubt),
        greater(cues.past_doubt * past, doubt),
    )
    cues.contact_lately, cues.past_contact = (
        greater(cues.contact_lately * lately, cues.contact),
        greater(cues.past_contact * past, cues.contact),
    )
    cues.leap_lately, cues.past_leap = (
        greater(cues.leap_lately * lately, leap),
        greater(cues.past_leap * past, leap * leap),
    )
    cues.surprise_lately = greater(cues.surprise_lately * lately, own.surprise)
    cues.second_lately = greater(cues.second_lately * lately, math.sqrt(target.second))
    settling = (
        _MEAN_RATE
        * clamp(own.given / (target.appearance.usual_score + 1e-3), 0.0, 1.0) ** 2
        * greater(own.distractor_margin, 0.0)
    )
    cues.unsettled = 1 - (1 - cues.unsettled * (1 - settling) * (not first)) * (
        1 - greater(target.second, doubt * leap)
    )


@subroutine
def _towards(mean: float, value: float, rate: float) -> float:
    return mean + rate * (value - mean)
