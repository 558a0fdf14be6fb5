"""Fits the box to the whole object, where its outline is clear enough to say more than the filter does."""

import math

from sketchtrack.box import Box, blend, carried, iou
from sketchtrack.correlation.shape import ShapeEstimator
from sketchtrack.engine.appearance import CENTRE, Appearance, Measurement
from sketchtrack.engine.settings import Settings
from sketchtrack.frames import Pixels
from sketchtrack.outline.blobs import Blob, BlobModel, Choice
from sketchtrack.outline.silhouette import SilhouetteModel
from sketchtrack.pose import Pose

_JITTER = 0.6  # pixels


class Outliner:
    """A blob moves the filter's pose. A silhouette moves only the reported box, or its errors would grow."""

    def __init__(
        self,
        pixels: Pixels,
        given: Pose,
        others: list[Box],
        appearance: Appearance,
        shape: ShapeEstimator,
        settings: Settings,
    ) -> None:
        self._appearance, self._shape, self._settings = appearance, shape, settings
        histogram, quantiser = appearance.recent_colours.histograms[0], appearance.extractor.quantiser
        self._silhouettes = SilhouetteModel(pixels, given.box, histogram, quantiser, others, settings.silhouette)
        self.blobs, self.blob_is_near = BlobModel(pixels, given.box, settings.blobs), False
        self._fitted_at, self._last_fit = 0, (given.box, given.box)
        self._given_axis = self.blobs.given.axis - given.angle if self.blobs.given else 0.0

    def blob_choices(
        self, pixels: Pixels, found: Measurement, expected: Pose, last: Pose, crowded: bool
    ) -> list[Choice]:
        """A blob that a sharp filter disagrees with has probably merged with something."""
        settings, steadiness = self._settings.blobs, found.evidence.steadiness
        choices = self.blobs.choices(
            pixels, found.pose if steadiness > settings.steadiness else expected, last, crowded
        )
        self.blob_is_near = any(
            iou(self.blobs.box_round(blob), found.pose.box) > settings.rough_agreement for blob, _ in choices
        )
        # Beside a look-alike, the filter may be sharp on the wrong one.
        contested = crowded and self.blobs.missed
        if contested or steadiness < settings.steadiness or found.evidence.score < settings.sharp_score:
            return choices
        return [
            Choice(blob._replace(box=_steadied(blob.box, found.pose.box)), worth)
            for blob, worth in choices
            if iou(self.blobs.box_round(blob), found.pose.box) > settings.agreement
        ]

    def on_blob(self, pixels: Pixels, found: Measurement, blob: Blob) -> Measurement | None:
        """The measurement, moved onto a blob; or None if that lacks the target's colours."""
        settings, appearance, pose, trust = self._settings.blobs, self._appearance, found.pose, self.blobs.trust
        poses = [self._shape.bounded(each) for each in self._poses_of(blob, pose)]
        if pose.distance(poses[0]) > settings.same_place or abs(poses[0].angle - pose.angle) > settings.same_turn:
            regions = [appearance.extractor.region(pixels, each) for each in poses]
            views = [appearance.measure(pixels, region, [], CENTRE) for region in regions]
            found = max(views, key=lambda view: view.evidence.log_odds)
        else:
            found = found.moved_to(poses[0])
        if found.evidence.colour < settings.own_colours * appearance.trusted_colours.usual_contrast:
            return None
        log_odds = max(found.evidence.log_odds + settings.log_odds * trust, settings.least_log_odds * trust)
        steadiness = max(found.evidence.steadiness, self._settings.confidence.broken)
        return found._replace(evidence=found.evidence._replace(log_odds=log_odds, steadiness=steadiness))

    def round_silhouette(self, pixels: Pixels, box: Box, others: list[Box], age: int, steady: bool) -> Box:
        """The box, moved towards its silhouette's as far as that is trusted. A steady target's last move is reused."""
        settings, model = self._settings.silhouette, self._silhouettes
        every = settings.idle_every if model.trust < settings.idle else settings.steady_every if steady else 1
        if age - self._fitted_at >= max(every, self._settings.reshape_every):
            silhouette = model.measure(pixels, box, self._appearance.recent_colours.histograms[0], others)
            model.observe(silhouette)
            fitted = blend(box, _steadied(silhouette.box, box), min(model.trust, silhouette.clarity))
            self._fitted_at, self._last_fit = age, (box, fitted)
            return fitted
        return carried(self._last_fit[1], self._last_fit[0], box)

    def _poses_of(self, blob: Blob, pose: Pose) -> list[Pose]:
        """A long blob gives the turn too, but not which end is the head: after a sharp turn, both are tried."""
        settings, given, moved = self._settings.blobs, self.blobs.given, pose.at(*blob.box.centre)
        if not (given and self._settings.turn and min(blob.elongation, given.elongation) > settings.long):
            return [moved.fitted_to(blob.box, settings.pull)]
        turn = math.remainder(blob.axis - self._given_axis - pose.angle, math.pi)
        growth = settings.pull * math.log(math.hypot(blob.box.w, blob.box.h) / math.hypot(pose.w, pose.h))
        turns = [turn] if abs(turn) < settings.sharp_turn else [turn, turn - math.copysign(math.pi, turn)]
        return [moved.reshaped(growth, 0.0, each) for each in turns]


def _steadied(outline: Box, filtered: Box) -> Box:
    """An outline jitters by a pixel, while the filter does not. So its centre counts only past that."""
    (x, y), (u, v) = outline.centre, filtered.centre
    return Box.around(x + min(max(u - x, -_JITTER), _JITTER), y + min(max(v - y, -_JITTER), _JITTER), *outline[2:])
