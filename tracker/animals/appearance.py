"""What each tracklet's animal looks like, in a metric that is learned without labels.

Two crops of one tracklet show the same animal, and crops of tracklets that share a frame show different ones.
"""

from typing import NamedTuple

import numpy as np

from sketchtrack.animals.crossings import Crossings
from sketchtrack.animals.paths import Paths
from sketchtrack.animals.scan import AXIS, CROP_SHAPE, SIZE, Scan
from sketchtrack.animals.tracklets import Tracklets
from sketchtrack.metric import LEGO, POLA, BiGL
from sketchtrack.metric.online.sketch import Sketch

METHODS = ("motion", "means", "sketches", "pola", "lego", "bigl")
DEFAULT_METHOD = "pola"
_DIMS = 40
_TRACKLET_SKETCH, _POOLED_SKETCH = 24, 160
_MOST_EXAMPLES, _MOST_SKETCHED, _CROPS_EACH = 600, 100, 48
_PAIRS = 3000
_SURE = 4.0  # the cost of a crossing that motion settles
_CHAINED = 3  # tracklets ahead that each is compared with
_PRIOR = 1.0  # the weight of what tracklets showed within themselves
_VIEWS_AT_REST, _VIEWS_A_LENGTH = 3, 30
_HALF_WEIGHT = 16  # the frames of a tracklet that tells half as much as an endless one


class Looks(NamedTuple):
    """A row for each tracklet of a lone animal: that animal's own vector, plus noise of variance 1 / weight."""

    frame: np.ndarray  # the tracklet's first
    last: np.ndarray
    path: np.ndarray
    vector: np.ndarray
    weight: np.ndarray
    variance: np.ndarray  # between animals, in each dimension


class _Album:
    """The crops of each lone tracklet, head to the right."""

    def __init__(self, scan: Scan, tracklets: Tracklets, paths: Paths) -> None:
        self._crops, self._turned, self.members, kept = scan.crops, np.zeros(len(scan.crops), bool), [], []
        crop_of = np.full(len(scan.table), -1, np.int32)
        crop_of[scan.cropped] = np.arange(len(scan.cropped))
        for tracklet, path in paths.lone.tolist():
            rows = tracklets.blobs[tracklets.bounds[tracklet] : tracklets.bounds[tracklet + 1]]
            sizes = scan.table[rows, SIZE]  # an animal that is partly covered, or touches something, shows little
            usual = np.sort(sizes)[len(sizes) * 2 // 3]
            has = np.flatnonzero((crop_of[rows] >= 0) & (np.abs(sizes / usual - 1) < 0.15))
            if len(has):
                headings = paths.pose[tracklets.first[tracklet] + has, path, 2]
                self._turned[crop_of[rows[has]]] = np.cos(headings - scan.table[rows[has], AXIS]) < 0
                self.members.append(crop_of[rows[has]])
                # An animal at rest shows one view, however long it stays.
                travel = np.ptp(scan.table[rows, :2], axis=0).max() / scan.body.length
                views = min(len(rows), _VIEWS_AT_REST + _VIEWS_A_LENGTH * travel)
                kept.append((tracklets.first[tracklet], tracklets.last[tracklet], path, views))
        self.first, self.last, self.path, self.views = np.array(kept, int).reshape(-1, 4).T
        self.sizes = np.array([len(each) for each in self.members], int)

    def crops(self, index: int, start: float = 0, stop: float = 1, most: int = 256) -> np.ndarray:
        """Rows of pixels, from between these shares of a tracklet."""
        members = self.members[index]
        members = members[round(start * len(members)) : round(stop * len(members))]
        members = members[:: -(-len(members) // most)]
        rows = self._crops[members].reshape(len(members), -1).astype(np.float32)
        turned = self._turned[members]
        rows[turned] = rows[turned, ::-1]
        return rows


def learn_looks(scan: Scan, tracklets: Tracklets, paths: Paths, method: str, seed: int) -> Looks:
    """The metric is learned on the first part of each tracklet, and the last part shows how far it can be trusted."""
    album = _Album(scan, tracklets, paths)
    frames = album.views
    weight = frames / (frames + _HALF_WEIGHT)
    longest = np.argsort(-album.sizes, kind="stable")[: min(_MOST_EXAMPLES, (album.sizes >= 6).sum())]
    together = (album.first[longest, None] <= album.last[longest]) & (album.last[longest, None] >= album.first[longest])
    np.fill_diagonal(together, False)
    if method == "motion" or len(longest) < 3 or not together.any():
        return Looks(album.first, album.last, album.path, np.zeros((len(frames), 1)), weight, np.zeros(1))
    examples = [album.crops(index, 0, 0.65, _CROPS_EACH) for index in longest]
    centre = np.mean([each.mean(0) for each in examples], 0)
    metric = _metric([each - centre for each in examples], np.argwhere(together), method, np.random.default_rng(seed))
    early, late = (
        np.array([album.crops(index, *part).mean(0) - centre for index in longest]) @ metric
        for part in ((0, 0.33), (0.67, 1))
    )
    axes = np.linalg.eigh(early.T @ early + _scatter(examples, centre, metric))[1]
    early, late = early @ axes, late @ axes
    thirds = frames[longest] / (frames[longest] + 3 * _HALF_WEIGHT)
    noise = np.mean(thirds[:, None] * (early - late) ** 2, 0) / 2
    noise = (len(longest) * noise + 10 * np.median(noise)) / (len(longest) + 10) + 1e-3 * noise.max() + 1e-9
    shared = (early - early.mean(0)) * (late - late.mean(0))
    between = np.average(shared, 0, thirds) - 0.5 * shared.std(0) / len(longest) ** 0.5
    projection = metric @ axes / np.sqrt(noise)
    vectors = np.array([(album.crops(index).mean(0) - centre) @ projection for index in range(len(frames))])
    variance = np.maximum(between, 0) / noise
    oddness = np.mean((vectors - np.average(vectors, 0, weight)) ** 2 / (variance + 1 / weight[:, None]), 1)
    weight = weight / np.maximum(oddness / (1.5 * np.median(oddness) + 1e-9), 1) ** 2
    return Looks(album.first, album.last, album.path, vectors - np.average(vectors, 0, weight), weight, variance)


def discounted(looks: Looks, crossings: Crossings) -> Looks:
    """Take out of the difference between animals what only lasts as long as a tracklet, such as a pose or a depth.

    It shows between tracklets that motion alone joins beyond doubt.
    """
    unsure = crossings.cost < _SURE
    later = max(looks.frame.max(initial=0), crossings.frame.max(initial=0)) + 1
    breaks = np.sort((crossings.paths[unsure] * later + crossings.frame[unsure, None]).ravel())
    order = np.lexsort((looks.frame, looks.path))
    chain = (np.searchsorted(breaks, looks.path * later + looks.frame, "right") + looks.path)[order]
    one, other = np.hstack(
        [order[np.flatnonzero(chain[:-n] == chain[n:]) + np.array([[0], [n]])] for n in range(1, _CHAINED + 1)]
    )
    sureness = 1 / (1 / looks.weight[one] + 1 / looks.weight[other])
    noise = ((sureness**2 @ (looks.vector[one] - looks.vector[other]) ** 2 + _PRIOR) / (sureness.sum() + _PRIOR)).clip(
        1
    )
    fleeting = (noise - 1) / np.average(looks.weight, weights=looks.weight) if len(one) else 0
    return looks._replace(vector=looks.vector / np.sqrt(noise), variance=(looks.variance - fleeting).clip(0) / noise)


def _scatter(examples: list[np.ndarray], centre: np.ndarray, metric: np.ndarray) -> np.ndarray:
    means = (np.array([each.mean(0) for each in examples]) - centre) @ metric
    return means.T @ means


def _metric(examples: list[np.ndarray], unlike: np.ndarray, method: str, random: np.random.Generator) -> np.ndarray:
    """Takes rows of pixels to `_DIMS` dimensions. `unlike` holds pairs of tracklets of different animals."""
    pixels = examples[0].shape[1]
    runs = [np.array([part.mean(0) for part in np.array_split(each, min(len(each), 6))]) for each in examples]
    views = np.concatenate(runs)
    if method == "bigl":
        pairs = (views[rows].reshape(-1, 2, *CROP_SHAPE) for rows in _pairs(runs, unlike, random, _PAIRS // 4))
        whitening = BiGL(2, 2, _DIMS, ridge=0.1).fit_pairs(*pairs).transform(np.eye(pixels).reshape(-1, *CROP_SHAPE))
    else:
        whitening = np.eye(pixels) if method == "means" else _whitening(examples[:_MOST_SKETCHED])
    whitened = views @ whitening
    metric = whitening @ np.linalg.eigh(whitened.T @ whitened)[1][:, -_DIMS:]
    if method in ("pola", "lego"):
        points = views @ metric
        points /= np.sqrt((points**2).sum(1).mean()) + 1e-9  # their margins and steps are absolute
        learner = (POLA if method == "pola" else LEGO)(seed=int(random.integers(2**31)))
        learner.fit_pairs(*(points[rows] for rows in _pairs(runs, unlike, random, _PAIRS)))
        metric = metric @ learner.components_.T
    return metric


def _whitening(examples: list[np.ndarray]) -> np.ndarray:
    """Shrinks the ways in which one animal's crops vary, as it bends and turns.

    Each tracklet's centred crops are sketched, and the sketches are merged into one, B. This is (BᵀB + λI)^-½.
    """
    pixels = examples[0].shape[1]
    pooled, energy = Sketch(_POOLED_SKETCH, pixels, dtype=np.float32), 0.0
    for crops in examples:
        own, centred = Sketch(_TRACKLET_SKETCH, pixels, dtype=np.float32), crops - crops.mean(0)
        own.add(centred)
        pooled.add(own.rows)
        energy += float((centred**2).sum())
    _, strengths, directions = np.linalg.svd(pooled.rows.astype(float), full_matrices=False)
    ridge = energy / pixels + 1e-6
    return np.eye(pixels) - directions.T * (1 - np.sqrt(ridge / (strengths**2 + ridge))) @ directions


def _pairs(
    runs: list[np.ndarray], unlike: np.ndarray, random: np.random.Generator, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Rows of two views of one tracklet, and of two tracklets that share a frame."""
    sizes = np.array([len(each) for each in runs])
    starts = np.cumsum(sizes) - sizes
    own = random.integers(len(runs), size=count)
    one = random.integers(sizes[own])
    other = (one + random.integers(1, sizes[own])) % sizes[own]
    apart = unlike[random.integers(len(unlike), size=count)]
    return starts[own, None] + np.c_[one, other], starts[apart] + random.integers(sizes[apart])
