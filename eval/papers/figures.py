"""The pictures of both papers' experiments."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from sketchtrack.eval.papers.bigl import Cell
from sketchtrack.eval.papers.sml import PLAIN
from sketchtrack.eval.report.plots import colour, save_figure
from sketchtrack.eval.scoring.summaries import Mean

FIGURE_SUFFIXES = (".png", ".pdf", ".svg", ".jpg")


def draw_pair_errors(errors: dict[str, np.ndarray], file: Path) -> None:
    """One point a pair of classes. Below the diagonal, sketching wins."""
    figure, grid = _panels(1, len(PLAIN), 3.2, 3.3)
    for axes, name in zip(grid[0], PLAIN, strict=True):
        plain, sketched = errors[name], errors[f"SML-{name}"]
        top = 1.05 * max(plain.max(), sketched.max(), 0.1)
        axes.plot((0, top), (0, top), color="grey", lw=1)
        axes.plot(plain, sketched, "o", color=colour(1), ms=4, alpha=0.7, clip_on=False)
        axes.set(xlim=(0, top), ylim=(0, top), xlabel=f"{name} error (%)", ylabel=f"SML-{name} error (%)")
        axes.set_title(f"as good or better on {(sketched <= plain).sum()} of {len(plain)}", fontsize=10)
    save_figure(figure, [file])


def draw_neighbour_curves(panels: list[tuple[str, dict[Cell, np.ndarray]]], file: Path) -> None:
    figure, grid = _panels(1, len(panels), 4, 3.5)
    for axes, (name, curves) in zip(grid[0], panels, strict=True):
        for index, ((method, _), runs) in enumerate(curves.items()):
            sizes = np.arange(1, runs.shape[1] + 1, 2)
            axes.plot(sizes, runs.mean(0)[::2], marker="osv^"[index], ms=4, color=colour(index), label=method)
        axes.set(xlabel="Neighbourhood size k", ylabel="Correct neighbours (%)", xticks=sizes)
        axes.set_title(name, parse_math=False)
        axes.grid(linestyle=":")
    grid[0, 0].legend(fontsize=9)
    save_figure(figure, [file])


def draw_kept(sets: list[tuple[str, dict[str, np.ndarray]]], file: Path) -> None:
    """Rows of images, each stretched to full contrast."""
    rows = [(f"{name}\n{kind}", images) for name, kept in sets for kind, images in kept.items()]
    figure, grid = _panels(len(rows), len(rows[0][1]), 1.2, 1.2)
    for line, (name, images) in zip(grid, rows, strict=True):
        for axes, image in zip(line, images, strict=True):
            axes.imshow(image, cmap="gray", interpolation="nearest")
            axes.set(xticks=[], yticks=[])
        line[0].set_ylabel(name, fontsize=9, parse_math=False)
    save_figure(figure, [file])


def draw_lengths(panels: dict[str, dict[str, list[float]]], lengths: list[int], files: Iterable[Path]) -> None:
    """One panel a protocol, and one line a tracker: its AUC at each sketch length."""
    from matplotlib.figure import Figure

    figure = Figure((6.4 * len(panels), 3.8), layout="constrained")
    for axes, (protocol, lines) in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True):
        for index, (tracker, aucs) in enumerate(lines.items()):
            axes.plot(lengths, aucs, "o-", color=colour(index), label=tracker, markersize=4)
        axes.set(xlabel="Sketch length", ylabel="Success AUC", title=f"{protocol} against sketch length", ylim=(0, 0.8))
        axes.grid(linestyle=":")
        axes.legend(loc="lower center", ncols=4, frameon=False)
    save_figure(figure, files)


def draw_means(panels: dict[str, dict[str, Mean]], files: Iterable[Path]) -> None:
    """Bars with their intervals, three panels to a row. Published scores have no curves, but can be shown like this."""
    from matplotlib.figure import Figure

    columns = min(len(panels), 3)
    rows = -(-len(panels) // columns)
    labels = list(dict.fromkeys(label for means in panels.values() for label in means))
    figure = Figure((2 + 3.2 * columns, rows * (1 + 0.27 * len(labels))), layout="constrained")
    families = list(dict.fromkeys(label.partition("(")[0] for label in labels))
    for number, (title, means) in enumerate(panels.items()):
        axes = figure.add_subplot(rows, columns, number + 1)
        for label, mean in means.items():
            place = labels.index(label)
            axes.barh(place, mean.value, 0.7, color=colour(families.index(label.partition("(")[0])), alpha=0.55)
            if mean.low is not None and mean.high is not None:
                axes.plot([mean.low, mean.high], [place, place], color="black", linewidth=1)
            end = mean.high or mean.value  # the number goes clear of the interval's line, where there is room
            axes.text(end + 0.01 if end < 0.88 else 0.01, place, f"{mean.value:.3f}", va="center", fontsize=8)
        axes.set(xlim=(0, 1), ylim=(len(labels) - 0.4, -0.6))
        axes.set_yticks(range(len(labels)), labels if number % columns == 0 else [""] * len(labels))
        axes.set_title(title, fontsize=10)
    figure.supxlabel("Lines: 95% bootstrap intervals over sequences", fontsize=8)
    save_figure(figure, files)


def _panels(rows: int, columns: int, width: float, height: float) -> tuple[Any, np.ndarray]:
    from matplotlib.figure import Figure

    figure = Figure((columns * width, rows * height), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False)
