"""On a plain background a target is simply a blob, which can be followed through any change of shape."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from sketchtrack.box import Box, iou, overlap
from sketchtrack.features.window import sample_window
from sketchtrack.frames import Pixels
from sketchtrack.pose import Pose
from sketchtrack.scene.assignment import assign

_SAMPLES_A_LENGTH = 56
_MOST_SAMPLES = 256  # along a window's side
_MOST_BLOBS = 8
_SAME_BLOB = 0.5  # overlap


@dataclass(frozen=True)
class BlobSettings:
    windows: tuple[float, float] = (2.0, 4.25)  # the usual one and the one after a miss, in lengths of the target
    levels: tuple[float, ...] = (0.5, 0.38, 0.28, 0.2, 0.14, 0.1)  # thresholds tried, as shares of the peak contrast
    least_fit: float = 0.7  # of the given box to its blob
    better_fit: float = 0.02  # what a lower threshold must gain
    most_noise: float = 0.45  # the background's contrast, as a share of the threshold
    most_texture: float = 0.11  # and as a share of the peak contrast
    later_noise: float = 1.3  # times these, on later frames
    areas: tuple[float, float] = (0.4, 1.6)  # past these factors, a blob is a fragment or a merger
    area_deviation: float = 0.3  # of log area
    length_deviation: float = 0.3  # of log length
    peak_deviation: float = 0.3  # of log peak contrast
    move_deviation: float = 0.5  # in lengths
    reach_growth: float = 0.5  # of that deviation, for each frame on which the target is missed
    most_misses: int = 10
    surprise: float = 0.5  # the cost of each length between a blob and the expected place
    most_cost: float = 14.0
    rate: float = 0.3  # of area and contrast
    trust_rate: float = 0.1
    least_trust: float = 0.4
    idle_trust: float = 0.2  # below this, blobs are looked for only on every `idle_every`th frame
    idle_every: int = 4
    steadiness: float = 0.7  # past this, the filter's place is a better guess than the predicted one
    sharp_score: float = 0.4  # and past this too, a blob must overlap the filter's box by `agreement`
    agreement: float = 0.75
    rough_agreement: float = 0.55  # past this overlap, a blob that is not taken still keeps the trust in blobs
    own_colours: float = 0.25  # the share of its usual colour contrast that a blob must show; curling up lowers it
    coloured: float = 0.5  # past this colour contrast a silhouette trims the blob, which may take in a shadow
    pull: float = 0.5  # on the filter's size and aspect
    long: float = 0.8  # the elongation of a shape three times as long as it is wide
    sharp_turn: float = 0.5  # radians
    same_place: float = 0.25  # in target sizes; a blob that is further off, or more turned, is looked at afresh
    same_turn: float = 0.2
    log_odds: float = 3.0  # that a fully trusted blob adds to the evidence, and the least that it leaves
    least_log_odds: float = 1.5


class Blob(NamedTuple):
    box: Box
    area: float  # in pixels
    peak: float  # of contrast
    axis: float  # clockwise from the horizontal, in radians
    elongation: float  # 0 for a disc, 1 for a line


class Choice(NamedTuple):
    blob: Blob
    worth: float  # to the target that might take it; positive


def share_out(choices: list[list[Choice]], held: list[Box]) -> dict[int, Blob]:
    """At most one blob for each list of choices, best first, with none given twice and none in a box that is `held`."""
    offers = [(own, choice) for own, each in enumerate(choices) for choice in each]
    if len(choices) == 1 or not offers:
        return {own: choice.blob for own, choice in offers[:1]}
    boxes = np.array([choice.blob.box for _, choice in offers])
    columns = (overlap(boxes[:, None], boxes) > _SAME_BLOB).argmax(1)  # each target cuts it at its own threshold
    free = overlap(boxes[:, None], np.reshape(held, (-1, 4))).max(1, initial=0) <= _SAME_BLOB
    worth, blobs = np.zeros((len(choices), len(offers))), {}
    for (own, choice), column, is_free in zip(offers, columns.tolist(), free.tolist(), strict=True):
        if is_free and not worth[own, column]:
            worth[own, column], blobs[own, column] = choice.worth, choice.blob
    return {own: blobs[own, column] for own, column in assign(worth)}


class BlobModel:
    """The threshold is the one at which the given box's blob fits it best. If none fits, the model stays unused."""

    def __init__(self, pixels: Pixels, given: Box, settings: BlobSettings) -> None:
        self._settings, self.trust, self._frames, self._looked = settings, 0.0, 0, False
        self._misses, self._plain = 0, True
        self.given: Blob | None = None
        self._length = math.hypot(given.w, given.h)
        window = _Window(pixels, given.centre, self._length, settings.windows[0])
        self._peak, fit = window.peak(given), settings.least_fit
        for level in settings.levels:
            if window.noise < self._most_noise(level):
                for blob in window.blobs(level * self._peak, 0.0, math.inf):
                    if iou(blob.box, given) > fit:
                        fit, self._level, self.given = iou(blob.box, given) + settings.better_fit, level, blob
        if self.given:
            _, _, w, h = self.given.box
            self._area, self.trust = self.given.area, 1.0
            self._margin = (given.w - w + given.h - h) / 4 / math.sqrt(w * h)

    @property
    def trusted(self) -> bool:
        return self.trust > self._settings.least_trust

    @property
    def missed(self) -> bool:
        """It is known as a blob, but on the last frame it had none and was covered or not held."""
        return self.trusted and self._misses > 0

    def choices(self, pixels: Pixels, expected: Pose, last: Pose, crowded: bool) -> list[Choice]:
        """The blobs that might be the target, best first. Animals stop dead, so the last place counts too."""
        settings, centre, found = self._settings, (expected.x, expected.y), []
        self._frames += 1
        due = self.trust > settings.idle_trust or self._frames % settings.idle_every == 0
        self._looked = due and self.given is not None
        reach = 1 + settings.reach_growth * min(self._misses, settings.most_misses)
        for span in (settings.windows[0], settings.windows[1] * math.sqrt(reach)) if self._looked else ():
            window, threshold = _Window(pixels, centre, self._length, span), self._level * self._peak
            self._plain = window.noise < settings.later_noise * self._most_noise(self._level)
            if not self._plain:
                break
            for blob in window.blobs(threshold, settings.areas[0] * self._area, settings.areas[1] * self._area):
                distance = min(math.dist(blob.box.centre, place) for place in (centre, (last.x, last.y)))
                cost = (
                    (distance / self._length / settings.move_deviation / reach) ** 2
                    + (math.log(blob.area / self._area) / settings.area_deviation) ** 2
                    + (math.log(blob.peak / self._peak) / settings.peak_deviation) ** 2
                    + (math.log(math.hypot(blob.box.w, blob.box.h) / self._length) / settings.length_deviation) ** 2
                    + settings.surprise * math.dist(blob.box.centre, centre) / self._length / reach
                )
                if cost < settings.most_cost:
                    found.append(Choice(blob, settings.most_cost - cost))
            if crowded and self.missed:  # the near blob may be a neighbour's, so look further
                continue
            if found or window.occupied(threshold, expected.box):  # merged with something, and not gone
                break
        return sorted(found, key=lambda choice: -choice.worth)

    def observe(self, blob: Blob | None, held: bool, near: bool = False) -> None:
        """Which choice was the target. If none, that counts against blobs where it was `held` with no blob `near`."""
        settings = self._settings
        self._misses = 0 if blob or held else self._misses + 1
        if self._looked and (blob or ((held or not self._plain) and not near)):
            self.trust += settings.trust_rate * (bool(blob) - self.trust)
        if blob:
            self._length += settings.rate * (math.hypot(blob.box.w, blob.box.h) - self._length)
            self._area += settings.rate * (blob.area - self._area)
            self._peak += settings.rate * (blob.peak - self._peak)

    def _most_noise(self, level: float) -> float:
        return min(self._settings.most_noise * level, self._settings.most_texture) * self._peak

    def box_round(self, blob: Blob) -> Box:
        """As loose or as tight as the given box was."""
        x, y, w, h = blob.box
        margin = max(self._margin * math.sqrt(w * h), -min(w, h) / 4)
        return Box(x - margin, y - margin, w + 2 * margin, h + 2 * margin)


class _Window:
    """Each pixel's contrast with the median colour of a square."""

    def __init__(self, pixels: Pixels, centre: tuple[float, float], length: float, span: float) -> None:
        side = length * span
        count = min(max(round(min(length, _SAMPLES_A_LENGTH) * span / 16), 2) * 16, _MOST_SAMPLES)
        planes = np.empty((3, count, count), np.float32)
        sample_window(pixels, *centre, side, side, planes)
        self._step, self._corner = side / count, (centre[0] - side / 2, centre[1] - side / 2)
        sparse = np.s_[:: count // 16, :: count // 16]
        planes -= np.sort(planes[:, *sparse].reshape(3, -1))[:, 128, None, None]
        np.abs(planes, out=planes)
        self._contrast = cv2.GaussianBlur(planes[0] + planes[1] + planes[2], (3, 3), 0)
        self.noise = float(np.sort(self._contrast[sparse], None)[160]) + 1.0

    def peak(self, box: Box) -> float:
        return float(self._contrast[self._slices(box)].max(initial=1e-3))

    def occupied(self, threshold: float, box: Box) -> bool:
        return self.peak(Box.around(*box.centre, box.w / 2, box.h / 2)) > 2 * threshold

    def blobs(self, threshold: float, least_area: float, most_area: float) -> list[Blob]:
        """The largest few in a range of areas, of those that lie wholly in the window."""
        step, (left, top), count = self._step, self._corner, len(self._contrast)
        mask = (self._contrast > threshold).view(np.uint8)
        outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        blobs = []
        for outline in outlines:
            x, y, w, h = cv2.boundingRect(outline)
            if w * h * step**2 < least_area or min(x, y, count - x - w, count - y - h) < 1:
                continue
            moments = cv2.moments(outline)
            area = (moments["m00"] + w + h - 1) * step**2  # the outline runs through the middle of its pixels
            if least_area <= area <= most_area:
                xx, xy, yy = moments["mu20"], moments["mu11"], moments["mu02"]
                box = Box(left + x * step, top + y * step, w * step, h * step)
                peak = float(self._contrast[y : y + h, x : x + w].max())
                axis, elongation = math.atan2(2 * xy, xx - yy) / 2, math.hypot(xx - yy, 2 * xy) / (xx + yy + 1e-9)
                blobs.append(Blob(box, area, peak, axis, elongation))
        return sorted(blobs, key=lambda blob: -blob.area)[:_MOST_BLOBS]

    def _slices(self, box: Box) -> tuple[slice, slice]:
        x, y = max((box.x - self._corner[0]) / self._step, 0), max((box.y - self._corner[1]) / self._step, 0)
        return slice(int(y), int(y + box.h / self._step) + 1), slice(int(x), int(x + box.w / self._step) + 1)
