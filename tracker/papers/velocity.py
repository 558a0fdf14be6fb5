"""The velocity that the papers' trackers report. They predict nothing with it."""

from sketchtrack.clock import Point

_RATE = 0.4  # the newest step's share


class Velocity:
    def __init__(self, position: Point) -> None:
        self._position, self._span = position, 0.0
        self.velocity = 0.0, 0.0

    def observe(self, position: Point, interval: float) -> None:
        (x, y), (last_x, last_y), (across, down) = position, self._position, self.velocity
        self._position = position
        if interval:
            self._span = span = (1 - _RATE) * self._span + interval
            self.velocity = (
                across + (x - last_x - across * interval) / span,
                down + (y - last_y - down * interval) / span,
            )
