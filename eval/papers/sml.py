"""Sketch Metric Learning's Table I and Fig. 2."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from sketchtrack.eval.papers.datasets import Dataset, data_key, unit_length
from sketchtrack.eval.papers.neighbours import nearest_error
from sketchtrack.eval.papers.published import SML_METHODS, SML_TABLE
from sketchtrack.metric import ITML, LEGO, POLA, SML, TRI

FOLDS = 5
PLAIN = {"POLA": POLA, "ITML": ITML, "LEGO": LEGO, "TRI": TRI}
_LARGE = 2_000_000  # samples × features past which all five folds take too long
_PAIR_TEST_SAMPLES = 2000

Tick = Callable[[], None]


@dataclass(frozen=True)
class FoldPlan:
    """How much of the cross-validation is run."""

    samples: int
    folds: int
    repeats: int

    @classmethod
    def of(cls, dataset: Dataset, samples: int | None, folds: int | None, repeats: int | None) -> "FoldPlan":
        count = min(len(dataset.samples), samples or len(dataset.samples))
        is_large = count * dataset.samples[0].size > _LARGE
        return cls(count, folds or (1 if is_large else FOLDS), repeats or (1 if is_large else 10))

    def describe(self, dataset: Dataset) -> str:
        total = len(dataset.samples)
        samples = f"{total} samples" if self.samples == total else f"a subset of {self.samples} of {total} samples"
        folds = f"{FOLDS} folds" if self.folds == FOLDS else f"only {self.folds} of {FOLDS} folds"
        return f"{samples}, {folds}, {self.repeats} repeat{'s' * (self.repeats > 1)}"


def features(dataset: Dataset, raw: bool = False) -> np.ndarray:
    """Rows of unit length, which is what matches the paper's Euclidean column. MNIST is cut to its central 20×20."""
    samples = dataset.samples
    if data_key(dataset.path) == "mnist" and samples[0].size == 28 * 28:
        samples = samples.reshape(-1, 28, 28)[:, 4:24, 4:24]
    rows = samples.reshape(len(samples), -1)
    return rows if raw else unit_length(rows)


def published_errors(dataset: Dataset) -> dict[str, float]:
    """Table I's row, if this is one of the paper's sets."""
    row = SML_TABLE.get(data_key(dataset.path))
    return dict(zip(SML_METHODS, row.errors, strict=True)) if row and row.samples == len(dataset.samples) else {}


def split_error(
    method: str, rows: np.ndarray, classes: np.ndarray, train: np.ndarray, test: np.ndarray, seed: int, centres: str
) -> float:
    """The 1-NN error on the test rows, under a metric learned from the training rows alone."""
    known, unknown = rows[train], rows[test]
    if method != "Euclidean":
        plain = PLAIN.get(method)
        model = plain(seed=seed) if plain else SML(method.removeprefix("SML-").lower(), centres=centres, seed=seed)
        known, unknown = model.fit_transform(known, classes[train]), model.transform(unknown)
    return nearest_error(known, classes[train], unknown, classes[test])


def cross_validate(
    rows: np.ndarray, classes: np.ndarray, plan: FoldPlan, methods: Sequence[str], seed: int, centres: str, tick: Tick
) -> dict[str, np.ndarray]:
    """Each method's error in each repeat, averaged over its folds. All methods get the same folds."""
    random = np.random.default_rng(seed)
    errors = {method: np.zeros(plan.repeats) for method in methods}
    for repeat in range(plan.repeats):
        folds = np.array_split(random.permutation(len(rows))[: plan.samples], FOLDS)
        for index, test in enumerate(folds[: plan.folds]):
            train = np.concatenate(folds[:index] + folds[index + 1 :])
            fold_seed = int(random.integers(2**32))
            for method in methods:
                errors[method][repeat] += split_error(method, rows, classes, train, test, fold_seed, centres)
                tick()
    return {method: total / plan.folds for method, total in errors.items()}


def class_pairs(dataset: Dataset) -> list[tuple[int, int]]:
    return list(combinations(np.argsort(dataset.labels).tolist(), 2))


def pair_errors(dataset: Dataset, train_samples: int, seed: int, tick: Tick) -> dict[str, np.ndarray]:
    """Fig. 2: each learner's error, with and without sketches, on the two-class problem of each pair of classes."""
    rows, random = features(dataset), np.random.default_rng(seed)
    errors: dict[str, list[float]] = {method: [] for method in SML_METHODS}
    for pair in class_pairs(dataset):
        first, second = (random.permutation(np.flatnonzero(dataset.classes == number)) for number in pair)
        share = min(1 - 1 / FOLDS, train_samples / (len(first) + len(second)))
        cuts = [max(2, int(share * len(members))) for members in (first, second)]
        train = np.r_[first[: cuts[0]], second[: cuts[1]]]
        test = random.permutation(np.r_[first[cuts[0] :], second[cuts[1] :]])[:_PAIR_TEST_SAMPLES]
        if not len(test):
            names = " and ".join(repr(dataset.labels[number]) for number in pair)
            raise ValueError(f"classes {names} have too few samples to train and test on")
        for method, found in errors.items():
            found.append(split_error(method, rows, dataset.classes, train, test, seed, "sketched"))
        tick()
    return {method: np.array(found) for method, found in errors.items()}


def wide_data(samples: int, dims: int, class_count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Made-up rows of the shape of the paper's ImageNet features, and their classes.

    The rows are non-negative, and differ by class in a way that a few strong directions of noise hide.
    """
    random = np.random.default_rng(seed)
    classes = np.arange(samples) % class_count
    nuisance = random.normal(size=(samples, 8)) @ random.normal(0, 0.5, (8, dims))
    rows = random.normal(0, 0.2, (class_count, dims))[classes] + nuisance + random.normal(1, 0.5, (samples, dims))
    return unit_length(rows.clip(0)).astype(np.float32), classes


def wide_run(samples: int, dims: int, class_count: int, seed: int) -> Iterator[tuple[str, float, float]]:
    """Each method's error and CPU seconds on one fold of `wide_data`."""
    rows, classes = wide_data(samples, dims, class_count, seed)
    test, train = np.split(np.arange(samples), [samples // FOLDS])
    for method in SML_METHODS:
        start = time.process_time()
        error = split_error(method, rows, classes, train, test, seed, "sketched")
        yield method, error, time.process_time() - start
