"""One tracker's score on one sequence."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from sketchtrack.eval.running.following import Outcome
from sketchtrack.eval.running.protocols import Initialisation, rescaled
from sketchtrack.eval.running.runner import Trial
from sketchtrack.eval.running.store import Store
from sketchtrack.eval.running.subjects import MotSequence
from sketchtrack.eval.scoring import identities, long_term
from sketchtrack.eval.scoring.average_overlap import counted_overlaps, overlap_measures
from sketchtrack.eval.scoring.curves import HEADLINE_ERROR, Curves, compare, frame_scores, pooled_curves
from sketchtrack.sequences.datasets.layouts import MOT, OTB, Layout
from sketchtrack.sequences.datasets.sequence import Sequence

_WITHOUT_TRUTH = {
    "half": "count as misses in success and as hits in precision",
    "miss": "count as misses",
    "skip": "are left out",
}


@dataclass(frozen=True)
class Rules:
    """Departures from each benchmark's own rules."""

    skip_unlabelled: bool = False  # leave frames without truth out of the curves
    sre_rescale: bool = False  # undo an SRE run's starting scale before scoring it

    def without_truth(self, layout: Layout) -> str:
        return "skip" if self.skip_unlabelled else layout.without_truth

    def describe(self, protocols: Iterable[str], layouts: Iterable[Layout] = (OTB,)) -> list[str]:
        lines = [
            f"In the {layout.name} layout, frames without truth {_WITHOUT_TRUTH[self.without_truth(layout)]}."
            for layout in layouts
        ]
        if "SRE" in protocols:
            lines.append(f"SRE boxes are {'' if self.sre_rescale else 'not '}rescaled before scoring.")
        return lines


@dataclass(frozen=True, eq=False)
class Score:
    """One tracker on one sequence, with the frames of all its runs pooled. Published scores have no curves.

    `measures` holds the further columns of scores.csv by name, such as `ao`, `f_score` and `hota`, where they apply.
    """

    protocol: str
    tracker: str
    sequence: str
    success_auc: float
    precision_20px: float
    origin: str = "run"  # or "boxes" or "published"
    curves: Curves | None = field(default=None, repr=False)
    runs: int = 0
    frames: int = 0
    fps: float | None = None
    failures: tuple[str, ...] = ()  # one message for each failed run; all its frames count as misses
    boxes: np.ndarray | None = field(default=None, repr=False)  # of the first run, from the sequence's start
    measures: dict[str, float] = field(default_factory=dict)
    frames_without_truth: int = 0  # in the sequence, from its start
    auc_by_seed: tuple[float, ...] = ()
    # For the report, and for the means that are not plain means over sequences:
    first_run: Outcome | None = field(default=None, repr=False)
    overlap_frames: int = field(default=0, repr=False)
    long_term_runs: tuple[long_term.LongTermRun, ...] = field(default=(), repr=False)


class _ScoredRun(NamedTuple):
    seed: int
    row: int
    outcome: Outcome | None  # None if it failed


def score_trial(trial: Trial, store: Store, errors: dict[str, str], rules: Rules) -> Score:
    """A sequence whose truth is withheld gets NaN for its scores."""
    subject, runs, failures = trial.sequence, [], []
    for run in trial.runs:
        outcome = None if run.key in errors else store.load(run)
        if outcome is None:
            cause = errors.get(run.key, "its stored result has gone")
            failures.append(f"from frame {subject.first_frame + run.start.row}: {cause}")
        else:
            for note in outcome.notes:
                warnings.warn(note, stacklevel=1)
            if trial.protocol == "SRE" and rules.sre_rescale and isinstance(run.start, Initialisation):
                outcome.boxes = rescaled(outcome.boxes, run.start.scale)
        runs.append(_ScoredRun(run.seed, run.start.row, outcome))

    made = [run.outcome for run in runs if run.outcome]
    seconds = sum(outcome.seconds for outcome in made)
    fps = sum(outcome.updates for outcome in made) / seconds if seconds else None
    row = trial.protocol, trial.tracker.label, subject.name
    blank = Score(*row, np.nan, np.nan, runs=len(runs), fps=fps, failures=tuple(failures), first_run=runs[0].outcome)
    if isinstance(subject, MotSequence):
        return _with_identities(blank, subject, runs)
    if any(not len(outcome.confidences) for outcome in made):
        cause = "some runs were stored without confidence, and give no F-score; --rerun makes them again"
        warnings.warn(f"{trial.tracker.label}: {cause}", stacklevel=1)
    return _with_one_target(blank, subject, runs, rules, trial.frame_size)


def score_boxes(label: str, sequence: Sequence, outcome: Outcome, rules: Rules) -> Score:
    """Score one pass that was made elsewhere."""
    with sequence.open() as recording:
        size = recording.width, recording.height
    blank = Score("OPE", label, sequence.name, np.nan, np.nan, "boxes", runs=1, first_run=outcome)
    return _with_one_target(blank, sequence, [_ScoredRun(0, sequence.start, outcome)], rules, size)


def _with_one_target(
    blank: Score, sequence: Sequence, runs: list[_ScoredRun], rules: Rules, size: tuple[int, int]
) -> Score:
    missing = int(np.count_nonzero(~sequence.has_truth[sequence.start :]))
    blank = replace(blank, boxes=blank.first_run.boxes if blank.first_run else None, frames_without_truth=missing)
    if sequence.is_withheld:
        return blank
    rule, frames, overlaps, confident, counted = rules.without_truth(sequence.layout), [], [], [], 0
    for _, row, outcome in runs:
        truth, known = sequence.truth[row:], sequence.has_truth[row:]
        boxes = outcome.boxes if outcome else np.full_like(truth, np.nan)
        confidences = outcome.confidences if outcome else np.zeros(len(truth))
        frames.append((frame_scores if outcome else compare)(boxes, truth, sequence.layout))
        overlaps.append(counted_overlaps(boxes, truth, known, size))
        if len(confidences):
            confident.append(long_term.long_term_run(boxes, confidences, truth, known, size))
        counted += int(known.sum()) if rule == "skip" else len(truth)
    measures = overlap_measures(np.concatenate(overlaps))
    if len(confident) < len(runs):
        confident = []
    else:
        best = long_term.at_best_threshold(long_term.precision_and_recall([confident])[:, 0])
        measures |= dict(zip(long_term.MEASURES, best.tolist(), strict=True))
    by_seed = [
        pooled_curves((own for run, own in zip(runs, frames, strict=True) if run.seed == seed), rule)
        for seed in dict.fromkeys(run.seed for run in runs)
    ]
    rest = {"frames": counted, "overlap_frames": sum(map(len, overlaps)), "long_term_runs": tuple(confident)}
    return _with_curves(blank, by_seed, measures, **rest)


def _with_identities(blank: Score, sequence: MotSequence, runs: list[_ScoredRun]) -> Score:
    by_seed, measures, counted = [], [], 0
    for _, _, outcome in runs:
        if outcome is None or not len(outcome.boxes):
            if outcome:
                warnings.warn(f"{sequence.name} has no true box after a hand-over, and scores 0", stacklevel=1)
            by_seed.append(Curves.of(np.zeros(1), *np.full((2, 1), np.inf)))
            measures.append(dict.fromkeys(identities.MEASURES if identities.trackeval_metrics() else ["held"], 0.0))
            continue
        truth = identities.true_boxes(outcome, sequence.targets)
        by_seed.append(Curves.of(*compare(outcome.boxes, truth, MOT)))
        measures.append(identities.identity_measures(outcome, truth))
        counted += len(truth)
    means = {name: float(np.mean([own[name] for own in measures])) for name in measures[0]}
    missing = sum(int(np.count_nonzero(~target.has_truth)) for target in sequence.targets.values())
    return _with_curves(blank, by_seed, means, frames=counted, frames_without_truth=missing)


def _with_curves(blank: Score, by_seed: list[Curves], measures: dict[str, float], **rest: Any) -> Score:
    curves = Curves.mean(by_seed)
    assert curves.normalised is not None
    normalised = {"norm_precision": curves.normalised[HEADLINE_ERROR], "norm_precision_auc": curves.normalised.mean()}
    return replace(
        blank,
        success_auc=curves.success_auc,
        precision_20px=curves.precision_20px,
        curves=curves,
        measures={name: float(value) for name, value in normalised.items()} | measures,
        auc_by_seed=tuple(own.success_auc for own in by_seed),
        **rest,
    )
