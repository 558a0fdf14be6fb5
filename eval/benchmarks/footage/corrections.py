"""What a correction does to the frames before it that were right."""

import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np

from sketchtrack.box import overlap
from sketchtrack.eval.benchmarks.footage.frames import present_rows
from sketchtrack.eval.report.printout import Printout, decimals
from sketchtrack.eval.running.runner import Progress, counted
from sketchtrack.offline.annotate import annotate
from sketchtrack.sequences.datasets.sequence import Sequence
from sketchtrack.sequences.edits.frame_cache import FrameCache
from sketchtrack.sequences.edits.intervals import END
from sketchtrack.sequences.edits.project import Project
from sketchtrack.sequences.sources.source import FrameImages

RIGHT = 0.5  # the overlap from which a box counts as right
_INTO_SLIP = 5  # frames


def wait_for_tracking(project: Project) -> None:
    while project.retracker.state != "idle":
        if project.retracker.fault:
            raise project.retracker.fault
        time.sleep(0.005)


def first_slip(overlaps: np.ndarray) -> int | None:
    """Where a track is first wrong for long enough to be corrected. Frames with no truth are NaN."""
    is_wrong = overlaps < RIGHT
    return next((at for at in range(len(overlaps) - _INTO_SLIP) if is_wrong[at : at + _INTO_SLIP + 1].all()), None)


def harm_of(sequence: Sequence) -> dict[str, float]:
    """In the editor and in `annotate`, where each slips: the shares of its frames that a true box spoils and mends."""
    rows = present_rows(sequence)
    first, truth = sequence.first_frame + int(rows[0]), np.full((rows[-1] + 1, 4), np.nan)
    truth[rows] = sequence.truth[rows]
    truth, figures = truth[rows[0] :], {}

    def overlaps(boxes: np.ndarray) -> np.ndarray:
        count = min(len(boxes), len(truth))
        return np.where(np.isnan(truth[:count, 0]), np.nan, overlap(boxes[:count], np.nan_to_num(truth[:count])))

    with (
        tempfile.TemporaryDirectory() as folder,
        closing(FrameCache(sequence.open())) as frames,
        Project(frames, sequence.open, Path(folder, "work.csv")) as project,
    ):

        def edited(at: int) -> np.ndarray:
            if at and first + at + 1 < frames.length:  # what follows is not scored
                project.store.mark_absent(1, first + at + 1, END)
            project.place(1, first + at, truth[at])
            wait_for_tracking(project)
            return project.store.now.tracks[1].rows().box

        def annotated(at: int) -> np.ndarray:
            images = FrameImages(frames.source, first + (at + 1 if at else len(truth)))
            track = annotate(images, {1: {first: truth[0], first + at: truth[at]}})[1]
            return np.array([each.box for each in track.values()])

        for name, boxes_given in (("editor", edited), ("annotate", annotated)):
            before = overlaps(boxes_given(0))
            if (slip := first_slip(before)) is not None:
                after = overlaps(boxes_given(slip + _INTO_SLIP))
                figures[f"spoiled, {name}"] = float((after[:slip][before[:slip] >= RIGHT] < RIGHT).mean())
                figures[f"mended, {name}"] = float((after[slip : slip + _INTO_SLIP] >= RIGHT).mean())
    return figures


def compare_corrections(sequences: list[Sequence], progress: Progress) -> Printout:
    found = {each.name: harm for each in counted(sequences, "Correcting", progress) if (harm := harm_of(each))}
    if not found:
        raise ValueError("no track slips, so there is nothing to correct")
    heads = list(dict.fromkeys(head for figures in found.values() for head in figures))
    columns = {head: [figures[head] for figures in found.values() if head in figures] for head in heads}
    found["mean"] = {head: float(np.mean(values)) for head, values in columns.items()}
    found["worst"] = {head: (max if "spoiled" in head else min)(values) for head, values in columns.items()}
    rows = [
        {"sequence": name} | {head: decimals(figures[head]) if head in figures else "" for head in heads}
        for name, figures in found.items()
    ]
    return Printout.of(f"A true box {_INTO_SLIP} frames into the first slip, where there is one", rows)
