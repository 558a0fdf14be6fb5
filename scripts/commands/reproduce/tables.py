"""`sketchtrack reproduce`: both papers' classification experiments."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from sketchtrack.cli.arguments import Force
from sketchtrack.cli.commands.evaluation_output import show, stage_bar
from sketchtrack.cli.console import say
from sketchtrack.eval.papers import bigl, classification, figures, sml
from sketchtrack.eval.papers.datasets import Dataset, data_key, find_data, read_dataset
from sketchtrack.eval.papers.published import SML_METHODS, SML_TABLE
from sketchtrack.metric.online.centres import CENTRES
from sketchtrack.options import check_choice
from sketchtrack.sequences.outputs import check_outputs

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
    tables = []
    for dataset in datasets:
        plan = sml.FoldPlan.of(dataset, samples, folds, repeats)
        with stage_bar() as progress:
            table = classification.sml_table(dataset, plan, chosen, centres, raw, seed, progress)
        show(table)
        tables.append(({"data_set": dataset.name, "run_on": plan.describe(dataset)}, table))
        if out:  # after each set, so that an interrupted run keeps what it has
            classification.write_tables(out, tables)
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
    with stage_bar() as progress:
        table = classification.sml_digits(read_dataset(files[0], label), train, seed, out, progress)
    show(table)
    say(f"Wrote {out}")


@app.command("sml-wide")
def sml_wide(
    samples: Annotated[int, typer.Option(min=100, max=100_000, help="By default about the paper's number.")] = 12_600,
    dims: Annotated[int, typer.Option(min=1, max=4096)] = 1000,
    classes: Annotated[int, typer.Option(min=2, max=20)] = 10,
    seed: Seed = 0,
) -> None:
    """Table I's nine methods at the size of its ImageNet row, on made-up data."""
    with stage_bar() as progress:
        table = classification.sml_wide(samples, dims, classes, seed, progress)
    show(table)


@app.command("bigl-table")
def bigl_table(
    data: Data, label: Label = None, runs: Runs = 10, seed: Seed = 0, out: TableFile = None, force: Force = False
) -> None:
    """BiGL's Table 1: leave-one-out 1-NN error of Euclidean, RCA, BiGL(1) and BiGL(2)."""
    files = _image_files(data)
    check_outputs([out], files, force)
    tables = []
    for dataset, images in _image_sets(files, label):
        with stage_bar() as progress:
            table = classification.bigl_table(dataset, images, runs, seed, progress)
        show(table)
        tables.append(({"data_set": dataset.name}, table))
        if out:
            classification.write_tables(out, tables)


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
    with stage_bar() as progress:
        tables = classification.bigl_neighbours(_image_sets(files, label), runs, seed, out, progress)
    show(*tables)
    say(f"Wrote {out}. The paper gives these curves only as a plot; `bigl-table` has its figures for k = 1.")


@app.command("bigl-pictures")
def bigl_pictures(
    data: Data, label: Label = None, seed: Seed = 0, out: Picture = Path("bigl-pictures.png"), force: Force = False
) -> None:
    """BiGL's Fig. 4: pictures of what U and V keep."""
    files = _image_files(data)
    _check_picture(out, files, force)
    classification.bigl_pictures(_image_sets(files, label), seed, out)
    say(f"Wrote {out}")


def _image_files(data: list[Path]) -> list[Path]:
    return find_data(data, skip=SML_TABLE, tables=False)


def _image_sets(files: list[Path], label: str | None) -> list[tuple[Dataset, np.ndarray]]:
    datasets = [read_dataset(file, label) for file in files]
    return [(dataset, bigl.prepared_images(dataset)) for dataset in datasets]


def _check_picture(out: Path, inputs: list[Path], force: bool) -> None:
    check_outputs([out], inputs, force)
    if out.suffix.lower() not in figures.FIGURE_SUFFIXES:
        raise ValueError(f"--out must end in {', '.join(figures.FIGURE_SUFFIXES)}, not {out.name!r}")
