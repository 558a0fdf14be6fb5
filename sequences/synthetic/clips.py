"""Seeded clips with exact ground truth, drawn a frame at a time.

clip = plain_clip(targets=2, frames=50)
clip.frame(10).image  # BGR
clip.truth[10, 1]     # the second target's box on frame 10
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np

from sketchtrack.sequences.sources.source import DEFAULT_FPS, Frame, Recording
from sketchtrack.sequences.synthetic.artwork import clouds, forest_floor, ladybird, leaf, paste

SHELLS = ((35, 40, 225), (40, 205, 240), (215, 140, 50), (30, 130, 250), (190, 80, 190), (200, 215, 215))
_MARGIN = 64  # of ground on each side of the frame, for the camera to pan over


class Actor(NamedTuple):
    sprite: np.ndarray
    poses: np.ndarray  # (frames, 4): centre x, centre y, side, degrees


@dataclass(eq=False)
class Clip(Recording):
    """Targets on a ground, under covers. Later actors are drawn over earlier ones."""

    name: str
    ground: np.ndarray
    targets: list[Actor]
    covers: list[Actor] = field(default_factory=list)
    pans: np.ndarray | None = None  # (frames, 2) pixels
    lights: np.ndarray | None = None  # (frames, rows, columns) gains, stretched over the frame
    noise: float = 0.0  # the sensor's standard deviation, in levels
    seed: int = 0

    def __post_init__(self) -> None:
        self.height, self.width = (side - 2 * _MARGIN for side in self.ground.shape[:2])
        poses = np.stack([target.poses for target in self.targets], 1)
        self.truth = np.concatenate([poses[..., :2] - poses[..., 2:3] / 2, poses[..., [2, 2]]], 2)  # (frames, n, 4)
        self.fps, self.count = DEFAULT_FPS, len(poses)
        if self.noise:
            grain = np.random.default_rng(self.seed).standard_normal(self.ground.shape, np.float32)
            self._grain = (grain * self.noise).round().astype(np.int8)

    def frame(self, number: int) -> Frame | None:
        if not 0 <= number < len(self.truth):
            return None
        pan_x, pan_y = (0, 0) if self.pans is None else self.pans[number]
        centre = (_MARGIN + pan_x + (self.width - 1) / 2, _MARGIN + pan_y + (self.height - 1) / 2)
        image = cv2.getRectSubPix(self.ground, (self.width, self.height), centre)
        for actor in self.targets + self.covers:
            paste(image, actor.sprite, *actor.poses[number])
        if self.lights is not None:
            gain = cv2.resize(self.lights[number].astype(np.float32), (self.width, self.height))
            image = cv2.multiply(image, cv2.merge([gain] * 3), dtype=cv2.CV_8U)
        if self.noise:
            top, left = np.random.default_rng([self.seed, number]).integers(2 * _MARGIN, size=2)
            image = cv2.add(image, self._grain[top : top + self.height, left : left + self.width], dtype=cv2.CV_8U)
        return Frame(number, number / self.fps, image)


def plain_clip(targets: int = 1, frames: int = 60, size: tuple[int, int] = (320, 240), seed: int = 0) -> Clip:
    """Targets that circle, each in its own cell of a grid, in steady light. Any length and size."""
    rng = np.random.default_rng(seed)
    width, height = size
    columns = min(targets, math.ceil(math.sqrt(targets * width / height)))
    cell = np.array([width / columns, height / math.ceil(targets / columns)])
    side = min(0.4 * cell.min(), min(size) / 6)
    actors = []
    for index in range(targets):
        turn = rng.uniform(0, 2 * np.pi) + np.arange(frames) * 2 * np.pi / 180
        x, y = cell * (index % columns + 0.5, index // columns + 0.5)
        poses = pose_table(x + cell[0] / 4 * np.cos(turn), y + cell[1] / 4 * np.sin(turn), side, 0)
        actors.append(Actor(ladybird(rng, SHELLS[index % len(SHELLS)]), poses))
    return Clip("plain clip", new_ground(rng, width, height), actors)


def daylight_clip(seed: int = 0) -> Clip:
    """A ladybird grows and shrinks, crosses the shadow of a cloud, and is hidden for a while by a leaf."""
    rng = np.random.default_rng(seed)
    t = np.linspace(0, 1, 360)
    pans = np.stack([50 * np.sin(2 * np.pi * t), 25 * np.sin(3 * np.pi * t)], 1)
    x = 320 - 245 * np.cos(1.85 * np.pi * t)
    y = 175 - 95 * np.sin(1.85 * np.pi * t) + 18 * np.sin(7 * np.pi * t)
    beetle = Actor(
        ladybird(rng, SHELLS[0]), pose_table(x, y, 40 + 26 * np.sin(1.1 * np.pi * t) ** 2, 18 * np.sin(9 * t))
    )
    hidden_at = 280
    leaf_x, leaf_y = (np.array([x[hidden_at], y[hidden_at]]) + pans[hidden_at] - pans).T
    cover = Actor(leaf(rng, (55, 150, 70), 384), pose_table(leaf_x, leaf_y, 200, 20 + 3 * np.sin(25 * t)))
    across = np.linspace(0, 1, 32) + 0.05 * clouds(rng, 32, 18, 6)
    shadow = np.exp(-(((across - (1.7 - 4 * t[:, None, None])) / 0.33) ** 2))
    return Clip(
        "built-in daylight clip", new_ground(rng, 640, 360), [beetle], [cover], pans, 1.08 - 0.62 * shadow, 2, seed
    )


def dusk_clip(seed: int = 0) -> Clip:
    """Three ladybirds cross paths in dim light, which swells and fades while a torch wanders over them."""
    rng = np.random.default_rng(seed)
    t = np.linspace(0, 1, 300)
    turn = 2 * np.pi * t
    paths = (
        (320 - 225 * np.cos(0.9 * turn), 150 - 70 * np.sin(1.5 * turn)),
        (320 + 225 * np.cos(0.9 * turn), 205 - 60 * np.sin(turn)),
        (320 + 150 * np.sin(turn), 185 + 115 * np.cos(1.2 * turn)),
    )
    beetles = [
        Actor(ladybird(rng, shell), pose_table(x, y, 52 + 6 * np.sin(turn + 2 * index), 12 * np.sin(8 * t + index)))
        for index, (shell, (x, y)) in enumerate(zip(SHELLS, paths, strict=False))
    ]
    down, across = np.mgrid[0:1:18j, 0:1:32j]
    phase = turn[:, None, None]
    torch = np.exp(-((across - 0.5 - 0.4 * np.sin(1.6 * phase)) ** 2 + (down - 0.5) ** 2 / 3) / 0.04)
    lights = 0.27 + 0.11 * np.cos(2.5 * phase) + 0.4 * torch
    return Clip("built-in dusk clip", new_ground(rng, 640, 360), beetles, lights=lights, noise=3, seed=seed)


def new_ground(rng: np.random.Generator, width: int, height: int) -> np.ndarray:
    return forest_floor(rng, width + 2 * _MARGIN, height + 2 * _MARGIN)


def pose_table(x: np.ndarray, y: np.ndarray, side: np.ndarray | float, degrees: np.ndarray | float) -> np.ndarray:
    return np.stack(np.broadcast_arrays(x, y, side, degrees), 1)
