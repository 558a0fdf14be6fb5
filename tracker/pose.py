"""Where a target is, how large, and how far it has turned. In kernels, an upright pose stands for a box."""

import math
from typing import NamedTuple

from sketchtrack.box import Box
from sketchtrack.compiled import helper
from sketchtrack.kernels.lanes import greater, lesser
from sketchtrack.kernels.records import Record


class Pose(NamedTuple):
    x: float  # of the centre
    y: float
    w: float  # along the target's own axes
    h: float
    angle: float  # clockwise, in radians


class StoredPose(Record):
    x: float
    y: float
    w: float
    h: float
    angle: float


def pose_of(box: Box) -> Pose:
    return Pose(*map(float, (*box.centre, box.w, box.h, 0)))


def box_of(pose: Pose) -> Box:
    return Box.around(*upright(pose)[:4])


@helper
def get_pose(stored: StoredPose) -> Pose:
    return Pose(stored.x, stored.y, stored.w, stored.h, stored.angle)


@helper
def set_pose(stored: StoredPose, pose: Pose) -> None:
    stored.x, stored.y, stored.w, stored.h, stored.angle = pose


@helper
def clamp(value: float, low: float, high: float) -> float:
    return lesser(greater(value, low), high)


@helper
def size_of(pose: Pose) -> float:
    return math.sqrt(pose.w * pose.h)


@helper
def length_of(across: float, down: float) -> float:
    return math.sqrt(across * across + down * down)


@helper
def upright(pose: Pose) -> Pose:
    """The box round the target's ellipse: few targets fill the corners of their box."""
    cos, sin = math.cos(pose.angle), math.sin(pose.angle)
    return Pose(pose.x, pose.y, length_of(pose.w * cos, pose.h * sin), length_of(pose.w * sin, pose.h * cos), 0.0)


@helper
def placed(pose: Pose, x: float, y: float) -> Pose:
    return Pose(x, y, pose.w, pose.h, pose.angle)


@helper
def shifted(pose: Pose, widths: float, heights: float) -> Pose:
    """Moved along its own axes, by multiples of its sides."""
    cos, sin, u, v = math.cos(pose.angle), math.sin(pose.angle), widths * pose.w, heights * pose.h
    return placed(pose, pose.x + u * cos - v * sin, pose.y + u * sin + v * cos)


@helper
def shift_to(pose: Pose, x: float, y: float) -> tuple[float, float]:
    """The widths and heights by which it would be `shifted` to a point. It works on arrays too."""
    cos, sin, across, down = math.cos(pose.angle), math.sin(pose.angle), x - pose.x, y - pose.y
    return (across * cos + down * sin) / pose.w, (down * cos - across * sin) / pose.h


@helper
def reshaped(pose: Pose, growth: float, stretch: float, turn: float) -> Pose:
    """With log size changed by `growth`, log width by `stretch` at the height's expense, and turned."""
    w, h = pose.w * math.exp(growth + stretch), pose.h * math.exp(growth - stretch)
    return Pose(pose.x, pose.y, w, h, pose.angle + turn)


@helper
def blended(pose: Pose, other: Pose, share: float) -> Pose:
    """This share of the way to the other's centre and sides."""
    x, y = pose.x + share * (other.x - pose.x), pose.y + share * (other.y - pose.y)
    return Pose(x, y, pose.w + share * (other.w - pose.w), pose.h + share * (other.h - pose.h), pose.angle)


@helper
def fitted(pose: Pose, box: Pose, share: float) -> Pose:
    """On a box's centre, and stretched without turning by this share of the way to where it fills the box."""
    own = upright(pose)
    wider, taller, level = math.log(box.w / own.w), math.log(box.h / own.h), math.cos(2 * pose.angle)
    return reshaped(placed(pose, box.x, box.y), share * (wider + taller) / 2, share * level * (wider - taller) / 2, 0.0)


@helper
def sizes_apart(pose: Pose, other: Pose) -> float:
    """Between the centres, in multiples of the first one's size."""
    return length_of(pose.x - other.x, pose.y - other.y) / size_of(pose)


@helper
def shared_area(box: Pose, other: Pose) -> float:
    across = lesser((box.w + other.w) / 2 - abs(box.x - other.x), lesser(box.w, other.w))
    down = lesser((box.h + other.h) / 2 - abs(box.y - other.y), lesser(box.h, other.h))
    return greater(across, 0.0) * greater(down, 0.0)


@helper
def overlap_of(box: Pose, other: Pose) -> float:
    shared = shared_area(box, other)
    return shared / (box.w * box.h + other.w * other.h - shared)
