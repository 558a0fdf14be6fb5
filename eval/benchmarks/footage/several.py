"""Trackers side by side on MOTChallenge sequences, where each identity's box is given once."""

from collections.abc import Callable, Iterable
from itertools import islice, product

import cv2
import numpy as np

from sketchtrack.box import overlap
from sketchtrack.eval.benchmarks.footage.honesty import honesty_cells
from sketchtrack.eval.report.printout import Printout, decimals
from sketchtrack.eval.running.following import follow_several
from sketchtrack.eval.running.runner import Progress, counted
from sketchtrack.eval.running.runs import one_thread
from sketchtrack.eval.running.subjects import MotSequence
from sketchtrack.eval.scoring.identities import identity_measures, true_boxes
from sketchtrack.eval.trackers.spec import TrackerSpec, check_multi, multi_tracker, warm_once
from sketchtrack.sequences.sources.source import Frame


def dimmed(frame: Frame) -> Frame:
    """An 8-bit frame at about a fifth of its brightness, under light that swells, sweeps and jumps, with noise."""
    number, image = frame.number, frame.image
    swell = (0.25 + 0.15 * np.sin(2 * np.pi * number / 50)) * (0.6 if number // 30 % 2 else 1)
    sweep = 1 + 0.5 * np.sin(2 * np.pi * (np.arange(image.shape[1]) / image.shape[1] - number / 80))
    gain = (swell * sweep).astype(np.float32).reshape(-1, *[1] * (image.ndim - 2))
    noise = np.random.default_rng(number).standard_normal(image.shape, np.float32)
    return frame._replace(image=(image * gain + 3 * noise).clip(0, 255).round().astype(np.uint8))


LIGHTS: dict[str, Callable[[Frame], Frame]] = {"clean": lambda frame: frame, "dimmed": dimmed}


def compare_on_mot(
    specs: list[TrackerSpec], sequences: list[MotSequence], light: str, seeds: int, progress: Progress
) -> Printout:
    """Speed is given against the last tracker. OpenCV's run once, whatever `seeds` is."""
    for spec in specs:
        check_multi(spec, 0)
        warm_once(spec)
    runs: dict[tuple[str, str], list[dict[str, float]]] = {}
    answers: dict[str, list[np.ndarray]] = {spec.label: [] for spec in specs}
    with one_thread():
        for sequence, spec in counted(list(product(sequences, specs)), f"Tracking, {light}", progress):
            own = range(1 if spec.is_opencv else seeds)
            made = [_run(spec, seed, sequence, LIGHTS[light]) for seed in own]
            runs[spec.label, sequence.name] = [figures for figures, _ in made]
            answers[spec.label] += [boxes for _, boxes in made]

    def mean(spec: TrackerSpec, name: str, among: Iterable[MotSequence] = sequences) -> float:
        return float(np.mean([run.get(name, np.nan) for sequence in among for run in runs[spec.label, sequence.name]]))

    rows = []
    for spec in specs:
        held = np.mean([[run["held"] for run in runs[spec.label, sequence.name]] for sequence in sequences], axis=0)
        rows.append(
            {"tracker": spec.label}
            | {sequence.name: decimals(mean(spec, "held", [sequence])) for sequence in sequences}
            | {"held": decimals(held.mean()), "its range over seeds": f"{held.min():.3f}-{held.max():.3f}"}
            | {head: decimals(mean(spec, head.lower())) for head in ("HOTA", "IDF1", "MOTA")}
            | {"switches": decimals(len(sequences) * mean(spec, "id_switches"), 0)}
            | honesty_cells(*np.concatenate(answers[spec.label]).T)
            | {"ms a frame": decimals(mean(spec, "ms"), 1)}
            | {f"times {specs[-1].label}": decimals(mean(specs[-1], "ms") / mean(spec, "ms"), 1)}
        )
    return Printout.of(light, rows)


def _run(
    spec: TrackerSpec, seed: int, sequence: MotSequence, light: Callable[[Frame], Frame]
) -> tuple[dict[str, float], np.ndarray]:
    """Its figures, and each box's overlap, confidence and lost flag."""
    with sequence.open() as recording:
        frames = map(light, islice(recording.frames(), sequence.length))
        try:
            made = follow_several(multi_tracker(spec, seed), frames, sequence.targets)
        except cv2.error as fault:
            raise ValueError(f"{spec.label} failed on {sequence.name}: {str(fault).strip()}") from None
    if not len(made.boxes):
        raise ValueError(f"{sequence.name} has no true box after an identity's hand-over, so nothing can be scored")
    truth = true_boxes(made, sequence.targets)
    answers = np.c_[np.nan_to_num(overlap(made.boxes, truth)), made.confidences, made.lost]
    return identity_measures(made, truth) | {"ms": 1000 * made.seconds / made.updates}, answers
