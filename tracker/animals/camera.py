"""Whether the camera moved, and by how much."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import ArrayLike

_SIDE = 400  # of the pictures that are compared
_LEAST_CORNERS = 8
_CLIP = 12  # levels, past which a difference is an animal's and counts no more


class CameraWatch:
    """Follows the scene from one grey picture to any other. Boxes (n, 4) are of things that move by themselves.

    Attributes:
        misses: How many pictures differed widely from those before, by no motion that could be found.
    """

    def __init__(self, first: np.ndarray, boxes: ArrayLike = ()) -> None:
        self._zoom, self.misses = min(_SIDE / max(first.shape), 1.0), 0
        self._anchors = [(*self._marked(first, boxes), np.eye(3))]

    def pose(self, grey: np.ndarray, boxes: ArrayLike = ()) -> np.ndarray:
        """The 2 x 3 transform from the first picture's pixels to this one's; no change unless the scene shows one."""
        picture, clear = self._marked(grey, boxes)
        # The first picture is the best anchor, since errors do not add up, for as long as it is in view.
        differences = [_difference(anchor, picture, free & clear) for anchor, free, _ in self._anchors]
        pose = self._anchors[int(np.argmin(differences))][2]
        for anchor, free, anchor_pose in self._anchors:
            if (step := _scene_motion(anchor, picture, free, clear)) is not None:
                pose = np.vstack([step, (0, 0, 1)]) @ anchor_pose
                self._anchors[1:] = [(picture, clear, pose)]
                break
        else:
            alike = max(cv2.matchTemplate(each[0], picture, cv2.TM_CCOEFF_NORMED).item() for each in self._anchors)
            if min(differences) > 0.55 * _CLIP and alike < 0.4:  # a change of light mostly leaves them alike
                self.misses += 1
                self._anchors[1:] = [(picture, clear, pose)]
        return np.c_[pose[:2, :2], pose[:2, 2] / self._zoom]

    def _marked(self, grey: np.ndarray, boxes: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        picture = self._small(grey)
        clear = np.ones_like(picture)
        for x, y, w, h in np.reshape(boxes, (-1, 4)) * self._zoom:
            clear[max(int(y) - 6, 0) : max(int(y + h) + 7, 0), max(int(x) - 6, 0) : max(int(x + w) + 7, 0)] = 0
        return picture, clear

    def _small(self, grey: np.ndarray) -> np.ndarray:
        """With slow changes of light taken out."""
        size = max(round(grey.shape[1] * self._zoom), 1), max(round(grey.shape[0] * self._zoom), 1)
        small = cv2.GaussianBlur(cv2.resize(grey, size, interpolation=cv2.INTER_AREA).astype(np.float32), (0, 0), 0.8)
        return np.clip(128 + 2 * (small - cv2.blur(small, (41, 41))), 0, 255).astype(np.uint8)


def largest_shift(pose: np.ndarray, shape: Sequence[int]) -> float:
    """How far a 2 x 3 transform moves any corner of a picture."""
    corners = np.array([(0, 0), (shape[1], 0), (0, shape[0]), (shape[1], shape[0])], float)
    return float(np.hypot(*(corners @ pose[:, :2].T + pose[:, 2] - corners).T).max())


def _difference(one: np.ndarray, other: np.ndarray, where: np.ndarray) -> float:
    return float(cv2.mean(np.minimum(cv2.absdiff(one, other), _CLIP), where)[0])


def _scene_motion(before: np.ndarray, after: np.ndarray, free: np.ndarray, clear: np.ndarray) -> np.ndarray | None:
    """A transform counts only if corners all over the picture agree on it, and it explains the whole picture better."""
    if min(before.shape) < 16:
        return None
    corners = cv2.goodFeaturesToTrack(before, 120, 0.002, max(before.shape) / 25, mask=free)
    if corners is None or len(corners) < _LEAST_CORNERS:
        return None
    shift, _ = cv2.phaseCorrelate(before.clip(112, 144).astype(np.float32), after.clip(112, 144).astype(np.float32))
    guess = (corners + np.array(shift)).astype(np.float32)
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        before, after, corners, guess, winSize=(15, 15), maxLevel=2, flags=cv2.OPTFLOW_USE_INITIAL_FLOW
    )
    corners, moved = corners[found == 1], moved[found == 1]
    if len(corners) < _LEAST_CORNERS:
        return None
    step, agree = cv2.estimateAffinePartial2D(corners, moved, ransacReprojThreshold=1.0)
    if step is None or agree.sum() < max(_LEAST_CORNERS, 0.25 * len(corners)):
        return None
    if (np.ptp(corners[agree.ravel() == 1], axis=0) < 0.35 * np.array(before.shape[::-1])).any():
        return None
    warped = cv2.warpAffine(before, step, before.shape[::-1], dst=before.copy(), borderMode=cv2.BORDER_TRANSPARENT)
    still, moving = (_difference(each, after, free & clear) for each in (before, warped))
    return step if moving < 0.85 * still else None
