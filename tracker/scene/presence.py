"""How targets stand to one another: who touches whom, and who covers whom."""

from typing import Annotated

import numpy as np

from sketchtrack.kernels.lanes import greater
from sketchtrack.kernels.linking import routine
from sketchtrack.kernels.records import Axes, Record
from sketchtrack.pose import Pose, StoredPose, get_pose, shared_area

_JITTER = 0.02  # sizes; a shorter step has no direction


class Presence(Record):
    """What the others know of a target."""

    box: StoredPose
    sureness: float  # that it is in that box, in 0..1
    nearness: float  # to the camera; only the order counts
    step_x: float  # since the last frame
    step_y: float


Presences = Annotated[np.ndarray, Axes(Presence, 1)]


@routine
def covered_share(box: Pose, presences: Presences, own: int) -> float:
    """Of a box, by those that are in front of the presence at `own`."""
    clear = 1.0
    for index in range(len(presences)):
        other = presences[index]
        if other.nearness > presences[own].nearness:
            clear *= 1 - other.sureness * shared_area(box, get_pose(other.box)) / (box.w * box.h)
    return 1 - clear


@routine
def carried_share(box: Pose, step_x: float, step_y: float, presences: Presences, own: int) -> float:
    """The most of a box that lies on another presence, and has just made the same step as that has."""
    most = 0.0
    for index in range(len(presences)):
        other = presences[index]
        shared = shared_area(box, get_pose(other.box))
        if shared and index != own:
            along = step_x * other.step_x + step_y * other.step_y
            lengths = step_x**2 + step_y**2 + other.step_x**2 + other.step_y**2 + box.w * box.h * _JITTER**2
            most = greater(most, other.sureness * shared / (box.w * box.h) * 2 * along / lengths)
    return most


@routine
def contact(box: Pose, presences: Presences, own: int) -> float:
    """The greatest overlap of a box with any presence but the one at `own`, times its sureness."""
    most = 0.0
    for index in range(len(presences)):
        other = presences[index]
        shared = shared_area(box, get_pose(other.box))
        if shared and index != own:
            most = greater(most, other.sureness * shared / (box.w * box.h + other.box.w * other.box.h - shared))
    return most
