"""Sizes past which input is refused, all well above real use, and the cores that there are to use."""

import os

MAX_FRAME_SIDE = 32_768
MAX_BOX_FRAMES = 8  # a box's side, in multiples of the frame's longer side
MIN_BOX_SIDE = 0.5
MAX_TARGETS = 1_000
MAX_DETECTIONS = 10_000  # on one frame
MAX_THREADS = 256
MAX_PARTICLES = 100_000


def usable_cores() -> int:
    """Those that this process may run on, which a container or `taskset` can make fewer than the machine's."""
    return min(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1, MAX_THREADS)
