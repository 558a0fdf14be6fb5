"""Where things are in the window."""

from typing import NamedTuple

from sketchtrack.box import Box
from sketchtrack.cli.window.keys import KEYS, Key
from sketchtrack.cli.window.text import text_width

_HINT, _TIMELINE, _STATUS, _BUTTONS = 30, 46, 26, 34  # heights
_FIRST_PICTURE = (1120, 600)  # with the bars and a title, this fits a 1366x768 screen
_FIRST_WIDTH = 1024
_SMALLEST = (320, 240)
_MARGIN = 8


class Area(NamedTuple):
    left: int
    top: int
    width: int
    height: int

    def holds(self, x: float, y: float) -> bool:
        return 0 <= x - self.left < self.width and 0 <= y - self.top < self.height

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.top + self.height), slice(self.left, self.left + self.width)


def first_size(width: int, height: int, has_timeline: bool) -> tuple[int, int]:
    """The window's size on opening, for frames of this size."""
    scale = min(_FIRST_PICTURE[0] / width, _FIRST_PICTURE[1] / height, max(1, _FIRST_WIDTH / width))
    bars = _HINT + _TIMELINE * has_timeline + _STATUS + _BUTTONS
    return max(_FIRST_WIDTH, round(width * scale)), max(_SMALLEST[1], round(height * scale)) + bars


class WindowLayout:
    """From the top: a hint, the picture, a recording's timeline, the status line and the buttons."""

    def __init__(self, size: tuple[int, int], frame_size: tuple[int, int], actions: set[str], zoom: float = 1) -> None:
        self.size = width, height = max(size[0], _SMALLEST[0]), max(size[1], _SMALLEST[1])
        self.frame_size = frame_size
        self.keys = [key for key in KEYS if key.action in actions]
        timeline = _TIMELINE if "go_to" in actions else 0
        self.hint = Area(0, 0, width, _HINT)
        self.status = Area(0, height - _BUTTONS - _STATUS, width, _STATUS)
        self.timeline = Area(36, self.status.top - timeline, width - 36 - _MARGIN, timeline)
        self.stage = Area(0, _HINT, width, self.timeline.top - _HINT)
        self.scale = zoom * min(width / frame_size[0], self.stage.height / frame_size[1])
        rooms = zip(frame_size, self.stage[2:], strict=True)
        shown = [max(1, min(side, int(room / self.scale + 1e-6))) for side, room in rooms]
        self.view = Area(0, 0, *shown)  # the part of the frame that shows, in its own pixels
        across, down = (
            max(1, min(room, round(side * self.scale))) for side, room in zip(shown, self.stage[2:], strict=True)
        )
        self.picture = Area((width - across) // 2, _HINT + (self.stage.height - down) // 2, across, down)
        self.buttons = self._place_buttons()

    def look_at(self, x: float, y: float) -> None:
        """Centre the view on a point of the frame, as far as its edges allow."""
        left = min(max(round(x - self.view.width / 2), 0), self.frame_size[0] - self.view.width)
        top = min(max(round(y - self.view.height / 2), 0), self.frame_size[1] - self.view.height)
        self.view = self.view._replace(left=left, top=top)

    def in_view(self, box: Box) -> Box:
        return box._replace(x=box.x - self.view.left, y=box.y - self.view.top)

    def to_source(self, x: float, y: float) -> tuple[float, float]:
        """A point of the window in the source's pixels, moved into the view if it is beside it."""
        across, down = (x - self.picture.left) / self.scale, (y - self.picture.top) / self.scale
        view = self.view
        return view.left + min(max(across, 0), view.width), view.top + min(max(down, 0), view.height)

    def box_between(self, start: tuple[int, int], end: tuple[int, int]) -> Box:
        (left, right), (top, bottom) = map(sorted, zip(self.to_source(*start), self.to_source(*end), strict=True))
        return Box(left, top, right - left, bottom - top)

    def frame_at(self, x: int, length: int) -> int:
        return min(max(int((x + 0.5 - self.timeline.left) * length / self.timeline.width), 0), length - 1)

    def _place_buttons(self) -> dict[Key, Area]:
        """A narrow window leaves out buttons from the middle, so that Keys and Quit stay."""
        widths = {key: text_width(key.shown) + text_width(key.button) + 22 for key in self.keys if key.button}
        while len(widths) > 3 and sum(widths.values()) + 4 * len(widths) + _MARGIN > self.size[0]:
            del widths[list(widths)[-3]]
        buttons, left = {}, _MARGIN
        for key, width in widths.items():
            buttons[key] = Area(left, self.size[1] - _BUTTONS + 2, width, _BUTTONS - 8)
            left += width + 4
        return buttons
