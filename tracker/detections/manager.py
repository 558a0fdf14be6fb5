"""The life cycle of targets that a detector starts: tentative, confirmed, missed, dormant, forgotten."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from sketchtrack.box import Box, carried, iou
from sketchtrack.detections.association import Associator
from sketchtrack.detections.checking import Detections
from sketchtrack.detections.history import History, PastFrame
from sketchtrack.detections.life import Life
from sketchtrack.engine.locator import FrameContext
from sketchtrack.engine.settings import Settings
from sketchtrack.engine.step import step
from sketchtrack.engine.target import Target
from sketchtrack.frames import Pixels
from sketchtrack.motion import Clock
from sketchtrack.protocols import Estimate
from sketchtrack.scene.scene import Scene

Start = Callable[[Pixels, Box, list[Box]], tuple[int, Target] | None]


class DetectionManager:
    def __init__(self, settings: Settings) -> None:
        self._engine_settings, self._settings = settings, settings.detection
        self._lives: dict[int, Life] = {}
        self._dormant: dict[int, Life] = {}
        self._history = History(self._settings.most_delay, self._settings.kept_bytes)
        self._associator, self._frames = Associator(settings.association), 0
        self._runs_late = True  # until a detector shows that it does not
        self._usual_score, self._scores_seen = 0.0, 0
        self.in_use = False

    def target(self, number: int) -> Target | None:
        return self._lives[number].target if number in self._lives else None

    def release(self, number: int) -> None:
        """From now on, no detector ends this target."""
        self._lives.pop(number, None)
        self._associator.forget(number)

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
        self._frames += 1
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
        whole = Box(0, 0, frame.pixels.width, frame.pixels.height)
        return {number: self._reported(number, estimates[number], whole) for number in sorted(estimates)}

    def _apply(
        self, frame: FrameContext, targets: dict[int, Target], seen: Detections, past: list[PastFrame], start: Start
    ) -> None:
        settings, then, shortfalls = self._settings, past[0], self._shortfalls(seen.scores)
        pixels, when, fresh = then.pixels or frame.pixels, self._frames + 1 - len(past), {}
        places = {number: then.boxes.get(number, target.estimate.box) for number, target in targets.items()}
        known = targets | {number: life.target for number, life in self._dormant.items()}
        # A person's target may be something that the detector never sees, so it stays put while it is held.
        fixed = {n: places[n] for n, target in targets.items() if n not in self._lives and not target.estimate.lost}
        matches = self._associator.match(pixels, when, known, places, fixed, seen.boxes)
        same_place = self._engine_settings.association.same_place
        for number, index in matches.items():
            if number in self._dormant:
                self._lives[number] = self._dormant.pop(number)
            if number in places and iou(places[number], seen.boxes[index]) >= same_place:
                box = carried(seen.boxes[index], places[number], targets[number].estimate.box)
                gains = settings.gain, settings.weak_gain
                gain = np.interp(shortfalls[index], (0, settings.starting_shortfall), gains)
                targets[number].adjust(frame.pixels, box, float(gain))
            else:
                fresh[number] = known[number]
                fresh[number].correct(pixels, seen.boxes[index], [], settings.learning_rate)
        spare = [
            index
            for index, (box, score) in enumerate(zip(seen.boxes, seen.scores, strict=True))
            if index not in matches.values()
            and score >= settings.least_score
            and shortfalls[index] <= settings.starting_shortfall
            and all(iou(box, seen.boxes[taken]) < settings.duplicate for taken in matches.values())
        ]
        self._count({number: shortfalls[index] for number, index in matches.items()}, past[-1].boxes)
        for index in spare:
            box, others = seen.boxes[index], [seen.boxes[taken] for taken in matches.values()]
            if all(iou(box, other) < settings.duplicate for other in others) and (
                started := start(pixels, box, [*places.values(), *others])
            ):
                number, fresh[number] = started[0], started[1]
                self._lives[number], matches[number] = Life(started[1], settings, shortfalls[index]), index
        self._associator.note(pixels, when, fixed | {number: seen.boxes[index] for number, index in matches.items()})
        if then.pixels is not None and len(past) > 1:
            self._catch_up(fresh, past)
        past[-1].boxes.update({number: (targets | fresh)[number].estimate.box for number in matches})

    def _count(self, shortfalls: dict[int, float], boxes: dict[int, Box]) -> None:
        """Note a hit or a miss for each target of the detector's, and take those that end out of `boxes`."""
        for number, life in list(self._lives.items()):
            if number in shortfalls:
                life.hit(shortfalls[number])
                continue
            life.miss()
            if life.over:
                del self._lives[number], boxes[number]
                if life.hits > 1:
                    self._dormant[number] = life

    def _shortfalls(self, scores: list[float]) -> list[float]:
        """From the mean of the better half of each run's scores, which weak false detections do not drag down."""
        for score in scores[: (len(scores) + 1) // 2]:
            self._scores_seen += 1
            self._usual_score += max(self._settings.usual_rate, 1 / self._scores_seen) * (score - self._usual_score)
        return [(self._usual_score - score) / max(self._usual_score, 1.0) for score in scores]

    def _catch_up(self, targets: dict[int, Target], past: list[PastFrame]) -> None:
        assert past[0].pixels is not None
        scene, settings = Scene(past[0].pixels, self._engine_settings.scene), self._engine_settings.occlusion
        past[0].boxes.update({number: target.estimate.box for number, target in targets.items()})
        for clock, boxes, pixels in past[1:]:
            if pixels is not None:
                estimates = step(targets, FrameContext(scene.advance(pixels), scene, clock), {}, settings)
                boxes.update({number: estimate.box for number, estimate in estimates.items()})

    def _reported(self, number: int, estimate: Estimate, frame: Box) -> Estimate:
        if number not in self._lives or self._lives[number].reported(frame):
            return estimate
        return replace(
            estimate, confidence=min(estimate.confidence, self._engine_settings.confidence.lost_below), lost=True
        )
