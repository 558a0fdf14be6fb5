"""Size, aspect and turn, from how the filter's score changes as the box is warped."""

import math
from dataclasses import dataclass

from sketchtrack.correlation.filter import RECENT, TRUSTED
from sketchtrack.correlation.localiser import vertex
from sketchtrack.frames import Pixels
from sketchtrack.limits import MIN_BOX_SIDE
from sketchtrack.pose import Pose

_GROWTH, _STRETCH, _TURN = range(3)


@dataclass(frozen=True)
class ShapeSettings:
    """Triples are for log size, log aspect, and turn in radians."""

    warps: tuple[float, float, float] = (0.05, 0.05, 0.1)  # tried either way
    gains: tuple[float, float, float] = (0.5, 0.11, 0.7)  # the share taken of the step to the best warp
    momenta: tuple[float, float, float] = (0.9, 0.0, 0.9)  # the share carried on of a steady change
    wobbles: tuple[float, float, float] = (0.01, 0.01, 0.015)  # a change below this is not steady
    momentum_rate: float = 0.4
    reach: float = 1.0  # in warps
    trusted_share: float = 0.3  # some of the trusted filter stops the box from creeping
    righting: float = 0.01  # most targets stay upright, so a turn that the picture does not keep up fades
    turnable_size: float = 25.0  # pixels; a smaller target's turn is mostly noise
    least_size: float = 6.0  # pixels
    most_shrink: float = 10.0  # times the given size
    most_stretch: float = 3.0  # times the given aspect


class ShapeEstimator:
    def __init__(self, pixels: Pixels, given: Pose, turns: bool, settings: ShapeSettings) -> None:
        self._settings, self._axes = settings, (_GROWTH, _STRETCH, _TURN)[: 3 if turns else 2]
        self._rates = [0.0, 0.0, 0.0]
        least = min(given.size, max(settings.least_size, given.size / settings.most_shrink))
        self._sizes = least, max(given.size, math.sqrt(pixels.width * pixels.height))
        self._aspect = given.w / given.h

    @property
    def restlessness(self) -> float:
        """The fastest recent change, in wobbles."""
        return max(abs(rate) / wobble for rate, wobble in zip(self._rates, self._settings.wobbles, strict=True))

    def warps(self, pose: Pose) -> list[Pose]:
        """The poses whose scores `refine` needs: this one, then each warp of it, back and forth."""
        growth, stretch, turn = self._settings.warps
        changes = ((growth, 0.0, 0.0), (0.0, stretch, 0.0), (0.0, 0.0, turn))[: len(self._axes)]
        return [pose, *(pose.reshaped(sign * g, sign * s, sign * t) for g, s, t in changes for sign in (-1, 1))]

    def refine(self, pose: Pose, scores: list[list[float]], weight: float = 1.0, stretches: bool = True) -> Pose:
        """A pose that fits the filter better, given the scores of its `warps`."""
        settings, changes = self._settings, [0.0, 0.0, 0.0]
        middle, *warped = (each[RECENT] + settings.trusted_share * (each[TRUSTED] - each[RECENT]) for each in scores)
        for axis in self._axes:
            rate, step = self._rates[axis], vertex(warped[2 * axis], middle, warped[2 * axis + 1], settings.reach)
            # A change is carried on only while the picture agrees, or it would run away. It then counts in full,
            # since a fast change weakens the score.
            steady = max(abs(rate) - settings.wobbles[axis], 0.0) if step * rate > 0 else 0.0
            share = max(weight, 1.0) if steady else weight
            changes[axis] = share * step * settings.warps[axis] * settings.gains[axis]
            changes[axis] += math.copysign(settings.momenta[axis] * steady, rate)
            self._rates[axis] += settings.momentum_rate * (changes[axis] - rate)
        changes[_STRETCH] *= stretches
        turnable = min(pose.w * pose.h / settings.turnable_size**2, 1.0)
        changes[_TURN] = (changes[_TURN] - settings.righting * math.sin(2 * pose.angle)) * turnable
        return self.bounded(pose.reshaped(*changes))

    def bounded(self, pose: Pose, free: bool = False) -> Pose:
        """Within reason, by the given pose. A `free` one is taken as it is, and sets the aspect to keep near."""
        if free:
            self._aspect = pose.w / pose.h
        most = self._settings.most_stretch
        size = min(max(pose.size, self._sizes[0]), self._sizes[1])
        root = math.sqrt(min(max(pose.w / pose.h, self._aspect / most), self._aspect * most))
        return Pose(pose.x, pose.y, max(size * root, MIN_BOX_SIDE), max(size / root, MIN_BOX_SIDE), pose.angle)
