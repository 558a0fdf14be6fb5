"""From a tracker's name to a configured tracker for several targets."""

from typing import Any

from sketchtrack.protocols import MultiTracker


def create_multi(name: str = "default", seed: int = 0, **options: Any) -> MultiTracker:
    raise NotImplementedError
