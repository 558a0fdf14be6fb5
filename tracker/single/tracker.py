"""The default tracker: propose densely, judge with the sketches and the learned metric, learn."""

import math
from typing import NamedTuple

import numpy as np

from sketchtrack.box import BoxLike, checked_box, finite_numbers
from sketchtrack.frames import FrameFormat, Pixels
from sketchtrack.protocols import Estimate, Inspection
from sketchtrack.single.lens import Lens, View
from sketchtrack.single.memory import Memory
from sketchtrack.single.pose import Pose
from sketchtrack.single.proposal import Proposer, propose
from sketchtrack.single.search import Sweep
from sketchtrack.single.settings import Settings
from sketchtrack.single.shape import Shaper

_TARGET_SHARE = 9 / 40
_RATE = 0.02
_JUDGE_SAY = 0.1
_TRUSTED, _DOUBTED, _LOST, _FOUND, _LEAD = 1.0, 0.5, -1.3, 1.5, 2.0
_EMA = 0.5
LMIX, LW, LOSTLR, LOSTPOSE, TILES, SEARCH, SMIX = 0.0, 0.3, 1.0, 0, 2, 1, 0.0


class Sighting(NamedTuple):
    view: View
    shift: np.ndarray
    rivals: np.ndarray
    pose: Pose
    evidence: float


class SketchTracker:
    def __init__(self, settings: Settings, seed: int) -> None:
        self.settings, self._seed = settings, seed
        self._format: FrameFormat | None = None

    def init(self, frame: np.ndarray, box: BoxLike) -> None:
        frame_format = FrameFormat.of(frame)
        pose = Pose.of(checked_box(box, frame_format.width, frame_format.height))
        pixels, settings = frame_format.read(frame), self.settings
        self._format = frame_format
        self._lens = Lens(pixels, pose, settings.window_cells, _TARGET_SHARE * settings.window_cells)
        view = self._lens.view(pixels, pose)
        self._proposer = Proposer(self._lens, view)
        self._memory = Memory(self._lens, view, self._proposer.filter.weights, settings, self._seed)
        self._start_at(pixels, pose)

    def update(self, frame: np.ndarray, hint: tuple[float, float] | None = None) -> Estimate:
        pixels = self._read(frame)
        expected = (self._pose.x, self._pose.y) if hint is None else finite_numbers(hint, 2)
        if expected is None:
            raise ValueError(f"a hint is two finite numbers x, y, not {hint!r}")
        self._frames += 1

        sighting = self._follow(pixels, _within(self._pose.at(*expected), pixels))
        self._belief += _EMA * (sighting.evidence - self._belief)
        if SEARCH and self.settings.long_term and min(self._belief, sighting.evidence) < _DOUBTED:
            found = self._search(pixels)
            if found.evidence > max(_FOUND, sighting.evidence + _LEAD):
                sighting, self._belief = found, min(found.evidence, _TRUSTED)
        self._pose = _within(sighting.pose, pixels)
        self._learn(sighting)
        return Estimate(self._pose.box, 1 / (1 + math.exp(-self._belief)), self._belief < _LOST)

    def correct(self, frame: np.ndarray, box: BoxLike) -> None:
        pixels = self._read(frame)
        pose = Pose.of(checked_box(box, pixels.width, pixels.height))
        view = self._lens.view(pixels, pose)
        self._proposer.learn(view, 0.0, 0.0, 0.5)
        self._memory.insist(view, self._proposer.filter.weights)
        self._start_at(pixels, pose)

    def inspect(self) -> Inspection:
        return Inspection()

    def _start_at(self, pixels: Pixels, pose: Pose) -> None:
        self._shaper = Shaper(self._lens, pixels, pose, self.settings.turn)
        self._pose = self._last_trusted = pose
        self._sweep: Sweep | None = None
        self._frames, self._belief = 0, 5.0

    def _follow(self, pixels: Pixels, expected: Pose) -> Sighting:
        memory, weights = self._memory, self._proposer.filter.weights
        view = self._lens.view(pixels, expected)
        peaks = self._proposer.propose(view, weights + LMIX * (memory.weights - weights) if LMIX else weights)
        margins = memory.judge.margins(memory.judge.describe(view.cells, peaks[:, :2]))
        best = int((peaks[:, 2] * (1 + _JUDGE_SAY * margins)).argmax())
        shift = peaks[best, :2]
        pose = self._lens.pose_at(view, *shift.tolist())
        if self._frames % self.settings.reshape_every == 0 and (LOSTPOSE or self._belief >= _LOST):
            pose, closeup = self._shaper.refine(pixels, view, pose, weights + LW * (memory.weights - weights))
        else:
            closeup = self._lens.closeups(pixels, [pose], view)[0]
        evidence = memory.evidence(view, shift, closeup, weights)
        self.cues = memory.last
        return Sighting(view, shift, peaks[:3, :2], pose, evidence)

    def _search(self, pixels: Pixels) -> Sighting:
        memory, weights = self._memory, self._proposer.filter.weights
        self._sweep = self._sweep or Sweep(self._lens, pixels, self._last_trusted)
        sightings = []
        for _ in range(TILES if self._belief < _LOST else 1):
            view = self._lens.view(pixels, self._sweep.next())
            peaks = propose(view, memory.weights, memory.colours, np.ones_like(self._proposer._prior), 3)
            margins = memory.judge.margins(memory.judge.describe(view.cells, peaks[:, :2]))
            shift = peaks[(peaks[:, 2] * (1 + _JUDGE_SAY * margins)).argmax(), :2]
            pose = self._lens.pose_at(view, *shift.tolist())
            evidence = memory.evidence(view, shift, self._lens.closeups(pixels, [pose], view)[0], weights)
            sightings.append(Sighting(view, shift, peaks[:, :2], pose, evidence))
        return max(sightings, key=lambda sighting: sighting.evidence)

    def _learn(self, sighting: Sighting) -> None:
        every = self.settings.learn_every
        trusted = min(self._belief, sighting.evidence) >= _TRUSTED
        if trusted:
            self._last_trusted, self._sweep = self._pose, None
        if self._frames % every == 0:
            rate = _RATE * every * (LOSTLR if self._belief < _LOST else 1)
            if rate:
                self._proposer.learn(sighting.view, *sighting.shift.tolist(), rate)
        if trusted and self._frames % (2 * every) == 1:
            self._memory.admit(sighting.view, sighting.shift, sighting.rivals, self._proposer.filter.weights)

    def _read(self, frame: np.ndarray) -> Pixels:
        if self._format is None:
            raise ValueError("call init(frame, box) first")
        return self._format.read(frame)


def _within(pose: Pose, pixels: Pixels) -> Pose:
    return pose.at(min(max(pose.x, 0.0), pixels.width), min(max(pose.y, 0.0), pixels.height))
