"""The engine behind `create` and `create_multi`: its targets' life cycle, from a box, a detection or a file."""

from collections.abc import Mapping
from os import PathLike

import numpy as np
from numpy.typing import ArrayLike

from sketchtrack.box import Box
from sketchtrack.detections.checking import checked_detections
from sketchtrack.detections.manager import DetectionManager
from sketchtrack.engine.archive import Archive, write_targets
from sketchtrack.engine.confidence import Cues
from sketchtrack.engine.locator import FrameContext
from sketchtrack.engine.precompiling import precompile
from sketchtrack.engine.saved_target import SavedTarget
from sketchtrack.engine.settings import Settings
from sketchtrack.engine.step import step
from sketchtrack.engine.target import Target
from sketchtrack.engine.threads import ThreadMap
from sketchtrack.frames import FrameFormat, Pixels
from sketchtrack.limits import MAX_TARGETS
from sketchtrack.motion import Point
from sketchtrack.pose import Pose
from sketchtrack.protocols import Estimate
from sketchtrack.scene.scene import Scene
from sketchtrack.track_manager import TrackManager


class Engine(TrackManager[Target | SavedTarget]):
    def __init__(self, settings: Settings, seed: int, threads: int = 1) -> None:
        super().__init__()
        precompile()
        self.settings, self._seed, self._each = settings, seed, ThreadMap(threads)
        self._scene: Scene | None = None
        self._detections = DetectionManager(settings)

    @classmethod
    def restored(cls, archive: Archive, threads: int = 1) -> "Engine":
        engine = cls(archive.settings, archive.seed, threads)
        engine._targets, engine._last_id = dict(archive.targets), archive.last_id
        return engine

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
        self._detections.check_delay(seen)
        self._adopt(frame_format, pixels)
        self._clock = clock
        estimates = self._step(frame, pixels, checked_hints)
        if seen is not None or self._detections.in_use or not self._targets:
            context = self._context(pixels)
            estimates = self._detections.update(context, self._followed(), estimates, seen, self._start_detected)
            self._targets = {n: self._detections.target(n) or self._targets[n] for n in estimates}
        else:
            self._detections.note(clock, estimates)
        return estimates

    def remove(self, target: int) -> None:
        """Stop following a target."""
        super().remove(target)
        self._detections.release(target)

    def save(self, path: str | PathLike[str]) -> None:
        """Write what has been learned of each target. See `MultiTracker.save`."""
        write_targets(path, self.archive(False))

    def cues(self, target: int) -> Cues:
        """What a followed target's last confidence was made from."""
        return self._followed()[target].confidence.cues

    def archive(self, single: bool) -> Archive:
        size = (self._format.width, self._format.height) if self._format else (0, 0)
        saved = {
            number: state if isinstance(state, SavedTarget) else SavedTarget.of(state, size, self.settings)
            for number, state in self._targets.items()
        }
        return Archive(single, self.settings, self._seed, self._last_id, saved)

    def _step(self, frame: np.ndarray, pixels: Pixels, hints: dict[int, Point]) -> dict[int, Estimate]:
        assert self._scene is not None
        context, followed = FrameContext(self._scene.advance(pixels), self._scene, self._clock), self._followed()
        estimates = step(followed, context, hints, self.settings.occlusion, each=self._each)
        if len(followed) == len(self._targets):
            return estimates
        for number, state in self._targets.items():
            if isinstance(state, SavedTarget):
                held = [estimate.box for estimate in estimates.values() if not estimate.lost]
                if found := state.search(context.pixels, hints.get(number), held):
                    seed = self._seed + number - 1
                    state = self._targets[number] = Target(
                        context.pixels, found.pose, held, self.settings, seed, state.appearance
                    )
                    state.doubt(found.evidence)
                estimates[number] = state.estimate
        return {number: estimates[number] for number in self._targets}

    def _start(self, target: int, frame: np.ndarray, pixels: Pixels, box: Box) -> Target:
        others = [state.estimate.box for state in self._followed().values()]
        return Target(self._context(pixels).pixels, Pose.of(box), others, self.settings, self._seed + target - 1)

    def _start_detected(self, pixels: Pixels, box: Box, others: list[Box]) -> tuple[int, Target] | None:
        if len(others) >= MAX_TARGETS:
            return None
        self._last_id += 1
        return self._last_id, Target(pixels, Pose.of(box), others, self.settings, self._seed + self._last_id - 1)

    def _correct(self, target: int, frame: np.ndarray, pixels: Pixels, box: Box) -> None:
        state, pixels = self._targets[target], self._context(pixels).pixels
        others = [other.estimate.box for other in self._followed().values() if other is not state]
        if isinstance(state, SavedTarget):
            seed = self._seed + target - 1
            self._targets[target] = Target(pixels, Pose.of(box), others, self.settings, seed, state.appearance)
        else:
            state.correct(pixels, box, others)
        self._detections.release(target)  # a person has taken it over

    def _adopt(self, frame_format: FrameFormat, pixels: Pixels) -> None:
        if frame_format is not self._format or self._scene is None:
            self._scene = Scene(pixels, self.settings.scene)
        super()._adopt(frame_format, pixels)

    def _context(self, pixels: Pixels) -> FrameContext:
        assert self._scene is not None
        return FrameContext(self._scene.levelled(pixels), self._scene, self._clock)

    def _followed(self) -> dict[int, Target]:
        return {number: state for number, state in self._targets.items() if isinstance(state, Target)}
