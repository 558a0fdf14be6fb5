"""The picture of a track file."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from sketchtrack.options import check_choice
from sketchtrack.sequences.drawing.colours import PALETTE
from sketchtrack.sequences.drawing.figures import (
    caption,
    draw_path,
    figure_style,
    outline_indices,
    save_figure,
)
from sketchtrack.sequences.outputs import check_outputs, replacing
from sketchtrack.sequences.tracks.stored import StoredTracks, TracksOrPath

_SUFFIXES = (".png", ".svg", ".pdf")
_INCHES, _DPI = (9, 4.2), 175
_POINTS_AGAINST_TIME = 1500  # two for each column of pixels
_CELLS_ACROSS_A_PATH = 700  # about one a pixel


def plot_tracks(
    tracks: TracksOrPath, out: str | Path, *, ids: Collection[int] | None = None, force: bool = False
) -> None:
    """Draw each target's centre across the frame, beside its x, y and confidence against time.

    Args:
        tracks: The track file.
        out: A .png, .svg or .pdf file.
        ids: The targets to draw, by default all.
        force: Replace a file that exists.
    """
    out = Path(out)
    check_choice("the suffix of --out", out.suffix.lower(), _SUFFIXES)
    stored = StoredTracks.of(tracks, ids)
    check_outputs([out], stored.inputs, force)
    figure = trajectory_figure(stored)
    del stored  # a long file's rows take as much memory as drawing does
    with replacing(out) as draft:
        save_figure(figure, draft, _DPI)


@figure_style()
def trajectory_figure(stored: StoredTracks) -> Figure:
    """The figure that `plot_tracks` saves."""
    figure = Figure(figsize=_INCHES, layout="constrained")
    figure.suptitle(caption(stored.path.name))
    axes = figure.subplot_mosaic([["path", "x"], ["path", "y"], ["path", "confidence"]], width_ratios=(1.2, 1))
    labels, legend = stored.labels(default="target"), []
    for target, indices in stored.indices_by_target():
        colour = stored.colour(target)
        start = _plot_target(axes, stored, indices, colour)
        axes["path"].plot(
            *start, "o", color=colour, markersize=4, markeredgecolor="white", markeredgewidth=0.5, zorder=3
        )
        axes["path"].annotate(str(target), start, (4, 4), textcoords="offset points", color=colour)
        if len(labels) <= len(PALETTE):
            legend.append(Line2D([], [], color=colour, label=f"{caption(labels[target])} {target}"))
    legend.append(Line2D([], [], color="grey", linestyle=":", label="lost (best guess)"))
    legend.append(Line2D([], [], color="grey", marker="o", markersize=4, linestyle="", label="start"))
    figure.legend(handles=legend, loc="outside lower center", ncols=min(len(legend), 6))

    axes["path"].set(xlabel="x (px)", ylabel="y (px)")
    axes["path"].set_aspect("equal", "box" if stored.info else "datalim")
    if stored.info:
        axes["path"].set(xlim=(0, stored.info.width), ylim=(0, stored.info.height))
    for name in ("x", "y"):
        axes[name].set_ylabel(f"{name} (px)")
        axes[name].sharex(axes["confidence"])
        axes[name].tick_params(labelbottom=False)
    for name in ("path", "y"):
        axes[name].invert_yaxis()  # as in the image
    axes["confidence"].set(xlabel="time (s)", ylabel="confidence", ylim=(-0.03, 1.03))
    figure.align_ylabels([axes["x"], axes["y"], axes["confidence"]])
    return figure


def _plot_target(axes: dict[str, Axes], stored: StoredTracks, indices: np.ndarray, colour: str) -> tuple[float, float]:
    """Solid where it is seen, dotted where it is lost, and nothing where it is absent. Gives its first centre."""
    rows = stored.rows
    steps = np.diff(rows.frame[indices])
    absences = np.flatnonzero(steps > _longest_step(steps)) + 1
    lost = np.insert(rows.lost[indices], absences, False)
    near_lost = lost | np.r_[lost[1:], False] | np.r_[False, lost[:-1]]
    styles = [(lost, "-", 1.1)] + [(~near_lost, ":", 0.8)] * bool(lost.any())

    def column(values: np.ndarray) -> np.ndarray:
        return np.insert(values[indices].astype(np.float32), absences, np.nan)

    x, y = (column(rows.box[:, side]) + column(rows.box[:, side + 2]) / 2 for side in (0, 1))
    time = np.insert(rows.time[indices], absences, np.nan)
    extent = max(stored.info.width, stored.info.height) if stored.info else np.nanmax(np.abs([x, y]))
    cell = max(float(extent), 1) / _CELLS_ACROSS_A_PATH
    for hidden, dashes, width in styles:
        points = np.stack([x, y], 1)
        points[hidden] = np.nan
        draw_path(axes["path"], points, cell, linestyle=dashes, color=colour, linewidth=width)
        for name, values in (("x", x), ("y", y), ("confidence", column(rows.confidence))):
            shown = np.where(hidden, np.nan, values)
            kept = outline_indices(shown, _POINTS_AGAINST_TIME)
            axes[name].plot(time[kept], shown[kept], dashes, color=colour, linewidth=width)
    return float(x[0]), float(y[0])


def _longest_step(steps: np.ndarray) -> float:
    """In frames. A live source drops a few, which is no absence."""
    return 5 * float(np.median(steps)) if len(steps) else 0
