"""Where to look for the target: a window at a time, which in turn cover the whole frame."""

import math

import cv2
import numpy as np

from sketchtrack.features.window import sample_window
from sketchtrack.frames import Pixels
from sketchtrack.single.colour import ColourModel
from sketchtrack.single.lens import Lens
from sketchtrack.single.pose import Pose

_REVISIT_EVERY, _LEAD_EVERY = 8, 3  # looks
_SCALES = (1.0, 0.75, 1.0, 1.33)  # of the target, on each sweep of the frame
_TURNS = (0.0, 0.6, -0.6, 0.0, 1.2, -1.2)
_MOST_TILES = 100  # along a side
_GLANCE_SAMPLES = 20_000
_RANKS = (0, 1, 2, 0, 3, 4, 0, 1, 5)  # of the places of the target's colour, in the order tried


class Itinerary:
    """Takes turns between where the target was last held, places of its colour, and a sweep of the frame."""

    def __init__(self, lens: Lens) -> None:
        self._lens = lens
        self.restart()

    def restart(self) -> None:
        self._looks = self._sweeps = self._glances = 0
        self._growth = 0.0
        self._tiles: list[list[float]] = []

    def next(self, pixels: Pixels, last: Pose, colours: ColourModel) -> Pose:
        self._looks += 1
        if self._looks % _REVISIT_EVERY == 1:
            return last.reshaped(0.0, 0.0, _TURNS[self._looks // _REVISIT_EVERY % len(_TURNS)])
        if self._looks % _LEAD_EVERY == 2:
            return self._next_lead(pixels, last, colours)
        return self.next_tile(pixels, last)

    def next_tile(self, pixels: Pixels, last: Pose) -> Pose:
        if not self._tiles:
            self._growth = math.log(_SCALES[self._sweeps % len(_SCALES)])
            self._tiles = self._plan_sweep(pixels, last.reshaped(self._growth))
            self._sweeps += 1
        return last.reshaped(self._growth).at(*self._tiles.pop())

    def _spans(self, pose: Pose) -> tuple[float, float]:
        """The width and height, in pixels, of the centres that one window covers."""
        lens = self._lens
        down, across = lens.shifts_shape
        width, height = pose.w * (across - 1) / lens.columns, pose.h * (down - 1) / lens.rows
        return (width, height) if abs(math.sin(pose.angle)) < 0.3 else (0.85 * min(width, height),) * 2

    def _plan_sweep(self, pixels: Pixels, pose: Pose) -> list[list[float]]:
        """The centres of tiles that cover the frame, nearest last."""
        sides = pixels.width, pixels.height
        counts = [min(math.ceil(side / span), _MOST_TILES) for side, span in zip(sides, self._spans(pose), strict=True)]
        x, y = ((np.arange(count) + 0.5) * side / count for side, count in zip(sides, counts, strict=True))
        tiles = np.stack(np.meshgrid(x, y), -1).reshape(-1, 2)
        return tiles[np.argsort(-np.hypot(*(tiles - (pose.x, pose.y)).T), kind="stable")].tolist()

    def _next_lead(self, pixels: Pixels, pose: Pose, colours: ColourModel) -> Pose:
        """One of the places most of the target's colour, from a fixed number of samples of the whole frame."""
        step = math.sqrt(pixels.width * pixels.height / _GLANCE_SAMPLES)
        rows, columns = (min(max(round(side / step), 1), 1000) for side in (pixels.height, pixels.width))
        step_x, step_y = pixels.width / columns, pixels.height / rows
        planes = np.empty((3, rows, columns), np.float32)
        sample_window(pixels, pixels.width / 2, pixels.height / 2, pixels.width, pixels.height, planes)
        box = pose.box
        size = min(int(box.w / step_x / 2), columns) * 2 + 1, min(int(box.h / step_y / 2), rows) * 2 + 1
        likeness = cv2.blur(colours.likelihoods(planes), size)
        reach_x, reach_y = (math.ceil(span / 2 / step) for span in self._spans(pose))
        worth_a_look = likeness.max() / 2
        for _ in range(_RANKS[self._glances % len(_RANKS)] + 1):
            row, column = divmod(int(likeness.argmax()), columns)
            likeness[max(row - reach_y, 0) : row + reach_y + 1, max(column - reach_x, 0) : column + reach_x + 1] = -1
            if likeness.max() < worth_a_look:
                break
        self._glances += 1
        return pose.at((column + 0.5) * step_x, (row + 0.5) * step_y)
