"""Scores of a run over several identities. HOTA, IDF1, MOTA and identity switches come from TrackEval."""

import contextlib
import io
from collections.abc import Mapping
from types import ModuleType
from typing import NamedTuple

import numpy as np

from sketchtrack.box import overlap
from sketchtrack.eval.running.following import Outcome
from sketchtrack.sequences.datasets.sequence import Sequence

HELD_OVERLAP = 0.5
MEASURES = ("held", "hota", "idf1", "mota", "id_switches")
INSTALL_ADVICE = 'HOTA, IDF1, MOTA and identity switches need TrackEval: pip install ".[mot]", in a clone'


class LabelledBoxes(NamedTuple):
    frames: np.ndarray
    identities: np.ndarray
    boxes: np.ndarray


def trackeval_metrics() -> ModuleType | None:
    try:
        with contextlib.redirect_stdout(io.StringIO()):  # it reports on optional parts that we do not use
            from trackeval import metrics
    except ImportError:
        return None
    return metrics


def true_boxes(outcome: Outcome, targets: Mapping[int, Sequence]) -> np.ndarray:
    """The truth for each row of a run over several identities."""
    rows = [targets[identity].truth[frame - targets[identity].first_frame] for frame, identity in outcome.owners]
    return np.reshape(rows, (-1, 4))


def identity_measures(outcome: Outcome, truth: np.ndarray) -> dict[str, float]:
    """`held` is the share of true boxes that their own identity's box overlaps by half.

    Every box counts, flagged lost or not, so that a tracker gains nothing by its flag.
    """
    frames, identities = outcome.owners.T
    given = np.isfinite(outcome.boxes).all(1)
    found = LabelledBoxes(frames[given], identities[given], outcome.boxes[given])
    held = float((np.nan_to_num(overlap(outcome.boxes, truth)) >= HELD_OVERLAP).mean())
    return {"held": held} | trackeval_measures(found, LabelledBoxes(frames, identities, truth))


def trackeval_measures(found: LabelledBoxes, truth: LabelledBoxes) -> dict[str, float]:
    """Empty without TrackEval. Its metrics take ids from 0, and the overlaps on each frame."""
    metrics = trackeval_metrics()
    if metrics is None:
        return {}
    frames = np.union1d(found.frames, truth.frames)
    data: dict[str, object] = {"num_timesteps": len(frames)}
    boxes = []
    for side, rows in (("gt", truth), ("tracker", found)):
        distinct, ids = np.unique(rows.identities, return_inverse=True)
        order = np.argsort(rows.frames, kind="stable")
        by_frame = np.split(order, np.searchsorted(rows.frames[order], frames[1:]))
        data |= {f"num_{side}_ids": len(distinct), f"num_{side}_dets": len(ids)}
        data[f"{side}_ids"] = [ids[own] for own in by_frame]
        boxes.append([rows.boxes[own] for own in by_frame])
    data["similarity_scores"] = [overlap(true[:, None], given[None]) for true, given in zip(*boxes, strict=True)]
    quiet = {"THRESHOLD": HELD_OVERLAP, "PRINT_CONFIG": False}
    clear = metrics.CLEAR(quiet).eval_sequence(data)
    return {
        "hota": float(metrics.HOTA().eval_sequence(data)["HOTA"].mean()),
        "idf1": float(metrics.Identity(quiet).eval_sequence(data)["IDF1"]),
        "mota": float(clear["MOTA"]),
        "id_switches": float(clear["IDSW"]),
    }
