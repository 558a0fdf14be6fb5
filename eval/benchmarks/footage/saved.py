"""A target is saved, and loaded on smaller frames with no box: is it found, and is another scene left alone?"""

import tempfile
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from sketchtrack.eval.benchmarks.footage.frames import images_of, other_scene
from sketchtrack.eval.benchmarks.footage.recovery import JUDGED, holds, is_found
from sketchtrack.eval.report.printout import Printout, decimals
from sketchtrack.eval.running.following import follow_one
from sketchtrack.eval.running.runner import Progress, counted
from sketchtrack.eval.trackers.spec import TrackerSpec, check_ours
from sketchtrack.presets import create, load
from sketchtrack.protocols import Estimate
from sketchtrack.sequences.datasets.sequence import Sequence

LEARNED, SHOWN = 60, 50  # frames
SCALE = 0.75


class Reloading(NamedTuple):
    found: bool
    frames_to_find: int  # if it is found
    claimed: bool | None  # on any frame of the other scene; None if there is no other


def try_reloading(spec: TrackerSpec, seed: int, sequence: Sequence, other: Sequence | None) -> Reloading | None:
    """None if the sequence is too short, or its target is absent when the find is judged."""
    later = range(sequence.start + LEARNED, min(sequence.start + LEARNED + SHOWN, sequence.length))
    if len(later) < JUDGED or not sequence.has_truth[later[-JUDGED:]].all():
        return None
    tracker = create(str(spec.name), seed, **spec.options)
    follow_one(tracker, images_of(sequence, range(sequence.start, later.start)), sequence.box(sequence.start))
    with tempfile.TemporaryDirectory() as scratch:
        tracker.save(file := Path(scratch, "target.npz"))
        own = _searched(file, sequence, later)
        foreign = _searched(file, other, range(other.length)[other.start :][:SHOWN]) if other else None
    held = holds(np.array([e.box for e in own]), np.array([e.lost for e in own]), SCALE * sequence.truth[later])
    return Reloading(
        is_found(held), int(held.argmax()) + 1, None if foreign is None else not all(each.lost for each in foreign)
    )


def compare_reloading(specs: list[TrackerSpec], sequences: list[Sequence], seed: int, progress: Progress) -> Printout:
    rows, notes = [], []
    for spec in specs:
        check_ours(spec, seed)
        tries = {
            sequence.name: outcome
            for index, sequence in enumerate(counted(sequences, spec.label, progress))
            if (outcome := try_reloading(spec, seed, sequence, other_scene(sequences, index)))
        }
        if not tries:
            raise ValueError(f"no sequence shows its target for {LEARNED + JUDGED} frames")
        found = {name: each.frames_to_find for name, each in tries.items() if each.found}
        claims = {name: each.claimed for name, each in tries.items() if each.claimed is not None}
        rows.append(
            {"tracker": spec.label, "found": _share(len(found), len(tries))}
            | {"median frames to find": decimals(float(np.median(list(found.values()) or np.nan)), 0)}
            | {"another scene claimed": _share(sum(claims.values()), len(claims))}
        )
        failures = {"did not find": tries.keys() - found.keys(), "claimed a scene for": filter(claims.get, claims)}
        notes += [f"{spec.label} {what} {text}." for what, own in failures.items() if (text := ", ".join(sorted(own)))]
    return Printout.of(f"Saved after {LEARNED} frames, loaded on the next {SHOWN} at {SCALE:.0%} size", rows, *notes)


def _searched(file: Path, sequence: Sequence, rows: range) -> list[Estimate]:
    tracker = load(file)
    smaller = (cv2.resize(i, None, fx=SCALE, fy=SCALE, interpolation=cv2.INTER_AREA) for i in images_of(sequence, rows))
    return [tracker.update(image) for image in smaller]


def _share(count: int, total: int) -> str:
    return f"{count}/{total} ({count / total:.0%})" if total else ""
