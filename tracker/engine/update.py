"""What a target makes of its choice: its state, its motion, its shape and box, and what it learns."""

import math

from sketchtrack.appearance.identity import learn_distractor
from sketchtrack.appearance.model import hold, learn_given, learn_recent, learn_trusted
from sketchtrack.correlation.filter import RECENT, TRUSTED, filter_score
from sketchtrack.correlation.region import NARROW_MARGIN, cut_patch, cut_region
from sketchtrack.correlation.shape import STRETCH, TURN, bounded, is_calm, refined, start_shape, vertex, warped
from sketchtrack.engine.predict import in_frame, view_sum
from sketchtrack.engine.propose import CATEGORY, LEAST_TRUST, SHORTFALL, H, W, X, Y
from sketchtrack.engine.score import MOST_ODDS
from sketchtrack.engine.settings import Settings
from sketchtrack.engine.target import (
    BLOB,
    COURSE,
    COVERED,
    DETECTION,
    DORMANT,
    LOST,
    PEAK,
    SAVED,
    SEARCH,
    TRACKED,
    UNCERTAIN,
    Candidate,
    Target,
    Workspace,
)
from sketchtrack.features.window import PixelView
from sketchtrack.kernels.lanes import greater, lesser
from sketchtrack.kernels.linking import routine
from sketchtrack.kernels.records import Doubles2
from sketchtrack.outline.blobs import fit_blob_model, learn_blob
from sketchtrack.outline.silhouette import measure_silhouette, start_silhouette
from sketchtrack.pose import (
    Pose,
    blended,
    clamp,
    fitted,
    get_pose,
    overlap_of,
    placed,
    set_pose,
    shift_to,
    size_of,
    sizes_apart,
    upright,
)
from sketchtrack.scene.motion import jump, miss_motion, observe_motion, set_course, straightness
from sketchtrack.scene.presence import Presences
from sketchtrack.scene.scene import Scene

_JITTER = 0.6  # pixels, of an outline; the filter has none, so an outline's centre counts only past that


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
        _adapt_to_light(target, scene, settings, work)
    chosen = target.candidates[greater(target.chosen, 0)]
    seen = target.chosen >= 0 and chosen.source != COURSE and target.posterior > 0.5
    clear = target.chosen >= 0 and chosen.cues.covered <= settings.decision.covered
    was = _change_state(target, chosen, seen, scene.frames, settings)
    _note_others(target, settings)
    if was == SAVED and target.state == TRACKED:
        start(
            target, scene.picture, get_pose(chosen.pose), settings.learning.given_rate, presences, index, settings, work
        )
        target.age = 1
        return
    pose = get_pose(chosen.pose) if target.chosen >= 0 else get_pose(target.expected)
    round_blob = chosen.source == BLOB and chosen.pose.angle == target.pose.angle  # which shows no turn itself
    if clear and (chosen.source in (PEAK, SEARCH) or round_blob) and target.state != LOST:
        pose = _fit_shape(target, scene.picture, chosen, settings, work)
    if target.unsure and chosen.source == PEAK:
        pose = placed(blended(pose, get_pose(target.anchor), settings.reshaping.restoring), pose.x, pose.y)
    pose = in_frame(pose, scene.picture)
    _move(target, pose, scene, seen or (target.state == UNCERTAIN), chosen.elsewhere, settings)
    if seen and chosen.detection >= 0:
        _take_detection(target, detections, chosen, settings)
    else:
        chosen.detection = -1
    _outline(target, index, scene.picture, chosen, seen and clear and target.state != SAVED, presences, settings, work)
    if clear and chosen.source != COURSE and target.state < SAVED and not target.strayed:
        _learn(target, scene.picture, chosen, settings, work)


@routine
def _change_state(target: Target, chosen: Candidate, seen: bool, frames: float, settings: Settings) -> int:
    """Give the old one."""
    was, decision, most = target.state, settings.decision, MOST_ODDS / 2
    odds = clamp(math.log((target.posterior + 1e-9) / (1 + 1e-9 - lesser(target.posterior, 1.0))), -most, most)
    target.belief = (target.belief + odds) / 2
    target.steadiness = chosen.likeness.steadiness if target.chosen >= 0 else 0.0
    target.strength = clamp(2 * chosen.likeness.recent / settings.search.match - 1, 0.0, 1.0)
    if seen and lesser(target.belief, odds) > decision.tracked:
        target.state, target.anywhere = TRACKED, False
    elif was == SAVED or (was == DORMANT and not seen):
        pass
    elif target.belief < decision.lost and not seen:
        target.state = LOST
    else:
        target.state = COVERED if target.chosen < 0 or chosen.source == COURSE else UNCERTAIN
    # No one frame says enough for a find far from the target's course, but a run of good ones does.
    good = seen and target.steadiness > decision.broken and not chosen.elsewhere
    # A saved target has no course at all, so its colours must agree too.
    good = good and (was != SAVED or chosen.cues.colour_share > 0.5)
    target.streak = target.streak + 1 if good else target.streak // 2
    if good and (target.strayed or target.anywhere) and target.streak >= decision.idle_every and not chosen.cues.inland:
        target.strayed, target.anywhere, odds = False, False, greater(odds, decision.tracked)
    target.strayed = target.state != TRACKED and chosen.source != COURSE and (target.strayed or chosen.elsewhere)
    held = target.state == TRACKED or (
        seen and not target.strayed and odds > decision.tracked / 2 and target.steadiness > decision.broken
    )
    target.unsure = 0.0 if held else target.unsure + frames
    if was == TRACKED and target.state != TRACKED:
        target.streak = 0
        search = target.search
        search.looks, search.tile, search.sweeps, search.burst = 0, 0, 0, decision.idle_every
    return was


@routine
def _note_others(target: Target, settings: Settings) -> None:
    """Whatever is seen while the target is elsewhere is not the target, however like it. In doubt, it is a prospect."""
    own, search, box = target.appearance, target.search, get_pose(target.candidates[greater(target.chosen, 0)].box)
    rival, search.prospect_odds = -1, -math.inf
    for index in range(target.count):
        other = target.candidates[index]
        if (
            target.state != TRACKED
            and other.source == SEARCH
            and index != target.chosen
            and other.odds > search.prospect_odds
        ):
            search.prospect, search.prospect_odds = other.pose, other.odds
        apart = overlap_of(box, get_pose(other.box)) < settings.decision.covered and other.source != COURSE
        if apart and (rival < 0 or other.likeness.steadiness > target.candidates[rival].likeness.steadiness):
            rival = index
    if target.state == TRACKED:
        own.rival = greater(own.rival - settings.search.rival_fade, 0.0)
        if rival >= 0:
            other = target.candidates[rival]
            if other.cues.steadiness > own.rival / 2 and (target.learns or other.source == SEARCH):
                learn_distractor(own.identity, other.likeness.sample)
            own.rival = greater(own.rival, lesser(other.cues.steadiness, 1.0))


@routine
def _move(target: Target, pose: Pose, scene: Scene, seen: bool, jumped: bool, settings: Settings) -> None:
    motion = target.motion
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
def _fit_shape(target: Target, picture: PixelView, chosen: Candidate, settings: Settings, work: Workspace) -> Pose:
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
    return bounded(target.reshaping, better)


@routine
def _take_detection(target: Target, detections: Doubles2, chosen: Candidate, settings: Settings) -> None:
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


@routine
def _outline(
    target: Target,
    index: int,
    picture: PixelView,
    chosen: Candidate,
    clear: bool,
    presences: Presences,
    settings: Settings,
    work: Workspace,
) -> None:
    """Set the box to report. A silhouette moves only that, and not the filter's pose, or its errors would grow."""
    own, blobs, silhouette, box = target.appearance, target.blobs, target.silhouette, upright(get_pose(target.pose))
    idle = target.age % settings.decision.idle_every != 1
    if (clear or not blobs.plain) and blobs.trust >= LEAST_TRUST:
        blobs.trust += settings.blobs.trust_rate * (
            (blobs.plain and chosen.cues.no_blob < blobs.trust / 2) - blobs.trust
        )
        for each in range(target.count):
            other = target.candidates[each]
            if (
                other.source == BLOB
                and overlap_of(get_pose(other.box), get_pose(chosen.box)) > settings.decision.same_object
                and not other.cues.contact
            ):
                learn_blob(blobs, other.blob, settings.blobs)
                break
    elif clear and target.state == TRACKED and not idle:
        fit = fit_blob_model(blobs, picture, box, target.pose.angle, settings.blobs, work.blobs)
        blobs.trust = 2 * LEAST_TRUST * (fit > (1 + settings.blobs.least_fit) / 2)  # nobody vouches for this box
    if chosen.detection < 0 and target.chosen >= 0 and chosen.source == BLOB:
        box = _steadied(target, get_pose(chosen.box))
    elif chosen.detection < 0 and clear and settings.silhouettes:
        steady = target.steadiness > settings.learning.steady and target.age % 3 != 1
        if not (idle if silhouette.trust < LEAST_TRUST / 4 else steady):
            measure_silhouette(
                silhouette,
                picture,
                box,
                own.recent_colours.histograms[0],
                own.extractor.quantiser,
                presences,
                index,
                work.outlining,
            )
            set_pose(target.outlined, box)
        then, found = get_pose(target.outlined), get_pose(silhouette.box)
        across, down = (found.x - then.x) * box.w / then.w, (found.y - then.y) * box.h / then.h
        x, y = box.x + across - clamp(across, -_JITTER, _JITTER), box.y + down - clamp(down, -_JITTER, _JITTER)
        box = blended(
            box,
            Pose(x, y, found.w * box.w / then.w, found.h * box.h / then.h, 0.0),
            lesser(silhouette.trust, silhouette.clarity),
        )
    if target.state == LOST and straightness(target.motion) == 1 and target.posterior < settings.decision.unlike:
        box = upright(
            in_frame(placed(get_pose(target.anchor), target.motion.course[0], target.motion.course[1]), picture)
        )
    set_pose(target.box, box)


@routine
def _steadied(target: Target, blob: Pose) -> Pose:
    for index in range(target.count):
        peak = target.candidates[index].box
        if target.candidates[index].source == PEAK and overlap_of(blob, get_pose(peak)) > 0.5:
            return placed(
                blob,
                clamp(peak.x, blob.x - _JITTER, blob.x + _JITTER),
                clamp(peak.y, blob.y - _JITTER, blob.y + _JITTER),
            )
    return blob


@routine
def _learn(target: Target, picture: PixelView, chosen: Candidate, settings: Settings, work: Workspace) -> None:
    """Learning never stops while the target is in view, or one that changes fast would be dropped for good."""
    own, pose, learning, trusting = target.appearance, get_pose(target.pose), settings.learning, not settings.long_term
    if trusting or not target.unsure:
        hold(own, chosen.likeness, learning)
    if not target.learns:
        return
    cut = get_pose(target.region.pose)
    across, down = shift_to(cut, pose.x, pose.y)
    x, y = across * own.extractor.columns, down * own.extractor.rows
    reshaped = abs(pose.angle - cut.angle) + abs(math.log(size_of(pose) / size_of(cut))) > 4 * settings.reshaping.warp
    if not target.wide or reshaped or greater(abs(x), abs(y)) > 2 * NARROW_MARGIN:
        cut_region(picture, own.extractor, pose, True, target.region, work.looking.extracting)
        x = y = 0.0
    frames = lesser(target.unlearned, settings.learn_every * (1 + (target.state != LOST))) + (chosen.detection >= 0)
    learn_recent(
        own,
        picture,
        target.region,
        x,
        y,
        lesser(learning.rate * frames, learning.given_rate / 2),
        learning,
        work.looking,
    )
    target.unlearned, target.lessons = 0, target.lessons + 1
    if target.lessons % 2 == 0 and (
        trusting or (target.state == TRACKED and chosen.cues.contact < settings.decision.covered)
    ):
        own.trusted_lessons += 1
        learn_trusted(
            own, picture, target.region, x, y, greater(learning.trusted_rate, 1 / own.trusted_lessons), work.looking
        )


@routine
def _adapt_to_light(target: Target, scene: Scene, settings: Settings, work: Workspace) -> None:
    """The whole picture has changed its light or colour, so the new look of the nearest peak is as good as given."""
    own, best = target.appearance, -1
    for index in range(target.count):
        each = target.candidates[index]
        if (
            each.source == PEAK
            and sizes_apart(get_pose(target.expected), get_pose(each.pose)) < 0.5
            and (best < 0 or each.odds > target.candidates[best].odds)
        ):
            best = index
    if best < 0 or target.unsure >= settings.decision.settling or target.covered > settings.decision.covered:
        return
    found = target.candidates[best]
    unchanged = found.cues.steadiness > settings.learning.steady and found.cues.colour_share > 0.5
    if not unchanged and found.cues.steadiness > settings.decision.unlike / 2:  # or the light may have hidden it
        cut_region(scene.picture, own.extractor, get_pose(found.pose), True, target.region, work.looking.extracting)
        learn_given(own, scene.picture, target.region, settings.learning.given_rate, settings.learning, work.looking)
        target.chosen, target.posterior, target.learns = best, 1.0, False
        found.likeness.held, found.likeness.steadiness = own.usual_score, 1.0
