"""The default tracker for several targets: a particle filter for each, weighed by BiGL, nearest target first."""

from dataclasses import dataclass

import numpy as np

from sketchtrack.box import Box
from sketchtrack.frames import Pixels
from sketchtrack.limits import MAX_PARTICLES
from sketchtrack.multi.roster import Roster
from sketchtrack.multi.scene import Scene, thumbnail
from sketchtrack.multi.target import Crowd, Target
from sketchtrack.options import check_choice, check_integer
from sketchtrack.protocols import Estimate

_DEPTH = 0.05
_BARE = 0.3
_SLOPE = 1.0


@dataclass(frozen=True)
class ParticleSettings:
    particles: int = 160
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
        others = list(self._targets.values())
        states = np.array([t.cloud.state[:4] for t in others]).reshape(-1, 4)
        crowd = Crowd(states, np.array([t.sure for t in others]), states[:, 1] + states[:, 3] / 2 > box.y + box.h)
        return Target(pixels, scene, box, crowd, self._settings.particles, self._settings.metric == "bigl")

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
            target.predict(scene, self._rng, slope)
        targets.sort(key=lambda t: -(t.box.y + t.box.h * (1 - _DEPTH * (1 - t.sure) - _BARE * (1 - t.bare))))
        states = np.array([target.cloud.state[:4] for target in targets])
        sure, ranks = np.array([target.sure for target in targets]), np.arange(len(targets))
        for i, target in enumerate(targets):
            sure[i] = 0
            target.observe(pixels, scene, Crowd(states, sure, ranks < i), self._rng)
            states[i], sure[i] = target.cloud.state[:4], target.sure
        return {number: target.estimate() for number, target in self._targets.items()}

    def _see(self, pixels: Pixels, again: bool) -> Scene:
        image = thumbnail(pixels)
        if self._scene is None or self._scene.size != (pixels.width, pixels.height):
            self._scene = Scene(image, pixels.width, pixels.height)
        elif not np.array_equal(image, self._scene.image):
            camera = self._scene.advance(
                image,
                [target.box for target in self._targets.values() if target.missing < 10 or target.confidence > 0.2],
            )
            if camera is not None:
                for target in self._targets.values():
                    target.move_with(camera)
        return self._scene
