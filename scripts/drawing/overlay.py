"""Overlays for videos and windows. Boxes are in source pixels; `scale` is canvas pixels a source pixel."""

from collections import deque
from collections.abc import Iterable, Sequence
from itertools import pairwise

import cv2
import numpy as np

from sketchtrack.box import Box
from sketchtrack.frames import level_range
from sketchtrack.sequences.tracks.track_file import TrackRow

Colour = tuple[int, int, int]  # blue, green, red

TRAIL_FRAMES = 30
WHITE: Colour = (255, 255, 255)
BLACK: Colour = (20, 20, 20)
LOST: Colour = (50, 50, 255)
# No target is red, which means lost, or white, which means truth.
_PALETTE: tuple[Colour, ...] = (
    (255, 225, 0),
    (255, 120, 255),
    (0, 235, 255),
    (120, 255, 120),
    (255, 160, 110),
    (70, 170, 255),
    (200, 255, 170),
    (255, 175, 205),
)
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_FAR = 100_000  # OpenCV's drawing takes 32-bit fixed-point coordinates


def target_colour(target: int) -> Colour:
    return _PALETTE[(target - 1) % len(_PALETTE)]


def viewable(image: np.ndarray, levels: tuple[float, float] | None = None) -> np.ndarray:
    """A new 8-bit BGR canvas from any frame. Pass the first frame's `level_range`, or deep footage will flicker."""
    if image.dtype != np.uint8:
        black, white = levels or level_range(image)
        image = (
            np.nan_to_num((image.astype(np.float32) - black) * (255 / (white - black))).clip(0, 255).astype(np.uint8)
        )
    is_grey = image.ndim == 2 or image.shape[2] == 1
    return cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if is_grey else image[..., :3].copy()


class Overlay:
    """Draws frames in order, and remembers the trails."""

    def __init__(self) -> None:
        self._levels: tuple[float, float] | None = None
        self._trails: dict[int, deque[TrackRow]] = {}

    def draw(self, image: np.ndarray, rows: Sequence[TrackRow]) -> np.ndarray:
        self._levels = self._levels or level_range(image)
        canvas = viewable(image, self._levels)
        self._trails = {row.id: self._trails.get(row.id, deque(maxlen=TRAIL_FRAMES)) for row in rows}
        for row in rows:
            self._trails[row.id].append(row)
            draw_target(canvas, row, self._trails[row.id])
        return canvas


def draw_target(
    canvas: np.ndarray, row: TrackRow, trail: Iterable[TrackRow] = (), scale: float = 1.0, selected: bool = False
) -> None:
    """A solid box with its id and confidence, or a dashed red one while lost. `trail` is its last rows in order."""
    colour, weight = target_colour(row.id), _weight(canvas)
    points = [_point(*past.box.centre, scale) for past in trail if not past.lost]
    for age, (start, end) in enumerate(pairwise(points)):
        cv2.line(canvas, start, end, colour, max(1, weight * 2 * age // len(points)), cv2.LINE_AA)
    draw_box(canvas, row.box, LOST if row.lost else colour, scale, weight * (2 if selected else 1), dashed=row.lost)
    left, top = _point(row.box.x, row.box.y, scale)
    label = f"#{row.id} LOST" if row.lost else f"#{row.id} {row.confidence:.0%}"
    draw_label(canvas, label, (left - weight // 2, top), *((WHITE, LOST) if row.lost else (BLACK, colour)))


def draw_truth(canvas: np.ndarray, box: Iterable[float], scale: float = 1.0) -> None:
    """A thin white box, or nothing for a frame without truth."""
    true_box = Box(*box)
    if np.isfinite(true_box).all() and min(true_box.w, true_box.h) > 0:
        draw_box(canvas, true_box, WHITE, scale, max(1, _weight(canvas) // 2))


def draw_box(
    canvas: np.ndarray, box: Box, colour: Colour, scale: float = 1.0, weight: int = 1, dashed: bool = False
) -> None:
    (left, top), (right, bottom) = _point(box.x, box.y, scale), _point(box.x + box.w, box.y + box.h, scale)
    if not dashed:
        cv2.rectangle(canvas, (left, top), (right, bottom), colour, weight)
        return
    dash = 3 * weight + 1
    for x in range(max(left, 0), min(right, canvas.shape[1]), 2 * dash):
        for y in (top, bottom):
            cv2.line(canvas, (x, y), (min(x + dash - weight, right), y), colour, weight)
    for y in range(max(top, 0), min(bottom, canvas.shape[0]), 2 * dash):
        for x in (left, right):
            cv2.line(canvas, (x, y), (x, min(y + dash - weight, bottom)), colour, weight)


def draw_label(
    canvas: np.ndarray, text: str, corner: tuple[int, int], ink: Colour = WHITE, paper: Colour = BLACK
) -> None:
    """Text on a plate whose bottom left is at `corner`, moved as needed to stay on the canvas."""
    weight = _weight(canvas)
    size, stroke, pad = 0.22 * max(weight, 1.7), max(1, weight // 2), weight + 1
    (width, height), _ = cv2.getTextSize(text, _FONT, size, stroke)
    left = max(0, min(corner[0], canvas.shape[1] - width - 2 * pad))
    bottom = max(height + 2 * pad, min(corner[1], canvas.shape[0] - 1))
    cv2.rectangle(canvas, (left, bottom - height - 2 * pad), (left + width + 2 * pad, bottom), paper, cv2.FILLED)
    cv2.putText(canvas, text, (left + pad, bottom - pad - stroke), _FONT, size, ink, stroke, cv2.LINE_AA)


def _weight(canvas: np.ndarray) -> int:
    return max(2, round(max(canvas.shape[:2]) / 560))


def _point(x: float, y: float, scale: float) -> tuple[int, int]:
    return round(min(max(x * scale, -_FAR), _FAR)), round(min(max(y * scale, -_FAR), _FAR))
