"""A particle filter over a target's centre, whose likelihood is BiGL's metric on the blocks that nobody covers."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sketchtrack.correlation.region import SearchRegion, Shift
from sketchtrack.features.cells import CHANNELS
from sketchtrack.features.pooling import BLOCKS, GRID
from sketchtrack.metric.flipflop import flip_flop
from sketchtrack.motion import Point
from sketchtrack.particles.pairs import Recent, unlike_shifts
from sketchtrack.particles.resampling import normalised, resample
from sketchtrack.pose import Pose
from sketchtrack.scene.occlusion import Neighbour

Describe = Callable[[SearchRegion, np.ndarray], np.ndarray]
_BLOCK_CENTRES = (np.arange(GRID) + 0.5) / GRID - 0.5


@dataclass(frozen=True)
class ParticleSettings:
    similar_pairs: int = 24  # kept; there are twice as many dissimilar
    refit_every: int = 4  # lessons
    ridge: float = 0.5
    template_rate: float = 0.3  # a lesson
    noise: float = 0.02  # of a step, in target sizes
    error_noise: float = 1.0  # and this many times the usual error of prediction
    sharpness: float = 8.0  # of the BiGL likelihood
    neutral: float = 0.5  # the distance, as a share of a dissimilar pair's, that says as much as a covered block
    dense: float = 8.0  # the weight of the dense score, as a share of the usual one
    floor: float = 1.0


class ParticleFilter:
    """Particles move only while they are needed, but the pairs for the metric are gathered all along."""

    def __init__(self, count: int, pairs: str | None, settings: ParticleSettings, seed: int) -> None:
        """With no kind of `pairs`, the distance stays Euclidean."""
        self._count, self._pairs, self._settings = count, pairs or "near", settings
        self._learns, self._random = pairs is not None, np.random.default_rng(seed)
        self.centres = np.empty((0, 2))
        self.template = np.zeros((BLOCKS, CHANNELS), np.float32)
        self._similar = Recent(settings.similar_pairs, self.template.shape)
        self._dissimilar = Recent(2 * settings.similar_pairs, self.template.shape)
        self._u, self._v = np.eye(CHANNELS, dtype=np.float32), np.eye(BLOCKS, dtype=np.float32)
        self._unlike_distance, self._lessons, self._fitted_at = 1.0, 0, -settings.refit_every

    def learn(
        self, describe: Describe, region: SearchRegion, shift: Shift, others: list[Shift], given: bool = False
    ) -> None:
        """Gather pairs round the target's shift. `others` are the shifts of other targets."""
        shifts = np.array([shift, *unlike_shifts(self._pairs, shift, region.size, others, self._random)])
        own, *unlike = describe(region, shifts)
        if given:
            self.template[:] = own
        self._similar.add(own - self.template)
        for matrix in unlike:
            self._dissimilar.add(matrix - self.template)
        self.template += np.float32(self._settings.template_rate) * (own - self.template)
        self._lessons += 1

    def places(self, pose: Pose) -> np.ndarray:
        """The particles' centres. While they are not needed they rest on the target's pose, from which they set out."""
        return self.centres if len(self.centres) else np.tile((pose.x, pose.y), (self._count, 1))

    def stop(self) -> None:
        self.centres = self.centres[:0]

    def step(
        self,
        describe: Describe,
        region: SearchRegion,
        scores: np.ndarray,
        last: Point,
        error: float,
        neighbours: list[Neighbour],
    ) -> Shift:
        """Move the particles from the `last` place to the region's, weigh and resample them, and give their mode.

        `scores` are the region's dense scores, as shares of the usual one; `error` is that of predictions, in sizes.
        """
        settings, pose = self._settings, region.pose
        if not len(self.centres):
            self.centres = np.full((self._count, 2), last, float)
        deviation = pose.size * math.hypot(settings.noise, settings.error_noise * error)
        self.centres += np.subtract((pose.x, pose.y), last) + self._random.normal(0, deviation, self.centres.shape)
        shifts = np.stack(region.shift_to(*self.centres.T), 1)

        visible = self._visible(pose.w, pose.h, neighbours)
        seen = visible.mean(1)
        distances = self._distances((describe(region, shifts) - self.template) * visible[..., None])
        rows, columns = scores.shape
        at = np.rint(shifts + np.array((columns - 1, rows - 1)) / 2).astype(int).clip(0, (columns - 1, rows - 1))
        # A covered particle scores 0, so that where nothing fits, the target keeps its course.
        log_weights = settings.sharpness * (settings.neutral * seen - distances)
        log_weights += settings.dense * seen * (scores[at[:, 1], at[:, 0]] - 0.5)
        weights = normalised(np.logaddexp(log_weights, -settings.floor))
        mode = weights @ shifts
        for spread in (0.4, 0.25):  # the mean of all may lie between two objects
            near = weights / (1 + (((shifts - mode) / region.size) ** 2).sum(1) / spread**2) ** 3
            mode = near @ shifts / near.sum()
        self.centres = self.centres[resample(weights, self._random.random())]
        return float(mode[0]), float(mode[1])

    def _visible(self, w: float, h: float, neighbours: list[Neighbour]) -> np.ndarray:
        """(particles, BLOCKS): the share of each block that no target in front covers."""
        visible = np.ones((len(self.centres), GRID, GRID), np.float32)
        for box, sureness, in_front in neighbours:
            if in_front:
                x, y = box.centre
                across = (box.w / 2 - np.abs(self.centres[:, :1] + _BLOCK_CENTRES * w - x)) * (GRID / w) + 0.5
                down = (box.h / 2 - np.abs(self.centres[:, 1:] + _BLOCK_CENTRES * h - y)) * (GRID / h) + 0.5
                visible *= 1 - sureness * down.clip(0, 1)[:, :, None] * across.clip(0, 1)[:, None]
        return visible.reshape(-1, BLOCKS)

    def _distances(self, differences: np.ndarray) -> np.ndarray:
        """ρ² of differences (n, BLOCKS, CHANNELS), as a share of the dissimilar pairs' mean."""
        settings = self._settings
        if self._lessons - self._fitted_at >= settings.refit_every:
            self._fitted_at = self._lessons
            similar, dissimilar = self._similar.items, self._dissimilar.items
            if self._learns and self._lessons > settings.refit_every:
                u, v = flip_flop(
                    similar.swapaxes(1, 2),
                    dissimilar.swapaxes(1, 2),
                    CHANNELS,
                    BLOCKS,
                    ridge=settings.ridge,
                    scaling="whiten",
                )
                self._u, self._v = u.astype(np.float32), v.astype(np.float32)
            self._unlike_distance = float(self._squared(dissimilar).mean()) + 1e-9 if len(dissimilar) else 1.0
        return self._squared(differences) / self._unlike_distance

    def _squared(self, differences: np.ndarray) -> np.ndarray:
        return np.square(self._v.T @ differences @ self._u).sum((1, 2))
