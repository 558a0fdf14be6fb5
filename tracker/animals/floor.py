"""The floor under an animal that never leaves its place: no frame shows it, so it is taken from round about."""

from dataclasses import replace

import cv2
import numpy as np

from sketchtrack.animals.detector import AnimalSetting, BlobFinder
from sketchtrack.foreground.blobs import AREA, MASS, OWNER, PEAK, ROW, START, STOP, XX, YY, X, Y, ellipse_of
from sketchtrack.foreground.contrast import measure_contrast

_WINDOW = 15  # of the median filter, in the pixels of a smaller picture
_UNLIKE = (0.75, 0.6, 0.55, 0.45)  # the log ratios of area, length, width and peak past which a blob is no animal
_STIRRING = 0.7  # of the moving blobs


def floor_of(image: np.ndarray, window: float) -> np.ndarray:
    """The median level within a square of this side."""
    zoom = min(_WINDOW / window, 1.0)
    size = max(round(image.shape[1] * zoom), 1), max(round(image.shape[0] * zoom), 1)
    small = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    return cv2.resize(cv2.medianBlur(small, 2 * int(window * zoom / 2) + 1), image.shape[::-1])


def without_still_animals(setting: AnimalSetting, missing: int) -> AnimalSetting:
    """With floor in place of the `missing` blobs of the background that are most like an animal, if they are at all."""
    body, still = setting.body, _StillBlobs(setting, 2.5 * setting.body.length, 0.0)
    shapes = [(blob[AREA], *ellipse_of(*blob[XX : YY + 1])[1:], blob[PEAK]) for blob in still.blobs]
    ratios = np.reshape(shapes, (-1, 4)) / (body.area, body.length, body.width, body.peak)
    unlike = np.abs(np.log(ratios) / _UNLIKE).max(1)
    return replace(setting, background=still.cleared(np.argsort(unlike)[: min(missing, (unlike < 1).sum())]))


def without_stirring_animals(setting: AnimalSetting, moving: np.ndarray, count: int) -> AnimalSetting | None:
    """If the `moving` blobs are only the legs and edges of a few still ones: with floor in place of those."""
    window = max(3 * setting.body.length, min(setting.background.shape) / 2.5)
    still = _StillBlobs(setting, window, 0.25)
    stirs, explained = np.zeros(len(still.blobs)), np.zeros(len(moving), bool)
    for index in np.argsort(-still.blobs[:, MASS])[: 3 * count + 12]:
        blob = still.blobs[index]
        _, length, width = ellipse_of(*blob[XX : YY + 1])
        if length < window and blob[AREA] > 0.35 * length * width and blob[PEAK] > 0.5 * setting.body.peak:
            # A leg may be well outside, but anything larger is an animal beside an object unless it lies on the blob.
            reach = np.where(moving[:, MASS] < 0.15 * blob[MASS], 1.0, 0.55) * length
            near = np.hypot(moving[:, X] - blob[X], moving[:, Y] - blob[Y]) < reach
            stirs[index], explained = moving[near, MASS].sum(), explained | near
    if explained.sum() <= _STIRRING * len(moving):
        return None
    return replace(setting, background=still.cleared(np.argsort(-stirs)[: min(count, np.count_nonzero(stirs))]))


class _StillBlobs:
    """What stands out in the background itself, above the threshold and above a `share` of the most that does."""

    def __init__(self, setting: AnimalSetting, window: float, share: float) -> None:
        self._background, self._floor = setting.background, floor_of(setting.background, window)
        contrast, find = np.empty_like(self._floor), BlobFinder(self._floor.shape, 4000)
        scene = self._background, self._floor, setting.weights, np.ones((1, 1), np.float32), setting.polarity
        measure_contrast(*scene, find.window, contrast)
        threshold = max(setting.threshold if not share else setting.faint, share * contrast.max())
        self.blobs, self._runs = find(contrast, threshold, 0.25 * setting.body.area)

    def cleared(self, chosen: np.ndarray) -> np.ndarray:
        if not len(chosen):
            return self._background
        mask = np.zeros_like(self._floor)
        for run in self._runs[np.isin(self._runs[:, OWNER], chosen)].tolist():
            mask[run[ROW], run[START] : run[STOP]] = 1
        side = 2 * int(2 + 0.25 * np.median(self.blobs[chosen, AREA]) ** 0.5) + 1
        return np.where(cv2.dilate(mask, np.ones((side, side), np.uint8)), self._floor, self._background)
