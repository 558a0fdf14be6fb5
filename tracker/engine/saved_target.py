"""A target that has been learned, but not yet seen in this video."""

import math
from collections import deque

from sketchtrack.box import Box, iou
from sketchtrack.correlation.shape import ShapeEstimator
from sketchtrack.engine.appearance import Appearance, Measurement
from sketchtrack.engine.search_schedule import sweep_tiles
from sketchtrack.engine.settings import Settings
from sketchtrack.engine.target import Target
from sketchtrack.frames import Pixels
from sketchtrack.motion import Point
from sketchtrack.pose import Pose
from sketchtrack.protocols import Estimate, Inspection


class SavedTarget:
    """It sweeps the frame at several sizes, and learns nothing until it is sure.

    `pose` is where it was last trusted, in a frame of `frame_size`, and `bar` the log-odds that a find must reach.
    """

    def __init__(
        self, appearance: Appearance, pose: Pose, frame_size: tuple[int, int], bar: float, settings: Settings
    ) -> None:
        self.appearance, self.pose, self.frame_size, self.bar = appearance, pose, frame_size, bar
        self.estimate, self._settings = Estimate(pose.box, 0.0, True), settings
        self._places: deque[Pose] = deque()
        self._sweeps = 0
        self._lead: Pose | None = None

    @classmethod
    def of(cls, target: Target, frame_size: tuple[int, int], settings: Settings) -> "SavedTarget":
        return cls(target.appearance, target.redetector.last_trusted, frame_size, target.redetector.bar, settings)

    def search(self, pixels: Pixels, hint: Point | None, held: list[Box]) -> Measurement | None:
        """The target, if it is clearly in this frame and in none of the boxes that others hold."""
        settings, home = self._settings.saved, self._home(pixels)
        places = [place for place in (self._lead, hint and home.at(*hint)) if place]
        places += [self._next_place(pixels, home) for _ in range(settings.looks)]
        avoid = [Pose.of(box) for box in held]
        best = max((self.appearance.look(pixels, place, avoid) for place in places), key=_log_odds)
        if best.evidence.log_odds > settings.promising:
            best = self._fit(pixels, best)
        self._lead = best.pose if best.evidence.log_odds > settings.promising else None
        self.estimate = Estimate((self._lead or home).within(pixels.width, pixels.height).box, 0.0, True)
        is_free = all(iou(best.pose.box, box) < self._settings.occlusion.taken for box in held)
        coloured = best.evidence.colour > settings.own_colours * self.appearance.trusted_colours.usual_contrast
        needed = max(self.bar, settings.found if coloured else settings.found_by_shape)
        return best if is_free and best.evidence.log_odds > needed else None

    def inspect(self) -> Inspection:
        return Inspection(centres=self.appearance.identity.pictures())

    def _home(self, pixels: Pixels) -> Pose:
        """Where it would be if this were the same picture at another size."""
        across, down = pixels.width / self.frame_size[0], pixels.height / self.frame_size[1]
        return self.pose.at(self.pose.x * across, self.pose.y * down).reshaped(math.log(across * down) / 2)

    def _next_place(self, pixels: Pixels, home: Pose) -> Pose:
        if not self._places:
            growths = [math.log(scale) for scale in self._settings.saved.scales]
            growths.insert(1, math.log(self.pose.size / home.size))  # another crop, at the same size in pixels
            pose = home.reshaped(growths[self._sweeps % len(growths)])
            tiles = sweep_tiles(pixels, pose, self.appearance.extractor.geometry)
            self._places.extend([pose, *(pose.at(x, y) for x, y in reversed(tiles))])
            self._sweeps += 1
        return self._places.popleft()

    def _fit(self, pixels: Pixels, found: Measurement) -> Measurement:
        """The sweeps' sizes are coarse, so climb to the best size, aspect and turn before judging."""
        appearance, best = self.appearance, found
        shape = ShapeEstimator(pixels, found.pose, self._settings.turn, self._settings.shape)
        for _ in range(self._settings.saved.fitting_steps):
            patches = appearance.extractor.patches(pixels, shape.warps(found.pose), found.region.mean)
            found = appearance.look(pixels, shape.refine(found.pose, appearance.filter.scores(patches)), [], near=True)
            best = max(best, found, key=_log_odds)
        return best


def _log_odds(found: Measurement) -> float:
    return found.evidence.log_odds
