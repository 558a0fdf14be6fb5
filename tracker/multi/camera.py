"""The camera's motion between frames, from optical flow at points that no target covers."""

import cv2
import numpy as np

_POINTS = 80
_FEWEST_POINTS = 10
_STILL = 0.25  # pixels of the small image; less motion than this is noise
_REFERENCE_FRAMES = 8
_CLEAR_PEAK = 0.1  # of phase correlation
_SMALLEST_SIDE = 16


class Camera:
    def __init__(self, grey: np.ndarray) -> None:
        self._reference, self._age = grey, 0
        height, width = grey.shape
        spacing = np.sqrt(width * height / _POINTS)
        across, down = np.meshgrid(np.arange(spacing / 2, width, spacing), np.arange(spacing / 2, height, spacing))
        self._grid = np.c_[across.ravel(), down.ravel()].astype(np.float32)

    def follow(self, grey: np.ndarray, covered: np.ndarray) -> np.ndarray | None:
        """The similarity (2, 3) from the last uint8 image to this one; None if it is still or cannot be told."""
        points = self._grid[covered[self._grid[:, 1].astype(int), self._grid[:, 0].astype(int)] == 0]
        motion = _fit(self._reference, grey, points, (0.0, 0.0))
        if motion is None and (jolt := _jolt(self._reference, grey)):
            motion = _fit(self._reference, grey, points, jolt)
        still = motion is not None and np.abs(points @ motion[:, :2].T + motion[:, 2] - points).mean() < _STILL
        self._age += 1
        # A still camera keeps its reference for a while, so that a very slow pan adds up until it shows.
        if not still or self._age >= _REFERENCE_FRAMES:
            self._reference, self._age = grey, 0
        return None if still else motion


def _jolt(before: np.ndarray, after: np.ndarray) -> tuple[float, float] | None:
    """The shift of the whole picture, if there is a clear one. It may be too large for optical flow to find."""
    if min(before.shape) < _SMALLEST_SIDE:
        return None
    small = [cv2.pyrDown(image).astype(np.float32) for image in (before, after)]
    taper = cv2.createHanningWindow(small[0].shape[::-1], cv2.CV_32F)
    (across, down), peak = cv2.phaseCorrelate(small[0] - small[0].mean(), small[1] - small[1].mean(), taper)
    return (2 * across, 2 * down) if peak > _CLEAR_PEAK else None


def _fit(before: np.ndarray, after: np.ndarray, points: np.ndarray, guess: tuple[float, float]) -> np.ndarray | None:
    if len(points) < _FEWEST_POINTS:
        return None
    stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.03)
    moved, status, _ = cv2.calcOpticalFlowPyrLK(
        before,
        after,
        points,
        points + np.array(guess, np.float32),
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
        winSize=(16, 16),
        maxLevel=3,
        criteria=stop,
        minEigThreshold=1e-3,
    )
    found = status.ravel() > 0
    if found.sum() < _FEWEST_POINTS:
        return None
    motion, agree = cv2.estimateAffinePartial2D(points[found], moved[found], ransacReprojThreshold=1.0, maxIters=100)
    if motion is None or agree.sum() < max(_FEWEST_POINTS, 0.3 * found.sum()):
        return None
    return motion if 0.8 < np.hypot(*motion[:, 0]) < 1.25 else None
