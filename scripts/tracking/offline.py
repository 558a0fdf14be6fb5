"""`track --offline`: filling a recording's tracks between keyframes, from both ends."""

from collections import defaultdict
from collections.abc import Callable, Iterable

import numpy as np

import sketchtrack
from sketchtrack.box import Box
from sketchtrack.sequences.sources.source import FrameImages, Recording
from sketchtrack.sequences.tracks.rows import StartingBox, TrackRow, Tracks
from sketchtrack.sequences.tracks.sidecar import TrackInfo


def keyframes_of(starts: Iterable[StartingBox], length: int) -> dict[int, dict[int, Box | None]]:
    """Starting boxes as `annotate` takes them. A target is absent from the frame after its `last` to its next box."""
    keyframes: dict[int, dict[int, Box | None]] = defaultdict(dict)
    leaves: dict[int, int] = {}
    for start in sorted(start for start in starts if start.frame < length):
        if leaves.get(start.id, length) <= start.frame:
            keyframes[start.id][leaves.pop(start.id)] = None
        keyframes[start.id][start.frame] = start.box
        if start.last is not None:
            leaves[start.id] = start.last + 1
    for target, frame in leaves.items():
        if frame < length:
            keyframes[target][frame] = None
    return dict(keyframes)


def fill_tracks(
    source: Recording, info: TrackInfo, stop: int | None, threads: int | None, progress: Callable[[int, int], None]
) -> Tracks:
    """Every target's rows from its first starting box up to frame `stop`, or the end. Damaged frames have none."""
    images = FrameImages(source, stop)
    keyframes = keyframes_of(info.starts, len(images))
    filled = sketchtrack.annotate(images, keyframes, info.seed, info.tracker, threads, progress, **info.options)
    tracks = Tracks.of(
        TrackRow.estimated(frame, 0, target, estimate)._replace(keyframe=frame in keyframes[target])
        for target, estimates in filled.items()
        for frame, estimate in estimates.items()
    )
    numbers, places = np.unique(tracks.frame, return_inverse=True)
    times = np.array([images.time(number) for number in numbers.tolist()])
    tracks.time[:] = times[places]
    tracks.change[:] = np.array([images.change(number) for number in numbers.tolist()])[places]
    # The tracker counted in frames.
    steps = np.gradient(times, numbers) if len(numbers) > 1 else np.ones(len(numbers))
    tracks.velocity[:] /= np.where(steps > 0, steps, 1 / source.fps)[places, None]
    return tracks[~np.isnan(tracks.time)]
