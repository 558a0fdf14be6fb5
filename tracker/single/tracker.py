"""The default tracker: propose densely, judge with the sketches and the learned metric, learn."""

import numpy as np

from sketchtrack.box import BoxLike, checked_box, finite_numbers
from sketchtrack.frames import FrameFormat, Pixels
from sketchtrack.protocols import Estimate, Inspection
from sketchtrack.single.belief import Belief
from sketchtrack.single.inspection import inspection
from sketchtrack.single.lens import Lens, View
from sketchtrack.single.lookout import Lookout
from sketchtrack.single.memory import Memory, Sighting
from sketchtrack.single.pose import Pose
from sketchtrack.single.proposal import Proposer
from sketchtrack.single.settings import Settings
from sketchtrack.single.shape import Shaper

_RATE = 0.03  # the share of the short-term model that each frame replaces
_GONE_SLOWDOWN = 4  # it never stops learning, or a target that changes fast would be dropped for good
_CORRECTION_RATE = 0.5


class SketchTracker:
    def __init__(self, settings: Settings, seed: int) -> None:
        self.settings, self._seed = settings, seed
        self._format: FrameFormat | None = None
        self._sighting: Sighting | None = None

    def init(self, frame: np.ndarray, box: BoxLike) -> None:
        frame_format = FrameFormat.of(frame)
        pose = Pose.of(checked_box(box, frame_format.width, frame_format.height))
        pixels = frame_format.read(frame)
        self._format = frame_format
        self._lens = Lens(pixels, pose, self.settings.window_cells)
        view = self._lens.view(pixels, pose)
        self._proposer = Proposer(self._lens, view)
        self._memory = Memory(self._lens, view, self._proposer.weights, self.settings, self._seed)
        self._start_at(pixels, view)

    def _start_at(self, pixels: Pixels, view: View) -> None:
        """Take up from a view centred on a box that a person gave."""
        self._pose, self._frames, self._belief, self._sighting = view.pose, 0, Belief(), None
        outline = self._proposer.colours.outline(view.colours, np.zeros(2))
        self._shaper = Shaper(self._lens, pixels, view.pose, outline, self.settings.turn)
        self._lookout = Lookout(self._lens, self._memory, pixels, view.pose, self.settings.burst_looks)

    def update(self, frame: np.ndarray, hint: tuple[float, float] | None = None) -> Estimate:
        pixels = self._read(frame)
        expected = (self._pose.x, self._pose.y) if hint is None else finite_numbers(hint, 2)
        if expected is None:
            raise ValueError(f"a hint is two finite numbers x, y, not {hint!r}")
        self._frames += 1

        sighting = self._follow(pixels, self._pose.at(*expected).within(pixels.width, pixels.height))
        self._belief.observe(sighting.evidence)
        if self.settings.long_term:
            sighting = self._lookout.watch(pixels, sighting, self._belief)
        self._pose = sighting.pose.within(pixels.width, pixels.height)
        self._learn(sighting)
        self._sighting = sighting
        return Estimate(self._pose.box, self._belief.confidence, self._belief.lost)

    def correct(self, frame: np.ndarray, box: BoxLike) -> None:
        pixels = self._read(frame)
        view = self._lens.view(pixels, Pose.of(checked_box(box, pixels.width, pixels.height)))
        self._proposer.learn(view, np.zeros(2), _CORRECTION_RATE)
        self._memory.insist(view, _CORRECTION_RATE)
        self._start_at(pixels, view)

    def inspect(self) -> Inspection:
        return inspection(self._lens, self._sighting, self._memory.judge) if self._sighting else Inspection()

    def _follow(self, pixels: Pixels, expected: Pose) -> Sighting:
        """Propose places near where the target is expected, choose one, fit the box, and weigh the evidence."""
        lens, proposer, memory = self._lens, self._proposer, self._memory
        view = lens.view(pixels, expected)
        candidates = proposer.propose(view)
        shift = memory.judge.choose(view, candidates)
        pose = lens.pose_at(view, shift)
        if self._frames % self.settings.reshape_every == 0 and not self._belief.gone:
            pose, closeup = self._shaper.refine(pixels, view, pose, memory.weights_to_fit())
            pose = self._shaper.fit_outline(pose, proposer.colours.outline(view.colours, shift))
        else:
            closeup = lens.closeups(pixels, [pose], view)[0]
        return Sighting(view, candidates[:, :2], shift, pose, memory.weigh(view, shift, closeup))

    def _learn(self, sighting: Sighting) -> None:
        belief, every, remember_all = self._belief, self.settings.learn_every, not self.settings.long_term
        if belief.held or remember_all:
            self._memory.hold(sighting.evidence)
        if self._frames % (every * _GONE_SLOWDOWN if belief.gone else every) == 0:
            self._proposer.learn(sighting.view, sighting.shift, _RATE * every)
        # On other frames than the short-term model, to keep the frame time even.
        if self._frames % (2 * every) == 1 and (belief.trusted or remember_all):
            self._memory.admit(sighting)

    def _read(self, frame: np.ndarray) -> Pixels:
        if self._format is None:
            raise ValueError("call init(frame, box) first")
        return self._format.read(frame)
