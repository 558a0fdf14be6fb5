"""What happened to the picture as a whole since the last frame, from a small copy of each."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from sketchtrack.compiled import subroutine
from sketchtrack.correlation.shape import vertex
from sketchtrack.features.window import PixelView, Sampling, resample
from sketchtrack.kernels.lanes import LANES, greater, lesser
from sketchtrack.kernels.linking import routine
from sketchtrack.kernels.records import Axes, Floats2, Record, shaped
from sketchtrack.pose import Pose
from sketchtrack.scene.background import Background

ROWS, COLUMNS = 48, 64
_REACH = LANES // 2  # of the search for the camera's shift, in pixels of a copy of half the size


@dataclass(frozen=True)
class SceneSettings:
    same_picture: float = 0.6  # the least correlation of two frames that show the same things
    relit_levels: float = 8.0  # a change of mean or contrast, in one frame, that counts as new light
    cut_levels: float = 30.0  # the mean change that marks a new picture
    still_levels: float = 4.0  # under a still camera, nearly all samples change by less
    still_share: float = 0.85
    unrest: float = 1.4  # the camera may have zoomed when the mean change is this many times the usual one


class Scene(Record):
    picture: PixelView
    interval: float  # since the last frame, in units of time; 0 if it is not known
    frames: float  # the same, in usual intervals
    count: int  # of frames so far
    cut: bool
    relit: bool
    still: bool
    detector_ran: bool
    zoom: float  # a point p of the last frame is now at zoom · p + shift
    shift_x: float
    shift_y: float
    brightness: float
    contrast: float
    colourfulness: float
    usual_change: float
    planes: Annotated[np.ndarray, np.float32, 3, ROWS, COLUMNS]
    greys: Annotated[np.ndarray, np.float32, 2, ROWS, COLUMNS]  # of the last frame, and of this one
    halves: Annotated[np.ndarray, np.float32, 2, ROWS // 2, COLUMNS // 2]
    background: Background
    sampling: Sampling
    settings: SceneSettings


Scenes = Annotated[np.ndarray, Axes(Scene, 1)]


@routine
def observe_scene(scenes: Scenes, interval: float, frames: float, detector_ran: bool) -> bool:
    """Move on to the frame in `scene.picture`, and say whether it changed more than usual, and not by a shift."""
    scene, settings = scenes[0], scenes[0].settings
    scene.interval, scene.frames, scene.detector_ran = interval, frames, detector_ran
    width, height = float(scene.picture.width), float(scene.picture.height)
    resample(scene.picture, Pose(width / 2, height / 2, width, height, 0.0), scene.planes, scene.sampling)
    planes, greys, n = (
        shaped(scene.planes, (3, ROWS * COLUMNS)),
        shaped(scene.greys, (2, ROWS * COLUMNS)),
        ROWS * COLUMNS,
    )
    a = b = ab = bb = colour = change = unchanged = np.float32(0)
    middle, quiet = np.float32(128), np.float32(settings.still_levels)
    for i in range(n):
        old, new = greys[1, i], (planes[0, i] + planes[1, i] + planes[2, i]) * np.float32(1 / 3) - middle
        greys[0, i], greys[1, i] = old, new
        a, b, ab, bb = a + old, b + new, ab + old * new, bb + new * new
        colour += abs(planes[0, i] - planes[1, i]) + abs(planes[2, i] - planes[1, i])
        change, unchanged = change + abs(new - old), unchanged + np.float32(abs(new - old) < quiet)
    mean, variance = b / n, greater(bb / n - b * b / (n * n), 0.0)
    correlation = (ab / n - a * b / (n * n)) / math.sqrt((scene.contrast**2 + 1) * (variance + 1))
    stepped = greater(abs(mean - scene.brightness), abs(math.sqrt(variance) - scene.contrast)) > settings.relit_levels
    recoloured = abs(math.log((colour / n + 1) / (scene.colourfulness + 1))) > 1
    same, later = correlation > settings.same_picture, scene.count > 0
    scene.relit = later and same and (stepped or recoloured)
    # After stillness, a smaller change is enough for a cut, if it is not one of light.
    sudden = change / n > settings.cut_levels or (
        scene.still and change / n - abs(mean - scene.brightness) > settings.relit_levels
    )
    scene.still = later and unchanged > settings.still_share * n
    scene.brightness, scene.contrast, scene.colourfulness = mean, math.sqrt(variance), colour / n
    scene.zoom, scene.shift_x, scene.shift_y = 1.0, 0.0, 0.0
    left = change / n if later else 0.0
    if later and not scene.still:
        left = _find_shift(scene, np.float32(2 * settings.cut_levels))
    scene.cut = not same and sudden and 2 * left > change / n and later
    restless = left > settings.unrest * scene.usual_change + 1
    scene.count += 1
    scene.usual_change += (left - scene.usual_change) / lesser(scene.count, 10)
    return restless


@subroutine
def _find_shift(scene: Scene, most: np.float32) -> float:
    """Search at half the size, refine at the full one, and give the mean change that is left."""
    greys, halves = scene.greys, scene.halves
    for k in range(2):
        for y in range(ROWS // 2):
            for x in range(COLUMNS // 2):
                upper = greys[k, 2 * y, 2 * x] + greys[k, 2 * y, 2 * x + 1]
                halves[k, y, x] = (upper + greys[k, 2 * y + 1, 2 * x] + greys[k, 2 * y + 1, 2 * x + 1]) * np.float32(
                    0.25
                )
    least, across, down = _mismatch(halves[0], halves[1], 0, 0, most), 0, 0
    for reach in (1, _REACH):  # most shifts are small, and the best of those nearby is then in their middle
        for v in range(-reach * ROWS // COLUMNS, -(-reach * ROWS // COLUMNS) + 1):
            for u in range(-reach, reach + 1):
                cost = _mismatch(halves[0], halves[1], u, v, most)
                if cost < least:
                    least, across, down = cost, u, v
        if not (across or down) and least < scene.settings.relit_levels:
            break
    before, now, least, x, y = greys[0], greys[1], math.inf, 0, 0
    for v in range(2 * down - 1, 2 * down + 2):
        for u in range(2 * across - 1, 2 * across + 2):
            cost = _mismatch(before, now, u, v, most)
            if cost < least:
                least, x, y = cost, u, v
    finer_x = vertex(-_mismatch(before, now, x - 1, y, most), -least, -_mismatch(before, now, x + 1, y, most))
    finer_y = vertex(-_mismatch(before, now, x, y - 1, most), -least, -_mismatch(before, now, x, y + 1, most))
    scene.shift_x, scene.shift_y = (
        (x + finer_x) * scene.picture.width / COLUMNS,
        (y + finer_y) * scene.picture.height / ROWS,
    )
    return least


@routine
def _mismatch(before: Floats2, now: Floats2, across: int, down: int, most: np.float32) -> float:
    """The mean change where two pictures overlap at a shift. No pixel counts for more than `most`."""
    rows, columns = now.shape
    width, summed = columns - abs(across), np.float32(0)
    old, new = shaped(before, (rows * columns,)), shaped(now, (rows * columns,))
    start, first, back = greater(down, 0) * columns + greater(across, 0), greater(across, 0), down * columns + across
    for index in range((rows - abs(down)) * columns - abs(across)):
        i = np.uint64(start + index)
        seen = np.uint32((start + index & columns - 1) - first) < np.uint32(width)
        summed += lesser(abs(new[i] - old[np.uint64(start + index - back)]), most) * np.float32(seen)
    return summed / ((rows - abs(down)) * width)
