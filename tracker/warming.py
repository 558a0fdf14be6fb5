"""Compiling a tracker's kernels before they are needed."""

from typing import Any

import numpy as np

from sketchtrack.engine.engine import Engine
from sketchtrack.frames import FrameFormat
from sketchtrack.presets import create_multi

_SIDE = 96


def warm_up(name: str = "default", frame: np.ndarray | None = None, **options: Any) -> None:
    """Compile or load every kernel that a tracker needs, so that no later frame waits.

    Args:
        name: A name that `create` or `create_multi` takes.
        frame: One like those to come, if they are not 8-bit: each type of pixel has a kernel of its own.
        **options: The tracker's options.
    """
    tracker = create_multi(name, **options)
    if frame is not None:
        FrameFormat.of(frame)
    pictures = np.random.default_rng(0).integers(0, 256, (2, _SIDE // 4, _SIDE // 4, 3)).repeat(4, 1).repeat(4, 2)
    scene, other = pictures.astype(np.uint8 if frame is None else frame.dtype)
    tracker.add(scene, (30, 30, 24, 24))
    tracker.add(scene, (34, 32, 24, 24))  # which covers the first
    for shift in range(1, 9):
        tracker.update(np.roll(scene, shift, 1))
    for _ in range(4):
        tracker.update(other)
    if isinstance(tracker, Engine):
        tracker.update(other, detections=[[4, 4, 24, 24, 1]])
