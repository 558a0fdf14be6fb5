"""Each candidate's cues, and from them its log-odds."""

import math

from sketchtrack.compiled import subroutine
from sketchtrack.engine.propose import CATEGORY, LEAST_TRUST, SHORTFALL, H, W, X, Y, same_class
from sketchtrack.engine.rivals import rival_cues
from sketchtrack.engine.settings import Settings
from sketchtrack.engine.target import BLOB, COURSE, DETECTION, PEAK, SEARCH, Candidate, Target
from sketchtrack.features.window import PixelView
from sketchtrack.kernels.lanes import greater, lesser
from sketchtrack.kernels.linking import routine
from sketchtrack.kernels.records import Doubles2, floats_of
from sketchtrack.pose import Pose, clamp, get_pose, overlap_of, placed, shared_area, size_of, sizes_apart, upright
from sketchtrack.scene.background import sameness
from sketchtrack.scene.motion import onward, spread
from sketchtrack.scene.presence import Presences, carried_share, contact, covered_share
from sketchtrack.scene.scene import Scene
from sketchtrack.scoring.network import Perceptron, log_odds

MOST_ODDS = 12.0
_CREEP = 0.03  # sizes a frame
_VETO = 0.9  # of the odds of what shows neither the target's shape nor its colours, however well it is placed
_COURSE_ODDS = 1.5  # the most for keeping a course, which falls as far below 0 while the target stays unseen
_MOST_SHARE = 1.25  # of a usual score, past which a cue says no more


@routine
def score(
    target: Target,
    index: int,
    scene: Scene,
    presences: Presences,
    detections: Doubles2,
    network: Perceptron,
    settings: Settings,
) -> None:
    usual_contact = contact(upright(get_pose(target.expected)), presences, index)
    for each in range(target.count):
        candidate = target.candidates[each]
        cues, box = candidate.cues, get_pose(candidate.box)
        _appearance_cues(target, candidate)
        _motion_cues(target, candidate, scene, settings)
        _blob_cues(target, candidate)
        rival_cues(target, candidate)
        _detection_cues(target, candidate, scene, detections, settings)
        cues.rigid_steadiness = lesser(cues.steadiness, 1.0) * (1 - cues.blob_trust * (1 - cues.no_blob))
        cues.contradicted = _contradiction(target, box)
        cues.sameness = sameness(scene.background, scene.picture, box, target.appearance.deviation)
        cues.scenery = greater(2 * cues.sameness - 1, 0.0)
        cues.covered, cues.contact = covered_share(box, presences, index), contact(box, presences, index)
        cues.more_contact = greater(cues.contact - usual_contact, 0.0)
        cues.carried = carried_share(box, box.x - target.pose.x, box.y - target.pose.y, presences, index)
        candidate.odds = clamp(log_odds(network, floats_of(cues)), -2 * MOST_ODDS, 2 * MOST_ODDS)
        coloured = cues.colour_share * (not target.anywhere and cues.bands > -2 * settings.decision.unlike)
        if greater(cues.steadiness, coloured) < settings.decision.unlike and not (cues.covered or cues.detected):
            candidate.odds -= greater(candidate.odds - settings.decision.lost + 1, 0.0) * _VETO  # but keeps its rank
        if candidate.source == COURSE:  # it claims no object, so what is seen there may be another's
            candidate.odds = lesser(
                candidate.odds, _COURSE_ODDS - lesser(target.unsure / settings.decision.idle_every, 2 * _COURSE_ODDS)
            )


@routine
def outside_share(box: Pose, picture: PixelView) -> float:
    frame = Pose(picture.width / 2, picture.height / 2, float(picture.width), float(picture.height), 0.0)
    return 1 - shared_area(box, frame) / (box.w * box.h)


@routine
def stillness(step: float, pace: float) -> float:
    """From 0 to 1: how far a step falls short of a pace that is more than noise. Both are in target sizes."""
    return pace / (pace + _CREEP) / (1 + (3 * step / (pace + 1e-3)) ** 2)


@routine
def _contradiction(target: Target, box: Pose) -> float:
    most = 0.0
    for each in range(target.count):
        other = target.candidates[each]
        shared, seen = overlap_of(box, get_pose(other.box)), other.likeness
        if shared and other.source in (PEAK, SEARCH):
            most = greater(most, (1 - shared) * lesser(seen.steadiness, 1.0) ** 2 * greater(seen.held, seen.trusted))
    return most


@routine
def _appearance_cues(target: Target, candidate: Candidate) -> None:
    own, seen, cues = target.appearance, candidate.likeness, candidate.cues
    cues.constant, cues.usual_score, cues.dense = 1.0, own.usual_score, math.log(candidate.dense)
    cues.recent, cues.held, cues.trusted, cues.given = seen.recent, seen.held, seen.trusted, seen.given
    cues.recent_share = clamp(seen.recent / (own.usual_score + 1e-3), 0.0, _MOST_SHARE)
    cues.steadiness = clamp(seen.steadiness, 0.0, _MOST_SHARE)
    cues.recent_colour, cues.colour = seen.recent_colour, seen.colour
    cues.colour_share = clamp(seen.colour / (own.trusted_colours.usual + 1e-3), 0.0, _MOST_SHARE)
    cues.bands = seen.bands - own.usual_bands
    cues.colour_change = (seen.colour - own.usual_colour) * (own.usual_colour != 0)
    cues.margin, cues.distance, cues.distractor_margin = (
        seen.margin,
        math.log1p(clamp(seen.distance, 0.0, 4.0)),
        seen.distractor_margin,
    )
    cues.over_rival = cues.steadiness - own.rival
    cues.on_course, cues.searched = candidate.source == COURSE, candidate.source == SEARCH
    cues.blob, cues.detection = candidate.source == BLOB, candidate.source == DETECTION


@routine
def _motion_cues(target: Target, candidate: Candidate, scene: Scene, settings: Settings) -> None:
    motion, cues, pose, anchor, picture = (
        target.motion,
        candidate.cues,
        get_pose(candidate.pose),
        get_pose(target.anchor),
        scene.picture,
    )
    course, known = placed(anchor, motion.course[0], motion.course[1]), 1.0 - target.anywhere
    leap, off_course = sizes_apart(get_pose(target.expected), pose), sizes_apart(course, pose)
    off_camera = sizes_apart(placed(anchor, motion.seen[0] + scene.shift_x, motion.seen[1] + scene.shift_y), pose)
    candidate.elsewhere = candidate.source in (SEARCH, DETECTION) and leap > 0.5
    same = (target.unsure > 0) / (1 + (4 * leap) ** 2)
    cues.continues = same * target.followed
    if target.strayed:
        leap = off_camera = off_course
    nearest = lesser(off_course, sizes_apart(anchor, pose) if target.unsure else lesser(leap, off_camera))
    fresh = known / (1 + target.unsure / settings.decision.idle_every)
    cues.surprise = known * math.log1p(nearest / spread(motion, target.unsure, settings.motion))
    cues.leap, cues.off_course, cues.off_camera = fresh * _far(leap), fresh * _far(off_course), fresh * _far(off_camera)
    cues.halted = fresh * stillness(off_camera, target.pace)
    cues.found_shape, cues.found_bands = (1 - fresh) * cues.steadiness, (1 - fresh) * cues.bands
    cues.resized = abs(math.log(size_of(pose) / size_of(anchor)))
    cues.turned = abs(math.sin((pose.angle - target.pose.angle) / 2))
    cues.onward = known * onward(motion, pose)
    edge = lesser(lesser(pose.x, picture.width - pose.x), lesser(pose.y, picture.height - pose.y))
    cues.inland = known * outside_share(upright(course), picture) * math.log1p(greater(edge, 0.0) / size_of(anchor))
    cues.outside = outside_share(get_pose(candidate.box), picture)
    again = candidate.source == SEARCH and sizes_apart(pose, get_pose(target.search.prospect)) < 0.5
    cues.persistence = greater(target.search.prospect_odds - settings.search.promising, 0.0) * again
    cues.unseen, cues.anywhere = math.log1p(lesser(target.unsure, 100.0)), target.anywhere
    cues.error, cues.young = math.sqrt(motion.error), 1 / target.age
    cues.small = 1 / (1 + size_of(anchor) / settings.reshaping.turnable_size)


@routine
def _blob_cues(target: Target, candidate: Candidate) -> None:
    """A candidate of another kind takes those of the blob that it overlaps most."""
    cues, usual, box, most, blob = candidate.cues, target.blobs.usual, get_pose(candidate.box), 0.0, candidate.blob
    for each in range(target.count):
        other = target.candidates[each]
        if other.source == BLOB and overlap_of(box, get_pose(other.box)) > most:
            most, blob = overlap_of(box, get_pose(other.box)), other.blob
    cues.blob_trust = trust = target.blobs.trust * (target.blobs.trust >= LEAST_TRUST and target.blobs.plain)
    cues.no_blob, cues.blob_fit = trust * (1 - most), trust * target.blobs.fit
    cues.blob_smaller = trust * greater(-_log_ratio(blob.area, usual.area), 0.0) if most else 0.0
    cues.blob_mass = trust * abs(_log_ratio(blob.mass, usual.mass)) if most else 0.0


@subroutine
def _far(sizes: float) -> float:
    return sizes / (1 + sizes)


@subroutine
def _log_ratio(value: float, usual: float) -> float:
    return clamp(math.log(value / usual), -1.0, 1.0)


@routine
def _detection_cues(
    target: Target, candidate: Candidate, scene: Scene, detections: Doubles2, settings: Settings
) -> None:
    cues, most = candidate.cues, 1.0 if candidate.source == DETECTION else settings.detection.same_place
    for row in range(len(detections) if candidate.source != COURSE else 0):
        box = Pose(detections[row, X], detections[row, Y], detections[row, W], detections[row, H], 0.0)
        if overlap_of(box, get_pose(candidate.box)) > most and same_class(target.category, detections[row, CATEGORY]):
            most, candidate.detection = overlap_of(box, get_pose(candidate.box)), row
    matched = candidate.detection >= 0
    cues.detected, cues.shortfall = (
        most * matched,
        clamp(detections[candidate.detection, SHORTFALL], 0.0, 1.0) if matched else 0.0,
    )
    cues.undetected = scene.detector_ran and target.since_detection >= 0 and not matched
