"""The method at work: what the trackers looked at on the last frame."""

from collections.abc import Mapping

import cv2
import numpy as np

from sketchtrack.cli.window.text import BACKGROUND, FAINT, fill, text_width, write
from sketchtrack.protocols import Inspection
from sketchtrack.sequences.drawing.colours import Colour
from sketchtrack.sequences.drawing.overlay import viewable

# In order of drawing.
_COLOURS: dict[str, Colour] = {
    "candidates": (255, 255, 255),
    "particles": (0, 235, 255),
    "negatives": (60, 110, 255),
    "positives": (60, 255, 60),
}
_MOST_OUTLINES = 12  # more would hide the picture, so the rest show only their centres
_MOST_DOTS = 2000
_TILE, _LINE, _PAD = 72, 20, 8


def draw_samples(
    picture: np.ndarray, inspections: Mapping[int, Inspection], origin: tuple[int, ...], scale: float
) -> None:
    """A dot at the centre of every sample, and a faint outline for some."""
    outlines = picture.copy()
    samples = [
        (colour, (boxes - (*origin, 0, 0)) * scale)
        for kind, colour in _COLOURS.items()
        for inspection in inspections.values()
        if len(boxes := getattr(inspection, kind))
    ]
    for colour, boxes in samples:
        for box in _some(boxes, _MOST_OUTLINES):
            cv2.rectangle(outlines, box, colour)
    cv2.addWeighted(picture, 0.6, outlines, 0.4, 0, picture)
    for colour, boxes in samples:
        side = 2 if len(boxes) > 50 else 4
        for x, y, w, h in _some(boxes, _MOST_DOTS // len(inspections) + 1):
            fill(picture, x + (w - side) // 2, y + (h - side) // 2, side, side, colour)


def draw_legend(stage: np.ndarray, inspections: Mapping[int, Inspection], selected: int | None) -> None:
    """What the colours mean, and the sketches of the selected or the first target."""
    counts = {kind: sum(len(getattr(each, kind)) for each in inspections.values()) for kind in _COLOURS}
    lines = [(f"{count} {kind}", _COLOURS[kind]) for kind, count in counts.items() if count]
    target = selected if selected in inspections else min(inspections, default=None)
    centres = {} if target is None else inspections[target].centres
    if centres:
        lines.append((f"sketches of #{target}", FAINT))
    lines = lines or [("The method shows on frames as they are tracked.", FAINT)]
    pitches = [max(_TILE, text_width(name)) + _PAD for name in centres]
    width = max(sum(pitches), *(text_width(text) + _PAD for text, _ in lines)) + _PAD
    top = _PAD + _LINE * len(lines)
    fill(stage, 0, 0, width, top + (_TILE + _LINE + _PAD if centres else _PAD), BACKGROUND)
    for index, (text, colour) in enumerate(lines):
        write(stage, text, _PAD, _PAD + _LINE * index + _LINE // 2, colour)
    left = _PAD
    for (name, image), pitch in zip(centres.items(), pitches, strict=True):
        room = stage[top + 2 : top + 2 + _TILE, left : left + _TILE]
        tile = cv2.resize(viewable(image), (_TILE, _TILE), interpolation=cv2.INTER_NEAREST)
        room[:] = tile[: room.shape[0], : room.shape[1]]
        write(stage, name, left, top + _TILE + _LINE // 2 + 4, FAINT)
        left += pitch


def _some(boxes: np.ndarray, most: int) -> list[list[int]]:
    return np.nan_to_num(boxes[:: -(-len(boxes) // most)]).clip(-1e5, 1e5).round().astype(int).tolist()
