"""Both papers' classification experiments, from data files to the tables that are printed."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import numpy as np

from sketchtrack.eval.papers import bigl, figures, sml
from sketchtrack.eval.papers.datasets import Dataset, data_key
from sketchtrack.eval.papers.published import DIGIT_PAIR_WINS, SML_METHODS
from sketchtrack.eval.report.printout import Printout
from sketchtrack.eval.report.tables import write_csv
from sketchtrack.eval.running.runner import Progress

_ERROR_HEADS = ["error %", "± sd", "paper", "difference"]
_MNIST_PAIRS = 45
_PICTURES = 8


def sml_table(
    dataset: Dataset, plan: sml.FoldPlan, methods: list[str], centres: str, raw: bool, seed: int, progress: Progress
) -> Printout:
    paper = sml.published_errors(dataset)
    with _working(dataset, plan.folds * plan.repeats * len(methods), progress) as tick:
        errors = sml.cross_validate(sml.features(dataset, raw), dataset.classes, plan, methods, seed, centres, tick)
    rows = [[method, *_beside_paper(found, paper.get(method))] for method, found in errors.items()]
    return Printout(dataset.name, ["method", *_ERROR_HEADS], rows, (f"{dataset.name}: {plan.describe(dataset)}\n",))


def sml_digits(dataset: Dataset, train: int, seed: int, picture: Path, progress: Progress) -> Printout:
    pairs = len(sml.class_pairs(dataset))
    with _working(dataset, pairs, progress) as tick:
        errors = sml.pair_errors(dataset, train, seed, tick)
    is_mnist = data_key(dataset.path) == "mnist" and pairs == _MNIST_PAIRS
    rows = []
    for name, wins in DIGIT_PAIR_WINS.items():
        plain, sketched = errors[name], errors[f"SML-{name}"]
        counts = [(sketched <= plain).sum(), (sketched == plain).sum(), wins if is_mnist else ""]
        rows.append([name, f"{sketched.mean():.2f}", f"{plain.mean():.2f}", *map(str, counts)])
    figures.draw_pair_errors(errors, picture)
    heads = ["learner", "sketched error %", "plain error %", "as good or better", "of them ties", "paper"]
    note = f"Euclidean error {errors['Euclidean'].mean():.2f} %. Trained on a subset of at most {train} samples a pair."
    return Printout(f"{dataset.name}: {pairs} pairs of classes", heads, rows, (note,))


def sml_wide(samples: int, dims: int, classes: int, seed: int, progress: Progress) -> Printout:
    rows = []
    for method, error, seconds in sml.wide_run(samples, dims, classes, seed):
        rows.append([method, f"{error:.2f}", f"{seconds:.1f}"])
        progress("Learning", len(rows), len(SML_METHODS))
    note = f"The paper's ImageNet features are not available. These {samples} samples are made up: do not compare."
    return Printout(f"d = {dims}, {classes} classes", ["method", "error %", "CPU seconds"], rows, (note,))


def bigl_table(dataset: Dataset, images: np.ndarray, runs: int, seed: int, progress: Progress) -> Printout:
    with _working(dataset, runs * len(bigl.SETTINGS), progress) as tick:
        curves = bigl.neighbour_curves(images, dataset.classes, bigl.SETTINGS, runs, seed, tick)
    rows = [
        [*_cell_names(cell), *_beside_paper(100 - found[:, 0], bigl.published_error(dataset, cell))]
        for cell, found in curves.items()
    ]
    title = f"{dataset.name}: {len(images)} images, {runs} run{'s' * (runs > 1)}"
    return Printout(title, ["method", "dimensions", "pairs", *_ERROR_HEADS], rows)


def bigl_neighbours(
    sets: list[tuple[Dataset, np.ndarray]], runs: int, seed: int, picture: Path, progress: Progress
) -> list[Printout]:
    panels, printouts = [], []
    for dataset, images in sets:
        with _working(dataset, runs, progress) as tick:
            curves = bigl.neighbour_curves(images, dataset.classes, bigl.SETTINGS[:1], runs, seed, tick)
        rows = [[method, *(f"{value:.1f}" for value in found.mean(0)[::2])] for (method, _), found in curves.items()]
        heads = ["method", *(f"k = {2 * index + 1}" for index in range(len(rows[0]) - 1))]
        printouts.append(Printout(f"{dataset.name}: correct neighbours %", heads, rows))
        panels.append((dataset.name, curves))
    figures.draw_neighbour_curves(panels, picture)
    return printouts


def bigl_pictures(sets: list[tuple[Dataset, np.ndarray]], seed: int, picture: Path) -> None:
    kept = [(data.name, bigl.kept_by_each_side(images, data.classes, _PICTURES, seed)) for data, images in sets]
    figures.draw_kept(kept, picture)


def write_tables(path: Path, tables: list[tuple[dict[str, str], Printout]]) -> None:
    """One CSV file of all their rows, each after the cells that come with its table."""
    rows: list[dict[str, object]] = []
    for first_cells, table in tables:
        names = [head.replace("± ", "").replace(" %", "") for head in table.heads]
        rows += [{**first_cells, **dict(zip(names, row, strict=True))} for row in table.rows]
    write_csv(path, rows[0], rows)


@contextmanager
def _working(dataset: Dataset, steps: int, progress: Progress) -> Iterator[sml.Tick]:
    """Counts the steps on one data set, whose name it also adds to any error."""
    done = count(1)
    try:
        yield lambda: progress(dataset.name, next(done), steps)
    except ValueError as fault:
        raise ValueError(f"{dataset.path}: {fault}") from None


def _cell_names(cell: bigl.Cell) -> list[str]:
    method, setting = cell
    if setting is None:
        return [method, str(bigl.SIDE**2), ""]
    pairs, local_dims, global_dims = setting
    dims = str(local_dims * global_dims) if method == "RCA" else f"{local_dims}x{global_dims}"
    return [method, dims, f"{pairs} + {pairs}" if method == "BiGL(2)" else str(pairs)]


def _beside_paper(errors: np.ndarray, paper: float | None) -> list[str]:
    ours = [f"{errors.mean():.2f}", f"{errors.std(ddof=1):.2f}" if len(errors) > 1 else ""]
    return ours + (["", ""] if paper is None else [f"{paper:.2f}", f"{errors.mean() - paper:+z.2f}"])
