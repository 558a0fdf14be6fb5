"""The time of a frame, and the checks on times and hints."""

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
