"""The text beside a box: how it is drawn, and where it can stand without hiding a target."""

from typing import NamedTuple

import cv2
import numpy as np

from sketchtrack.sequences.drawing.colours import BLACK, WHITE, Colour

Corners = tuple[int, int, int, int]  # left, top, right, bottom, in canvas pixels

_FONT = cv2.FONT_HERSHEY_SIMPLEX
_MOST_CHARACTERS = 32
_SLIGHT = 0.1  # the share of a large box that a tag may cover
_PIXELS_A_LINE_WIDTH = 560


class Tag(NamedTuple):
    box: Corners  # its target's, outline included
    texts: tuple[str, ...]  # from the fullest to the shortest
    ink: Colour
    paper: Colour


def line_width(canvas: np.ndarray) -> int:
    """Of outlines, in pixels. Text grows with it."""
    return max(2, round(max(canvas.shape[:2]) / _PIXELS_A_LINE_WIDTH))


def draw_label(
    canvas: np.ndarray, text: str, corner: tuple[int, int], ink: Colour = WHITE, paper: Colour = BLACK
) -> None:
    """Text on a plate whose bottom left is at `corner`, moved as needed to stay on the canvas."""
    scale, stroke, pad = _type(canvas)
    width, height = _plate_size(canvas, text)
    left = max(0, min(corner[0], canvas.shape[1] - width))
    bottom = max(height, min(corner[1], canvas.shape[0]))
    plate = canvas[bottom - height : bottom, left : left + width]
    plate[:] = paper
    if text.isascii():
        cv2.putText(canvas, text, (left + pad, bottom - pad - stroke - 1), _FONT, scale, ink, stroke, cv2.LINE_AA)
    else:
        inked = plate[pad - 1 :, pad:]
        coverage = _coverage(canvas, text)[: inked.shape[0], : inked.shape[1], None]
        inked[: len(coverage), : coverage.shape[1]] = paper + coverage * np.subtract(ink, paper)


def draw_tags(canvas: np.ndarray, tags: list[Tag]) -> None:
    """Put each tag against its box, clear of other tags and of targets. With no such place it is cut, or left out."""
    taken = np.array([tag.box for tag in tags], float).reshape(-1, 4)
    coverable = _SLIGHT * (taken[:, 2:] - taken[:, :2]).prod(1)
    for tag in tags:
        for text in map(_one_line, tag.texts):
            width, height = _plate_size(canvas, text)
            places = _places(tag.box, width, height, canvas.shape)
            shared = np.minimum(places[:, None, 2:], taken[:, 2:]) - np.maximum(places[:, None, :2], taken[:, :2])
            covered = shared.clip(0).prod(2)
            # Only a box so large that the whole tag is a slight part of it may be touched.
            allowed = ((covered == 0) | (width * height <= coverable)).all(1)
            if allowed.any():
                place = places[allowed][covered[allowed].any(1).argmin()]
                draw_label(canvas, text, (int(place[0]), int(place[3])), tag.ink, tag.paper)
                taken, coverable = np.vstack([taken, place]), np.append(coverable, 0)
                break


def _places(box: Corners, width: int, height: int, shape: tuple[int, ...]) -> np.ndarray:
    """Plates above, below and beside a box, the best first, moved onto the canvas."""
    left, top, right, bottom = box
    corners = [(x, y) for y in (top - height, bottom) for x in (left, right - width)]
    corners += [(x, y) for x in (right, left - width) for y in (top, bottom - height)]
    on_canvas = np.minimum(corners, (shape[1] - width, shape[0] - height)).clip(0)
    return np.hstack([on_canvas, on_canvas + np.array([width, height])])


def _type(canvas: np.ndarray) -> tuple[float, int, int]:
    """The font's scale and stroke, and the margin round the text."""
    weight = line_width(canvas)
    return 0.22 * weight, max(1, weight // 2), weight + 1


def _plate_size(canvas: np.ndarray, text: str) -> tuple[int, int]:
    scale, stroke, pad = _type(canvas)
    if not text.isascii():
        height, width = _coverage(canvas, text).shape
        return width + 2 * pad, height + 2 * (pad - 1)
    (width, height), _ = cv2.getTextSize(text, _FONT, scale, stroke)
    return width + 2 * pad, height + 2 * pad


def _coverage(canvas: np.ndarray, text: str) -> np.ndarray:
    """OpenCV's type has few scripts."""
    from sketchtrack.sequences.drawing.fonts import text_coverage  # which loads matplotlib

    return text_coverage(text, 7 * line_width(canvas))


def _one_line(text: str) -> str:
    text = "".join(map(printable, text[: _MOST_CHARACTERS + 1]))
    return text if len(text) <= _MOST_CHARACTERS else text[: _MOST_CHARACTERS - 3] + "..."


def printable(character: str) -> str:
    """A space for a line break, a lone surrogate and the like. Joiners stay: Persian and Indic spelling needs them."""
    return character if character.isprintable() or character in "\u200c\u200d" else " "
