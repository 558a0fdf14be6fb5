"""Looks elsewhere in the frame: for the target while it is in doubt, and for look-alikes while it is not."""

import math

import cv2
import numpy as np

from sketchtrack.box import iou
from sketchtrack.correlation.region import Geometry
from sketchtrack.engine.appearance import Appearance, Measurement
from sketchtrack.engine.confidence import Belief
from sketchtrack.engine.settings import Settings
from sketchtrack.features.window import sample_window
from sketchtrack.frames import Pixels
from sketchtrack.motion import Point
from sketchtrack.pose import Pose
from sketchtrack.scene.occlusion import Presence
from sketchtrack.scene.scene import Scene

_MOST_TILES = 100  # along a side
_COLOUR_SAMPLES = 20_000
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


def sweep_tiles(pixels: Pixels, pose: Pose, geometry: Geometry) -> list[list[float]]:
    """The centres of search regions that cover the frame, with the nearest to the pose last."""
    sides, spans = (pixels.width, pixels.height), geometry.span(pose)
    counts = [min(math.ceil(side / span), _MOST_TILES) for side, span in zip(sides, spans, strict=True)]
    x, y = ((np.arange(count) + 0.5) * side / count for side, count in zip(sides, counts, strict=True))
    tiles = np.stack(np.meshgrid(x, y), -1).reshape(-1, 2)
    return tiles[np.argsort(-np.hypot(*(tiles - (pose.x, pose.y)).T), kind="stable")].tolist()


class SearchSchedule:
    """Takes turns between where the target was last held, places of its colour, and a sweep of the frame."""

    def __init__(self, appearance: Appearance, settings: Settings) -> None:
        self._appearance, self._settings, self._geometry = appearance, settings.search, appearance.extractor.geometry
        self.restart()

    def restart(self) -> None:
        self._looks = self._sweeps = 0
        self._growth, self._best_odds = 0.0, -math.inf
        self._follow_ups: list[Pose] = []
        self._following_up = False
        self._tiles: list[list[float]] = []
        self._leads: list[tuple[float, float]] = []

    def next(self, pixels: Pixels, last: Pose) -> Pose:
        settings, self._following_up = self._settings, bool(self._follow_ups)
        if self._following_up:
            return self._follow_ups.pop()
        self._looks += 1
        if self._looks <= len(settings.flicks) and max(last.w / last.h, last.h / last.w) > settings.long:
            return last.reshaped(0.0, 0.0, settings.flicks[self._looks - 1])
        if self._looks % settings.revisit_every == 1:
            return last.reshaped(0.0, 0.0, settings.turns[self._looks // settings.revisit_every % len(settings.turns)])
        if self._looks % settings.lead_every == 2:
            self._leads = self._leads or self._colour_leads(pixels, last)
            return last.at(*self._leads.pop(0))
        return self._next_tile(pixels, last)

    def next_elsewhere(self, pixels: Pixels, target: Pose) -> Pose:
        """For a patrol. A sweep alone is slow to meet a look-alike, which as a rule has the target's colours."""
        self._looks += 1
        if self._looks % self._settings.lead_every == 2:
            self._leads = self._leads or self._colour_leads(pixels, target, apart=True)
            if self._leads:
                return target.at(*self._leads.pop(0))
        return self._next_tile(pixels, target)

    def look_next_at(self, pose: Pose) -> None:
        self._follow_ups.append(pose)

    def follow_up(self, pose: Pose, log_odds: float) -> None:
        """If the last look was the best lately, try other sizes there next. Clutter would otherwise take most looks."""
        best = max(self._best_odds - self._settings.best_fade, self._settings.promising)
        self._best_odds = max(best, log_odds)
        if log_odds > best and not self._following_up:
            self._follow_ups = [pose.reshaped(math.log(scale)) for scale in self._settings.follow_up_scales]

    def _next_tile(self, pixels: Pixels, last: Pose) -> Pose:
        if not self._tiles:
            self._growth = math.log(self._settings.scales[self._sweeps % len(self._settings.scales)])
            self._tiles = sweep_tiles(pixels, last.reshaped(self._growth), self._geometry)
            self._sweeps += 1
        return last.reshaped(self._growth).at(*self._tiles.pop())

    def _colour_leads(self, pixels: Pixels, pose: Pose, apart: bool = False) -> list[tuple[float, float]]:
        """The places that stand out most by the target's colours, best first, and perhaps `apart` from the pose.

        Without that contrast, a hedge would hide a green shirt. They come from a fixed number of samples of the frame.
        """
        step = math.sqrt(pixels.width * pixels.height / _COLOUR_SAMPLES)
        rows, columns = (min(max(round(side / step), 1), 1000) for side in (pixels.height, pixels.width))
        step_x, step_y = pixels.width / columns, pixels.height / rows
        planes = np.empty((3, rows, columns), np.float32)
        sample_window(pixels, pixels.width / 2, pixels.height / 2, pixels.width, pixels.height, planes)
        box, appearance = pose.box, self._appearance
        size = min(int(box.w / step_x / 2), columns) * 2 + 1, min(int(box.h / step_y / 2), rows) * 2 + 1
        likelihoods = appearance.trusted_colours.likelihoods(planes, appearance.extractor.quantiser)
        band = (size[0] + size[1]) // 2 * 2
        likeness = cv2.blur(likelihoods, size) - cv2.blur(likelihoods, (size[0] + band, size[1] + band))
        reach_x, reach_y = (math.ceil(span / 2 / step) for span in self._geometry.span(pose))
        worth_a_look = min(likeness.max(), self._settings.least_lead * likeness.max())
        if apart:
            left, top = (max(int(low), 0) for low in ((box.x - box.w / 2) / step_x, (box.y - box.h / 2) / step_y))
            likeness[top : top + 2 * size[1] + 1, left : left + 2 * size[0] + 1] = -1
        leads: list[tuple[float, float]] = []
        while len(leads) < self._settings.leads and likeness.max() >= worth_a_look:
            row, column = divmod(int(likeness.argmax()), columns)
            likeness[max(row - reach_y, 0) : row + reach_y + 1, max(column - reach_x, 0) : column + reach_x + 1] = -1
            leads.append(((column + 0.5) * step_x, (row + 0.5) * step_y))
        return leads
