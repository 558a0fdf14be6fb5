"""The steps of a particle filter that do not depend on the state."""

import numpy as np

from sketchtrack.compiled import kernel


def normalised(log_weights: np.ndarray) -> np.ndarray:
    """Weights that sum to 1."""
    weights = np.exp(log_weights - log_weights.max(), dtype=float)
    return weights / weights.sum()


@kernel
def resample(weights: np.ndarray, offset: float) -> np.ndarray:
    """Systematic resampling: the particles at (offset + i) / n along the weights' running sum; offset is in 0..1."""
    count = len(weights)
    chosen = np.empty(count, np.int64)
    source, reached = 0, weights[0]
    for i in range(count):
        while reached * count <= offset + i and source < count - 1:
            source += 1
            reached += weights[source]
        chosen[i] = source
    return chosen
