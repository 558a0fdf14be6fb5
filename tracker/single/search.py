"""Where to look while the target is in doubt: a few windows a frame, which in time cover the whole frame."""

import math

import numpy as np

from sketchtrack.frames import Pixels
from sketchtrack.single.lens import Lens
from sketchtrack.single.pose import Pose

_SCALES = (1.0, 0.75, 1.0, 1.33)


class Sweep:
    """Tiles of the frame, nearest to where the target was last trusted first."""

    def __init__(self, lens: Lens, pixels: Pixels, last_seen: Pose) -> None:
        self._lens, self._frame, self._last_seen = lens, (pixels.width, pixels.height), last_seen
        self._rounds = self._next = 0
        self._tiles = np.empty((0, 2))

    def next(self) -> Pose:
        if self._next == len(self._tiles):
            self._plan()
        self._next += 1
        return self._pose.at(*self._tiles[self._next - 1].tolist())

    def _plan(self) -> None:
        lens = self._lens
        self._pose = pose = self._last_seen.reshaped(math.log(_SCALES[self._rounds % len(_SCALES)]))
        rows, columns = lens.closeup_shape
        spans = pose.w * (lens.side - columns) / lens.columns, pose.h * (lens.side - rows) / lens.rows
        if abs(math.sin(pose.angle)) > 0.2:
            spans = (min(spans) * 0.85,) * 2
        counts = [min(math.ceil(side / span), 100) for side, span in zip(self._frame, spans, strict=True)]
        x, y = ((np.arange(count) + 0.5) * side / count for side, count in zip(self._frame, counts, strict=True))
        tiles = np.stack(np.meshgrid(x, y), -1).reshape(-1, 2)
        self._tiles = tiles[np.argsort(np.hypot(*(tiles - (pose.x, pose.y)).T), kind="stable")]
        self._rounds, self._next = self._rounds + 1, 0
