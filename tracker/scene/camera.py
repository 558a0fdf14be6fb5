"""Takes each frame into the `Scene`, with what is too rare to compile: drifting levels, and zooms."""

import math

import cv2
import numpy as np

from sketchtrack.clock import Clock
from sketchtrack.features.window import PixelView, picture_fields, picture_of
from sketchtrack.frames import Pixels
from sketchtrack.kernels.records import as_record
from sketchtrack.scene.background import size_background
from sketchtrack.scene.scene import COLUMNS, ROWS, Scene, SceneSettings, observe_scene

_LEVEL_SAMPLES = 32  # a side
_GRID = np.mgrid[8:COLUMNS:8, 8:ROWS:8].reshape(2, -1).T.astype(np.float32)
_LEAST_ZOOM = 0.02  # a frame; the filter follows slower ones by itself
_ZOOM_GAP = 3  # frames on which a zoom may be missed, and still be looked for
_AGREEING = 0.6  # the share of the picture that must zoom together, and its tolerance in pixels of the small copy


class Camera:
    def __init__(self, pixels: Pixels, settings: SceneSettings) -> None:
        self.scenes = Scene.many(1)
        self.scene.settings = as_record(settings)
        self._raw_levels, self._level_drift, self._since_zoom = _raw_levels(pixels), 0.0, math.inf
        size_background(self.scene.background, pixels.width, pixels.height)
        self.advance(pixels, Clock())

    @property
    def scene(self) -> Scene:
        return self.scenes[0]

    def picture(self, pixels: Pixels) -> PixelView:
        """Of a frame that may be the last or the next, for as long as its pixels live."""
        return picture_of(self._levelled(pixels))

    def advance(self, pixels: Pixels, clock: Clock, detector_ran: bool = False) -> None:
        """Move on to this frame. The scene shows it for as long as its pixels live."""
        if pixels.black:  # a narrow band, as from a thermal camera, which a recalibration would leave
            levels = _raw_levels(pixels)
            changes = levels - self._raw_levels
            if (changes := changes[np.isfinite(changes)]).size:
                self._level_drift += float(np.median(changes))
                self._raw_levels = levels
        self.scenes["picture"][0] = picture_fields(self._levelled(pixels))
        restless = observe_scene(self.scenes, clock.interval, clock.frames, detector_ran)
        zooms = (restless or self._since_zoom < _ZOOM_GAP) and not self.scene.relit and _find_zoom(self.scene, pixels)
        self._since_zoom = 0 if zooms else self._since_zoom + 1

    def _levelled(self, pixels: Pixels) -> Pixels:
        return pixels._replace(black=pixels.black + self._level_drift) if self._level_drift else pixels


def _find_zoom(scene: Scene, pixels: Pixels) -> bool:
    before, now = (cv2.blur(grey + 128, (3, 3)).astype(np.uint8) for grey in scene.greys)
    moved, status, _ = cv2.calcOpticalFlowPyrLK(before, now, _GRID, _GRID.copy(), winSize=(9, 9), maxLevel=1)
    seen = status.ravel() > 0
    if seen.mean() < _AGREEING:
        return False
    warp, agrees = cv2.estimateAffinePartial2D(_GRID[seen], moved[seen], ransacReprojThreshold=_AGREEING, maxIters=30)
    if warp is None or agrees.sum() < _AGREEING * len(_GRID):
        return False
    factor = math.hypot(warp[0, 0], warp[1, 0])
    if not _LEAST_ZOOM < abs(math.log(factor + 1e-9)) < 0.5:
        return False
    middle = np.array((COLUMNS, ROWS)) / 2
    shift = (warp @ (*middle - 0.5, 1) + 0.5 - factor * middle) / (2 * middle) * (pixels.width, pixels.height)
    scene.zoom, (scene.shift_x, scene.shift_y) = factor, shift
    return True


def _raw_levels(pixels: Pixels) -> np.ndarray:
    rows, columns = (np.arange(_LEVEL_SAMPLES) * side // _LEVEL_SAMPLES for side in (pixels.height, pixels.width))
    at = pixels.origin + rows[:, None] * pixels.row_step + columns * pixels.column_step
    return np.nan_to_num(pixels.memory[at].astype(float), nan=np.nan, posinf=np.nan, neginf=np.nan)
