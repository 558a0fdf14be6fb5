"""Writing files without losing any: one writer at a time, in one step, with no draft left after a kill.

`output_folders` builds on this for results of many files.
"""

import os
import secrets
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sketchtrack.sequences.number_text import is_number

DRAFT_PREFIX = ".sketchtrack-draft-"

_SWEEP_SECONDS = 1.0  # so that a folder which gets thousands of files is not listed for each
_held: set[Path] = set()  # the lock files that this process holds
_swept: dict[Path, float] = {}


def is_pipe(path: Path) -> bool:
    """Whether the path is a pipe or a device, which is written to and never replaced."""
    return path.exists() and not path.is_file() and not path.is_dir()


@contextmanager
def locked(path: Path, reenter: bool = False) -> Iterator[None]:
    """Be the one writer of `path` for the block, or raise ValueError. Take it before reading what will be rewritten.

    Meanwhile `check_outputs`, `replacing` and all that is built on them refuse the path in other processes.
    The system frees the lock of a process that is killed.

    Args:
        path: The file, which need not exist. Its folder is made.
        reenter: Carry on if this process holds the lock already.
    """
    from filelock import FileLock, Timeout  # slow to load, and readers need none

    lock_file = _lock_file(path)
    if is_pipe(path) or (reenter and lock_file in _held):
        yield
        return
    lock = FileLock(lock_file, timeout=0, thread_local=False)
    try:
        lock_file.parent.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise ValueError(f"{path} is being written by another run; let it finish, or choose another output") from None
    except OSError as fault:
        fault.filename = str(path)
        raise
    _held.add(lock_file)
    try:
        _clear_abandoned_drafts(lock_file.parent)
        yield
    finally:
        _held.discard(lock_file)
        with suppress(OSError):  # Windows refuses. filelock notices a file that went while it was being locked.
            lock_file.unlink()
        lock.release()


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None] = (), force: bool = False) -> None:
    """Refuse, before any work, outputs that are inputs, clash, cannot be written, or exist without `force`."""
    wanted = [path for path in outputs if path is not None]
    protected = {_identity(path) for path in inputs if path is not None}
    seen = set()
    for path in wanted:
        identity = _identity(path)
        if identity in protected:
            raise ValueError(f"{path} is an input, and is never replaced; choose another output")
        if identity in seen:
            raise ValueError(f"two outputs would both be written to {path}")
        seen.add(identity)
        if path.is_dir():
            raise ValueError(f"{path} is a folder; give the name of a file")
        _check_unlocked(path)
        if path.is_file() and not force:
            raise ValueError(f"{path} exists already; add --force to replace it")
        nearest = next(place for place in (path, *path.absolute().parents) if place.exists())
        if nearest != path and not nearest.is_dir():
            raise ValueError(f"cannot write {path}: {nearest} is not a folder")
        if not os.access(nearest, os.W_OK):
            raise ValueError(f"cannot write {path}: no permission to change {nearest}")


@contextmanager
def drafting(folder: Path, suffix: str = "") -> Iterator[Path]:
    """Give an unused hidden path in `folder`, for a file or a folder that is deleted after the block.

    It is locked meanwhile. So if this process is killed, the next writer in `folder` knows that it is abandoned.
    """
    draft = folder / f"{DRAFT_PREFIX}{secrets.token_hex(6)}{suffix[-20:]}"
    with locked(draft):
        try:
            yield draft
        finally:
            _delete(draft)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a temporary path with the same suffix, which becomes `path` in one step if the block succeeds."""
    if path.exists() and not path.is_file():
        yield path
        return
    target = Path(os.path.realpath(path))
    try:
        with drafting(target.parent) as scratch:
            scratch.mkdir()  # so that whatever the writer makes beside its file is cleared too
            yield (draft := scratch / target.name)
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            _check_unlocked(path)
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as fault:
        if fault.errno and DRAFT_PREFIX in str(fault.filename or DRAFT_PREFIX):
            fault.filename = str(path)
        raise


def write_atomically(path: Path, content: str | bytes) -> None:
    """Whatever happens, `path` holds either its old content or all of the new. Text is written as UTF-8."""
    with replacing(path) as draft:
        draft.write_bytes(content.encode(errors="replace") if isinstance(content, str) else content)


def write_lines(path: Path, lines: Iterable[str]) -> None:
    """`write_atomically` for text that is too long to hold twice. The lines bring their own line breaks."""
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        file.writelines(lines)


def text_cell(text: str) -> str:
    """A user's text for a CSV cell, marked so that a spreadsheet does not run it as a formula."""
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r"))
    return f"'{text}" if is_formula and not is_number(text) else text


def _clear_abandoned_drafts(folder: Path) -> None:
    if time.monotonic() < _swept.get(folder, 0):
        return
    _swept[folder] = time.monotonic() + _SWEEP_SECONDS
    for found in list(folder.glob(f"*{DRAFT_PREFIX}*")):
        name = found.name.removeprefix(".").removesuffix(".lock") if found.name.startswith("..") else found.name
        if name.startswith(DRAFT_PREFIX) and not found.is_symlink():
            with suppress(ValueError, OSError), locked(folder / name):  # refused while its writer lives
                _delete(folder / name)


def _delete(draft: Path) -> None:
    shutil.rmtree(draft, ignore_errors=True) if draft.is_dir() else draft.unlink(missing_ok=True)


def _lock_file(path: Path) -> Path:
    target = Path(os.path.realpath(path))
    return target.parent / f".{target.name[-60:]}.lock"


def _check_unlocked(path: Path) -> None:
    if _lock_file(path).exists():
        with locked(path, reenter=True):
            pass


def _identity(path: Path) -> object:
    """Equal for two names of one file, through links and case-blind file systems too."""
    try:
        status = path.stat()
    except OSError:
        return os.path.realpath(path)
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(path)
