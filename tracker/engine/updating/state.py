"""A target's state, from the posterior of its choices."""

import math

from sketchtrack.engine.score import MOST_ODDS
from sketchtrack.engine.settings import Settings
from sketchtrack.engine.target import (
    BLOB,
    COURSE,
    COVERED,
    DORMANT,
    LOST,
    SAVED,
    TRACKED,
    UNCERTAIN,
    Candidate,
    Target,
)
from sketchtrack.kernels.lanes import greater, lesser
from sketchtrack.kernels.linking import routine
from sketchtrack.pose import (
    clamp,
    get_pose,
    sizes_apart,
)


@routine
def change_state(target: Target, chosen: Candidate, seen: bool, frames: float, settings: Settings) -> int:
    """Give the old one."""
    was, decision = target.state, settings.decision
    odds = choice_odds(target)
    target.belief = (target.belief + odds) / 2
    _note_continuity(target, chosen, settings)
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
        seen
        and not target.strayed
        and odds > decision.tracked / 2
        and (target.steadiness > decision.broken or chosen.source == BLOB)
    )
    target.unsure = 0.0 if held else target.unsure + frames
    if was == TRACKED and target.state != TRACKED:
        target.streak = 0
        search = target.search
        search.looks, search.tile, search.sweeps, search.burst = 0, 0, 0, decision.idle_every
    return was


@routine
def choice_odds(target: Target) -> float:
    """The log-odds that the target is in the chosen box."""
    odds = math.log((target.posterior + 1e-9) / (1 + 1e-9 - lesser(target.posterior, 1.0)))
    return clamp(odds, -MOST_ODDS / 2, MOST_ODDS / 2)


@routine
def _note_continuity(target: Target, chosen: Candidate, settings: Settings) -> None:
    leap, cues = sizes_apart(get_pose(target.expected), get_pose(chosen.pose)), chosen.cues
    target.followed += settings.blobs.rate * (
        greater(cues.steadiness, cues.blob_trust - cues.no_blob) - target.followed
    )
    target.followed *= (target.chosen >= 0 and chosen.source != COURSE) / (1 + (2 * leap) ** 2)
