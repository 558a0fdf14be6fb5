"""Frames, colours and the method's samples, in forms that a browser takes."""

import base64
from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np

from sketchtrack.protocols import Inspection
from sketchtrack.sequences.drawing.overlay import viewable

_JPEG_QUALITY = 90
_MOST_SAMPLES = 500  # of one kind, for one target
_SAMPLE_KINDS = ("positives", "negatives", "candidates", "particles")


def jpeg_of(image: np.ndarray, levels: tuple[float, float], reduction: int) -> bytes:
    """A frame with its sides divided by `reduction`, a power of two. Halving is far quicker than other ratios."""
    while reduction > 1 and min(image.shape[:2]) > 1:
        image, reduction = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2)), reduction // 2
    if image.dtype != np.uint8 or image.shape[2:] != (3,):
        image = viewable(image, levels)
    return cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY))[1].tobytes()


def data_url(image: np.ndarray) -> str:
    return "data:image/png;base64," + base64.b64encode(cv2.imencode(".png", image)[1].tobytes()).decode()


def described(inspections: Mapping[int, Inspection]) -> list[dict[str, Any]]:
    return [
        {
            "target": target,
            "samples": {kind: _some(getattr(inspection, kind)) for kind in _SAMPLE_KINDS},
            "sketches": {name: data_url(picture) for name, picture in inspection.centres.items()},
        }
        for target, inspection in inspections.items()
    ]


def _some(boxes: np.ndarray) -> list[list[float]]:
    return np.nan_to_num(np.asarray(boxes, float)[:: len(boxes) // (_MOST_SAMPLES + 1) + 1]).round(1).tolist()
