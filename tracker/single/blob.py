"""The patch of the target's colour near a place. Its axis gives the turn of a long target at a stroke."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from sketchtrack.features.window import sample_window
from sketchtrack.frames import Pixels
from sketchtrack.single.colour import ColourModel
from sketchtrack.single.pose import Pose

_SIDE = 40  # samples
_REACH = 1.6  # the side of the sampled square, in lengths of the target
_LIKELY = 0.6  # colours less likely than this are background
_LONG = 0.6  # the elongation of a shape twice as long as it is wide
_DISC = (np.hypot(*np.ogrid[-1 : 1 : _SIDE * 1j, -1 : 1 : _SIDE * 1j]) <= 1).astype(np.float32)


class Blob(NamedTuple):
    x: float
    y: float
    axis: float  # clockwise from the horizontal, in radians
    elongation: float  # 0 for a disc, 1 for a line


class Aligner:
    """Turns a box to lie along the blob near it, as it lay along the blob when it was given."""

    def __init__(self, pixels: Pixels, given: Pose, colours: ColourModel) -> None:
        blob = blob_near(pixels, given, colours)
        self._colours, self._is_long, self._offset = colours, blob.elongation > _LONG, given.angle - blob.axis

    def turned(self, pixels: Pixels, place: Pose) -> list[Pose]:
        """Both ways along the blob, the smaller turn first; or neither, unless target and blob are both long."""
        if not self._is_long or (blob := blob_near(pixels, place, self._colours)).elongation <= _LONG:
            return []
        turn = math.remainder(blob.axis + self._offset - place.angle, math.pi)
        return [place.at(blob.x, blob.y).reshaped(0.0, 0.0, turn + flip) for flip in (0.0, math.pi)]


def blob_near(pixels: Pixels, pose: Pose, colours: ColourModel) -> Blob:
    side = _REACH * max(pose.w, pose.h)
    planes = np.empty((3, _SIDE, _SIDE), np.float32)
    sample_window(pixels, pose.x, pose.y, side, side, planes)
    likeness = cv2.blur(np.maximum(colours.likelihoods(planes) - _LIKELY, 0) * _DISC, (3, 3))
    # Only the heaviest patch counts, as a few far specks would swing the axis.
    _, patches = cv2.connectedComponents((likeness > likeness.max() / 4).view(np.uint8))
    heaviest = np.bincount(patches.ravel(), likeness.ravel(), 2)[1:].argmax() + 1
    moments = cv2.moments(likeness * (patches == heaviest))
    mass, spread = moments["m00"], moments["mu20"] + moments["mu02"]
    if mass < 1 or spread < 1:
        return Blob(pose.x, pose.y, 0.0, 0.0)
    x, y = ((moments[name] / mass - (_SIDE - 1) / 2) * side / _SIDE for name in ("m10", "m01"))
    sideways, diagonal = moments["mu20"] - moments["mu02"], 2 * moments["mu11"]
    return Blob(pose.x + x, pose.y + y, math.atan2(diagonal, sideways) / 2, math.hypot(sideways, diagonal) / spread)
