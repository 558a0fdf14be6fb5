"""Writing many files into a folder: all of them or none, and never at the cost of a file that is not our own.

The folder keeps a record of what was written there, with a digest of each file. Only a file that still matches the
record is replaced or deleted.
"""

import hashlib
import json
import os
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

from sketchtrack.sequences.outputs import DRAFT_PREFIX, check_outputs, drafting, locked, write_atomically

RECORD_NAME = ".sketchtrack-written.json"

Digests = dict[str, list[str]]  # by path within the folder. A file has two only while it is being replaced.


@contextmanager
def filling(folder: Path, names: Collection[str], inputs: Iterable[Path], force: bool, kind: str) -> Iterator[Path]:
    """Give an empty draft folder, whose files take the place of the earlier result if the block succeeds.

    Args:
        folder: Made if need be, and gone again after a failure.
        names: The files, and with a final slash the folders, that the result may have, so that a clash is refused
            before the work. Whatever else is written is checked afterwards.
        inputs: Files that are never replaced or deleted.
        force: Whether there may be an earlier result.
        kind: What is written, such as `measurements`. Results of different kinds can share a folder.
    """
    inputs = list(inputs)
    made = [place for place in (folder, *folder.parents) if not place.exists()]
    check_outputs([folder / name for name in names if not name.endswith("/")], inputs, force=True)
    try:
        with locked(folder / "sketchtrack"), drafting(folder) as scratch:
            record = WrittenRecord(folder, kind)
            record.check([name for name in names if not name.endswith("/")], inputs)
            if not force and (record.intact or any((folder / name).exists() for name in names)):
                raise ValueError(f"{folder} exists already; add --force to replace it")
            (draft := scratch / "new").mkdir(parents=True)
            yield draft
            _swap(record, draft, scratch / "earlier", inputs)
    except BaseException as fault:
        if isinstance(fault, OSError) and fault.errno and DRAFT_PREFIX in str(fault.filename or DRAFT_PREFIX):
            fault.filename = str(folder)
        for place in made:
            with suppress(OSError):
                place.rmdir()
        raise


class WrittenRecord:
    """What one kind of result has put in a folder.

    Attributes:
        intact: The recorded files that are still as they were written.
        is_native: Whether the record was made in this folder, and did not come with files copied into it.
    """

    def __init__(self, folder: Path, kind: str) -> None:
        self.folder, self._kind, self._path = folder, kind, folder / RECORD_NAME
        self.intact: Digests = {}
        try:
            self._kinds = dict(json.loads(self._path.read_bytes()))
            entry = self._kinds.get(kind, {"folder": [], "files": {}})
            self.is_native = not set(entry["folder"]).isdisjoint(_marks(folder))
            self._listed = {name: list(digests) for name, digests in entry["files"].items()}
        except (OSError, ValueError, TypeError, KeyError, AttributeError):  # then nothing is known to be ours
            self._kinds, self._listed, self.is_native = {}, {}, False
        for name, digests in self._listed.items():
            is_inside = not PurePosixPath(name).is_absolute() and ".." not in PurePosixPath(name).parts
            if is_inside and (folder / name).is_file() and (digest := _digest(folder / name)) in digests:
                self.intact[name] = [digest]

    def check(self, names: Iterable[str], inputs: list[Path]) -> None:
        """Refuse to write these files if that would replace anything but our own."""
        taken = [name for name in names if os.path.lexists(self.folder / name)]
        check_outputs([self.folder / name for name in {*taken, *self.intact}], inputs, force=True)
        for name in taken:
            if name not in self.intact:
                why = "has changed since it was written" if name in self._listed else "is not on record as our own"
                raise ValueError(f"{self.folder / name} {why}, and would be lost; move it, or choose another --out")

    def save(self, files: Digests) -> None:
        self._kinds[self._kind] = {"folder": _marks(self.folder), "files": files}
        write_atomically(self._path, json.dumps(self._kinds) + "\n")


def _swap(record: WrittenRecord, draft: Path, earlier: Path, inputs: list[Path]) -> None:
    folder = record.folder
    paths = sorted(path for path in draft.rglob("*") if path.is_file())
    new = {path.relative_to(draft).as_posix(): [_digest(path)] for path in paths}
    record.check(new, inputs)
    old = {name: digests for name, digests in record.intact.items() if record.is_native or name in new}
    # Wherever a kill falls among the moves, every file that is there is on record.
    record.save({name: old.get(name, []) + new.get(name, []) for name in {*old, *new}})
    _move_all([(folder / name, earlier / name) for name in old] + [(draft / name, folder / name) for name in new])
    record.save(new)
    for place in sorted({place for name in old for place in PurePosixPath(name).parents[:-1]}, reverse=True):
        with suppress(OSError):
            (folder / place).rmdir()
    for made in draft.rglob("*"):  # only folders are left, and a format may call for an empty one
        (folder / made.relative_to(draft)).mkdir(parents=True, exist_ok=True)


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """Make every move or, after a failure or Ctrl-C, take back those that were made."""
    try:
        for old, new in moves:
            new.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(old, new)
    except BaseException:
        for old, new in reversed(moves):
            if os.path.lexists(new) and not os.path.lexists(old):
                shutil.move(new, old)
        raise


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def _marks(folder: Path) -> list[str]:
    """A renamed folder keeps the first, and one restored from a backup the second. Neither gives its path away."""
    facts = folder.stat().st_ino or folder.resolve(), folder.resolve()
    return [hashlib.sha256(os.fsencode(str(fact))).hexdigest()[:16] for fact in facts]
