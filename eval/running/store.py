"""Finished runs on disk, one file each, named for everything that decides the result."""

import hashlib
import io
import json
import zipfile
from pathlib import Path

import numpy as np

from sketchtrack.eval.running.following import Outcome
from sketchtrack.eval.running.protocols import HandOvers, Initialisation
from sketchtrack.eval.running.runs import PlannedRun
from sketchtrack.eval.running.subjects import Subject
from sketchtrack.eval.trackers.spec import TrackerSpec
from sketchtrack.sequences.outputs import write_atomically
from sketchtrack.sequences.sources.images import list_images
from sketchtrack.version import __version__

FORMAT = 1
_ARRAYS = ("confidences", "lost", "times", "owners")  # beside `boxes`; a stored run need not have them


def frames_stamp(sequence: Subject) -> str:
    """Changes when a frame is added, removed or rewritten, without reading any."""
    files = list_images(sequence.source) if sequence.source.is_dir() else [sequence.source]
    stamps = [(file.name, (status := file.stat()).st_size, status.st_mtime_ns) for file in files]
    return _digest([sequence.name, sequence.first_frame, sequence.length, stamps])


def keyed_run(tracker: TrackerSpec, code: str, seed: int, frames: str, start: Initialisation | HandOvers) -> PlannedRun:
    """The protocol is no part of the key, so OPE and the first run of TRE are made once."""
    name = tracker.name if isinstance(tracker.name, str) else tracker.name.__qualname__
    if isinstance(start, HandOvers):
        given: object = [(identity, t.first_frame, t.truth, t.visibility) for identity, t in start.targets.items()]
    else:
        given = start.box
    key = _digest([FORMAT, __version__, name, tracker.options, code, seed, frames, start.row, given])
    return PlannedRun(tracker, code, seed, start, key)


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def save(self, run: PlannedRun, outcome: Outcome) -> None:
        facts = {"format": FORMAT, "version": __version__, "tracker": run.tracker.label, "seed": run.seed}
        facts |= {"seconds": outcome.seconds, "updates": outcome.updates, "notes": outcome.notes}
        content = io.BytesIO()
        arrays = {name: getattr(outcome, name) for name in _ARRAYS}
        np.savez(content, boxes=outcome.boxes, facts=json.dumps(facts), **arrays)
        write_atomically(self.folder / f"{run.key}.npz", content.getvalue())

    def load(self, run: PlannedRun) -> Outcome | None:
        """None if the run has not been made, or its file is damaged."""
        try:
            return read_run(self.folder / f"{run.key}.npz")
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
            return None


def read_run(path: Path) -> Outcome:
    with path.open("rb") as file, np.load(file) as stored:
        facts = json.loads(str(stored["facts"]))
        arrays = {name: stored[name] for name in _ARRAYS if name in stored}
        return Outcome(stored["boxes"], facts["seconds"], facts["updates"], notes=facts["notes"], **arrays)


def _digest(facts: list[object]) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True, default=_plain).encode()).hexdigest()[:32]


def _plain(value: object) -> object:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else repr(value)  # repr would abridge an array
