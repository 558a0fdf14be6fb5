"""The steps of a particle filter that do not depend on the state."""

import numpy as np


def normalised(log_weights: np.ndarray) -> np.ndarray:
    """Weights that sum to 1."""
    weights = np.exp(log_weights - log_weights.max(), dtype=float)
    return weights / weights.sum()


def resample(weights: np.ndarray, offset: float) -> np.ndarray:
    """Systematic resampling: the particles at (offset + i) / n along the weights' running sum; offset is in 0..1."""
    count = len(weights)
    return np.searchsorted(weights.cumsum() * count, offset + np.arange(count), "right").clip(max=count - 1)
