"""The box of the object under a click."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from sketchtrack.box import Box, finite_numbers
from sketchtrack.frames import FrameFormat
from sketchtrack.limits import MIN_BOX_SIDE
from sketchtrack.refining.crops import FrameCropper
from sketchtrack.refining.model import DEFAULT_MODEL
from sketchtrack.refining.network import network

_VIEWS = ((1.0, 448), (0.4, 320), (0.15, 224))  # a crop's side as a share of the frame's longer one, and its size
_LEAST_QUALITY = 0.4
_MOST_OF_A_FRAME = 0.5  # more is the background
_NEARLY_AS_GOOD = 0.1  # in quality


def box_at(image: np.ndarray, point: Iterable[float], model: str | Path = DEFAULT_MODEL, device: str = "cpu") -> Box:
    """The box of the object at (x, y), or a ValueError if the model makes out none there."""
    picture, place = FrameCropper(image, FrameFormat.of(image)), finite_numbers(point, 2)
    width, height = picture.format.width, picture.format.height
    if place is None or not (0 <= place[0] <= width and 0 <= place[1] <= height):
        raise ValueError(f"a click is an x and a y within the {width}x{height} frame, not {point!r:.60}")
    found = []
    for share, size in _VIEWS:
        side, sam = share * max(width, height), network(model, device, size)
        crop = picture.crop(Box.around(place[0], place[1], side, side), 0, size)
        choices = sam.prompted(sam.encode([crop.pixels])[0], crop.within(np.array([place])))
        for logits, quality in zip(choices.logits, choices.quality.tolist(), strict=True):
            box = crop.box(mask := crop.mask(logits))
            is_whole = box and not crop.cuts(mask) and min(box.w, box.h) >= MIN_BOX_SIDE
            if box and is_whole and quality >= _LEAST_QUALITY and box.w * box.h < _MOST_OF_A_FRAME * width * height:
                found.append((quality, box))
    if not found:
        raise ValueError("no object stands out there; click nearer its middle, or drag a box round it")
    # A shirt is as clear an object as its wearer, but people track wholes.
    least = max(found)[0] - _NEARLY_AS_GOOD
    return max((box for quality, box in found if quality >= least), key=lambda box: box.w * box.h)
