"""Files that only save time, in the user's cache folder. Any of them may be deleted at any moment."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from sketchtrack.version import __version__

_MOST_BYTES = 2**30


def cache_path(kind: str, key: str, suffix: str) -> Path:
    """Where to keep what was worked out from the content that `key` stands for. Write it with `outputs.replacing`.

    The file need not exist. The oldest others are deleted while they take more than a gigabyte.
    """
    from platformdirs import user_cache_path  # most runs need no cache

    folder = Path(os.environ.get("SKETCHTRACK_CACHE") or user_cache_path()) / "sketchtrack"
    digest = hashlib.sha256(f"{__version__} {key}".encode(errors="replace")).hexdigest()[:32]
    path = folder / f"{kind}-{digest}{suffix}"
    with suppress(OSError):
        room = _MOST_BYTES
        for other in sorted(folder.glob(f"*-{'[0-9a-f]' * 32}*"), key=lambda file: -file.stat().st_mtime):
            room -= other.stat().st_size
            if room < 0 and other != path:
                other.unlink()
    return path
