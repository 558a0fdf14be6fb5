import math
from contextlib import ExitStack
from copy import copy

import pytest

from sketchtrack.cli.window.controls import Controls
from sketchtrack.cli.window.painter import Painter
from sketchtrack.cli.window.play_session import PlaySession
from sketchtrack.cli.window.screen import Pointer
from sketchtrack.sequences.edits.frame_cache import FrameCache
from sketchtrack.sequences.edits.online_tracker import TrackerChoice
from sketchtrack.sequences.edits.project import Project
from sketchtrack.sequences.tracks.track_file import write_tracks


class Hands:
    """Works a session through its controls, with no window."""

    def __init__(self, session, size=(1024, 736)):
        self.session, self.controls = session, Controls(session, size)
        self.paint = Painter(self.controls).paint

    def press(self, *keys):
        """Press each key, and let a recording run until it stops."""
        for key in keys:
            self.controls.handle(key)
            while self.session.store and not self.session.paused:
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


@pytest.fixture(scope="module")
def player(tmp_path_factory):
    """Hands on a paused recording, which plays at full speed. Starting one closes the last."""

    def start(source, rows=(), tracker="default"):
        stack.close()
        folder = tmp_path_factory.mktemp("work")
        if rows:
            write_tracks(folder / "earlier.csv", rows)
        origin, choice = folder / "earlier.csv" if rows else None, TrackerChoice(tracker)
        project = Project(
            FrameCache(source), lambda: copy(source), folder / "work.csv", origin, choice, tracks_open_ends=False
        )
        session = PlaySession(stack.enter_context(project), {})
        session.paused, session.speed = True, math.inf
        return Hands(session)

    with ExitStack() as stack:
        yield start
