"""The window's text and colours."""

from functools import lru_cache

import cv2
import numpy as np

from sketchtrack.sequences.drawing.colours import Colour

BACKGROUND: Colour = (34, 30, 28)
RAISED: Colour = (66, 60, 56)
FOREGROUND: Colour = (235, 235, 235)
FAINT: Colour = (165, 160, 155)
ACCENT: Colour = (90, 210, 255)

_FONT = cv2.FONT_HERSHEY_SIMPLEX
# OpenCV 4 and 5 draw this font differently, so it is sized by a sample's width.
_SIZE = 0.5 * 232 / cv2.getTextSize("Drag a box round anything to follow", _FONT, 0.5, 1)[0][0]


@lru_cache(maxsize=512)
def text_width(text: str) -> int:
    return int(cv2.getTextSize(_drawable(text), _FONT, _SIZE, 1)[0][0])


def write(canvas: np.ndarray, text: str, left: int, middle: int, colour: Colour = FOREGROUND) -> int:
    """Draw one line, and give the x at which it ends."""
    cv2.putText(canvas, _drawable(text), (left, middle + 5), _FONT, _SIZE, colour, 1, cv2.LINE_AA)
    return left + text_width(text)


def fill(canvas: np.ndarray, left: int, top: int, width: int, height: int, colour: Colour) -> None:
    cv2.rectangle(canvas, (left, top, width, height), colour, cv2.FILLED)


def _drawable(text: str) -> str:
    return text.encode("ascii", "replace").decode()  # all that OpenCV 4 can draw
