"""One picture of a training set, for a person to look over."""

import cv2
import numpy as np

from sketchtrack.box import Box
from sketchtrack.sequences.drawing.colours import Colour, ink_on
from sketchtrack.sequences.drawing.overlay import draw_box, draw_polygons
from sketchtrack.sequences.drawing.tags import Tag, draw_label, draw_tags
from sketchtrack.sequences.training_sets.formats import LabelledImage

SHEET_NAME = "contact-sheet.jpg"

_COLUMNS, _MOST_TILES = 6, 48
_TILE = np.array([320, 240])
_GAP = 2
_CONTEXT = 1.6  # a tile shows this many times the extent of its boxes
_MOST_ZOOM = 3


class ContactSheet:
    """Evenly spaced images of `count`, each cut down to where its labels are."""

    def __init__(self, count: int, labels: dict[int, str], colours: dict[int, Colour]) -> None:
        self._labels, self._colours, self._tiles = labels, colours, list[np.ndarray]()
        self._wanted, self._offered = set(np.linspace(0, count - 1, _MOST_TILES).round().tolist()), 0

    def offer(self, pixels: np.ndarray, image: LabelledImage) -> None:
        """Take the set's next image."""
        if self._offered in self._wanted:
            self._tiles.append(self._tile(pixels, image))
        self._offered += 1

    def picture(self) -> np.ndarray:
        columns = min(_COLUMNS, len(self._tiles))
        tiles = self._tiles + [np.zeros_like(self._tiles[0])] * (-len(self._tiles) % columns)
        return np.vstack([np.hstack(tiles[first : first + columns]) for first in range(0, len(tiles), columns)])

    def _tile(self, pixels: np.ndarray, image: LabelledImage) -> np.ndarray:
        size = np.array(pixels.shape[1::-1])
        points = np.vstack(
            [image.boxes[:, :2], image.boxes[:, :2] + image.boxes[:, 2:]] if image.ids else [0 * size, size]
        )
        scale = min((_TILE / np.minimum(_CONTEXT * np.ptp(points, axis=0), size)).min(), _MOST_ZOOM)
        sides = np.minimum(_TILE / scale, size).astype(int).clip(1)
        origin = ((points.min(0) + points.max(0) - sides) / 2).clip(0, size - sides).astype(int)
        part = pixels[origin[1] : origin[1] + sides[1], origin[0] : origin[0] + sides[0]]
        tile = cv2.resize(
            part, (sides * scale).round().astype(int).clip(1, _TILE).tolist(), interpolation=cv2.INTER_AREA
        )
        tags = []
        for place, (target, box) in enumerate(zip(image.ids, image.boxes - (*origin, 0, 0), strict=True)):
            colour = self._colours[target]
            draw_box(tile, Box(*box), colour, scale)
            if image.outlines:
                draw_polygons(tile, [polygon - origin for polygon in image.outlines[place]], colour, scale)
            left, top, right, bottom = (np.r_[box[:2], box[:2] + box[2:]] * scale).round().astype(int).tolist()
            tags.append(Tag((left, top, right, bottom), (self._labels[target],), ink_on(colour), colour))
        draw_tags(tile, tags)
        spare = _TILE + _GAP - tile.shape[1::-1]
        tile = np.pad(tile, ((0, spare[1]), (0, spare[0]), (0, 0)))
        draw_label(tile, f"{image.frame}{' val' * image.for_validation}", (0, int(_TILE[1])))
        return tile
