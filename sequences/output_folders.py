"""Writing many files into a folder, so that it gets all of them or none."""

import os
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sketchtrack.sequences.outputs import check_outputs, locked


@contextmanager
def filling(folder: Path, names: Collection[str], inputs: Iterable[Path], force: bool) -> Iterator[Path]:
    """Give an empty draft folder, whose entries move into `folder` if the block succeeds.

    Args:
        folder: Made if need be, and gone again after a failure. Entries other than `names` are left alone.
        names: The files, and with a final slash the folders, that the result may have. Earlier ones are removed.
        inputs: Files that are never replaced, nor removed with a folder.
        force: Whether there may be earlier entries.
    """
    inputs = list(inputs)
    check_outputs([folder / name for name in names if not name.endswith("/")], inputs, force)
    for name in names:
        if name.endswith("/") and (folder / name).exists():
            _check_removable(folder / name, inputs, force)
    made = [place for place in (folder, *folder.parents) if not place.exists()]
    try:
        with (
            locked(folder / "sketchtrack"),
            tempfile.TemporaryDirectory(prefix=".unfinished-", dir=folder, ignore_cleanup_errors=True) as scratch,
        ):
            draft, earlier = Path(scratch, "new"), Path(scratch, "earlier")
            draft.mkdir()
            earlier.mkdir()
            yield draft
            moves = [(folder / name, earlier / name) for name in names if os.path.lexists(folder / name)]
            _move_all(moves + [(entry, folder / entry.name) for entry in draft.iterdir()])
    except BaseException as fault:
        if isinstance(fault, OSError) and fault.errno and ".unfinished-" in str(fault.filename or ".unfinished-"):
            fault.filename = str(folder)
        for place in made:
            with suppress(OSError):
                place.rmdir()
        raise


def _check_removable(folder: Path, inputs: list[Path], force: bool) -> None:
    resolved = folder.resolve()
    for path in inputs:
        if path.resolve().is_relative_to(resolved):
            raise ValueError(f"{path} is an input, and is never replaced; choose another output")
    if not force:
        raise ValueError(f"{folder} exists already; add --force to replace it")


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """Make every move or, after a failure or Ctrl-C, take back those that were made."""
    try:
        for old, new in moves:
            old.rename(new)
    except BaseException:
        for old, new in reversed(moves):
            if os.path.lexists(new) and not os.path.lexists(old):
                shutil.move(new, old)
        raise
