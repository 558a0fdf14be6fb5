"""Fits the weights, on all videos and without each fold, and scores each video by those fitted without it."""

import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from sketchtrack.engine.settings import DEFAULT, FAST, Settings
from sketchtrack.eval.benchmarks.yardstick.drawn import drawn_lessons
from sketchtrack.eval.benchmarks.yardstick.fitting import fit_weights
from sketchtrack.eval.benchmarks.yardstick.footage import FOLDS, LabelledVideo, deal_folds
from sketchtrack.eval.benchmarks.yardstick.lessons import MOST_FRAMES, lessons_of
from sketchtrack.eval.benchmarks.yardstick.samples import Choices, Outcomes, gather, joined
from sketchtrack.eval.benchmarks.yardstick.scores import (
    Scored,
    figures_of,
    intervals,
    overall_of,
    score_footage,
    yardstick_trials,
)
from sketchtrack.eval.benchmarks.yardstick.trials import Exercise
from sketchtrack.eval.report.printout import Printout, decimals
from sketchtrack.eval.running.runner import Progress, counted
from sketchtrack.eval.running.runs import one_thread
from sketchtrack.limits import usable_cores
from sketchtrack.scoring.network import WEIGHTS_FILE, shipped_table

FOLDS_FILE = Path(__file__).with_name("folds.json")
Result = TypeVar("Result")
Gathered = list[tuple[LabelledVideo | None, Choices, Outcomes]]
_DRAWN = 60  # trials a round


class Fit(NamedTuple):
    weights: dict
    folds: list[dict]  # each fitted without that fold's videos
    videos: dict[str, int]  # that were fitted on, with the fold of each

    @classmethod
    def read(cls, folder: Path | None = None) -> "Fit":
        """By default, what is shipped."""
        weights, folds = (
            json.loads((folder / file.name if folder else file).read_bytes()) for file in (WEIGHTS_FILE, FOLDS_FILE)
        )
        return cls(weights, folds["folds"], folds["videos"])

    def texts(self) -> dict[str, str]:
        """By file name, with a line for each cue."""
        files = {WEIGHTS_FILE.name: self.weights, FOLDS_FILE.name: {"videos": self.videos, "folds": self.folds}}
        return {name: json.dumps(content).replace('], "', '],\n"') + "\n" for name, content in files.items()}

    def unseen_by(self, footage: LabelledVideo) -> dict:
        return self.folds[self.videos[footage.name]] if footage.name in self.videos else self.weights


def fit(
    videos: list[LabelledVideo], settings: Settings, rounds: int, without: tuple[str, ...], progress: Progress
) -> Fit:
    """Each round runs new trials with the shipped weights. After a large change, ship the result and repeat."""
    weights, gathered, dealt = shipped_table(), Gathered(), deal_folds(videos)
    for seed in range(rounds):
        gathered += _each(partial(gather_video, videos, settings, weights, seed), videos, f"Round {seed + 1}", progress)
        gathered.append(gather_drawn(settings, weights, seed))
    folds = [
        fit_gathered([each for each in gathered if not each[0] or dealt[each[0].name] != fold], without)
        for fold in range(FOLDS)
    ]
    return Fit(fit_gathered(gathered, without), folds, dealt)


def gather_video(
    videos: list[LabelledVideo], settings: Settings, weights: dict, seed: int, video: LabelledVideo
) -> tuple[LabelledVideo, Choices, Outcomes]:
    index = videos.index(video)
    random = np.random.default_rng([seed, index])
    other = videos[(index + 1 + random.integers(max(len(videos) - 1, 1))) % len(videos)]
    trials = lessons_of(video, video.images(MOST_FRAMES), other.images(1)[0], random)
    return video, *_gather_trials(trials, settings, weights, seed)


def gather_drawn(settings: Settings, weights: dict, seed: int) -> tuple[None, Choices, Outcomes]:
    return None, *_gather_trials(drawn_lessons(np.random.default_rng(seed), _DRAWN), settings, weights, seed)


def _gather_trials(trials: list[Exercise], settings: Settings, weights: dict, seed: int) -> tuple[Choices, Outcomes]:
    """A few have the options of `fast`, which shares the weights."""
    changes: dict[str, Any] = {name: value for name, value in vars(FAST).items() if value != getattr(DEFAULT, name)}
    parts = [gather(trial, replace(settings, **changes) if trial.fast else settings, weights, seed) for trial in trials]
    return joined([choices for choices, _ in parts]), joined([outcomes for _, outcomes in parts])


def fit_gathered(gathered: Gathered, without: tuple[str, ...] = ()) -> dict:
    return fit_weights(joined([each[1] for each in gathered]), joined([each[2] for each in gathered]), without)


def cross_validate(
    videos: list[LabelledVideo], settings: Settings, fitted: Fit, starts: int, progress: Progress
) -> list[Scored]:
    def score(video: LabelledVideo) -> Scored:
        return score_footage(video, yardstick_trials(video, video.images(), starts), settings, fitted.unseen_by(video))

    return _each(score, videos, "Tracking", progress)


def scores_printout(scored: list[Scored]) -> Printout:
    def cells(videos: list[Scored], figures: Callable[[list[Scored]], dict[str, float]]) -> dict[str, str]:
        spans = intervals(videos, figures)
        return {
            name: "" if np.isnan(value) else f"{value:.3f} [{decimals(spans[name][0])}, {decimals(spans[name][1])}]"
            for name, value in figures(videos).items()
        }

    groups = {
        group: [each for each in scored if each.footage.group == group]
        for group in sorted({each.footage.group for each in scored})
    }
    columns = {group: cells(videos, figures_of) for group, videos in groups.items()}
    rows = [{"": name} | {group: own[name] for group, own in columns.items()} for name in next(iter(columns.values()))]
    notes = "Accuracy is the success AUC, or in a crowd the share held. Brackets: 95% over videos."
    return Printout.of(
        "Each video, by weights fitted without it", rows, notes, f"Overall: {cells(scored, overall_of)['overall']}"
    )


def _each(
    job: Callable[[LabelledVideo], Result], videos: list[LabelledVideo], stage: str, progress: Progress
) -> list[Result]:
    pool = ThreadPoolExecutor(min(usable_cores(), 4))  # each holds a video in memory
    try:
        with one_thread():
            return [
                future.result() for future in counted([pool.submit(job, video) for video in videos], stage, progress)
            ]
    finally:
        pool.shutdown(cancel_futures=True)
