"""The tuned numbers of tracking with a detector."""

from dataclasses import dataclass


@dataclass(frozen=True)
class DetectionSettings:
    least_score: float = 0.5  # below this a detection starts nothing
    sure_score: float = 0.9  # at this a new target is reported at once; below it, from its second detection
    least_overlap: float = 0.3  # of a detection with the target that it corrects
    identity_weight: float = 0.2  # of the margin, beside the overlap
    gain: float = 0.7  # the share of the way to a detection by which the box moves
    learning_rate: float = 0.1
    duplicate: float = 0.5  # a spare detection that overlaps a target so much starts nothing
    patience: int = 2  # runs of the detector that may miss a target before it is reported lost
    patience_frames: int = 4  # and frames
    absent_frames: int = 15  # after these it is ended
    dormant_frames: int = 90  # for which an ended target can get its id back
    return_log_odds: float = -1.0  # by its own appearance, for a detection that it does not overlap
    return_reach: tuple[float, float] = (1.0, 0.04)  # in target sizes, and more for each frame away
    most_delay: int = 60  # frames
    kept_bytes: int = 64 << 20  # of past frames, on which late detections start targets
