"""A tracker's saved targets, with what a track file knows of them besides: their ids and labels.

The file is the tracker's own, so `sketchtrack.load` opens it. The rest is one more array in it, holding JSON.
"""

import json
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sketchtrack.engine.archive import read_targets
from sketchtrack.engine.engine import Engine
from sketchtrack.engine.settings import DEFAULT
from sketchtrack.npz import read_npz
from sketchtrack.options import changed_options, check_integer
from sketchtrack.sequences.outputs import replacing
from sketchtrack.sequences.tracks.targets import Targets

_MEMBER = "track_notes"


class TargetNotes(NamedTuple):
    """What is saved beside the targets."""

    settings: dict[str, Any]  # tracker, seed and options, for the sidecar
    labels: dict[int, str]
    frame: int  # the last that was tracked
    rows_digest: str  # of that frame's rows


def can_save(targets: Targets) -> bool:
    """Whether their tracker is of a kind that `save_targets` takes."""
    return isinstance(targets.tracker, Engine)


def save_targets(path: Path, targets: Targets, notes: TargetNotes) -> None:
    """Replace the file in one step."""
    own_ids = {target: targets.own_ids[target] for target in sorted(targets.ids)}
    content = json.dumps({**notes._asdict(), "own_ids": own_ids, "last_id": targets.last_id})
    with replacing(path) as draft:
        targets.tracker.save(draft)
        with zipfile.ZipFile(draft, "a") as archive, archive.open(f"{_MEMBER}.npy", "w") as member:
            np.save(member, np.frombuffer(content.encode(), np.uint8))


def load_targets(path: Path, threads: int = 1) -> tuple[Targets, TargetNotes]:
    """Also of a file that a program saved from Python, for one target or many, which keep the tracker's own ids."""
    archive = read_targets(path)
    tracker, stored = Engine.restored(archive, threads), read_npz(path).get(_MEMBER)
    if stored is None:
        usual = changed_options(DEFAULT, DEFAULT).items()
        options = dict(pair for pair in changed_options(archive.settings, DEFAULT).items() if pair not in usual)
        notes = TargetNotes({"tracker": "default", "seed": archive.seed, "options": options}, {}, 0, "")
        return Targets(tracker, {own: own for own in tracker.targets}, archive.last_id), notes
    try:
        content = json.loads(stored.tobytes())
        own_ids = {int(target): own for target, own in content["own_ids"].items()}
        if sorted(own_ids.values()) != sorted(tracker.targets):
            raise ValueError("their ids are not the tracker's")
        check_integer("frame", content["frame"], 0)
        settings = {name: content["settings"][name] for name in ("tracker", "seed", "options")}
        labels = {int(target): str(label) for target, label in content["labels"].items()}
        notes = TargetNotes(settings, labels, content["frame"], content["rows_digest"])
        return Targets(tracker, own_ids, int(content["last_id"])), notes
    except (AttributeError, KeyError, TypeError, ValueError) as fault:
        raise ValueError(f"{path} holds damaged targets: {fault}") from None
