"""The box round the target's silhouette, and how far to trust it. It takes in the whole of a distinct object."""

import math
from typing import Annotated

import numpy as np

from sketchtrack.features.colour import Quantiser
from sketchtrack.features.window import PixelView, Sampling, resample
from sketchtrack.kernels.lanes import greater, lesser
from sketchtrack.kernels.linking import routine
from sketchtrack.kernels.records import Floats1, Record, shaped
from sketchtrack.limits import MIN_BOX_SIDE
from sketchtrack.outline.segmentation import (
    AREA,
    BARRIER,
    BOTTOM,
    CLUTTER,
    COLOUR,
    LEFT,
    RIGHT,
    SIDE,
    TOP,
    Segmenting,
    segment,
)
from sketchtrack.pose import Pose, StoredPose, clamp, get_pose, overlap_of, set_pose, shared_area, size_of
from sketchtrack.scene.presence import Presences

_MOST_OTHERS = 16
_MARGIN = 0.33  # round the box, of its size and its longer side together
_CALIBRATION = 0.6  # the share kept of how the given box differed from its silhouette's
_TRUST_BIAS, _BY_GIVEN, _BY_COLOUR = -10.5, 6.0, 3.0  # the log-odds of clarity, and what cues add to the barrier's
_TRUST_RATE = 0.3


class Silhouette(Record):
    """People draw boxes tight or loose, and sometimes round a part. So the given box sets both margins and trust."""

    given_fit: float
    offset: StoredPose  # of the given box from its silhouette's, in the sides of that
    box: StoredPose  # as last measured
    clarity: float  # then, in 0..1: how cleanly it parted from its surroundings
    trust: float  # the running mean of that


class Outlining(Record):
    others: Annotated[np.ndarray, float, _MOST_OTHERS, 4]
    segmenting: Segmenting
    sampling: Sampling


@routine
def measure_silhouette(
    own: Silhouette,
    picture: PixelView,
    box: Pose,
    histogram: Floats1,
    quantiser: Quantiser,
    presences: Presences,
    index: int,
    work: Outlining,
) -> None:
    """Of the object in a box. It takes in no part of the presences, other than its own at `index`."""
    margin = _MARGIN * (size_of(box) + greater(box.w, box.h))
    window = Pose(box.x, box.y, box.w + 2 * margin, box.h + 2 * margin, 0.0)
    step_x, step_y, left, top = window.w / SIDE, window.h / SIDE, box.x - window.w / 2, box.y - window.h / 2
    resample(picture, window, work.segmenting.planes[0], work.sampling)
    others, count = work.others, 0
    for each in range(len(presences)):
        other = get_pose(presences[each].box)
        if each != index and count < _MOST_OTHERS and presences[each].sureness and shared_area(window, other):
            others[count, 0], others[count, 1] = (
                (other.x - other.w / 2 - left) / step_x,
                (other.x + other.w / 2 - left) / step_x,
            )
            others[count, 2], others[count, 3] = (
                (other.y - other.h / 2 - top) / step_y,
                (other.y + other.h / 2 - top) / step_y,
            )
            count += 1
    segment(histogram, quantiser, box.w / step_x / 2, box.h / step_y / 2, shaped(others, (count, 4)), work.segmenting)

    out, offset = work.segmenting.out, own.offset
    w = greater(greater(out[RIGHT] - out[LEFT], 1.0) * step_x, MIN_BOX_SIDE)
    h = greater(greater(out[BOTTOM] - out[TOP], 1.0) * step_y, MIN_BOX_SIDE)
    x, y = left + (out[LEFT] + out[RIGHT]) / 2 * step_x, top + (out[TOP] + out[BOTTOM]) / 2 * step_y
    set_pose(own.box, Pose(x + offset.x * w, y + offset.y * h, w * (1 + offset.w), h * (1 + offset.h), 0.0))
    odds = _TRUST_BIAS + _BY_GIVEN * own.given_fit + _BY_COLOUR * (out[COLOUR] - out[CLUTTER])
    own.clarity = (1 + math.tanh((odds + lesser(out[BARRIER], _BY_COLOUR)) / 2)) / 2 if out[AREA] else 0.0
    frame = Pose(picture.width / 2, picture.height / 2, float(picture.width), float(picture.height), 0.0)
    own.clarity *= shared_area(window, frame) > (1 + _MARGIN) * box.w * box.h  # or it has no surroundings to part from
    own.trust += _TRUST_RATE * (own.clarity - own.trust)


@routine
def start_silhouette(
    own: Silhouette,
    picture: PixelView,
    given: Pose,
    histogram: Floats1,
    quantiser: Quantiser,
    presences: Presences,
    index: int,
    work: Outlining,
) -> None:
    offset, most = own.offset, _CALIBRATION / 2
    set_pose(offset, Pose(0.0, 0.0, 0.0, 0.0, 0.0))
    measure_silhouette(own, picture, given, histogram, quantiser, presences, index, work)
    found = get_pose(own.box)
    own.given_fit = overlap_of(found, given)
    offset.x = clamp(_CALIBRATION * (given.x - found.x) / found.w, -most, most)
    offset.y = clamp(_CALIBRATION * (given.y - found.y) / found.h, -most, most)
    offset.w = clamp(_CALIBRATION * (given.w / found.w - 1), -most, most)
    offset.h = clamp(_CALIBRATION * (given.h / found.h - 1), -most, most)
    measure_silhouette(own, picture, given, histogram, quantiser, presences, index, work)
    own.trust = own.clarity
