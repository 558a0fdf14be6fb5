"""Where a search looks next."""

import math
from collections import deque

import cv2
import numpy as np

from sketchtrack.correlation.region import Geometry
from sketchtrack.engine.appearance import Appearance
from sketchtrack.engine.settings import SearchSettings, Settings
from sketchtrack.features.window import sample_window
from sketchtrack.frames import Pixels
from sketchtrack.motion import Point
from sketchtrack.pose import Pose

_MOST_TILES = 100  # along a side
_COLOUR_SAMPLES = 20_000


def sweep_tiles(pixels: Pixels, pose: Pose, geometry: Geometry) -> list[list[float]]:
    """The centres of search regions that cover the frame, with the nearest to the pose last."""
    sides, spans = (pixels.width, pixels.height), geometry.span(pose)
    counts = [min(math.ceil(side / span), _MOST_TILES) for side, span in zip(sides, spans, strict=True)]
    x, y = ((np.arange(count) + 0.5) * side / count for side, count in zip(sides, counts, strict=True))
    tiles = np.stack(np.meshgrid(x, y), -1).reshape(-1, 2)
    return tiles[np.argsort(-np.hypot(*(tiles - (pose.x, pose.y)).T), kind="stable")].tolist()


def colour_leads(
    pixels: Pixels, pose: Pose, appearance: Appearance, settings: SearchSettings, apart: bool = False
) -> list[Point]:
    """The places that stand out most by the target's colours, best first, and perhaps `apart` from the pose.

    Without that contrast, a hedge would hide a green shirt. They come from a fixed number of samples of the frame.
    """
    step = math.sqrt(pixels.width * pixels.height / _COLOUR_SAMPLES)
    rows, columns = (min(max(round(side / step), 1), 1000) for side in (pixels.height, pixels.width))
    step_x, step_y = pixels.width / columns, pixels.height / rows
    planes = np.empty((3, rows, columns), np.float32)
    sample_window(pixels, pixels.width / 2, pixels.height / 2, pixels.width, pixels.height, planes)
    box = pose.box
    size = min(int(box.w / step_x / 2), columns) * 2 + 1, min(int(box.h / step_y / 2), rows) * 2 + 1
    likelihoods = appearance.trusted_colours.likelihoods(planes, appearance.extractor.quantiser)
    band = (size[0] + size[1]) // 2 * 2
    likeness = cv2.blur(likelihoods, size) - cv2.blur(likelihoods, (size[0] + band, size[1] + band))
    reach_x, reach_y = (math.ceil(span / 2 / step) for span in appearance.extractor.geometry.span(pose))
    worth_a_look = min(likeness.max(), settings.least_lead * likeness.max())
    if apart:
        left, top = (max(int(low), 0) for low in ((box.x - box.w / 2) / step_x, (box.y - box.h / 2) / step_y))
        likeness[top : top + 2 * size[1] + 1, left : left + 2 * size[0] + 1] = -1
    leads: list[Point] = []
    while len(leads) < (settings.patrol_leads if apart else settings.leads) and likeness.max() >= worth_a_look:
        row, column = divmod(int(likeness.argmax()), columns)
        likeness[max(row - reach_y, 0) : row + reach_y + 1, max(column - reach_x, 0) : column + reach_x + 1] = -1
        leads.append(((column + 0.5) * step_x, (row + 0.5) * step_y))
    return leads


class SearchSchedule:
    """Takes turns between where the target was last held, places of its colour, and a sweep of the frame."""

    def __init__(self, appearance: Appearance, settings: Settings) -> None:
        self._appearance, self._settings, self._geometry = appearance, settings.search, appearance.extractor.geometry
        self.restart()

    def restart(self) -> None:
        self._looks = self._sweeps = 0
        self._growth, self._best_odds = 0.0, -math.inf
        self._follow_ups: list[Pose] = []
        self._following_up = False
        self._tiles: list[list[float]] = []
        self._leads: list[Point] = []
        self._tried_leads: deque[Pose] = deque(maxlen=self._settings.leads - 1)

    def next(self, pixels: Pixels, last: Pose) -> Pose:
        settings, self._following_up = self._settings, bool(self._follow_ups)
        if self._following_up:
            return self._follow_ups.pop()
        self._looks += 1
        if self._looks <= len(settings.flicks) and max(last.w / last.h, last.h / last.w) > settings.long:
            return last.reshaped(0.0, 0.0, settings.flicks[self._looks - 1])
        if self._looks % settings.revisit_every == 1:
            return last.reshaped(0.0, 0.0, settings.turns[self._looks // settings.revisit_every % len(settings.turns)])
        if self._looks % settings.lead_every == 2:
            return self._next_lead(colour_leads(pixels, last, self._appearance, settings), last)
        return self._next_tile(pixels, last)

    def next_elsewhere(self, pixels: Pixels, target: Pose) -> Pose:
        """For a patrol. A sweep alone is slow to meet a look-alike, which as a rule has the target's colours."""
        self._looks += 1
        if self._looks % self._settings.lead_every == 2:
            self._leads = self._leads or colour_leads(pixels, target, self._appearance, self._settings, apart=True)
            if self._leads:
                return target.at(*self._leads.pop(0))
        return self._next_tile(pixels, target)

    def look_next_at(self, pose: Pose) -> None:
        self._follow_ups.append(pose)

    def follow_up(self, pose: Pose, log_odds: float) -> None:
        """If the last look was the best lately, try other sizes there next. Clutter would otherwise take most looks."""
        best = max(self._best_odds - self._settings.best_fade, self._settings.promising)
        self._best_odds = max(best, log_odds)
        if log_odds > best and not self._following_up:
            self._follow_ups = [pose.reshaped(math.log(scale)) for scale in self._settings.follow_up_scales]

    def _next_lead(self, leads: list[Point], last: Pose) -> Pose:
        """The best one not tried lately. Leads from earlier frames would miss a target that has just come back."""
        places = [last.at(*lead) for lead in leads]
        untried = [place for place in places if all(place.distance(tried) > 1 for tried in self._tried_leads)]
        if not untried:
            self._tried_leads.clear()
        self._tried_leads.append((untried or places)[0])
        return self._tried_leads[-1]

    def _next_tile(self, pixels: Pixels, last: Pose) -> Pose:
        if not self._tiles:
            self._growth = math.log(self._settings.scales[self._sweeps % len(self._settings.scales)])
            self._tiles = sweep_tiles(pixels, last.reshaped(self._growth), self._geometry)
            self._sweeps += 1
        return last.reshaped(self._growth).at(*self._tiles.pop())
