"""Procedural pictures for the built-in clips. Sprites are BGRA, with colour premultiplied by opacity."""

import math

import cv2
import numpy as np

Colour = tuple[int, int, int]

_SPRITE = 192
_BLACK = (22, 20, 24, 255)
_WHITE = (225, 232, 235, 255)


def clouds(rng: np.random.Generator, width: int, height: int, cell: float) -> np.ndarray:
    """Smooth noise of about unit variance, with features `cell` pixels across."""
    coarse = rng.standard_normal((int(height / cell) + 2, int(width / cell) + 2), np.float32)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)


def forest_floor(rng: np.random.Generator, width: int, height: int) -> np.ndarray:
    """Earth and moss, strewn with pebbles, grass and fallen leaves."""
    moss = np.clip(0.5 + 0.6 * clouds(rng, width, height, 110), 0, 1)[..., None]
    grain = 1 + 0.08 * clouds(rng, width, height, 14) + 0.07 * clouds(rng, width, height, 3)
    earth = moss * np.array([70, 135, 100], np.float32) + (1 - moss) * np.array([100, 135, 160], np.float32)
    ground = np.clip(earth * grain[..., None], 0, 255).astype(np.uint8)
    litter = [leaf(rng, colour) for colour in ((50, 150, 190), (45, 105, 160), (60, 150, 95), (70, 170, 150))]
    for _ in range(width * height // 2200):
        x, y, kind = int(rng.integers(width)), int(rng.integers(height)), rng.random()
        if kind < 0.2:
            paste(ground, litter[rng.integers(len(litter))], x, y, rng.uniform(35, 90), rng.uniform(0, 360))
        elif kind < 0.5:
            axes, angle, grey = rng.integers(3, 10, 2).tolist(), rng.uniform(0, 180), int(rng.integers(120, 200))
            cv2.ellipse(ground, (x + 2, y + 2), axes, angle, 0, 360, (45, 60, 62), -1, cv2.LINE_AA)
            cv2.ellipse(ground, (x, y), axes, angle, 0, 360, (grey - 12, grey, grey + 6), -1, cv2.LINE_AA)
        else:
            for dx, dy in rng.integers((-12, -26), (13, -8), (5, 2)).tolist():
                cv2.line(ground, (x, y), (x + dx, y + dy), (50, int(rng.integers(130, 200)), 85), 1, cv2.LINE_AA)
    return ground


def leaf(rng: np.random.Generator, colour: Colour, side: int = 96) -> np.ndarray:
    """A veined leaf that points up."""
    along = np.linspace(0, 1, 60)
    half = 0.3 * np.sin(np.pi * along**1.25) ** 0.9
    outline = np.stack([0.5 + np.r_[half, -half[::-1]], 0.02 + 0.96 * np.r_[along, along[::-1]]], 1) * side
    shade = 1 + 0.06 * clouds(rng, side, side, side / 10) + 0.12 * np.sign(np.arange(side) - side / 2)
    blade = np.clip(shade[..., None] * colour, 0, 255).astype(np.uint8)
    vein, thickness = [min(255, level + 45) for level in colour], max(1, side // 130)
    cv2.line(blade, (side // 2, 0), (side // 2, side), vein, thickness + 1, cv2.LINE_AA)
    for y in range(side // 5, side, side // 9):
        for x in (0, side):
            cv2.line(blade, (side // 2, y), (x, y - side // 3), vein, thickness, cv2.LINE_AA)
    opacity = np.zeros((side, side), np.uint8)
    cv2.fillPoly(opacity, [outline.round().astype(np.int32)], (255,), cv2.LINE_AA)
    return np.dstack([(blade * (opacity[..., None] / 255)).astype(np.uint8), opacity])


def ladybird(rng: np.random.Generator, colour: Colour) -> np.ndarray:
    """A round beetle, head up, with its own pattern of spots. It fills its square at any angle."""
    sprite = np.full((_SPRITE, _SPRITE, 4), (*colour, 255), np.uint8)
    middle = _SPRITE // 2
    cv2.line(sprite, (middle, 0), (middle, _SPRITE), _BLACK, 4, cv2.LINE_AA)
    cv2.ellipse(sprite, (middle, 10), (74, 44), 0, 0, 360, _BLACK, -1, cv2.LINE_AA)
    spots = [
        (int(rng.integers(24, 68)), y + int(rng.integers(-8, 9)), int(rng.integers(10, 18))) for y in (78, 116, 150)
    ]
    for side in (-1, 1):
        cv2.circle(sprite, (middle + side * 30, 27), 11, _WHITE, -1, cv2.LINE_AA)
        for offset, y, radius in spots:
            cv2.circle(sprite, (middle + side * offset, y), radius, _BLACK, -1, cv2.LINE_AA)
    down, across = (np.mgrid[:_SPRITE, :_SPRITE] + 0.5) / middle - 1
    radii = np.hypot(across, down)
    gloss = 110 * np.exp(-((across + 0.35) ** 2 + (down + 0.25) ** 2) / 0.035)
    shell = np.clip(sprite[..., :3] * (1.05 - 0.45 * radii**3)[..., None] + gloss[..., None], 0, 255)
    opacity = np.clip((1 - radii) * middle + 0.5, 0, 1)[..., None]
    return (np.dstack([shell, sprite[..., 3]]) * opacity).astype(np.uint8)


def paste(image: np.ndarray, sprite: np.ndarray, x: float, y: float, side: float, degrees: float = 0.0) -> None:
    """Draw a sprite centred on (x, y), `side` pixels across, to a fraction of a pixel."""
    reach = math.ceil(side * 0.72) + 1
    left, top = max(int(x) - reach, 0), max(int(y) - reach, 0)
    region = image[top : max(int(y) + reach, 0), left : max(int(x) + reach, 0)]
    if region.size == 0:
        return
    while len(sprite) > 2 * side:  # bilinear sampling alone would alias
        sprite = cv2.resize(sprite, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    middle = (len(sprite) - 1) / 2
    placing = cv2.getRotationMatrix2D((middle, middle), -degrees, side / len(sprite))
    placing[:, 2] += np.array([x - left, y - top]) - 0.5 - middle
    placed = cv2.warpAffine(sprite, placing, (region.shape[1], region.shape[0]))
    clearness = cv2.merge([255 - placed[..., 3]] * 3)
    region[:] = cv2.add(cv2.multiply(region, clearness, scale=1 / 255), placed[..., :3])
