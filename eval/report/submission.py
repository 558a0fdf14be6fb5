"""Boxes on a test set, laid out and zipped as the GOT-10k and TrackingNet servers take them."""

import io
import zipfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from sketchtrack.eval.report.folder import ReportFolder
from sketchtrack.eval.running.runner import Trial
from sketchtrack.eval.running.subjects import Subject
from sketchtrack.eval.scoring.curves import repaired
from sketchtrack.eval.scoring.summaries import Results
from sketchtrack.sequences.datasets.layouts import GOT10K, TRACKINGNET
from sketchtrack.sequences.outputs import replacing, write_atomically

_NAMES = {GOT10K: ("{0}/{0}_001.txt", "{0}/{0}_time.txt"), TRACKINGNET: ("{0}.txt",)}  # the boxes, then any times


def submission_files(folder: ReportFolder, trials: Iterable[Trial]) -> list[Path]:
    """What `write_submissions` may write."""
    files: dict[Path, None] = {}
    for trial in trials:
        for name in _names(trial.sequence):
            files |= dict.fromkeys([folder.archive(trial.tracker.label), folder.submission(trial.tracker.label) / name])
    return list(files)


def write_submissions(results: Results, folder: ReportFolder) -> None:
    """A tracker with a failed run gets no archive, since a server would count it as one of few allowed tries."""
    sequences = {sequence.name: sequence for sequence in results.sequences}
    contents: dict[str, dict[str, str]] = {}
    for score in results.unscored:
        sequence, run = sequences[score.sequence], score.first_run
        if names := _names(sequence):
            own = contents.setdefault(score.tracker, {})
            if run:
                boxes = repaired(run.boxes, np.broadcast_to(run.boxes[0], run.boxes.shape)) + sequence.layout.origin
                own |= zip(names, (number_lines(boxes, "%.3f"), number_lines(run.times, "%.8f")), strict=False)
    for tracker, own in contents.items():
        for name, text in own.items():
            write_atomically(folder.submission(tracker) / name, text)
        if any(score.failures for score in results.unscored if score.tracker == tracker):
            folder.archive(tracker).unlink(missing_ok=True)  # it would be an earlier run's
            continue
        with replacing(folder.archive(tracker)) as draft, zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, text in own.items():
                archive.writestr(name, text)


def number_lines(rows: np.ndarray, form: str = "%.10g") -> str:
    text = io.StringIO()
    np.savetxt(text, rows, form, ",")
    return text.getvalue()


def _names(sequence: Subject) -> list[str]:
    return [name.format(sequence.name) for name in _NAMES.get(sequence.layout, ())] if sequence.is_withheld else []
