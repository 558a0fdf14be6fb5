"""The part of a frame that the model is shown, and its masks back in the frame's pixels."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from sketchtrack.box import Box
from sketchtrack.frames import FrameFormat
from sketchtrack.refining.polygons import corners_of, polygons_of, without_specks

_LEAST_SIDE = 64  # pixels; a smaller crop is mere blur at the model's size


@dataclass(frozen=True)
class FrameCropper:
    """Cuts crops from a frame, by the levels of its video."""

    image: np.ndarray
    format: FrameFormat

    def crop(self, box: Box, margin: float, size: int) -> "Crop":
        """A box with `margin` times its mean side added to its width and height, moved to lie inside the frame."""
        frame = np.array([self.format.width, self.format.height])
        sides = np.minimum(np.maximum(np.add(box[2:], margin * math.sqrt(box.w * box.h)), _LEAST_SIDE), frame)
        corner = np.clip(np.subtract(box.centre, sides / 2), 0, frame - sides)
        (left, top), (right, bottom) = corner.astype(int), np.minimum(np.ceil(corner + sides), frame).astype(int)
        part = np.atleast_3d(self.image)[top:bottom, left:right, :3]
        if part.dtype != np.uint8:
            levels = (np.nan_to_num(part.astype(np.float32)) - self.format.black) * self.format.gain
            part = levels.clip(0, 255).astype(np.uint8)
        method = cv2.INTER_AREA if min(part.shape[:2]) > size else cv2.INTER_CUBIC
        pixels = cv2.resize(np.broadcast_to(part, (*part.shape[:2], 3)).copy(), (size, size), interpolation=method)
        cut = np.array([[left, top], [frame[0] - right, frame[1] - bottom]]) > 0
        return Crop(pixels, np.array([left, top]), np.array([right - left, bottom - top]) / size, cut)


@dataclass(frozen=True)
class Crop:
    """One input of the model.

    Attributes:
        pixels: 8-bit BGR, stretched to a square, as the model's frames were in training.
        origin: Its top left corner in the frame.
        step: The width and height of one of its pixels, in the frame's.
        cut: (2, 2) whether the frame goes on past its left, top, right and bottom.
    """

    pixels: np.ndarray
    origin: np.ndarray
    step: np.ndarray
    cut: np.ndarray

    @property
    def extent(self) -> Box:
        return Box(*self.origin.tolist(), *(self.step * len(self.pixels)).tolist())

    def inside(self, box: Box) -> np.ndarray:
        """The mask of a box of the frame."""
        (left, top), (right, bottom) = self.within(corners(box)).clip(0, len(self.pixels)).round().astype(int)
        mask = np.zeros(self.pixels.shape[:2], bool)
        mask[top:bottom, left:right] = True
        return mask

    def within(self, points: np.ndarray) -> np.ndarray:
        """Points of the frame, in this crop's pixels."""
        return (points - self.origin) / self.step

    def enlarged(self, logits: np.ndarray) -> np.ndarray:
        """The model's coarse logits, for each pixel."""
        return cv2.resize(logits, self.pixels.shape[:2])

    def taken_from(self, other: "Crop", logits: np.ndarray) -> np.ndarray:
        """Another crop's logits, for each pixel of this one. What lies beyond that crop is background."""
        cell = other.step * len(other.pixels) / len(logits)
        scale = self.step / cell
        to_other = np.c_[np.diag(scale), (self.origin - other.origin) / cell + scale / 2 - 0.5]
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        bordered = np.pad(logits, 1, "edge")  # so that a mask reaches the frame's edge
        return cv2.warpAffine(bordered, to_other + np.eye(1, 3, 2), self.pixels.shape[:2], flags=flags, borderValue=-8)

    def mask(self, logits: np.ndarray) -> np.ndarray:
        return without_specks(self.enlarged(logits) > 0)

    def box(self, mask: np.ndarray) -> Box | None:
        """A mask's box in the frame, or None if it is empty."""
        if (corners := corners_of(mask)) is None:
            return None
        first, last = self.origin + corners * self.step
        return Box(*first.tolist(), *(last - first).tolist())

    def polygons(self, mask: np.ndarray) -> list[np.ndarray]:
        """A mask's outline in the frame."""
        return [self.origin + polygon * self.step for polygon in polygons_of(mask)]

    def cuts(self, mask: np.ndarray) -> bool:
        """Whether the object may go on past the crop."""
        touched = [[mask[:, :2].any(), mask[:2].any()], [mask[:, -2:].any(), mask[-2:].any()]]
        return bool((self.cut & touched).any())


def corners(box: Box) -> np.ndarray:
    return np.array([box[:2], np.add(box[:2], box[2:])])


def union(first: Box, second: Box) -> Box:
    both = np.vstack([corners(first), corners(second)])
    return Box(*both.min(0).tolist(), *np.ptp(both, axis=0).tolist())
