"""Writes the plots and the page. The workers make the pictures, since those can take longer than tracking."""

import operator
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from sketchtrack.eval.report.folder import ReportFolder, ScoreKey, plot_kinds
from sketchtrack.eval.report.page import render_page
from sketchtrack.eval.report.plots import draw_plot, plan_plots
from sketchtrack.eval.report.timelines import make_timeline
from sketchtrack.eval.running.following import Outcome
from sketchtrack.eval.running.runner import Progress
from sketchtrack.eval.running.subjects import Subject
from sketchtrack.eval.running.workers import LocalWorkers, WorkerLostError
from sketchtrack.eval.scoring.summaries import Results, attribute_groups
from sketchtrack.sequences.outputs import write_atomically


def picture_files(folder: ReportFolder, rows: list[ScoreKey], sequences: list[Subject]) -> list[Path]:
    """What `write_pictures` may write for these rows."""
    files = [folder.page]
    for protocol in dict.fromkeys(row[0] for row in rows):
        for attribute in (None, *attribute_groups(sequences)):
            files += [file for kind in plot_kinds(attribute) for file in folder.plot(kind, protocol, attribute)]
    return files


def write_pictures(results: Results, folder: ReportFolder, workers: LocalWorkers, progress: Progress) -> None:
    # The first run of each tracker's first protocol stands for it.
    runs: dict[str, dict[str, Outcome]] = {s.name: {} for s in results.sequences if not s.is_withheld}
    for score in results.scores:
        if score.first_run:
            runs[score.sequence].setdefault(score.tracker, score.first_run)
    tasks: dict[Callable[[], Any], str | None] = {partial(draw_plot, p): None for p in plan_plots(results, folder)}
    tasks |= {partial(make_timeline, s, runs[s.name]): s.name for s in results.sequences if s.name in runs}
    timelines = {}
    progress("Drawing", 0, len(tasks))
    for done, (task, result) in enumerate(workers.finish(operator.call, tasks), 1):
        if isinstance(result, WorkerLostError):
            raise OSError(f"the scores are in {folder.scores}, but the report could not be drawn: {result}")
        if (name := tasks[task]) is not None:
            timelines[name] = result
        progress("Drawing", done, len(tasks))
    write_atomically(folder.page, render_page(results, folder, timelines))
