"""Success and precision plots in the style of OTB."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sketchtrack.eval.report.folder import PLOT_KINDS, ReportFolder
from sketchtrack.eval.scoring.curves import ERROR_THRESHOLDS, HEADLINE_ERROR, OVERLAP_THRESHOLDS
from sketchtrack.eval.scoring.scores import ATTRIBUTE_NAMES, Results, Summary
from sketchtrack.sequences.outputs import replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COLOURS = ("#d62728", "#1f77b4", "#2ca02c", "#ff7f0e", "#9467bd", "#17becf", "#8c564b", "#e377c2", "#555", "#bcbd22")
_DASHES = ("-", "--", ":", "-.")
_LEGEND_ROWS = 22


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
                for kind in PLOT_KINDS:
                    title = f"{kind.title()} of {protocol}{subset} ({count} sequence{'s' * (count > 1)})"
                    plots.append(Plot(kind, title, chosen, results.trackers, folder.plot(kind, protocol, attribute)))
    return plots


def draw_plot(plot: Plot) -> None:
    from matplotlib.figure import Figure

    is_success = plot.kind == "success"
    thresholds = OVERLAP_THRESHOLDS if is_success else ERROR_THRESHOLDS
    most = max(summary.sequences for summary in plot.summaries)

    def headline(summary: Summary) -> float:
        return (summary.success_auc if is_success else summary.precision_20px).value

    labels, lines = [], []
    ranked = sorted(plot.summaries, key=headline, reverse=True)
    for summary in ranked:
        remarks = ["published"] * (summary.curves is None) + [f"{summary.sequences} seq."] * (summary.sequences < most)
        remarks += [f"{summary.failed_runs} failed"] * (summary.failed_runs > 0)
        labels.append(f"[{headline(summary):.3f}] {summary.tracker:.48}" + f" ({', '.join(remarks)})" * bool(remarks))

    # The legend stands beside the axes, where it hides no curve. Its width is judged here, since a layout engine
    # would draw every figure twice.
    columns = -(-len(labels) // _LEGEND_ROWS)
    width = 5.1 + columns * (0.7 + 0.068 * max(22, *map(len, labels)))
    figure = Figure((width, 4.2))
    axes = figure.add_axes((0.65 / width, 0.12, 4.3 / width, 0.8))
    for rank, summary in enumerate(ranked):
        index = plot.trackers.index(summary.tracker)
        style: dict[str, Any] = {"color": colour(index), "zorder": 3 - rank / len(ranked), "clip_on": False}
        if summary.curves:
            curve = summary.curves.success if is_success else summary.curves.precision
            lines += axes.plot(thresholds, curve, _DASHES[index // len(_COLOURS) % len(_DASHES)], lw=2, **style)
        elif is_success:  # a published score has no curve
            lines += axes.plot([], [], " ", **style)
        else:
            lines += axes.plot([HEADLINE_ERROR], [headline(summary)], "D", **style)
    axes.set(xlim=(0, thresholds[-1]), ylim=(0, 1), ylabel="Success rate" if is_success else "Precision")
    axes.set_xlabel("Overlap threshold" if is_success else "Location error threshold (pixels)")
    axes.set_title(plot.title, fontsize=11, parse_math=False)
    axes.grid(linestyle=":")
    legend = axes.legend(
        lines,
        labels,
        title="AUC" if is_success else f"At {HEADLINE_ERROR} pixels",
        loc="upper left",
        bbox_to_anchor=(1.02, 1.02),
        ncols=columns,
        fontsize=8.5,
        labelspacing=0.35,
        alignment="left",
        frameon=False,
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    save_figure(figure, plot.files)


def save_figure(figure: "Figure", files: Iterable[Path]) -> None:
    for file in files:
        with replacing(file) as draft, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            figure.savefig(draft, dpi=130)
