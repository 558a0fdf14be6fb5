"""Sketch Metric Learning's trackers and their baselines: sample, score, learn.

docs/paper-trackers.md lists the choices that the paper leaves open.
"""

from dataclasses import dataclass
from functools import partial
from os import PathLike
from typing import Any

import numpy as np

from sketchtrack.box import Box, BoxLike, checked_box
from sketchtrack.clock import Clock, Point, checked_hint
from sketchtrack.features.patches import PatchWindow, patch_image
from sketchtrack.frames import FrameFormat, Pixels
from sketchtrack.metric.online.centres import CENTRES
from sketchtrack.metric.online.learners import LEARNERS, Euclidean, create_learner
from sketchtrack.metric.online.sketch import check_sketch_length
from sketchtrack.metric.online.sketch_metric import SketchMetric
from sketchtrack.metric.pairs import learn_from_pairs
from sketchtrack.options import check_choice, check_integer, check_number
from sketchtrack.papers.velocity import Velocity
from sketchtrack.protocols import ENGINE_NAMES, Estimate, Inspection


def ring(inner: float, outer: float, step: int = 1) -> np.ndarray:
    """The (n, 2) shifts on a lattice between two radii, both included. Nearest first, so a tie means least motion."""
    reach = int(outer // step)
    shifts = step * np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1).T.astype(float)
    radii = np.hypot(*shifts.T)
    order = np.argsort(radii, kind="stable")
    return shifts[order[(inner <= radii[order]) & (radii[order] <= outer)]]


POSITIVES, NEGATIVES, CANDIDATES = ring(0, 4), ring(8, 30), ring(0, 20, step=4)
REFINEMENTS = ring(0, 2.9)  # fills the lattice cell round the best candidate
_NO_SHIFT = np.zeros(2)
_REACH = 20 + 2 + 30  # the furthest candidate, refinement and negative, end to end
_TARGET, _BACKGROUND = 0, 1
_LOST_BELOW = 0.2


@dataclass(frozen=True)
class SmlSettings:
    sketch_length: int = 20
    centres: str = "sketched"
    forgetting: float = 0.0  # the share of each centre's memory that a new sample of its class takes away
    cells: int = 6  # along each side of a patch
    positives: int = 4  # samples a frame
    negatives: int = 12

    def __post_init__(self) -> None:
        check_sketch_length(self.sketch_length)
        check_choice("centres", self.centres, CENTRES)
        check_number("forgetting", self.forgetting, 0, 0.5)
        check_integer("cells", self.cells, 2, 16)
        check_integer("positives", self.positives, 2, len(POSITIVES))
        check_integer("negatives", self.negatives, 1, len(NEGATIVES))


class SmlTracker:
    """Follows a box of fixed size by the learned distances of grey patches to a target and a background centre.

    With `against_centres` the metric learns from samples paired with the centres, as Sketch Metric Learning does;
    without, from random tuples of samples. With no `learner` it stays Euclidean.
    """

    _centre: np.ndarray
    _size: tuple[float, float]
    _given_view: np.ndarray  # the patch in the last box that a person gave

    def __init__(self, settings: SmlSettings, seed: int, learner: str | None, against_centres: bool) -> None:
        self.settings = settings
        self._seed, self._learner, self._against_centres = seed, learner, against_centres
        self._format: FrameFormat | None = None

    def init(self, frame: np.ndarray, box: BoxLike) -> None:
        frame_format = FrameFormat.of(frame)
        box = checked_box(box, frame_format.width, frame_format.height)
        settings = self.settings
        self._format, self._clock = frame_format, Clock().started()
        self._random = np.random.default_rng(self._seed)
        window = self._move_to(frame_format.read(frame), box)
        self._first_view = self._given_view
        patches, classes = self._sample(window, _NO_SHIFT)
        learner = create_learner(self._learner, patches) if self._learner else Euclidean(patches.shape[1], np.float32)
        self._metric = SketchMetric(learner, settings.sketch_length, settings.centres, settings.forgetting, self._seed)
        self._learn(patches, classes)

    def update(self, frame: np.ndarray, hint: Point | None = None, time: float | None = None) -> Estimate:
        pixels = self._read(frame)
        expected = self._centre if hint is None else checked_hint(hint)
        self._clock = self._clock.at(time)
        self._searched = self._within_frame(np.asarray(expected), pixels)
        window = PatchWindow(pixels, self._searched, self._size, _REACH)

        shift, _ = self._best(window, CANDIDATES, pixels)
        shift, patch = self._best(window, shift + REFINEMENTS, pixels)
        self._centre = self._searched + shift
        self._learn(*self._sample(window, shift))

        # The centres and the metric drift with the box, so only views that a person gave can tell that it has drifted.
        confidence = min(max(float(patch @ self._first_view), float(patch @ self._given_view), 0.0), 1.0)
        box = Box.around(self._centre[0], self._centre[1], *self._size)
        self._motion.observe(box.centre, self._clock.interval)  # only reported; the paper has no velocity
        return Estimate(box, confidence, confidence < _LOST_BELOW, self._motion.velocity)

    def save(self, path: str | PathLike[str]) -> None:
        raise ValueError(f"only {ENGINE_NAMES} can be saved")

    def correct(self, frame: np.ndarray, box: BoxLike) -> None:
        pixels = self._read(frame)
        window = self._move_to(pixels, checked_box(box, pixels.width, pixels.height))
        self._learn(*self._sample(window, _NO_SHIFT))

    def inspect(self) -> Inspection:
        if self._format is None:
            return Inspection()
        target, background = (patch_image(centre.vector) for centre in self._metric.centres)
        return Inspection(
            positives=self._boxes(self._centre + self._sampled[: self.settings.positives]),
            negatives=self._boxes(self._centre + self._sampled[self.settings.positives :]),
            candidates=self._boxes(self._searched + CANDIDATES),
            centres={"target": target, "background": background},
        )

    def _read(self, frame: np.ndarray) -> Pixels:
        if self._format is None:
            raise ValueError("call init(frame, box) first")
        return self._format.read(frame)

    def _move_to(self, pixels: Pixels, box: Box) -> PatchWindow:
        self._centre = self._searched = np.array(box.centre)
        self._size, self._motion = (box.w, box.h), Velocity(box.centre)
        window = PatchWindow(pixels, self._centre, self._size, _REACH)
        self._given_view = window.describe(_NO_SHIFT[None], self.settings.cells)[0]
        return window

    def _within_frame(self, centres: np.ndarray, pixels: Pixels) -> np.ndarray:
        """The nearest centres at which the box keeps a pixel, or all that it has, inside the frame."""
        overhang = np.divide(self._size, 2) - np.minimum(self._size, 1)
        return np.minimum(np.maximum(centres, -overhang), np.add((pixels.width, pixels.height), overhang))

    def _best(self, window: PatchWindow, shifts: np.ndarray, pixels: Pixels) -> tuple[np.ndarray, np.ndarray]:
        """The shift, and its patch, that is nearest the target's centre and furthest from the background's."""
        shifts = self._within_frame(self._searched + shifts, pixels) - self._searched
        patches = window.describe(shifts, self.settings.cells)
        best = self._metric.margins(patches, _TARGET, _BACKGROUND).argmax()
        return shifts[best], patches[best]

    def _sample(self, window: PatchWindow, shift: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Patches round the box at `shift` in the window, and their classes."""
        settings, random = self.settings, self._random
        positives = POSITIVES[random.choice(len(POSITIVES), settings.positives, replace=False)]
        negatives = NEGATIVES[random.choice(len(NEGATIVES), settings.negatives, replace=False)]
        self._sampled = np.concatenate((positives, negatives))
        order = random.permutation(len(self._sampled))  # online rules favour what they saw last
        classes = np.where(order < settings.positives, _TARGET, _BACKGROUND)
        return window.describe(shift + self._sampled[order], settings.cells), classes

    def _learn(self, patches: np.ndarray, classes: np.ndarray) -> None:
        if self._against_centres:
            self._metric.learn(patches, classes)
        else:
            self._metric.sketch(patches, classes)
            learn_from_pairs(self._metric.learner, patches, classes, 2 * len(patches), self._random)

    def _boxes(self, centres: np.ndarray) -> np.ndarray:
        return np.hstack((centres - np.divide(self._size, 2), np.broadcast_to(self._size, centres.shape)))


def _preset(learner: str | None, against_centres: bool) -> tuple[Any, SmlSettings]:
    build = partial(SmlTracker, learner=learner, against_centres=against_centres)
    return build, SmlSettings(centres="sketched" if against_centres else "mean")


PAPER_PRESETS = {
    **{f"sml-{learner}": _preset(learner, True) for learner in LEARNERS},
    **{learner: _preset(learner, False) for learner in LEARNERS},
    "euclidean": _preset(None, False),
}
