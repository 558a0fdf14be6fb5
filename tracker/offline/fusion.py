"""One track from a forward and a backward pass. Each is judged by its confidence and by its miss at the far end."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sketchtrack.box import Box, overlap
from sketchtrack.offline.passes import ANGLE, CONFIDENCE, LOST
from sketchtrack.offline.slips import LEAP, leap_sizes
from sketchtrack.protocols import DOUBT, Estimate


@dataclass(frozen=True)
class FusionSettings:
    steady_drift: float = 0.05  # a frame's share of a pass's drift is this, plus its doubt
    arrival: tuple[float, float] = (0.05, 0.2)  # over these overlaps with the far keyframe, a miss counts as drift
    spread: float = 0.7  # the share of such a miss that is taken out; the rest is the keyframe's own roughness
    good_arrival: float = 0.7
    near_miss: tuple[int, float] = (10, 0.6)  # an overlap with it within so many frames counts for this share
    # The log-odds that a pass is on target: by its own, by its arrival, by that for each share of drift, by age.
    merit: tuple[float, ...] = (0.85, 4.4, 4.2, -1.1, -1.7)
    blended: float = 0.25  # the overlap past which the passes are averaged, and under which one is chosen
    sharpness: tuple[float, float] = (0.7, 100.0)  # of the weights in each case
    least_merit: float = 0.0  # where neither pass has it, the nearest good frames are joined by a line
    agreed: float = 0.4  # unless they overlap so much, or the one that is chosen is not in doubt
    # A forward pass that overlaps its far keyframe by less than this was corrected there. It stands until it
    # slipped, unless the backward pass reaches its own, and is never lost.
    corrected: float = 0.5
    # Up to the first overlap of the passes, the forward one had not slipped. Up to the second, it may not have.
    met: tuple[float, float] = (0.5, 0.3)
    slip: tuple[float, float] = (0.002, 0.3)  # its chance on any frame, and on a leap
    noticed: float = 25.0  # frames, within which people correct a slip
    most_lost: float = 0.3  # the share of a stretch that stands
    gone_below: float = 0.3
    # The confidence's log-odds: by the passes' overlap, the better merit, nearness to mid-span, and change of size.
    confidence: tuple[float, ...] = (2.1, 0.75, -1.1, -2.6, 1.3)
    most_in_conflict: float = 0.4  # where the passes part, and neither reaches its far keyframe
    lost_below: float = 0.2


class _Pass(NamedTuple):
    states: np.ndarray  # centre x, centre y, log width and log height
    merit: np.ndarray
    arrival: float  # the overlap with the far keyframe


def fuse(forward: np.ndarray, backward: np.ndarray, settings: FusionSettings | None = None) -> np.ndarray:
    """Both have a row for each frame from one keyframe to the next, in the order of time, and so has the result."""
    settings = settings or FusionSettings()
    ahead = _corrected(forward, backward[-1], settings)
    behind = _corrected(backward[::-1], forward[0], settings)
    behind = behind._replace(states=behind.states[::-1], merit=behind.merit[::-1])
    agreement = overlap(_boxes(ahead.states), _boxes(behind.states))
    sharpness = np.where(agreement > settings.blended, *settings.sharpness)
    share = _logistic(sharpness * _smoothed(ahead.merit - behind.merit, 3))
    share[0], share[-1] = 1, 0
    states = behind.states + share[:, None] * (ahead.states - behind.states)
    kept = _before_slip(forward, backward, ahead.arrival, behind.arrival, settings)
    share[:kept], states[:kept] = 1, _states(forward[:kept])

    merit, times = np.maximum(ahead.merit, behind.merit), np.linspace(0, 1, len(states))
    good = (merit > settings.least_merit) | (agreement > settings.agreed) | (times == 0) | (times == 1)
    good |= np.where(share > 0.5, forward[:, CONFIDENCE], backward[:, CONFIDENCE]) >= DOUBT
    good[:kept] = True
    states = np.transpose([np.interp(times, times[good], column[good]) for column in states.T])
    states[kept:, 2:] = np.transpose([_smoothed(column, 1) for column in states[:, 2:].T])[kept:]

    resized = np.abs(states[:, 2:] - states[0, 2:] - times[:, None] * (states[-1, 2:] - states[0, 2:])).sum(1)
    cues = np.c_[agreement, merit, 4 * times * (1 - times), resized, np.ones(len(times))]
    rows = np.empty_like(forward)
    rows[:, :4], rows[:, CONFIDENCE] = _boxes(states), _logistic(cues @ settings.confidence)
    if max(ahead.arrival, behind.arrival) < settings.arrival[1]:
        apart = agreement < settings.blended
        rows[apart, CONFIDENCE] = np.minimum(rows[apart, CONFIDENCE], settings.most_in_conflict)
    # Two passes that both lost the target can agree by coasting alike.
    both_lost = (forward[:, LOST] * backward[:, LOST] > 0) & (times > 0) & (times < 1)
    rows[both_lost, CONFIDENCE] = np.minimum(rows[both_lost, CONFIDENCE], settings.most_in_conflict)
    rows[:, LOST] = (rows[:, CONFIDENCE] < settings.lost_below) | (both_lost & ~good)
    # The backward pass counts its turn from the far keyframe.
    rows[:, ANGLE] = share * forward[:, ANGLE] + (1 - share) * (backward[:, ANGLE] - backward[0, ANGLE])
    return rows


def estimates_of(rows: np.ndarray, start: int, stop: int) -> dict[int, Estimate]:
    """For the frames between two, from rows that begin on the first. Velocities are in pixels a frame."""
    velocities = np.gradient(rows[:, :2] + rows[:, 2:4] / 2, axis=0).tolist()
    return {
        number: Estimate(Box(*row[:4]), row[CONFIDENCE], bool(row[LOST]), (velocity[0], velocity[1]), row[ANGLE])
        for number, row, velocity in zip(range(start + 1, stop), rows[1:].tolist(), velocities[1:], strict=False)
    }


def _before_slip(
    forward: np.ndarray, backward: np.ndarray, arrival: float, back_arrival: float, settings: FusionSettings
) -> int:
    """How many rows of a forward pass that has been corrected are more likely right than not."""
    is_proven = back_arrival >= settings.corrected and not backward[:, LOST].any()
    if arrival >= settings.corrected or is_proven:
        return 0
    overlaps = overlap(forward[1:-1, :4], backward[1:-1, :4])
    met, touched = (int(np.flatnonzero(overlaps > least).max(initial=-1)) + 1 for least in settings.met)
    falls, leaps = np.maximum(-np.diff(forward[:, CONFIDENCE], prepend=1), 0), leap_sizes(forward[:, :4]) > LEAP
    chances = (settings.slip[0] + settings.slip[1] * leaps + falls) * np.exp(
        np.arange(-len(forward), 0) / settings.noticed
    )
    likely = int(np.searchsorted(np.cumsum(chances), chances.sum() / 2)) - 1
    # A box that is flagged lost with a fair confidence is still following something, and that may be the target.
    is_gone = forward[:, LOST] * (forward[:, CONFIDENCE] < settings.gone_below)
    held = int(np.argmax(np.cumsum(settings.most_lost - is_gone))) + 1  # after which it is too often gone
    return min(max(min(likely, touched) if met else likely, met), held)


def _corrected(rows: np.ndarray, keyframe: np.ndarray, settings: FusionSettings) -> _Pass:
    """A pass that ends near its far keyframe has drifted, and most where it was least sure."""
    states, arrival = _states(rows), float(overlap(rows[-1, :4], keyframe[:4]))
    drift = np.cumsum(np.r_[0, settings.steady_drift + 1 - rows[1:, CONFIDENCE]])
    drift /= drift[-1]
    miss = (_states(keyframe[None])[0] - states[-1]) * np.interp(arrival, settings.arrival, (0, settings.spread))
    states[:, :2] += drift[:, None] * miss[:2] * rows[:, 2:4] / rows[-1, 2:4]
    states[:, 2:] += drift[:, None] * miss[2:]

    # People correct a track where it has just gone wrong, and until then it was right.
    frames, share = settings.near_miss
    near = share * overlap(rows[-min(frames, len(rows) // 3 + 1) :, :4], keyframe[:4]).max()
    sure, merited = rows[:, CONFIDENCE].clip(0.02, 0.98), min(max(arrival, near), settings.good_arrival)
    own, by_arrival, by_drift, by_age, bias = settings.merit
    merit = own * np.log(sure / (1 - sure)) + merited * (by_arrival + by_drift * drift) + bias
    return _Pass(states, merit + by_age * np.linspace(0, 1, len(rows)), arrival)


def _states(rows: np.ndarray) -> np.ndarray:
    return np.c_[rows[:, :2] + rows[:, 2:4] / 2, np.log(rows[:, 2:4])]


def _boxes(states: np.ndarray) -> np.ndarray:
    sides = np.exp(states[:, 2:])
    return np.c_[states[:, :2] - sides / 2, sides]


def _smoothed(values: np.ndarray, reach: int) -> np.ndarray:
    weights = np.hanning(2 * reach + 3)[1:-1]
    return np.convolve(np.pad(values, reach, "edge"), weights / weights.sum(), "valid")


def _logistic(log_odds: np.ndarray) -> np.ndarray:
    return (1 + np.tanh(log_odds / 2)) / 2
