"""Success and precision plots in the style of OTB."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from sketchtrack.eval.report.folder import ReportFolder, plot_kinds
from sketchtrack.eval.scoring.curves import ERROR_THRESHOLDS, HEADLINE_ERROR, NORMALISED_THRESHOLDS, OVERLAP_THRESHOLDS
from sketchtrack.eval.scoring.summaries import ATTRIBUTE_NAMES, Results, Summary
from sketchtrack.sequences.outputs import replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COLOURS = ("#d62728", "#1f77b4", "#2ca02c", "#ff7f0e", "#9467bd", "#17becf", "#8c564b", "#e377c2", "#555", "#bcbd22")
_DASHES = ("-", "--", ":", "-.")
_LEGEND_ROWS = 22
_TRUETYPE = 42  # publishers refuse matplotlib's default, Type 3 fonts


class _PlotKind(NamedTuple):
    curve: str  # a field of Curves
    thresholds: np.ndarray
    title: str
    x_label: str
    headline: str  # what the legend's figures are


_KINDS = {
    "success": _PlotKind("success", OVERLAP_THRESHOLDS, "Success", "Overlap threshold", "AUC"),
    "precision": _PlotKind(
        "precision", ERROR_THRESHOLDS, "Precision", "Location error threshold (pixels)", f"At {HEADLINE_ERROR} pixels"
    ),
    "norm_precision": _PlotKind(
        "normalised", NORMALISED_THRESHOLDS, "Normalised precision", "Location error threshold (box sizes)", "At 0.2"
    ),
}


@dataclass(frozen=True)
class Plot:
    kind: str
    title: str
    summaries: list[Summary]
    trackers: list[str]  # all of them, so that each keeps its colour from plot to plot
    files: tuple[Path, ...]


def colour(index: int) -> str:
    return _COLOURS[index % len(_COLOURS)]


def plan_plots(results: Results, folder: ReportFolder) -> list[Plot]:
    plots = []
    groups: dict[str | None, list[Summary]] = {None: results.summaries}
    for attribute, summaries in [*groups.items(), *results.by_attribute.items()]:
        for protocol in results.protocols:
            if chosen := [summary for summary in summaries if summary.protocol == protocol]:
                count = max(summary.sequences for summary in chosen)
                subset = f": {ATTRIBUTE_NAMES.get(attribute, attribute)}" if attribute else ""
                for kind in plot_kinds(attribute):
                    title = f"{_KINDS[kind].title} of {protocol}{subset} ({count} sequence{'s' * (count > 1)})"
                    plots.append(Plot(kind, title, chosen, results.trackers, folder.plot(kind, protocol, attribute)))
    return plots


def draw_plot(plot: Plot) -> None:
    from matplotlib.figure import Figure

    is_success = plot.kind == "success"
    kind = _KINDS[plot.kind]
    thresholds = kind.thresholds
    most = max(summary.sequences for summary in plot.summaries)

    def headline(summary: Summary) -> float:
        means = {"success": summary.success_auc, "precision": summary.precision_20px, **summary.measures}
        return means[plot.kind].value

    labels, lines = [], []
    shown = [summary for summary in plot.summaries if summary.curves or plot.kind != "norm_precision"]
    ranked = sorted(shown, key=headline, reverse=True)
    for summary in ranked:
        remarks = ["published"] * (summary.curves is None) + [f"{summary.sequences} seq."] * (summary.sequences < most)
        remarks += [f"{summary.failed_runs} failed"] * (summary.failed_runs > 0)
        labels.append(f"[{headline(summary):.3f}] {summary.tracker:.48}" + f" ({', '.join(remarks)})" * bool(remarks))

    # The legend stands beside the axes, where it hides no curve. Its width is judged here, since a layout engine
    # would draw every figure twice.
    columns = -(-len(labels) // _LEGEND_ROWS)
    width = 5.1 + columns * (0.7 + 0.068 * max([22, *map(len, labels)]))
    figure = Figure((width, 4.2))
    axes = figure.add_axes((0.65 / width, 0.12, 4.3 / width, 0.8))
    for rank, summary in enumerate(ranked):
        index = plot.trackers.index(summary.tracker)
        style: dict[str, Any] = {"color": colour(index), "zorder": 3 - rank / len(ranked), "clip_on": False}
        if summary.curves:
            curve = getattr(summary.curves, kind.curve)
            lines += axes.plot(thresholds, curve, _DASHES[index // len(_COLOURS) % len(_DASHES)], lw=2, **style)
        elif is_success:  # a published score has no curve
            lines += axes.plot([], [], " ", **style)
        else:
            lines += axes.plot([HEADLINE_ERROR], [headline(summary)], "D", **style)
    axes.set(xlim=(0, thresholds[-1]), ylim=(0, 1), ylabel="Success rate" if is_success else "Precision")
    axes.set_xlabel(kind.x_label)
    axes.set_title(plot.title, fontsize=11, parse_math=False)
    axes.grid(linestyle=":")
    legend = axes.legend(
        lines,
        labels,
        title=kind.headline,
        loc="upper left",
        bbox_to_anchor=(1.02, 1.02),
        ncols=max(columns, 1),
        fontsize=8.5,
        labelspacing=0.35,
        alignment="left",
        frameon=False,
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    save_figure(figure, plot.files)


def save_figure(figure: "Figure", files: Iterable[Path], dpi: int = 130) -> None:
    from matplotlib import rc_context

    for file in files:
        with replacing(file) as draft, rc_context({"pdf.fonttype": _TRUETYPE}), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            figure.savefig(draft, dpi=dpi)
