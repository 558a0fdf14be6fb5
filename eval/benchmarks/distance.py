"""How well distances are measured: drawn walks of known length, compressed, tracked, and measured as `analyse` does."""

import tempfile
from collections.abc import Iterator
from contextlib import closing
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sketchtrack import create_multi
from sketchtrack.box import Box
from sketchtrack.sequences.measurements import measure
from sketchtrack.sequences.opening import open_source
from sketchtrack.sequences.sources.video_writer import VideoWriter
from sketchtrack.sequences.synthetic.walks import PATHS, walk_clip
from sketchtrack.sequences.tracks.rows import TrackRow, Tracks
from sketchtrack.sequences.tracks.stored import StoredTracks

_STEPS = (0.25, 1.0, 3.0, 6.0)  # pixels a frame
_SIDES = (14, 32, 64)
_RATES = (10, 30, 120, 25, 60)  # taken in turn, as are the noise levels
_NOISES = (0, 4, 10, 7)
_LEAST_FRAMES = 200
_LEAST_SIDES_WALKED = 3  # or the tracker's error at the two ends alone is 2% of the walk


class Walk(NamedTuple):
    """The arguments of `walk_clip`, and a frame rate."""

    path: str
    step: float
    side: float
    frames: int
    noise: float
    seed: int
    fps: float


class WalkScore(NamedTuple):
    """Lengths as shares of the true walk's, over the steps that were measured."""

    raw: float
    measured: float
    raw_at_rest: float
    measured_at_rest: float
    left_out: float  # the share of the walker's time that lies in gaps


def walks() -> Iterator[Walk]:
    """Every path at every speed and size."""
    for index, (path, step, side) in enumerate(product(PATHS, _STEPS, _SIDES)):
        mean_step = step / 2 if path == "darts" else step  # it peaks at four times its mean
        frames = max(_LEAST_FRAMES, round(_LEAST_SIDES_WALKED * side / mean_step))
        yield Walk(path, mean_step, side, frames, _NOISES[index % len(_NOISES)], index, _RATES[index % len(_RATES)])


def track_walk(walk: Walk, tracker: str = "default") -> tuple[Tracks, np.ndarray]:
    """The walker's and the resting target's rows, from an H.264 copy of the clip, and how far it had truly walked."""
    clip, walked = walk_clip(walk.path, walk.step, walk.side, walk.frames, walk.noise, walk.seed)
    multi, rows = create_multi(tracker), []
    with tempfile.TemporaryDirectory() as folder:
        video = Path(folder, "walk.mp4")
        with closing(VideoWriter(video, clip.width, clip.height, walk.fps)) as writer:
            for frame in clip.frames():
                writer.write(frame.image)
        with open_source(video) as opened:
            for number, time, image in opened.frames():
                rows += [TrackRow.estimated(number, time, *item) for item in multi.update(image).items()]
                for box in map(Box._make, clip.truth[0].tolist() if number == 0 else ()):
                    rows.append(TrackRow.given(0, time, multi.add(image, box), box))
    return Tracks.of(rows), walked


def score_walk(rows: Tracks, walked: np.ndarray) -> WalkScore:
    """Score what `track_walk` gave."""
    walker, rester = measure(StoredTracks(Path("walk"), rows, None)).values()
    true_length = np.diff(walked[walker.frame])[~walker.starts_span[1:]].sum()
    raw = [
        np.hypot(*np.diff(own.centre, axis=0).T)[~own.lost[1:] & ~own.lost[:-1]].sum() for _, own in rows.by_target()
    ]
    shares = np.array([raw[0], walker.distance, raw[1], rester.distance]) / true_length
    return WalkScore._make([*shares.tolist(), walker.time_left_out / (walker.duration + walker.time_left_out)])
