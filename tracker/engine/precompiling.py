"""After an install, a second process compiles the kernels that the first frames need last, into the cache on disk.

numba compiles under one lock, so a thread would not help. If the process fails, each kernel compiles on first use.
"""

import contextlib
import gc
import os
import subprocess
import sys
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from threading import Thread

import numba

from sketchtrack.compiled import disk_cache
from sketchtrack.limits import usable_cores

_F1, _F2, _F3, _F4, _F5 = (numba.types.Array(numba.float32, axes, "C") for axes in range(1, 6))
_DOUBLE = numba.float64
_PAIR, _DOUBLES = numba.types.UniTuple(_DOUBLE, 2), _DOUBLE[:, ::1]
_BINS = numba.uint16[::1]

# In the order of first use. They take about as long to compile as the rest.
SIGNATURES = {
    "sketchtrack.features.pooling:_pool_boxes": (_F3, _DOUBLES, _PAIR, _F3),
    "sketchtrack.engine.identity:_measure": (_F2, _F2, _F3, _F2, _F3, _DOUBLES),
    "sketchtrack.metric.online.rules:lego": (_F2, _F2, numba.boolean[::1], _DOUBLE, _DOUBLE, _DOUBLE),
    "sketchtrack.outline.segmentation:_segment": (
        *(_F5, _F2, _F1, _PAIR, _PAIR, _DOUBLES, numba.types.UniTuple(_DOUBLE, 6)),
        *(_F4, _F2, _BINS, _F1, _F2, numba.uint8[::1], _BINS, _F2, _DOUBLE[::1]),
    ),
    "sketchtrack.correlation.localiser:_respond": (
        *(_F3, _F3, numba.uint16[:, ::1], _F1, numba.types.UniTuple(numba.int64, 2)),
        *(_DOUBLE, numba.types.UniTuple(_DOUBLE, 4), _F2, _F2, _DOUBLES),
    ),
}
_MOST_SECONDS = 120


@cache
def precompile() -> None:
    """Start the second process, once, if any of its kernels is missing from the cache."""
    missing = {name: store for name in SIGNATURES if (store := disk_cache(resolve_name(name))) and store.is_empty}
    # In a frozen or embedding program, the executable is that program.
    if missing and usable_cores() > 1 and Path(sys.executable or "").name.lower().startswith("python"):
        helper = Thread(target=_run, args=list(missing), name="sketchtrack compiler", daemon=True)
        helper.start()
        for store in missing.values():
            store.writer = helper


def _run(*names: str) -> None:
    config = vars(numba.config)
    variables = {"PYTHONPATH": os.pathsep.join(sys.path), "NUMBA_CACHE_DIR": config["CACHE_DIR"]}
    with contextlib.suppress(OSError, subprocess.TimeoutExpired):
        subprocess.run(
            [sys.executable, "-P", "-m", __name__, *names],
            env=os.environ | variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=_MOST_SECONDS,
        )


if __name__ == "__main__":
    gc.disable()
    for kernel in sys.argv[1:]:
        resolve_name(kernel).compile(SIGNATURES[kernel])
