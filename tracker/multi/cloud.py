"""One target's particles: centre x, centre y, width, height, and velocity."""

import math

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
_HIDDEN = 0.4
_VSHARE = 0.3
_STEADY = 0.08
_COAST = 0.3


class Cloud:
    def __init__(self, state: np.ndarray, count: int, spread: float = 1.0) -> None:
        self.state = np.append(state[:4], (0.0, 0.0))
        self.particles = np.tile(self.state, (count, 1))
        self.course = np.zeros(2)  # the velocity over a longer time, to coast on while the target is hidden
        self._surprise = np.full(2, (spread * _START) ** 2)  # mean squared error of the predictions, in units of √(wh)
        self._steps = 0.0

    def move_with(self, camera: np.ndarray) -> None:
        for rows in (self.particles, self.state[None]):
            rows[:, :2] = rows[:, :2] @ camera[:, :2].T + camera[:, 2]
            rows[:, 2:4] *= math.hypot(*camera[:, 0])

    def predict(self, rng: np.random.Generator, sure: float, slope: float) -> None:
        calm = _HIDDEN + (1 - _HIDDEN) * sure
        size = calm * math.sqrt(self.state[2] * self.state[3])
        across, down = (size * math.sqrt(_AGILE**2 * error + _LEAST**2) for error in self._surprise.tolist())
        noise = rng.standard_normal((len(self.particles), 4)) * (across, down, _SCALE * sure, _ASPECT * sure)
        noise[::5, :2] *= _WILD
        gain = max(_GAIN * calm, 1 / (self._steps + 1.5))
        scatter(self.particles, noise, gain, self.course, _COAST * (1 - sure), slope)
        self.state[:2] += self.state[4:]

    def reach(self) -> tuple[float, float]:
        """How many of its own widths and heights a window needs to hold nearly all particles."""
        across, down = (np.abs(self.particles[:, :2] - self.state[:2]).max(0) / self.state[2:4]).tolist()
        return min(max(1.3 + 1.6 * across, 2.2), 4), min(max(1.2 + 1.6 * down, 1.6), 4)

    def weigh(self, log_weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        weights = normalised(log_weights)
        self._predicted, self.state = self.state, heaviest_cluster(self.particles, weights)
        self.particles = self.particles[resample(weights, rng.random())]
        self.particles[:, 2:] += _VSHARE * (self.state[2:] - self.particles[:, 2:])
        return weights

    def adapt(self, sure: float) -> None:
        self._steps += sure
        error = np.minimum((self.state[:2] - self._predicted[:2]) ** 2 / (self.state[2] * self.state[3]), 0.1)
        self._surprise += sure * max(_AGRATE, 1 / (self._steps + 2)) * (error - self._surprise)
        self.course += sure * sure * max(_STEADY, 2 / (self._steps + 2)) * (self.state[4:] - self.course)
        self.course *= 1 - _DRAG * (1 - sure)


_DRAG = 0.02


@kernel
def scatter(
    particles: np.ndarray, noise: np.ndarray, gain: float, course: np.ndarray, pull: float, slope: float
) -> None:
    """Move each particle by its velocity and its noise. The velocity takes up part of that noise."""
    for i in range(len(particles)):
        for axis in range(2):
            particles[i, 4 + axis] += pull * (course[axis] - particles[i, 4 + axis])
            particles[i, axis] += particles[i, 4 + axis] + noise[i, axis]
            particles[i, 4 + axis] += gain * noise[i, axis]
        grow = 1 + noise[i, 2] + min(max(slope * particles[i, 5] / particles[i, 3], -0.05), 0.05)
        particles[i, 2] *= grow + noise[i, 3]
        particles[i, 3] *= grow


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
