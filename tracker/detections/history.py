"""The last few frames, through which detections that arrive late are brought forward to the present."""

from collections import deque
from collections.abc import Callable, Mapping
from itertools import islice
from typing import NamedTuple

import numpy as np

from sketchtrack.box import Box, carried, overlap
from sketchtrack.clock import Clock
from sketchtrack.detections.checking import Detections
from sketchtrack.frames import Pixels
from sketchtrack.protocols import Estimate

_KEPT_BYTES = 64 << 20
_SAME_OBJECT = 0.5  # overlap


class PastFrame(NamedTuple):
    clock: Clock
    estimates: Mapping[int, Estimate]
    pixels: Pixels | None


class History:
    """Boxes are cheap, and kept for `length` frames. Pixels are kept only while a late detector may need them."""

    def __init__(self, length: int) -> None:
        self._frames: deque[PastFrame] = deque(maxlen=length + 1)
        self._runs_late: bool | None = None

    def add(self, clock: Clock, estimates: Mapping[int, Estimate], pixels: Pixels, seen: Detections | None) -> None:
        if seen is not None:
            self._runs_late = seen.time is not None
        kept = None
        if self._runs_late or (self._runs_late is None and not estimates):
            kept = pixels._replace(memory=pixels.memory.copy())  # the caller may fill the same array again
            if (most := max(_KEPT_BYTES // kept.memory.nbytes, 2)) <= len(self._frames):
                self._frames[-most] = self._frames[-most]._replace(pixels=None)
        self._frames.append(PastFrame(clock, dict(estimates), kept))

    def check(self, seen: Detections | None) -> None:
        full = len(self._frames) == self._frames.maxlen
        if seen is not None and seen.time is not None and full and seen.time < self._frames[0].clock.now:
            raise ValueError(f"detections_time {seen.time!r} is over {len(self._frames)} frames ago")

    def brought_forward(
        self, seen: Detections, now: PastFrame, follow: Callable[[list[Box], list[PastFrame]], list[Box]]
    ) -> Detections:
        """A box goes with the target that held it. Any other is tracked, if its frame is kept."""
        if seen.time is None or not self._frames or not seen.boxes:
            return seen
        time = seen.time
        first = min(range(len(self._frames)), key=lambda index: abs(self._frames[index].clock.now - time))
        then, last, boxes = self._frames[first], self._frames[-1], list(seen.boxes)
        held = [number for number, each in last.estimates.items() if not each.lost and number in then.estimates]
        overlaps = overlap(np.array(boxes)[:, None], np.reshape([then.estimates[n].box for n in held], (-1, 4)))
        loose = [index for index, row in enumerate(overlaps) if not row.max(initial=0) > _SAME_OBJECT]
        for index in set(range(len(boxes))).difference(loose):
            number = held[overlaps[index].argmax()]
            latest = last.estimates[number]
            across, down = np.multiply(latest.velocity, now.clock.interval).tolist()
            present = latest.box._replace(x=latest.box.x + across, y=latest.box.y + down)
            boxes[index] = carried(boxes[index], then.estimates[number].box, present)
        if loose and then.pixels is not None:
            followed = follow([boxes[index] for index in loose], [*islice(self._frames, first, None), now])
            for index, box in zip(loose, followed, strict=True):
                boxes[index] = box
        return seen._replace(boxes=boxes)
