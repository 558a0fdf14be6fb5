"""The tuned numbers of tracking with a detector."""

from dataclasses import dataclass


@dataclass(frozen=True)
class AssociationSettings:
    # The terms of a pair's worth. A pair is made only if their sum is positive.
    bias: float = 4.7
    overlap_weights: tuple[float, float] = (5.0, 3.0)  # with the tracked box, within `recent_frames` and after them
    height_weight: float = 5.0  # of the log ratio; widths vary too much, as legs swing
    colour_weight: float = 8.0
    identity_weight: float = 2.0  # of the sketches' margin
    recent_frames: int = 5  # since the last detection
    spread: tuple[float, float] = (0.15, 0.012)  # round the course, in target sizes, and more for each frame unseen
    most_deviation: float = 6.0  # in spreads, of a detection that lacks `least_overlap`
    least_overlap: float = 0.1
    same_place: float = 0.3  # with less overlap, the target starts anew at the detection
    sure_overlap: float = 0.6  # with more, a pair is made unless either has a better one
    course_frames: float = 100.0  # an unseen target goes at most so many frames further along its course
    velocity_frames: int = 12
    colour_rate: float = 0.03  # a frame
    size_rate: float = 0.5  # a detection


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
    gain: float = 0.8  # the share of the way to a detection by which the box moves
    weak_gain: float = 0.4  # the same for a detection at `starting_shortfall`, whose box is rougher
    learning_rate: float = 0.1
    duplicate: float = 0.5  # a spare detection that overlaps a target so much starts nothing
    established: int = 3  # hits, after which a target may be reported through missed runs of the detector
    patience: int = 2  # such runs
    outside: float = 0.3  # the share of its box out of the frame, past which a target counts as lost
    absent_frames: int = 25  # without a detection, after which a target that counts as lost is ended
    dormant_frames: int = 90  # for which an ended target can get its id back
    most_delay: int = 60  # frames
    kept_bytes: int = 64 << 20  # of past frames, on which late detections start targets
