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
from sketchtrack.single.search import Search
from sketchtrack.single.settings import Settings
from sketchtrack.single.shape import Shaper

_TARGET_SHARE = 9 / 40
_RATE = 0.02
_JUDGE_SAY = 0.1
_TRUSTED, _DOUBTED, _LOST, _FOUND, _LEAD = 0.5, 0.0, -1.0, 0.3, 2.0
_EMA = 0.5
LMIX, LW, LOSTLR, LOSTPOSE, TILES, SEARCH, SMIX = 0.0, 0.3, 0.25, 1, 2, 1, 0.5
FAR, SCOUT, ABOVE, BLR = 0.5, 12, 0.5, 1.0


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
        self._start_at(pixels, view)

    def update(self, frame: np.ndarray, hint: tuple[float, float] | None = None) -> Estimate:
        pixels = self._read(frame)
        expected = (self._pose.x, self._pose.y) if hint is None else finite_numbers(hint, 2)
        if expected is None:
            raise ValueError(f"a hint is two finite numbers x, y, not {hint!r}")
        self._frames += 1

        sighting = self._follow(pixels, _within(self._pose.at(*expected), pixels))
        self._belief += _EMA * (sighting.evidence - self._belief)
        if SEARCH and self.settings.long_term and max(self._belief, sighting.evidence) < _DOUBTED:
            self._doubted += 1
            looks = self._frames % 2 + (self._belief < _LOST)
            for _ in range(looks):
                found = self._look(pixels, self._search.next(pixels, self._memory.colours))
                far = max(self._search.last_trusted.distance(found.pose) / (1 + 0.2 * self._doubted), 1)
                if found.evidence - FAR * math.log(far) > max(_FOUND, sighting.evidence + _LEAD, self._rival + ABOVE):
                    sighting, self._belief = found, min(found.evidence, _TRUSTED)
                    break
        elif SCOUT and self._frames % SCOUT == 3 and self._belief > _TRUSTED:
            self._scout.last_trusted = sighting.pose
            other = self._look(pixels, self._scout.next_tile(pixels), sighting.pose)
            self._rival = max(self._rival - 0.05, min(other.evidence, self._belief - 1.5))
            if other.evidence > -3:
                self._memory.judge.reject(other.view, other.shift)
        self._pose = _within(sighting.pose, pixels)
        self._learn(sighting)
        return Estimate(self._pose.box, 1 / (1 + math.exp(-self._belief)), self._belief < _LOST)

    def correct(self, frame: np.ndarray, box: BoxLike) -> None:
        pixels = self._read(frame)
        pose = Pose.of(checked_box(box, pixels.width, pixels.height))
        view = self._lens.view(pixels, pose)
        self._proposer.learn(view, 0.0, 0.0, 0.5)
        self._memory.insist(view, self._proposer.filter.weights)
        self._start_at(pixels, view)

    def inspect(self) -> Inspection:
        return Inspection()

    def _start_at(self, pixels: Pixels, view: View) -> None:
        pose = view.pose
        _, outline = self._proposer.colours.outline(view.colours, 0.0, 0.0)
        self._shaper = Shaper(self._lens, pixels, pose, outline, self.settings.turn)
        self._pose = pose
        self._search, self._scout = Search(self._lens, pose), Search(self._lens, pose)
        self._rival, self._doubted = -5.0, 0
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
            pose = self._shaper.fit_outline(pose, *self._proposer.colours.outline(view.colours, *shift.tolist()))
        else:
            closeup = self._lens.closeups(pixels, [pose], view)[0]
        evidence = memory.evidence(view, shift, closeup, weights)
        self.cues = [*memory.last[:-1], np.delete(peaks[:, 2], best).max(initial=0), self._proposer.colours.compare(view.colours, *shift.tolist())[1], 1]
        return Sighting(view, shift, peaks[:3, :2], pose, evidence)

    def _look(self, pixels: Pixels, where: Pose, avoid: Pose | None = None) -> Sighting:
        memory, weights = self._memory, self._proposer.filter.weights
        view = self._lens.view(pixels, where)
        peaks = propose(view, memory.weights + SMIX * (weights - memory.weights), memory.colours, np.ones_like(self._proposer._prior), 3)
        scores = peaks[:, 2] * (1 + _JUDGE_SAY * memory.judge.margins(memory.judge.describe(view.cells, peaks[:, :2])))
        if avoid:
            scores[[avoid.distance(self._lens.pose_at(view, x, y)) < 1 for x, y, _ in peaks.tolist()]] = -1
        shift = peaks[scores.argmax(), :2]
        pose = self._lens.pose_at(view, *shift.tolist())
        evidence = memory.evidence(view, shift, self._lens.closeups(pixels, [pose], view)[0], weights)
        return Sighting(view, shift, peaks[:, :2], pose, evidence if scores.max() >= 0 else -10.0)

    def _learn(self, sighting: Sighting) -> None:
        every = self.settings.learn_every
        trusted = min(self._belief, sighting.evidence) >= _TRUSTED
        if trusted:
            self._search, self._doubted = Search(self._lens, self._pose), 0
        if self._frames % (every if self._belief >= _LOST else round(every / LOSTLR)) == 0:
            self._proposer.learn(sighting.view, *sighting.shift.tolist(), _RATE * every)
        if trusted and self._frames % (2 * every) == 1:
            self._memory.admit(sighting.view, sighting.shift, sighting.rivals, self._proposer.filter.weights)

    def _read(self, frame: np.ndarray) -> Pixels:
        if self._format is None:
            raise ValueError("call init(frame, box) first")
        return self._format.read(frame)


def _within(pose: Pose, pixels: Pixels) -> Pose:
    return pose.at(min(max(pose.x, 0.0), pixels.width), min(max(pose.y, 0.0), pixels.height))
