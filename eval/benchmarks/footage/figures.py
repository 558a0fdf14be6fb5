"""The figures of `benchmark single`."""

from pathlib import Path

from sketchtrack.eval.benchmarks.footage.honesty import Reliability
from sketchtrack.eval.benchmarks.footage.side_by_side import Tally
from sketchtrack.eval.report.plots import colour, save_figure


def write_speed_plot(tallies: dict[str, Tally], peer: str, path: Path) -> None:
    """Accuracy against speed, a point for each tracker."""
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


def write_reliability_plot(tallies: dict[str, Tally], path: Path) -> None:
    """The share of frames on target against their confidence, and under it how many frames each point stands for."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(4.8, 5.4), layout="constrained")
    shares, counts = figure.subplots(2, sharex=True, height_ratios=(3, 1))
    shares.plot([0, 1], [0, 1], color="#999", linestyle=":")
    lines, labels = [], []
    for index, (label, tally) in enumerate(tallies.items()):
        found = Reliability.of(*tally.answers[:2])
        lines += shares.plot(found.confidence, found.on_target, "o-", color=colour(index))
        labels.append(f"{label}, mean gap {found.error:.3f}")
        counts.plot(found.confidence, found.frames, "o-", color=colour(index), markersize=3)
    for text in shares.legend(lines, labels, frameon=False).get_texts():
        text.set_parse_math(False)
    shares.set(ylabel="Share of frames on target")
    counts.set(xlabel="Confidence", ylabel="Frames", yscale="log")
    counts.minorticks_off()
    for axes in (shares, counts):
        axes.grid(alpha=0.3)
    save_figure(figure, [path], dpi=110)
