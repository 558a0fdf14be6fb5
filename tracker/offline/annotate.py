"""A whole recording, from keyframes."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from sketchtrack.box import Box, BoxLike, checked_box
from sketchtrack.frames import FrameFormat
from sketchtrack.limits import MAX_TARGETS
from sketchtrack.offline.fill import Progress, fill_spans
from sketchtrack.offline.reading import Frames
from sketchtrack.offline.spans import spans_of
from sketchtrack.options import check_integer
from sketchtrack.protocols import Estimate


def annotate(
    frames: Frames,
    keyframes: Mapping[int, Mapping[int, BoxLike | None]],
    seed: int = 0,
    tracker: str = "default",
    threads: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> dict[int, dict[int, Estimate]]:
    """Track a recording from keyframes, filling each span between two from both ends.

    Args:
        frames: Anything with a length that gives a frame for an index. One thread reads it at a time.
        keyframes: `{id: {frame: box}}`. None for a box says that the target is absent from there to its next box.
        seed: The same seed gives the same boxes, for any number of threads.
        tracker: A name that `create_multi` takes.
        threads: By default, one a core.
        progress: Called now and then with the frames done and their total. It may raise to stop the work.
        **options: The tracker's options.

    Returns:
        `{id: {frame: Estimate}}`, from each target's first keyframe to the last frame, except where it is absent.
        Keyframes come back unchanged. Confidence is low where the two passes disagree.
    """
    checked = _checked(keyframes, frames)
    tracks = {
        target: {number: Estimate(box, 1.0, False) for number, box in boxes.items() if box is not None}
        for target, boxes in checked.items()
    }
    spans = spans_of(checked, len(frames))
    for span, estimates in fill_spans(
        frames, checked, spans, tracker=tracker, seed=seed, threads=threads, progress=progress, **options
    ):
        # Each span counts its turn from its own start, and a keyframe moves as the frames beside it do.
        track = tracks[span.target]
        turned = track[span.start].angle
        track |= {number: replace(each, angle=turned + each.angle) for number, each in estimates.items()}
        track[span.start] = replace(track[span.start], velocity=track[span.start + 1].velocity)
        if span.last is not None:
            track[span.stop] = replace(track[span.stop - 1], box=span.last, confidence=1.0, lost=False)
    return {target: dict(sorted(track.items())) for target, track in tracks.items()}


def _checked(keyframes: Mapping[int, Mapping[int, BoxLike | None]], frames: Frames) -> dict[int, dict[int, Box | None]]:
    if not (hasattr(frames, "__len__") and hasattr(frames, "__getitem__")):
        raise ValueError(f"frames need a length and indexing, as a list has, not {frames!r:.60}")
    if not isinstance(keyframes, Mapping) or not all(isinstance(boxes, Mapping) for boxes in keyframes.values()):
        raise ValueError(f"keyframes are a dict {{id: {{frame: box}}}}, not {keyframes!r:.200}")
    if len(keyframes) > MAX_TARGETS:
        raise ValueError(f"{len(keyframes)} targets are past the limit of {MAX_TARGETS}")
    if not len(frames):
        raise ValueError("there are no frames")
    size = FrameFormat.of(frames[0])
    checked: dict[int, dict[int, Box | None]] = {}
    for target, boxes in keyframes.items():
        check_integer("a target's id", target, 0)
        for number in boxes:
            check_integer(f"a keyframe of target {target}", number, 0, len(frames) - 1)
        checked[target] = {
            int(n): None if box is None else checked_box(box, size.width, size.height) for n, box in boxes.items()
        }
    return checked
