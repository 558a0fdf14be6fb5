"""Scores of a run over several identities. HOTA, IDF1, MOTA and identity switches come from TrackEval."""

import contextlib
import io
from dataclasses import dataclass, fields
from types import ModuleType
from typing import Any

import numpy as np

from sketchtrack.box import overlap
from sketchtrack.eval.running.multi_runs import MultiRun
from sketchtrack.eval.scoring.curves import Curves

HELD_OVERLAP = 0.5
INSTALL_ADVICE = "HOTA, IDF1, MOTA and identity switches need TrackEval: pip install 'sketchtrack[mot]'"


@dataclass(frozen=True)
class MultiScore:
    """`held` is the share of true boxes that their own identity's box overlaps by half. None means no TrackEval."""

    success_auc: float
    precision_20px: float
    held: float
    hota: float | None
    idf1: float | None
    mota: float | None
    id_switches: float | None
    ms_per_frame: float


def trackeval_metrics() -> ModuleType | None:
    try:
        with contextlib.redirect_stdout(io.StringIO()):  # it reports on optional parts that we do not use
            from trackeval import metrics
    except ImportError:
        return None
    return metrics


def score_multi(run: MultiRun) -> MultiScore:
    """Every box counts, flagged lost or not, so that a tracker gains nothing by its flag."""
    boxes = np.array([row.box for row in run.scored], float)
    overlaps = np.nan_to_num(overlap(boxes, run.truth))
    errors = np.linalg.norm(boxes[:, :2] + boxes[:, 2:] / 2 - run.truth[:, :2] - run.truth[:, 2:] / 2, axis=1)
    curves = Curves.of(overlaps, errors)
    hota = idf1 = mota = switches = None
    if metrics := trackeval_metrics():
        data, quiet = _trackeval_data(run, boxes), {"THRESHOLD": HELD_OVERLAP, "PRINT_CONFIG": False}
        clear = metrics.CLEAR(quiet).eval_sequence(data)
        hota = float(metrics.HOTA().eval_sequence(data)["HOTA"].mean())
        idf1 = float(metrics.Identity(quiet).eval_sequence(data)["IDF1"])
        mota, switches = float(clear["MOTA"]), float(clear["IDSW"])
    held = float((overlaps >= HELD_OVERLAP).mean())
    return MultiScore(curves.success_auc, curves.precision_20px, held, hota, idf1, mota, switches, run.ms)


def mean_score(scores: list[MultiScore], total_switches: bool = False) -> MultiScore:
    """The unweighted mean of each figure; over sequences, switches are better added up."""
    means: dict[str, Any] = {}
    for field in fields(MultiScore):
        values = [getattr(score, field.name) for score in scores]
        combine = np.sum if total_switches and field.name == "id_switches" else np.mean
        means[field.name] = None if None in values else float(combine(values))
    return MultiScore(**means)


def _trackeval_data(run: MultiRun, boxes: np.ndarray) -> dict[str, Any]:
    """The form in which TrackEval's metrics take a sequence: ids from 0, and overlaps for each frame."""
    identities, ids = np.unique([row.id for row in run.scored], return_inverse=True)
    frames = np.split(np.arange(len(ids)), np.flatnonzero(np.diff([row.frame for row in run.scored])) + 1)
    return {
        "num_timesteps": len(frames),
        "num_gt_ids": len(identities),
        "num_tracker_ids": len(identities),
        "num_gt_dets": len(ids),
        "num_tracker_dets": len(ids),
        "gt_ids": [ids[rows] for rows in frames],
        "tracker_ids": [ids[rows] for rows in frames],
        "similarity_scores": [np.nan_to_num(overlap(run.truth[rows, None], boxes[None, rows])) for rows in frames],
    }
