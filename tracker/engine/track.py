"""One target's memory: the record that the kernels work on, and what lives beside it."""

from typing import Any

import numpy as np

from sketchtrack.appearance.model import POSITIVES
from sketchtrack.appearance.sketches import Sketches, class_pictures
from sketchtrack.correlation.filter import prepare_filter
from sketchtrack.engine.settings import Settings
from sketchtrack.engine.target import SAVED, Target
from sketchtrack.kernels.records import aligned
from sketchtrack.particles.filter import ParticleFilter
from sketchtrack.pose import box_of, get_pose, placed, shifted
from sketchtrack.protocols import Inspection


class TargetModel:
    def __init__(self, settings: Settings, seed: int) -> None:
        """Its extractor is still to be set, and then `prepare` to be called."""
        self._records, self._moments = Target.many(1), np.empty((0, 0), np.float32)
        self.sketches = Sketches(settings.learner, settings.centres, settings.sketch_length)
        pairs = settings.pairs if settings.metric == "bigl" else None
        self.particles = ParticleFilter(settings.particles, pairs, seed) if settings.always_particles else None
        self._particle_count = settings.particles
        self.frame_size = 0, 0  # that its poses are in
        self._bind()
        self.target.category = self.target.since_detection = -1
        self.target.appearance.identity.draw = np.random.default_rng(seed).random()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_records": self._records.view(np.uint8), "target": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(
            state, _records=Target.many(1), _moments=aligned(np.dtype(np.float32), *state["_moments"].shape)
        )
        self._records.view(np.uint8)[:], self._moments[:] = state["_records"], state["_moments"]
        self._bind()

    def prepare(self, settings: Settings) -> None:
        own = self.target.appearance
        self._moments = prepare_filter(own.filter, own.extractor, settings.filter)

    def take_queue(self) -> None:
        self.sketches.take_queue(self.target.appearance.identity)

    def inspect(self) -> Inspection:
        """Samples are drawn only every few frames, so the latest are shown, round the present box."""
        target = self.target
        pose, pictures = get_pose(target.pose), class_pictures(target.appearance.identity)
        if target.state == SAVED:
            return Inspection(centres=pictures)
        taught = np.array([box_of(shifted(pose, *offset)) for offset in target.appearance.taught])
        places = self.particles.centres if self.particles else ()
        resting = np.tile(box_of(pose), (self._particle_count, 1))  # where they would set out from
        return Inspection(
            positives=taught[:POSITIVES],
            negatives=taught[POSITIVES:],
            candidates=np.reshape([box_of(get_pose(each.box)) for each in target.candidates[: target.count]], (-1, 4)),
            particles=np.array([box_of(placed(pose, x, y)) for x, y in places]) if len(places) else resting,
            centres=pictures,
        )

    def _bind(self) -> None:
        self.target: Target = self._records[0]
        self.address: int = self._records.ctypes.data
        self.target.appearance.filter.moments = self._moments.ctypes.data
        self.sketches.bind(self.target.appearance.identity)
