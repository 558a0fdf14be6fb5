"""The engine behind `create` and `create_multi`: its targets' life cycle, from a box, a detection or a file."""

from collections.abc import Mapping, Sequence
from os import PathLike

import numpy as np
from numpy.typing import ArrayLike

from sketchtrack.box import Box
from sketchtrack.clock import Point
from sketchtrack.detections.checking import Detections, checked_detections
from sketchtrack.detections.history import History, PastFrame
from sketchtrack.detections.lives import Lives
from sketchtrack.engine.archive import Archive, write_targets
from sketchtrack.engine.phases import ANGLE, CATEGORY, CONFIDENCE, DETECTION, LOST, VX, VY
from sketchtrack.engine.settings import Settings
from sketchtrack.engine.step import Stepper, load_step
from sketchtrack.engine.target import DORMANT, SAVED
from sketchtrack.engine.track import TargetModel
from sketchtrack.frames import FrameFormat, Pixels
from sketchtrack.limits import MAX_TARGETS
from sketchtrack.protocols import Estimate
from sketchtrack.scoring.network import shipped_table
from sketchtrack.track_manager import TrackManager


def estimate_of(row: list[float]) -> Estimate:
    """From a row of a step's results."""
    category = None if row[CATEGORY] < 0 else int(row[CATEGORY])
    return Estimate(Box(*row[:4]), row[CONFIDENCE], bool(row[LOST]), (row[VX], row[VY]), row[ANGLE], category)


class Engine(TrackManager[TargetModel]):
    def __init__(self, settings: Settings, seed: int, threads: int = 1, weights: dict | None = None) -> None:
        """`weights` take the place of those that were shipped, for a fit."""
        super().__init__()
        load_step()
        self.settings, self._seed, self._threads, self._weights = settings, seed, threads, weights or shipped_table()
        self._stepper: Stepper | None = None
        self._lives, self._history = Lives(settings.detection), History(settings.detection.most_delay)
        self.settled: Sequence[Box] = ()  # other objects on the next frame, whose boxes a caller knows
        self._dormant: dict[int, TargetModel] = {}

    @classmethod
    def restored(cls, archive: Archive, threads: int = 1, weights: dict | None = None) -> "Engine":
        engine = cls(archive.settings, archive.seed, threads, weights)
        engine._targets, engine._last_id = dict(archive.targets), archive.last_id
        return engine

    @property
    def tracks(self) -> dict[int, TargetModel]:
        """Dormant ones too."""
        return self._targets | self._dormant

    def update(
        self,
        frame: np.ndarray,
        hints: Mapping[int, Point] | None = None,
        time: float | None = None,
        detections: ArrayLike | None = None,
        detections_time: float | None = None,
    ) -> dict[int, Estimate]:
        """Find every target in the next frame. See `MultiTracker.update`."""
        frame_format, pixels, checked_hints, clock = self._checked(frame, hints, time)
        seen = None if detections is None else checked_detections(detections, detections_time, pixels, clock)
        self._history.check(seen)
        self._adopt(frame_format, pixels)
        self._clock = clock
        return self._step(frame, pixels, checked_hints, seen)

    def remove(self, target: int) -> None:
        """Stop following a target."""
        super().remove(target)
        self._lives.release(target)

    def save(self, path: str | PathLike[str]) -> None:
        """Write what has been learned of each target. See `MultiTracker.save`."""
        write_targets(path, self.archive(False))

    def archive(self, single: bool) -> Archive:
        return Archive(single, self.settings, self._seed, self._last_id, dict(self._targets))

    def _step(
        self, frame: np.ndarray, pixels: Pixels, hints: dict[int, Point], seen: Detections | None = None
    ) -> dict[int, Estimate]:
        assert self._stepper is not None
        for number, hint in hints.items():
            target = self._targets[number].target
            target.hinted, (target.expected.x, target.expected.y) = True, hint
        tracks, rows = self.tracks, None
        if seen is not None:
            seen = self._history.brought_forward(seen, PastFrame(self._clock, {}, pixels), self._follow)
            rows = self._lives.rows_of(seen)
        results = self._stepper.step(list(tracks.values()), pixels, self._clock, rows, self.settled).tolist()
        estimates = dict(zip(tracks, map(estimate_of, results), strict=True))
        if seen is not None or self._lives:
            matches = {
                number: int(row[DETECTION]) for number, row in zip(tracks, results, strict=True) if row[DETECTION] >= 0
            }
            estimates = self._apply_detections(pixels, seen, matches, estimates)
        self._history.add(self._clock, estimates, pixels, seen)
        return estimates

    def _apply_detections(
        self, pixels: Pixels, seen: Detections | None, matches: dict[int, int], estimates: dict[int, Estimate]
    ) -> dict[int, Estimate]:
        """Start a target for each detection that none has taken, and end those that the detector has lost."""
        tracks, lives = self.tracks, self._lives
        lives.observe(seen is not None, matches)
        if seen is not None:
            for row in lives.spare(seen, matches, estimates)[: max(MAX_TARGETS - len(tracks), 0)]:
                self._last_id, box, category = self._last_id + 1, seen.boxes[row], seen.categories[row]
                track = tracks[self._last_id] = self._start(self._last_id, None, pixels, box)
                track.target.category, track.target.since_detection, track.target.given_view = category, 0, -1
                confidence = lives.begin(self._last_id, row)
                estimates[self._last_id] = Estimate(box, confidence, False, category=None if category < 0 else category)
        self._targets = {number: tracks[number] for number in sorted(tracks) if lives.is_followed(number)}
        self._dormant = {number: track for number, track in tracks.items() if lives.is_dormant(number)}
        for track in self._dormant.values():
            track.target.state = DORMANT
        whole = Box(0, 0, pixels.width, pixels.height)
        return {number: lives.reported(number, estimates[number], whole) for number in self._targets}

    def _follow(self, boxes: list[Box], frames: list[PastFrame]) -> list[Box]:
        """Where boxes on the first of some frames are on the last."""
        first, *later = [(frame.pixels, frame.clock) for frame in frames if frame.pixels is not None]
        stepper = Stepper(first[0], self.settings, self._weights, self._threads)
        tracks = [stepper.new_track(first[0], box, [], self._seed) for box in boxes]
        for pixels, clock in later:
            boxes = [Box(*row[:4]) for row in stepper.step(tracks, pixels, clock).tolist()]
        return boxes

    def _start(self, target: int, frame: np.ndarray | None, pixels: Pixels, box: Box) -> TargetModel:
        assert self._stepper is not None
        return self._stepper.new_track(pixels, box, list(self._targets.values()), self._seed + target - 1)

    def _correct(self, target: int, frame: np.ndarray, pixels: Pixels, box: Box) -> None:
        assert self._stepper is not None
        track, others = self._targets[target], [track for number, track in self._targets.items() if number != target]
        self._stepper.place(track, pixels, box, others, self.settings.learning.given_rate)
        self._lives.release(target)  # a person has taken it over
        track.target.since_detection = -1

    def _adopt(self, frame_format: FrameFormat, pixels: Pixels) -> None:
        if frame_format is not self._format or self._stepper is None:
            self._stepper = Stepper(pixels, self.settings, self._weights, self._threads)
            for track in self._targets.values():
                if track.target.state == SAVED:
                    self._stepper.expect_anywhere(track, pixels)
        super()._adopt(frame_format, pixels)
