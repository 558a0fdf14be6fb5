"""Scores on single sequences, and their means with bootstrap intervals."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from sketchtrack.eval.running.protocols import rescaled
from sketchtrack.eval.running.runner import Trial
from sketchtrack.eval.running.store import Store
from sketchtrack.eval.scoring.curves import NO_TRUTH, Curves, frame_scores
from sketchtrack.sequences.datasets import otb, uav
from sketchtrack.sequences.datasets.sequence import Sequence, has_truth

ATTRIBUTE_NAMES = otb.ATTRIBUTES | uav.ATTRIBUTES
_RESAMPLES = 10_000


@dataclass(frozen=True)
class Rules:
    """The two places where toolkits score differently. The defaults are OTB's."""

    skip_unlabelled: bool = False  # leave frames without truth out of the curves
    sre_rescale: bool = False  # undo an SRE run's starting scale before scoring it

    def describe(self, protocols: Iterable[str]) -> list[str]:
        lines = [
            "Frames without truth are left out."
            if self.skip_unlabelled
            else "Frames without truth count as misses in success and as hits in precision, as in OTB."
        ]
        if "SRE" in protocols:
            lines.append(f"SRE boxes are {'' if self.sre_rescale else 'not '}rescaled before scoring.")
        return lines


@dataclass(frozen=True, eq=False)
class Score:
    """One tracker on one sequence, with the frames of all its runs pooled. Published scores have no curves."""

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


@dataclass(frozen=True)
class Mean:
    """A mean over sequences, and its 95% bootstrap interval. One sequence gives no interval."""

    value: float
    low: float | None
    high: float | None

    @classmethod
    def of(cls, values: Iterable[float]) -> "Mean":
        sample = np.sort(np.fromiter(values, float))  # so that the order of the sequences does not matter
        if len(sample) < 2:
            return cls(float(sample.mean()), None, None)
        low, high = np.percentile(_resampling_weights(len(sample)) @ sample, (2.5, 97.5))
        return cls(float(sample.mean()), float(low), float(high))

    def text(self, sign: str = "") -> str:
        interval = "" if self.low is None else f" [{self.low:{sign}.3f}, {self.high:{sign}.3f}]"
        return f"{self.value:{sign}.3f}{interval}"


@lru_cache(maxsize=32)
def _resampling_weights(count: int) -> np.ndarray:
    """Each row is the share of one resample that each sequence makes up. Seeded, so that reports repeat."""
    return np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), _RESAMPLES) / count


@dataclass(frozen=True, eq=False)
class Summary:
    """One tracker under one protocol, over the sequences for which it has a score."""

    protocol: str
    tracker: str
    origin: str
    sequences: int
    success_auc: Mean
    precision_20px: Mean
    reference: str  # the first tracker named
    auc_gain: Mean | None  # over the reference, paired on the sequences that both have
    fps: float | None
    failed_runs: int
    curves: Curves | None = field(repr=False)


@dataclass(frozen=True, eq=False)
class Results:
    """What an evaluation found."""

    sequences: list[Sequence]
    scores: list[Score]
    rules: Rules
    seed: int
    reused_runs: int = 0

    @cached_property
    def summaries(self) -> list[Summary]:
        """For each protocol and tracker, over all sequences."""
        return summarise(self.scores)

    @cached_property
    def by_attribute(self) -> dict[str, list[Summary]]:
        groups = attribute_groups(self.sequences).items()
        return {name: summarise(score for score in self.scores if score.sequence in group) for name, group in groups}

    @property
    def protocols(self) -> list[str]:
        return list(dict.fromkeys(score.protocol for score in self.scores))

    @property
    def trackers(self) -> list[str]:
        return list(dict.fromkeys(score.tracker for score in self.scores))

    @property
    def failures(self) -> list[str]:
        return [f"{s.protocol}, {s.tracker}, {s.sequence}, {failure}" for s in self.scores for failure in s.failures]


def attribute_groups(sequences: list[Sequence]) -> dict[str, set[str]]:
    """The sequences that have each attribute. As in OTB, an attribute needs two."""
    names = dict.fromkeys([*ATTRIBUTE_NAMES, *(name for sequence in sequences for name in sequence.attributes)])
    groups = {name: {sequence.name for sequence in sequences if name in sequence.attributes} for name in names}
    return {name: group for name, group in groups.items() if len(group) >= 2}


def score_trial(trial: Trial, store: Store, errors: dict[str, str], rules: Rules) -> Score:
    frames, failures, seconds, updates, first_boxes = [], [], 0.0, 0, None
    for run in trial.runs:
        truth = trial.sequence.truth[run.start.row :]
        outcome = None if run.key in errors else store.load(run)
        if outcome is None:
            cause = errors.get(run.key, "its stored result has gone")
            failures.append(f"from frame {trial.sequence.first_frame + run.start.row}: {cause}")
            counted = has_truth(truth).sum() if rules.skip_unlabelled else len(truth)
            frames.append((np.zeros(counted), np.full(counted, np.inf)))
            continue
        for note in outcome.notes:
            warnings.warn(note, stacklevel=1)
        boxes = outcome.boxes
        if trial.protocol == "SRE" and rules.sre_rescale:
            boxes = rescaled(boxes, run.start.scale)
        if run is trial.runs[0]:
            first_boxes = boxes
        frames.append(frame_scores(boxes, truth))
        seconds, updates = seconds + outcome.seconds, updates + outcome.updates
    return _pooled(
        (trial.protocol, trial.tracker.label, trial.sequence.name),
        frames,
        rules,
        fps=updates / seconds if seconds else None,
        failures=tuple(failures),
        boxes=first_boxes,
    )


def score_boxes(label: str, sequence: Sequence, boxes: np.ndarray, rules: Rules) -> Score:
    """Score one pass that was made elsewhere."""
    frames = [frame_scores(boxes, sequence.truth[sequence.start :])]
    return _pooled(("OPE", label, sequence.name), frames, rules, origin="boxes", boxes=boxes)


def _pooled(row: tuple[str, str, str], runs: list[tuple[np.ndarray, np.ndarray]], rules: Rules, **rest: Any) -> Score:
    overlaps, errors = map(np.concatenate, zip(*runs, strict=True))
    if rules.skip_unlabelled:
        overlaps, errors = overlaps[errors != NO_TRUTH], errors[errors != NO_TRUTH]
    curves = Curves.of(overlaps, errors)
    headline = curves.success_auc, curves.precision_20px
    return Score(*row, *headline, curves=curves, runs=len(runs), frames=len(overlaps), **rest)


def summarise(scores: Iterable[Score]) -> list[Summary]:
    """One summary for each protocol and tracker, in the order in which they first appear."""
    groups: dict[str, dict[str, dict[str, Score]]] = {}
    for score in scores:
        groups.setdefault(score.protocol, {}).setdefault(score.tracker, {})[score.sequence] = score
    return [_summary(own, next(iter(trackers.values()))) for trackers in groups.values() for own in trackers.values()]


def paired_gain(scores: dict[str, Score], reference: dict[str, Score]) -> Mean | None:
    """The gain in AUC on the sequences that both have. Pairing takes out how hard each sequence is."""
    gains = [score.success_auc - reference[name].success_auc for name, score in scores.items() if name in reference]
    return Mean.of(gains) if gains else None


def _summary(by_sequence: dict[str, Score], reference: dict[str, Score]) -> Summary:
    scores = list(by_sequence.values())
    timed = [(score.frames, score.frames / score.fps) for score in scores if score.fps]
    curves = [score.curves for score in scores if score.curves]
    return Summary(
        scores[0].protocol,
        scores[0].tracker,
        scores[0].origin,
        len(scores),
        Mean.of(score.success_auc for score in scores),
        Mean.of(score.precision_20px for score in scores),
        next(iter(reference.values())).tracker,
        None if by_sequence is reference else paired_gain(by_sequence, reference),
        float(np.divide(*np.sum(timed, axis=0))) if timed else None,
        sum(len(score.failures) for score in scores),
        Curves.mean(curves) if curves else None,
    )
