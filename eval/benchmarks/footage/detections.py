"""Tracking from a detector's boxes alone, scored as MOTChallenge scores it."""

import warnings
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from sketchtrack.box import overlap
from sketchtrack.eval.report.printout import Printout, decimals
from sketchtrack.eval.running.following import DetectionRun
from sketchtrack.eval.running.runner import Progress, counted
from sketchtrack.eval.running.runs import one_thread
from sketchtrack.eval.running.subjects import MotSequence
from sketchtrack.eval.scoring import identities
from sketchtrack.eval.scoring.identities import HELD_OVERLAP, LabelledBoxes
from sketchtrack.eval.trackers.spec import TrackerSpec, check_ours, multi_tracker, warm_once
from sketchtrack.sequences.datasets.mot import MotTruth, read_mot_truth
from sketchtrack.sequences.tracks.detections import read_detections

_HEADS = {"mota": ("MOTA", 3), "idf1": ("IDF1", 3), "hota": ("HOTA", 3), "id_switches": ("switches", 0)}
_HEADS |= {"ms": ("ms a frame", 1)}


def compare_on_detections(
    specs: list[TrackerSpec], sequences: list[MotSequence], file_name: str, every: int, seed: int, progress: Progress
) -> Printout:
    """The boxes in each sequence's det/`file_name` are given on one frame in `every`, from the first on."""
    if not identities.trackeval_metrics():
        raise ValueError(identities.INSTALL_ADVICE)
    for spec in specs:
        check_ours(spec, seed)
        warm_once(spec)
    files = _detection_files(sequences, file_name)
    scores: dict[str, dict[str, dict[str, float]]] = {spec.label: {} for spec in specs}
    with one_thread():
        for spec, sequence in counted(list(product(specs, files)), "Tracking", progress):
            scores[spec.label][sequence.name] = _figures(multi_tracker(spec, seed), sequence, files[sequence], every)
    rows = []
    for label, own in scores.items():
        means = {key: float(np.mean([each[key] for each in own.values()])) for key in _HEADS}
        rows += [
            {"tracker": label, "sequence": name} | {head: decimals(each[key], n) for key, (head, n) in _HEADS.items()}
            for name, each in [*own.items(), ("mean", means)]
        ]
    return Printout.of(f"det/{file_name} on one frame in {every}; lost targets are not reported", rows)


def without_distractors(found: LabelledBoxes, truth: MotTruth) -> LabelledBoxes:
    """As TrackEval does: boxes are matched to all of a frame's truth, and those on a distractor do not count."""
    kept = np.ones(len(found.frames), bool)
    for frame in np.unique(truth.frames[truth.is_distractor]):
        ours, true = np.flatnonzero(found.frames == frame), np.flatnonzero(truth.frames == frame)
        overlaps = overlap(found.boxes[ours, None], truth.boxes[true])
        overlaps[overlaps < HELD_OVERLAP] = 0
        rows, columns = linear_sum_assignment(overlaps, maximize=True)
        kept[ours[rows]] = ~(truth.is_distractor[true[columns]] & (overlaps[rows, columns] > 0))
    return LabelledBoxes(*(column[kept] for column in found))


def _detection_files(sequences: list[MotSequence], name: str) -> dict[MotSequence, Path]:
    files = {sequence: sequence.truth_file.parents[1] / "det" / name for sequence in sequences}
    lacking = [sequence.name for sequence, file in files.items() if not file.is_file()]
    if len(lacking) == len(files):
        raise ValueError(f"no sequence has detections such as {files[sequences[0]]}")
    if lacking:
        warnings.warn(f"left out {', '.join(lacking)}: no det/{name}", stacklevel=1)
    return {sequence: file for sequence, file in files.items() if file.is_file()}


def _figures(tracker: Any, sequence: MotSequence, file: Path, every: int) -> dict[str, float]:
    detected, nothing = read_detections(file), np.empty((0, 5))
    with sequence.open() as recording:
        given = {number: detected.get(number, nothing) for number in range(0, recording.length(), every)}
        made = DetectionRun(tracker, given).over(recording.frames())
    truth = read_mot_truth(sequence.truth_file)
    found = without_distractors(LabelledBoxes(made.owners[:, 0], made.owners[:, 1], made.boxes), truth)
    wanted = LabelledBoxes(*(column[truth.is_target] for column in (truth.frames, truth.identities, truth.boxes)))
    return identities.trackeval_measures(found, wanted) | {"ms": 1000 * made.seconds / made.updates}
