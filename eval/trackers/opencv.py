"""OpenCV's trackers behind our interface, for comparison."""

from typing import Any

import cv2
import numpy as np

from sketchtrack.box import Box, BoxLike
from sketchtrack.frames import level_range
from sketchtrack.protocols import Estimate

OPENCV_TRACKERS = {
    "csrt": "TrackerCSRT",
    "kcf": "TrackerKCF",
    "mil": "TrackerMIL",
    "mosse": "TrackerMOSSE",
    "medianflow": "TrackerMedianFlow",
    "boosting": "TrackerBoosting",
    "tld": "TrackerTLD",
}
_DEFAULTS = {"kcf": {"detect_thresh": 0}}  # at its own default KCF gives up early, and scores far lower


class OpenCVTracker:
    """Keeps its last box, as lost, when OpenCV reports failure. Options are the fields of its `Params`."""

    def __init__(self, name: str, /, **options: Any) -> None:
        title = OPENCV_TRACKERS[name]
        modules = [module for module in (cv2, getattr(cv2, "legacy", None)) if hasattr(module, f"{title}_create")]
        if not modules:
            raise ValueError(f"this OpenCV has no {name}; install opencv-contrib-python in place of opencv-python")
        self._create = getattr(modules[0], f"{title}_create")
        self._arguments = []
        if options := _DEFAULTS.get(name, {}) | options:
            params = getattr(modules[0], f"{title}_Params", object)()
            known = [field for field in dir(params) if not field.startswith("_")]
            for option, value in options.items():
                if option not in known:
                    raise ValueError(f"unknown option {option!r}; {name} takes {', '.join(known) or 'none'}")
                try:
                    setattr(params, option, value)
                except (TypeError, cv2.error):
                    raise ValueError(f"{name}'s {option} cannot be {value!r}") from None
            self._arguments.append(params)

    def init(self, frame: np.ndarray, box: BoxLike) -> None:
        self._levels = level_range(frame)
        self._box = Box(*map(round, box))
        self._tracker = self._create(*self._arguments)
        self._tracker.init(self._bgr(frame), tuple(self._box))

    def update(self, frame: np.ndarray) -> Estimate:
        try:
            found, box = self._tracker.update(self._bgr(frame))
        except cv2.error:  # CSRT and KCF throw when their window leaves the frame
            found = False
        if found:
            self._box = Box(*box)
        return Estimate(self._box, float(found), not found)

    def _bgr(self, frame: np.ndarray) -> np.ndarray:
        return as_bgr(frame, self._levels)


def as_bgr(frame: np.ndarray, levels: tuple[float, float]) -> np.ndarray:
    """Three channels of eight bits, with `levels` as black and white."""
    if frame.dtype != np.uint8:
        black, white = levels
        frame = (np.nan_to_num((frame - black) / (white - black)).clip(0, 1) * 255).round().astype(np.uint8)
    return cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR) if frame.ndim == 2 else frame
