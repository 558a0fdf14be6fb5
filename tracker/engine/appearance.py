"""All that has been learned of how a target looks, and what it says of a place in a frame."""

import math
from typing import NamedTuple

import numpy as np

from sketchtrack.correlation.filter import GIVEN, HELD, RECENT, TRUSTED, CorrelationFilter
from sketchtrack.correlation.localiser import Prior, Response, respond
from sketchtrack.correlation.region import FeatureExtractor, SearchRegion, Shift
from sketchtrack.engine.confidence import Evidence
from sketchtrack.engine.identity import Identity
from sketchtrack.engine.settings import Settings
from sketchtrack.features.colour import ColourModel
from sketchtrack.frames import Pixels
from sketchtrack.pose import Pose

CENTRE = 0.0, 0.0


class Measurement(NamedTuple):
    """The best place in a search region."""

    region: SearchRegion
    candidates: list[list[float]]  # (shift x, shift y, score)
    shift: Shift
    pose: Pose
    evidence: Evidence

    def moved_to(self, pose: Pose) -> "Measurement":
        """At another pose in the same region, with the same evidence."""
        return self._replace(pose=pose, shift=self.region.shift_to(pose.x, pose.y))

    def with_odds(self, log_odds: float) -> "Measurement":
        return self._replace(evidence=self.evidence._replace(log_odds=log_odds))


class Appearance:
    """The short-term filter and colours learn whatever they sit on. The rest learn only from trusted frames."""

    def __init__(self, extractor: FeatureExtractor, settings: Settings, seed: int) -> None:
        geometry = extractor.geometry
        self.extractor, self._settings, self._long_term = extractor, settings.learning, settings.long_term
        self._weights, self._identity_weight = settings.confidence, settings.identity.weight
        self.filter = CorrelationFilter(geometry, settings.filter)
        self.recent_colours, self.trusted_colours = (ColourModel(geometry.columns, geometry.rows) for _ in range(2))
        self.identity = Identity(settings.learner, settings.centres, settings.sketch_length, settings.identity, seed)
        self.usual_score = 0.0
        self._trusted_lessons = self._held_frames = 1

    def respond(self, region: SearchRegion, prior: Prior) -> Response:
        """By the short-term model."""
        weights, likelihood, settings = self.filter.weights[RECENT], self.recent_colours.likelihood, self._settings
        return respond(region, weights, likelihood, settings.colour_share, prior, settings.candidates)

    def choose(self, region: SearchRegion, candidates: list[list[float]], weight: float) -> Shift:
        """The best of the candidates, once the identity sketches have had this weight."""
        least = max(score for _, _, score in candidates) * (1 - weight) / (1 + weight)
        contenders = [candidate for candidate in candidates if candidate[2] >= least]
        if len(contenders) > 1:
            samples = self.identity.describe(region, np.array([candidate[:2] for candidate in contenders]))
            pairs = zip(contenders, self.identity.likenesses(samples), strict=True)
            contenders = [max(pairs, key=lambda pair: pair[0][2] * (1 + weight * pair[1].margin))[0]]
        return contenders[0][0], contenders[0][1]

    def weigh(self, region: SearchRegion, shift: Shift, patch: np.ndarray, scores: list[float]) -> Evidence:
        """How like the target a patch is, given its scores by the filter and its shift in a region."""
        score = max(scores[HELD], scores[TRUSTED])
        steadiness = score / max(self.usual_score, self._settings.least_usual_score)
        margin, distance = self.identity.likenesses(self.identity.describe_patch(patch, region))[0]
        colour = self.trusted_colours.contrast(region.colours, shift)
        given = scores[GIVEN if self._long_term else TRUSTED]
        return Evidence.of(self._weights, score, steadiness, given, margin, distance, colour)

    def look(self, pixels: Pixels, where: Pose, avoid: list[Pose], near: bool = False) -> Measurement:
        """The best place round a pose by the long-term model, away from the poses to avoid."""
        region, weights = self.extractor.region(pixels, where), self.filter.weights
        settings = self._settings
        deviation = settings.near * math.sqrt(region.size[0] * region.size[1]) if near else math.inf
        mean_weights, likelihood = (weights[HELD] + weights[TRUSTED]) / 2, self.trusted_colours.likelihood
        prior = Prior(deviation, deviation)
        response = respond(region, mean_weights, likelihood, settings.colour_share, prior, settings.candidates)
        free = [
            peak
            for peak in response.peaks
            if all(pose.distance(region.pose_at((peak[0], peak[1]))) >= settings.avoided for pose in avoid)
        ]
        return self.measure(
            pixels, region, response.peaks, self.choose(region, free or response.peaks, self._identity_weight)
        )

    def measure(self, pixels: Pixels, region: SearchRegion, candidates: list[list[float]], shift: Shift) -> Measurement:
        pose = region.pose_at(shift)
        patches = self.extractor.patches(pixels, [pose], region.mean)
        return Measurement(
            region, candidates, shift, pose, self.weigh(region, shift, patches[0], self.filter.scores(patches)[0])
        )

    def judge(self, pixels: Pixels, pose: Pose) -> Evidence:
        """How like the target a given place is."""
        return self.measure(pixels, self.extractor.region(pixels, pose), [], CENTRE).evidence

    def study(self, pixels: Pixels, pose: Pose) -> None:
        """Teach the identity sketches a view of the target from another time."""
        region = self.extractor.region(pixels, pose)
        for _ in range(2):
            self.identity.learn(region, CENTRE, [])

    def learned(self) -> dict[str, np.ndarray]:
        """What `restore` needs: the long-term model. The filter's moments are large, and soon gathered again."""
        return {
            "filters": self.filter.weights[HELD:],
            "colours": self.trusted_colours.histograms,
            "usual": np.array([self.usual_score, self._trusted_lessons, self._held_frames]),
            **self.identity.learned(),
        }

    def restore(self, arrays: dict[str, np.ndarray]) -> None:
        self.filter.weights[HELD:] = arrays["filters"]
        self.filter.weights[RECENT] = self.filter.weights[HELD]
        self.recent_colours.restore(arrays["colours"])
        self.trusted_colours.restore(arrays["colours"])
        self.usual_score, self._trusted_lessons, self._held_frames = np.abs(arrays["usual"]).tolist()
        self.identity.restore(arrays)

    def learn_given(self, region: SearchRegion, rate: float) -> None:
        """Learn from a region centred on a box that is known to be right."""
        self.recent_colours.learn(region.colours, CENTRE, min(self._settings.colour_factor * rate, 1.0))
        self.filter.learn(region.cells, CENTRE, rate)
        self.filter.remember(HELD)
        self.filter.remember(TRUSTED, rate)
        self.filter.remember(GIVEN, rate)
        self.trusted_colours.learn(region.colours, CENTRE, rate)
        if not self.usual_score:
            top, left = (
                (side - count) // 2
                for side, count in zip(region.cells.shape[:2], self.filter.weights.shape[1:3], strict=True)
            )
            patch = np.ascontiguousarray(region.cells[None, top:-top, left:-left])
            self.usual_score = self._settings.second_score * self.filter.scores(patch)[0][RECENT]
        self.identity.learn_given(region)

    def learn_new_light(self, pixels: Pixels, found: Measurement) -> Measurement:
        """The whole picture has changed its light or colour, so the target's new look is as good as given."""
        (least, harmless), evidence = self._settings.relit_steadiness, found.evidence
        unchanged = evidence.steadiness > harmless and evidence.colour > self.trusted_colours.usual_contrast / 2
        if evidence.steadiness < least or unchanged:
            return found
        region = self.extractor.region(pixels, found.pose)
        self.learn_given(region, self._settings.relit_rate)
        found = self.measure(pixels, region, found.candidates, CENTRE)
        return found._replace(evidence=found.evidence._replace(score=self.usual_score, steadiness=1.0))

    def learn_recent(self, region: SearchRegion, shift: Shift, rate: float) -> None:
        self.filter.learn(region.cells, shift, rate)
        self.recent_colours.learn(region.colours, shift, min(self._settings.colour_factor * rate, 1.0))

    def hold(self, evidence: Evidence | None = None) -> None:
        """Note a frame on which the target was followed without a break."""
        self.filter.remember(HELD)
        if evidence is None:
            return
        self._held_frames += 1
        self.usual_score += max(self._settings.usual_rate, 1 / self._held_frames) * (evidence.score - self.usual_score)

    def learn_trusted(self, region: SearchRegion, shift: Shift, rivals: list[Shift]) -> None:
        self._trusted_lessons += 1
        rate = max(self._settings.trusted_rate, 1 / self._trusted_lessons)
        self.filter.remember(TRUSTED, rate)
        self.trusted_colours.learn(region.colours, shift, rate)
        self.identity.learn(region, shift, rivals)
