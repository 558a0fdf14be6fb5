"""What a target learns from a frame, of itself and of its look-alikes."""

import math

from sketchtrack.appearance.identity import learn_distractor
from sketchtrack.appearance.model import hold, learn_given, learn_recent, learn_trusted
from sketchtrack.correlation.region import NARROW_MARGIN, cut_region
from sketchtrack.engine.settings import Settings
from sketchtrack.engine.target import (
    COURSE,
    LOST,
    PEAK,
    SEARCH,
    TRACKED,
    Candidate,
    Target,
    Workspace,
)
from sketchtrack.features.window import PixelView
from sketchtrack.kernels.lanes import greater, lesser
from sketchtrack.kernels.linking import routine
from sketchtrack.pose import (
    get_pose,
    overlap_of,
    shift_to,
    size_of,
    sizes_apart,
)
from sketchtrack.scene.scene import Scene


@routine
def learn(target: Target, picture: PixelView, chosen: Candidate, settings: Settings, work: Workspace) -> None:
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
def learn_rival(target: Target, settings: Settings) -> None:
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
def adapt_to_light(target: Target, scene: Scene, settings: Settings, work: Workspace) -> None:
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
