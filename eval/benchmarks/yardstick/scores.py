"""The yardstick's runs and figures: lone targets from several starts, and crowds in four ways."""

from collections.abc import Callable, Iterator
from collections.abc import Sequence as Indexable
from functools import partial
from typing import NamedTuple

import numpy as np

from sketchtrack.box import overlap
from sketchtrack.engine.settings import Settings
from sketchtrack.eval.benchmarks.footage.honesty import OFF_TARGET, ON_TARGET, Honesty
from sketchtrack.eval.benchmarks.yardstick.footage import LabelledVideo
from sketchtrack.eval.benchmarks.yardstick.trials import Exercise, Shot, crowd_spans, play
from sketchtrack.protocols import DOUBT

_SLIP, _BEFORE_SLIP = 5, 10  # rows off target that make a slip, and rows before one in which a doubt is a warning
_RESAMPLES = 300


class Scored(NamedTuple):
    """One video's runs."""

    footage: LabelledVideo
    accuracies: list[float]  # of each run: its success AUC, or in a crowd the share of true boxes that are held
    rows: np.ndarray  # of overlap, confidence and lost
    warnings: list[bool]  # for each slip, whether it was in doubt by its fifth row


def yardstick_trials(footage: LabelledVideo, images: Indexable[np.ndarray], starts: int) -> list[Exercise]:
    """A crowd goes forwards, backwards, from a third of the way in, and with only every other identity boxed."""
    truth, frames = footage.truth, np.arange(len(footage.truth))

    def shots(order: np.ndarray) -> Iterator[Shot]:
        return (Shot(images[number], truth[number]) for number in order)

    if not footage.is_crowd:
        there = np.flatnonzero(np.isfinite(truth[:, 0, 0]))
        return [
            Exercise(partial(shots, frames[first:]), {0: (0, -1)})
            for first in there[np.arange(starts) * len(there) // starts]
        ]
    everyone, size = range(truth.shape[1]), images[0].shape[1::-1]
    runs = (frames, everyone), (frames[::-1], everyone), (frames[len(frames) // 3 :], everyone), (frames, everyone[::2])
    return [
        Exercise(partial(shots, order), crowd_spans(truth[order], footage.in_full_view[order], size, boxed))
        for order, boxed in runs
    ]


def score_footage(footage: LabelledVideo, trials: list[Exercise], settings: Settings, weights: dict) -> Scored:
    accuracies, tracks = [], []
    for trial in trials:
        seen: dict[int, list[tuple]] = {}
        for _, shot, estimates, identities in play(trial, settings, weights):
            for target, identity in identities.items():
                estimate = estimates[target]
                seen.setdefault(target, []).append(
                    (*estimate.box, *shot.truth[identity], estimate.confidence, estimate.lost)
                )
        own = [np.array(rows) for rows in seen.values()]
        # Where a lone target has no true box it is absent, and in a crowd it is not scored.
        own = [rows[np.isfinite(rows[:, 4])] for rows in own] if footage.is_crowd else own
        whole = np.concatenate(own)
        overlaps = overlap(whole[:, :4], whole[:, 4:8])[np.isfinite(whole[:, 4])]
        accuracies.append(
            np.mean(overlaps >= ON_TARGET if footage.is_crowd else np.r_[1, overlaps][:, None] > np.arange(21) / 20)
        )
        tracks += [np.c_[np.nan_to_num(overlap(rows[:, :4], rows[:, 4:8])), rows[:, 8:]] for rows in own]
    return Scored(footage, accuracies, np.concatenate(tracks), [each for track in tracks for each in _warnings(track)])


def figures_of(videos: list[Scored]) -> dict[str, float]:
    """Accuracy is a mean over videos; the rest pool their rows."""
    rows = np.concatenate([video.rows for video in videos])
    honesty, doubt = Honesty.of(*rows.T), _in_doubt(rows)
    warnings, off = [each for video in videos for each in video.warnings], rows[:, 0] < OFF_TARGET
    return {
        "accuracy": float(np.mean([np.mean(video.accuracies) for video in videos])),
        "AUROC": honesty.auroc,
        "caught": honesty.caught,
        "false lost": honesty.false_lost,
        "warned": sum(warnings) / (len(warnings) or np.nan),
        "sure but off": float((off & ~doubt).sum() / (off.sum() or np.nan)),
        "false doubt": float((doubt & (rows[:, 0] >= ON_TARGET)).sum() / ((rows[:, 0] >= ON_TARGET).sum() or np.nan)),
    }


def overall_of(videos: list[Scored]) -> dict[str, float]:
    """The mean of accuracy and AUROC, for lone targets and for crowds."""
    kinds = [
        figures_of(kind)
        for crowd in (False, True)
        if (kind := [each for each in videos if each.footage.is_crowd == crowd])
    ]
    return {"overall": float(np.nanmean([(figures["accuracy"], figures["AUROC"]) for figures in kinds]))}


def intervals(
    videos: list[Scored], figures: Callable[[list[Scored]], dict[str, float]]
) -> dict[str, tuple[float, float]]:
    """95%, by resampling the videos of each group."""
    random, groups = np.random.default_rng(0), {video.footage.group for video in videos}
    pools = [[video for video in videos if video.footage.group == group] for group in sorted(groups)]
    draws = [
        figures([pool[k] for pool in pools for k in random.integers(len(pool), size=len(pool))])
        for _ in range(_RESAMPLES)
    ]
    ranked = {
        name: np.sort([draw[name] for draw in draws if not np.isnan(draw[name])] or [np.nan]) for name in draws[0]
    }
    return {name: (float(own[len(own) // 40]), float(own[-1 - len(own) // 40])) for name, own in ranked.items()}


def _in_doubt(rows: np.ndarray) -> np.ndarray:
    return (rows[:, 1] < DOUBT) | (rows[:, 2] > 0)


def _warnings(track: np.ndarray) -> list[bool]:
    doubt, edges = _in_doubt(track), np.flatnonzero(np.diff(np.r_[0, track[:, 0] < OFF_TARGET, 0])).reshape(-1, 2)
    return [
        bool(doubt[max(first - _BEFORE_SLIP, 0) : first + _SLIP].any())
        for first, stop in edges
        if stop - first >= _SLIP
    ]
