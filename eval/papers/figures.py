"""The pictures of the classification experiments."""

from pathlib import Path
from typing import Any

import numpy as np

from sketchtrack.eval.papers.bigl import Cell
from sketchtrack.eval.papers.sml import PLAIN
from sketchtrack.eval.report.plots import colour, save_figure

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


def _panels(rows: int, columns: int, width: float, height: float) -> tuple[Any, np.ndarray]:
    from matplotlib.figure import Figure

    figure = Figure((columns * width, rows * height), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False)
