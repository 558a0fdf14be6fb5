"""Accuracy against speed, a point for each tracker."""

from pathlib import Path

from sketchtrack.eval.benchmarks.footage.side_by_side import Tally
from sketchtrack.eval.report.plots import colour, save_figure


def write_speed_plot(tallies: dict[str, Tally], peer: str, path: Path) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import LogLocator, NullFormatter

    figure = Figure(figsize=(6, 3.6), layout="constrained")
    axes = figure.subplots()
    for index, (label, tally) in enumerate(tallies.items()):
        point = tallies[peer].milliseconds.mean() / tally.milliseconds.mean(), tally.success_auc
        axes.scatter(*point, s=50, color=colour(index), zorder=3)
        axes.annotate(label, point, (0, 7), textcoords="offset points", ha="center", parse_math=False)
    axes.set(xscale="log", xlabel=f"Speed, times {peer} (one thread)", ylabel="Success AUC")
    axes.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), major_formatter="{x:g}", minor_formatter=NullFormatter())
    axes.margins(0.15)
    axes.grid(alpha=0.3)
    save_figure(figure, [path], dpi=110)
