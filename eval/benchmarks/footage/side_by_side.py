"""Trackers for one target side by side: accuracy, speed, and whether they know when they are wrong."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import cv2
import numpy as np

from sketchtrack.box import Box, BoxLike, overlap
from sketchtrack.eval.benchmarks.footage.frames import images_of, other_scene, present_rows
from sketchtrack.eval.benchmarks.footage.honesty import Honesty, honesty_cells
from sketchtrack.eval.benchmarks.footage.recovery import Recovery, try_recovery
from sketchtrack.eval.report.printout import Printout, decimals
from sketchtrack.eval.running.following import Outcome, follow_one
from sketchtrack.eval.running.runner import Progress, counted
from sketchtrack.eval.running.runs import one_thread
from sketchtrack.eval.scoring.curves import Curves, frame_scores, pooled_curves
from sketchtrack.eval.trackers.adapters import OneTarget
from sketchtrack.eval.trackers.opencv import REPEATABLE
from sketchtrack.eval.trackers.spec import TrackerSpec, multi_tracker, warm_once
from sketchtrack.sequences.datasets.layouts import PLAIN
from sketchtrack.sequences.datasets.sequence import Sequence
from sketchtrack.sequences.synthetic.clips import plain_clip

PAIRED = "paired"  # the name of `default` beside a second box
_SECOND_SIDE, _SECOND_MARGIN = 24, 4  # pixels
_SIZES = {"480p": (854, 480), "1080p": (1920, 1080), "4K": (3840, 2160)}
_SIZE_FRAMES = 180


class Paired(OneTarget):
    """One target of a tracker for several, beside a small box in the farthest corner that has nothing to do with it."""

    def init(self, frame: np.ndarray, box: BoxLike) -> None:
        super().init(frame, box)
        size = np.array(frame.shape[1::-1])
        corner = np.where(Box(*box).centre < size / 2, size - _SECOND_SIDE - _SECOND_MARGIN, _SECOND_MARGIN)
        self.multi.add(frame, (*corner, _SECOND_SIDE, _SECOND_SIDE))


@dataclass
class Tally:
    """One tracker's passes. Accuracy is a mean over passes; the other figures pool their frames after the first."""

    curves: list[Curves] = field(default_factory=list)
    recoveries: list[Recovery] = field(default_factory=list)
    _frames: list[np.ndarray] = field(default_factory=list)

    def add(self, made: Outcome, truth: np.ndarray) -> None:
        """A frame without truth is left out of the accuracy, and is off target."""
        self.curves.append(pooled_curves([frame_scores(made.boxes, truth, PLAIN)], "skip"))
        overlaps = np.nan_to_num(overlap(made.boxes, truth))
        self._frames.append(np.c_[overlaps, made.confidences, made.lost, made.times][1:])

    @property
    def success_auc(self) -> float:
        return Curves.mean(self.curves).success_auc

    @property
    def milliseconds(self) -> np.ndarray:
        return 1000 * np.concatenate(self._frames)[:, 3]

    @property
    def answers(self) -> np.ndarray:
        """(3, frames): overlap, confidence and the lost flag."""
        return np.concatenate(self._frames).T[:3]

    @property
    def honesty(self) -> Honesty:
        return Honesty.of(*self.answers)


def compare_trackers(
    specs: list[TrackerSpec], sequences: list[Sequence], starts: int, seeds: range, cuts: bool, progress: Progress
) -> dict[str, Tally]:
    """By label. The trackers take turns on each sequence, so that a change in the machine's speed falls on all."""
    builders = [
        (spec.label, _builder(spec, seed))
        for spec in {spec.label: spec for spec in specs}.values()
        for seed in (seeds[:1] if spec.name in REPEATABLE else seeds)
    ]
    tallies = {label: Tally() for label, _ in builders}
    with one_thread():
        for index, sequence in enumerate(counted(sequences, "Tracking", progress)):
            rows, other = present_rows(sequence), other_scene(sequences, index)
            if len(rows) < 2:
                raise ValueError(f"{sequence.truth_file} has no second box to score")
            for label, build in builders:
                for start in np.unique(rows[np.arange(starts) * len(rows) // starts]).tolist():
                    images = images_of(sequence, range(start, sequence.length))
                    tallies[label].add(follow_one(build(), images, sequence.box(start)), sequence.truth[start:])
                if cuts and other and (recovery := try_recovery(build(), sequence, other)):
                    tallies[label].recoveries.append(recovery)
    return tallies


def comparison_printout(tallies: dict[str, Tally], peer: str) -> Printout:
    rows = []
    for label, tally in tallies.items():
        times, curves = tally.milliseconds, Curves.mean(tally.curves)
        row = {
            "tracker": label,
            "AUC": decimals(curves.success_auc),
            "precision": decimals(curves.precision_20px),
            "ms": decimals(times.mean(), 2),
            f"times {peer}": decimals(tallies[peer].milliseconds.mean() / times.mean(), 2),
            "p99 / mean": decimals(np.percentile(times, 99) / times.mean(), 2),
        }
        row |= honesty_cells(*tally.answers)
        for head, outcomes in zip(("cut: flagged", "found"), zip(*tally.recoveries, strict=True), strict=False):
            row[head] = f"{sum(outcomes)}/{len(outcomes)}"
        rows.append(row)
    return Printout.of("One thread, processor time in update()", rows)


def time_by_size(spec: TrackerSpec) -> Printout:
    """The time of an update on one drawn clip, enlarged."""
    build, clip = _builder(spec, 0), plain_clip(frames=_SIZE_FRAMES, size=_SIZES["480p"])
    means = {}
    with one_thread():
        for name, size in _SIZES.items():
            images = (cv2.resize(frame.image, size) for frame in clip.frames())
            made = follow_one(build(), images, Box(*clip.truth[0, 0] * size[1] / clip.height))
            means[name] = 1000 * made.seconds / made.updates
    rows = [[name, f"{ms:.2f}", f"{ms / means['480p']:.2f}"] for name, ms in means.items()]
    return Printout(f"{spec.label}, one thread", ["frame", "ms", "times 480p"], rows)


def _builder(spec: TrackerSpec, seed: int) -> "partial[Any]":
    """Checks the tracker and warms it up."""
    own = TrackerSpec("default", spec.options) if spec.name == PAIRED else spec
    own.check(seed)
    warm_once(own)
    return partial(Paired, partial(multi_tracker, own, seed)) if spec.name == PAIRED else partial(own.build, seed)
