"""Who is who: Sketch Metric Learning over pooled cell features.

The target and the background each have a mean, and may have a Frequent Directions sketch B of how they vary round it.
A sample's residual from a class is its difference from the mean, times (BᵀB/λ + I)^-½, which discounts the ways in
which that class is known to vary. A metric, learned online from those residuals, may measure both.
The paper keeps only the sketch's first row, as the centre; that is all but the mean, and adds nothing to it.
"""

import math
from typing import Annotated

import numpy as np

from sketchtrack.features.cells import CHANNELS
from sketchtrack.features.pooling import BLOCKS
from sketchtrack.kernels.lanes import lesser, load, splat, store, total
from sketchtrack.kernels.linking import routine
from sketchtrack.kernels.records import Floats2, Record, array_at, shaped

DIMS = BLOCKS * CHANNELS
TARGET, BACKGROUND = 0, 1
MOST_AXES = 16  # the strongest of a longer sketch
QUEUE = 64
FORGETTING = 0.005  # a sample
_DISTRACTORS = 4
_GOLDEN = (math.sqrt(5) - 1) / 2


class Identity(Record):
    is_taught: bool  # there are sketches or a metric, which want the samples
    random_centres: bool  # a class is one sample drawn at random, and not a mean
    metric: int  # the address of a float32 matrix, or 0 for the Euclidean metric
    axis_count: int
    queued: int
    distractor_count: int
    draw: float
    counts: Annotated[np.ndarray, float, 2]
    kinds: Annotated[np.ndarray, int, QUEUE]
    means: Annotated[np.ndarray, np.float32, 2, BLOCKS, CHANNELS]
    # Rows A such that (BᵀB/λ + I)^-½ = I − AᵀA.
    axes: Annotated[np.ndarray, np.float32, 2, MOST_AXES, BLOCKS, CHANNELS]
    distractors: Annotated[np.ndarray, np.float32, _DISTRACTORS, BLOCKS, CHANNELS]  # the latest look-alikes
    queue: Annotated[np.ndarray, np.float32, QUEUE, BLOCKS, CHANNELS]  # samples that wait for the sketches


@routine
def next_draw(identity: Identity) -> float:
    """A number in 0..1. The golden ratio spreads a few draws more evenly than chance does."""
    identity.draw = (identity.draw + _GOLDEN) % 1
    return identity.draw


@routine
def distance(identity: Identity, kind: int, sample: Floats2, centre: Floats2, residual: Floats2) -> float:
    """The squared length of a sample's `residual` from a centre, which varies as that kind does."""
    axes = identity.axes[kind]
    for block in range(BLOCKS):
        store(residual, (block,), load(sample, (block,)) - load(centre, (block,)))
    for axis in range(identity.axis_count):
        summed = splat(0)
        for block in range(BLOCKS):
            summed = summed + load(residual, (block,)) * load(axes, (axis, block))
        along = total(summed)
        for block in range(BLOCKS):
            store(residual, (block,), load(residual, (block,)) - load(axes, (axis, block)) * along)
    summed = splat(0)
    if identity.metric:
        metric = shaped(array_at(identity.metric, DIMS * DIMS, np.float32), (DIMS, BLOCKS, CHANNELS))
        for row in range(DIMS):
            line = splat(0)
            for block in range(BLOCKS):
                line = line + load(metric, (row, block)) * load(residual, (block,))
            summed = summed + line * residual[row // CHANNELS, row % CHANNELS]
    else:
        for block in range(BLOCKS):
            summed = summed + load(residual, (block,)) * load(residual, (block,))
    return total(summed)


@routine
def nearest_distractor(identity: Identity, sample: Floats2, residual: Floats2) -> float:
    """Its distance, or infinity if there is none."""
    least = math.inf
    for index in range(lesser(identity.distractor_count, _DISTRACTORS)):
        least = lesser(least, distance(identity, TARGET, sample, identity.distractors[index], residual))
    return least


@routine
def learn_sample(identity: Identity, kind: int, sample: Floats2) -> None:
    count = identity.counts[kind] = identity.counts[kind] * (1 - FORGETTING) + 1
    rate = 1.0 * (next_draw(identity) * count < 1) if identity.random_centres else 1 / count
    slot, means = lesser(identity.queued, QUEUE - 1), identity.means
    identity.kinds[slot], identity.queued = kind, (slot + 1) * identity.is_taught
    for block in range(BLOCKS):
        store(means, (kind, block), load(means, (kind, block)) * (1 - rate) + load(sample, (block,)) * rate)
        store(identity.queue, (slot, block), load(sample, (block,)))


@routine
def learn_distractor(identity: Identity, sample: Floats2) -> None:
    learn_sample(identity, BACKGROUND, sample)
    for block in range(BLOCKS):
        store(identity.distractors, (identity.distractor_count % _DISTRACTORS, block), load(sample, (block,)))
    identity.distractor_count += 1
