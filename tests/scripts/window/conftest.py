import math
from types import SimpleNamespace

import pytest

from sketchtrack.cli.window.controls import Controls
from sketchtrack.cli.window.follower import Choice
from sketchtrack.cli.window.painter import Painter
from sketchtrack.cli.window.play_session import PlaySession
from sketchtrack.cli.window.reel import Reel
from sketchtrack.cli.window.screen import Pointer
from sketchtrack.cli.window.sheet import Sheet


class Hands:
    """Works a session through its controls, with no window."""

    def __init__(self, session, size=(1024, 736)):
        self.session, self.controls = session, Controls(session, size)
        self.paint = Painter(self.controls).paint

    def press(self, *keys):
        """Press each key, and let a recording run until it stops."""
        for key in keys:
            self.controls.handle(key)
            while self.session.sheet and not self.session.paused:
                self.session.tick()

    def drag(self, box):
        x, y, w, h = box
        layout = self.controls.layout
        for kind, across, down in (("press", x, y), ("move", x + w, y + h), ("release", x + w, y + h)):
            left = layout.picture.left + (across - layout.view.left) * layout.scale
            top = layout.picture.top + (down - layout.view.top) * layout.scale
            self.controls.handle(Pointer(kind, round(left), round(top)))

    def click(self, box):
        self.drag((box[0] + box[2] / 2, box[1] + box[3] / 2, 0, 0))

    def go_to(self, frame):
        self.press(*str(frame), "enter")


@pytest.fixture(scope="session")
def hands():
    return Hands


@pytest.fixture(scope="session")
def player():
    """Hands on a paused recording, which plays at full speed and saves nothing."""

    def start(source, rows=(), truths=None, tracker="default"):
        saver = SimpleNamespace(fault=None, written=False)
        session = PlaySession(Reel(source), source.frame(0), Sheet(rows), Choice(tracker, 0, {}), saver, truths or {})
        session.paused, session.speed = True, math.inf
        return Hands(session)

    return start
