"""How well a box fits one target: BiGL's match with its template, its colours, and the foreground."""

from typing import NamedTuple

import numpy as np

from sketchtrack.frames import Pixels
from sketchtrack.multi.appearance import Appearance
from sketchtrack.multi.cloud import Cloud
from sketchtrack.multi.crowd import Crowd
from sketchtrack.multi.pairs import unlike_states
from sketchtrack.multi.particles import normalised
from sketchtrack.multi.scene import Scene
from sketchtrack.multi.silhouette import Palette, colour_bins, contrast
from sketchtrack.multi.view import View, block_grid

_GAMMA, _COLOUR_WEIGHT, _FOREGROUND_WEIGHT = 30.0, 8.0, 8.0  # of the three terms of a particle's log weight
_NEUTRAL = 0.55  # the fit at which a visible particle weighs as much as a hidden one
_LOG_FLOOR = -2.0
_USUAL_RATE = 0.03
_SAG = 0.1  # the share of that rate without trust, so that a target whose looks have changed is accepted in time
_FIRST_REACH = 2.5, 1.8  # the window round a person's box, in its widths and heights


class Moment(NamedTuple):
    """One frame, as one target meets it."""

    pixels: Pixels
    scene: Scene
    crowd: Crowd
    rng: np.random.Generator


class Sight(NamedTuple):
    """A view and maps of its cells."""

    view: View
    bins: np.ndarray  # of colour
    visible: np.ndarray
    foreground: np.ndarray
    evidence: np.ndarray  # that the cell belongs to the target


class Finding(NamedTuple):
    sight: Sight
    fit: float  # the score of the visible part, over the target's usual score
    seen: float  # the share that is visible
    match: float  # with the template alone


class Likelihood:
    _usual: float  # the score that the target has had lately
    _trusted: float  # the sum of trust since a person's box
    _resting: bool

    def __init__(self, moment: Moment, state: np.ndarray, pairs: str | None) -> None:
        """With no kind of `pairs`, the metric stays Euclidean."""
        self._grid = block_grid(state[2], state[3])
        self._brightness = moment.scene.level
        self._palette = Palette()
        self._pairs = pairs
        sight, local = self._given(moment, state)
        self._appearance = Appearance(sight.view, local, sight.visible, self._grid)

    def insist(self, moment: Moment, state: np.ndarray) -> None:
        """Learn from a person's correction."""
        sight, local = self._given(moment, state)
        self._appearance.insist(sight.view, local, sight.visible)

    def relight(self, scene: Scene, state: np.ndarray) -> None:
        """Follow the light where the target is, drifting towards the frame's so that errors do not add up."""
        self._brightness *= scene.light_change(*state.tolist()[:2])
        self._brightness += 0.02 * (scene.level - self._brightness)

    def look(self, moment: Moment, state: np.ndarray, reach: tuple[float, float], grid: tuple[float, float]) -> Sight:
        view = View(moment.pixels, state, reach, grid, self._brightness)
        free = view.free_of(moment.crowd.states, moment.crowd.opacities())
        bins, foreground = colour_bins(view.colours), view.cut(moment.scene.foreground, moment.scene.zoom)
        evidence = _COLOUR_WEIGHT * self._palette.odds.take(bins) * free[0] + _FOREGROUND_WEIGHT * foreground * free[1]
        return Sight(view, bins, free[0], foreground, evidence)

    def weigh(self, moment: Moment, cloud: Cloud) -> Finding:
        """Weigh and resample the cloud's particles."""
        sight = self.look(moment, cloud.state, cloud.reach, self._grid)
        states = sight.view.local(cloud.particles)
        match, share = self._appearance.compare(sight.view, states, sight.visible)
        score = _GAMMA * share * match + contrast(sight.evidence, states)
        # A hidden particle scores 0. The floor allows for occluders that nobody tracks: where nothing fits, the
        # weights are equal and the cloud coasts, instead of settling on the least bad patch.
        weights = normalised(np.logaddexp(score - _NEUTRAL * self._usual * share, _LOG_FLOOR))
        cloud.weigh(weights, moment.rng)
        seen = float(weights @ share)
        return Finding(sight, float(weights @ score) / max(seen, 0.2) / self._usual, seen, float(weights @ match))

    def bare_match(self, finding: Finding, state: np.ndarray) -> float:
        """The match if nothing were in front. It is high for whichever of two overlapping targets is really nearer."""
        if finding.seen > 0.95:
            return finding.match
        view, visible = finding.sight.view, np.ones_like(finding.sight.visible)
        return float(self._appearance.compare(view, view.local(state[None]), visible)[0][0])

    def learn(self, moment: Moment, finding: Finding, state: np.ndarray, trust: float) -> None:
        """Follow the target's usual score on every frame, and its looks on every second one, which halves the cost."""
        self._trusted += trust
        rate = max(_USUAL_RATE * max(trust, _SAG * finding.seen), trust / (self._trusted + 1))
        self._usual = max(self._usual * (1 + rate * (finding.fit - 1)), 0.3 * _GAMMA)
        self._resting = not self._resting
        if trust > 0 and not self._resting:
            sight = finding.sight
            local = sight.view.local(state[None])[0]
            unlike = self._unlike(self._pairs, moment, sight.view, state) if self._pairs else None
            self._appearance.learn(sight.view, local, sight.visible, trust, unlike)
            self._palette.learn(sight.bins, local, sight.visible * (1.1 + sight.foreground), trust)

    def _unlike(self, pairs: str, moment: Moment, view: View, state: np.ndarray) -> np.ndarray:
        """Glocal matrices of what is not the target. Only near misses lie in its own view."""
        states = unlike_states(pairs, state, moment.crowd.states[moment.crowd.sure > 0.5], moment.rng)
        if pairs == "near":
            return self._appearance.read(view, view.local(states))
        views = [View(moment.pixels, other, (1.3, 1.3), self._grid, self._brightness) for other in states]
        return np.concatenate([self._appearance.read(own, own.local(states[[i]])) for i, own in enumerate(views)])

    def _given(self, moment: Moment, state: np.ndarray) -> tuple[Sight, np.ndarray]:
        self._usual, self._trusted, self._resting = 0.8 * _GAMMA, 0.0, True
        sight = self.look(moment, state, _FIRST_REACH, self._grid)
        local = sight.view.local(state[None])[0]
        self._palette.learn(sight.bins, local, (sight.visible + 0.05) * (1.1 + sight.foreground), 1.0)
        return sight, local
