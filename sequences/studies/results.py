"""A study's results: one row for each animal, and a figure by group."""

import csv
import io
import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from sketchtrack.sequences.drawing.figures import COLOURS, caption, figure_style
from sketchtrack.sequences.outputs import text_cell
from sketchtrack.sequences.studies.study_table import StudyVideo

AnimalRow = dict[str, str]

_MEASURES = {
    "distance": "distance ({unit})",
    "mean_speed": "mean speed ({unit}/{time})",
    "time_moving": "time moving ({time})",
}
_ZONE_MEASURES = ("time", "time_unseen", "entries")
_MOST_PANELS, _PANELS_ACROSS = 9, 3


def animal_rows(measured: Mapping[Path, StudyVideo]) -> list[AnimalRow]:
    """From each video's folder of measurements: its summary, with its own columns first and its zones' last."""
    rows = []
    for folder, video in measured.items():
        own = {"video": video.name, "group": video.group}
        visits = _read(folder / "zones.csv")
        for summary in _read(folder / "summary.csv"):
            del summary["file"]
            notes = {text_cell(name + "_note" * (name in summary)): cell for name, cell in video.notes.items()}
            row = {name: text_cell(cell) for name, cell in (own | notes).items()} | summary
            for visit in (visit for visit in visits if visit["id"] == summary["id"]):
                row |= {f"{measure}:{visit['zone']}": visit[measure] for measure in _ZONE_MEASURES}
            rows.append(row)
    if len({row["time_unit"] for row in rows}) > 1:
        unknown = next(row["video"] for row in rows if row["time_unit"] == "frame")
        raise ValueError(f"{unknown} states no frame rate, so it cannot be compared with the others; give its fps")
    return rows


def study_text(rows: list[AnimalRow]) -> str:
    text = io.StringIO(newline="")
    writer = csv.DictWriter(text, list(dict.fromkeys(name for row in rows for name in row)))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


@figure_style()
def group_figure(rows: list[AnimalRow]) -> Figure:
    """Animals that share an arena are not independent, so a group's mean and its error are those of its videos."""
    units = {"unit": rows[0]["unit"], "time": rows[0]["time_unit"]}
    labels = {column: label.format(**units) for column, label in _MEASURES.items()}
    zones = dict.fromkeys(name for row in rows for name in row if name.startswith("time:"))
    labels |= {name: f"time in {name.removeprefix('time:')} ({units['time']})" for name in zones}
    labels = dict(list(labels.items())[:_MOST_PANELS])
    groups, down = list(dict.fromkeys(row["group"] for row in rows)), math.ceil(len(labels) / _PANELS_ACROSS)
    figure = Figure(figsize=(max(6.5, 1.0 * min(len(groups), 12)), 0.4 + 2.2 * down), layout="constrained")
    for place, (column, label) in enumerate(labels.items(), 1):
        axes = figure.add_subplot(down, _PANELS_ACROSS, place)
        for x, group in enumerate(groups):
            videos: dict[str, list[float]] = {}
            for row in (row for row in rows if row["group"] == group and row.get(column)):
                unseen = row[column.replace("time:", "time_unseen:", 1)] if column in zones else 0
                videos.setdefault(row["video"], []).append(float(row[column]) + float(unseen))
            means, colour = np.array([np.mean(values) for values in videos.values()]), COLOURS[x % len(COLOURS)]
            for offset, values in zip(np.linspace(-0.35, 0.2, len(videos) + 2)[1:], videos.values(), strict=False):
                axes.plot([x + offset] * len(values), values, ".", color=colour, ms=3, alpha=0.4, mew=0, clip_on=False)
                axes.plot(x + offset, np.mean(values), "o", color=colour, ms=4, mec="white", mew=0.4, clip_on=False)
            if len(means):
                error = means.std(ddof=1) / len(means) ** 0.5 if len(means) > 1 else None
                axes.errorbar(x + 0.25, means.mean(), error, fmt="_", color="0.1", ms=8, elinewidth=0.9)
        names = [caption(group) or "all" for group in groups]
        is_long = sum(map(len, names)) > 22
        axes.set_xticks(range(len(groups)), names, rotation=35 * is_long, ha="right" if is_long else "center")
        axes.set(ylabel=caption(label), xlim=(-0.55, len(groups) - 0.45), ylim=(0, axes.get_ylim()[1] * 1.05))
        axes.spines[["top", "right"]].set_visible(False)
    figure.supxlabel(
        "small dots: animals; large dots: videos; black: mean of videos ± standard error", fontsize="small"
    )
    return figure


def _read(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
