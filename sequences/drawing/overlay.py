"""Overlays for videos and windows. Boxes are in source pixels; `scale` is canvas pixels a source pixel."""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise

import cv2
import numpy as np

from sketchtrack.box import Box
from sketchtrack.frames import level_range
from sketchtrack.sequences.drawing.colours import LOST, WHITE, Colour, colour_of, ink_on, target_colour
from sketchtrack.sequences.drawing.tags import Corners, Tag, draw_tags, line_width
from sketchtrack.sequences.tracks.rows import TrackRow

TRAIL_FRAMES = 30
_SMALL = 16  # line widths: a box of a shorter side is kept clear of lines
_FAR = 100_000  # OpenCV's drawing takes 32-bit fixed-point coordinates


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
    """Draws frames in order, and remembers the trails.

    Args:
        labels: Each target's class, by id, to show beside its box.
        trails: Whether to draw where each target has just been.
        tags: Whether to show ids and confidence.
        colours: `#RRGGBB` by id, in place of the ids' own.
    """

    def __init__(
        self,
        labels: Mapping[int, str] | None = None,
        trails: bool = True,
        tags: bool = True,
        colours: Mapping[int, str] | None = None,
    ) -> None:
        self._colours = {target: colour_of(text) for target, text in (colours or {}).items()}
        self._labels, self._tags, self._trail_frames = labels, tags, TRAIL_FRAMES if trails else 0
        self._levels: tuple[float, float] | None = None
        self._trails: dict[int, deque[TrackRow]] = {}

    def draw(
        self, image: np.ndarray, rows: Sequence[TrackRow], outlines: Mapping[int, Sequence[np.ndarray]] | None = None
    ) -> np.ndarray:
        """A new 8-bit canvas of the next frame, with its rows drawn, and any outlines, which are given by id."""
        self._levels = self._levels or level_range(image)
        canvas = viewable(image, self._levels)
        self._trails = {row.id: self._trails.get(row.id, deque(maxlen=self._trail_frames)) for row in rows}
        for row in rows:
            self._trails[row.id].append(row)
        for target, polygons in (outlines or {}).items():
            draw_polygons(canvas, polygons, self._colours.get(target) or target_colour(target))
        draw_targets(canvas, rows, self._trails, labels=self._labels, tags=self._tags, colours=self._colours)
        return canvas


def draw_targets(
    canvas: np.ndarray,
    rows: Iterable[TrackRow],
    trails: Mapping[int, Iterable[TrackRow]],
    scale: float = 1.0,
    selected: int | None = None,
    labels: Mapping[int, str] | None = None,
    tags: bool = True,
    colours: Mapping[int, Colour] | None = None,
) -> None:
    """One frame's targets: solid boxes, or dashed red ones while lost. Nothing is drawn over a small target.

    Args:
        canvas: 8-bit BGR, drawn on in place.
        rows: The frame's rows.
        trails: Each target's last rows in order, by id.
        scale: Canvas pixels a source pixel.
        selected: The id to draw more boldly.
        labels: Each target's class, by id.
        tags: Whether to show ids and confidence.
        colours: By id, in place of the ids' own.
    """
    weight = line_width(canvas)
    placed = [(row, _corners(row.box, scale)) for row in rows]
    own = {row.id: (colours or {}).get(row.id) or target_colour(row.id) for row, _ in placed}
    small = [_area(canvas, corners) for row, corners in placed if _is_small(corners, weight) and not row.lost]
    kept = [area.copy() for area in small]
    for row, _ in placed:
        _draw_trail(canvas, trails.get(row.id, ()), own[row.id], scale)
    for area, pixels in zip(small, kept, strict=True):
        area[:] = pixels
    plates = []
    for row, corners in placed:
        width = weight * (2 if row.id == selected else 1)
        ink, colour = (WHITE, LOST) if row.lost else (ink_on(own[row.id]), own[row.id])
        if _is_small(corners, weight):  # the line runs outside the box
            corners = _grown(corners, (width + 1) // 2 + 1)
        _draw_rectangle(canvas, corners, colour, width, row.lost)
        if _area(canvas, corners).size:
            texts = _tag_texts(row, (labels or {}).get(row.id, ""), tags)
            plates.append(Tag(_grown(corners, (width + 1) // 2), texts, ink, colour))
    draw_tags(canvas, plates)


def draw_truth(canvas: np.ndarray, box: Iterable[float], scale: float = 1.0) -> None:
    """A thin white box, or nothing for a frame without truth."""
    true_box = Box(*box)
    if np.isfinite(true_box).all() and min(true_box.w, true_box.h) > 0:
        draw_box(canvas, true_box, WHITE, scale, max(1, line_width(canvas) // 2))


def draw_box(canvas: np.ndarray, box: Box, colour: Colour, scale: float = 1.0, weight: int = 1) -> None:
    """A plain rectangle, `weight` pixels wide."""
    _draw_rectangle(canvas, _corners(box, scale), colour, weight, dashed=False)


def draw_polygons(canvas: np.ndarray, polygons: Sequence[np.ndarray], colour: Colour, scale: float = 1.0) -> None:
    """An outline, as a line half as wide as a box's."""
    # OpenCV puts a pixel's centre at whole numbers, and takes sixteenths.
    points = [np.round((polygon * scale - 0.5).clip(-_FAR, _FAR) * 16).astype(np.int32) for polygon in polygons]
    cv2.polylines(canvas, points, True, colour, line_width(canvas) // 2, cv2.LINE_AA, shift=4)


def _draw_rectangle(canvas: np.ndarray, corners: Corners, colour: Colour, weight: int, dashed: bool) -> None:
    left, top, right, bottom = corners[0], corners[1], corners[2] - 1, corners[3] - 1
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


def _draw_trail(canvas: np.ndarray, trail: Iterable[TrackRow], colour: Colour, scale: float) -> None:
    """A line that thickens towards the present, and breaks where the target was lost."""
    rows, weight = list(trail), line_width(canvas)
    for age, (before, after) in enumerate(pairwise(rows)):
        if not (before.lost or after.lost):
            start, end = _point(*before.box.centre, scale), _point(*after.box.centre, scale)
            cv2.line(canvas, start, end, colour, max(1, round(weight * age / len(rows))), cv2.LINE_AA)


def _tag_texts(row: TrackRow, label: str, tags: bool) -> tuple[str, ...]:
    if not tags:
        return (label,) if label else ()
    state = "LOST" if row.lost else f"{row.confidence:.0%}"
    return " ".join(filter(None, (f"#{row.id}", label, state))), str(row.id)


def _is_small(corners: Corners, weight: int) -> bool:
    return min(corners[2] - corners[0], corners[3] - corners[1]) < _SMALL * weight


def _area(canvas: np.ndarray, corners: Corners) -> np.ndarray:
    left, top, right, bottom = (max(edge, 0) for edge in corners)
    return canvas[top:bottom, left:right]


def _grown(corners: Corners, by: int) -> Corners:
    return corners[0] - by, corners[1] - by, corners[2] + by, corners[3] + by


def _corners(box: Box, scale: float) -> Corners:
    return *_point(box.x, box.y, scale), *_point(box.x + box.w, box.y + box.h, scale)


def _point(x: float, y: float, scale: float) -> tuple[int, int]:
    return round(min(max(x * scale, -_FAR), _FAR)), round(min(max(y * scale, -_FAR), _FAR))
