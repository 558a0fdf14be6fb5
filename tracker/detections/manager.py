"""The life cycle of targets that a detector starts: tentative, confirmed, missed, dormant, forgotten."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sketchtrack.box import Box, iou, overlap
from sketchtrack.assignment import assign
from sketchtrack.detections.history import History, PastFrame
from sketchtrack.engine.settings import Settings
from sketchtrack.engine.step import step
from sketchtrack.engine.locator import FrameContext
from sketchtrack.engine.target import Target
from sketchtrack.frames import Pixels
from sketchtrack.limits import MAX_BOX_FRAMES, MAX_DETECTIONS, MIN_BOX_SIDE
from sketchtrack.motion import Clock, checked_time
from sketchtrack.pose import Pose
from sketchtrack.protocols import Estimate
from sketchtrack.scene.scene import Scene

Start = Callable[[Pixels, Box, list[Box]], tuple[int, Target] | None]


class Detections(NamedTuple):
    boxes: list[Box]
    scores: list[float]
    time: float | None  # of the frame that they were seen on, if that is an earlier one


def checked_detections(detections: ArrayLike, time: float | None, pixels: Pixels, clock: Clock) -> Detections:
    """Those that can be tracked, best first. Detectors do give empty boxes and boxes off the frame, which are dropped."""
    try:
        rows = np.asarray(detections, float)
    except (TypeError, ValueError):
        rows = np.full(1, np.nan)
    rows = rows if rows.size else np.empty((0, 5))
    if rows.ndim != 2 or rows.shape[1] != 5 or not np.isfinite(rows).all():
        raise ValueError(f"detections are rows of five finite numbers x, y, w, h, score, not {detections!r:.200}")
    if len(rows) > MAX_DETECTIONS:
        raise ValueError(f"{len(rows)} detections on one frame are past the limit of {MAX_DETECTIONS}")
    if (rows[:, 2:4] < 0).any():
        raise ValueError(f"detection {rows[(rows[:, 2:4] < 0).any(1)][0].tolist()} has a negative width or height")
    if time is not None and (time := checked_time("detections_time", time)) > clock.now:
        raise ValueError(f"detections_time {time!r} is later than the frame's time, {clock.now!r}")
    corners, sides, size = rows[:, :2], rows[:, 2:4], (pixels.width, pixels.height)
    usable = (sides >= MIN_BOX_SIDE) & (sides <= MAX_BOX_FRAMES * max(size)) & (corners < size) & (corners + sides > 0)
    kept = sorted(rows[usable.all(1)].tolist(), key=lambda row: -row[4])
    return Detections([Box(*row[:4]) for row in kept], [row[4] for row in kept], None if time == clock.now else time)


@dataclass
class Life:
    target: Target
    reported: bool  # or else it counts as lost
    score: float  # of its last detection
    hits: int = 1
    misses: int = 0  # runs of the detector since the last hit
    frames_unseen: int = 0


class DetectionManager:
    def __init__(self, settings: Settings) -> None:
        self._engine_settings, self._settings = settings, settings.detection
        self._lives: dict[int, Life] = {}
        self._dormant: dict[int, Life] = {}
        self._history = History(self._settings.most_delay, self._settings.kept_bytes)
        self._runs_late = True  # until a detector shows that it does not
        self.in_use = False

    def target(self, number: int) -> Target | None:
        return self._lives[number].target if number in self._lives else None

    def release(self, number: int) -> None:
        """From now on, no detector ends this target."""
        self._lives.pop(number, None)

    def check_delay(self, seen: Detections | None) -> None:
        if seen is not None and seen.time is not None:
            self._history.check(seen.time)

    def note(self, clock: Clock, estimates: dict[int, Estimate]) -> None:
        """In place of `update`, while no detector is in use."""
        self._history.add(clock, {number: estimate.box for number, estimate in estimates.items()}, None)

    def update(
        self,
        frame: FrameContext,
        targets: dict[int, Target],
        estimates: dict[int, Estimate],
        seen: Detections | None,
        start: Start,
    ) -> dict[int, Estimate]:
        """The estimates of a frame, with targets corrected, started and ended."""
        for life in (*self._lives.values(), *self._dormant.values()):
            life.frames_unseen += 1
        self._dormant = {
            n: life for n, life in self._dormant.items() if life.frames_unseen <= self._settings.dormant_frames
        }
        if seen is not None:
            self.in_use, self._runs_late = True, seen.time is not None
        boxes = {number: target.estimate.box for number, target in targets.items()}
        self._history.add(frame.clock, boxes, frame.pixels if self._runs_late else None)
        if seen is not None:
            past = (
                self._history.since(seen.time)
                if seen.time is not None
                else [PastFrame(frame.clock, boxes, frame.pixels)]
            )
            self._apply(frame, dict(targets), seen, past, start)
            kept = {n: estimate for n, estimate in estimates.items() if n not in targets}
            followed = {n: target for n, target in targets.items() if n in boxes} | {
                n: life.target for n, life in self._lives.items()
            }
            estimates = kept | {n: target.estimate for n, target in followed.items()}
        return {number: self._reported(number, estimates[number]) for number in sorted(estimates)}

    def _apply(
        self, frame: FrameContext, targets: dict[int, Target], seen: Detections, past: list[PastFrame], start: Start
    ) -> None:
        settings, then = self._settings, past[0]
        places = {number: then.boxes.get(number, target.estimate.box) for number, target in targets.items()}
        matches = self._match_by_overlap(then.pixels, targets, places, seen)
        for number, index in matches.items():
            targets[number].adjust(
                frame.pixels, _carried(seen.boxes[index], places[number], targets[number].estimate.box)
            )
        spare = [
            index
            for index, (box, score) in enumerate(zip(seen.boxes, seen.scores, strict=True))
            if index not in matches.values()
            and score >= settings.least_score
            and all(iou(box, seen.boxes[taken]) < settings.duplicate for taken in matches.values())
        ]
        away = {
            n: target
            for n, target in targets.items()
            if n not in matches and (n in self._lives or target.estimate.lost)
        }
        away |= {number: life.target for number, life in self._dormant.items()}
        pixels, fresh = then.pixels or frame.pixels, {}
        for number, index in self._match_by_appearance(pixels, away, seen, spare).items():
            if number in self._dormant:
                self._lives[number] = self._dormant.pop(number)
            away[number].correct(pixels, seen.boxes[index], [], settings.learning_rate)
            fresh[number], matches[number] = away[number], index
            spare.remove(index)
        self._count({number: seen.scores[index] for number, index in matches.items()}, past[-1].boxes)
        for index in spare:
            box, others = seen.boxes[index], [seen.boxes[taken] for taken in matches.values()]
            if all(iou(box, other) < settings.duplicate for other in others) and (
                started := start(pixels, box, [*places.values(), *others])
            ):
                number, fresh[number] = started[0], started[1]
                self._lives[number], matches[number] = (
                    Life(started[1], seen.scores[index] >= settings.sure_score, seen.scores[index]),
                    index,
                )
        if then.pixels is not None and len(past) > 1:
            self._catch_up(fresh, past)
        past[-1].boxes.update({number: (targets | fresh)[number].estimate.box for number in matches})

    def _match_by_overlap(
        self, pixels: Pixels | None, targets: dict[int, Target], places: dict[int, Box], seen: Detections
    ) -> dict[int, int]:
        """Each box is already where motion and the filter have taken it. The sketches decide only between rivals."""
        settings, numbers = self._settings, list(targets)
        overlaps = overlap(np.reshape(list(places.values()), (-1, 1, 4)), np.reshape(seen.boxes, (1, -1, 4)))
        possible = overlaps >= settings.least_overlap
        worth = overlaps * possible
        if pixels is not None:
            for row, column in np.argwhere(possible & ((possible.sum(0) > 1) | (possible.sum(1, keepdims=True) > 1))):
                evidence = targets[numbers[row]].appearance.judge(pixels, Pose.of(seen.boxes[column]))
                worth[row, column] = max(worth[row, column] + settings.identity_weight * evidence.margin, 1e-3)
        return {numbers[row]: column for row, column in assign(worth)}

    def _match_by_appearance(
        self, pixels: Pixels, away: dict[int, Target], seen: Detections, spare: list[int]
    ) -> dict[int, int]:
        settings, numbers = self._settings, list(away)
        worth = np.zeros((len(away), len(spare)))
        for row, (number, target) in enumerate(away.items()):
            life = self._lives.get(number) or self._dormant.get(number)
            reach = settings.return_reach[0] + settings.return_reach[1] * life.frames_unseen if life else math.inf
            last = target.redetector.last_held
            for column, index in enumerate(spare):
                pose = Pose.of(seen.boxes[index])
                if min(last.distance(pose), target.pose.distance(pose)) < reach and 0.5 < pose.size / last.size < 2:
                    worth[row, column] = (
                        target.appearance.look(pixels, pose, [], near=True).evidence.log_odds
                        - settings.return_log_odds
                    )
        return {numbers[row]: spare[column] for row, column in assign(worth)}

    def _count(self, scores: dict[int, float], boxes: dict[int, Box]) -> None:
        """Note a hit or a miss for each target of the detector's, and take those that end out of `boxes`."""
        settings = self._settings
        for number, life in list(self._lives.items()):
            if number in scores:
                life.score = scores[number]
                life.hits, life.misses, life.frames_unseen, life.reported = life.hits + 1, 0, 0, True
                continue
            life.misses += 1
            if life.misses >= settings.patience and life.frames_unseen >= settings.patience_frames:
                life.reported = False
            if life.hits == 1 or (not life.reported and life.frames_unseen >= settings.absent_frames):
                del self._lives[number], boxes[number]
                if life.hits > 1:
                    self._dormant[number] = life

    def _catch_up(self, targets: dict[int, Target], past: list[PastFrame]) -> None:
        assert past[0].pixels is not None
        scene, settings = Scene(past[0].pixels, self._engine_settings.scene), self._engine_settings.occlusion
        past[0].boxes.update({number: target.estimate.box for number, target in targets.items()})
        for clock, boxes, pixels in past[1:]:
            if pixels is not None:
                estimates = step(targets, FrameContext(scene.advance(pixels), scene, clock), {}, settings)
                boxes.update({number: estimate.box for number, estimate in estimates.items()})

    def _reported(self, number: int, estimate: Estimate) -> Estimate:
        if number not in self._lives or self._lives[number].reported:
            return estimate
        return replace(
            estimate, confidence=min(estimate.confidence, self._engine_settings.confidence.lost_below), lost=True
        )


def _carried(detected: Box, then: Box, now: Box) -> Box:
    """A box of an earlier frame, moved and scaled as its target has been since."""
    wider, taller = now.w / then.w, now.h / then.h
    return Box(
        now.x + (detected.x - then.x) * wider,
        now.y + (detected.y - then.y) * taller,
        detected.w * wider,
        detected.h * taller,
    )
