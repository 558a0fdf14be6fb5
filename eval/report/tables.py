"""scores.csv, summary.csv, summary.tex, and each pass's boxes as OTB or MOTChallenge stores them."""

import csv
import io
import math
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from sketchtrack.eval.report.folder import ReportFolder
from sketchtrack.eval.report.latex import latex_tables
from sketchtrack.eval.report.submission import number_lines, submission_files, write_submissions
from sketchtrack.eval.running.runner import Trial
from sketchtrack.eval.scoring import identities
from sketchtrack.eval.scoring.external import SCORE_COLUMNS, confidence_file
from sketchtrack.eval.scoring.scores import Score
from sketchtrack.eval.scoring.summaries import Mean, Results, Summary
from sketchtrack.sequences.datasets.layouts import OTB_ORIGIN
from sketchtrack.sequences.outputs import text_cell, write_atomically

_RUN_COLUMNS = ("fps", "runs", "frames", "failed_runs", "origin")
_MEASURES = ("norm_precision", "ao", "sr50", "f_score", "norm_precision_auc", "sr75", "lt_precision", "lt_recall")
_MOT_MEASURES = (*identities.MEASURES, "norm_precision")
_SINGLE_COLUMNS = (*SCORE_COLUMNS, *_RUN_COLUMNS, *_MEASURES, "frames_without_truth")
_MOT_COLUMNS = (*SCORE_COLUMNS, *identities.MEASURES, "ms_per_frame", *_RUN_COLUMNS, "norm_precision")


def table_files(folder: ReportFolder, trials: list[Trial]) -> list[Path]:
    """What `write_tables` may write."""
    files = [folder.scores, folder.summary, folder.latex, *submission_files(folder, trials)]
    for trial in trials:
        boxes = folder.boxes(trial.tracker.label, trial.sequence.name)
        files += {"OPE": [boxes, confidence_file(boxes)], "MOT": [boxes]}.get(trial.protocol, [])
    return files


def write_tables(results: Results, folder: ReportFolder) -> None:
    is_mot, scores = "MOT" in results.protocols, results.scores + results.unscored
    write_csv(folder.scores, _MOT_COLUMNS if is_mot else _SINGLE_COLUMNS, map(_score_row, scores))
    groups = {"all": results.summaries, **results.by_attribute}
    measures = _MOT_MEASURES if is_mot else _MEASURES
    header = (
        *("protocol", "tracker", "attribute", "sequences", *_with_ends("success_auc", "precision_20px", "auc_gain")),
        *("gain_over", "fps", "failed_runs", *_with_ends(*measures, "auc_over_seeds"), "frames_without_truth"),
    )
    write_csv(folder.summary, header, (_summary_row(summary, name) for name in groups for summary in groups[name]))
    write_atomically(folder.latex, latex_tables(results))
    for score in scores:
        if score.origin == "run" and score.protocol in ("OPE", "MOT"):
            _write_boxes(score, folder.boxes(score.tracker, score.sequence))
    write_submissions(results, folder)


def write_csv(path: Path, header: Iterable[str], rows: Iterable[dict[str, object]]) -> None:
    """A row's entries that the header lacks are left out. None and NaN give an empty cell."""

    def cell(value: object) -> object:
        if isinstance(value, float):
            return "" if math.isnan(value) else f"{value:.6f}"
        return text_cell(value) if isinstance(value, str) else value

    text = io.StringIO()
    writer = csv.DictWriter(text, list(header), extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    writer.writerows({name: cell(value) for name, value in row.items()} for row in rows)
    write_atomically(path, text.getvalue())


def _score_row(score: Score) -> dict[str, object]:
    row: dict[str, object] = {name: getattr(score, name) for name in (*SCORE_COLUMNS, "fps", "origin")}
    row |= {"runs": score.runs or None, "frames": score.frames or None, "failed_runs": len(score.failures)}
    row |= {"ms_per_frame": score.fps and 1000 / score.fps, **score.measures}
    if "id_switches" in score.measures:
        row["id_switches"] = f"{score.measures['id_switches']:g}"
    return row | {"frames_without_truth": score.frames_without_truth if score.runs else None}


def _summary_row(summary: Summary, attribute: str) -> dict[str, object]:
    plain = ("protocol", "tracker", "sequences", "fps", "failed_runs", "frames_without_truth")
    row: dict[str, object] = {name: getattr(summary, name) for name in plain}
    own = ("success_auc", "precision_20px", "auc_gain", "auc_over_seeds")
    means: dict[str, Mean | None] = {**{name: getattr(summary, name) for name in own}, **summary.measures}
    for name, mean in means.items():
        row |= zip(_with_ends(name), (mean.value, mean.low, mean.high) if mean else (), strict=False)
    return row | {"attribute": attribute, "gain_over": summary.reference if summary.auc_gain else None}


def _with_ends(*names: str) -> list[str]:
    return [f"{name}{end}" for name in names for end in ("", "_low", "_high")]


def _write_boxes(score: Score, file: Path) -> None:
    run, texts = score.first_run, {}
    if run and score.protocol == "MOT":
        rows = np.c_[
            run.owners + np.array([1, 0]), run.boxes + OTB_ORIGIN, run.confidences, np.full((len(run.boxes), 3), -1)
        ]
        texts[file] = number_lines(rows[np.isfinite(rows).all(1)])
    elif run:
        texts[file] = number_lines(run.boxes + OTB_ORIGIN)
        if len(run.confidences):
            texts[confidence_file(file)] = number_lines(run.confidences)
    for path in [file] if score.protocol == "MOT" else [file, confidence_file(file)]:
        if path in texts:
            write_atomically(path, texts[path])
        else:
            path.unlink(missing_ok=True)  # it would be an earlier run's
