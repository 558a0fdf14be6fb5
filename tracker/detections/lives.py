"""The life cycle of targets that a detector starts: tentative, confirmed, missed, dormant, forgotten."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from sketchtrack.box import Box, iou, share_inside
from sketchtrack.detections.checking import Detections
from sketchtrack.protocols import Estimate

_USUAL_RATE, _SCORE_RATE = 0.02, 0.4  # a detection: of the detector's usual score, and of one target's
_SAME_OBJECT = 0.5  # overlap
_UNREPORTED = 0.3  # the most confidence of a target that is not reported; and the most of a box that may be outside


@dataclass(frozen=True)
class DetectionSettings:
    # Detectors score on scales of their own, so scores are judged by how far they fall short of the usual one.
    least_score: float = 0.25  # below this, a detection starts nothing
    starting_shortfall: float = 0.4  # nor past this
    reported_shortfall: float = 0.19  # past this a target counts as lost, until it is seen `proven` times running
    sure_shortfall: float = 0.04  # within this, it is reported from its first detection, and through missed ones
    proven: int = 12
    patience: int = 2  # missed runs of the detector
    absent_frames: int = 25  # without a detection, after which a target that counts as lost is ended
    dormant_frames: int = 90  # for which an ended target can get its id back
    most_delay: int = 60  # frames
    gain: float = 0.8  # the share of the way to a detection by which the box moves
    same_place: float = 0.4  # the overlap at which a detection is of the object in a box


@dataclass
class Life:
    shortfall: float  # the mean of its recent detections', from the detector's usual score
    hits: int = 1
    streak: int = 1  # hits since the last miss
    misses: int = 0  # runs of the detector since the last hit
    frames_unseen: int = 0


class Lives:
    def __init__(self, settings: DetectionSettings) -> None:
        self._settings = settings
        self._lives: dict[int, Life] = {}
        self._ended: set[int] = set()  # on this frame
        self._shortfalls: list[float] = []  # of the latest run
        self._usual_score, self._scores_seen = 0.0, 0

    def __len__(self) -> int:
        return len(self._lives)

    def release(self, number: int) -> None:
        """From now on, no detector ends this target."""
        self._lives.pop(number, None)

    def rows_of(self, seen: Detections) -> np.ndarray:
        """For a step. The usual score is the mean of each run's better half, which false ones do not drag down."""
        for score in seen.scores[: (len(seen.scores) + 1) // 2]:
            self._scores_seen += 1
            self._usual_score += max(_USUAL_RATE, 1 / self._scores_seen) * (score - self._usual_score)
        self._shortfalls = [(self._usual_score - score) / max(self._usual_score, 1.0) for score in seen.scores]
        rows = zip(seen.boxes, self._shortfalls, seen.categories, strict=True)
        return np.array([(*box.centre, box.w, box.h, short, kind) for box, short, kind in rows], float).reshape(-1, 6)

    def observe(self, detector_ran: bool, matches: Mapping[int, int]) -> None:
        """Note a frame, with the row of the detection that each target took."""
        self._ended = set()
        for number, life in list(self._lives.items()):
            life.frames_unseen += 1
            if number in matches:
                life.shortfall += _SCORE_RATE * (self._shortfalls[matches[number]] - life.shortfall)
                life.hits, life.streak, life.misses, life.frames_unseen = life.hits + 1, life.streak + 1, 0, 0
            elif detector_ran:
                life.streak, life.misses = 0, life.misses + 1
            forgotten = self.is_dormant(number) and life.frames_unseen > self._settings.dormant_frames
            if forgotten or (life.hits == 1 and life.misses):
                self._ended.add(number)
                del self._lives[number]

    def spare(self, seen: Detections, matches: Mapping[int, int], estimates: Mapping[int, Estimate]) -> list[int]:
        """The rows that should start targets."""
        settings, taken, rows = self._settings, list(matches.values()), []
        held = [(seen.boxes[row], seen.categories[row]) for row in taken]
        given = [each for number, each in estimates.items() if number not in self._lives and not each.lost]
        held += [(each.box, -1 if each.category is None else each.category) for each in given]
        for row, (box, score, kind) in enumerate(zip(seen.boxes, seen.scores, seen.categories, strict=True)):
            if row in taken or score < settings.least_score or self._shortfalls[row] > settings.starting_shortfall:
                continue
            if all(iou(box, other) < _SAME_OBJECT or (kind != own and min(kind, own) >= 0) for other, own in held):
                held.append((box, kind))
                rows.append(row)
        return rows

    def begin(self, number: int, row: int) -> float:
        """Give its first confidence."""
        self._lives[number] = Life(self._shortfalls[row])
        return min(max(1 - self._shortfalls[row], 0.0), 1 - self._settings.sure_shortfall)

    def is_followed(self, number: int) -> bool:
        return number not in self._ended and not self.is_dormant(number)

    def is_dormant(self, number: int) -> bool:
        life, settings = self._lives.get(number), self._settings
        return life is not None and life.misses > settings.patience and life.frames_unseen >= settings.absent_frames

    def reported(self, number: int, estimate: Estimate, frame: Box) -> Estimate:
        """It is lost, unless the detector has said enough for it."""
        life, settings = self._lives.get(number), self._settings
        if life is None:
            return estimate
        outside, sure = 1 - share_inside(estimate.box, frame), life.shortfall <= settings.sure_shortfall
        if life.misses:  # at the frame's edge, the likelier cause is that it has left
            shown = sure and life.hits > settings.patience >= life.misses and outside < 1e-6
        else:
            shown = (
                sure
                or life.streak >= settings.proven
                or (life.hits > 1 and life.shortfall <= settings.reported_shortfall)
            )
            shown = shown and not (outside > _UNREPORTED and life.frames_unseen)
        if shown and (estimate.confidence > _UNREPORTED or not life.frames_unseen):
            return replace(estimate, confidence=max(estimate.confidence, _UNREPORTED), lost=False)
        return replace(estimate, confidence=min(estimate.confidence, _UNREPORTED), lost=True)
