"""One target of the default tracker: its particles, what it looks like, and how sure we are of it."""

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
_NEUTRAL = 0.6
_WF = 8.0
_WC = 8.0
_EXPLAIN = 0.5
_LEARNVIS = 0.5
_Q0 = 0.5
_Q1 = 0.8
_SILN = 0.5
_OPAQUE = 0.3


class Target:
    def __init__(self, pixels: Pixels, scene: Scene, box: Box, ahead: np.ndarray, count: int, learns: bool) -> None:
        state = np.array([*box.centre, box.w, box.h])
        self.cloud = Cloud(state, count)
        self._grid = block_grid(box.w, box.h)
        self._brightness = scene.level
        view = self._view(pixels, np.array([2.5, 1.8]))
        visible = view.free_of(ahead, np.ones(len(ahead)))
        self._appearance = Appearance(view, state, visible, learns)
        self._palette = Palette()
        self._learn_colours(
            view, colour_bins(view.colours), visible + 0.05, view.warp(scene.foreground, scene.zoom), 1.0
        )
        self.quality = self.seen = 1.0
        self._usual = 0.8
        self._usual_fill = 0.0
        self._n = 0
        self.debug = ()

    @property
    def box(self) -> Box:
        return Box.around(*self.cloud.state[:4])

    def predict(self, scene: Scene, rng: np.random.Generator, slope: float) -> None:
        self.cloud.predict(rng, self.seen * self.quality, slope)
        self._brightness *= scene.light_change(*self.cloud.state[:2])
        self._brightness += 0.02 * (scene.level - self._brightness)

    def observe(
        self,
        pixels: Pixels,
        scene: Scene,
        others: np.ndarray,
        front: np.ndarray,
        sure: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        cloud = self.cloud
        spread = np.abs(cloud.particles[:, :2] - cloud.state[:2]).max(0) / cloud.state[2:4]
        view = self._view(pixels, np.clip(1.3 + 2 * spread, (2.4, 1.7), 4))
        opacity = np.minimum(_OPAQUE + sure, 1)
        visible = view.free_of(others, opacity * front)
        unexplained = view.free_of(others, np.where(front, opacity, _EXPLAIN * sure))
        bins, foreground = colour_bins(view.colours), view.warp(scene.foreground, scene.zoom)
        evidence = _WC * self._palette.odds.take(bins) * visible + _WF * foreground * unexplained

        match, share = self._appearance.compare(view, cloud.particles, visible)
        fill = contrast(evidence, view.local(cloud.particles))
        weights = cloud.weigh(
            _GAMMA * share * (match[0] - _NEUTRAL * self._usual) + fill - _SILN * self._usual_fill * share,
            rng,
            self.seen * self.quality,
        )
        cloud.state[:2] = cloud.state[:2].clip(-cloud.state[2:4], np.add(scene.size, cloud.state[2:4]))
        cloud.particles[:, 2:4] = cloud.particles[:, 2:4].clip(3, 2000)

        self.seen = float(weights @ share)
        match, fill = (match @ (weights * share) / (self.seen + 1e-6))[:, None], float(weights @ fill)
        now = (_GAMMA * match[0, 0] + fill / max(self.seen, 0.3)) / (_GAMMA * self._usual + self._usual_fill)
        self.quality = min(max((now - _Q0) / (_Q1 - _Q0), 0), 1)
        self.debug = (match[0, 0], match[1, 0], self.seen, fill, now, self._usual, self._usual_fill)
        trust = self.quality * min(max((self.seen - _LEARNVIS) / 0.3, 0), 1)
        self._n += 1
        rate = max(0.03 * max(trust, 0.2 * self.seen), trust / (self._n + 1))
        self._usual += rate * (max(match[0, 0], 0.3) - self._usual)
        self._usual_fill += rate * (max(fill, 0) - self._usual_fill)
        if trust > 0:
            self._appearance.learn(view, cloud.state, visible, trust, rng)
            self._learn_colours(view, bins, visible, foreground, trust)

    def estimate(self) -> Estimate:
        confidence = self.quality * min(1.0, 2 * self.seen)
        return Estimate(self.box, confidence, confidence < 0.2)

    def inspect(self) -> Inspection:
        particles = self.cloud.particles
        return Inspection(particles=np.c_[particles[:, :2] - particles[:, 2:4] / 2, particles[:, 2:4]])

    def _view(self, pixels: Pixels, reach: np.ndarray) -> View:
        return View(pixels, self.cloud.state, reach, self._grid, self._brightness)

    def _learn_colours(
        self, view: View, bins: np.ndarray, visible: np.ndarray, foreground: np.ndarray, trust: float
    ) -> None:
        self._palette.learn(bins, view.local(self.cloud.state[None])[0], visible * (1.1 + foreground), trust)
