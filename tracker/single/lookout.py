"""Looks elsewhere in the frame: for the target while it is in doubt, and for look-alikes while it is not."""

import math

import numpy as np

from sketchtrack.frames import Pixels
from sketchtrack.single.belief import Belief
from sketchtrack.single.blob import Aligner
from sketchtrack.single.itinerary import Itinerary
from sketchtrack.single.lens import Lens
from sketchtrack.single.memory import Memory, Sighting
from sketchtrack.single.pace import Pace
from sketchtrack.single.pose import Pose
from sketchtrack.single.proposal import propose

_CANDIDATES = 3
# In log-odds: what a find must reach, and by how much it must beat the present box.
_FOUND, _LEAD = 0.0, 2.0
_DISTANCE_COST = 1.8  # for each factor of e past where the target could have got to
_SLACK, _ACCELERATION = 0.5, 0.02  # in target sizes and frames; a slow start keeps neighbours from taking the box
_FLICK_FRAMES = 4  # for so long, a long target may just have turned where it is
_SCOUT_EVERY = 12  # frames
# A look-alike raises the bar for a find, to this share of the way from the target's evidence down to its own.
_RIVAL_SHARE = 0.7
_RIVAL_FLOOR, _RIVAL_FADE, _RIVAL_GAP = -3.0, 0.05, 1.0


class Lookout:
    def __init__(self, lens: Lens, memory: Memory, pixels: Pixels, given: Pose, burst_looks: int) -> None:
        self._lens, self._memory = lens, memory
        self._search, self._patrol, self._pace = Itinerary(lens), Itinerary(lens), Pace(burst_looks)
        self._aligner = Aligner(pixels, given, memory.colours)
        self._anywhere = np.ones(lens.shifts_shape, np.float32)
        self._last_held = self._last_trusted = given
        self._frames = self._held_at = self._doubted = 0
        self._bar = _RIVAL_FLOOR

    def watch(self, pixels: Pixels, followed: Sighting, belief: Belief) -> Sighting:
        """The followed sighting, or a clearly better one, which then restarts the belief."""
        self._frames += 1
        if belief.doubted and (found := self._find(pixels, followed, belief)):
            belief.restart(found.evidence)
            followed = found
        elif belief.trusted and self._frames % _SCOUT_EVERY == 3:
            self._scout(pixels, followed.pose, belief)
        if belief.held:
            self._last_held, self._held_at = followed.pose, self._frames
        if belief.trusted:
            self._last_trusted = followed.pose
        if not belief.doubted and belief.held and self._doubted:
            self._doubted = 0
            self._search.restart()
            self._pace.restart()
        return followed

    def _find(self, pixels: Pixels, followed: Sighting, belief: Belief) -> Sighting | None:
        self._doubted += 1
        needed = max(_FOUND, followed.evidence.log_odds + _LEAD, self._bar)
        reach, best = _SLACK + _ACCELERATION * (self._frames - self._held_at) ** 2, None
        for place in self._places(pixels, followed.pose, belief):
            found = self._look(pixels, place)
            too_far = max(self._last_held.distance(found.pose) / reach, 1)
            if (worth := found.evidence.log_odds - _DISTANCE_COST * math.log(too_far)) > needed:
                best, needed = found, worth
        return best

    def _places(self, pixels: Pixels, followed: Pose, belief: Belief) -> list[Pose]:
        if self._pace.sees_a_cut(pixels):
            self._search.restart()
            self._pace.restart()
        looks, places = self._pace.looks(belief), []
        if self._doubted <= _FLICK_FRAMES:
            places = self._aligner.turned(pixels, self._last_held.at(followed.x, followed.y))
        # A box that is held but not trusted may have shrunk behind a cover, so the trusted shape gets its turns.
        last = self._last_held if self._doubted & 2 else self._last_trusted.at(self._last_held.x, self._last_held.y)
        while len(places) < looks:
            place = self._search.next(pixels, last, self._memory.colours)
            turned = self._aligner.turned(pixels, place)
            places.append(turned[self._doubted % 2] if turned else place)
        return places

    def _scout(self, pixels: Pixels, target: Pose, belief: Belief) -> None:
        """Whatever is seen while the target is elsewhere is not the target, however like it."""
        other = self._look(pixels, self._patrol.next_tile(pixels, target), target)
        self._bar -= _RIVAL_FADE
        if other.evidence.log_odds > _RIVAL_FLOOR and target.distance(other.pose) >= 1:
            gap = belief.log_odds - other.evidence.log_odds
            self._bar = max(self._bar, belief.log_odds - max(_RIVAL_SHARE * gap, _RIVAL_GAP))
            self._memory.judge.reject(other.view, other.shift)

    def _look(self, pixels: Pixels, where: Pose, avoid: Pose | None = None) -> Sighting:
        lens, memory = self._lens, self._memory
        view = lens.view(pixels, where)
        candidates = propose(view, memory.weights_to_search(), memory.colours, self._anywhere, _CANDIDATES)
        if avoid:
            candidates[[avoid.distance(lens.pose_at(view, shift)) < 1 for shift in candidates[:, :2]], 2] = 0
        shift = memory.judge.choose(view, candidates)
        pose = lens.pose_at(view, shift)
        evidence = memory.weigh(view, shift, lens.closeups(pixels, [pose], view)[0])
        return Sighting(view, candidates[:, :2], shift, pose, evidence)
