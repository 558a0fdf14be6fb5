"""Our trackers for the got10k toolkit.

from got10k.experiments import ExperimentOTB
ExperimentOTB("data/OTB").run(Got10kTracker("default"))
"""

from typing import Any

import cv2
import numpy as np

from sketchtrack.eval.trackers.spec import TrackerSpec
from sketchtrack.sequences.datasets.layouts import OTB_ORIGIN


class Got10kTracker:
    """Takes PIL's RGB images and boxes counted from 1, as got10k gives them. One object serves every sequence.

    Args:
        tracker: One of our trackers' names.
        seed: Its seed.
        options: Its options.
    """

    is_deterministic = True

    def __init__(self, tracker: str = "default", seed: int = 0, **options: Any) -> None:
        self._tracker = TrackerSpec(tracker, options).build(seed)
        # got10k reuses any results that it has under this name.
        self.name = f"sketchtrack-{TrackerSpec(tracker, options | ({'seed': seed} if seed else {})).label}"

    def init(self, image: Any, box: Any) -> None:
        self._tracker.init(_bgr(image), np.asarray(box, float) - OTB_ORIGIN)

    def update(self, image: Any) -> np.ndarray:
        return np.add(self._tracker.update(_bgr(image)).box, OTB_ORIGIN)

    def track(self, img_files: list[str], box: Any, visualize: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """got10k's own loop. It is borrowed, not inherited, so that this module imports without got10k."""
        from got10k.trackers import Tracker

        return Tracker.track(self, img_files, box, visualize)


def _bgr(image: Any) -> np.ndarray:
    return cv2.cvtColor(np.asarray(image.convert("RGB")), cv2.COLOR_RGB2BGR)
