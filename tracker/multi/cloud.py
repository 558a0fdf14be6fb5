"""One target's particles: centre x, centre y, width, height, and velocity."""

import numpy as np

from sketchtrack.compiled import kernel
from sketchtrack.multi.particles import normalised, resample

_START = 0.1
_LEAST = 0.015
_AGILE = 1.2
_AGRATE = 0.05
_GAIN = 0.15
_SCALE = 0.01
_ASPECT = 0.004
_WILD = 3.0
_HIDDEN = 0.3
_VSHARE = 0.3


class Cloud:
    def __init__(self, state: np.ndarray, count: int) -> None:
        self.particles = np.tile(np.append(state, (0, 0)), (count, 1))
        self.state = self.particles[0].copy()
        self._surprise = np.full(2, _START**2)  # mean squared error of the predictions, in units of √(wh)
        self._steps = 0

    def move_with(self, camera: np.ndarray) -> None:
        for rows in (self.particles, self.state[None]):
            rows[:, :2] = rows[:, :2] @ camera[:, :2].T + camera[:, 2]
            rows[:, 2:4] *= np.hypot(*camera[:, 0])

    def predict(self, rng: np.random.Generator, seen: float, slope: float) -> None:
        self._steps += 1
        calm = _HIDDEN + (1 - _HIDDEN) * seen
        step = calm * np.sqrt(self.state[2] * self.state[3]) * np.hypot(_AGILE * np.sqrt(self._surprise), _LEAST)
        noise = rng.standard_normal((len(self.particles), 4))
        noise[::5, :2] *= _WILD
        scatter(
            self.particles,
            noise * (*step, _SCALE * calm, _ASPECT * calm),
            max(_GAIN * calm, 1 / (self._steps + 0.5)),
            slope,
        )
        self.state[:2] += self.state[4:]

    def weigh(self, log_weights: np.ndarray, rng: np.random.Generator, seen: float) -> np.ndarray:
        weights = normalised(log_weights)
        state = heaviest_cluster(self.particles, weights)
        error = (state[:2] - self.state[:2]) ** 2 / (state[2] * state[3])
        self._surprise += seen * max(_AGRATE, 1 / (self._steps + 2)) * (np.minimum(error, 0.1) - self._surprise)
        self.state = state
        self.particles = self.particles[resample(weights, rng.random())]
        self.particles[:, 2:] += _VSHARE * (state[2:] - self.particles[:, 2:])
        return weights


@kernel
def scatter(particles: np.ndarray, noise: np.ndarray, gain: float, slope: float) -> None:
    """Move each particle by its velocity and its noise. The velocity takes up part of that noise."""
    for i in range(len(particles)):
        for axis in range(2):
            particles[i, axis] += particles[i, 4 + axis] + noise[i, axis]
            particles[i, 4 + axis] += gain * noise[i, axis]
        grow = noise[i, 2] + min(max(slope * particles[i, 5], -0.05), 0.05)
        particles[i, 2] *= np.exp(grow + noise[i, 3])
        particles[i, 3] *= np.exp(grow)


@kernel
def heaviest_cluster(particles: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted mean of the particles round a mode; the mean of all may lie between two objects."""
    mean = np.zeros(particles.shape[1])
    for spread in (1e6, 0.6, 0.4, 0.3):
        x, y, total = mean[0], mean[1], 0.0
        mean[:] = 0
        for i in range(len(particles)):
            gap = ((particles[i, 0] - x) / particles[i, 2]) ** 2 + ((particles[i, 1] - y) / particles[i, 3]) ** 2
            weight = weights[i] / (1 + gap / spread**2) ** 3
            total += weight
            for k in range(len(mean)):
                mean[k] += weight * particles[i, k]
        for k in range(len(mean)):
            mean[k] /= total
    return mean
