"""How many processor cores there are to use."""

import os

from sketchtrack.limits import MAX_THREADS


def usable_cores() -> int:
    """Those that this process may run on, which a container or `taskset` can make fewer than the machine's."""
    return min(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1, MAX_THREADS)
