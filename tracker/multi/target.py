"""One target of the default tracker: its particles, what it looks like, and how sure we are of it."""

import math
from typing import NamedTuple

import numpy as np

from sketchtrack.box import Box
from sketchtrack.frames import Pixels
from sketchtrack.multi.appearance import Appearance
from sketchtrack.multi.cloud import Cloud
from sketchtrack.multi.scene import Scene
from sketchtrack.multi.silhouette import Palette, colour_bins, contrast
from sketchtrack.multi.view import View, block_grid
from sketchtrack.protocols import Estimate, Inspection

_GAMMA = 30.0
_NEUTRAL = 0.55
_FLOOR = -2.0
_WF = 8.0
_WC = 8.0
_EXPLAIN = 0.5
_LEARNVIS = 0.5
_Q0 = 0.5
_Q1 = 0.8
_OPAQUE = 0.3
_USUAL = 0.03
_SAG = 0.1
_DOUBT = 0.7
_KEEP = 0.65
_LEAD = 0.5
_TAKE = 0.62
_ROAM = 0.1
_SCOUT = 1
_FARCOST = 0.0
_ANCHOR = 0.7


class Crowd(NamedTuple):
    states: np.ndarray
    sure: np.ndarray
    front: np.ndarray


class Sight(NamedTuple):
    view: View
    bins: np.ndarray
    visible: np.ndarray
    foreground: np.ndarray
    evidence: np.ndarray


def ramp(value: float, low: float, high: float) -> float:
    return min(max((value - low) / (high - low), 0.0), 1.0)


class Target:
    def __init__(self, pixels: Pixels, scene: Scene, box: Box, crowd: Crowd, count: int, learns: bool) -> None:
        state = np.array([*box.centre, box.w, box.h])
        self.cloud = Cloud(state, count)
        self._grid = block_grid(box.w, box.h)
        self._brightness = scene.level
        self._palette = Palette()
        sight = self._look(pixels, scene, crowd, state, (2.5, 1.8), self._grid)
        self._appearance = Appearance(sight.view, self._grid, state, sight.visible, learns)
        self._palette.learn(sight.bins, sight.view.local(state), (sight.visible + 0.05) * (1.1 + sight.foreground), 1.0)
        self.sure = self.quality = self.seen = self.bare = 1.0
        self._usual = 0.8 * _GAMMA
        self._n = 0.0
        self._scout = None
        self._anchor = Cloud(state, 1)
        self.missing = 0
        self.confidence = 1.0
        self.debug = ()

    @property
    def box(self) -> Box:
        return Box.around(*self.cloud.state[:4].tolist())

    def move_with(self, camera: np.ndarray) -> None:
        for cloud in (self.cloud, self._scout, self._anchor):
            if cloud:
                cloud.move_with(camera)

    def predict(self, scene: Scene, rng: np.random.Generator, slope: float) -> None:
        self.cloud.predict(rng, self.sure, slope)
        self._slope = slope
        self._brightness *= scene.light_change(*self.cloud.state[:2].tolist())
        self._brightness += 0.02 * (scene.level - self._brightness)

    def _look(self, pixels, scene, crowd, state, reach, grid) -> Sight:
        view = View(pixels, state, reach, grid, self._brightness)
        opacity = np.minimum(_OPAQUE + crowd.sure, 1) * crowd.front
        visible = view.free_of(crowd.states, opacity)
        unexplained = view.free_of(crowd.states, np.maximum(opacity, _EXPLAIN * crowd.sure))
        bins, foreground = colour_bins(view.colours), view.warp(scene.foreground, scene.zoom)
        evidence = _WC * self._palette.odds.take(bins) * visible + _WF * foreground * unexplained
        return Sight(view, bins, visible, foreground, evidence)

    def _follow(self, cloud, pixels, scene, crowd, rng):
        sight = self._look(pixels, scene, crowd, cloud.state, cloud.reach(), self._grid)
        states = sight.view.local(cloud.particles)
        match, share = self._appearance.compare(sight.view, states, sight.visible)
        fill = contrast(sight.evidence, states)
        score = _GAMMA * share * match + fill
        weights = cloud.weigh(np.logaddexp(score - _NEUTRAL * self._usual * share, _FLOOR), rng)
        seen = float(weights @ share)
        self.debug = (weights @ match, weights @ fill, seen, self._usual)
        return sight, float(weights @ score) / max(seen, 0.2) / self._usual, seen

    def observe(self, pixels: Pixels, scene: Scene, crowd: Crowd, rng: np.random.Generator) -> None:
        cloud = self.cloud
        sight, fit, seen = self._follow(cloud, pixels, scene, crowd, rng)
        debug = self.debug
        cloud.state[:2] = cloud.state[:2].clip(-cloud.state[2:4], np.add(scene.size, cloud.state[2:4]))
        self.quality, self.seen = ramp(fit, _Q0, _Q1), seen
        self.sure = self.quality * seen
        cloud.adapt(self.sure)
        state = sight.view.local(cloud.state)
        self.bare = self.quality
        if seen < 0.95:
            match = self._appearance.compare(sight.view, state[None], np.ones_like(sight.visible))[0][0]
            self.bare = match
        else:
            self.bare = debug[0]
        trust = self.quality * ramp(seen, _LEARNVIS, _LEARNVIS + 0.3)
        self._n += trust
        rate = max(_USUAL * max(trust, _SAG * seen), trust / (self._n + 1))
        self._usual = max(self._usual * (1 + rate * (fit - 1)), 0.3 * _GAMMA)
        if trust > 0:
            self._appearance.learn(sight.view, state, sight.visible, trust, rng)
            self._palette.learn(sight.bins, state, sight.visible * (1.1 + sight.foreground), trust)
        self.missing += 1
        if trust > _ANCHOR:
            self._anchor.state[:4], self._anchor.state[4:], self.missing = cloud.state[:4], cloud.course, 0
        if _SCOUT and (self._scout or (self.sure < _DOUBT and self.missing > 2)):
            self._search(pixels, scene, crowd, rng, seen * max(fit - _TAKE, 0))
        self.debug = (*debug, fit, self._lead if self._scout else -1)
        self.confidence += 0.5 * (self.quality * min(1.0, 2 * self.seen) - self.confidence)

    def _search(self, pixels, scene, crowd, rng, rival):
        crowd = crowd._replace(front=crowd.sure > 0.4)
        if self._scout is None:
            anchor = self._anchor.state
            size = math.sqrt(anchor[2] * anchor[3])
            time = self.missing
            centre = anchor.copy()
            centre[:2] = (anchor[:2] + anchor[4:] * min(time, 30) * 0.7).clip(0, scene.size)
            spread = min(0.4 * size + time * (_ROAM * 0.2 * size + 0.5 * math.hypot(*anchor[4:])), max(scene.size) / 3)
            spread *= rng.uniform(0.3, 1)
            reach = (4 * spread / anchor[2] + 1.4, 4 * spread / anchor[3] + 1.2)
            sight = self._look(pixels, scene, crowd, centre, reach, (19.9 / reach[0], 19.9 / reach[1]))
            states = np.tile(centre[:4], (300, 1))
            offsets = rng.standard_normal((300, 2))
            states[:, :2] += spread * offsets
            states[:, 2:] *= (1 + self._slope * (states[:, 1:2] - anchor[1]) / anchor[3]).clip(0.5, 2)
            best = np.argmax(contrast(sight.evidence, sight.view.local(states)) + rng.gumbel(size=300))
            self._scout, self._lead, self._age = Cloud(states[best], len(self.cloud.particles) // 2 + 1, 1.2), 0.0, 0
            self._far = float(offsets[best] @ offsets[best])
        scout = self._scout
        scout.predict(rng, 1.0, self._slope)
        if self._age == 0:
            scout.particles[:, 4:] = 0
            scout.particles[:, 2:4] *= np.exp(rng.normal(0, 0.07, (len(scout.particles), 1)))
        _, fit, seen = self._follow(scout, pixels, scene, crowd, rng)
        if self._age:
            scout.adapt(1.0)
        self._age += 1
        lead = seen * (fit - _TAKE) - rival
        self._lead += min(lead, _LEAD / 2.5)
        if self._lead <= 0 or lead < -0.05 or seen < 0.5 or self._age > 15:
            self._scout = None
        elif self._lead > _LEAD + _FARCOST * self._far:
            scout.particles = np.resize(scout.particles, self.cloud.particles.shape)
            self.cloud, self._scout = scout, None
            self.quality, self.seen = ramp(fit, _Q0, _Q1), seen
            self.sure = self.quality * seen

    def estimate(self) -> Estimate:
        return Estimate(self.box, self.confidence, self.confidence < 0.2)

    def inspect(self) -> Inspection:
        particles = self.cloud.particles
        return Inspection(particles=np.c_[particles[:, :2] - particles[:, 2:4] / 2, particles[:, 2:4]])
