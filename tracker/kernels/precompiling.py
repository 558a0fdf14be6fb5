"""After an install, a second process compiles routines from the other end of the list, into the cache on disk.

numba compiles under one lock, so a thread would not help. If the process fails, this one compiles them all.
"""

import contextlib
import gc
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numba

from sketchtrack.compiled import disk_cache
from sketchtrack.kernels.linking import Routine, reachable
from sketchtrack.limits import usable_cores

_FEWEST = 4  # routines that repay the start of a process


def load_routines(*roots: Any) -> None:
    """Compile or load these routines, and all that they call."""
    routines = sorted(reachable(*roots), key=lambda each: each.name)  # neighbours share their subroutines
    missing = [each for each in routines if (store := disk_cache(each.kernel)) and store.is_empty]
    with _second_process(missing[::-1]):
        for each in routines:
            each.load()


@contextlib.contextmanager
def _second_process(routines: list[Routine]) -> Iterator[None]:
    process = None
    # In a frozen or embedding program, the executable is that program.
    if len(routines) >= _FEWEST and usable_cores() > 1 and Path(sys.executable or "").name.lower().startswith("python"):
        variables = {"PYTHONPATH": os.pathsep.join(sys.path), "NUMBA_CACHE_DIR": vars(numba.config)["CACHE_DIR"]}
        with contextlib.suppress(OSError):
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, *(each.name for each in routines)],
                env=os.environ | variables,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
    try:
        yield
    finally:
        if process:
            process.kill()
            process.wait()


if __name__ == "__main__":
    gc.disable()
    for name in sys.argv[1:]:
        resolve_name(name).load()
