"""The compiled learners against the same rules as plain NumPy loops, and their time against the number of samples."""

import time
from collections.abc import Callable
from copy import deepcopy
from functools import partial
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from sketchtrack.eval.papers.datasets import unit_length
from sketchtrack.eval.report.printout import Printout
from sketchtrack.eval.running.runner import Progress, counted
from sketchtrack.metric import SML
from sketchtrack.metric.online.learners import LEARNERS, create_learner, target_distances
from sketchtrack.metric.online.rules import ITML_CEILING

_CLASSES = 3
_GROWTH = (1, 4, 16)


class LearnerTimes(NamedTuple):
    compiled_seconds: float
    numpy_seconds: float
    disagreement: float  # between the two matrices, as a share of the largest entry


def time_learners(samples: int, dims: int, repeats: int, progress: Progress) -> list[Printout]:
    against_numpy, growth, counts = [], [], [samples * factor for factor in _GROWTH]
    with threadpool_limits(1):
        for name in counted(LEARNERS, "Timing", progress):
            compiled, plain, disagreement = compare(name, samples, dims, repeats)
            times = [f"{1e6 * seconds / samples:.1f}" for seconds in (compiled, plain)]
            against_numpy.append([name, *times, f"{plain / compiled:.1f}x", f"{disagreement:.0e}"])
            growth.append([name, *(f"{1e6 * fit_seconds(name, count, dims, repeats) / count:.1f}" for count in counts)])
    heads = ["learner", "compiled", "NumPy loop", "speed-up", "matrices differ by"]
    return [
        Printout(f"CPU µs a sample, d = {dims}, {_CLASSES} classes, float64", heads, against_numpy),
        Printout("SML.fit, CPU µs a sample", ["learner", *(f"n = {count}" for count in counts)], growth),
    ]


def labelled_samples(count: int, dims: int) -> tuple[np.ndarray, np.ndarray]:
    """Unit rows of three classes that overlap, so that the learners never run out of mistakes to correct."""
    random = np.random.default_rng(0)
    centres, classes = random.normal(size=(_CLASSES, dims)), random.integers(_CLASSES, size=count)
    return unit_length(1 + centres[classes] * (2 / np.sqrt(dims)) + random.normal(size=(count, dims))), classes


def compare(name: str, count: int, dims: int, repeats: int) -> LearnerTimes:
    """Both learn from the same constraints: each sample against the three class means."""
    samples, classes = labelled_samples(count, dims)
    differences = samples[:, None] - [samples[classes == number].mean(0) for number in range(_CLASSES)]
    similar = classes[:, None] == np.arange(_CLASSES)
    start, targets = create_learner(name, samples), target_distances(samples)

    def compiled() -> np.ndarray:
        learner = deepcopy(start)
        learner.learn(differences, similar)
        return learner.matrix

    def plain() -> np.ndarray:
        return _NUMPY_LOOPS[name](start.matrix.copy(), differences, similar, *targets)

    expected = plain()
    disagreement = float(np.abs(compiled() - expected).max() / np.abs(expected).max())
    return LearnerTimes(_least_seconds(compiled, repeats), _least_seconds(plain, repeats), disagreement)


def fit_seconds(name: str, count: int, dims: int, repeats: int) -> float:
    """The whole of `SML.fit`, sketches included."""
    samples, classes = labelled_samples(count, dims)
    SML(name).fit(samples[:50], classes[:50])  # compiles
    return _least_seconds(partial(SML(name).fit, samples, classes), repeats)


def _least_seconds(work: Callable[[], object], repeats: int) -> float:
    spent = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        spent.append(time.process_time() - start)
    return max(min(spent), 1e-9)


def _pola(matrix: np.ndarray, differences: np.ndarray, similar: np.ndarray, *_: float) -> np.ndarray:
    threshold = 1.5
    for z, is_similar in zip(differences.reshape(-1, len(matrix)), similar.ravel(), strict=True):
        sign = 1 if is_similar else -1
        loss = sign * (z @ matrix @ z - threshold) + 1
        if loss > 0:
            alpha = loss / (1 + (z @ z) ** 2)
            matrix -= sign * alpha * np.outer(z, z)
            threshold = max(threshold + sign * alpha, 1)
            if is_similar:
                values, vectors = np.linalg.eigh(matrix)
                matrix -= min(values[0], 0) * np.outer(vectors[:, 0], vectors[:, 0])
    return matrix


def _lego(matrix: np.ndarray, differences: np.ndarray, similar: np.ndarray, near: float, far: float) -> np.ndarray:
    for z, is_similar in zip(differences.reshape(-1, len(matrix)), similar.ravel(), strict=True):
        image = matrix @ z
        distance, target = z @ image, near if is_similar else far
        if (distance > target) == is_similar:
            a = target * distance / 8 - 1
            new = (a + np.sqrt(a * a + distance**2 / 2)) / (distance / 4)
            matrix += (new - distance) / distance**2 * np.outer(image, image)
    return matrix


def _itml(matrix: np.ndarray, differences: np.ndarray, similar: np.ndarray, near: float, far: float) -> np.ndarray:
    odds = np.linalg.inv(np.linalg.inv(matrix) - np.eye(len(matrix)))
    for z, is_similar in zip(differences.reshape(-1, len(matrix)), similar.ravel(), strict=True):
        image = matrix @ z
        distance, target = z @ image, near if is_similar else far
        if (distance > target) == is_similar:
            odds_image = odds @ z
            gradient = max((distance - target) / 4, -1 / (z @ z + z @ odds_image))
            odds_weight = -gradient / (1 + gradient * (z @ odds_image))
            if odds_weight * (odds_image @ odds_image) < ITML_CEILING:
                matrix -= gradient / (1 + gradient * distance) * np.outer(image, image)
                odds += odds_weight * np.outer(odds_image, odds_image)
    return matrix


def _triplet(matrix: np.ndarray, differences: np.ndarray, similar: np.ndarray, *_: float) -> np.ndarray:
    for partners, is_similar in zip(differences, similar, strict=True):
        u = partners[is_similar.argmax()]
        for v in partners[~is_similar]:
            loss = 1 + u @ matrix @ u - v @ matrix @ v
            if loss > 0:
                gradient = np.outer(v, v) - np.outer(u, u)
                matrix += min(0.5, loss / np.vdot(gradient, gradient)) * gradient
    return matrix


_NUMPY_LOOPS: dict[str, Callable[..., np.ndarray]] = {"pola": _pola, "lego": _lego, "itml": _itml, "tri": _triplet}
