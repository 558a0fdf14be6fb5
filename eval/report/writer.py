"""Writes the whole report. Plots and pictures are made by the workers, since they can take longer than tracking."""

import operator
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from sketchtrack.eval.report.folder import PLOT_KINDS, ReportFolder, Row
from sketchtrack.eval.report.page import first_passes, render_page
from sketchtrack.eval.report.plots import draw_plot, plan_plots
from sketchtrack.eval.report.timelines import find_losses
from sketchtrack.eval.running.runner import Progress
from sketchtrack.eval.running.workers import LocalWorkers, WorkerLostError
from sketchtrack.eval.scoring.scores import Results, attribute_groups
from sketchtrack.sequences.datasets.sequence import Sequence
from sketchtrack.sequences.outputs import write_atomically


def picture_files(folder: ReportFolder, rows: list[Row], sequences: list[Sequence]) -> list[Path]:
    """What `write_pictures` may write for these rows."""
    protocols = dict.fromkeys(row[0] for row in rows)
    subsets = [(protocol, attribute) for protocol in protocols for attribute in (None, *attribute_groups(sequences))]
    return [folder.page, *(file for subset in subsets for kind in PLOT_KINDS for file in folder.plot(kind, *subset))]


def write_pictures(results: Results, folder: ReportFolder, workers: LocalWorkers, progress: Progress) -> None:
    """The plots, and the page."""
    passes = first_passes(results)
    tasks: dict[Callable[[], Any], str | None] = {partial(draw_plot, p): None for p in plan_plots(results, folder)}
    for sequence in results.sequences:
        boxes = {tracker: score.boxes for tracker, score in passes[sequence.name].items() if score.boxes is not None}
        tasks[partial(find_losses, sequence, boxes)] = sequence.name
    losses = {}
    progress("Drawing", 0, len(tasks))
    for done, (task, result) in enumerate(workers.finish(operator.call, tasks), 1):
        if isinstance(result, WorkerLostError):
            raise OSError(f"the scores are in {folder.scores}, but the report could not be drawn: {result}")
        if (name := tasks[task]) is not None:
            losses[name] = result
        progress("Drawing", done, len(tasks))
    write_atomically(folder.page, render_page(results, folder, losses))
