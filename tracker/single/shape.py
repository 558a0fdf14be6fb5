"""Size, aspect and turn, from how the filter's score changes as the box is warped, and from the colour outline."""

import math

import numpy as np

from sketchtrack.frames import Pixels
from sketchtrack.limits import MIN_BOX_SIDE
from sketchtrack.single.colour import Outline
from sketchtrack.single.lens import Lens, View
from sketchtrack.single.peaks import vertex
from sketchtrack.single.pose import Pose

_GROWTH, _STRETCH, _TURN = 0.05, 0.05, 0.1  # the warps tried
_GROWTH_GAIN, _STRETCH_GAIN, _TURN_GAIN = 0.5, 0.15, 0.7  # the share taken of the step to each best warp
_OUTLINE_GROWTH, _OUTLINE_STRETCH, _OUTLINE_TURN = 0.1, 0.07, 1.5
_FAINT, _CLEAR = 0.4, 0.8  # colour contrasts at which the outline counts for nothing, and in full
_RIGHTING = 0.01  # most targets stay upright, so a turn that the picture does not keep up fades
_TURNABLE_SIZE = 25.0  # pixels; a smaller target's turn is mostly noise
_SPIN_RATE, _SPIN_GAIN, _WOBBLE = 0.4, 0.9, 0.015  # a steady turn, past a wobble in radians, is carried on
_MIN_SIZE = 6.0  # pixels
_MAX_STRETCH = 3.0


class Shaper:
    def __init__(self, lens: Lens, pixels: Pixels, given: Pose, outline: Outline, turns: bool) -> None:
        self._lens, self._outline, self._turns = lens, outline, turns
        self._spin = 0.0
        size = math.sqrt(given.w * given.h)
        self._sizes = min(size, max(_MIN_SIZE, size / 10)), max(size, math.sqrt(pixels.width * pixels.height))
        self._aspect = given.w / given.h

    def refine(self, pixels: Pixels, view: View, pose: Pose, weights: np.ndarray) -> tuple[Pose, np.ndarray]:
        """A pose that fits the weights better, and the closeup at the old one."""
        warps = [(_GROWTH, 0.0, 0.0), (0.0, _STRETCH, 0.0), (0.0, 0.0, _TURN)][: 3 if self._turns else 2]
        poses = [pose.reshaped(sign * g, sign * s, sign * t) for g, s, t in warps for sign in (-1, 1)]
        closeups = self._lens.closeups(pixels, [pose, *poses], view)
        middle, *scores = (closeups.reshape(len(closeups), -1) @ weights.reshape(-1)).tolist()
        steps = [vertex(before, middle, after) for before, after in zip(scores[::2], scores[1::2], strict=True)]
        turn = steps[2] * _TURN * _TURN_GAIN if self._turns else 0.0
        turn += math.copysign(_SPIN_GAIN * max(abs(self._spin) - _WOBBLE, 0.0), self._spin)
        self._spin += _SPIN_RATE * (turn - self._spin)
        turn = (turn - _RIGHTING * math.sin(2 * pose.angle)) * min(pose.w * pose.h / _TURNABLE_SIZE**2, 1.0)
        pose = pose.reshaped(steps[0] * _GROWTH * _GROWTH_GAIN, steps[1] * _STRETCH * _STRETCH_GAIN, turn)
        return self._bounded(pose), closeups[0]

    def fit_outline(self, pose: Pose, outline: Outline) -> Pose:
        """Move towards a box that the target's colour fills as it filled the given one."""
        given = self._outline
        trust = min(max((outline.contrast - _FAINT) / (_CLEAR - _FAINT), 0.0), 1.0)
        growth = _OUTLINE_GROWTH * (outline.spill - given.spill)
        stretch = _OUTLINE_STRETCH * (outline.sideways - given.sideways)
        elongation = (pose.w - pose.h) / (pose.w + pose.h)
        turn = _OUTLINE_TURN * (outline.diagonal - given.diagonal) * elongation if self._turns else 0.0
        return self._bounded(pose.reshaped(trust * growth, trust * stretch, trust * turn))

    def _bounded(self, pose: Pose) -> Pose:
        size = min(max(math.sqrt(pose.w * pose.h), self._sizes[0]), self._sizes[1])
        root = math.sqrt(min(max(pose.w / pose.h, self._aspect / _MAX_STRETCH), self._aspect * _MAX_STRETCH))
        return Pose(pose.x, pose.y, max(size * root, MIN_BOX_SIDE), max(size / root, MIN_BOX_SIDE), pose.angle)
