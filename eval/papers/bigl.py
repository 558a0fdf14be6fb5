"""BiGL's Table 1, Fig. 9 and Fig. 4."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from sketchtrack.eval.papers.datasets import Dataset, data_key, unit_length
from sketchtrack.eval.papers.neighbours import correct_neighbours
from sketchtrack.eval.papers.published import YALEB, YALEB_EUCLIDEAN, YALEB_SAMPLES
from sketchtrack.metric import RCA, BiGL
from sketchtrack.metric.pairs import Partners

SIDE = 33
METHODS = ("RCA", "BiGL(1)", "BiGL(2)")
_MOST_NEIGHBOURS = 15


class Setting(NamedTuple):
    pairs: int
    local_dims: int
    global_dims: int


SETTINGS = tuple(Setting(*key) for key in YALEB)
Cell = tuple[str, Setting | None]  # Euclidean distance has no setting


def prepared_images(dataset: Dataset) -> np.ndarray:
    """Images of 33×33, with the zero mean and unit length that match the paper's Euclidean figure."""
    images = dataset.samples.astype(float)
    if images.ndim == 2:
        side = math.isqrt(images.shape[1])
        if side < 3 or side * side != images.shape[1]:
            raise ValueError(f"{dataset.path}: rows of {images.shape[1]} values are not square images")
        images = images.reshape(-1, side, side)
    if images.shape[1:] != (SIDE, SIDE):
        images = np.array([cv2.resize(image, (SIDE, SIDE), interpolation=cv2.INTER_AREA) for image in images])
    rows = images.reshape(len(images), -1)
    return unit_length(rows - rows.mean(1, keepdims=True)).reshape(images.shape)


def published_error(dataset: Dataset, cell: Cell) -> float | None:
    if (data_key(dataset.path), len(dataset.samples)) != ("yaleb", YALEB_SAMPLES):
        return None
    method, setting = cell
    return YALEB[setting][method] if setting else YALEB_EUCLIDEAN


def neighbour_curves(
    images: np.ndarray, classes: np.ndarray, settings: Sequence[Setting], runs: int, seed: int, tick: Callable[[], None]
) -> dict[Cell, np.ndarray]:
    """For each method and setting, (runs, k): the percentage of correct neighbours among each image's k nearest.

    In a run all methods get the same similar pairs. Table 1's error is 100 less the figure at k = 1.
    """
    rows = images.reshape(len(images), -1)
    most = min(_MOST_NEIGHBOURS, len(rows) - 1)
    curves: dict[Cell, list[np.ndarray]] = {("Euclidean", None): [correct_neighbours(rows, classes, most)]}
    for setting in settings:
        pairs, local_dims, global_dims = setting
        partners = Partners(classes, np.random.default_rng([seed, pairs]))
        for _ in range(runs):
            similar, dissimilar = partners.both_kinds(pairs)
            models = (
                RCA(local_dims * global_dims).fit_pairs(rows[similar], rows),
                BiGL(3, local_dims, global_dims).fit_pairs(images[similar]),
                BiGL(3, local_dims, global_dims).fit_pairs(images[similar], images[dissimilar]),
            )
            for method, model in zip(METHODS, models, strict=True):
                curves.setdefault((method, setting), []).append(
                    correct_neighbours(model.transform(rows), classes, most)
                )
            tick()
    return {cell: np.array(found) for cell, found in curves.items()}


def kept_by_each_side(images: np.ndarray, classes: np.ndarray, count: int, seed: int) -> dict[str, np.ndarray]:
    """Fig. 4: a few images, and what BiGL(1) keeps of them when solved for U alone (UUᵀA) or V alone (AVVᵀ)."""
    random = np.random.default_rng(seed)
    similar = images[Partners(classes, random).both_kinds(20)[0]]
    shown = similar[: count // 2].reshape(-1, SIDE * SIDE)
    sides = {"U keeps": BiGL(3, 3, (SIDE // 3) ** 2), "V keeps": BiGL(3, 9, 50)}
    # A square orthogonal U or V acts as the identity, so LᵀL is the projection of the other side alone.
    kept = {name: shown @ model.fit_pairs(similar).metric_ for name, model in sides.items()}
    return {name: rows.reshape(-1, SIDE, SIDE) for name, rows in {"image": shown, **kept}.items()}
