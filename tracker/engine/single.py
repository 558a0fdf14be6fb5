"""The engine with one target."""

from os import PathLike

import numpy as np

from sketchtrack.box import BoxLike
from sketchtrack.clock import Point
from sketchtrack.engine.archive import Archive, write_targets
from sketchtrack.engine.engine import Engine
from sketchtrack.engine.settings import Settings
from sketchtrack.protocols import Estimate, Inspection


class SingleTarget:
    """A `Tracker`, whose docstrings apply."""

    def __init__(self, settings: Settings, seed: int) -> None:
        self.settings, self._seed = settings, seed
        self._engine: Engine | None = None

    @classmethod
    def restored(cls, archive: Archive) -> "SingleTarget":
        tracker = cls(archive.settings, archive.seed)
        tracker._engine = Engine.restored(archive)
        return tracker

    def init(self, frame: np.ndarray, box: BoxLike) -> None:
        engine = Engine(self.settings, self._seed)
        engine.add(frame, box)
        self._engine = engine

    def update(self, frame: np.ndarray, hint: Point | None = None, time: float | None = None) -> Estimate:
        return self._started().update(frame, None if hint is None else {1: hint}, time)[1]

    def correct(self, frame: np.ndarray, box: BoxLike) -> None:
        self._started().correct(1, frame, box)

    def inspect(self) -> Inspection:
        return self._engine.inspect()[1] if self._engine else Inspection()

    def save(self, path: str | PathLike[str]) -> None:
        write_targets(path, self._started().archive(True))

    def _started(self) -> Engine:
        if self._engine is None:
            raise ValueError("call init(frame, box) first")
        return self._engine
