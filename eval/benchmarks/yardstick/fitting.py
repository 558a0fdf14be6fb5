"""Fits the networks. Each cue may act only in the direction that `scoring/cues.py` gives it."""

from collections.abc import Callable
from typing import get_args

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from sketchtrack.eval.benchmarks.footage.honesty import OFF_TARGET, ON_TARGET
from sketchtrack.eval.benchmarks.yardstick.samples import Choices, Outcomes
from sketchtrack.protocols import DOUBT
from sketchtrack.scoring.cues import ConfidenceCues, Cues
from sketchtrack.scoring.network import CUE_NAMES, HIDDEN

Loss = Callable[[np.ndarray], tuple[float, np.ndarray]]  # from log-odds to their mean loss, and its gradient
_SCORE_DECAY, _CONFIDENCE_DECAY = 1e-3, 2e-3
# A fit sees one frame at a time, and not that a wrong choice is then learned. So these cues' say has a floor.
_LEAST_WEIGHTS = {"rigid_steadiness": 2.5, "dense": 1.5, "contradicted": 6.0, "inland": 1.5}
_STEPS = 80
_SHARPNESS = 0.07  # the gain in overlap that makes one candidate e times as right as another
_HANDICAPS = {"on_course": 0.12, "searched": 0.04}  # in overlap: where a peak is as good, it is the one to follow
_FOUND = 0.3  # the overlap past which a candidate is of the target
_HIDDEN = 0.2  # how right a box is on a target that is out of sight
_AS_GOOD = 0.25  # the overlap by which a candidate may trail the best, and be of the same object
_RANKING = 0.3  # the weight of the order among those
_CROWDS = 0.5  # their share of the loss
# Frames off target at which a choice counts half. The first wrong one matters most, and later ones teach the score to
# distrust whatever it follows. A lone target's staged trials are there to teach it to find a target again.
_ASTRAY, _STAGED_ASTRAY = 0.7, 15.0
_WARNING = 3  # frames before a slip, on which a box already counts as half wrong
_FALSE_DOUBT = 0.09  # the share of a crowd's good boxes that may be in doubt
_STAGED, _BACK = 3.0, 5.0  # for `found`, the weight of a staged frame, and times that, of a target that is back
_FALSE_LOST = 0.021  # the share of a lone target's good boxes that may be flagged as lost in these hard trials


def fit_weights(choices: Choices, outcomes: Outcomes, without: tuple[str, ...] = ()) -> dict:
    """A table for `weights_from`. The cues `without` get no weight."""
    found, lost_below = _fit_found(outcomes, without)
    return {
        "lost_below": lost_below,
        "score": fit_network(Cues, choices.cues, _choice_loss(choices), _SCORE_DECAY, without),
        "confidence": _fit_confidence(outcomes, without),
        "found": found,
    }


def _fit_confidence(outcomes: Outcomes, without: tuple[str, ...]) -> dict:
    loss = _outcome_loss(outcomes, _balanced(np.ones(len(outcomes.cues)), outcomes.in_crowd))
    table = fit_network(ConfidenceCues, outcomes.cues, loss, _CONFIDENCE_DECAY, without)
    crowded = outcomes.cues[(outcomes.overlaps > ON_TARGET) & outcomes.in_crowd & ~outcomes.staged]
    if len(crowded):  # a doubt costs a person a look, so no more good boxes than this may have one
        excess = logit(DOUBT) - np.quantile(odds_of(table, crowded), _FALSE_DOUBT)
        table["constant"][0] = round(table["constant"][0] + max(float(excess), 0.0), 3)
    return table


def _fit_found(outcomes: Outcomes, without: tuple[str, ...]) -> tuple[dict, float]:
    """With its threshold. Only staged trials have many frames on which a target is gone, or has just come back."""
    names, is_good = CUE_NAMES["found"], outcomes.overlaps > ON_TARGET
    is_back = is_good & (outcomes.cues[:, names.index("past_doubt")] > _FOUND)
    weights = np.where(outcomes.staged, _STAGED * np.where(is_back, _BACK, 1), 1)
    memories = tuple(name for name in names if name.startswith(("past_", "long_", "unsettled")))
    loss = _outcome_loss(outcomes, _balanced(weights, outcomes.in_crowd))
    table = fit_network(ConfidenceCues, outcomes.cues, loss, _CONFIDENCE_DECAY, without + memories)
    good = outcomes.cues[is_good & ~outcomes.in_crowd & ~outcomes.staged]
    return table, round(float(np.quantile(expit(odds_of(table, good if len(good) else outcomes.cues)), _FALSE_LOST)), 3)


def odds_of(table: dict, cues: np.ndarray) -> np.ndarray:
    sums = cues @ np.array([row for name, row in table.items() if name != "output"], np.float32)
    return sums[:, 0] + sums[:, 1:] / (1 + np.abs(sums[:, 1:])) @ table["output"]


def fit_network(kind: type, cues: np.ndarray, loss: Loss, decay: float, without: tuple[str, ...] = ()) -> dict:
    """The first cue is the constant. With output weights of 0 or more, a cue's sign holds through the hidden layer."""
    names = list(kind.__annotations__)
    signs = np.array([get_args(each)[1] for each in kind.__annotations__.values()])
    means, scales = cues.mean(0), cues.std(0) + 0.02
    means[0], scales[0] = 0, 1
    scaled, used = (cues - means) / scales, np.array([name not in without for name in names])[:, None]
    decays = np.r_[np.full((len(names), 1 + HIDDEN), decay).ravel(), np.full(HIDDEN, decay)]
    decays[: 1 + HIDDEN] /= 100

    def cost(flat: np.ndarray) -> tuple[float, np.ndarray]:
        rows, output = flat[:-HIDDEN].reshape(len(names), -1).astype(np.float32), flat[-HIDDEN:].astype(np.float32)
        sums = rows.T @ scaled.T
        damping = 1 / (1 + np.abs(sums[1:]))
        hidden = sums[1:] * damping
        value, slopes = loss(sums[0] + output @ hidden)
        sums[0] = slopes = slopes.astype(np.float32)
        sums[1:] = damping * damping * output[:, None] * slopes
        gradient = np.r_[(sums @ scaled).T.ravel(), hidden @ slopes]
        return value + decays @ flat**2 / 2, gradient + decays * flat

    random = np.random.default_rng(0)
    low, high = (
        np.where(used & free[:, None], limit, 0).repeat(1 + HIDDEN)
        for free, limit in ((signs <= 0, -np.inf), (signs >= 0, np.inf))
    )
    for index, name in enumerate(names):
        if name in _LEAST_WEIGHTS and name not in without:
            (low if signs[index] > 0 else high)[index * (1 + HIDDEN)] = (
                signs[index] * _LEAST_WEIGHTS[name] * scales[index]
            )
    low, high = np.r_[low, np.zeros(HIDDEN)], np.r_[high, np.full(HIDDEN, np.inf)]
    first = np.r_[random.normal(0, 0.2, len(low) - HIDDEN), np.full(HIDDEN, 0.3)].clip(low, high)
    flat = minimize(cost, first, jac=True, method="L-BFGS-B", bounds=np.c_[low, high], options={"maxiter": _STEPS}).x
    rows = flat[:-HIDDEN].reshape(len(names), -1) / scales[:, None]
    rows[0] -= means @ rows
    return dict(zip(names, rows.round(3).tolist(), strict=True)) | {"output": flat[-HIDDEN:].round(3).tolist()}


def _choice_loss(choices: Choices) -> Loss:
    """Under a softmax over a frame's candidates and "missed": the log loss of the right object, and of its best box."""
    counts, (_, weights, astray, staged, hidden, crowd) = choices.frames[:, 0].astype(int), choices.frames.T
    firsts = np.cumsum(counts) - counts
    best = np.maximum.reduceat(choices.overlaps, firsts)
    weights = _balanced(
        weights
        / (1 + astray / np.where(staged > crowd, _STAGED_ASTRAY, _ASTRAY))
        * ((best > _FOUND) | (best < OFF_TARGET)),
        crowd > 0,
    )
    there = weights * (best > _FOUND) * np.where(hidden, _HIDDEN, 1)
    good = choices.overlaps >= np.maximum(best - _AS_GOOD, np.minimum(best, _FOUND)).repeat(counts)
    merits = choices.overlaps - sum(
        cost * choices.cues[:, CUE_NAMES["score"].index(cue)] for cue, cost in _HANDICAPS.items()
    )
    shares = np.exp(merits / _SHARPNESS) * good
    wanted = shares * (_RANKING * there / np.add.reduceat(shares, firsts)).repeat(counts)

    def loss(odds: np.ndarray) -> tuple[float, np.ndarray]:
        ratios = np.exp(odds.clip(-60, 60), dtype=float)
        totals, right = 1 + np.add.reduceat(ratios, firsts), np.add.reduceat(ratios * good, firsts)
        value = weights @ np.log(totals) - (1 - _RANKING) * there @ np.log(right) - wanted @ odds
        return value, ratios * (
            (weights / totals).repeat(counts) - good * ((1 - _RANKING) * there / right).repeat(counts)
        ) - wanted

    return loss


def _balanced(weights: np.ndarray, crowd: np.ndarray) -> np.ndarray:
    shared = weights * np.where(
        crowd, _CROWDS / (weights[crowd].sum() or 1), (1 - _CROWDS) / (weights[~crowd].sum() or 1)
    )
    return shared / shared.sum()


def _outcome_loss(outcomes: Outcomes, weights: np.ndarray) -> Loss:
    rightness = np.interp(outcomes.overlaps, (OFF_TARGET, ON_TARGET), (0, 1)) * np.where(
        outcomes.slip_in > _WARNING, 1, 0.5
    )

    def loss(odds: np.ndarray) -> tuple[float, np.ndarray]:
        return weights @ (np.logaddexp(0, odds) - rightness * odds), weights * (expit(odds) - rightness)

    return loss
