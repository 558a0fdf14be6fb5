"""One target of the default tracker: predict, weigh, judge, learn, and search if need be."""

import numpy as np

from sketchtrack.box import Box
from sketchtrack.multi.cloud import Cloud
from sketchtrack.multi.likelihood import Finding, Likelihood, Moment
from sketchtrack.multi.scene import Scene
from sketchtrack.multi.search import Search
from sketchtrack.protocols import Estimate, Inspection

_FIT_RAMP = 0.5, 0.8  # over these fits, quality goes from 0 to 1
_SEEN_RAMP = 0.5, 0.8  # over these visible shares, learning goes from none to full
_MINGLING_RAMP = 0.3, 0.6  # over these overlaps with another target, motion takes over from looks
_SEARCH_BELOW = 0.7
_MARK_ABOVE = 0.7  # trust at which a place is remembered, to search from
_BEHIND_IF_UNSURE, _BEHIND_IF_UNLIKE = 0.05, 0.3  # heights by which a box's foot moves up when depth is judged
_GRACE_FRAMES = 10  # for which a lost target's box is still kept out of the background
_LOST_BELOW = 0.2


class Target:
    sure: float  # this frame's quality of fit times the visible share; confidence is steadier
    _confidence: float
    _cloud: Cloud
    _search: Search

    def __init__(self, moment: Moment, box: Box, particles: int, pairs: str | None) -> None:
        self._particles = particles
        self._place(moment.scene, box)
        self._likelihood = Likelihood(moment, self.state, pairs)

    @property
    def state(self) -> np.ndarray:
        """Centre x, centre y, width and height."""
        return self._cloud.state[:4]

    @property
    def box(self) -> Box:
        return Box.around(*self.state.tolist())

    @property
    def nearness(self) -> float:
        """Lower boxes are usually nearer the camera, unless their looks say that they are the ones covered."""
        _, y, _, h = self.state.tolist()
        return y + h * (0.5 - _BEHIND_IF_UNSURE * (1 - self.sure) - _BEHIND_IF_UNLIKE * (1 - self._bare_match))

    @property
    def present(self) -> bool:
        """Whether the box may still hold the target."""
        return self._search.missing < _GRACE_FRAMES or self._confidence >= _LOST_BELOW

    def correct(self, moment: Moment, box: Box) -> None:
        self._place(moment.scene, box)
        self._likelihood.insist(moment, self.state)

    def move_with(self, camera: np.ndarray) -> None:
        self._cloud.move_with(camera)
        self._search.move_with(camera)

    def predict(self, scene: Scene, rng: np.random.Generator, slope: float) -> None:
        self._cloud.predict(rng, self.sure * self._alone, slope)
        self._likelihood.relight(scene, self.state)

    def observe(self, moment: Moment, slope: float) -> None:
        found = self._likelihood.weigh(moment, self._cloud)
        quality = self._judge(found)
        # Where two boxes coincide, a good match may be with the other target, so each keeps to its own course.
        self._alone = 1 - _ramp(moment.crowd.mingling(self.state), *_MINGLING_RAMP)
        self._cloud.adapt(self.sure * self._alone)
        self._bare_match = self._likelihood.bare_match(found, self.state)
        trust = quality * _ramp(found.seen, *_SEEN_RAMP)
        self._likelihood.learn(moment, found, self.state, trust)
        if better := self._search.step(
            moment, self._likelihood, found, self.sure < _SEARCH_BELOW, self._particles, slope
        ):
            self._cloud, found = better
            quality = self._judge(found)
        if trust > _MARK_ABOVE:
            self._search.mark(self._cloud)
        self._confidence += 0.5 * (quality * min(1.0, 2 * found.seen) - self._confidence)

    def estimate(self) -> Estimate:
        return Estimate(self.box, self._confidence, self._confidence < _LOST_BELOW)

    def inspect(self) -> Inspection:
        particles = self._cloud.particles
        return Inspection(particles=np.c_[particles[:, :2] - particles[:, 2:4] / 2, particles[:, 2:4]])

    def _place(self, scene: Scene, box: Box) -> None:
        self._cloud = Cloud(np.array([*box.centre, box.w, box.h]), self._particles, scene.size)
        self._search = Search(self._cloud)
        self.sure = self._confidence = self._bare_match = self._alone = 1.0
        self.given_on: int | None = scene.number  # the frame of a person's box, until the next step

    def _judge(self, found: Finding) -> float:
        quality = _ramp(found.fit, *_FIT_RAMP)
        self.sure = quality * found.seen
        return quality


def _ramp(value: float, low: float, high: float) -> float:
    return min(max((value - low) / (high - low), 0.0), 1.0)
