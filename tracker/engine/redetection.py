"""Looks elsewhere in the frame: for the target while it is in doubt, and for look-alikes while it is not."""

import math

import numpy as np

from sketchtrack.box import iou
from sketchtrack.engine.appearance import Appearance, Measurement
from sketchtrack.engine.confidence import Belief
from sketchtrack.engine.search_schedule import SearchSchedule
from sketchtrack.engine.settings import Settings
from sketchtrack.frames import Pixels
from sketchtrack.motion import Point
from sketchtrack.pose import Pose
from sketchtrack.scene.occlusion import Presence
from sketchtrack.scene.scene import Scene

_FIRST_PATROL = 3  # an odd frame, on which as a rule nothing is learned


class Redetector:
    def __init__(self, appearance: Appearance, given: Pose, settings: Settings) -> None:
        self._appearance, self._settings = appearance, settings.search
        self._burst_looks, self._taken = settings.burst_looks, settings.occlusion.taken
        self._search, self._patrol = SearchSchedule(appearance, settings), SearchSchedule(appearance, settings)
        self.last_held = self.last_trusted = given
        self.bar = self._settings.found_after_cover  # what a find must reach; look-alikes raise it
        self.frames_since_held, self._was_hidden, self.after_cut = 0.0, False, False
        self._restart()

    def note(self, pose: Pose, belief: Belief, frames: float, hidden: bool) -> None:
        """Where the target was followed on this frame, which came so many usual intervals after the last."""
        self.frames_since_held += frames
        self._was_hidden = hidden or (self._was_hidden and not belief.trusted)
        if belief.held and not hidden:
            self.last_held, self.frames_since_held, self.after_cut = pose, 0.0, False
            if belief.trusted:
                self.last_trusted = pose
            if self._doubted_frames and not belief.doubted:
                self._restart()

    def find(
        self,
        pixels: Pixels,
        scene: Scene,
        followed: Measurement,
        coasted: Point,
        belief: Belief,
        others: list[Presence],
    ) -> Measurement | None:
        """A clearly better place than the one followed, which no other target holds."""
        settings, best = self._settings, None
        rested = self._burst_left <= -settings.burst_frames  # or a flickering picture would make bursts the rule
        if scene.cut and rested:
            self._restart()
        self._doubted_frames += 1
        self.after_cut = self.after_cut or scene.cut  # after which the picture may be of somewhere else
        needed = max(followed.evidence.log_odds + settings.lead, self.bar)
        held = [other.box for other in others if other.sureness > 0.5]
        avoid = [Pose.of(box) for box in held]
        # A box that is held but not trusted may have shrunk behind a cover, so the trusted shape gets its turns.
        last = self.last_held if self._doubted_frames & 2 else self.last_trusted.at(self.last_held.x, self.last_held.y)
        behind = self._was_hidden and not self.after_cut
        on_course = self.last_trusted.at(*coasted).within(pixels.width, pixels.height) if behind else None
        if on_course and self._doubted_frames % settings.course_every == 0:  # the box may have stuck on the cover
            self._search.look_next_at(on_course)
        for _ in range(self._looks(belief)):
            found = self._appearance.look(pixels, self._search.next(pixels, last), avoid)
            worth, distance = self._worth(found, last, on_course), followed.pose.distance(found.pose)
            if distance > 0.5:
                self._search.follow_up(found.pose, worth)
            if on_course and on_course.distance(found.pose) < settings.on_course:
                worth += self.bar - settings.found_after_cover  # look-alikes elsewhere say nothing against this one
            least = needed if behind and distance < settings.near_cover else max(needed, settings.found)
            if worth > least and all(iou(found.pose.box, box) < self._taken for box in held):
                best, needed = found, worth
        return best

    def patrol(self, pixels: Pixels, target: Pose, belief: Belief, others: list[Presence], age: int) -> None:
        """Whatever is seen while the target is elsewhere is not the target, however like it."""
        settings, identity = self._settings, self._appearance.identity
        if age % settings.patrol_every != _FIRST_PATROL:
            return
        other = self._appearance.look(pixels, self._patrol.next_elsewhere(pixels, target), [target])
        self.bar = max(self.bar - settings.rival_fade, settings.found_after_cover)
        if target.distance(other.pose) < 1 or other.evidence.log_odds < settings.rival_floor:
            return
        identity.learn_samples(identity.describe(other.region, np.array([other.shift])), 1)
        if all(iou(other.pose.box, each.box) < self._taken for each in others):  # a search skips those anyway
            gap = belief.log_odds - other.evidence.log_odds
            self.bar = max(self.bar, belief.log_odds - max(settings.rival_share * gap, settings.rival_gap))

    def _worth(self, found: Measurement, last: Pose, on_course: Pose | None) -> float:
        """Its log-odds, less the cost of a place or a size that the target is unlikely to have reached."""
        settings, frames, distance = self._settings, self.frames_since_held, self.last_held.distance(found.pose)
        too_far = max(distance / (settings.slack + settings.acceleration * (frames + 1) ** 2), 1)
        if on_course:  # behind a cover, it has kept its course or stopped
            too_far = max(too_far, min(on_course.distance(found.pose), distance) / (1 + settings.straying * frames))
        size_cost = settings.size_cost * math.log(found.pose.size / last.size) ** 2
        return found.evidence.log_odds - settings.distance_cost * math.log(too_far) - size_cost

    def _looks(self, belief: Belief) -> int:
        """A target looks most as it did just after it is lost, or when the picture comes back. Those get a burst."""
        if not belief.lost:
            return self._doubted_frames % 2
        self._burst_left -= 1
        return self._burst_looks if self._burst_left >= 0 else max(self._burst_looks // 3 * belief.gone, 1)

    def _restart(self) -> None:
        self._doubted_frames, self._burst_left = 0, self._settings.burst_frames
        self._search.restart()
