"""Finished runs on disk, one file each, named for everything that decides the result."""

import hashlib
import io
import json
import zipfile
from pathlib import Path

import numpy as np

from sketchtrack.eval.running.protocols import Start
from sketchtrack.eval.running.runs import Outcome, Run
from sketchtrack.eval.trackers.spec import TrackerSpec
from sketchtrack.sequences.datasets.sequence import Sequence
from sketchtrack.sequences.outputs import write_atomically
from sketchtrack.sequences.sources.images import list_images
from sketchtrack.version import __version__

FORMAT = 1


def frames_stamp(sequence: Sequence) -> str:
    """Changes when a frame is added, removed or rewritten, without reading any."""
    files = list_images(sequence.source) if sequence.source.is_dir() else [sequence.source]
    stamps = [(file.name, (status := file.stat()).st_size, status.st_mtime_ns) for file in files]
    return _digest([sequence.name, sequence.first_frame, len(sequence.truth), stamps])


def keyed_run(tracker: TrackerSpec, code: str, seed: int, frames: str, start: Start) -> Run:
    """The protocol is no part of the key, so OPE and the first run of TRE are made once."""
    name = tracker.name if isinstance(tracker.name, str) else tracker.name.__qualname__
    key = _digest([FORMAT, __version__, name, tracker.options, code, seed, frames, start.row, start.box])
    return Run(tracker, code, seed, start, key)


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def save(self, run: Run, outcome: Outcome) -> None:
        facts = {"format": FORMAT, "version": __version__, "tracker": run.tracker.label, "seed": run.seed}
        facts |= {"seconds": outcome.seconds, "updates": outcome.updates, "notes": outcome.notes}
        content = io.BytesIO()
        np.savez(content, boxes=outcome.boxes, facts=json.dumps(facts))
        write_atomically(self.folder / f"{run.key}.npz", content.getvalue())

    def load(self, run: Run) -> Outcome | None:
        """None if the run has not been made, or its file is damaged."""
        try:
            with (self.folder / f"{run.key}.npz").open("rb") as file, np.load(file) as stored:
                facts = json.loads(str(stored["facts"]))
                return Outcome(stored["boxes"], facts["seconds"], facts["updates"], notes=facts["notes"])
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
            return None


def _digest(facts: list[object]) -> str:
    return hashlib.sha256(json.dumps(facts, sort_keys=True, default=_plain).encode()).hexdigest()[:32]


def _plain(value: object) -> object:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else repr(value)  # repr would abridge an array
