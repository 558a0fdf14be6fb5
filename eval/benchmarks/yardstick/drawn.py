"""Drawn trials, for what real footage has too little of: identical twins that cross, and animals that rest and dart."""

from collections.abc import Iterator
from functools import partial

import cv2
import numpy as np

from sketchtrack.eval.benchmarks.yardstick.trials import Exercise, Shot
from sketchtrack.sequences.synthetic.artwork import forest_floor, ladybird, leaf, paste

_SIZE, _FRAMES = np.array((360, 240)), 64


def drawn_lessons(random: np.random.Generator, count: int) -> list[Exercise]:
    trials = []
    for index in range(count):
        actors = int(random.integers(2, 4))
        boxed = range(1 if random.random() < 0.35 else actors)
        shots = partial(_dish if index % 3 == 0 else _beetles, actors, int(random.integers(1 << 30)))
        trials.append(Exercise(shots, dict.fromkeys(boxed, (0, -1)), 0.01, random.random() < 0.25, staged=True))
    return trials


def _beetles(count: int, seed: int) -> Iterator[Shot]:
    """Each passes the middle at about the same time. A leaf may lie there, and the picture may black out."""
    random, times = np.random.default_rng(seed), np.arange(_FRAMES)
    ground, side = forest_floor(random, *_SIZE.tolist()), random.uniform(26, 48)
    sprites = [ladybird(random, tuple(random.integers(30, 240, 3).tolist())) for _ in range(2)]
    turns = random.uniform(0, 2 * np.pi) + np.arange(count) * 2 * np.pi / count + random.normal(0, 0.3, count)
    velocities = random.uniform(1.8, 3.4, (count, 1)) * np.c_[np.cos(turns), np.sin(turns)]
    misses = random.normal(0, random.choice((0.1, 0.5)) * side, (count, 2))
    paths = _SIZE / 2 + misses + velocities * (times - 28)[:, None, None]
    if random.random() < 0.3:  # the first runs out of the picture
        paths[:, 0] += np.maximum(times - 30, 0)[:, None] * 2.5 * velocities[0]
    paths, spins = (
        np.where(times[:, None, None] < 30, paths.clip(side / 2, _SIZE - side / 2), paths),
        random.choice((0, 0, 3), count),
    )
    cover = leaf(random, (55, 150, 70), 256) if random.random() < 0.25 else None
    dark = range(15, 25) if random.random() < 0.15 else range(0)
    order, looks = random.permutation(count), random.random(count) < 0.2
    for time, places in enumerate(paths):
        image = ground.copy()
        for actor in order:
            paste(image, sprites[int(looks[actor])], places[actor, 0], places[actor, 1], side, spins[actor] * time)
        plain = image.copy()
        if cover is not None:
            paste(image, cover, _SIZE[0] / 2, _SIZE[1] / 2, 3 * side)
        x, y = places[0].clip(0, _SIZE - 1).astype(int)
        truth = np.c_[places - side / 2, np.full((count, 2), side)]
        truth[(np.abs(places - _SIZE / 2) > _SIZE / 2 + side / 4).any(1) | (time in dark)] = np.nan
        yield Shot(image * (time not in dark), truth, hidden=bool((image[y, x] != plain[y, x]).any()))


def _dish(count: int, seed: int) -> Iterator[Shot]:
    """Each rests, creeps or darts head first, and is drawn to the others."""
    random, (width, height) = np.random.default_rng(seed), _SIZE.tolist()
    length, slenderness = random.uniform(25, 55), random.uniform(1.2, 6)
    ground, body = random.permutation((random.uniform(120, 220), random.uniform(15, 70)))
    places = _SIZE / 2 + np.c_[np.linspace(-1, 1, count) * 1.5 * length, random.normal(0, 20, count)]
    headings, speeds = random.uniform(0, 2 * np.pi, count), random.uniform(0, 3, count)
    for _ in range(_FRAMES):
        shapes = zip(places.tolist(), np.degrees(headings).tolist(), strict=True)
        masks = [
            cv2.ellipse(np.zeros((height, width), np.uint8), (at, (length, length / slenderness), turn), 1, -1)
            for at, turn in shapes
        ]
        image = ground + (body - ground) * np.max(masks, 0) + 2 * random.standard_normal((height, width), np.float32)
        yield Shot(image.clip(0, 255).astype(np.uint8), np.array([cv2.boundingRect(mask) for mask in masks], float))
        across, down = (places.mean(0) - places).T
        darts = random.random(count) < np.where(np.hypot(across, down) < length / 4, 0.15, 0.03)
        headings += 0.15 * np.sin(np.arctan2(down, across) - headings) + darts * random.normal(0, 1, count)
        steps = np.where(darts, random.uniform(0.4, 2, count) * length, speeds * (np.hypot(across, down) > 1))
        places = (places + steps[:, None] * np.c_[np.cos(headings), np.sin(headings)]).clip(
            length / 2, _SIZE - length / 2
        )
