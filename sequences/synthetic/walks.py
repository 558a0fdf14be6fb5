"""Clips of a target that walks a path of known length, beside one that stays where it is."""

import numpy as np

from sketchtrack.options import check_choice
from sketchtrack.sequences.synthetic.artwork import ladybird
from sketchtrack.sequences.synthetic.clips import SHELLS, Actor, Clip, new_ground, pose_table

PATHS = ("circle", "eight", "zigzag", "darts")

_SIZE = (420, 280)
_MIDDLE = np.array([150.0, 140.0])
_RESTING_PLACE = (355.3, 140.6)
_REACH = 90.0  # of a path from its middle, in pixels
_CORNERS = np.array([(-1, -1), (1, -0.6), (-1, -0.2), (1, 0.2), (-1, 0.6), (1, 1), (-1, -1)])
_DART_FRAMES = 25  # of moving, and then as many of rest


def walk_clip(
    path: str = "circle", step: float = 2.0, side: float = 32.0, frames: int = 200, noise: float = 4.0, seed: int = 0
) -> tuple[Clip, np.ndarray]:
    """A clip whose first target walks and whose second rests, and the pixels walked by each frame.

    Args:
        path: One of `PATHS`. `darts` goes round the circle in bursts, and rests for half of the time.
        step: The mean speed, in pixels a frame.
        side: Of both targets, in pixels.
        frames: The clip's length.
        noise: The sensor's standard deviation, in levels.
        seed: Of the pictures and the noise.
    """
    check_choice("path", path, PATHS)
    rng = np.random.default_rng(seed)
    pace = np.sin(np.pi * np.arange(frames - 1) / _DART_FRAMES).clip(0) ** 2 if path == "darts" else np.ones(frames - 1)
    walked = np.r_[0, np.cumsum(step * pace / pace.mean())]
    loop = _MIDDLE + _REACH * _loop(path)
    along = np.r_[0, np.cumsum(np.hypot(*np.diff(loop, axis=0).T))]
    x, y = (np.interp(walked % along[-1], along, coordinate) for coordinate in loop.T)
    walker = Actor(ladybird(rng, SHELLS[0]), pose_table(x, y, side, 0))
    rester = Actor(ladybird(rng, SHELLS[1]), np.tile([*_RESTING_PLACE, side, 0], (frames, 1)))
    return Clip(f"{path} walk", new_ground(rng, *_SIZE), [walker, rester], noise=noise, seed=seed), walked


def _loop(path: str) -> np.ndarray:
    if path == "zigzag":
        return _CORNERS
    turn = np.linspace(0, 2 * np.pi, 2000)
    return np.stack([np.cos(turn), np.sin(2 * turn) * 0.7 if path == "eight" else np.sin(turn)], 1)
