"""One target's particles: centre x, centre y, width, height, and velocity in pixels a frame."""

import math

import numpy as np

from sketchtrack.compiled import kernel
from sketchtrack.multi.particles import resample

# Errors and noise of position are in units of √(wh). Rates are shares a frame.
_FIRST_ERROR = 0.1  # assumed of the predictions until some have been checked
_ERROR_RATE = 0.05
_MOST_SURPRISE = 0.1  # caps a squared error, so that one slip does not scatter the cloud
_MARGIN = 1.2  # noise over the usual error
_LEAST_NOISE = 0.015
_HIDDEN_NOISE = 0.4  # the share of the noise that a hidden target keeps
_WILD = 3.0  # every fifth particle jumps this many times as far, for sudden turns
_SCALE_NOISE = 0.02
_ASPECT_NOISE = 0.008
_VELOCITY_GAIN = 0.15
_CONSENSUS = 0.3  # how far resampling pulls size and velocity towards the estimate
_COURSE_RATE = 0.08
_COAST = 0.3  # how fast a hidden target's velocity turns to its course
_DRAG = 0.015  # and how fast that course dies away
_SMALLEST_SIDE = 2.0
_LEAST_REACH, _MOST_REACH = (2.2, 1.6), 4.0


def carry(states: np.ndarray, camera: np.ndarray) -> None:
    """Move states (n, 4 or more), in place, by the camera's similarity (2, 3).

    Sizes stay: to a camera that travels behind its target, the background grows and the target does not.
    """
    states[:, :2] = states[:, :2] @ camera[:, :2].T + camera[:, 2]


class Cloud:
    """The noise follows how far the target has strayed from the predictions, so no frame rate need be known."""

    def __init__(self, state: np.ndarray, count: int, frame_size: tuple[int, int]) -> None:
        self.state = np.append(state[:4], (0.0, 0.0))
        self.particles = np.tile(self.state, (count, 1))
        self.course = 0.0, 0.0  # the velocity over a longer time, to coast on while the target is hidden
        self.reach = _LEAST_REACH  # the size of a window that holds nearly all particles, in widths and heights
        self._predicted = self.state.tolist()[:2]
        self._surprise = _FIRST_ERROR**2, _FIRST_ERROR**2  # mean squared error of the predictions, in units of √(wh)
        self._steps = 0.0
        sides = state[2:4].tolist()
        self._limits = (
            float(frame_size[0]),
            float(frame_size[1]),
            min(_SMALLEST_SIDE, *sides),
            max(2.0 * max(frame_size), *sides),
        )

    def move_with(self, camera: np.ndarray) -> None:
        carry(self.particles, camera)
        carry(self.state[None], camera)

    def predict(self, rng: np.random.Generator, sure: float, slope: float) -> None:
        """Step on. A target that we are not `sure` of keeps its course. Height gains `slope` for each pixel down."""
        x, y, w, h, speed_x, speed_y = self.state.tolist()
        calm = _HIDDEN_NOISE + (1 - _HIDDEN_NOISE) * sure
        across, down = (calm * math.sqrt(w * h * (_MARGIN**2 * error + _LEAST_NOISE**2)) for error in self._surprise)
        noise = rng.standard_normal((len(self.particles), 4))
        gain = max(_VELOCITY_GAIN * calm, 1 / (self._steps + 1.5))
        plain = sure**3  # a partly hidden target says little about its size
        deviations = across, down, _SCALE_NOISE * plain, _ASPECT_NOISE * plain
        scatter(self.particles, noise, deviations, gain, self.course, _COAST * (1 - sure), slope, self._limits)
        self._predicted = self.state[0], self.state[1] = [x + speed_x, y + speed_y]
        self.reach = (
            min(max(1.3 + 3.5 * _WILD * across / w, _LEAST_REACH[0]), _MOST_REACH),
            min(max(1.2 + 3.5 * _WILD * down / h, _LEAST_REACH[1]), _MOST_REACH),
        )

    def weigh(self, weights: np.ndarray, rng: np.random.Generator) -> None:
        self.state = heaviest_cluster(self.particles, weights)
        self.particles = survivors(self.particles, resample(weights, rng.random()), self.state)

    def adapt(self, sure: float) -> None:
        """Learn from the last step how the target moves."""
        x, y, w, h, *velocity = self.state.tolist()
        self._steps += sure
        rate, (across, down) = sure * max(_ERROR_RATE, 1 / (self._steps + 2)), self._surprise
        off_x = min((x - self._predicted[0]) ** 2 / (w * h), _MOST_SURPRISE)
        off_y = min((y - self._predicted[1]) ** 2 / (w * h), _MOST_SURPRISE)
        self._surprise = across + rate * (off_x - across), down + rate * (off_y - down)
        rate, kept = sure * sure * max(_COURSE_RATE, 2 / (self._steps + 2)), 1 - _DRAG * (1 - sure)
        across, down = self.course
        self.course = kept * (across + rate * (velocity[0] - across)), kept * (down + rate * (velocity[1] - down))


@kernel
def scatter(
    particles: np.ndarray,
    noise: np.ndarray,
    deviations: tuple[float, ...],
    gain: float,
    course: tuple[float, ...],
    pull: float,
    slope: float,
    limits: tuple[float, ...],
) -> None:
    """Move each particle by its velocity and its noise, of which the velocity takes up `gain`.

    Deviations are of x, y, scale and aspect. Limits are the frame's width and height and the least and greatest side.
    """
    for i in range(len(particles)):
        for axis in range(2):
            jump = noise[i, axis] * deviations[axis] * (_WILD if i % 5 == 4 else 1.0)
            velocity = particles[i, 4 + axis] + pull * (course[axis] - particles[i, 4 + axis])
            side = particles[i, 2 + axis]
            particles[i, axis] = min(max(particles[i, axis] + velocity + jump, -side), limits[axis] + side)
            particles[i, 4 + axis] = velocity + gain * jump
        grow = 1 + noise[i, 2] * deviations[2] + min(max(slope * particles[i, 5] / particles[i, 3], -0.05), 0.05)
        particles[i, 2] = min(max(particles[i, 2] * (grow + noise[i, 3] * deviations[3]), limits[2]), limits[3])
        particles[i, 3] = min(max(particles[i, 3] * grow, limits[2]), limits[3])


@kernel
def survivors(particles: np.ndarray, chosen: np.ndarray, state: np.ndarray) -> np.ndarray:
    """The chosen particles, their size and velocity pulled towards the state's: few cannot cover six dimensions."""
    out = np.empty((len(chosen), 6))
    for i in range(len(chosen)):
        for k in range(6):
            out[i, k] = particles[chosen[i], k] + (_CONSENSUS * (state[k] - particles[chosen[i], k]) if k > 1 else 0.0)
    return out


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
