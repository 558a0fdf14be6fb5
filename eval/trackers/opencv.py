"""OpenCV's trackers behind our interface, for comparison."""

from pathlib import Path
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
    "nano": "TrackerNano",
    "vit": "TrackerVit",
}
REPEATABLE = ("csrt", "kcf", "mosse", "medianflow", "nano", "vit")  # they draw no random numbers, so one seed will do
_WEIGHTS = {"nano": ("backbone", "neckhead"), "vit": ("net",)}  # the options that name a network's ONNX files
_CONTRIB_ADVICE = "pip uninstall -y opencv-python && pip install opencv-contrib-python"
_DEFAULTS = {"kcf": {"detect_thresh": 0}}  # at its own default KCF gives up early, and scores far lower


class OpenCVPeer:
    """Keeps its last box, as lost, when OpenCV reports failure. Options are the fields of its `Params`."""

    def __init__(self, name: str, /, **options: Any) -> None:
        title = OPENCV_TRACKERS[name]
        modules = [module for module in (cv2, getattr(cv2, "legacy", None)) if hasattr(module, f"{title}_create")]
        if not modules:
            raise ValueError(f"this OpenCV has no {name}; to get it, run: {_CONTRIB_ADVICE}")
        self._create = getattr(modules[0], f"{title}_create")
        self._arguments = []
        self._has_score = name in _WEIGHTS
        options |= _weight_files(name, options)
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
        try:
            self._tracker = self._create(*self._arguments)
        except cv2.error as fault:
            raise ValueError(f"OpenCV cannot make {name} with {options}: {fault.err.strip()}") from None
        self._is_used = False

    def init(self, frame: np.ndarray, box: BoxLike) -> None:
        self._levels = level_range(frame)
        self._box = Box(*map(round, box))
        if self._is_used:
            self._tracker = self._create(*self._arguments)
        self._is_used = True
        self._tracker.init(self._bgr(frame), tuple(self._box))

    def update(self, frame: np.ndarray) -> Estimate:
        try:
            found, box = self._tracker.update(self._bgr(frame))
        except cv2.error:  # CSRT and KCF throw when their window leaves the frame
            found = False
        if found:
            self._box = Box(*box)
        score = self._tracker.getTrackingScore() if self._has_score else found
        return Estimate(self._box, float(np.clip(np.nan_to_num(float(score)), 0, 1)), not found)

    def _bgr(self, frame: np.ndarray) -> np.ndarray:
        return as_bgr(frame, self._levels)


def _weight_files(name: str, options: dict[str, Any]) -> dict[str, str]:
    needed = _WEIGHTS.get(name, ())
    if any(option not in options for option in needed):
        example = ",".join(f"{option}=FILE.onnx" for option in needed)
        raise ValueError(f"{name} needs its weights, as in '{name}({example})'")
    files = {option: str(options[option]) for option in needed}
    for option, file in files.items():
        if not Path(file).is_file():
            raise ValueError(f"{name}'s {option} should be an ONNX file, but {file} does not exist")
    return files


def as_bgr(frame: np.ndarray, levels: tuple[float, float]) -> np.ndarray:
    """Three channels of eight bits, with `levels` as black and white."""
    if frame.dtype != np.uint8:
        black, white = levels
        frame = (np.nan_to_num((frame - black) / (white - black)).clip(0, 1) * 255).round().astype(np.uint8)
    return cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR) if frame.ndim == 2 else frame
