"""A target's pose and motion, once it has chosen a candidate."""

import math

from sketchtrack.correlation.filter import RECENT, TRUSTED, filter_score
from sketchtrack.correlation.region import cut_patch
from sketchtrack.correlation.shape import STRETCH, TURN, bounded, is_calm, refined, righted, vertex, warped
from sketchtrack.engine.propose import CATEGORY, SHORTFALL, H, W, X, Y
from sketchtrack.engine.settings import Settings
from sketchtrack.engine.target import (
    BLOB,
    DETECTION,
    TRACKED,
    Candidate,
    Target,
    Workspace,
)
from sketchtrack.features.window import PixelView
from sketchtrack.kernels.lanes import greater, lesser
from sketchtrack.kernels.linking import routine
from sketchtrack.kernels.records import Doubles2
from sketchtrack.pose import (
    Pose,
    blended,
    clamp,
    fitted,
    get_pose,
    overlap_of,
    placed,
    set_pose,
    sizes_apart,
    upright,
)
from sketchtrack.scene.motion import jump, miss_motion, observe_motion, set_course
from sketchtrack.scene.scene import Scene


@routine
def move_to(target: Target, pose: Pose, scene: Scene, seen: bool, jumped: bool, settings: Settings) -> None:
    motion = target.motion
    if seen and not jumped:
        step = sizes_apart(pose, placed(pose, target.pose.x + scene.shift_x, target.pose.y + scene.shift_y))
        target.pace += greater(settings.motion.slow_rate / 2, 1 / target.age) * (lesser(step, 0.5) - target.pace)
    set_pose(target.pose, pose)
    if not target.unsure:  # a box shrinks behind a cover, so its shape counts as far as the target looks like itself
        share = (target.state == TRACKED) * clamp(target.steadiness, 0.0, 1.0) ** 4
        set_pose(target.anchor, placed(blended(pose, get_pose(target.anchor), 1 - share), pose.x, pose.y))
    # A doubtful find must not move the course, or on the next frame it would seem to be just where it should.
    if not seen or (target.unsure and (motion.unseen or jumped)):
        miss_motion(motion, scene.frames, settings.motion)
    elif motion.unseen or jumped:
        jump(motion, pose.x, pose.y)
    else:
        sure = target.state == TRACKED and target.covered <= settings.decision.covered and target.steadiness > 0.75
        error = motion.error
        observe_motion(motion, pose, scene.interval, sure, settings.motion)
        if target.posterior < 0.5:  # or a doubtful leap would excuse the next
            motion.error = lesser(motion.error, error)
        if not target.unsure:
            set_course(motion, sure)


@routine
def fit_shape(target: Target, picture: PixelView, chosen: Candidate, settings: Settings, work: Workspace) -> Pose:
    """Frames on which nothing is learned take the fits, and a calm target skips every other one."""
    own, pose, share, warp = (
        target.appearance,
        get_pose(chosen.pose),
        settings.reshaping.trusted_share,
        settings.reshaping.warp,
    )
    calm = (
        target.state == TRACKED
        and target.age > 2 * settings.decision.settling
        and is_calm(target.reshaping, settings.reshaping)
    )
    every = settings.reshape_every * (1 + calm)
    if target.age % every != 1 % every:
        return pose
    middle, patch, better = (
        chosen.likeness.recent + share * (chosen.likeness.trusted - chosen.likeness.recent),
        work.looking.extracting.patch,
        pose,
    )
    weight = (1 + target.strength) / 2 * math.sqrt(1 + (every == 2 and calm))
    for axis in range(TURN * (chosen.source == BLOB), TURN + settings.turn):
        if axis == STRETCH and chosen.cues.contact:  # the box would take in the neighbour
            continue
        before = after = 0.0
        for side in range(2):
            cut_patch(
                picture,
                own.extractor,
                warped(pose, axis, (2 * side - 1) * warp),
                target.region.mean_cell,
                work.looking.extracting,
            )
            before, after = (
                after,
                (1 - share) * filter_score(own.filter, RECENT, patch)
                + share * filter_score(own.filter, TRUSTED, patch),
            )
        better = refined(target.reshaping, better, axis, vertex(before, middle, after), weight, settings.reshaping)
        if axis == TURN:
            better = righted(better, 1 - chosen.cues.blob_trust, settings.reshaping)
    return bounded(target.reshaping, better)


@routine
def take_detection(target: Target, detections: Doubles2, chosen: Candidate, settings: Settings) -> None:
    """A detector's box is rougher than a person's, and the more so the lower its score."""
    row, pose = detections[chosen.detection], get_pose(target.pose)
    box, gain = (
        Pose(row[X], row[Y], row[W], row[H], 0.0),
        settings.detection.gain * (1 - clamp(row[SHORTFALL], 0.0, 0.5)),
    )
    if (
        chosen.source == DETECTION
        and overlap_of(box, upright(get_pose(target.expected))) > settings.detection.same_place
    ):
        pose = get_pose(target.expected)
    elif chosen.source == DETECTION:
        gain = 1.0
    moved = blended(pose, box, gain)
    pose = placed(fitted(pose, box, gain), moved.x, moved.y)
    target.reshaping.aspect = pose.w / pose.h
    set_pose(target.pose, bounded(target.reshaping, pose))
    jump(target.motion, pose.x, pose.y)
    target.unsure, target.strayed = 0.0, False
    target.anchor, target.learns, target.wide = target.pose, True, False
    target.category = int(greater(float(target.category), row[CATEGORY]))
    target.since_detection = lesser(target.since_detection, 0)
