"""Time, and how a target moves in it."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from sketchtrack.box import finite_numbers

Point = tuple[float, float]
_INTERVAL_RATE = 0.1


def checked_hint(hint: object) -> Point:
    numbers = finite_numbers(hint, 2)
    if numbers is None:
        raise ValueError(f"a hint is two finite numbers x, y, not {hint!r}")
    return numbers[0], numbers[1]


def checked_time(name: str, time: object) -> float:
    numbers = None if isinstance(time, str | bytes | bool) else finite_numbers([time], 1)
    if numbers is None:
        raise ValueError(f"{name} must be a finite number, not {time!r}")
    return numbers[0]


class Clock(NamedTuple):
    """The latest frame's time. With no times given, a frame is one unit."""

    now: float = -1.0
    interval: float = 0.0  # since the frame before; 0 if it is not known
    usual: float = 0.0  # the mean of recent intervals
    given: bool = False  # whether a time has been given yet

    def started(self) -> "Clock":
        """A first box comes with no time, and its frame counts as frame 0."""
        return self if self.given or self.now >= 0 else Clock(0.0)

    def at(self, time: float | None) -> "Clock":
        """The clock on the next frame, or a ValueError."""
        if time is None:
            usual = self.usual if self.given else 1.0
            return Clock(self.now + usual, usual, usual, self.given)
        now = checked_time("time", time)
        if not self.given:
            return Clock(now, given=True)
        if now < self.now:
            raise ValueError(f"time {time!r} is earlier than the last frame's, {self.now!r}")
        interval = now - self.now
        usual = self.usual + _INTERVAL_RATE * (interval - self.usual) if self.usual else interval
        return Clock(now, interval, usual, True)

    @property
    def frames(self) -> float:
        """The last interval, in usual ones."""
        return self.interval / self.usual if self.interval else 1.0


@dataclass(frozen=True)
class MotionSettings:
    velocity_rate: float = 0.4  # the newest step's share
    lead: float = 0.5  # the share of its lag that the reported velocity makes up; more would add noise
    course_rate: float = 0.08
    course_steadiness: float = 0.75  # only steps past this count in the course
    memory_rate: float = 0.1  # of persistence and error
    least_move: float = 0.03  # in target sizes; smaller steps say nothing about persistence
    first_error: float = 0.1  # in target sizes
    kept_course: float = 0.8  # the straightness at which a target that vanishes is taken to carry on
    drag: float = 0.01  # the share of its speed that a coasting target loses each frame
    straight: tuple[float, float] = (0.2, 0.6)  # over these shares of motion that is along the course, coasting sets in


class Motion:
    """Position, a quick velocity, and a slow one to coast on. Velocities are in pixels for each unit of time."""

    def __init__(self, position: Point, settings: MotionSettings) -> None:
        self._settings = settings
        self.position = self.coasted = position  # the second has kept the course since the last sure sighting
        self.velocity = self._lagging = self.course = (0.0, 0.0)
        self.error = settings.first_error  # of recent predictions, in target sizes
        self._velocity_span = self._course_span = 0.0  # the time over which each was measured, fading
        self._agreement = self._energy = self._squared_speed = 0.0

    def expect(self, interval: float, hint: Point | None, unseen: bool, gone: bool) -> Point:
        """Move on by an interval, and give the likeliest place of a target in this state."""
        span = self.straightness * interval
        self.coasted = hint or (self.coasted[0] + self.course[0] * span, self.coasted[1] + self.course[1] * span)
        if hint or unseen:
            return self.coasted
        return self.position if gone else self._predict(interval)

    def _predict(self, interval: float) -> Point:
        """Velocity counts as far as it has lately foretold the next step: a shaking camera's does not."""
        persistence = min(max(self._agreement / (self._energy + self._settings.least_move**2), 0.0), 1.0)
        (x, y), (across, down) = self.position, self.velocity
        return x + persistence * across * interval, y + persistence * down * interval

    @property
    def straightness(self) -> float:
        """From 0 for a target that stands or wanders, to 1 for one that keeps its course."""
        low, high = self._settings.straight
        share = (self.course[0] ** 2 + self.course[1] ** 2) / (self._squared_speed + 1e-12)
        return min(max((share - low) / (high - low), 0.0), 1.0)

    @property
    def present_velocity(self) -> Point:
        """A running mean lags on a curve. Smoothing it again shows by how much (Brown's method)."""
        return _towards(self.velocity, self._lagging, -self._settings.lead)

    @property
    def keeps_course(self) -> bool:
        return self.straightness > self._settings.kept_course

    def observe(self, position: Point, interval: float, size: float, sure: bool = True, covered: bool = False) -> None:
        """Move to a measured position. Only `sure` steps count in the course."""
        settings, expected = self._settings, self._predict(interval)
        across, down = position[0] - self.position[0], position[1] - self.position[1]
        self.position = position
        if sure or covered or not self.keeps_course:
            self.coasted = position
        if not interval:
            return
        rate, (guess_x, guess_y) = settings.memory_rate, (speed * interval / size for speed in self.velocity)
        self._agreement += rate * ((guess_x * across + guess_y * down) / size - self._agreement)
        self._energy += rate * (guess_x**2 + guess_y**2 - self._energy)
        self.error = math.sqrt(self.error**2 + rate * ((math.dist(position, expected) / size) ** 2 - self.error**2))

        self._velocity_span = (1 - settings.velocity_rate) * self._velocity_span + interval
        self.velocity = _towards(self.velocity, (across / interval, down / interval), interval / self._velocity_span)
        self._lagging = _towards(self._lagging, self.velocity, interval / self._velocity_span)
        if sure:
            self._course_span = (1 - settings.course_rate) * self._course_span + interval
            share = interval / self._course_span
            self.course = _towards(self.course, (across / interval, down / interval), share)
            self._squared_speed += share * (self.velocity[0] ** 2 + self.velocity[1] ** 2 - self._squared_speed)

    def jump(self, position: Point) -> None:
        """Move to a position that the target did not travel to."""
        self.position = self.coasted = position

    def coast(self, position: Point, on_course: bool) -> None:
        """Move to a position that was not measured, but may be a better guess at the course."""
        kept, straightness = 1 - self._settings.drag, self.straightness
        self.position = position
        if on_course:
            self.coasted = position
        self.course = kept * self.course[0], kept * self.course[1]
        self._squared_speed *= kept * kept
        self.velocity = self._lagging = straightness * self.course[0], straightness * self.course[1]


def _towards(old: Point, new: Point, share: float) -> Point:
    return old[0] + share * (new[0] - old[0]), old[1] + share * (new[1] - old[1])
