"""From keys and the pointer to what the session does."""

import math

from sketchtrack.box import Box
from sketchtrack.cli.window.keys import ACTIONS, Key
from sketchtrack.cli.window.layout import WindowLayout
from sketchtrack.cli.window.screen import Event, Pointer
from sketchtrack.cli.window.session import Session

_LEAST_DRAG = 4  # window pixels each way; less is a click
_REACH, _LABEL_REACH = 4, 22  # window pixels round and above a box within which a click selects it
_MIDDLE = 0.6  # of the selected box's width and height, by which a drag moves it


class Controls:
    def __init__(self, session: Session, size: tuple[int, int]) -> None:
        self.session = session
        self.quitting = self.shows_help = self.shows_method = False
        self.typed = ""  # the digits of a frame to go to
        self.pointer = (-1, -1)
        self._drag_start: tuple[int, int] | None = None
        self._grabbed: Box | None = None  # the selected box, if the drag began on its middle
        self._scrubbing = False
        self.zoom, self._focus = 1, (0.0, 0.0)
        self._actions = {
            "help": self._toggle_help,
            "method": self._toggle_method,
            "zoom": self._zoom,
            "escape": self._escape,
            "quit": self._quit,
        }
        if session.store:
            self._actions["go_to"] = self._go_to_typed
        self._actions |= session.actions
        self.layout = self._lay_out(size)

    @property
    def dragged(self) -> Box | None:
        if self._drag_start and (box := self._grabbed):
            (from_x, from_y), (to_x, to_y) = (self.layout.to_source(*end) for end in (self._drag_start, self.pointer))
            return box._replace(x=box.x + to_x - from_x, y=box.y + to_y - from_y)
        return self._drag_start and self.layout.box_between(self._drag_start, self.pointer)

    @property
    def pointed_button(self) -> Key | None:
        return next((key for key, area in self.layout.buttons.items() if area.holds(*self.pointer)), None)

    def resize(self, size: tuple[int, int]) -> None:
        self.layout = self._lay_out(size)

    def follow_selection(self) -> None:
        """Keep the selected target in a zoomed view."""
        for row in self.session.rows:
            if row.id == self.session.selected and not self.layout.view.holds(*row.box.centre) and not self.dragged:
                self._focus = row.box.centre
                self.layout.look_at(*self._focus)

    def handle(self, event: Event) -> None:
        try:
            if isinstance(event, Pointer):
                self.pointer = event.x, event.y
                {"press": self._press, "move": self._move, "release": self._release}[event.kind]()
            else:
                self._key(event)
        except ValueError as refusal:
            self.session.notify(str(refusal))

    def _lay_out(self, size: tuple[int, int]) -> WindowLayout:
        height, width = self.session.frame.image.shape[:2]
        layout = WindowLayout(size, (width, height), set(self._actions), self.zoom)
        layout.look_at(*self._focus)
        return layout

    def _key(self, key: str) -> None:
        if key.isdigit() and "go_to" in self._actions:
            self.typed = (self.typed + key)[:9]
        elif key == "backspace" and self.typed:
            self.typed = self.typed[:-1]
        elif key == "wheel":
            self.session.notify("To zoom, point at the place and press Z.")
        elif key in ACTIONS:
            self._act(ACTIONS[key])

    def _act(self, action: str) -> None:
        self.session.notify("")
        self.shows_help &= action in ("help", "escape")
        try:
            if action not in self._actions:
                raise ValueError("That key works on a recording, in `sketchtrack play`.")
            self._actions[action]()
        finally:
            self.typed = ""

    def _press(self) -> None:
        if button := self.pointed_button:
            self._act(button.action)
        elif self.shows_help:
            self.shows_help = False
        elif self.layout.timeline.holds(*self.pointer):
            self._scrubbing = True
            self._move()
        elif self.layout.stage.holds(*self.pointer):
            self._drag_start, self.session.held = self.pointer, True
            self._grabbed = self._selected_box_at(*self.layout.to_source(*self.pointer))

    def _move(self) -> None:
        if self._scrubbing:
            self.session.notify("")
            self.session.seek(self.layout.frame_at(self.pointer[0], self.session.length))

    def _release(self) -> None:
        box, start = self.dragged, self._drag_start
        self._drag_start, self._scrubbing, self.session.held = None, False, False
        if box is None or start is None:
            return
        self.session.notify("")
        length = math.dist(start, self.pointer) if self._grabbed else min(box.w, box.h) * self.layout.scale
        if length >= _LEAST_DRAG:
            self.session.place(box)
        else:
            self.session.select(self._target_at(*self.layout.to_source(*start)))

    def _selected_box_at(self, x: float, y: float) -> Box | None:
        for row in self.session.rows:
            middle = Box.around(*row.box.centre, _MIDDLE * row.box.w, _MIDDLE * row.box.h)
            if row.id == self.session.selected and 0 <= x - middle.x <= middle.w and 0 <= y - middle.y <= middle.h:
                return row.box
        return None

    def _target_at(self, x: float, y: float) -> int | None:
        """The smallest box at a point, or else one whose label is there. Another click takes the next."""
        reach, (width, height) = _REACH / self.layout.scale, self.layout.frame_size
        for above in (reach, _LABEL_REACH / self.layout.scale):
            hits = [
                row.id
                for row in sorted(self.session.rows, key=lambda row: row.box.w * row.box.h)
                # A box that has left the frame is picked at the edge, where its label stays.
                if min(row.box.x, width - above) - reach <= x <= max(row.box.x + row.box.w, above) + reach
                and min(row.box.y, height) - above <= y <= max(row.box.y + row.box.h, above) + reach
            ]
            if hits:
                selected = self.session.selected
                return hits[(hits.index(selected) + 1) % len(hits)] if selected in hits else hits[0]
        return None

    def _go_to_typed(self) -> None:
        if self.typed:
            self.session.seek(int(self.typed))

    def _toggle_help(self) -> None:
        self.shows_help = not self.shows_help

    def _toggle_method(self) -> None:
        self.shows_method = not self.shows_method

    def _zoom(self) -> None:
        on_picture, stage = self.layout.picture.holds(*self.pointer), self.layout.stage
        self._focus = self.layout.to_source(
            *(self.pointer if on_picture else (stage.width / 2, stage.top + stage.height / 2))
        )
        self.zoom = {1: 3, 3: 9, 9: 1}[self.zoom]
        self.resize(self.layout.size)

    def _escape(self) -> None:
        if self._drag_start:
            self._drag_start, self.session.held = None, False
        elif self.shows_help or self.typed:
            self.shows_help = False
        elif self.session.selected is not None:
            self.session.select(None)
        else:
            self._quit()

    def _quit(self) -> None:
        self.quitting = True
