"""What the tracking experiments of the Sketch Metric Learning paper compare, and figures like its Figs. 4 to 7."""

import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from sketchtrack.eval.evaluation import single_targets
from sketchtrack.eval.report.plots import colour, save_figure
from sketchtrack.eval.scoring.scores import Mean, Results, Summary, paired_gain
from sketchtrack.eval.trackers.spec import TrackerSpec
from sketchtrack.papers.sml import SmlSettings
from sketchtrack.sequences.datasets.discovery import find_annotated
from sketchtrack.sequences.datasets.otb import name_key
from sketchtrack.sequences.datasets.sequence import Sequence

PAPER_SEQUENCES = (
    *("Boy", "Basketball", "CarScale", "David3", "FaceOcc1", "Fish"),
    *("Jogging-2", "MotorRolling", "Singer1", "Singer2", "Tiger1", "Trellis"),
)
UNSKETCHED = {"sml-pola": "pola", "sml-lego": "lego", "sml-itml": "itml", "sml-tri": "tri"}
SKETCHED = tuple(UNSKETCHED)
NINE = ("euclidean", *SKETCHED, *UNSKETCHED.values())  # gains are given over the first
SKETCH_LENGTHS = tuple(range(20, 301, 20))
FIGURE_7_ATTRIBUTES = ("DEF", "OCC", "OPR")


def paper_sequences(root: Path) -> list[Sequence]:
    """Those of the paper's twelve that are under `root`. The others are named in a warning."""
    found = {name_key(sequence.name): sequence for sequence in single_targets(find_annotated(root))}
    missing = [name for name in PAPER_SEQUENCES if name_key(name) not in found]
    if len(missing) == len(PAPER_SEQUENCES):
        raise ValueError(f"{root} has none of the paper's sequences: {', '.join(PAPER_SEQUENCES)}")
    if missing:
        warnings.warn(f"{root} lacks {', '.join(missing)} of the paper's twelve sequences", stacklevel=1)
    return [found[name_key(name)] for name in PAPER_SEQUENCES if name not in missing]


def variant(tracker: str, option: str, value: Any) -> TrackerSpec:
    """A default is left unsaid, so that the experiments share its stored runs."""
    options = {} if getattr(SmlSettings(), option) == value else {option: value}
    return TrackerSpec(tracker, options, f"{tracker}({option}={value})")


def summary_of(summaries: Iterable[Summary], protocol: str, tracker: str) -> Summary:
    return next(summary for summary in summaries if (summary.protocol, summary.tracker) == (protocol, tracker))


def gain(results: Results, protocol: str, tracker: str, reference: str) -> Mean | None:
    own, other = (
        {score.sequence: score for score in results.scores if (score.protocol, score.tracker) == (protocol, label)}
        for label in (tracker, reference)
    )
    return paired_gain(own, other)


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
