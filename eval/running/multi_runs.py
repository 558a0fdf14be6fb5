"""Running a tracker over a video of several identities, each of which is handed over once."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from sketchtrack.box import Box
from sketchtrack.eval.trackers.spec import TrackerSpec
from sketchtrack.independent import IndependentTrackers
from sketchtrack.presets import create_multi, multi_names
from sketchtrack.protocols import MultiTracker
from sketchtrack.sequences.datasets.sequence import Sequence
from sketchtrack.sequences.sources.source import Frame
from sketchtrack.sequences.tracks.track_file import TrackRow

_BORDER = 3  # pixels; a box nearer than this to the frame's edge may show only part of its target


@dataclass(frozen=True)
class MultiRun:
    """The estimates that have a true box, in order of frame and under their true identities."""

    scored: list[TrackRow]
    truth: np.ndarray  # (len(scored), 4)
    ms: float  # processor time a frame, in `update` and `add`


def multi_tracker(spec: TrackerSpec, seed: int) -> MultiTracker:
    """One of ours, a user's class that has `add`, or else one single-target tracker a target."""
    if spec.name in multi_names():
        return create_multi(str(spec.name), seed, **spec.options)
    if not spec.is_opencv:
        if isinstance(spec.name, str) and ":" not in spec.name:
            raise ValueError(
                f"unknown tracker {spec.name!r}; choose from {', '.join(multi_names())}, one of OpenCV's such as csrt, "
                "or give module:Class"
            )
        if hasattr(spec.user_class(), "add"):
            return spec.build(seed)
    spec.check(seed)
    return IndependentTrackers(spec.build, seed)


def hand_over_frame(target: Sequence, width: int, height: int) -> int | None:
    """The first frame on which the box is clear of the border, or else the first on which it shows at all."""
    corners, sizes = target.truth[:, :2], target.truth[:, 2:]
    shows = ((sizes >= 1) & (corners < (width, height)) & (corners + sizes > 0)).all(1)
    clear = shows & ((corners > _BORDER - 1) & (corners + sizes < (width - _BORDER, height - _BORDER))).all(1)
    rows = np.flatnonzero(clear if clear.any() else shows)
    return target.first_frame + int(rows[0]) if len(rows) else None


def run_multi(tracker: MultiTracker, frames: Iterable[Frame], targets: Mapping[int, Sequence]) -> MultiRun:
    """Give each identity's true box once, follow it, and remove it after its last frame."""
    starts: dict[int, int | None] | None = None
    live: dict[int, int] = {}
    scored, truth = [], []
    spent, count = 0.0, 0
    for number, seconds, image in frames:
        if starts is None:
            starts = {identity: hand_over_frame(target, *image.shape[1::-1]) for identity, target in targets.items()}
        due = {identity: targets[identity].box_on(number) for identity, start in starts.items() if _due(start, number)}
        given = {identity: box for identity, box in due.items() if box and _shows(box, image)}
        began = time.process_time()
        estimates = tracker.update(image)
        added = {identity: tracker.add(image, box) for identity, box in given.items()}
        spent, count = spent + time.process_time() - began, count + 1

        for identity, target in live.items():
            if box := targets[identity].box_on(number):
                scored.append(TrackRow.estimated(number, seconds, identity, estimates[target]))
                truth.append(box)
        for identity in given:
            del starts[identity]
        live |= added
        for identity in list(live):
            if number >= targets[identity].first_frame + len(targets[identity].truth) - 1:
                tracker.remove(live.pop(identity))
    return MultiRun(scored, np.array(truth).reshape(-1, 4), 1000 * spent / max(count, 1))


def _due(start: int | None, number: int) -> bool:
    """Later frames count too, in case the hand-over frame was damaged and skipped."""
    return start is not None and start <= number


def _shows(box: Box, image: np.ndarray) -> bool:
    return min(box.w, box.h) >= 1 and -box.w < box.x < image.shape[1] and -box.h < box.y < image.shape[0]


def dimmed(frame: Frame) -> Frame:
    """An 8-bit frame at about a fifth of its brightness, under light that swells, sweeps and jumps, with noise."""
    number, _, image = frame
    swell = (0.25 + 0.15 * np.sin(2 * np.pi * number / 50)) * (0.6 if number // 30 % 2 else 1)
    sweep = 1 + 0.5 * np.sin(2 * np.pi * (np.arange(image.shape[1]) / image.shape[1] - number / 80))
    gain = (swell * sweep).astype(np.float32).reshape(-1, *[1] * (image.ndim - 2))
    noise = np.random.default_rng(number).standard_normal(image.shape, np.float32)
    return frame._replace(image=(image * gain + 3 * noise).clip(0, 255).round().astype(np.uint8))
