"""Fits the weights of the engine's confidence to annotated footage."""

from itertools import islice

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from sketchtrack.box import overlap
from sketchtrack.engine.confidence import Cues
from sketchtrack.engine.engine import Engine
from sketchtrack.engine.settings import DEFAULT
from sketchtrack.eval.benchmarks.footage.frames import images_of, present_rows
from sketchtrack.eval.benchmarks.footage.honesty import OFF_TARGET, ON_TARGET
from sketchtrack.eval.running.following import follow_several
from sketchtrack.eval.running.subjects import MotSequence
from sketchtrack.eval.scoring.identities import true_boxes
from sketchtrack.sequences.datasets.sequence import Sequence

_RIDGE = 3.0
_FRAMES = 250  # of a run, so that a long sequence does not outweigh the rest
_CROWD_FRAMES = 400


class _EngineKeepingCues(Engine):
    """Keeps the cues behind each estimate, by its box."""

    def __init__(self) -> None:
        super().__init__(DEFAULT, 0)
        self.seen: dict[tuple[float, ...], Cues] = {}

    def update(self, frame: np.ndarray, *others: object, **named: object) -> dict:
        estimates = super().update(frame)
        self.seen |= {tuple(estimate.box): self.cues(target) for target, estimate in estimates.items()}
        return estimates


def single_samples(sequence: Sequence) -> np.ndarray:
    """Rows of cues and overlap, from a run forwards and one backwards."""
    rows, samples = present_rows(sequence), []
    for order in (range(rows[0], rows[-1] + 1)[:_FRAMES], range(rows[-1], rows[0] - 1, -1)[:_FRAMES]):
        engine, images = Engine(DEFAULT, 0), images_of(sequence, order)
        target = engine.add(next(images), sequence.box(order[0]))
        for row, image in zip(order[1:], images, strict=True):
            box = np.array(engine.update(image)[target].box)
            samples.append((*engine.cues(target), np.nan_to_num(overlap(box, sequence.truth[row]))))
    return np.reshape(samples, (-1, len(Cues._fields) + 1))


def crowd_samples(sequence: MotSequence) -> np.ndarray:
    """The same from a run with all identities, thinned to as many rows as one target gives."""
    engine = _EngineKeepingCues()
    with sequence.open() as recording:
        made = follow_several(engine, islice(recording.frames(), min(sequence.length, _CROWD_FRAMES)), sequence.targets)
    overlaps = np.nan_to_num(overlap(made.boxes, true_boxes(made, sequence.targets)))
    samples = np.c_[[engine.seen[tuple(box)] for box in made.boxes.tolist()], overlaps]
    return samples[:: max(len(samples) // (2 * _FRAMES), 1)]


def fit_weights(samples: np.ndarray) -> Cues:
    """Rank by the frames that are clearly on or off target, whose causes differ most. Then calibrate on them all."""
    cues, overlaps = samples[:, :-1], samples[:, -1]
    on = overlaps > ON_TARGET
    clear = on | (overlaps < OFF_TARGET)
    if on[clear].all() or not on.any():
        raise ValueError("a fit needs frames on target and frames off it; give more sequences")
    ranking = _logistic_regression(cues[clear], on[clear])
    slope, bias = _logistic_regression(np.c_[cues @ ranking, np.ones(len(cues))], on)
    weights = Cues(*(slope * ranking).tolist())
    return weights._replace(constant=weights.constant + float(bias))


def _logistic_regression(cues: np.ndarray, labels: np.ndarray) -> np.ndarray:
    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds = cues @ weights
        cost = np.logaddexp(0, odds).sum() - odds @ labels + _RIDGE / 2 * weights @ weights
        return cost, (expit(odds) - labels) @ cues + _RIDGE * weights

    return minimize(loss, np.zeros(cues.shape[1]), jac=True, method="L-BFGS-B").x
