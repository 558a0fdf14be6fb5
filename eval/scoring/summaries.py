"""Means over sequences with their intervals, and all that an evaluation found."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np

from sketchtrack.eval.running.subjects import Subject
from sketchtrack.eval.scoring import long_term
from sketchtrack.eval.scoring.average_overlap import SUCCESS_OVERLAPS
from sketchtrack.eval.scoring.curves import Curves
from sketchtrack.eval.scoring.scores import Rules, Score
from sketchtrack.sequences.datasets import lasot, otb, uav

ATTRIBUTE_NAMES = otb.ATTRIBUTES | uav.ATTRIBUTES | lasot.ATTRIBUTES
LEAST_FOR_INTERVAL = 10  # sequences. A bootstrap of fewer gives little more than their range.
_RESAMPLES = 10_000
_PERCENTILES = (2.5, 97.5)


@dataclass(frozen=True)
class Mean:
    """A mean, and its 95% interval. Too few values give none."""

    value: float
    low: float | None
    high: float | None

    @classmethod
    def of(cls, values: Iterable[float], weights: Iterable[float] | None = None) -> "Mean":
        """With a percentile bootstrap over `values`, one a sequence, which count equally unless given `weights`."""
        sample = np.fromiter(values, float)
        order = np.argsort(sample)  # so that the order of the sequences does not matter
        sample, weight = sample[order], np.ones(len(sample)) if weights is None else np.fromiter(weights, float)[order]
        shares = _resampling_weights(len(sample))
        return _with_interval(
            np.average(sample, weights=weight), shares @ (sample * weight) / (shares @ weight), shares
        )

    def text(self, sign: str = "") -> str:
        """As in `0.512 [0.431, 0.590]`. A `sign` of "+" marks positive numbers too."""
        interval = "" if self.low is None else f" [{self.low:{sign}.3f}, {self.high:{sign}.3f}]"
        return f"{self.value:{sign}.3f}{interval}"


@lru_cache(maxsize=32)
def _resampling_weights(count: int) -> np.ndarray:
    """Each row is the share of one resample that each sequence makes up. Seeded, so that reports repeat."""
    return np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), _RESAMPLES) / count


def _with_interval(value: float, resampled: np.ndarray, shares: np.ndarray) -> Mean:
    if shares.shape[1] < LEAST_FOR_INTERVAL:
        return Mean(float(value), None, None)
    return Mean(float(value), *np.percentile(resampled, _PERCENTILES).tolist())


def mean_over_seeds(values: Iterable[float]) -> Mean:
    """With Student's interval, since there are too few seeds for a bootstrap."""
    from scipy.special import stdtrit

    sample = np.fromiter(values, float)
    mean = float(sample.mean())
    if len(sample) < 2:
        return Mean(mean, None, None)
    margin = float(stdtrit(len(sample) - 1, _PERCENTILES[1] / 100) * sample.std(ddof=1) / np.sqrt(len(sample)))
    return Mean(mean, mean - margin, mean + margin)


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
    measures: dict[str, Mean] = field(default_factory=dict)  # as in `Score`; identity switches are added up
    auc_over_seeds: Mean | None = None  # with its interval over seeds, where there are several
    frames_without_truth: int = 0


@dataclass(frozen=True, eq=False)
class Results:
    """What an evaluation found."""

    sequences: list[Subject]
    scores: list[Score]
    rules: Rules
    seed: int
    reused_runs: int = 0
    unscored: list[Score] = field(default_factory=list)  # on sequences whose truth is withheld: boxes and speed only
    seeds: int = 1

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
        scores = self.scores + self.unscored
        return [f"{s.protocol}, {s.tracker}, {s.sequence}, {failure}" for s in scores for failure in s.failures]


def remarks(results: Results) -> list[str]:
    """What a reader must know of how the figures were made."""
    scored = [sequence for sequence in results.sequences if not sequence.is_withheld]
    lines = []
    if "MOT" in results.protocols:
        lines.append(
            "Each identity's true box is given once, so these do not compare with detector-based leaderboards."
        )
    elif results.scores:
        missing = {score.sequence: score.frames_without_truth for score in results.scores if score.curves}
        count, total = sum(missing.values()), sum(sequence.length for sequence in scored)
        layouts = dict.fromkeys(sequence.layout for sequence in scored if missing.get(sequence.name))
        lines += [f"{count} of {total} frames had no truth.", *results.rules.describe(results.protocols, layouts)]
    if 1 < len(scored) < LEAST_FOR_INTERVAL:
        lines.append(f"Intervals over sequences need {LEAST_FOR_INTERVAL} of them or more.")
    if withheld := len(results.sequences) - len(scored):
        lines.append(f"{withheld} of {len(results.sequences)} sequences give only a first box, so have no score.")
    return lines


def attribute_groups(sequences: list[Subject]) -> dict[str, set[str]]:
    """The sequences that have each attribute. As in OTB, an attribute needs two."""
    scored = [sequence for sequence in sequences if not sequence.is_withheld]
    names = dict.fromkeys([*ATTRIBUTE_NAMES, *(name for sequence in scored for name in sequence.attributes)])
    groups = {name: {sequence.name for sequence in scored if name in sequence.attributes} for name in names}
    return {name: group for name, group in groups.items() if len(group) >= 2}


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
    timed = [(score.frames, score.frames / score.fps) for score in scores if score.fps and score.frames]
    curves = [score.curves for score in scores if score.curves]
    by_seed = list(zip(*(score.auc_by_seed for score in scores), strict=False))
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
        _measures(scores),
        mean_over_seeds(np.mean(by_seed, axis=1)) if len(by_seed) > 1 else None,
        sum(score.frames_without_truth for score in scores),
    )


def _measures(scores: list[Score]) -> dict[str, Mean]:
    """Each as its toolkit has it: AO and SR pool the frames, and the long-term measures share one threshold."""
    means = {}
    for name in dict.fromkeys(name for score in scores for name in score.measures if name not in long_term.MEASURES):
        own = [score for score in scores if name in score.measures]
        values = [score.measures[name] for score in own]
        weights = [score.overlap_frames for score in own] if name in ("ao", *SUCCESS_OVERLAPS) else None
        means[name] = Mean(sum(values), None, None) if name == "id_switches" else Mean.of(values, weights)
    if all(score.long_term_runs for score in scores):
        ordered = sorted(scores, key=lambda score: score.sequence)
        curves = long_term.precision_and_recall([list(score.long_term_runs) for score in ordered])
        shares = _resampling_weights(len(scores))
        best, resampled = long_term.at_best_threshold(curves.mean(1)), long_term.at_best_threshold(shares @ curves)
        for name, value, others in zip(long_term.MEASURES, best, resampled, strict=True):
            means[name] = _with_interval(value, others, shares)
    return means
