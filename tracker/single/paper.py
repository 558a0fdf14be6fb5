"""Sketch Metric Learning's trackers and their baselines: sample, score, learn.

docs/paper-trackers.md lists the choices that the paper leaves open.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from sketchtrack.box import Box, BoxLike, checked_box, finite_numbers
from sketchtrack.features.patches import PatchWindow, patch_image
from sketchtrack.frames import FrameFormat, Pixels
from sketchtrack.metric.centres import CENTRES
from sketchtrack.metric.learners import LEARNERS, Euclidean, create_learner
from sketchtrack.metric.pairs import learn_from_pairs
from sketchtrack.metric.sketch import check_sketch_length
from sketchtrack.metric.sketch_metric import SketchMetric
from sketchtrack.options import check_choice, check_integer, check_number
from sketchtrack.protocols import Estimate, Inspection


def ring(inner: float, outer: float, step: int = 1) -> np.ndarray:
    """The (n, 2) shifts on a lattice between two radii, both included. Nearest first, so a tie means least motion."""
    reach = int(outer // step)
    shifts = step * np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1).T.astype(float)
    radii = np.hypot(*shifts.T)
    order = np.argsort(radii, kind="stable")
    return shifts[order[(inner <= radii[order]) & (radii[order] <= outer)]]


POSITIVES, NEGATIVES, CANDIDATES = ring(0, 4), ring(8, 30), ring(0, 20, step=4)
REFINEMENTS = ring(0, 2.9)  # fills the lattice cell round the best candidate
_REACH = 20 + 2 + 30
_TARGET, _BACKGROUND = 0, 1
_LOST_BELOW = 0.3


@dataclass(frozen=True)
class PaperSettings:
    sketch_length: int = 20
    centres: str = "sketched"
    forgetting: float = 0.0  # the share of each centre's memory that a new sample of its class takes away
    cells: int = 12  # along each side of a patch
    positives: int = 16  # samples a frame
    negatives: int = 32

    def __post_init__(self) -> None:
        check_sketch_length(self.sketch_length)
        check_choice("centres", self.centres, CENTRES)
        check_number("forgetting", self.forgetting, 0, 0.5)
        check_integer("cells", self.cells, 2, 32)
        check_integer("positives", self.positives, 2, len(POSITIVES))
        check_integer("negatives", self.negatives, 1, len(NEGATIVES))


class PaperTracker:
    """Follows a box of fixed size by the learned distances of grey patches to a target and a background centre.

    With `against_centres` the metric learns from samples paired with the centres, as Sketch Metric Learning does;
    without, from random tuples of samples. With no `learner` it stays Euclidean.
    """

    def __init__(self, settings: PaperSettings, seed: int, learner: str | None, against_centres: bool) -> None:
        self.settings = settings
        self._seed, self._learner, self._against_centres = seed, learner, against_centres
        self._format: FrameFormat | None = None

    def init(self, frame: np.ndarray, box: BoxLike) -> None:
        frame_format = FrameFormat.of(frame)
        box = checked_box(box, frame_format.width, frame_format.height)
        self._format = frame_format
        self._random = np.random.default_rng(self._seed)
        self._metric: SketchMetric | None = None
        self._take(frame_format.read(frame), box)

    def update(self, frame: np.ndarray, hint: tuple[float, float] | None = None) -> Estimate:
        pixels = self._read(frame)
        origin = self._centre if hint is None else finite_numbers(hint, 2)
        if origin is None:
            raise ValueError(f"a hint is two finite numbers x, y, not {hint!r}")
        self._searched = self._centre if hint is None else np.clip(origin, 0, (pixels.width, pixels.height))
        window = PatchWindow(pixels, self._searched, self._size, _REACH)

        shift, _ = self._best(window, CANDIDATES)
        shift, patch = self._best(window, shift + REFINEMENTS)
        confidence = self._likeness(patch)
        self._centre = self._searched + shift
        self._learn(window, shift)
        return Estimate(Box.around(*self._centre, *self._size), confidence, confidence < _LOST_BELOW)

    def correct(self, frame: np.ndarray, box: BoxLike) -> None:
        pixels = self._read(frame)
        self._take(pixels, checked_box(box, pixels.width, pixels.height))

    def inspect(self) -> Inspection:
        if self._format is None:
            return Inspection()
        target, background = (patch_image(centre.vector) for centre in self._metric.centres)
        return Inspection(
            positives=self._boxes(self._centre + self._samples[: self.settings.positives]),
            negatives=self._boxes(self._centre + self._samples[self.settings.positives :]),
            candidates=self._boxes(self._searched + CANDIDATES),
            centres={"target": target, "background": background},
        )

    def _read(self, frame: np.ndarray) -> Pixels:
        if self._format is None:
            raise ValueError("call init(frame, box) first")
        return self._format.read(frame)

    def _take(self, pixels: Pixels, box: Box) -> None:
        self._centre = self._searched = np.array(box.centre)
        self._size = (box.w, box.h)
        self._learn(PatchWindow(pixels, self._centre, self._size, _REACH), np.zeros(2))

    def _best(self, window: PatchWindow, shifts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The shift, and its patch, that is nearest the target's centre and furthest from the background's."""
        patches = window.describe(shifts, self.settings.cells)
        margins = self._metric.margins(patches, _TARGET, _BACKGROUND)
        # A box may overhang the frame but not wander off: past the border there is nothing new to see.
        centres = self._searched + shifts
        inside = ((centres >= 0) & (centres <= (self._format.width, self._format.height))).all(1)
        best = np.where(inside, margins, -np.inf).argmax()
        return shifts[best], patches[best]

    def _likeness(self, patch: np.ndarray) -> float:
        """The correlation with the target's centre. Learned margins have no scale that holds from video to video."""
        centre = self._metric.centres[_TARGET].vector
        return min(max(float(patch @ centre) / max(float(np.linalg.norm(centre)), 1e-9), 0.0), 1.0)

    def _learn(self, window: PatchWindow, shift: np.ndarray) -> None:
        settings, random = self.settings, self._random
        self._samples = np.concatenate(
            (
                POSITIVES[random.choice(len(POSITIVES), settings.positives, replace=False)],
                NEGATIVES[random.choice(len(NEGATIVES), settings.negatives, replace=False)],
            )
        )
        order = random.permutation(len(self._samples))  # online rules favour what they saw last
        patches = window.describe(shift + self._samples[order], settings.cells)
        classes = np.where(order < settings.positives, _TARGET, _BACKGROUND)
        if self._metric is None:
            learner = (
                create_learner(self._learner, patches) if self._learner else Euclidean(patches.shape[1], np.float32)
            )
            self._metric = SketchMetric(
                learner, settings.sketch_length, settings.centres, settings.forgetting, self._seed
            )
        if self._against_centres:
            self._metric.learn(patches, classes)
        else:
            self._metric.sketch(patches, classes)
            if self._learner:
                learn_from_pairs(self._metric.learner, patches, classes, 2 * len(patches), random)

    def _boxes(self, centres: np.ndarray) -> np.ndarray:
        return np.hstack((centres - np.divide(self._size, 2), np.broadcast_to(self._size, centres.shape)))


def _preset(learner: str | None, against_centres: bool) -> tuple[Any, PaperSettings]:
    build = partial(PaperTracker, learner=learner, against_centres=against_centres)
    return build, PaperSettings(centres="sketched" if against_centres else "mean")


PAPER_PRESETS = {
    **{f"sml-{learner}": _preset(learner, True) for learner in LEARNERS},
    **{learner: _preset(learner, False) for learner in LEARNERS},
    "euclidean": _preset(None, False),
}
