"""The window itself: the only calls to OpenCV's GUI. Use it from the main thread, as macOS demands."""

import os
import re
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

# What waitKeyEx gives on X11, Windows and macOS.
_NAMED_KEYS = {
    "left": (0xFF51, 0x250000, 0xF702),
    "right": (0xFF53, 0x270000, 0xF703),
    "page up": (0xFF55, 0x210000, 0xF72C),
    "page down": (0xFF56, 0x220000, 0xF72D),
    "home": (0xFF50, 0x240000, 0xF729),
    "end": (0xFF57, 0x230000, 0xF72B),
    "delete": (0xFFFF, 0x2E0000, 0xF728),
    "backspace": (0xFF08, 8, 127),
    "enter": (0xFF0D, 0xFF8D, 10, 13),
    "escape": (0xFF1B, 27),
    "tab": (0xFF09, 9),
    "f1": (0xFFBE, 0x700000, 0xF704),
}
_KEY_NAMES = {code: name for name, codes in _NAMED_KEYS.items() for code in codes}
_KEYPAD = range(0xFFAA, 0xFFBA)  # X11's * + , - . / and digits, 0xFF80 above their ASCII codes
_WHEEL_REST_SECONDS = 0.4
_POINTER_KINDS = {
    cv2.EVENT_LBUTTONDOWN: "press",
    cv2.EVENT_LBUTTONDBLCLK: "press",
    cv2.EVENT_MOUSEMOVE: "move",
    cv2.EVENT_LBUTTONUP: "release",
}


class Pointer(NamedTuple):
    kind: str  # press, move or release, of the left button
    x: int
    y: int


Event = Pointer | str  # a key is its lower-case character, a name from _NAMED_KEYS, or "wheel"


class Screen:
    """A resizable window. `display_problem` must be asked first."""

    def __init__(self, title: str, size: tuple[int, int]) -> None:
        self._title, self._size, self._events = title, size, list[Event]()
        self._canvas: np.ndarray | None = None
        self._zoomed_at: float | None = None
        self._held_at: Pointer | None = None  # the pointer's last place, while the button is down
        # The Linux wheels point Qt at a folder of fonts that they do not ship, and Qt complains at length.
        if not Path(os.environ.get("QT_QPA_FONTDIR", ".")).is_dir():
            os.environ["QT_QPA_FONTDIR"] = str(Path(__file__).parent)
        self._open()

    @property
    def size(self) -> tuple[int, int]:
        """Width and height, as the user has made them."""
        with suppress(cv2.error):
            width, height = cv2.getWindowImageRect(self._title)[2:]
            if min(width, height) > 0:
                self._size = width, height
        return self._size

    @property
    def closed(self) -> bool:
        """Whether the user has closed it. Ask before `show`, which would open it again."""
        try:
            visible = cv2.getWindowProperty(self._title, cv2.WND_PROP_VISIBLE)  # -1 where a backend cannot tell
        except cv2.error:
            return True
        self._was_visible |= visible > 0
        if sys.platform == "darwin" and visible == 0:  # minimised: a window there has no close button
            return False
        return self._was_visible and visible <= 0

    def show(self, canvas: np.ndarray) -> None:
        self._canvas = canvas
        cv2.imshow(self._title, canvas)

    def events(self, wait: float) -> list[Event]:
        """What the user has done, waiting up to `wait` seconds for a key. OpenCV keeps only one key between calls."""
        key = key_name(cv2.waitKeyEx(max(1, round(wait * 1000))))
        if self._zoomed_at and time.monotonic() > self._zoomed_at + _WHEEL_REST_SECONDS and not self.closed:
            self._reopen()
        events, self._events = self._events, []
        return [*events, key] if key else events

    def close(self) -> None:
        with suppress(cv2.error):
            cv2.destroyAllWindows()
            cv2.waitKey(1)

    def _open(self) -> None:
        self._was_visible = False
        cv2.namedWindow(self._title, cv2.WINDOW_NORMAL | cv2.WINDOW_FREERATIO | cv2.WINDOW_GUI_NORMAL)
        cv2.resizeWindow(self._title, *self._size)
        cv2.setMouseCallback(self._title, self._on_mouse)

    def _reopen(self) -> None:
        """Qt zooms on the wheel, bars and all, and then takes each drag for a pan. Only a new window undoes that."""
        left, top = cv2.getWindowImageRect(self._title)[:2]
        cv2.destroyWindow(self._title)
        self._open()
        cv2.moveWindow(self._title, left, top)
        self._zoomed_at = None
        if self._canvas is not None:
            self.show(self._canvas)

    def _on_mouse(self, code: int, x: int, y: int, flags: int, _: object) -> None:
        """`interrupts` knows it by name, since OpenCV would swallow a Ctrl-C here."""
        if code in _POINTER_KINDS:
            pointer = Pointer(_POINTER_KINDS[code], x, y)
            is_dragging = pointer.kind == "move" and flags & cv2.EVENT_FLAG_LBUTTON
            if self._held_at and pointer.kind != "release" and not is_dragging:
                self._events.append(self._held_at._replace(kind="release"))  # macOS drops one outside the picture
            self._held_at = pointer if pointer.kind == "press" or (self._held_at and is_dragging) else None
            self._events.append(pointer)
        elif code in (cv2.EVENT_MOUSEWHEEL, cv2.EVENT_MOUSEHWHEEL):
            self._events.append("wheel")
            if flags > 0 and re.search(r"GUI:\s+QT", cv2.getBuildInformation()):  # the sign is the direction
                self._zoomed_at = time.monotonic()


def key_name(code: int) -> str | None:
    if code < 0:
        return None
    if code not in _KEY_NAMES:
        code &= 0xFFFF  # GTK adds the modifiers above these bits
    if code in _KEYPAD:
        code -= 0xFF80
    return _KEY_NAMES.get(code) or (chr(code).lower() if 32 <= code < 127 else None)
