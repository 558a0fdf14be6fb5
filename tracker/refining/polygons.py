"""Masks as boxes and polygons. Pixel i covers [i, i + 1)."""

import cv2
import numpy as np

_SPECK = 0.05  # a part or hole under this share of the largest part is dropped
_STRAY = 0.6  # pixels of the mask that a polygon may stray from its edge


def without_specks(mask: np.ndarray) -> np.ndarray:
    """A mask without its small parts."""
    _, labels, statistics, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    areas = np.r_[0, statistics[1:, cv2.CC_STAT_AREA]]
    return (areas > _SPECK * areas.max())[labels]


def corners_of(mask: np.ndarray) -> np.ndarray | None:
    """The top left and bottom right of what is set, as (2, 2), or None if nothing is."""
    x, y, w, h = cv2.boundingRect(mask.astype(np.uint8))
    return np.array([[x, y], [x + w, y + h]], float) if w else None


def polygons_of(mask: np.ndarray) -> list[np.ndarray]:
    """A polygon for each part of a mask, the largest first.

    YOLO, COCO and CVAT have no holes, so a hole is joined to its part's edge by a cut of no width.
    """
    # Contours run through the centres of pixels. Those of a mask twice the size, grown by one, run along the edges.
    doubled = cv2.dilate(np.pad(mask.astype(np.uint8).repeat(2, 0).repeat(2, 1), (0, 1)), np.ones((2, 2), np.uint8))
    contours, links = cv2.findContours(doubled, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    areas = np.array([cv2.contourArea(contour) for contour in contours])
    parts: dict[int, np.ndarray] = {}
    for index in np.argsort(-areas).tolist():  # so a part comes before its holes
        ring = cv2.approxPolyDP(contours[index], 2 * _STRAY, closed=True)[:, 0] / 2
        parent = int(links[0, index, 3])
        if len(ring) < 3:
            continue
        if parent < 0:
            parts[index] = ring
        elif parent in parts and areas[index] > _SPECK**2 * areas[parent]:
            parts[parent] = joined(parts[parent], ring)
    return list(parts.values())


def joined(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """One polygon that covers what two do, by a line there and back between their nearest corners."""
    distances = np.linalg.norm(first[:, None] - second, axis=2)
    here, there = np.unravel_index(distances.argmin(), distances.shape)
    return np.concatenate([first[: here + 1], second[there:], second[: there + 1], first[here:]])
