"""Running a session in a window.

The main thread only serves the window. The session has a thread of its own, so that no key is lost while a frame is
being tracked, and no frame waits for the display.
"""

import threading
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np

from sketchtrack.cli.window.controls import Controls
from sketchtrack.cli.window.layout import first_size
from sketchtrack.cli.window.painter import Painter
from sketchtrack.cli.window.screen import Event, Pointer, Screen
from sketchtrack.cli.window.session import Session

_POLL_SECONDS = 0.004
_REPAINT_SECONDS = 0.25  # when nothing moves, for notices and the status line


class Driver:
    """The session's side: events and a size in, pictures out. Other threads touch only its attributes."""

    def __init__(self, session: Session) -> None:
        height, width = session.frame.image.shape[:2]
        self.size = first_size(width, height, has_timeline=session.store is not None)
        self.events: deque[Event] = deque()
        self.canvases: deque[np.ndarray] = deque(maxlen=1)
        self.stopping = threading.Event()
        self._session = session

    def run(self) -> None:
        """Work until the user quits or `stopping` is set. What the user did before that is still carried out."""
        session, controls = self._session, Controls(self._session, self.size)
        painter = Painter(controls)
        laid_out, painted, repaint_at = None, None, 0.0
        while True:
            stopping, acted = self.stopping.is_set(), bool(self.events)
            self._handle_events(controls)
            if stopping or controls.quitting or session.finished:
                return
            if laid_out != (wanted := (self.size, session.frame.image.shape)):
                controls.resize(wanted[0])
                laid_out, acted = wanted, True
            if acted or session.frame is not painted or time.monotonic() > repaint_at:
                controls.follow_selection()
                self.canvases.append(painter.paint())
                painted, repaint_at = session.frame, time.monotonic() + _REPAINT_SECONDS
            session.tick()

    def _handle_events(self, controls: Controls) -> None:
        for _ in range(len(self.events)):
            event = self.events.popleft()
            if not (controls.quitting or (_is_move(event) and self.events and _is_move(self.events[0]))):
                controls.handle(event)


def run_window(session: Session, title: str) -> None:
    driver = Driver(session)
    with ThreadPoolExecutor(1, "sketchtrack session") as pool, closing(Screen(title, driver.size)) as screen:
        work = pool.submit(driver.run)
        try:
            while not work.done() and not screen.closed:
                if driver.canvases:
                    screen.show(driver.canvases.pop())
                driver.events.extend(screen.events(_POLL_SECONDS))
                driver.size = screen.size
        finally:
            driver.stopping.set()
    work.result()


def _is_move(event: Event) -> bool:
    return isinstance(event, Pointer) and event.kind == "move"
