"""The tuned numbers of tracking with a detector."""

from dataclasses import dataclass


@dataclass(frozen=True)
class DetectionSettings:
    # Detectors score on scales of their own, so scores are judged by how far they fall short of the usual one.
    usual_rate: float = 0.02  # a detection
    least_score: float = 0.25  # below this, a detection starts nothing
    starting_shortfall: float = 0.4  # nor past this
    reported_shortfall: float = 0.19  # past this a target counts as lost, until it is seen `proven` times running
    sure_shortfall: float = 0.04  # within this, it is reported from its first detection, and through missed ones
    proven: int = 12
    score_rate: float = 0.4  # of a target's mean score
    least_overlap: float = 0.3  # of a detection with the target that it corrects
    identity_weight: float = 0.2  # of the margin, beside the overlap
    gain: float = 0.8  # the share of the way to a detection by which the box moves
    weak_gain: float = 0.4  # the same for a detection at `starting_shortfall`, whose box is rougher
    learning_rate: float = 0.1
    duplicate: float = 0.5  # a spare detection that overlaps a target so much starts nothing
    established: int = 3  # hits, after which a target may be reported through missed runs of the detector
    patience: int = 2  # such runs
    outside: float = 0.3  # the share of its box out of the frame, past which a target counts as lost
    absent_frames: int = 25  # without a detection, after which a target that counts as lost is ended
    dormant_frames: int = 90  # for which an ended target can get its id back
    return_log_odds: float = -1.5  # by its own appearance, for a detection that it does not overlap
    return_reach: tuple[float, float] = (1.0, 0.02)  # in target sizes, and more for each frame away
    most_delay: int = 60  # frames
    kept_bytes: int = 64 << 20  # of past frames, on which late detections start targets
