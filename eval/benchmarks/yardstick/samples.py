"""What the engine's cues were on each frame of a trial, beside what was true."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import numpy as np

from sketchtrack.box import Box, iou, overlap
from sketchtrack.engine.settings import Settings
from sketchtrack.engine.target import DORMANT, TRACKED
from sketchtrack.eval.benchmarks.footage.honesty import OFF_TARGET, ON_TARGET
from sketchtrack.eval.benchmarks.yardstick.trials import Exercise, play
from sketchtrack.scoring.network import CUE_NAMES

_DRIFTED = 5  # frames for which it has tracked something else, after which that is what its model is of
_EASY_SHARE = 0.15  # that is kept of the frames on which one candidate was sure and right
_CUES, _CONFIDENCE_CUES = len(CUE_NAMES["score"]), len(CUE_NAMES["confidence"])


class Choices(NamedTuple):
    """For the score. A frame's candidates lie together."""

    cues: np.ndarray
    overlaps: np.ndarray  # with the truth
    # Rows of its count of candidates, its weight, the frames since it was on target, staged, hidden and crowd.
    frames: np.ndarray


class Outcomes(NamedTuple):
    """For the confidence."""

    cues: np.ndarray
    overlaps: np.ndarray
    slip_in: np.ndarray  # frames until the box is next off target
    in_crowd: np.ndarray
    staged: np.ndarray


Samples = TypeVar("Samples", Choices, Outcomes)


@dataclass
class _Watched:
    """One target of a trial."""

    identity: int
    crowd: bool
    staged: bool
    drifted: int = 0
    astray: int = 0  # frames since its box was on target
    choices: list[Choices] = field(default_factory=list)
    outcomes: list[tuple] = field(default_factory=list)

    def note(self, target: Any, box: Box | None, true: np.ndarray, hidden: bool, random: np.random.Generator) -> None:
        reached = 0.0 if box is None else iou(box, Box(*true.tolist()))
        count, state = target["count"], target["state"]  # many times quicker than attributes
        easy = count == 1 and target["posterior"] > 0.97 and reached > ON_TARGET
        share = _EASY_SHARE if easy else 1 / (1 + self.astray / 20)
        if self.drifted <= _DRIFTED and random.random() < share:
            candidates = target["candidates"][:count]
            boxes = np.array(candidates["box"].tolist())[:, :4]
            boxes[:, :2] -= boxes[:, 2:] / 2
            cues = np.array(candidates["cues"].tolist(), np.float32)
            self.choices.append(
                Choices(
                    cues,
                    overlap(boxes, true),
                    np.array([[len(cues), 1 / share, self.astray, self.staged, hidden, self.crowd]]),
                )
            )
        self.astray = 0 if reached > OFF_TARGET and not hidden else self.astray + 1
        if state == TRACKED:
            self.drifted = self.drifted + 1 if self.astray else 0
        if state != DORMANT and box is not None:
            self.outcomes.append((*target["confidence_cues"].item(), reached * (not hidden)))

    def outcome(self) -> Outcomes:
        rows = np.reshape(self.outcomes, (-1, _CONFIDENCE_CUES + 1))
        frames = np.arange(len(rows))
        next_off = np.minimum.accumulate(np.where(rows[:, -1] < OFF_TARGET, frames, np.inf)[::-1])[::-1]
        return Outcomes(
            rows[:, :-1].astype(np.float32),
            rows[:, -1],
            next_off - frames,
            np.full(len(rows), self.crowd),
            np.full(len(rows), self.staged),
        )


def joined(parts: list[Samples]) -> Samples:
    return type(parts[0])(*map(np.concatenate, zip(*parts, strict=True)))


def gather(trial: Exercise, settings: Settings, weights: dict, seed: int) -> tuple[Choices, Outcomes]:
    """A detector's target counts as whoever it has lately been on."""
    random, watched, crowd = np.random.default_rng(seed), dict[int, _Watched](), False
    for engine, shot, estimates, given in play(trial, settings, weights, seed):
        truth, crowd = np.nan_to_num(shot.truth), len(shot.truth) > 1
        for number, track in engine.tracks.items():
            box, own = estimates[number].box if number in estimates else None, watched.get(number)
            if number in given:
                own = watched.setdefault(number, _Watched(given[number], crowd, trial.staged))
            elif (
                box and (own is None or own.drifted > _DRIFTED) and (overlaps := overlap(box, truth)).max() > ON_TARGET
            ):
                own = watched.setdefault(number, _Watched(0, crowd, trial.staged))
                own.identity, own.drifted, own.astray = int(overlaps.argmax()), 0, 0
            if own and track.target.count:
                own.note(track.target, box, truth[own.identity], shot.hidden and not own.identity, random)
    choices = [Choices(np.empty((0, _CUES), np.float32), np.empty(0), np.empty((0, 6)))]
    choices += [each for own in watched.values() for each in own.choices]
    return joined(choices), joined([own.outcome() for own in (_Watched(0, crowd, trial.staged), *watched.values())])
