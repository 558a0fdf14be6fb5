"""`sketchtrack reproduce`: both papers' classification experiments."""

import csv
import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from sketchtrack.cli.arguments import Force
from sketchtrack.cli.commands.evaluation_output import print_table
from sketchtrack.cli.console import progress_bar, say
from sketchtrack.eval.papers import bigl, figures, sml
from sketchtrack.eval.papers.datasets import Dataset, data_key, find_data, read_dataset
from sketchtrack.eval.papers.published import DIGIT_PAIR_WINS, SML_METHODS, SML_TABLE
from sketchtrack.metric.online.centres import CENTRES
from sketchtrack.options import check_choice
from sketchtrack.sequences.outputs import check_outputs, text_cell, write_atomically

app = typer.Typer()

Data = Annotated[list[Path], typer.Argument(help="Folders of data sets, CSV files, or .npz files with X and y.")]
Label = Annotated[
    str | None,
    typer.Option(metavar="COLUMN", help="A CSV's label column, by name or from 1. By default label, class or last."),
]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same figures.")]
Runs = Annotated[int, typer.Option(min=1, help="Runs, each with its own random pairs.")]
TableFile = Annotated[Path | None, typer.Option("--out", metavar="FILE", help="Write the figures as CSV too.")]
Picture = Annotated[Path, typer.Option("--out", metavar="FILE", help="The picture: .png, .pdf, .svg or .jpg.")]

_IMAGE_SETS = ("yaleb", "orl", "kth_tips")


@app.command("sml-table")
def sml_table(
    data: Data,
    label: Label = None,
    methods: Annotated[str, typer.Option(metavar="A,B", help="Some of the nine methods.")] = ",".join(SML_METHODS),
    centres: Annotated[str, typer.Option(help="sketched, mean or random.")] = "sketched",
    samples: Annotated[int | None, typer.Option(min=10, help="Use at most this many samples of a set.")] = None,
    folds: Annotated[int | None, typer.Option(min=1, max=5, help="By default 5, or 1 for a large set.")] = None,
    repeats: Annotated[int | None, typer.Option(min=1, help="By default 10, or 1 for a large set.")] = None,
    raw: Annotated[bool, typer.Option("--raw", help="Do not scale samples to unit length.")] = False,
    seed: Seed = 0,
    out: TableFile = None,
    force: Force = False,
) -> None:
    """Sketch Metric Learning's Table I: five-fold 1-NN error of nine methods."""
    names = {name.casefold(): name for name in SML_METHODS}
    asked = dict.fromkeys(name.strip().casefold() for name in methods.split(","))
    for name in asked:
        check_choice("a method", name, names)
    chosen = [names[name] for name in asked]
    check_choice("--centres", centres, CENTRES)
    files = find_data(data, skip=_IMAGE_SETS)
    check_outputs([out], files, force)
    datasets = sorted((read_dataset(file, label) for file in files), key=lambda dataset: dataset.samples.size)
    heads, lines = ["data set", "run on", "method", "error %", "± sd", "paper", "difference"], []
    for dataset in datasets:
        plan, paper = sml.Plan.of(dataset, samples, folds, repeats), sml.published_errors(dataset)
        with _working(dataset, plan.folds * plan.repeats * len(chosen)) as tick:
            errors = sml.cross_validate(sml.features(dataset, raw), dataset.classes, plan, chosen, seed, centres, tick)
        rows = [[method, *_beside_paper(found, paper.get(method))] for method, found in errors.items()]
        print_table(dataset.name, heads[2:], rows)
        print(f"{dataset.name}: {plan.describe(dataset)}\n", flush=True)
        lines += [[dataset.name, plan.describe(dataset), *row] for row in rows]
        _write_table(out, heads, lines)  # after each set, so that an interrupted run keeps what it has
    if any(map(sml.published_errors, datasets)):
        say("The paper's ImageNet features are not available; `reproduce sml-wide` runs data of their shape.")


@app.command("sml-digits")
def sml_digits(
    data: Annotated[Path, typer.Argument(help="A folder that holds mnist.npz, or a CSV or .npz file.")],
    label: Label = None,
    train: Annotated[int, typer.Option(min=4, help="Training samples a pair; the others are tested on.")] = 1500,
    seed: Seed = 0,
    out: Picture = Path("sml-digits.png"),
    force: Force = False,
) -> None:
    """Sketch Metric Learning's Fig. 2: each pair of classes, with and without sketches."""
    files = find_data([data])
    files = [file for file in files if data_key(file) == "mnist"] or files
    if len(files) > 1:
        raise ValueError(f"{data} holds no mnist.npz; name one of its data sets")
    _check_picture(out, files, force)
    dataset = read_dataset(files[0], label)
    count = len(sml.class_pairs(dataset))
    with _working(dataset, count) as tick:
        errors = sml.pair_errors(dataset, train, seed, tick)
    is_mnist = data_key(dataset.path) == "mnist" and count == 45
    rows = []
    for name, wins in DIGIT_PAIR_WINS.items():
        plain, sketched = errors[name], errors[f"SML-{name}"]
        counts = [(sketched <= plain).sum(), (sketched == plain).sum(), wins if is_mnist else ""]
        rows.append([name, f"{sketched.mean():.2f}", f"{plain.mean():.2f}", *map(str, counts)])
    heads = ["learner", "sketched error %", "plain error %", "as good or better", "of them ties", "paper"]
    print_table(f"{dataset.name}: {count} pairs of classes", heads, rows)
    print(f"Euclidean error {errors['Euclidean'].mean():.2f} %. Trained on a subset of at most {train} samples a pair.")
    figures.draw_pair_errors(errors, out)
    say(f"Wrote {out}")


@app.command("sml-wide")
def sml_wide(
    samples: Annotated[int, typer.Option(min=100, max=100_000)] = 1000,
    dims: Annotated[int, typer.Option(min=1, max=4096)] = 1000,
    classes: Annotated[int, typer.Option(min=2, max=20)] = 10,
    seed: Seed = 0,
) -> None:
    """Table I's nine methods at the size of its ImageNet row, on made-up data."""
    with progress_bar() as bar:
        results = bar.track(sml.wide_run(samples, dims, classes, seed), len(SML_METHODS), description="Learning")
        rows = [[method, f"{error:.2f}", f"{seconds:.1f}"] for method, error, seconds in results]
    print_table(f"d = {dims}, {classes} classes", ["method", "error %", "CPU seconds"], rows)
    print(f"The paper's ImageNet features are not available. These {samples} samples are made up: do not compare.")


@app.command("bigl-table")
def bigl_table(
    data: Data, label: Label = None, runs: Runs = 10, seed: Seed = 0, out: TableFile = None, force: Force = False
) -> None:
    """BiGL's Table 1: leave-one-out 1-NN error of Euclidean, RCA, BiGL(1) and BiGL(2)."""
    files = _image_files(data)
    check_outputs([out], files, force)
    heads, lines = ["data set", "method", "dimensions", "pairs", "error %", "± sd", "paper", "difference"], []
    for dataset, images in _image_sets(files, label):
        with _working(dataset, runs * len(bigl.SETTINGS)) as tick:
            curves = bigl.neighbour_curves(images, dataset.classes, bigl.SETTINGS, runs, seed, tick)
        rows = [
            [*_cell_names(cell), *_beside_paper(100 - found[:, 0], bigl.published_error(dataset, cell))]
            for cell, found in curves.items()
        ]
        print_table(f"{dataset.name}: {len(images)} images, {runs} run{'s' * (runs > 1)}", heads[1:], rows)
        lines += [[dataset.name, *row] for row in rows]
        _write_table(out, heads, lines)


@app.command("bigl-neighbours")
def bigl_neighbours(
    data: Data,
    label: Label = None,
    runs: Runs = 10,
    seed: Seed = 0,
    out: Picture = Path("bigl-neighbours.png"),
    force: Force = False,
) -> None:
    """BiGL's Fig. 9: correct neighbours among the k nearest, with 10 pairs at 2×40."""
    files = _image_files(data)
    _check_picture(out, files, force)
    panels = []
    for dataset, images in _image_sets(files, label):
        with _working(dataset, runs) as tick:
            curves = bigl.neighbour_curves(images, dataset.classes, bigl.SETTINGS[:1], runs, seed, tick)
        rows = [[method, *(f"{value:.1f}" for value in found.mean(0)[::2])] for (method, _), found in curves.items()]
        heads = ["method", *(f"k = {2 * index + 1}" for index in range(len(rows[0]) - 1))]
        print_table(f"{dataset.name}: correct neighbours %", heads, rows)
        panels.append((dataset.name, curves))
    figures.draw_neighbour_curves(panels, out)
    say(f"Wrote {out}. The paper gives these curves only as a plot; `bigl-table` has its figures for k = 1.")


@app.command("bigl-pictures")
def bigl_pictures(
    data: Data, label: Label = None, seed: Seed = 0, out: Picture = Path("bigl-pictures.png"), force: Force = False
) -> None:
    """BiGL's Fig. 4: pictures of what U and V keep."""
    files = _image_files(data)
    _check_picture(out, files, force)
    with progress_bar() as bar:
        sets = bar.track(_image_sets(files, label), description="Learning")
        kept = [(dataset.name, bigl.kept_by_each_side(images, dataset.classes, 8, seed)) for dataset, images in sets]
    figures.draw_kept(kept, out)
    say(f"Wrote {out}")


@contextmanager
def _working(dataset: Dataset, steps: int) -> Iterator[Callable[[], None]]:
    """A progress bar for one data set, whose name it also adds to any error."""
    with progress_bar() as bar:
        try:
            yield partial(bar.advance, bar.add_task(dataset.name, total=steps))
        except ValueError as fault:
            raise ValueError(f"{dataset.path}: {fault}") from None


def _image_files(data: list[Path]) -> list[Path]:
    return find_data(data, skip=SML_TABLE, tables=False)


def _image_sets(files: list[Path], label: str | None) -> list[tuple[Dataset, np.ndarray]]:
    datasets = [read_dataset(file, label) for file in files]
    return [(dataset, bigl.prepared_images(dataset)) for dataset in datasets]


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


def _check_picture(out: Path, inputs: list[Path], force: bool) -> None:
    check_outputs([out], inputs, force)
    if out.suffix.lower() not in figures.FIGURE_SUFFIXES:
        raise ValueError(f"--out must end in {', '.join(figures.FIGURE_SUFFIXES)}, not {out.name!r}")


def _write_table(out: Path | None, heads: list[str], lines: list[list[str]]) -> None:
    if out is not None:
        text = io.StringIO()
        header = [head.replace("± ", "").replace(" %", "").replace(" ", "_") for head in heads]
        csv.writer(text, lineterminator="\n").writerows([header, *(map(text_cell, line) for line in lines)])
        write_atomically(out, text.getvalue())
