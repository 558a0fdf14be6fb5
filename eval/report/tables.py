"""scores.csv, summary.csv, and each pass's boxes as OTB stores them."""

import csv
import io
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from sketchtrack.eval.report.folder import ReportFolder
from sketchtrack.eval.scoring.external import SCORE_COLUMNS
from sketchtrack.eval.scoring.scores import Mean, Results, Summary
from sketchtrack.sequences.datasets.sequence import OTB_ORIGIN
from sketchtrack.sequences.outputs import text_cell, write_atomically

_SUMMARY_COLUMNS = (
    *("protocol", "tracker", "attribute", "sequences"),
    *(f"{name}{end}" for name in ("success_auc", "precision_20px", "auc_gain") for end in ("", "_low", "_high")),
    *("gain_over", "fps", "failed_runs"),
)


def write_tables(results: Results, folder: ReportFolder) -> None:
    header = (*SCORE_COLUMNS, "fps", "runs", "frames", "failed_runs", "origin")
    rows = [
        [
            *(score.protocol, score.tracker, score.sequence, score.success_auc, score.precision_20px),
            *(score.fps, score.runs or None, score.frames or None, len(score.failures), score.origin),
        ]
        for score in results.scores
    ]
    _write_csv(folder.scores, [header, *rows])
    groups = {"all": results.summaries, **results.by_attribute}
    _write_csv(folder.summary, [_SUMMARY_COLUMNS, *(_summary_row(s, name) for name in groups for s in groups[name])])

    for score in results.scores:
        if (score.protocol, score.origin) == ("OPE", "run"):
            file = folder.boxes(score.tracker, score.sequence)
            if score.boxes is None:
                file.unlink(missing_ok=True)  # it would be an earlier run's
                continue
            text = io.StringIO()
            np.savetxt(text, score.boxes + OTB_ORIGIN, "%.10g", ",")
            write_atomically(file, text.getvalue())


def _summary_row(summary: Summary, attribute: str) -> list[object]:
    def spread(mean: Mean | None) -> tuple[float | None, ...]:
        return (mean.value, mean.low, mean.high) if mean else (None,) * 3

    return [
        *(summary.protocol, summary.tracker, attribute, summary.sequences),
        *(*spread(summary.success_auc), *spread(summary.precision_20px), *spread(summary.auc_gain)),
        *(summary.reference if summary.auc_gain else None, summary.fps, summary.failed_runs),
    ]


def _write_csv(path: Path, rows: Iterable[Iterable[object]]) -> None:
    def cell(value: object) -> object:
        return text_cell(value) if isinstance(value, str) else f"{value:.6f}" if isinstance(value, float) else value

    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(cell, row) for row in rows)
    write_atomically(path, text.getvalue())
