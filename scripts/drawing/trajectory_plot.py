"""The picture of a track file."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from sketchtrack.sequences.tracks.sidecar import TrackInfo
from sketchtrack.sequences.tracks.track_file import TrackRow, by_target

_LEGEND_TARGETS = 10  # as many as there are colours


def trajectory_figure(rows: Sequence[TrackRow], info: TrackInfo | None, title: str) -> Figure:
    """Each target's centre across the frame, beside its x, y and confidence against time."""
    figure = Figure(figsize=(12, 5.5), layout="constrained")
    figure.suptitle(title.encode(errors="replace").decode(), parse_math=False)
    axes = figure.subplot_mosaic([["path", "x"], ["path", "y"], ["path", "confidence"]], width_ratios=(1.2, 1))
    tracks = by_target(rows)
    legend = []
    for index, (target, track) in enumerate(tracks.items()):
        time, x, y, confidence, lost = np.array([(r.time, *r.box.centre, r.confidence, r.lost) for r in track]).T
        colour = f"C{index % 10}"
        for name, across, up in (("path", x, y), ("x", time, x), ("y", time, y), ("confidence", time, confidence)):
            axes[name].plot(across, up, ":", color=colour, linewidth=1)
            axes[name].plot(across, np.where(lost, np.nan, up), color=colour, linewidth=1.6)
        axes["path"].plot(x[0], y[0], "o", color=colour)
        axes["path"].annotate(str(target), (x[0], y[0]), (5, 5), textcoords="offset points", color=colour)
        if len(tracks) <= _LEGEND_TARGETS:
            legend.append(Line2D([], [], color=colour, label=f"target {target}"))
    legend.append(Line2D([], [], color="grey", linestyle=":", label="lost (best guess)"))
    legend.append(Line2D([], [], color="grey", marker="o", linestyle="", label="start"))
    figure.legend(handles=legend, loc="outside lower center", ncols=min(len(legend), 8), frameon=False)

    axes["path"].set(xlabel="x (px)", ylabel="y (px)")
    axes["path"].set_aspect("equal", "box" if info else "datalim")
    if info:
        axes["path"].set(xlim=(0, info.width), ylim=(0, info.height))
    for name in ("x", "y"):
        axes[name].set_ylabel(f"{name} (px)")
        axes[name].tick_params(labelbottom=False)
    for name in ("path", "y"):
        axes[name].invert_yaxis()  # as in the image
    axes["confidence"].set(xlabel="time (s)", ylabel="confidence", ylim=(-0.03, 1.03))
    return figure
