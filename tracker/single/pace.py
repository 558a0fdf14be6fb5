"""How many looks a frame's search gets. The most is fixed, so the frame time stays bounded."""

import numpy as np

from sketchtrack.features.window import sample_window
from sketchtrack.frames import Pixels
from sketchtrack.single.belief import Belief

_BURST_FRAMES = 5
_CUT = 30.0  # the mean change of a thumbnail, in levels, that marks a new picture


class Pace:
    """A target looks most as it did just after it is lost, or when the picture comes back. Those get a burst."""

    def __init__(self, burst_looks: int) -> None:
        self._burst_looks = burst_looks
        self.restart()

    def restart(self) -> None:
        self._frames, self._burst_left = 0, _BURST_FRAMES
        self._thumbnail: np.ndarray | None = None

    def sees_a_cut(self, pixels: Pixels) -> bool:
        """Bursts are kept apart, or a flickering picture would make them the rule."""
        before, self._thumbnail = self._thumbnail, np.empty((3, 12, 16), np.float32)
        sample_window(pixels, pixels.width / 2, pixels.height / 2, pixels.width, pixels.height, self._thumbnail)
        return before is not None and self._burst_left <= -_BURST_FRAMES and abs(self._thumbnail - before).mean() > _CUT

    def looks(self, belief: Belief) -> int:
        self._frames += 1
        if not belief.lost:
            return self._frames % 2
        self._burst_left -= 1
        return self._burst_looks if self._burst_left >= 0 else max(self._burst_looks // 3 * belief.gone, 1)
