"""A picture of the arena with the targets taken out."""

import cv2
import numpy as np

from sketchtrack.frames import level_range
from sketchtrack.sequences.drawing.overlay import viewable
from sketchtrack.sequences.sources.source import Recording, check_same_size
from sketchtrack.sequences.tracks.rows import Tracks

_SAMPLES = 15  # frames
_LONGEST_SIDE = 1600  # pixels of the picture
_BOX_MARGIN = 0.15  # of a box's side, for tails and shadows
_ROWS_AT_ONCE = 64
_INPAINT_RADIUS = 3


def arena_picture(recording: Recording, rows: Tracks) -> np.ndarray:
    """The median of frames spread over the rows, outside the boxes, as 8-bit BGR. A large frame is scaled down.

    What no frame shows, as under a target that never moves, is painted in from its surroundings.
    """
    scale = min(1.0, _LONGEST_SIDE / max(recording.width, recording.height))
    size = max(1, round(recording.width * scale)), max(1, round(recording.height * scale))
    tracked = np.unique(rows.frame)
    numbers = np.unique(tracked[np.linspace(0, len(tracked) - 1, _SAMPLES).astype(int)])
    images, masks, levels = [], [], None
    for frame in filter(None, map(recording.frame, numbers.tolist())):
        check_same_size(recording, frame)
        levels = levels or level_range(frame.image)
        images.append(cv2.resize(viewable(frame.image, levels), size, interpolation=cv2.INTER_AREA))
        masks.append(_covered(rows.on_frame(frame.number).box * scale, size))
    if not images:
        raise ValueError(f"the tracked frames of {recording.name} cannot be read")
    covered = np.stack(masks)
    never_seen = np.asarray(covered.all(0), np.uint8)
    return cv2.inpaint(_median(np.stack(images), covered), never_seen, _INPAINT_RADIUS, cv2.INPAINT_TELEA)


def _covered(boxes: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    mask = np.zeros(size[::-1], bool)
    margins = _BOX_MARGIN * boxes[:, 2:] + 1
    corners = np.hstack([boxes[:, :2] - margins, boxes[:, :2] + boxes[:, 2:] + margins]).clip(0, max(size))
    for left, top, right, bottom in corners.round().astype(int).tolist():
        mask[top:bottom, left:right] = True
    return mask


def _median(images: np.ndarray, covered: np.ndarray) -> np.ndarray:
    """Covered pixels sort last, so the median of the others is found by their count. `nanmedian` is far slower."""
    picture = np.empty_like(images[0])
    for top in range(0, len(picture), _ROWS_AT_ONCE):
        band = np.s_[:, top : top + _ROWS_AT_ONCE]
        ordered = np.sort(np.where(covered[band][..., None], np.uint8(255), images[band]), axis=0)
        middle = ((~covered[band]).sum(0) - 1).clip(0) // 2
        picture[band[1]] = np.take_along_axis(ordered, middle[None, ..., None], axis=0)[0]
    return picture
