"""The default tracker for several targets: a particle filter for each, weighed by BiGL, nearest target first."""

from dataclasses import dataclass

import numpy as np

from sketchtrack.box import Box
from sketchtrack.frames import Pixels
from sketchtrack.limits import MAX_PARTICLES
from sketchtrack.multi.crowd import Crowd, Perspective
from sketchtrack.multi.likelihood import Moment
from sketchtrack.multi.pairs import PAIRS
from sketchtrack.multi.scene import Scene, thumbnail
from sketchtrack.multi.target import Target
from sketchtrack.options import check_choice, check_integer
from sketchtrack.protocols import Estimate
from sketchtrack.track_manager import TrackManager


@dataclass(frozen=True)
class ParticleSettings:
    particles: int = 128
    metric: str = "bigl"  # or "euclidean"
    pairs: str = "near"  # what the metric learns to tell the target from: one of PAIRS

    def __post_init__(self) -> None:
        check_integer("particles", self.particles, 1, MAX_PARTICLES)
        check_choice("metric", self.metric, ("bigl", "euclidean"))
        check_choice("pairs", self.pairs, PAIRS)


class ParticleTracker(TrackManager[Target]):
    def __init__(self, settings: ParticleSettings, seed: int) -> None:
        super().__init__()
        self._settings = settings
        self._rng = np.random.default_rng(seed)
        self._scene: Scene | None = None
        self._perspective = Perspective()

    def _start(self, target: int, frame: np.ndarray, pixels: Pixels, box: Box) -> Target:
        pairs = self._settings.pairs if self._settings.metric == "bigl" else None
        return Target(self._given(pixels, box, None), box, self._settings.particles, pairs)

    def _correct(self, state: Target, frame: np.ndarray, pixels: Pixels, box: Box) -> None:
        state.correct(self._given(pixels, box, state), box)

    def _given(self, pixels: Pixels, box: Box, own: Target | None) -> Moment:
        """Take note of a person's box."""
        scene = self._see(pixels)
        scene.claim(box)
        self._perspective.add(box)
        states, sure = _lineup([target for target in self._targets.values() if target is not own])
        in_front = states[:, 1] + states[:, 3] / 2 > box.y + box.h
        return Moment(pixels, scene, Crowd(states, sure, in_front), self._rng)

    def _step(self, frame: np.ndarray, pixels: Pixels) -> dict[int, Estimate]:
        scene, slope = self._see(pixels), self._perspective.slope
        for target in self._targets.values():
            if target.given_on != scene.number:
                target.predict(scene, self._rng, slope)
        targets = sorted(self._targets.values(), key=lambda target: -target.nearness)
        (states, sure), ranks = _lineup(targets), np.arange(len(targets))
        for rank, target in enumerate(targets):
            if target.given_on != scene.number:
                sure[rank] = 0  # it neither hides nor explains itself
                target.observe(Moment(pixels, scene, Crowd(states, sure, ranks < rank), self._rng), slope)
                states[rank], sure[rank] = target.state, target.sure
            target.given_on = None
        return {number: target.estimate() for number, target in self._targets.items()}

    def _see(self, pixels: Pixels) -> Scene:
        """The scene on this frame. `add`, `correct` and `update` may each be the first to bring it."""
        image = thumbnail(pixels)
        if self._scene is None or self._scene.size != (pixels.width, pixels.height):
            self._scene, self._perspective = Scene(image, pixels.width, pixels.height), Perspective()
        elif not np.array_equal(image, self._scene.image):
            camera = self._scene.advance(image, [target.box for target in self._targets.values() if target.present])
            if camera is not None:
                for target in self._targets.values():
                    target.move_with(camera)
        return self._scene


def _lineup(targets: list[Target]) -> tuple[np.ndarray, np.ndarray]:
    return np.array([target.state for target in targets]).reshape(-1, 4), np.array([target.sure for target in targets])
