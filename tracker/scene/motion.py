"""How a target moves: at rest, on a slow course or at a quick velocity, each as far as it lately held."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from sketchtrack.compiled import helper
from sketchtrack.kernels.lanes import lesser
from sketchtrack.kernels.linking import routine
from sketchtrack.kernels.records import Record
from sketchtrack.pose import Pose, clamp, length_of, shift_to, size_of

REST, SLOW, QUICK, LAGGING = range(4)  # the last smooths QUICK again, which shows by how much that lags on a curve


@dataclass(frozen=True)
class MotionSettings:
    quick_rate: float = 0.4  # the newest step's share
    slow_rate: float = 0.08
    error_rate: float = 0.1
    first_error: float = 0.1  # in target sizes
    least_error: float = 0.03
    drag: float = 0.01  # the share of its speed that an unseen target loses each frame
    straying: float = 0.05  # target sizes a frame, by which it may leave its course meanwhile


class Motion(Record):
    """Places are in pixels, and velocities in pixels for each unit of time."""

    unseen: float  # frames
    error: float  # of recent predictions, in target sizes, squared
    speed: float  # the mean square of QUICK, over the steps that count in SLOW
    travel: float  # the fading sum of its steps' lengths, in its sizes
    gait: Annotated[np.ndarray, float, 2]  # and of the steps themselves, along its own axes
    seen: Annotated[np.ndarray, float, 2]  # where it last was
    expected: Annotated[np.ndarray, float, 2]  # where it is now, if it was seen on the last frame
    course: Annotated[np.ndarray, float, 2]  # and if it has kept its course since the last sure sighting
    velocities: Annotated[np.ndarray, float, 4, 2]
    spans: Annotated[np.ndarray, float, 4]  # the time over which each was measured, fading
    errors: Annotated[np.ndarray, float, 3]  # like `error`, had each been used alone


@helper
def straightness(motion: Motion) -> float:
    """From 0 for a target that stands or wanders, to 1 for one that keeps its course."""
    share = (motion.velocities[SLOW, 0] ** 2 + motion.velocities[SLOW, 1] ** 2) / (motion.speed + 1e-12)
    return clamp(2.5 * share - 0.5, 0.0, 1.0)


@helper
def spread(motion: Motion, frames: float, settings: MotionSettings) -> float:
    """The deviation of the target from where it is expected after so many frames out of sight, in its sizes."""
    variance = (motion.error + settings.least_error**2) * (1 + frames)
    return math.sqrt(variance + (settings.straying * frames) ** 2)


@helper
def velocity(motion: Motion, axis: int) -> float:
    """To report. Half of its lag is made up (Brown's method); more would add noise."""
    quick = motion.velocities[QUICK, axis]
    return quick + (quick - motion.velocities[LAGGING, axis]) / 2


@routine
def onward(motion: Motion, pose: Pose) -> float:
    """From -1 to 1: how far a step to this pose goes the target's usual way, as an animal goes head first."""
    across, down = _own_step(motion, pose)
    return (across * motion.gait[0] + down * motion.gait[1]) / ((motion.travel + 1) * (length_of(across, down) + 0.5))


@routine
def _own_step(motion: Motion, pose: Pose) -> tuple[float, float]:
    widths, heights = shift_to(pose, motion.seen[0], motion.seen[1])
    return -widths * pose.w / size_of(pose), -heights * pose.h / size_of(pose)


@routine
def jump(motion: Motion, x: float, y: float) -> None:
    """Move to a place that the target was not seen to travel to."""
    motion.seen[0] = motion.expected[0] = motion.course[0] = x
    motion.seen[1] = motion.expected[1] = motion.course[1] = y
    motion.unseen = 0


@routine
def predict_motion(motion: Motion, interval: float, settings: MotionSettings) -> None:
    kept = straightness(motion)
    for axis in range(2):
        mean = weights = 0.0
        for model in range(3):
            weight = (motion.errors[model] + settings.least_error**2) ** -2
            mean, weights = mean + weight * motion.velocities[model, axis], weights + weight
        motion.expected[axis] = motion.seen[axis] + mean / weights * interval
        motion.course[axis] += kept * motion.velocities[SLOW, axis] * interval


@routine
def observe_motion(motion: Motion, pose: Pose, interval: float, sure: bool, settings: MotionSettings) -> None:
    """A step from the last frame. A box sticks at the edge of a cover, so only `sure` steps count in the course."""
    (across, down), kept = _own_step(motion, pose), 1 - settings.drag
    motion.gait[0], motion.gait[1] = kept * motion.gait[0] + across, kept * motion.gait[1] + down
    motion.travel = kept * motion.travel + length_of(across, down)
    x, y, size = pose.x, pose.y, size_of(pose)
    across, down, velocities = x - motion.seen[0], y - motion.seen[1], motion.velocities
    if interval:
        miss = ((x - motion.expected[0]) ** 2 + (y - motion.expected[1]) ** 2) / size**2
        motion.error += settings.error_rate * (lesser(miss, 1.0) - motion.error)
        for model in range(3):
            miss = (
                (across - velocities[model, 0] * interval) ** 2 + (down - velocities[model, 1] * interval) ** 2
            ) / size**2
            motion.errors[model] += settings.error_rate * (miss - motion.errors[model])
        _approach(motion, QUICK, across / interval, down / interval, interval, settings.quick_rate)
        _approach(motion, LAGGING, velocities[QUICK, 0], velocities[QUICK, 1], interval, settings.quick_rate)
        if sure:
            share = _approach(motion, SLOW, across / interval, down / interval, interval, settings.slow_rate)
            motion.speed += share * (velocities[QUICK, 0] ** 2 + velocities[QUICK, 1] ** 2 - motion.speed)
    motion.seen[0], motion.seen[1] = x, y


@routine
def set_course(motion: Motion, sure: bool) -> None:
    """From where the target was last seen. One that keeps its course needs a `sure` sighting to leave it."""
    if sure or straightness(motion) < 1:
        motion.course[0], motion.course[1] = motion.seen[0], motion.seen[1]


@routine
def miss_motion(motion: Motion, frames: float, settings: MotionSettings) -> None:
    kept, left = straightness(motion), 1 - settings.drag
    motion.unseen, motion.speed = motion.unseen + frames, motion.speed * left * left
    for axis in range(2):
        motion.velocities[SLOW, axis] *= left
        motion.velocities[QUICK, axis] = motion.velocities[LAGGING, axis] = kept * motion.velocities[SLOW, axis]


@routine
def _approach(motion: Motion, model: int, across: float, down: float, interval: float, rate: float) -> float:
    motion.spans[model] = (1 - rate) * motion.spans[model] + interval
    share, own = interval / motion.spans[model], motion.velocities[model]
    own[0], own[1] = own[0] + share * (across - own[0]), own[1] + share * (down - own[1])
    return share
