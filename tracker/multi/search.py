"""Taking back a target that has been hidden or has slipped away."""

import math

import numpy as np

from sketchtrack.multi.cloud import Cloud, carry
from sketchtrack.multi.likelihood import Finding, Likelihood, Moment
from sketchtrack.multi.silhouette import contrast

_LEAST_FIT = 0.62  # a scout gains lead by its fit above this
_WINNING_LEAD = 0.5  # which takes at least three frames to gain
_LONGEST_TRIAL = 15  # frames, as are the next three
_PERIOD = 2
_COLD_AFTER = 60
_LONGEST_COURSE = 30
_FIRST_SPREAD, _SPREAD_GROWTH = 0.4, 0.02  # of the places tried, in units of √(wh), and its growth a frame
_PLACES = 200  # drawn for each try
_BLOCKS = 16  # across the window in which they are drawn


class Search:
    """A second cloud, the scout, tries one likely place after another, and takes over if it keeps the better fit."""

    def __init__(self, cloud: Cloud) -> None:
        self._scout: Cloud | None = None
        self._lead, self._age = 0.0, 0
        self.mark(cloud)

    def mark(self, cloud: Cloud) -> None:
        """The target is plainly where this cloud is."""
        self._last, self._course = cloud.state.copy(), cloud.course
        self.missing = 0  # frames since then

    def move_with(self, camera: np.ndarray) -> None:
        carry(self._last[None], camera)
        if self._scout:
            self._scout.move_with(camera)

    def step(
        self, moment: Moment, likelihood: Likelihood, held: Finding, doubtful: bool, count: int, slope: float
    ) -> tuple[Cloud, Finding] | None:
        """Search for one frame. Returns the scout once it has beaten what the target's own cloud has `held`."""
        self.missing += 1
        # Most tries fail, so they are spaced out, more so once the trail is cold.
        due = (
            doubtful
            and self.missing > 2
            and self.missing % (_PERIOD if self.missing < _COLD_AFTER else 2 * _PERIOD) == 0
        )
        if not (self._scout or due):
            return None
        # A scout may not take what another target holds, whichever is nearer the camera.
        moment = moment._replace(crowd=moment.crowd._replace(in_front=moment.crowd.sure > 0.4))
        if self._scout is None:
            self._scout = Cloud(self._likely_place(moment, likelihood, slope), count, moment.scene.size)
            self._scout.particles[:, 2:4] *= np.exp(moment.rng.normal(0, 0.07, (count, 1)))
            self._lead, self._age = 0.0, 0
        scout = self._scout
        scout.predict(moment.rng, 1.0, slope)
        if self._age == 0:
            scout.particles[:, 4:] = 0  # the first step only corrects the guess
        found = likelihood.weigh(moment, scout)
        if self._age:
            scout.adapt(1.0)
        self._age += 1
        lead = found.seen * (found.fit - _LEAST_FIT) - held.seen * max(held.fit - _LEAST_FIT, 0)
        self._lead += min(lead, _WINNING_LEAD / 2.5)
        if self._lead <= 0 or lead < -0.05 or found.seen < 0.5 or self._age > _LONGEST_TRIAL:
            self._scout = None
        elif self._lead > _WINNING_LEAD:
            self._scout = None
            return scout, found
        return None

    def _likely_place(self, moment: Moment, likelihood: Likelihood, slope: float) -> np.ndarray:
        """A state drawn from where the target may have got to, favouring its colours and unclaimed foreground."""
        rng, frame_size = moment.rng, moment.scene.size
        _, y, w, h = self._last[:4].tolist()
        size, centre = math.sqrt(w * h), self._last[:4].copy()
        frames_on_course = rng.uniform(0, min(self.missing, _LONGEST_COURSE))  # it may have stopped or turned
        centre[:2] = (centre[:2] + np.multiply(self._course, frames_on_course)).clip(0, frame_size)
        spread = _FIRST_SPREAD * size + self.missing * (_SPREAD_GROWTH * size + 0.5 * math.hypot(*self._course))
        spread = min(spread, max(frame_size) / 3) * rng.uniform(0.3, 1)
        reach = 4 * spread / w + 1.4, 4 * spread / h + 1.2
        sight = likelihood.look(moment, centre, reach, (_BLOCKS / reach[0], _BLOCKS / reach[1]))
        states = np.tile(centre, (_PLACES, 1))
        states[:, :2] += spread * rng.standard_normal((_PLACES, 2))
        states[:, 2:] *= (1 + slope * (states[:, 1:2] - y) / h).clip(0.5, 2)
        return states[np.argmax(contrast(sight.evidence, sight.view.local(states)) + rng.gumbel(size=_PLACES))]
