"""The saved-metric format: an .npz of plain arrays, described in docs/metric-learning.md."""

import json
import os
import secrets
import zipfile
import zlib
from contextlib import nullcontext
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

FORMAT_VERSION = 1
File = str | os.PathLike[str] | BinaryIO


def write_archive(file: File, kind: str, params: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    """A path is used as given, and holds either its old content or all of the new."""
    text = json.dumps(params, default=lambda value: np.asarray(value).tolist())
    entries: dict[str, Any] = {"format_version": FORMAT_VERSION, "estimator": kind, "params": text, **arrays}
    if not isinstance(file, str | os.PathLike):
        np.savez(file, **entries)
        return
    path = Path(file).resolve()
    draft = path.with_name(f".{secrets.token_hex(8)}.npz")
    try:
        np.savez(draft, **entries)
        draft.replace(path)
    except OSError as fault:
        raise OSError(fault.errno, fault.strerror, str(file)) from None
    finally:
        draft.unlink(missing_ok=True)


def read_archive(file: File) -> tuple[str, dict[str, Any], dict[str, np.ndarray]]:
    """The estimator's name, its options and its arrays."""
    arrays = read_npz(file)
    try:
        version = int(arrays.pop("format_version"))
        if version == FORMAT_VERSION:
            return str(arrays.pop("estimator")), dict(json.loads(str(arrays.pop("params")))), arrays
    except (KeyError, TypeError, ValueError):
        raise ValueError(f"{file} is not a saved metric") from None
    raise ValueError(f"{file} has format version {version}, but this release reads {FORMAT_VERSION}; upgrade it")


def read_npz(file: File) -> dict[str, np.ndarray]:
    """Every array in an .npz. Nothing is ever unpickled."""
    with Path(file).open("rb") if isinstance(file, str | os.PathLike) else nullcontext(file) as stream:
        try:
            with np.lib.npyio.NpzFile(stream, allow_pickle=False) as archive:
                return {name: np.asarray(archive[name]) for name in archive.files}
        except (ValueError, EOFError, OSError, RuntimeError, zipfile.BadZipFile, zlib.error) as fault:
            raise ValueError(f"{file} is not a readable .npz of plain arrays: {fault}") from None
