"""One target's step: predict, locate, fit the box, weigh the evidence, search if in doubt, and learn."""

import math

import numpy as np

from sketchtrack.box import Box, share_inside
from sketchtrack.correlation.region import FeatureExtractor
from sketchtrack.correlation.shape import ShapeEstimator
from sketchtrack.engine.appearance import CENTRE, Appearance, Measurement
from sketchtrack.engine.confidence import Belief, Confidence, Evidence
from sketchtrack.engine.locator import Expectation, FrameContext, Locator
from sketchtrack.engine.outlining import Outliner
from sketchtrack.engine.redetection import Redetector
from sketchtrack.engine.settings import Settings
from sketchtrack.features.window import sample_window
from sketchtrack.frames import Pixels
from sketchtrack.motion import Motion, Point
from sketchtrack.outline.blobs import Blob, Choice
from sketchtrack.particles.filter import ParticleFilter
from sketchtrack.pose import Pose
from sketchtrack.protocols import Estimate, Inspection
from sketchtrack.scene.occlusion import Neighbour, Presence, covered_share

_VIEW_SIDE = 24


class Target:
    """`step` calls `predict`, `locate` and `conclude` in turn, each for all targets before the next."""

    pose: Pose
    found: Measurement
    blob_choices: list[Choice]
    _blob: Blob | None  # the choice that was given to it
    _neighbours: list[Neighbour]
    _given_view: np.ndarray | None
    _age: int  # frames since a box was given
    _unlearned: int  # and since the last lesson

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
        pairs = settings.pairs if settings.metric == "bigl" else None
        self._particles = ParticleFilter(settings.particles, pairs, settings.sampling, seed)
        self._motion = Motion((pose.x, pose.y), settings.motion)
        self._start(pixels, pose, others, settings.learning.correction_rate if known else 1.0)

    def predict(self, frame: FrameContext, hint: Point | None) -> Presence:
        """Where the target is expected on this frame."""
        pixels, given, self._given_view = frame.pixels, self._given_view, None
        # A box may be given before `update` sees the same frame.
        self._repeats = given is not None and hint is None and np.array_equal(given, self._view(pixels))
        if self._repeats:
            return self._presence(self.pose)
        self._age, self._unlearned = self._age + 1, self._unlearned + 1
        self._learns = self._unlearned >= self._lesson_interval()
        place = self._motion.expect(frame.clock.interval, hint, self.hidden or self._vanished, self._belief.gone)
        if zoom := frame.scene.zoom:
            place = hint or zoom.moved(self._motion.position)
            self.pose = self._shape.bounded(self.pose.reshaped(math.log(zoom.factor)))
        self._expected = self.pose.at(*place).within(pixels.width, pixels.height)
        return self._presence(self._expected)

    def locate(self, frame: FrameContext, neighbours: list[Neighbour]) -> Presence:
        """Find the best place near the expected one, and the blobs that might be the target."""
        if self._repeats:
            return self._presence(self.pose)
        occlusion, expected = self._settings.occlusion, self._expected
        self._neighbours, self._covered, self._blob = neighbours, covered_share(expected.box, neighbours), None
        plain, belief, motion = self._outliner.blobs.trusted, self._belief, self._motion
        known = Expectation(expected, belief, motion, neighbours, self._covered, plain, self._learns, self._age)
        self.found = found = self._locator.locate(frame, known)
        if found.evidence.steadiness > occlusion.visible_steadiness:
            self._covered = min(self._covered, occlusion.covered)
        self.blob_choices = self._outliner.blob_choices(frame.pixels, found, expected, self.pose, bool(neighbours))
        return self._presence(found.pose)

    def take_blob(self, frame: FrameContext, blob: Blob) -> Presence:
        """Of its choices, this blob is the target's."""
        if not self._outliner.blobs.trusted:
            self._blob = blob
        elif moved := self._outliner.on_blob(frame.pixels, self.found, blob):
            self.found, self._blob, self._covered = moved, blob, 0.0
        return self._presence(self.found.pose)

    def yield_place(self) -> Presence:
        """Another target has a better claim to the place that was found."""
        if self._repeats:
            return self._presence(self.pose)
        expected = self._expected
        self.found = self.found.moved_to(expected)
        self._covered, self._blob = 1.0, None
        return self._presence(expected)

    def conclude(self, frame: FrameContext, others: list[Presence]) -> Estimate:
        """Settle on a box, and learn from it."""
        if self._repeats:
            return self.estimate
        belief, pixels = self._belief, frame.pixels
        lately_held = self.redetector.frames_since_held < self._settings.learning.relit_frames
        if frame.scene.relit and self._clear and lately_held:
            self.found = self.appearance.learn_new_light(pixels, self.found)
        if self.hidden:  # what is seen there is the other target, however like this one
            self.found = self.found.with_odds(self.found.evidence.log_odds - self._settings.occlusion.hidden_odds)
        belief.observe(self.found.evidence)
        box = self._outline(pixels)
        jumped = self._settings.long_term and self._search(frame, others)
        self.pose = self.found.pose.within(pixels.width, pixels.height)
        self.redetector.note(self.pose, belief, frame.clock.frames, self.hidden or self._vanished)
        self._move(frame.clock.interval, jumped)
        if self._clear:
            self._learn()
        outside = 1 - share_inside(self.pose.box, Box(0, 0, pixels.width, pixels.height))
        self.confidence.observe(self.found.evidence, belief, self._covered, outside, jumped)
        if jumped:
            box = self.pose.box
        elif self._vanished:
            box = self.redetector.last_trusted.at(*self._motion.coasted).within(pixels.width, pixels.height).box
        return self._report(box)

    def correct(self, pixels: Pixels, box: Box, others: list[Box], rate: float | None = None) -> None:
        """Move to a box that is known to be right, which replaces the share `rate` of what has been learned."""
        self._turned += self.redetector.last_trusted.angle  # the new box is upright
        self._start(pixels, Pose.of(box), others, rate or self._settings.learning.correction_rate)

    def adjust(self, pixels: Pixels, box: Box, gain: float) -> None:
        """Move by the share `gain` towards a detector's box, which is rougher than a person's, and learn from it."""
        settings, appearance = self._settings.detection, self.appearance
        self.pose = self._shape.bounded(self.pose.fitted_to(box, gain if self._belief.held else 1), free=True)
        appearance.learn_recent(appearance.extractor.region(pixels, self.pose), CENTRE, settings.learning_rate)
        appearance.hold()
        self._motion.jump((self.pose.x, self.pose.y))
        self._belief.confirm()
        self.confidence.confirm()
        self.redetector.note(self.pose, self._belief, 0.0, False)
        self._covered = 0.0
        self._report(self.pose.box)

    def doubt(self, evidence: Evidence) -> None:
        """For a start that nobody gave: be only as sure as this evidence allows."""
        self._belief.restart(evidence)
        self.confidence.observe(evidence, self._belief, 0.0, 0.0, True)
        self._report(self.pose.box)

    def inspect(self) -> Inspection:
        """Samples are drawn only every few frames, so the latest are shown, round the present box."""
        found, identity = self.found, self.appearance.identity

        def boxes(shifts: np.ndarray) -> np.ndarray:
            return np.array([found.region.pose_at((x, y)).box for x, y in shifts.tolist()]).reshape(-1, 4)

        return Inspection(
            positives=boxes(identity.positives + found.shift),
            negatives=boxes(identity.negatives + found.shift),
            candidates=boxes(np.reshape(found.candidates, (-1, 3))[:, :2]),
            particles=np.array([self.pose.at(x, y).box for x, y in self._particles.places(self.pose).tolist()]),
            centres=identity.pictures(),
        )

    @property
    def hidden(self) -> bool:
        return self._covered > self._settings.occlusion.hidden

    @property
    def holds_without_blob(self) -> bool:
        return self._belief.held and not (self.blob_choices or self.hidden)

    @property
    def _clear(self) -> bool:
        return self._covered <= self._settings.occlusion.covered

    @property
    def _steady(self) -> bool:
        """Sure, and as like itself as ever: there is little to learn or to fit."""
        settings = self._settings.learning
        like_itself = self.found.evidence.steadiness > settings.steady
        return like_itself and self._belief.trusted and self._age > settings.early_frames

    @property
    def _vanished(self) -> bool:
        """Behind something unknown, it seems: even its colours have gone, and it was keeping its course."""
        if not (self._belief.gone and self._motion.keeps_course):
            return False
        least, share = self._settings.confidence.vanished_colour
        return self.found.evidence.colour < max(least, share * self.appearance.trusted_colours.usual_contrast)

    def _start(self, pixels: Pixels, pose: Pose, others: list[Box], rate: float) -> None:
        settings, appearance = self._settings, self.appearance
        region = appearance.extractor.region(pixels, pose)
        appearance.learn_given(region, rate)
        self._particles.stop()
        self._particles.learn(appearance.identity.describe, region, CENTRE, [], given=True)
        self._motion.jump((pose.x, pose.y))
        self._belief, self.confidence = Belief(settings.confidence), Confidence(settings.confidence)
        self._shape = ShapeEstimator(pixels, pose, settings.turn, settings.shape)
        self._locator = Locator(appearance, self._particles, self._shape, settings)
        self._outliner = Outliner(pixels, pose, others, appearance, self._shape, settings)
        self.redetector = Redetector(appearance, pose, settings)

        self.pose = self._expected = pose
        self.found = Measurement(region, [], CENTRE, pose, Evidence.given_box(settings.confidence))
        self._age = self._unlearned = self._lessons = 0
        self._covered, self._repeats, self._learns = 0.0, False, False
        self._given_view = self._view(pixels)
        self._neighbours, self.blob_choices, self._blob = [], [], None
        self._report(pose.box)

    def _outline(self, pixels: Pixels) -> Box:
        """The box to report."""
        outliner, box, others = self._outliner, self.found.pose.box, [other.box for other in self._neighbours]
        taken = self._blob if outliner.blobs.trusted else None
        outliner.blobs.observe(self._blob, self._belief.held and self._clear, outliner.blob_is_near)
        if taken:
            box, trims = outliner.blobs.box_round(taken), self.found.evidence.colour > self._settings.blobs.coloured
        else:
            trims = self._clear and not self._belief.gone
        if trims and self._settings.silhouettes:
            return outliner.round_silhouette(pixels, box, others, self._age, self._steady)
        return box

    def _search(self, frame: FrameContext, others: list[Presence]) -> bool:
        """Look elsewhere, and say whether the target was found there."""
        belief, redetector = self._belief, self.redetector
        if belief.trusted:
            redetector.patrol(frame.pixels, self.found.pose, belief, others, self._age)
        elif belief.doubted:
            better = redetector.find(frame.pixels, frame.scene, self.found, self._motion.coasted, belief, others)
            if better:
                belief.restart(better.evidence)
                if redetector.after_cut:
                    self.confidence.resume()
                self._particles.stop()
                self.found, self._covered = better, 0.0
                return True
        return False

    def _move(self, interval: float, jumped: bool) -> None:
        position, belief = (self.pose.x, self.pose.y), self._belief
        if jumped:
            self._motion.jump(position)
        elif self.hidden or belief.gone:
            self._motion.coast(position, self.hidden)
        else:
            # A box sticks at the edge of a cover while the target slides behind it, which says nothing of the course.
            whole = self._clear and self.found.evidence.steadiness > self._settings.motion.course_steadiness
            self._motion.observe(position, interval, self.pose.size, belief.trusted and whole, not self._clear)

    def _lesson_interval(self) -> int:
        learning = self._settings.learning
        slowdown = learning.gone_slowdown if self._belief.gone else learning.steady_slowdown if self._steady else 1
        return self._settings.learn_every * slowdown

    def _learn(self) -> None:
        settings, belief, appearance, found = self._settings, self._belief, self.appearance, self.found
        if belief.held or not settings.long_term:
            appearance.hold(found.evidence)
        if not self._learns:
            return
        frames = settings.learn_every if belief.gone else min(self._unlearned, 2 * settings.learn_every)
        appearance.learn_recent(found.region, found.shift, settings.learning.rate * frames)
        self._unlearned, self._lessons = 0, self._lessons + 1
        if self._lessons % 2 == 0 and (belief.trusted or not settings.long_term):
            others = [found.region.shift_to(*other.box.centre) for other in self._neighbours]
            appearance.learn_trusted(found.region, found.shift, others + [(x, y) for x, y, _ in found.candidates])
            self._particles.learn(appearance.identity.describe, found.region, found.shift, others)

    def _view(self, pixels: Pixels) -> np.ndarray:
        view = np.empty((3, _VIEW_SIDE, _VIEW_SIDE), np.float32)
        sample_window(pixels, self.pose.x, self.pose.y, 2 * self.pose.w, 2 * self.pose.h, view)
        return view

    def _report(self, box: Box) -> Estimate:
        angle = math.degrees(self._turned + self.pose.angle)
        confidence, velocity = self.confidence, self._motion.present_velocity
        self.estimate = Estimate(box, confidence.probability, confidence.lost, velocity, angle)
        return self.estimate

    def _presence(self, pose: Pose) -> Presence:
        """Lower in the picture is nearer, and a target that has stopped looking like itself is probably behind."""
        box, unlike = pose.box, 1 - min(max(self.found.evidence.steadiness, 0.0), 1.0)
        nearness = box.y + box.h * (1 - self._settings.occlusion.unlike_depth * unlike)
        return Presence(box, self._belief.sureness, nearness)
