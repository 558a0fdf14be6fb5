"""What a run keeps of its tracker: the targets that the user asked to save, and a resume file."""

import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from sketchtrack.limits import MAX_TARGETS
from sketchtrack.sequences.outputs import replacing
from sketchtrack.sequences.tracks.saved_targets import TargetNotes, save_targets
from sketchtrack.sequences.tracks.targets import Targets

_MARK = b"sketchtrack resume file"  # as the archive's comment. Saved targets are alike in all else.


def checkpoint_path(tracks: Path) -> Path:
    """Where an unfinished run keeps what its tracker has learned."""
    return tracks.with_suffix(".resume.npz")


def is_checkpoint(path: Path) -> bool:
    """Whether a run wrote this file for itself, so that a run may replace or delete it."""
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return archive.comment == _MARK
    return False


def save_checkpoint(path: Path, targets: Targets, notes: TargetNotes) -> None:
    with replacing(path) as draft:
        save_targets(draft, targets, notes)
        with zipfile.ZipFile(draft, "a") as archive:
            archive.comment = _MARK


class EndedTargets:
    """What had been learned of the targets that reached their last frame, kept to be saved with the rest."""

    def __init__(self) -> None:
        self._states: dict[int, tuple[int, Any]] = {}  # by id, the tracker's own id and its saved target

    def keep(self, targets: Targets, target: int) -> None:
        """Call it before the target is removed."""
        own, engine = targets.own_ids[target], _engine(targets)
        self._states[target] = own, engine.archive(False).targets[own]

    def along_with(self, targets: Targets) -> Targets:
        """A tracker to save, with the present targets and as many of the latest ended ones as the limit allows."""
        ended = [(target, *state) for target, state in self._states.items() if target not in targets.ids]
        ended = ended[::-1][: MAX_TARGETS - len(targets.ids)]
        if not ended:
            return targets
        engine = _engine(targets)
        archive = engine.archive(False)
        states = archive.targets | {own: state for _, own, state in ended}
        own_ids = {target: targets.own_ids[target] for target in targets.ids} | {each[0]: each[1] for each in ended}
        return Targets(engine.restored(archive._replace(targets=states)), own_ids, targets.last_id)


def _engine(targets: Targets) -> Any:
    return targets.tracker  # an `Engine`, as `can_save` has shown
