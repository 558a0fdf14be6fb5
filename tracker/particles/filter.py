"""A particle filter over a target's centre, whose likelihood is BiGL's metric on the blocks that nobody covers."""

import math
from dataclasses import dataclass

import numpy as np

from sketchtrack.clock import Point
from sketchtrack.correlation.region import Extractor, Region
from sketchtrack.features.cells import CHANNELS
from sketchtrack.features.pooling import BLOCKS, GRID, pool_boxes
from sketchtrack.metric.flipflop import flip_flop
from sketchtrack.particles.pairs import Recent, unlike_shifts
from sketchtrack.particles.resampling import normalised, resample
from sketchtrack.pose import Pose, get_pose, shift_to, size_of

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
    def __init__(self, count: int, pairs: str | None, seed: int) -> None:
        """With no kind of `pairs`, the distance stays Euclidean."""
        self._count, self._pairs, self._settings = count, pairs or "near", (settings := ParticleSettings())
        self._learns, self._random = pairs is not None, np.random.default_rng(seed)
        self.centres = np.empty((0, 2))
        self.template = np.zeros((BLOCKS, CHANNELS), np.float32)
        self._similar = Recent(settings.similar_pairs, self.template.shape)
        self._dissimilar = Recent(2 * settings.similar_pairs, self.template.shape)
        self._u, self._v = np.eye(CHANNELS, dtype=np.float32), np.eye(BLOCKS, dtype=np.float32)
        self._unlike_distance, self._lessons, self._fitted_at = 1.0, 0, -settings.refit_every

    def start(self, region: Region, extractor: Extractor) -> None:
        """From a region that is centred on a given box."""
        self.stop()
        self.template[:] = _describe(region, extractor, np.zeros((1, 2)))[0]
        self.learn(region, extractor, (region.pose.x, region.pose.y), [])

    def learn(self, region: Region, extractor: Extractor, place: Point, others: list[Point]) -> None:
        """Gather pairs round the target's place. `others` are the places of other targets."""
        shift, *rest = map(tuple, _shifts(region, extractor, np.array([place, *others])).tolist())
        unlike_places = unlike_shifts(self._pairs, shift, (extractor.columns, extractor.rows), rest, self._random)
        own, *unlike = _describe(region, extractor, np.array([shift, *unlike_places]))
        self._similar.add(own - self.template)
        for matrix in unlike:
            self._dissimilar.add(matrix - self.template)
        self.template += np.float32(self._settings.template_rate) * (own - self.template)
        self._lessons += 1

    def stop(self) -> None:
        self.centres = self.centres[:0]

    def step(
        self,
        region: Region,
        extractor: Extractor,
        scores: np.ndarray,
        last: Point,
        error: float,
        covers: list[tuple[Pose, float]],
    ) -> Point:
        """Move the particles from the `last` place to the region's, weigh and resample them, and give their mode.

        `scores` are the region's dense scores, as shares of the usual one; `error` is that of predictions, in sizes.
        `covers` are the boxes of targets in front, each with its sureness.
        """
        settings, pose = self._settings, get_pose(region.pose)
        if not len(self.centres):
            self.centres = np.full((self._count, 2), last, float)
        deviation = size_of(pose) * math.hypot(settings.noise, settings.error_noise * error)
        self.centres += np.subtract((pose.x, pose.y), last) + self._random.normal(0, deviation, self.centres.shape)
        shifts = _shifts(region, extractor, self.centres)

        visible = self._visible(pose.w, pose.h, covers)
        seen = visible.mean(1)
        distances = self._distances((_describe(region, extractor, shifts) - self.template) * visible[..., None])
        rows, columns = scores.shape
        at = np.rint(shifts + np.array((columns - 1, rows - 1)) / 2).astype(int).clip(0, (columns - 1, rows - 1))
        # A covered particle scores 0, so that where nothing fits, the target keeps its course.
        log_weights = settings.sharpness * (settings.neutral * seen - distances)
        log_weights += settings.dense * seen * (scores[at[:, 1], at[:, 0]] - 0.5)
        weights = normalised(np.logaddexp(log_weights, -settings.floor))
        mode = weights @ shifts
        for spread in (0.4, 0.25):  # the mean of all may lie between two objects
            near = (
                weights / (1 + (((shifts - mode) / (extractor.columns, extractor.rows)) ** 2).sum(1) / spread**2) ** 3
            )
            mode = near @ shifts / near.sum()
        self.centres = self.centres[resample(weights, self._random.random())]
        return float(mode[0]), float(mode[1])

    def _visible(self, w: float, h: float, covers: list[tuple[Pose, float]]) -> np.ndarray:
        """(particles, BLOCKS): the share of each block that no target in front covers."""
        visible = np.ones((len(self.centres), GRID, GRID), np.float32)
        for box, sureness in covers:
            across = (box.w / 2 - np.abs(self.centres[:, :1] + _BLOCK_CENTRES * w - box.x)) * (GRID / w) + 0.5
            down = (box.h / 2 - np.abs(self.centres[:, 1:] + _BLOCK_CENTRES * h - box.y)) * (GRID / h) + 0.5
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


def _shifts(region: Region, extractor: Extractor, places: np.ndarray) -> np.ndarray:
    """(n, 2) places in the frame, in cells from the region's middle."""
    return np.stack(shift_to(get_pose(region.pose), *places.T), 1) * (extractor.columns, extractor.rows)


def _describe(region: Region, extractor: Extractor, shifts: np.ndarray) -> np.ndarray:
    cells = region.cells[: region.rows * region.columns].reshape(region.rows, region.columns, CHANNELS)
    out = np.empty((len(shifts), BLOCKS, CHANNELS), np.float32)
    pool_boxes(cells, shifts, extractor.columns, extractor.rows, out)
    return out
