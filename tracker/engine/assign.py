"""One assignment of objects to targets, in which any target may be missed, and the posterior of each choice.

Candidates that overlap are one object, which one target at most may have. The marginals come from belief propagation
(Williams and Lau, 2014), which goes over the claims alone, and so takes a time in line with their number.
"""

import math
from typing import Annotated

import numpy as np

from sketchtrack.engine.propose import same_class
from sketchtrack.engine.score import MOST_ODDS
from sketchtrack.engine.settings import Settings
from sketchtrack.engine.target import COURSE, LOST, target_at
from sketchtrack.kernels.lanes import greater
from sketchtrack.kernels.linking import routine
from sketchtrack.kernels.records import Axes, Indices, Record
from sketchtrack.pose import StoredPose, get_pose, overlap_of, set_pose
from sketchtrack.scene.presence import Presences

_ROUNDS = 12
_LEAST_LEAD = 0.1  # the posterior of a place elsewhere, at which a lost target goes to follow it


class Claim(Record):
    """A target's on one object. A target's claims lie together."""

    target: int
    candidate: int  # its best there
    object: int
    weight: float  # the sum of its candidates' odds there
    to_object: float  # the two messages
    to_target: float
    posterior: float


class Claimed(Record):
    """An object."""

    box: StoredPose
    shared: bool  # whether other candidates may be of it
    detection: int  # or -1
    category: int  # likewise
    settled: float  # the weight of a claim from outside
    total: float  # of the messages to it
    best: float  # the highest posterior of an open claim
    taken: bool


Claims = Annotated[np.ndarray, Axes(Claim, 1)]
Objects = Annotated[np.ndarray, Axes(Claimed, 1)]


@routine
def assign(targets: Indices, presences: Presences, claims: Claims, objects: Objects, settings: Settings) -> None:
    """Set each target's `chosen`, `posterior` and `second`. There must be room for every candidate and presence."""
    claim_count, object_count = _gather(targets, presences, claims, objects, settings.decision.same_object)
    claims, objects = claims[:claim_count], objects[:object_count]
    propagate(claims, objects)
    _choose(targets, claims, objects)
    for claim in range(claim_count):
        own = claims[claim]
        target = target_at(targets[own.target])
        candidate = target.candidates[own.candidate]
        candidate.posterior = own.posterior
        if target.chosen >= 0:
            chosen = get_pose(target.candidates[target.chosen].box)
            if overlap_of(chosen, get_pose(candidate.box)) > settings.decision.same_object:
                target.posterior += own.posterior
            else:
                target.second = greater(target.second, own.posterior)


@routine
def _gather(
    targets: Indices, presences: Presences, claims: Claims, objects: Objects, same_object: float
) -> tuple[int, int]:
    count = found = 0
    for index in range(len(presences)):  # a box that is settled, or was given on this frame, is nobody else's
        if index >= len(targets) or target_at(targets[index]).repeats:
            _open(objects[found], presences[index].box, True, -1, -1)
            objects[found].settled, found = math.exp(MOST_ODDS), found + 1
    for index in range(len(targets)):
        target, first = target_at(targets[index]), count
        target.chosen, target.posterior, target.second = -1, 0.0, 0.0
        for each in range(target.count):
            candidate = target.candidates[each]
            candidate.posterior, shared = 0.0, candidate.source != COURSE
            if candidate.odds < -MOST_ODDS / 2 and candidate.elsewhere:
                continue
            box, own, most = get_pose(candidate.box), found, same_object
            for other in range(found if shared else 0):
                there = objects[other]
                if candidate.detection >= 0 and there.detection >= 0:
                    same = 2.0 * (candidate.detection == there.detection)
                else:
                    same = (
                        overlap_of(box, get_pose(there.box))
                        if there.shared and abs(box.x - there.box.x) < box.w
                        else 0.0
                    )
                if same > most and (same > 1 or same_class(target.category, there.category)):
                    own, most = other, same
            if own == found:
                _open(objects[found], candidate.box, shared, candidate.detection, target.category)
                found += 1
            objects[own].detection = greater(objects[own].detection, candidate.detection)
            slot = first
            while slot < count and claims[slot].object != own:
                slot += 1
            claim = claims[slot]
            if slot == count:
                claim.target, claim.candidate, claim.object, claim.weight, count = index, each, own, 0.0, count + 1
            claim.weight += math.exp(candidate.odds)
            if candidate.odds > target.candidates[claim.candidate].odds:
                claim.candidate = each
    return count, found


@routine
def _open(claimed: Claimed, box: StoredPose, shared: bool, detection: int, category: int) -> None:
    claimed.category = category
    set_pose(claimed.box, get_pose(box))
    claimed.shared, claimed.detection, claimed.settled, claimed.taken = shared, detection, 0.0, False


@routine
def propagate(claims: Claims, objects: Objects) -> None:
    """Each claim's `posterior`, where a joint assignment is as likely as the product of its claims' weights."""
    for index in range(len(claims)):
        claims[index].to_target = 1.0
    for _ in range(_ROUNDS):
        for index in range(len(objects)):
            objects[index].total = 1 + objects[index].settled
        first = 0
        while first < len(claims):
            stop, total = first, 1.0
            while stop < len(claims) and claims[stop].target == claims[first].target:
                stop, total = stop + 1, total + claims[stop].weight * claims[stop].to_target
            for index in range(first, stop):
                claim = claims[index]
                claim.posterior = claim.weight * claim.to_target / total
                claim.to_object = claim.weight / greater(total - claim.weight * claim.to_target, 1.0)
                objects[claim.object].total += claim.to_object
            first = stop
        for index in range(len(claims)):
            claim = claims[index]
            claim.to_target = 1 / greater(objects[claim.object].total - claim.to_object, 1.0)


@routine
def _choose(targets: Indices, claims: Claims, objects: Objects) -> None:
    """Claims are granted from the likeliest down. Unless lost, a target leaves its place only for a likely one."""
    granted = True
    while granted:
        granted = False
        for index in range(len(objects)):
            objects[index].best = 0.0
        for phase in range(2):
            first = 0
            while first < len(claims):
                target, stop, best = target_at(targets[claims[first].target]), first, -1
                while stop < len(claims) and claims[stop].target == claims[first].target:
                    claim = claims[stop]
                    least = (_LEAST_LEAD if target.state >= LOST else 0.5) * target.candidates[
                        claim.candidate
                    ].elsewhere
                    if target.chosen < 0 and not objects[claim.object].taken and claim.posterior > least:
                        objects[claim.object].best = greater(objects[claim.object].best, claim.posterior)
                        best = stop if best < 0 or claim.posterior > claims[best].posterior else best
                    stop += 1
                if phase and best >= 0 and claims[best].posterior >= objects[claims[best].object].best:
                    target.chosen, objects[claims[best].object].taken, granted = claims[best].candidate, True, True
                first = stop
