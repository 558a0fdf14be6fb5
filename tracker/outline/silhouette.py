"""The box round the target's silhouette, and how far to trust it. It takes in the whole of a distinct object."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sketchtrack.box import Box, iou
from sketchtrack.features.colour import Quantiser
from sketchtrack.features.scratch import per_thread
from sketchtrack.features.window import sample_window
from sketchtrack.frames import Pixels
from sketchtrack.limits import MIN_BOX_SIDE
from sketchtrack.outline import segmentation
from sketchtrack.outline.segmentation import SIDE, segment


@dataclass(frozen=True)
class SilhouetteSettings:
    margins: tuple[float, float] = (0.35, 0.3)  # round the box: shares of its size and of its longer side
    colour: float = 2.4  # the three cues' weights in a pixel's log-odds, and its bias
    barrier: float = 2.0
    place: float = 2.5
    bias: float = -0.3
    sharpness: float = 20.0  # of an edge's likelihood
    deviation: float = 0.2  # of its prior, as a share of the box's side
    calibration: float = 0.6  # the share kept of how the given box differed from its silhouette's
    offsets: tuple[float, float] = (-0.4, 0.6)  # the bounds of that difference, in the silhouette's sides
    trust_bias: float = -10.5  # the log-odds of trust, and what each cue adds
    by_given: float = 6.0
    by_barrier: float = 1.0
    by_colour: float = 3.0
    by_clutter: float = -3.0
    idle: float = 0.05  # below this trust, the silhouette is measured only now and then
    idle_every: int = 8  # frames
    steady_every: int = 3
    trust_rate: float = 0.3


class Silhouette(NamedTuple):
    box: Box
    clarity: float  # in 0..1: how cleanly it parts from its surroundings


class SilhouetteModel:
    """People draw boxes tight or loose, and sometimes round a part. So the given box sets both margins and trust."""

    def __init__(
        self,
        pixels: Pixels,
        given: Box,
        histogram: np.ndarray,
        quantiser: Quantiser,
        others: list[Box],
        settings: SilhouetteSettings,
    ) -> None:
        self._settings, self._quantiser = settings, quantiser
        self._offsets, self._given_fit = [0.0] * 4, 0.0
        found = self.measure(pixels, given, histogram, others).box
        self._given_fit = iou(found, given)
        shares = (
            (given.x - found.x) / found.w,
            (given.y - found.y) / found.h,
            given.w / found.w - 1,
            given.h / found.h - 1,
        )
        self._offsets = [
            settings.calibration * min(max(share, settings.offsets[0]), settings.offsets[1]) for share in shares
        ]
        self.trust = self.measure(pixels, given, histogram, others).clarity

    def measure(self, pixels: Pixels, box: Box, histogram: np.ndarray, others: list[Box]) -> Silhouette:
        settings, (x, y), planes = self._settings, box.centre, _planes()
        margin = settings.margins[0] * math.sqrt(box.w * box.h) + settings.margins[1] * max(box.w, box.h)
        width, height = box.w + 2 * margin, box.h + 2 * margin
        step_x, step_y, left, top = width / SIDE, height / SIDE, x - width / 2, y - height / 2
        sample_window(pixels, x, y, width, height, planes)
        taken = [
            ((b.x - left) / step_x, (b.x + b.w - left) / step_x, (b.y - top) / step_y, (b.y + b.h - top) / step_y)
            for b in others
        ]
        weights = (
            settings.colour,
            settings.barrier,
            settings.place,
            settings.bias,
            settings.sharpness,
            settings.deviation,
        )
        out = segment(
            planes,
            histogram,
            (*self._quantiser,),
            (box.w / step_x / 2, box.h / step_y / 2),
            np.array(taken).reshape(-1, 4),
            weights,
        )

        out = [round(value, 3) for value in out]  # the last digits differ between threads' working memory
        w = max((out[segmentation.RIGHT] - out[segmentation.LEFT]) * step_x, step_x, MIN_BOX_SIDE)
        h = max((out[segmentation.BOTTOM] - out[segmentation.TOP]) * step_y, step_y, MIN_BOX_SIDE)
        across, down, wider, taller = self._offsets
        left, top = left + out[segmentation.LEFT] * step_x, top + out[segmentation.TOP] * step_y
        found = Box(left + across * w, top + down * h, w * (1 + wider), h * (1 + taller))
        cues = self._given_fit, min(out[segmentation.BARRIER], 3.0), out[segmentation.COLOUR], out[segmentation.CLUTTER]
        log_odds = (
            settings.trust_bias
            + settings.by_given * cues[0]
            + settings.by_barrier * cues[1]
            + settings.by_colour * cues[2]
            + settings.by_clutter * cues[3]
        )
        return Silhouette(found, (1 + math.tanh(log_odds / 2)) / 2 if out[segmentation.AREA] else 0.0)

    def observe(self, silhouette: Silhouette) -> None:
        self.trust += self._settings.trust_rate * (silhouette.clarity - self.trust)


@per_thread
def _planes() -> np.ndarray:
    return np.empty((3, SIDE, SIDE), np.float32)
