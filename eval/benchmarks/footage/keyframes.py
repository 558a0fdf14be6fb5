"""How well the frames between true boxes are filled in, and whether the errors are where confidence is low."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from sketchtrack.box import Box, overlap
from sketchtrack.eval.benchmarks.footage.frames import present_rows
from sketchtrack.eval.report.printout import Printout, decimals
from sketchtrack.eval.running.runner import Progress, counted
from sketchtrack.eval.trackers.spec import TrackerSpec, check_ours, multi_tracker
from sketchtrack.offline.annotate import annotate
from sketchtrack.offline.reading import Frames
from sketchtrack.protocols import Estimate
from sketchtrack.sequences.datasets.sequence import Sequence
from sketchtrack.sequences.sources.source import FrameImages

_BARS = (0.5, 0.7)  # overlaps; a box under the first is an error
_REVIEWED = 10  # a person looks at one box in this many

Keyframes = dict[int, Box]
Filler = Callable[[Frames, Keyframes], dict[int, Estimate]]


class _Until:
    """The first frames of a recording, so that nothing is tracked past the last keyframe."""

    def __init__(self, frames: Frames, length: int) -> None:
        self._frames, self._length = frames, length

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, number: int) -> np.ndarray:
        return self._frames[number]


def interpolated(frames: Frames, keyframes: Keyframes) -> dict[int, Estimate]:
    """Straight lines between the keyframes, as in CVAT. Confidence falls with the distance from the nearest."""
    known = np.array(list(keyframes))
    numbers = np.arange(known[0], known[-1] + 1)
    boxes = np.transpose([np.interp(numbers, known, side) for side in zip(*keyframes.values(), strict=True)])
    after = known.searchsorted(numbers).clip(1)
    distances = np.minimum(numbers - known[after - 1], known[after] - numbers)
    return {
        int(n): Estimate(Box(*box), 1 / (1 + d), False) for n, box, d in zip(numbers, boxes, distances, strict=True)
    }


def tracked_forwards(build: Callable[[], Any], frames: Frames, keyframes: Keyframes) -> dict[int, Estimate]:
    """One pass that is corrected on each keyframe."""
    tracker, first, estimates = build(), min(keyframes), {}
    target = tracker.add(frames[first], keyframes[first])
    for number in range(first + 1, len(frames)):
        estimates[number] = tracker.update(image := frames[number])[target]
        if number in keyframes:
            tracker.correct(target, image, keyframes[number])
    return estimates


def compare_fillers(
    specs: list[TrackerSpec], sequences: list[Sequence], every: int, forwards: bool, seed: int, progress: Progress
) -> Printout:
    """Each is given every `every`-th true box and the last, and is scored on the others."""
    fillers: dict[str, Filler] = {}
    for spec in specs:
        check_ours(spec, seed)
        fillers[f"{spec.label}, offline"] = partial(_offline, spec, seed)
        if forwards:
            fillers[f"{spec.label}, forwards"] = partial(tracked_forwards, partial(multi_tracker, spec, seed))
    fillers["linear"] = interpolated
    scored: dict[str, list[np.ndarray]] = {label: [] for label in fillers}
    for sequence in counted(sequences, "Filling", progress):
        for label, own in _fill(fillers, sequence, every).items():
            scored[label].append(own)
    rows = [{"method": label} | _figures(own) for label, own in scored.items()]
    return Printout.of(f"A true box on one frame in {every}, {len(sequences)} sequences", rows)


def _offline(spec: TrackerSpec, seed: int, frames: Frames, keyframes: Keyframes) -> dict[int, Estimate]:
    return annotate(frames, {1: keyframes}, seed, str(spec.name), **spec.options)[1]


def _fill(fillers: dict[str, Filler], sequence: Sequence, every: int) -> dict[str, np.ndarray]:
    """For each filler, the overlap and confidence of each scored frame."""
    rows = present_rows(sequence)
    given = np.union1d(rows[::every], rows[-1:])
    asked = np.setdiff1d(rows, given)
    if not len(asked):
        raise ValueError(f"{sequence.truth_file} has no box to score between its keyframes")
    keyframes = {sequence.first_frame + int(row): sequence.box(row) for row in given}
    scored = {}
    with sequence.open() as recording:
        frames = _Until(FrameImages(recording), max(keyframes) + 1)
        for label, fill in fillers.items():
            filled = fill(frames, keyframes)
            estimates = [filled[sequence.first_frame + row] for row in asked]
            overlaps = overlap([each.box for each in estimates], sequence.truth[asked])
            scored[label] = np.c_[overlaps, [each.confidence for each in estimates]]
    return scored


def _figures(sequences: list[np.ndarray]) -> dict[str, str]:
    """The shares over each bar are means over sequences. The least confident boxes are chosen among all."""
    shares = {f"overlap >= {bar}": np.mean([(own[:, 0] >= bar).mean() for own in sequences]) for bar in _BARS}
    overlaps, confidences = np.concatenate(sequences).T
    is_error = overlaps[np.argsort(confidences, kind="stable")] < _BARS[0]
    reviewed = is_error[: len(is_error) // _REVIEWED]
    shares["errors in the least confident tenth"] = reviewed.sum() / (is_error.sum() or np.nan)
    return {head: decimals(float(share)) for head, share in shares.items()}
