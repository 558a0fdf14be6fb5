"""Where a target is, how large, and how far it has turned."""

import math
from typing import NamedTuple

from sketchtrack.box import Box


class Pose(NamedTuple):
    x: float  # of the centre
    y: float
    w: float  # along the target's own axes
    h: float
    angle: float = 0.0  # clockwise, in radians

    @classmethod
    def of(cls, box: Box) -> "Pose":
        return cls(*box.centre, box.w, box.h)

    @property
    def size(self) -> float:
        return math.sqrt(self.w * self.h)

    @property
    def box(self) -> Box:
        """The upright box round the target's ellipse: few targets fill the corners of their box."""
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        return Box.around(
            self.x, self.y, math.hypot(self.w * cos, self.h * sin), math.hypot(self.w * sin, self.h * cos)
        )

    def at(self, x: float, y: float) -> "Pose":
        return Pose(x, y, self.w, self.h, self.angle)

    def within(self, width: float, height: float) -> "Pose":
        """With its centre brought into a frame."""
        return self.at(min(max(self.x, 0.0), width), min(max(self.y, 0.0), height))

    def shifted(self, widths: float, heights: float) -> "Pose":
        """Moved along its own axes, by multiples of its size."""
        cos, sin, u, v = math.cos(self.angle), math.sin(self.angle), widths * self.w, heights * self.h
        return self.at(self.x + u * cos - v * sin, self.y + u * sin + v * cos)

    def reshaped(self, growth: float, stretch: float = 0.0, turn: float = 0.0) -> "Pose":
        """With log size changed by `growth`, log width by `stretch` at the height's expense, and turned."""
        w, h = self.w * math.exp(growth + stretch), self.h * math.exp(growth - stretch)
        return Pose(self.x, self.y, w, h, self.angle + turn)

    def distance(self, other: "Pose") -> float:
        """Between the centres, in multiples of this target's size."""
        return math.hypot(self.x - other.x, self.y - other.y) / self.size

    def fitted_to(self, box: Box, share: float = 1.0) -> "Pose":
        """Moved and stretched, without turning, by this share of the way to where its upright box is `box`."""
        own, (x, y) = self.box, box.centre
        wider, taller, upright = math.log(box.w / own.w), math.log(box.h / own.h), math.cos(2 * self.angle)
        moved = self.at(self.x + share * (x - self.x), self.y + share * (y - self.y))
        return moved.reshaped(share * (wider + taller) / 2, share * upright * (wider - taller) / 2)
