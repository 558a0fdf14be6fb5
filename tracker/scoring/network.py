"""From cues to log-odds: a linear term, and one small hidden layer. The weights are data, which a command fits."""

import json
from functools import cache
from pathlib import Path
from typing import Annotated

import numpy as np

from sketchtrack.kernels.lanes import LANES, greater, load, splat, total
from sketchtrack.kernels.linking import routine
from sketchtrack.kernels.records import Doubles1, Record
from sketchtrack.scoring.cues import ConfidenceCues, Cues

HIDDEN = LANES
WEIGHTS_FILE = Path(__file__).with_name("weights.json")
_MOST_CUES = 64


class Perceptron(Record):
    linear: Annotated[np.ndarray, float, _MOST_CUES]
    hidden: Annotated[np.ndarray, np.float32, _MOST_CUES, HIDDEN]
    output: Annotated[np.ndarray, np.float32, 1, HIDDEN]


class Weights(Record):
    lost_below: float  # by `found`
    score: Perceptron
    confidence: Perceptron  # that a box is on its target
    found: Perceptron  # the same, by the last second or so alone


CUE_NAMES = {
    model: tuple(cues.__annotations__)
    for model, cues in {"score": Cues, "confidence": ConfidenceCues, "found": ConfidenceCues}.items()
}


@routine
def log_odds(network: Perceptron, cues: Doubles1) -> float:
    linear, hidden = 0.0, splat(0)
    for index in range(len(cues)):
        linear += network.linear[index] * cues[index]
        hidden = hidden + load(network.hidden, (index,)) * cues[index]
    return linear + total(hidden / (greater(hidden, 0 - hidden) + 1) * load(network.output, (0,)))


def weights_from(table: dict) -> Weights:
    """Each model has its `output` weights, and for each cue a row: the linear weight, then the hidden ones."""
    weights = Weights.one()
    weights.lost_below = table["lost_below"]
    for model, names in CUE_NAMES.items():
        network, rows = (
            getattr(weights, model),
            np.array([table[model].get(name, [0] * (1 + HIDDEN)) for name in names]),
        )
        network.linear[: len(rows)], network.hidden[: len(rows)] = rows[:, 0], rows[:, 1:]
        network.output = table[model]["output"]
    return weights


@cache
def shipped_table() -> dict:
    return json.loads(WEIGHTS_FILE.read_bytes())
