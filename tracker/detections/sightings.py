"""What a detector alone has shown of a target, which stays true when the tracked box slides onto a neighbour."""

import numpy as np

from sketchtrack.box import Box
from sketchtrack.detections.settings import AssociationSettings
from sketchtrack.pose import Pose


class Sightings:
    def __init__(self, box: Box, bands: np.ndarray, frame: int, settings: AssociationSettings) -> None:
        self.pose, self.bands, self.frame = Pose.of(box), bands, frame
        self._settings, self._count = settings, 1
        self._velocity, self._span = np.zeros(2), 0  # in pixels a frame, and the frames that it is a mean over

    def frames_before(self, frame: int) -> int:
        return max(frame - self.frame, 0)  # late detections may come out of order

    def expected(self, frame: int) -> Pose:
        gap = self.frames_before(frame)
        return self.pose.at(*(self._velocity * gap / (1 + gap / self._settings.course_frames) + self.pose[:2]))

    def add(self, box: Box, bands: np.ndarray, frame: int) -> None:
        settings, gap = self._settings, self.frames_before(frame)
        if not gap:
            return
        self._count, self._span = self._count + 1, min(self._span, settings.velocity_frames) + gap
        self._velocity += (np.subtract(box.centre, self.pose[:2]) - gap * self._velocity) / self._span
        rate = max(1 / self._count, 1 - (1 - settings.colour_rate) ** min(gap, settings.recent_frames))
        self.bands = self.bands + rate * (bands - self.bands)
        self.pose, self.frame = self.pose.fitted_to(box, settings.size_rate).at(*box.centre), frame
