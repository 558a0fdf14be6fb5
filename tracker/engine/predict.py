"""Where each target is expected on a new frame, and who is expected to cover whom."""

import math

from sketchtrack.compiled import helper
from sketchtrack.correlation.shape import bounded
from sketchtrack.engine.rivals import move_rivals
from sketchtrack.engine.settings import Settings
from sketchtrack.engine.target import COVERED, LOST, SAVED, TRACKED, Target, Workspace, target_at
from sketchtrack.features.window import PixelView, resample
from sketchtrack.kernels.linking import routine
from sketchtrack.kernels.records import Indices, shaped
from sketchtrack.pose import Pose, clamp, get_pose, placed, reshaped, set_pose, upright
from sketchtrack.scene.motion import predict_motion
from sketchtrack.scene.presence import Presence, Presences, covered_share
from sketchtrack.scene.scene import Scene

_VIEW_SIDE = 24
_UNLIKE_DEPTH = 0.3  # heights by which a target that no longer looks like itself is taken to be further off


@routine
def predict(targets: Indices, scene: Scene, presences: Presences, settings: Settings, work: Workspace) -> None:
    """Presences past the targets' own are of boxes that are settled."""
    for index in range(len(targets)):
        target = target_at(targets[index])
        target.repeats = (
            target.age == 0
            and not target.hinted
            and target.given_view == view_sum(scene.picture, get_pose(target.pose), work)
        )
        target.given_view = -1
        if not target.repeats:
            _predict(target, scene, settings)
        show(target, get_pose(target.expected), presences[index])
    for index in range(len(targets)):
        target = target_at(targets[index])
        target.covered = covered_share(upright(get_pose(target.expected)), presences, index)


@routine
def view_sum(picture: PixelView, pose: Pose, work: Workspace) -> float:
    """A box may be given before `update` sees the same frame, which this tells."""
    resample(
        picture,
        reshaped(pose, 1.0, 0.0, 0.0),
        shaped(work.lead_planes, (3, _VIEW_SIDE, _VIEW_SIDE)),
        work.blobs.sampling,
    )
    view, summed = shaped(work.lead_planes, (3 * _VIEW_SIDE**2,)), 1
    for i in range(len(view)):
        summed = (summed * 31 + int(view[i] * 16)) & (1 << 52) - 1
    return float(summed)


@routine
def show(target: Target, pose: Pose, presence: Presence) -> None:
    """Lower in the picture is nearer, and a target that has stopped looking like itself is probably behind."""
    box = upright(pose)
    set_pose(presence.box, box)
    presence.step_x, presence.step_y = pose.x - target.pose.x, pose.y - target.pose.y
    presence.sureness = 0.0 if target.state >= LOST else 1 / (1 + math.exp(-target.belief))
    presence.nearness = box.y + box.h * (0.5 - _UNLIKE_DEPTH * (1 - clamp(target.steadiness, 0.0, 1.0)))


@helper
def in_frame(pose: Pose, picture: PixelView) -> Pose:
    return placed(pose, clamp(pose.x, 0.0, float(picture.width)), clamp(pose.y, 0.0, float(picture.height)))


@routine
def _predict(target: Target, scene: Scene, settings: Settings) -> None:
    motion, pose, decision = target.motion, get_pose(target.pose), settings.decision
    target.age, target.unlearned, target.since_detection = (
        target.age + 1,
        target.unlearned + 1,
        target.since_detection + (target.since_detection >= 0),
    )
    steady = (
        target.state == TRACKED and target.steadiness > settings.learning.steady and target.age > 2 * decision.settling
    )
    every = decision.idle_every if target.state == LOST else settings.learn_every * (1 + steady)
    target.learns = target.unlearned >= every and target.state < SAVED
    if scene.cut:
        target.anywhere, target.search.burst = True, decision.idle_every

    predict_motion(motion, scene.interval, settings.motion)
    move_rivals(target, scene)
    if scene.zoom != 1:
        pose = bounded(target.reshaping, reshaped(pose, math.log(scene.zoom), 0.0, 0.0))
        set_pose(
            target.anchor, bounded(target.reshaping, reshaped(get_pose(target.anchor), math.log(scene.zoom), 0.0, 0.0))
        )
        motion.course[0] = motion.expected[0] = scene.zoom * pose.x + scene.shift_x
        motion.course[1] = motion.expected[1] = scene.zoom * pose.y + scene.shift_y
    if target.hinted:
        motion.course[0] = motion.expected[0] = target.expected.x
        motion.course[1] = motion.expected[1] = target.expected.y
    if target.state == COVERED or target.hinted:
        pose = placed(pose, motion.course[0], motion.course[1])
    elif not motion.unseen:
        pose = placed(pose, motion.expected[0], motion.expected[1])
    set_pose(target.expected, in_frame(pose, scene.picture))
    target.hinted = False
