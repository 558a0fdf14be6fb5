"""What a detector has said of one of its targets, and whether that is enough to report it."""

from dataclasses import dataclass

from sketchtrack.box import Box, share_inside
from sketchtrack.detections.settings import DetectionSettings
from sketchtrack.engine.target import Target


@dataclass
class Life:
    target: Target
    settings: DetectionSettings
    shortfall: float  # the mean of its recent detections', from the detector's usual score
    hits: int = 1
    streak: int = 1  # hits since the last miss
    misses: int = 0  # runs of the detector since the last hit
    frames_unseen: int = 0

    def hit(self, shortfall: float) -> None:
        self.shortfall += self.settings.score_rate * (shortfall - self.shortfall)
        self.hits, self.streak, self.misses, self.frames_unseen = self.hits + 1, self.streak + 1, 0, 0

    def miss(self) -> None:
        self.streak, self.misses = 0, self.misses + 1

    @property
    def over(self) -> bool:
        absent = self.misses > self.settings.patience and self.frames_unseen >= self.settings.absent_frames
        return absent or (self.hits == 1 and self.misses > 0)

    def reported(self, frame: Box) -> bool:
        settings, box = self.settings, self.target.estimate.box
        outside, sure = 1 - share_inside(box, frame), self.shortfall <= settings.sure_shortfall
        if self.misses:  # at the frame's edge, the likelier cause is that it has left
            return sure and self.hits >= settings.established and self.misses <= settings.patience and outside < 0.01
        if outside > settings.outside and self.frames_unseen:
            return False
        return (
            sure or self.streak >= settings.proven or (self.hits > 1 and self.shortfall <= settings.reported_shortfall)
        )
