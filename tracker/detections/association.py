"""Which detection is which target's: one assignment, by overlap, course, size, colours and the identity sketches."""

import math
from collections.abc import Container
from functools import cache

import numpy as np

from sketchtrack.box import Box, overlap
from sketchtrack.detections.settings import AssociationSettings
from sketchtrack.detections.sightings import Sightings
from sketchtrack.engine.target import Target
from sketchtrack.features.colour_bands import colour_bands
from sketchtrack.frames import Pixels
from sketchtrack.pose import Pose
from sketchtrack.scene.assignment import assign


class Associator:
    def __init__(self, settings: AssociationSettings) -> None:
        self._settings = settings
        self._sightings: dict[int, Sightings] = {}

    def note(self, pixels: Pixels, frame: int, boxes: dict[int, Box]) -> None:
        """These targets were seen at these boxes."""
        for number, box in boxes.items():
            if number in self._sightings:
                self._sightings[number].add(box, colour_bands(pixels, box), frame)
            else:
                self._sightings[number] = Sightings(box, colour_bands(pixels, box), frame, self._settings)

    def forget(self, number: int) -> None:
        self._sightings.pop(number, None)

    def match(
        self,
        pixels: Pixels,
        frame: int,
        targets: dict[int, Target],
        places: dict[int, Box],
        fixed: Container[int],
        boxes: list[Box],
    ) -> dict[int, int]:
        """The index in `boxes` of each target that has one.

        `places` holds the tracked boxes, which dormant targets lack. A `fixed` target takes only a box at its place.
        """
        settings, numbers = self._settings, list(targets)
        self._sightings = {number: seen for number, seen in self._sightings.items() if number in targets}
        self.note(pixels, frame, {n: box for n, box in places.items() if n not in self._sightings})
        bands = cache(lambda column: colour_bands(pixels, boxes[column]))
        corners = np.reshape(boxes, (-1, 4))
        centres, worth = corners[:, :2] + corners[:, 2:] / 2, np.zeros((len(targets), len(boxes)))
        for row, (number, target) in enumerate(targets.items()):
            seen = self._sightings[number]
            course, gap = seen.expected(frame), seen.frames_before(frame)
            spread = settings.spread[0] + settings.spread[1] * gap
            deviations = np.linalg.norm(centres - course[:2], axis=1) / (spread * course.size)
            overlaps = overlap(np.array(places[number]), corners) if number in places else np.zeros(len(boxes))
            if number in fixed:
                possible = overlaps >= settings.same_place
            else:
                possible = (overlaps >= settings.least_overlap) | (deviations <= settings.most_deviation)
            for column in np.flatnonzero(possible):
                worth[row, column] = (
                    settings.bias
                    + settings.overlap_weights[gap > settings.recent_frames] * overlaps[column]
                    - math.log(spread * (1 + deviations[column] ** 2))  # heavy tails, as walkers turn
                    - settings.height_weight * abs(math.log(boxes[column].h / course.h))
                    - settings.colour_weight * np.square(seen.bands - bands(column)).sum()
                    + settings.identity_weight * target.appearance.judge(pixels, Pose.of(boxes[column])).margin
                )
            # A change of light alters every colour at once, so a box at the very place is never left spare for that.
            worth[row] = np.maximum(worth[row], 1e-3 * overlaps * (overlaps >= settings.sure_overlap))
        return {numbers[row]: column for row, column in assign(worth)}
