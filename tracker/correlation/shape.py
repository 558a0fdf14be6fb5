"""Size, aspect and turn, from how the filter's score changes as the box is warped."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from sketchtrack.compiled import helper
from sketchtrack.kernels.lanes import greater, lesser
from sketchtrack.kernels.linking import routine
from sketchtrack.kernels.records import Record
from sketchtrack.limits import MIN_BOX_SIDE
from sketchtrack.pose import Pose, clamp, reshaped, size_of

GROWTH, STRETCH, TURN = range(3)  # of log size, of log aspect, and in radians, which a warp changes twice as much
_LEAST_SIZE = 6.0  # pixels
_MOST_STRETCH = 3.0  # times the given aspect


@dataclass(frozen=True)
class ShapeSettings:
    warp: float = 0.05  # tried either way
    gain: float = 0.5  # the share taken of the step to the best warp
    stretch_gain: float = 0.11
    turn_gain: float = 0.8
    momentum: float = 0.9  # the share carried on of a steady growth or turn
    momentum_rate: float = 0.4
    wobble: float = 0.2  # warps; a change below this is not steady
    trusted_share: float = 0.3  # some of the trusted filter stops the box from creeping
    restoring: float = 0.05  # the share by which a doubtful box goes back to its last sure shape, a frame
    righting: float = 0.01  # most targets stay upright, so a turn that the picture does not keep up fades
    tall_righting: float = 0.12  # added for a tall box: a walker's head and the scene behind part as if it leaned
    turnable_size: float = 35.0  # pixels; a smaller target's turn is mostly noise


class Shape(Record):
    least: float  # size
    most: float
    aspect: float
    rates: Annotated[np.ndarray, float, 3]  # of change lately, in warps a fit


@routine
def start_shape(shape: Shape, given: Pose, frame_size: float) -> None:
    shape.least, shape.most = lesser(size_of(given), _LEAST_SIZE), greater(size_of(given), frame_size)
    shape.aspect, shape.rates[GROWTH], shape.rates[STRETCH], shape.rates[TURN] = given.w / given.h, 0, 0, 0


@routine
def bounded(shape: Shape, pose: Pose) -> Pose:
    size = clamp(size_of(pose), shape.least, shape.most)
    root = math.sqrt(clamp(pose.w / pose.h, shape.aspect / _MOST_STRETCH, shape.aspect * _MOST_STRETCH))
    return Pose(pose.x, pose.y, greater(size * root, MIN_BOX_SIDE), greater(size / root, MIN_BOX_SIDE), pose.angle)


@helper
def warped(pose: Pose, axis: int, amount: float) -> Pose:
    return reshaped(pose, amount * (axis == GROWTH), amount * (axis == STRETCH), 2 * amount * (axis == TURN))


@helper
def vertex(before: float, middle: float, after: float) -> float:
    """Where in ±1 the parabola through three scores, one unit apart, is highest."""
    return clamp((after - before) / (2 * greater(2 * middle - before - after, 1e-9)), -1.0, 1.0)


@helper
def is_calm(shape: Shape, settings: ShapeSettings) -> bool:
    return greater(abs(shape.rates[GROWTH]), abs(shape.rates[TURN])) < settings.wobble


@routine
def refined(shape: Shape, pose: Pose, axis: int, step: float, weight: float, settings: ShapeSettings) -> Pose:
    """The pose, moved along one axis towards the warp that scored best, `step` warps away."""
    if axis == STRETCH:
        return warped(pose, axis, weight * step * settings.stretch_gain * settings.warp)
    # A change is carried on only while the picture agrees, or it would run away. It then counts in full, since a fast
    # change weakens the score.
    rate = shape.rates[axis]
    steady = greater(abs(rate) - settings.wobble, 0.0) if step * rate > 0 else 0.0
    change = (
        (greater(weight, 1.0) if steady else weight) * step * (settings.turn_gain if axis == TURN else settings.gain)
    )
    change += math.copysign(settings.momentum * steady, rate)
    shape.rates[axis] += settings.momentum_rate * (change - rate)
    change *= settings.warp
    if axis == TURN:
        turnable = lesser(pose.w * pose.h / settings.turnable_size**2, 1.0)
        change = (change - settings.righting / 2 * math.sin(2 * pose.angle)) * turnable
    return warped(pose, axis, change)


@helper
def righted(pose: Pose, share: float, settings: ShapeSettings) -> Pose:
    """Turned towards the upright, as far as it is taller than it is wide."""
    tallness = greater((pose.h**2 - pose.w**2) / (pose.w**2 + pose.h**2), 0.0)
    return reshaped(pose, 0.0, 0.0, -settings.tall_righting * share * tallness * math.sin(2 * pose.angle))
