"""The error of a tracker's velocity and angle, on drawn clips of which some frames are dropped at random."""

from collections.abc import Callable
from itertools import product

import numpy as np

from sketchtrack.eval.report.printout import Printout
from sketchtrack.eval.running.runner import Progress, counted
from sketchtrack.eval.trackers.spec import TrackerSpec, check_ours, multi_tracker
from sketchtrack.sequences.sources.source import DEFAULT_FPS
from sketchtrack.sequences.synthetic.artwork import ladybird
from sketchtrack.sequences.synthetic.clips import SHELLS, Actor, Clip, new_ground, pose_table

Course = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray, np.ndarray]]  # from seconds to x, y and degrees

COURSES: dict[str, Course] = {
    "straight": lambda t: (60 + 90 * t, 80 + 45 * t, 0 * t),
    "straight, spinning": lambda t: (420 - 80 * t, 90 + 40 * t, 45 * t),
    "circle, facing its way": lambda t: (240 + 110 * np.cos(t), 180 - 110 * np.sin(t), -np.degrees(t)),
    "weaving, rocking": lambda t: (60 + 90 * t, 180 + 40 * np.sin(1.5 * t), 25 * np.sin(2 * t)),
}
_SIZE, _SIDE, _NOISE = (480, 360), 48, 3
_FRAMES, _SETTLING = 120, 15  # the first are not scored: no tracker knows a velocity at once
_INSTANT = 1e-4  # seconds, over which the true velocity is taken


def motion_errors(spec: TrackerSpec, course: Course, dropped: float, seed: int) -> np.ndarray:
    """(frames, 2): the velocity's error as a share of the true speed, and the angle's in degrees."""
    rng, times = np.random.default_rng(seed), np.arange(_FRAMES) / DEFAULT_FPS
    x, y, degrees = course(times)
    beetle = Actor(ladybird(rng, SHELLS[seed % len(SHELLS)]), pose_table(x, y, _SIDE, degrees))
    clip = Clip("motion", new_ground(rng, *_SIZE), [beetle], noise=_NOISE, seed=seed)
    velocities = (np.subtract(course(times + _INSTANT), course(times - _INSTANT)) / (2 * _INSTANT))[:2].T
    kept = np.sort(rng.permutation(np.arange(1, _FRAMES))[round(dropped * _FRAMES) :])

    tracker, errors = multi_tracker(spec, seed), []
    for frame in filter(None, map(clip.frame, [0, *kept.tolist()])):
        estimates = tracker.update(frame.image, time=frame.time)
        if frame.number == 0:
            target = tracker.add(frame.image, clip.truth[0, 0])
        elif frame.number >= _SETTLING:
            estimate, true = estimates[target], velocities[frame.number]
            missed = np.linalg.norm(estimate.velocity - true) / np.linalg.norm(true)
            errors.append((missed, abs(estimate.angle - degrees[frame.number])))
    return np.array(errors)


def compare_motion(specs: list[TrackerSpec], dropped: float, seeds: int, progress: Progress) -> Printout:
    errors: dict[str, dict[str, np.ndarray]] = {spec.label: {} for spec in specs}
    for spec in specs:
        check_ours(spec, 0)
    for spec, name in counted(list(product(specs, COURSES)), "Tracking", progress):
        runs = [motion_errors(spec, COURSES[name], dropped, seed) for seed in range(seeds)]
        errors[spec.label][name] = np.concatenate(runs)
    rows = []
    for label, own in errors.items():
        for name, found in [*own.items(), ("all", np.concatenate(list(own.values())))]:
            means, highs = found.mean(0), np.percentile(found, 95, axis=0)
            rows.append([label, name, f"{means[0]:.1%}", f"{highs[0]:.1%}", f"{means[1]:.1f}", f"{highs[1]:.1f}"])
    heads = ["tracker", "course", "velocity: mean", "95th percentile", "degrees: mean", "95th percentile"]
    return Printout(f"Errors with {dropped:.0%} of the frames dropped", heads, rows)
