"""Tighter boxes and outlines for finished tracks."""

import warnings
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from sketchtrack.box import Box
from sketchtrack.offline.reading import Frames
from sketchtrack.options import check_integer
from sketchtrack.protocols import Estimate
from sketchtrack.refining.merging import TrackColumns
from sketchtrack.refining.model import DEFAULT_MODEL, download_notice
from sketchtrack.refining.refinement import Refinement


def refine(
    frames: Frames,
    tracks: Mapping[int, Mapping[int, Estimate]],
    every: int = 10,
    model: str | Path = DEFAULT_MODEL,
    device: str = "cpu",
    keyframes: Mapping[int, Collection[int]] | None = None,
    progress: Callable[[int, int], object] | None = None,
) -> dict[int, dict[int, Estimate]]:
    """Tighten the boxes of finished tracks and outline their targets, with SAM 2. It needs the `sam` extra.

    Args:
        frames: Anything with a length that gives a frame for an index.
        tracks: `{id: {frame: Estimate}}`, as `annotate` and `discover` give. They are not changed.
        every: The model looks at frames 0, `every`, twice that, and so on.
        model: A SAM 2 model's name on Hugging Face, or its folder. A download is announced by a warning.
        device: As PyTorch names it.
        keyframes: By id, the frames whose boxes a person gave. By default those with a confidence of exactly 1.
        progress: Called with the looks done and their total. It may raise to stop the work.

    Returns:
        The same ids and frames. Keyframes keep their boxes, and so do rows where the model is unsure. Where it
        contradicts a track, that stretch is in doubt. Frames that it looked at have an `outline`, unless it was unsure.
    """
    if not (hasattr(frames, "__len__") and hasattr(frames, "__getitem__") and len(frames)):
        raise ValueError(f"frames need a length of at least 1 and indexing, as a list has, not {frames!r:.60}")
    if not isinstance(tracks, Mapping) or not all(isinstance(track, Mapping) for track in tracks.values()):
        raise ValueError(f"tracks are a dict {{id: {{frame: Estimate}}}}, not {tracks!r:.200}")
    columns = {
        target: _columns(target, track, len(frames), None if keyframes is None else keyframes.get(target, ()))
        for target, track in tracks.items()
        if track
    }
    refinement = Refinement(columns, every)
    if notice := download_notice(model):
        warnings.warn(notice, stacklevel=2)
    refinement.run(frames, model, device, progress or (lambda done, total: None))
    refined: dict[int, dict[int, Estimate]] = {target: {} for target in tracks}
    for target in columns:
        rows, outlines = refinement.result(target)
        for number, box, confidence in zip(*(column.tolist() for column in rows[:3]), strict=True):
            estimate = tracks[target][number]
            refined[target][number] = replace(
                estimate, box=Box(*box), confidence=confidence, outline=outlines.get(number)
            )
    return refined


def _columns(
    target: int, track: Mapping[int, Estimate], length: int, keyframes: Collection[int] | None
) -> TrackColumns:
    for number, estimate in track.items():
        check_integer(f"a frame of target {target}", number, 0, length - 1)
        if not (isinstance(estimate, Estimate) and np.isfinite(estimate.box).all() and min(estimate.box[2:]) > 0):
            raise ValueError(f"frame {number} of target {target} needs an Estimate with a box, not {estimate!r:.200}")
    numbers, estimates = zip(*sorted(track.items()), strict=True)
    confidence = np.array([estimate.confidence for estimate in estimates], float)
    lost = np.array([estimate.lost for estimate in estimates], bool)
    is_keyframe = (confidence == 1) & ~lost if keyframes is None else np.isin(numbers, list(keyframes))
    return TrackColumns(
        np.array(numbers), np.array([each.box for each in estimates], float), confidence, lost, is_keyframe
    )
