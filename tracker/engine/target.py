"""One target's step: predict, locate, fit the box, weigh the evidence, search if in doubt, and learn."""

import math
from typing import NamedTuple

import numpy as np

from sketchtrack.box import Box, blend, iou
from sketchtrack.correlation.localiser import Prior
from sketchtrack.correlation.region import FeatureExtractor, SearchRegion
from sketchtrack.correlation.shape import ShapeEstimator
from sketchtrack.engine.appearance import CENTRE, Appearance, Measurement
from sketchtrack.engine.confidence import Belief, Evidence, logistic
from sketchtrack.engine.redetection import Redetector
from sketchtrack.engine.settings import Settings
from sketchtrack.engine.silhouette import SilhouetteModel
from sketchtrack.features.window import sample_window
from sketchtrack.frames import Pixels
from sketchtrack.motion import Clock, Motion, Point
from sketchtrack.particles.filter import ParticleFilter
from sketchtrack.pose import Pose
from sketchtrack.protocols import Estimate, Inspection
from sketchtrack.scene.occlusion import Neighbour, Presence, covered_share
from sketchtrack.scene.scene import Scene


class FrameContext(NamedTuple):
    pixels: Pixels
    scene: Scene
    clock: Clock


class Target:
    """`step` calls `predict`, `locate` and `conclude` in turn, each for all targets before the next."""

    def __init__(
        self,
        pixels: Pixels,
        pose: Pose,
        others: list[Box],
        settings: Settings,
        seed: int,
        known: Appearance | None = None,
    ) -> None:
        """Start at a pose, beside the `others`' boxes, with what is `known` from another video, if anything."""
        self._settings, self._turned = settings, 0.0
        self.appearance = known or Appearance(
            FeatureExtractor.fit(pixels, pose, settings.window_cells, settings.region), settings, seed
        )
        self._particles = ParticleFilter(
            settings.particles, settings.pairs if settings.metric == "bigl" else None, settings.sampling, seed
        )
        self._motion = Motion((pose.x, pose.y), settings.motion)
        self._place(pixels, pose, others, settings.learning.correction_rate if known else 1.0)

    def correct(self, pixels: Pixels, box: Box, others: list[Box], rate: float | None = None) -> None:
        """Move to a box that is known to be right, which replaces the share `rate` of what has been learned."""
        self._turned += self.redetector.last_trusted.angle  # the new box is upright
        self._place(pixels, Pose.of(box), others, rate or self._settings.learning.correction_rate)

    def adjust(self, pixels: Pixels, box: Box) -> None:
        """Move towards a detector's box, which is rougher than a person's, and learn from it."""
        settings = self._settings.detection
        self.pose = self._shape.bounded(
            self.pose.fitted_to(box, settings.gain if self._belief.held else 1.0), free=True
        )
        self.appearance.learn_recent(
            self.appearance.extractor.region(pixels, self.pose), CENTRE, settings.learning_rate
        )
        self.appearance.hold()
        self._motion.position = self._coasted = self.pose.x, self.pose.y
        self._belief.confirm()
        self.redetector.note(self.pose, self._belief, 0.0)
        self.hidden = False
        self._report(self.pose.box)

    def doubt(self, evidence: Evidence) -> None:
        """For a start that nobody gave: be only as sure as this evidence allows."""
        self._belief.restart(evidence)
        self._report(self.pose.box)

    def predict(self, frame: FrameContext, hint: Point | None) -> Presence:
        """Where the target is expected on this frame."""
        pixels, interval, belief, motion = frame.pixels, frame.clock.interval, self._belief, self._motion
        # A box may be given before `update` sees the same frame.
        self._repeats = (
            self._given_view is not None and hint is None and np.array_equal(self._given_view, self._view(pixels))
        )
        self._given_view = None
        if self._repeats:
            return self._presence(self.pose)
        self._frames += 1
        self._coasted = motion.on_course(self._coasted, interval)
        if hint is not None:
            expected = self._coasted = hint
        elif self.hidden or (self._settings.learning.coast and belief.lost and motion.straightness > 0.5):
            expected = self._coasted
        else:
            expected = motion.predict(interval) if belief.held else motion.position
        self._expected = self.pose.at(*expected).within(pixels.width, pixels.height)
        return self._presence(self._expected)

    def locate(self, frame: FrameContext, neighbours: list[Neighbour]) -> Presence:
        """Find the best place near the expected one."""
        if self._repeats:
            return self._presence(self.pose)
        settings, extractor, pixels = self._settings, self.appearance.extractor, frame.pixels
        self._neighbours = neighbours
        self._covered = covered_share(self._expected.box, neighbours)
        self.hidden = self._covered > settings.occlusion.hidden
        found = None
        if (
            self._frames % settings.learn_every
            and self._frames > 4
            and self._belief.trusted
            and not frame.scene.relit
            and frame.clock.frames < 1.5
        ):
            found = self._measure(frame, extractor.region(pixels, self._expected, self._mean))
            if (
                found.evidence.steadiness < settings.learning.narrow * min(self._steadiness, 1)
                or max(map(abs, found.shift)) > settings.region.narrow_margin - 1.5
            ):
                found = None
        if found is None:
            region = extractor.region(pixels, self._expected)
            found, self._mean = self._measure(frame, region), region.mean
            if settings.learning.camera and self._belief.held and found.evidence.steadiness < 0.6 and not self.hidden:
                across, down = frame.scene.camera_shift()
                if math.hypot(across, down) > 0.5 * self.pose.size:
                    moved = self.pose.at(self.pose.x + across, self.pose.y + down).within(pixels.width, pixels.height)
                    other = self._measure(frame, extractor.region(pixels, moved))
                    if other.evidence.log_odds > found.evidence.log_odds - 1:
                        found = other
        if found.evidence.steadiness > settings.occlusion.visible_steadiness:
            self._covered, self.hidden = min(self._covered, settings.occlusion.covered), False
        self.found = found
        return self._presence(found.pose)

    def yield_place(self) -> Presence:
        """Another target has a better claim to the place that was found."""
        if self._repeats:
            return self._presence(self.pose)
        expected = self._expected
        self.found = self.found._replace(pose=expected, shift=self.found.region.shift_to(expected.x, expected.y))
        self._covered, self.hidden = 1.0, True
        return self._presence(expected)

    def conclude(self, frame: FrameContext, everyone: list[Presence], own: int) -> Estimate:
        """Settle on a box, and learn from it. `own` is this target's place among `everyone`."""
        if self._repeats:
            return self.estimate
        settings, belief, pixels, found = self._settings, self._belief, frame.pixels, self.found
        clear = self._covered <= settings.occlusion.covered
        if frame.scene.relit and belief.held and clear and found.evidence.steadiness > 0.3:
            region = self.appearance.extractor.region(pixels, found.pose)
            self.appearance.learn_given(region, settings.learning.correction_rate)
            found = self.appearance.measure(pixels, region, found.candidates, CENTRE)
            found = found._replace(evidence=found.evidence._replace(score=self.appearance.usual_score, steadiness=1.0))
        box = found.pose.box
        gain = 0.0
        silhouette = None
        if clear and settings.silhouette.report and not belief.gone:
            found, box, silhouette, gain = self._fit_silhouette(pixels, found)
        belief.observe(found.evidence)
        jumped = False
        if settings.long_term:
            if (
                belief.doubted
                and (clear or belief.lost)
                and (
                    better := self.redetector.find(
                        pixels, frame.scene, found, belief, everyone[:own] + everyone[own + 1 :]
                    )
                )
            ):
                belief.restart(better.evidence)
                found, box, jumped, clear, self.hidden = better, better.pose.box, True, True, False
                self._particles.stop()
            elif belief.trusted and self._frames % settings.search.patrol_every == 3:
                self.redetector.patrol(pixels, found.pose, belief)
        self.pose, self._steadiness, self.found = (
            found.pose.within(pixels.width, pixels.height),
            found.evidence.steadiness,
            found,
        )
        self.redetector.note(self.pose, belief, frame.clock.frames)
        position = self.pose.x, self.pose.y
        if jumped:
            self._motion.position = self._coasted = position
        elif self.hidden or not belief.held:
            self._motion.coast(position)
            if self.hidden:
                self._coasted = position
        else:
            self._motion.observe(position, frame.clock.interval, self.pose.size, float(belief.trusted and clear))
            if belief.trusted or not clear or self._motion.straightness <= 0.5:
                self._coasted = position
        if clear:
            self._learn(found)
        if settings.learning.coast > 1 and belief.gone and self._motion.straightness > 0.5:
            box = self.pose.at(*self._coasted).within(pixels.width, pixels.height).box
        self.log = (
            found.evidence,
            silhouette,
            gain,
            belief.log_odds,
            jumped,
            self._covered,
            found.pose.box,
            found.candidates,
        )
        return self._report(box)

    def inspect(self) -> Inspection:
        """Samples are drawn only every few frames, so the latest are shown, round the present box."""
        found, identity = self.found, self.appearance.identity

        def boxes(shifts: np.ndarray) -> np.ndarray:
            return np.array([found.region.pose_at((x, y)).box for x, y in shifts.tolist()]).reshape(-1, 4)

        return Inspection(
            positives=boxes(identity.positives + found.shift),
            negatives=boxes(identity.negatives + found.shift),
            candidates=boxes(np.reshape(found.candidates, (-1, 3))[:, :2]),
            particles=np.array([self.pose.at(x, y).box for x, y in self._particles.centres.tolist()]).reshape(-1, 4),
            centres=identity.pictures(),
        )

    def _place(self, pixels: Pixels, pose: Pose, others: list[Box], rate: float) -> None:
        settings, appearance = self._settings, self.appearance
        self.pose = self._expected = pose
        region = appearance.extractor.region(pixels, pose)
        appearance.learn_given(region, rate)
        self._particles.stop()
        self._particles.learn(appearance.identity.describe, region, CENTRE, [], given=True)
        self._belief = Belief(settings.confidence, settings.confidence.certain)
        self._shape = ShapeEstimator(pixels, pose, settings.turn, settings.shape)
        self._silhouettes = SilhouetteModel(
            pixels,
            pose.box,
            appearance.recent_colours.histograms[0],
            appearance.extractor.quantiser,
            others,
            settings.silhouette,
        )
        self.redetector = Redetector(appearance, pose, settings)
        self._motion.jump((pose.x, pose.y))
        self._coasted = pose.x, pose.y
        self._frames, self._mean, self._steadiness, self._covered = 0, region.mean, 1.0, 0.0
        self.found = Measurement(region, [], CENTRE, pose, Evidence.given_box(settings.confidence))
        self._given_view: np.ndarray | None = self._view(pixels)
        self._neighbours: list[Neighbour] = []
        self.hidden = self._repeats = False
        self.log = None
        self._report(pose.box)

    def _view(self, pixels: Pixels) -> np.ndarray:
        view = np.empty((3, 24, 24), np.float32)
        sample_window(pixels, self.pose.x, self.pose.y, 2 * self.pose.w, 2 * self.pose.h, view)
        return view

    def _report(self, box: Box) -> Estimate:
        belief, angle = self._belief, math.degrees(self._turned + self.pose.angle)
        self.estimate = Estimate(box, logistic(belief.log_odds), belief.lost, self._motion.velocity, angle)
        return self.estimate

    def _presence(self, pose: Pose) -> Presence:
        box = pose.box
        unlike = 1 - min(max(self._steadiness, 0.0), 1.0)
        sureness = 0.0 if self._belief.lost else min(max((self._belief.log_odds + 1.5) / 2.5, 0), 1)
        return Presence(box, sureness, box.y + box.h * (1 - self._settings.occlusion.unlike_depth * unlike))

    def _measure(self, frame: FrameContext, region: SearchRegion) -> Measurement:
        settings, appearance, occlusion, neighbours = (
            self._settings,
            self.appearance,
            self._settings.occlusion,
            self._neighbours,
        )
        deviation, weight = settings.learning.likely_move, settings.identity.weight
        if neighbours:
            deviation = min(max(occlusion.narrow_prior, occlusion.error_prior * self._motion.error), deviation)
            weight = settings.identity.contested_weight
        prior = Prior(CENTRE, deviation * math.sqrt(region.size[0] * region.size[1]))
        share = settings.learning.colour_share + settings.silhouette.colour_share * self._silhouettes.trust
        scores, candidates = appearance.respond(region, prior, share)
        if settings.always_particles or (self.hidden and settings.sampling.sharpness):
            expected = region.pose.x, region.pose.y
            shift = self._particles.step(
                appearance.identity.describe,
                region,
                scores / max(appearance.usual_score, 0.05),
                self._motion.position,
                expected,
                self._motion.error,
                neighbours,
            )
        elif self.hidden:
            shift = CENTRE
        else:
            self._particles.stop()
            for other in neighbours:
                already = iou(region.pose.box, other.box)
                for candidate in candidates:
                    excess = iou(region.pose_at((candidate[0], candidate[1])).box, other.box) - already
                    candidate[2] *= max(1 - occlusion.dent * other.sureness * max(excess, 0.0), 0.0)
            shift = appearance.choose(region, candidates, weight)
        pose = region.pose_at(shift)
        reshapes = (
            self._frames % settings.reshape_every == 0 and not self._belief.gone and self._covered <= occlusion.covered
        )
        patches = appearance.extractor.patches(
            frame.pixels, self._shape.warps(pose) if reshapes else [pose], region.mean
        )
        patch_scores = appearance.filter.scores(patches)
        evidence = appearance.weigh(region, shift, patches[0], patch_scores[0])
        return Measurement(
            region, candidates, shift, self._shape.refine(pose, patch_scores) if reshapes else pose, evidence
        )

    def _fit_silhouette(self, pixels: Pixels, found: Measurement):
        settings, model, pose = self._settings.silhouette, self._silhouettes, found.pose
        silhouette = model.measure(
            pixels, pose.box, self.appearance.recent_colours.histograms[0], [other.box for other in self._neighbours]
        )
        model.observe(silhouette)
        gain = min(model.trust, silhouette.clarity)
        box = blend(pose.box, silhouette.box, settings.report * gain)
        if (
            gain > settings.align
            and min(silhouette.elongation, model.given.elongation) > settings.long
            and self._settings.turn
        ):
            pose = pose.reshaped(0.0, 0.0, math.remainder(silhouette.axis - model.given.axis - pose.angle, math.pi))
        pose = self._shape.bounded(pose.fitted_to(silhouette.box, settings.pull * gain))
        evidence = found.evidence._replace(
            log_odds=found.evidence.log_odds + self._settings.confidence.silhouette * gain
        )
        return (
            found._replace(pose=pose, shift=found.region.shift_to(pose.x, pose.y), evidence=evidence),
            box,
            silhouette,
            gain,
        )

    def _learn(self, found: Measurement) -> None:
        settings, belief, appearance, region = self._settings, self._belief, self.appearance, found.region
        every, remember_all = settings.learn_every, not settings.long_term
        if belief.held or remember_all:
            appearance.hold(found.evidence)
        if self._frames % (every * settings.learning.gone_slowdown if belief.gone else every) == 0:
            appearance.learn_recent(region, found.shift, settings.learning.rate * every)
        if self._frames % (2 * every) == 0 and (belief.trusted or remember_all):
            others = [region.shift_to(*other.box.centre) for other in self._neighbours]
            appearance.learn_trusted(region, found.shift, others + [(x, y) for x, y, _ in found.candidates])
            self._particles.learn(appearance.identity.describe, region, found.shift, others)
