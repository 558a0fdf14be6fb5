"""The time and memory that trackers for several targets take, on drawn 720p video."""

import time
import tracemalloc
from collections.abc import Callable, Iterable

import numpy as np

from sketchtrack.protocols import MultiTracker
from sketchtrack.sequences.synthetic.clips import plain_clip

SIZE = 1280, 720
_MEMORY_FRAMES = 20


class Workload:
    """Frames held in memory, so that drawing them is not timed. Fewer targets than were drawn may be followed."""

    def __init__(self, targets: int, frames: int, vanish: bool = False) -> None:
        """If they `vanish`, the targets are gone after the first frame, and a tracker has to search for them all."""
        clip = plain_clip(targets, frames + 1, SIZE)
        self._boxes, self._first = clip.truth[0], next(iter(clip.frames())).image
        if vanish:
            clip.targets = []
        self._images = [frame.image for frame in clip.frames()][1:]

    def ms_per_frame(self, tracker: MultiTracker, targets: int) -> float:
        """Processor time, `add` included."""
        began = time.process_time()
        self._follow(tracker, targets, self._images)
        return 1000 * (time.process_time() - began) / len(self._images)

    def peak_megabytes(self, build: Callable[[], MultiTracker], targets: int) -> float:
        """The most that Python, NumPy and numba hold at once for the tracker. OpenCV's own memory is not seen."""
        tracemalloc.start()
        try:
            self._follow(build(), targets, self._images[:_MEMORY_FRAMES])
            return tracemalloc.get_traced_memory()[1] / 1e6
        finally:
            tracemalloc.stop()

    def _follow(self, tracker: MultiTracker, targets: int, images: Iterable[np.ndarray]) -> None:
        for box in self._boxes[:targets]:
            tracker.add(self._first, box)
        for image in images:
            tracker.update(image)
