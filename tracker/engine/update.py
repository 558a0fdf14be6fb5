"""What a target makes of a box that is given, and of its choice on each frame."""

import math

from sketchtrack.appearance.model import learn_given
from sketchtrack.correlation.region import cut_region
from sketchtrack.correlation.shape import start_shape
from sketchtrack.engine.predict import in_frame, view_sum
from sketchtrack.engine.rivals import note_rivals
from sketchtrack.engine.score import MOST_ODDS
from sketchtrack.engine.settings import Settings
from sketchtrack.engine.target import (
    BLOB,
    COURSE,
    LOST,
    PEAK,
    SAVED,
    SEARCH,
    TRACKED,
    UNCERTAIN,
    Target,
    Workspace,
)
from sketchtrack.engine.updating.learning import adapt_to_light, learn, learn_rival
from sketchtrack.engine.updating.moving import fit_shape, move_to, take_detection
from sketchtrack.engine.updating.outlining import set_box
from sketchtrack.engine.updating.state import change_state
from sketchtrack.features.window import PixelView
from sketchtrack.kernels.lanes import greater
from sketchtrack.kernels.linking import routine
from sketchtrack.kernels.records import Doubles2
from sketchtrack.outline.blobs import fit_blob_model
from sketchtrack.outline.silhouette import start_silhouette
from sketchtrack.pose import (
    Pose,
    blended,
    get_pose,
    placed,
    set_pose,
    upright,
)
from sketchtrack.scene.motion import jump
from sketchtrack.scene.presence import Presences
from sketchtrack.scene.scene import Scene


@routine
def start(
    target: Target,
    picture: PixelView,
    pose: Pose,
    rate: float,
    presences: Presences,
    index: int,
    settings: Settings,
    work: Workspace,
) -> None:
    """At a pose that is known to be right, which replaces the share `rate` of what has been learned."""
    own, box = target.appearance, upright(pose)
    cut_region(picture, own.extractor, pose, True, target.region, work.looking.extracting)
    learn_given(own, picture, target.region, rate, settings.learning, work.looking)
    start_shape(target.reshaping, pose, math.sqrt(picture.width * picture.height))
    target.blobs.trust = fit_blob_model(target.blobs, picture, box, pose.angle, settings.blobs, work.blobs) > 0
    if settings.silhouettes:
        start_silhouette(
            target.silhouette,
            picture,
            box,
            own.recent_colours.histograms[0],
            own.extractor.quantiser,
            presences,
            index,
            work.outlining,
        )
    jump(target.motion, pose.x, pose.y)
    target.motion.error = greater(target.motion.error, settings.motion.first_error**2)
    set_pose(target.pose, pose)
    set_pose(target.box, box)
    target.expected = target.anchor = target.given = target.pose
    target.outlined = target.box
    target.state, target.belief, target.steadiness, target.anywhere = TRACKED, MOST_ODDS / 2, 1.0, False
    target.age = target.unlearned = target.lessons = 0
    target.unsure, target.strength, target.strayed = 0.0, 1.0, False
    for each in range(len(target.rivals)):
        target.rivals[each].weight = 0.0
    target.search.prospect_odds, target.given_view = -math.inf, view_sum(picture, pose, work)


@routine
def start_anywhere(target: Target, picture: PixelView, pose: Pose) -> None:
    """For a target from a file, whose pose is only a guess."""
    start_shape(target.reshaping, pose, math.sqrt(picture.width * picture.height))
    jump(target.motion, pose.x, pose.y)
    set_pose(target.pose, pose)
    target.anchor = target.given = target.pose
    target.anywhere, target.belief, target.search.prospect_odds, target.motion.unseen = (
        True,
        -MOST_ODDS / 2,
        -math.inf,
        1,
    )


@routine
def update(
    target: Target,
    index: int,
    scene: Scene,
    presences: Presences,
    detections: Doubles2,
    settings: Settings,
    work: Workspace,
) -> None:
    if scene.relit:
        adapt_to_light(target, scene, settings, work)
    chosen = target.candidates[greater(target.chosen, 0)]
    seen = target.chosen >= 0 and chosen.source != COURSE and target.posterior > 0.5
    clear = target.chosen >= 0 and chosen.cues.covered <= settings.decision.covered
    note_rivals(target, settings)
    was = change_state(target, chosen, seen, scene.frames, settings)
    learn_rival(target, settings)
    if was == SAVED and target.state == TRACKED:
        start(
            target, scene.picture, get_pose(chosen.pose), settings.learning.given_rate, presences, index, settings, work
        )
        target.age = 1
        return
    pose = get_pose(chosen.pose) if target.chosen >= 0 else get_pose(target.expected)
    round_blob = chosen.source == BLOB and chosen.pose.angle == target.pose.angle  # which shows no turn itself
    if clear and (chosen.source in (PEAK, SEARCH) or round_blob) and target.state != LOST:
        pose = fit_shape(target, scene.picture, chosen, settings, work)
    if target.unsure and chosen.source == PEAK:
        pose = placed(blended(pose, get_pose(target.anchor), settings.reshaping.restoring), pose.x, pose.y)
    pose = in_frame(pose, scene.picture)
    move_to(target, pose, scene, seen or (target.state == UNCERTAIN), chosen.elsewhere, settings)
    if seen and chosen.detection >= 0:
        take_detection(target, detections, chosen, settings)
    else:
        chosen.detection = -1
    set_box(target, index, scene.picture, chosen, seen and clear and target.state != SAVED, presences, settings, work)
    if clear and chosen.source != COURSE and target.state < SAVED and not target.strayed:
        learn(target, scene.picture, chosen, settings, work)
