"""The default tracker for several targets: a particle filter for each, weighed by BiGL, nearest target first."""

from dataclasses import dataclass

import numpy as np

from sketchtrack.box import Box
from sketchtrack.frames import Pixels
from sketchtrack.limits import MAX_PARTICLES
from sketchtrack.multi.roster import Roster
from sketchtrack.multi.scene import Scene, thumbnail
from sketchtrack.multi.target import Target
from sketchtrack.options import check_choice, check_integer
from sketchtrack.protocols import Estimate

_DEPTH = 0.1
_SLOPE = 1.0


@dataclass(frozen=True)
class ParticleSettings:
    particles: int = 200
    metric: str = "bigl"  # or "euclidean"

    def __post_init__(self) -> None:
        check_integer("particles", self.particles, 1, MAX_PARTICLES)
        check_choice("metric", self.metric, ("bigl", "euclidean"))


class ParticleTracker(Roster[Target]):
    def __init__(self, settings: ParticleSettings, seed: int) -> None:
        super().__init__()
        self._settings = settings
        self._rng = np.random.default_rng(seed)
        self._scene: Scene | None = None
        self._given = []

    def _start(self, target: int, frame: np.ndarray, pixels: Pixels, box: Box) -> Target:
        scene = self._see(pixels, again=False)
        scene.claim(box)
        self._given.append((box.y + box.h / 2, box.h))
        ahead = np.array(
            [t.cloud.state[:4] for t in self._targets.values() if t.box.y + t.box.h > box.y + box.h]
        ).reshape(-1, 4)
        return Target(pixels, scene, box, ahead, self._settings.particles, self._settings.metric == "bigl")

    def _correct(self, state: Target, frame: np.ndarray, pixels: Pixels, box: Box) -> None:
        self._see(pixels, again=False).claim(box)
        state.cloud = type(state.cloud)(np.array([*box.centre, box.w, box.h]), self._settings.particles)

    def _slope(self):
        if len(self._given) < 3:
            return 0.0
        y, h = np.array(self._given).T
        y, h = y - y.mean(), h - h.mean()
        r = y @ h / np.sqrt((y @ y) * (h @ h) + 1e-9)
        return _SLOPE * np.clip(y @ h / (y @ y + 1e-9), 0, 2) * max(r, 0) ** 2

    def _step(self, frame: np.ndarray, pixels: Pixels) -> dict[int, Estimate]:
        scene = self._see(pixels, again=True)
        targets = list(self._targets.values())
        slope = self._slope()
        for target in targets:
            target.predict(scene, self._rng, slope / target.box.h)
        targets.sort(key=lambda t: -(t.box.y + t.box.h * (1 - _DEPTH * (1 - t.quality * t.seen))))
        states = np.array([target.cloud.state[:4] for target in targets])
        sure = np.array([target.quality * target.seen for target in targets])
        for i, target in enumerate(targets):
            near = (np.abs(states[:, :2] - states[i, :2]) < 2 * states[i, 2:] + states[:, 2:] / 2).all(1)
            near[i] = False
            near = np.flatnonzero(near)
            target.observe(pixels, scene, states[near], near < i, sure[near], self._rng)
            states[i], sure[i] = target.cloud.state[:4], target.quality * target.seen
        return {number: target.estimate() for number, target in self._targets.items()}

    def _see(self, pixels: Pixels, again: bool) -> Scene:
        image = thumbnail(pixels)
        if self._scene is None or self._scene.size != (pixels.width, pixels.height):
            self._scene = Scene(image, pixels.width, pixels.height)
        elif not np.array_equal(image, self._scene.image):
            camera = self._scene.advance(image, [target.box for target in self._targets.values()])
            if camera is not None:
                for target in self._targets.values():
                    target.cloud.move_with(camera)
        return self._scene
