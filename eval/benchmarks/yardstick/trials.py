"""A run of the engine over frames whose truth is known."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sketchtrack.engine.archive import read_targets
from sketchtrack.engine.engine import Engine
from sketchtrack.engine.settings import Settings
from sketchtrack.protocols import Estimate

_BORDER = 2  # pixels


class Shot(NamedTuple):
    """One frame of a trial."""

    image: np.ndarray
    truth: np.ndarray  # (identities, 4)
    hidden: bool = False  # whether its first identity is behind something drawn
    detections: np.ndarray | None = None
    reloaded: bool = False  # whether the targets are saved and loaded before it


@dataclass(frozen=True)
class Exercise:
    shots: Callable[[], Iterable[Shot]]
    spans: dict[int, tuple[int, int]]  # for each identity that is boxed, the shots on which it is given and dropped
    jitter: float = 0.0  # of the given boxes, as a share of their sides
    fast: bool = False
    staged: bool = False  # whether anything is drawn in


def crowd_spans(
    truth: np.ndarray, in_full_view: np.ndarray, size: tuple[int, int], identities: Iterable[int]
) -> dict[int, tuple[int, int]]:
    """Each is given once in full view and clear of the border, if it ever is, and dropped after its last frame."""
    spans = {}
    for identity in identities:
        own = truth[:, identity]
        there = np.flatnonzero(np.isfinite(own[:, 0]))
        inside = (own[:, :2] > _BORDER).all(1) & (own[:, :2] + own[:, 2:] < np.subtract(size, _BORDER + 1)).all(1)
        clear = np.flatnonzero(inside & in_full_view[:, identity])
        if len(there):
            spans[identity] = int((clear if len(clear) else there)[0]), int(there[-1])
    return spans


def play(
    trial: Exercise, settings: Settings, weights: dict, seed: int = 0
) -> Iterator[tuple[Engine, Shot, dict[int, Estimate], dict[int, int]]]:
    """After each update: the engine, the shot, the estimates, and the identity of each target that was given."""
    engine, identities, random = Engine(settings, seed, 1, weights), dict[int, int](), np.random.default_rng(seed)
    for number, shot in enumerate(trial.shots()):
        if shot.reloaded:
            with tempfile.TemporaryDirectory() as folder:
                engine.save(file := Path(folder, "targets.npz"))
                engine = Engine.restored(read_targets(file), 1, weights)
        if engine.targets or shot.detections is not None:
            yield engine, shot, engine.update(shot.image, detections=shot.detections), identities
        for identity, (first, _) in trial.spans.items():
            if first == number:
                box = shot.truth[identity]
                move, growth = random.normal(0, trial.jitter, (2, 2)) * box[2:]
                identities[engine.add(shot.image, np.r_[box[:2] + move - growth / 2, box[2:] + growth])] = identity
        for target in [target for target, identity in identities.items() if trial.spans[identity][1] == number]:
            engine.remove(target)
            del identities[target]
