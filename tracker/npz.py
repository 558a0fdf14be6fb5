"""Files of plain arrays. Nothing is ever unpickled."""

import os
import secrets
import zipfile
import zlib
from contextlib import nullcontext
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

File = str | os.PathLike[str] | BinaryIO


def write_npz(file: File, entries: dict[str, Any], compress: bool = False) -> None:
    """A path is used as given, and holds either its old content or all of the new."""
    save = np.savez_compressed if compress else np.savez
    if not isinstance(file, str | os.PathLike):
        save(file, **entries)
        return
    path = Path(file).resolve()
    draft = path.with_name(f".{secrets.token_hex(8)}.npz")
    try:
        save(draft, **entries)
        draft.replace(path)
    except OSError as fault:
        raise OSError(fault.errno, fault.strerror, str(file)) from None
    finally:
        draft.unlink(missing_ok=True)


def read_npz(file: File) -> dict[str, np.ndarray]:
    with Path(file).open("rb") if isinstance(file, str | os.PathLike) else nullcontext(file) as stream:
        try:
            with np.lib.npyio.NpzFile(stream, allow_pickle=False) as archive:
                return {name: np.asarray(archive[name]) for name in archive.files}
        except (ValueError, EOFError, OSError, RuntimeError, zipfile.BadZipFile, zlib.error) as fault:
            raise ValueError(f"{file} is not a readable .npz of plain arrays: {fault}") from None
