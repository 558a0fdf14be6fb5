"""The best pose near an expected one: by the peaks of the dense score in the clear, and by particles behind a cover."""

import math
from typing import NamedTuple

from sketchtrack.box import iou
from sketchtrack.correlation.localiser import Prior
from sketchtrack.correlation.region import SearchRegion, Shift
from sketchtrack.correlation.shape import ShapeEstimator
from sketchtrack.engine.appearance import CENTRE, Appearance, Measurement
from sketchtrack.engine.confidence import Belief
from sketchtrack.engine.settings import Settings
from sketchtrack.frames import Pixels
from sketchtrack.motion import Clock, Motion
from sketchtrack.particles.filter import ParticleFilter
from sketchtrack.pose import Pose
from sketchtrack.scene.occlusion import Neighbour
from sketchtrack.scene.scene import Scene


class FrameContext(NamedTuple):
    pixels: Pixels
    scene: Scene
    clock: Clock


class Expectation(NamedTuple):
    """What is known of a target before a frame is looked at."""

    pose: Pose
    belief: Belief
    motion: Motion
    neighbours: list[Neighbour]
    covered: float  # the share of its box
    plain: bool  # whether its background is too plain to show the camera's motion
    learns: bool  # whether this frame is to be learned from, which needs a wide region
    age: int  # frames since a box was given


class Locator:
    def __init__(
        self, appearance: Appearance, particles: ParticleFilter, shape: ShapeEstimator, settings: Settings
    ) -> None:
        self._appearance, self._particles, self._shape, self._settings = appearance, particles, shape, settings
        self._last: Measurement | None = None

    def locate(self, frame: FrameContext, expected: Expectation) -> Measurement:
        # After a jolt, a neighbour may stand just where the target was.
        jolted = frame.scene.restless and bool(expected.neighbours)
        self._last = (None if jolted else self._nearby(frame, expected)) or self._widely(frame, expected, jolted)
        return self._last

    def _nearby(self, frame: FrameContext, expected: Expectation) -> Measurement | None:
        """A narrow region is enough for a steady target, on a frame that nothing is learned from."""
        settings, last = self._settings, self._last
        due = not expected.learns and expected.age > settings.locating.settling_frames
        if not (last and due and expected.belief.trusted) or frame.scene.relit or frame.clock.frames > 1.5:
            return None
        region = self._appearance.extractor.region(frame.pixels, expected.pose, last.region.mean)
        found = self._measure(frame.pixels, region, expected)
        steady = found.evidence.steadiness >= settings.locating.narrow * min(last.evidence.steadiness, 1)
        return found if steady and max(map(abs, found.shift)) <= settings.region.narrow_margin - 1.5 else None

    def _widely(self, frame: FrameContext, expected: Expectation, jolted: bool) -> Measurement:
        """Round the expected place and, if the target is not there, round where a jolt of the camera would put it."""
        settings, pixels, extractor, pose = self._settings, frame.pixels, self._appearance.extractor, expected.pose
        found = self._measure(pixels, extractor.region(pixels, pose), expected)
        missed = jolted or found.evidence.steadiness < settings.locating.jolt_steadiness
        if missed and expected.belief.held and not expected.plain and expected.covered <= settings.occlusion.hidden:
            across, down = frame.scene.camera_shift()
            if math.hypot(across, down) > settings.locating.least_jolt * pose.size:
                moved = pose.at(expected.motion.position[0] + across, expected.motion.position[1] + down)
                region = extractor.region(pixels, moved.within(pixels.width, pixels.height))
                other = self._measure(pixels, region, expected)
                if other.evidence.log_odds > found.evidence.log_odds - settings.locating.jolt_odds:
                    return other
        return found

    def _measure(self, pixels: Pixels, region: SearchRegion, expected: Expectation) -> Measurement:
        settings, appearance, motion = self._settings, self._appearance, expected.motion
        scores, candidates, strength = appearance.respond(region, self._prior(region, expected))
        if settings.always_particles or (expected.covered > settings.occlusion.hidden and settings.sampling.sharpness):
            shares = scores / max(appearance.usual_score, settings.learning.least_usual_score)
            shift = self._particles.step(
                appearance.identity.describe, region, shares, motion.position, motion.error, expected.neighbours
            )
        elif expected.covered > settings.occlusion.hidden:
            shift = CENTRE
        else:
            self._particles.stop()
            shift = self._choose(region, candidates, expected.neighbours)

        pose, weight = region.pose_at(shift), self._reshaping(expected, strength)
        patches = appearance.extractor.patches(pixels, self._shape.warps(pose) if weight else [pose], region.mean)
        patch_scores = appearance.filter.scores(patches)
        if weight:  # a box that may stretch would take in a neighbour that it overlaps
            apart = all(iou(pose.box, other.box) < settings.occlusion.touching for other in expected.neighbours)
            pose = self._shape.refine(pose, patch_scores, weight, apart)
        evidence = appearance.weigh(region, shift, patches[0], patch_scores[0])
        return Measurement(region, candidates, shift, pose, evidence)

    def _prior(self, region: SearchRegion, expected: Expectation) -> Prior:
        locating, occlusion, error = self._settings.locating, self._settings.occlusion, expected.motion.error
        strong = locating.likely_move
        if expected.neighbours:
            strong = min(max(occlusion.narrow_prior, occlusion.error_prior * error), strong)
        weak = min(max(locating.weak_move, locating.weak_error * error), strong)
        if expected.age <= locating.unknown_speed_frames:
            weak = strong
        cells = math.sqrt(region.size[0] * region.size[1])
        return Prior(weak * cells, strong * cells, *locating.score_levels)

    def _choose(self, region: SearchRegion, candidates: list[list[float]], neighbours: list[Neighbour]) -> Shift:
        settings = self._settings
        for other in neighbours:
            already = iou(region.pose.box, other.box)
            for candidate in candidates:
                excess = iou(region.pose_at((candidate[0], candidate[1])).box, other.box) - already
                candidate[2] *= max(1 - settings.occlusion.dent * other.sureness * max(excess, 0.0), 0.0)
        weight = settings.identity.contested_weight if neighbours else settings.identity.weight
        return self._appearance.choose(region, candidates, weight)

    def _reshaping(self, expected: Expectation, strength: float) -> float:
        """The weight of this frame's fit of size, aspect and turn; 0 to skip it."""
        settings, locating, belief = self._settings, self._settings.locating, expected.belief
        if belief.gone or expected.covered > settings.occlusion.covered:
            return 0.0
        calm = belief.trusted and expected.age > 2 * locating.settling_frames and self._shape.restlessness < 1
        every = settings.reshape_every * (2 if calm else 1)
        if expected.age % every != 1 % every:  # odd frames, on which nothing is learned
            return 0.0
        return (locating.weak_shape + strength * (1 - locating.weak_shape)) * (locating.calm_shape if calm else 1)
