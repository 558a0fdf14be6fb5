"""Keyframes, and the spans between them."""

from collections.abc import Mapping
from typing import NamedTuple

from sketchtrack.box import Box

Keyframes = Mapping[int, Mapping[int, Box | None]]  # by target, then by frame; None says "absent from here"


class Span(NamedTuple):
    """The frames after `start` and before `stop`."""

    target: int
    start: int
    stop: int
    first: Box  # on frame `start`
    last: Box | None  # on frame `stop`; None where the video ends there, or the target is absent


def spans_of(keyframes: Keyframes, length: int) -> list[Span]:
    """Every span that has a frame to fill, in a video of `length` frames."""
    spans = []
    for target, boxes in keyframes.items():
        numbers = sorted(boxes)
        for start, stop in zip(numbers, [*numbers[1:], length], strict=False):
            if (first := boxes[start]) is not None and stop - start > 1:
                spans.append(Span(target, start, stop, first, boxes.get(stop)))
    return spans


def overlapping_groups(spans: list[Span]) -> list[list[Span]]:
    """The spans, in order, parted wherever none is under way."""
    groups: list[list[Span]] = []
    reached = -1
    for span in sorted(spans, key=lambda span: (span.start, span.target)):
        if span.start >= reached:
            groups.append([])
        groups[-1].append(span)
        reached = max(reached, span.stop)
    return groups
