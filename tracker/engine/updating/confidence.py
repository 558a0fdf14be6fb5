"""How sure the engine is of a box, and whether it is lost: the assignment's posterior, carried over frames.

The confidence remembers a loss or a contact until identity is settled, since a wrong find looks right. `lost` does not,
or a target that has been found again would stay lost.
"""

import math

from sketchtrack.compiled import subroutine
from sketchtrack.engine.score import MOST_ODDS, outside_share, stillness
from sketchtrack.engine.target import COVERED, LOST, Target
from sketchtrack.engine.updating.state import choice_odds
from sketchtrack.kernels.lanes import greater, lesser
from sketchtrack.kernels.linking import routine
from sketchtrack.kernels.records import floats_of
from sketchtrack.pose import clamp, get_pose, length_of, overlap_of, size_of, sizes_apart
from sketchtrack.scene.presence import Presences, contact
from sketchtrack.scene.scene import Scene
from sketchtrack.scoring.network import Weights, log_odds

_LEEWAY = 1.5  # log-odds by which the past may raise the confidence over the belief
_TOUCHING = 0.3  # the chance that a box wholly on another target is of that one; a leap counts as half way there
_MEAN_RATE, _LONG_RATE = 0.06, 0.005
_LATELY, _PAST = 0.85, 0.99  # the shares that are kept, a frame
_SETTLING = 0.12  # the share of the past that is forgiven on a frame that shows the given look, and no rival's


@routine
def update_confidence(target: Target, index: int, scene: Scene, presences: Presences, weights: Weights) -> None:
    cues = target.confidence_cues
    cues.contact = contact(get_pose(target.box), presences, index)
    _present_cues(target, scene)
    if not target.anywhere:  # frames of another scene say nothing of how well the target is known
        _running_means(target, scene)
        _worst_moments(target)
    # Several poor candidates on one spot add up to a fair belief, but a good past cannot make up for so poor a look.
    is_plausible = target.state < LOST and target.candidates[greater(target.chosen, 0)].odds >= -_LEEWAY
    most = lesser(target.belief + _LEEWAY * is_plausible, MOST_ODDS)
    found = _chance(lesser(log_odds(weights.found, floats_of(cues)), most))
    either = _TOUCHING * greater(cues.contact, cues.leap_lately / 2) ** 2
    confidence = (1 - either) * _chance(lesser(log_odds(weights.confidence, floats_of(cues)), most))
    target.lost = found < weights.lost_below
    target.confidence = lesser(confidence, found) if target.lost else confidence


@subroutine
def _chance(odds: float) -> float:
    return 1 / (1 + math.exp(-greater(odds, -MOST_ODDS)))


@routine
def _present_cues(target: Target, scene: Scene) -> None:
    cues, own = target.confidence_cues, target.candidates[greater(target.chosen, 0)].cues
    pose, given, silhouette = get_pose(target.pose), get_pose(target.given), target.silhouette
    cues.constant, cues.odds, cues.disbelief = 1.0, choice_odds(target), greater(-target.belief, 0.0)
    cues.steadiness, cues.given, cues.colour, cues.bands = own.steadiness, own.given, own.colour, own.bands
    cues.unseen, cues.scenery, cues.covered, cues.small = own.unseen, own.scenery, own.covered, own.small
    cues.blob_trust, cues.no_blob, cues.silhouette_trust = own.blob_trust, own.no_blob, silhouette.trust
    cues.anywhere, cues.rival, cues.pace = target.anywhere, target.appearance.rival, stillness(0.0, target.pace)
    cues.outside = outside_share(get_pose(target.box), scene.picture)
    cues.resized = abs(math.log(size_of(pose) / size_of(given)))
    cues.stretched = abs(math.log(pose.w / pose.h * given.h / given.w))
    cues.off_silhouette = 1 - overlap_of(get_pose(target.outlined), get_pose(silhouette.box)) if silhouette.trust else 0
    cues.detected, cues.since_detection = target.since_detection >= 0, math.log1p(greater(target.since_detection, 0))


@routine
def _running_means(target: Target, scene: Scene) -> None:
    cues, chosen = target.confidence_cues, target.candidates[greater(target.chosen, 0)]
    own, rate = chosen.cues, greater(_MEAN_RATE, 1 / target.age)
    pan = length_of(scene.shift_x, scene.shift_y) / size_of(get_pose(target.pose))
    cues.mean_colour_share += rate * (own.colour_share - cues.mean_colour_share)
    cues.mean_bands += rate * (chosen.likeness.given_bands - cues.mean_bands)
    cues.mean_distance += rate * (own.distance - cues.mean_distance)
    cues.mean_sameness += rate * (own.sameness - cues.mean_sameness)
    cues.mean_carried += rate * (own.carried - cues.mean_carried)
    cues.mean_halted += rate * (own.halted - cues.mean_halted)
    cues.panning += rate * (stillness(own.off_camera, pan) - cues.panning)
    cues.long_doubt *= target.age > 1
    if target.state < COVERED:
        cues.long_doubt += greater(_LONG_RATE, 1 / (target.age + 1 / _MEAN_RATE)) * (_doubt(target) - cues.long_doubt)


@routine
def _worst_moments(target: Target) -> None:
    """A box that is given wipes them out, and the target's own look wears them away."""
    cues, own, later = target.confidence_cues, target.candidates[greater(target.chosen, 0)].cues, target.age > 1
    like_given = clamp(own.given / (target.appearance.usual_score + 1e-3), 0.0, 1.0)
    unsettled = later * (1 - _SETTLING * like_given**2 * greater(own.distractor_margin, 0.0))
    lately, past, doubt = _LATELY * later, _PAST * unsettled, _doubt(target)
    leap = lesser(sizes_apart(get_pose(target.expected), get_pose(target.pose)), 1.0)
    cues.doubt_lately = greater(cues.doubt_lately * lately, doubt)
    cues.contact_lately = greater(cues.contact_lately * lately, cues.contact)
    cues.leap_lately = greater(cues.leap_lately * lately, leap)
    cues.surprise_lately = greater(cues.surprise_lately * lately, own.surprise)
    cues.second_lately = greater(cues.second_lately * lately, math.sqrt(target.second))
    cues.past_doubt = greater(cues.past_doubt * past, doubt)
    cues.past_contact = greater(cues.past_contact * past, cues.contact)
    cues.past_leap = greater(cues.past_leap * past, leap * leap)
    cues.past_rival_near = greater(cues.past_rival_near * past, own.rival_near)
    cues.past_weakness = greater(cues.past_weakness * past, clamp(1 - own.steadiness, 0.0, 1.0) ** 2)
    left = cues.unsettled * unsettled
    cues.unsettled = left + (1 - left) * greater(target.second, doubt * leap)


@subroutine
def _doubt(target: Target) -> float:
    return 1 - lesser(target.posterior, 1.0)
