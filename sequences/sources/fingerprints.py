"""Telling one recording from another by content, in a moment, however large it is.

A fingerprint is `extent:digest`. The extent is how much there was, in bytes of a file or images of a folder. Taking it
again over the same extent recognises a recording that has only grown since.
"""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

_PIECE_BYTES = 2**17
_PIECES_OF_A_FILE = 64  # so one of up to 8 MB is read whole
_IMAGES_OF_A_FOLDER = 64
_PIECES_OF_AN_IMAGE = 4
_DIGITS = 32


def file_fingerprint(path: Path, extent: int | None = None, pieces: int = _PIECES_OF_A_FILE) -> str:
    """Of evenly spaced pieces of the file's first `extent` bytes, by default all."""
    extent = path.stat().st_size if extent is None else min(extent, path.stat().st_size)
    digest = hashlib.sha256()
    with path.open("rb") as file:
        for piece in _spread(-(-extent // _PIECE_BYTES), pieces):
            at = file.seek(piece * _PIECE_BYTES)
            digest.update(file.read(min(_PIECE_BYTES, extent - at)))
    return f"{extent}:{digest.hexdigest()[:_DIGITS]}"


def folder_fingerprint(paths: Sequence[Path], extent: int | None = None) -> str:
    """Of evenly spaced files among the first `extent`, by default all. Their names play no part."""
    paths = paths[:extent]
    digest = hashlib.sha256()
    for index in _spread(len(paths), _IMAGES_OF_A_FOLDER):
        with suppress(OSError):  # reading it as a frame gives the warning
            digest.update(file_fingerprint(paths[index], pieces=_PIECES_OF_AN_IMAGE).encode())
    return f"{len(paths)}:{digest.hexdigest()[:_DIGITS]}"


def extent_of(fingerprint: str) -> int:
    return int(fingerprint.partition(":")[0])


def _spread(count: int, most: int) -> list[int]:
    """Up to `most` of range(count), the first and the last among them."""
    taken = min(count, most)
    return [index * (count - 1) // max(taken - 1, 1) for index in range(taken)]
