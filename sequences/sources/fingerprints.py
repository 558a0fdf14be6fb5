"""Telling one recording from another by content, in a moment, however large it is.

A fingerprint is `extent:digest`. The extent is how much there was, in bytes of a file or images of a folder. Taking it
again over the same extent recognises a recording that has only grown since.
"""

import hashlib
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

_PIECE_BYTES = 2**17
_PIECES_OF_A_FILE = 64  # so one of up to 8 MB is read whole
_IMAGES_OF_A_FOLDER = 64
_PIECES_OF_AN_IMAGE = 4
_DIGITS = 32
_FOLDER_BYTES = 2**28  # shared among a folder's images, so that most folders are read whole
_LEAST_IMAGE_BYTES = 2**14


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
    """Of the first `extent` files, by default all. Their names play no part.

    The first 32 digits cover evenly spaced files, and are all that older sidecars hold. The rest cover every file.
    """
    paths = paths[:extent]
    digest = hashlib.sha256()
    for index in _spread(len(paths), _IMAGES_OF_A_FOLDER):
        with suppress(OSError):  # reading it as a frame gives the warning
            digest.update(file_fingerprint(paths[index], pieces=_PIECES_OF_AN_IMAGE).encode())
    share, every = max(_FOLDER_BYTES // max(len(paths), 1), _LEAST_IMAGE_BYTES), 0
    for path in paths:
        with suppress(OSError):
            every = zlib.crc32(_sample(path, share), every)
    return f"{len(paths)}:{digest.hexdigest()[:_DIGITS]}{every:08x}"


def _sample(path: Path, most: int) -> bytes:
    """The whole file, or if it is longer than `most` its length and that much of it in evenly spaced pieces."""
    size, piece = path.stat().st_size, most // _PIECES_OF_AN_IMAGE
    if size <= most:
        return path.read_bytes()
    with path.open("rb", buffering=0) as file:
        places = _spread(size - piece + 1, _PIECES_OF_AN_IMAGE)
        return b"%d" % size + b"".join(file.read(piece) for _ in map(file.seek, places))


def extent_of(fingerprint: str) -> int:
    return int(fingerprint.partition(":")[0])


def _spread(count: int, most: int) -> list[int]:
    """Up to `most` of range(count), the first and the last among them."""
    taken = min(count, most)
    return [index * (count - 1) // max(taken - 1, 1) for index in range(taken)]
