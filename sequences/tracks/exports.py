"""Tracks in other tools' formats, each with its own origin and columns."""

import re
from collections.abc import Iterable, Iterator, Sequence
from xml.sax.saxutils import escape, quoteattr

from sketchtrack.box import Box
from sketchtrack.sequences.tracks.sidecar import TrackInfo
from sketchtrack.sequences.tracks.track_file import TrackRow, by_target

MAX_OTB_LINES = 20_000_000


def otb_lines(track: Sequence[TrackRow]) -> Iterator[str]:
    """One target from its first frame on: x,y,w,h with pixels counted from 1.

    OTB has no notion of lost, so the best guess stands. A frame without a row is NaN, to keep the lines in step.
    """
    frames = range(track[0].frame, track[-1].frame + 1)
    if len(frames) > MAX_OTB_LINES:
        raise ValueError(f"frames {frames[0]}-{frames[-1]} are past the limit of {MAX_OTB_LINES} lines for OTB text")
    boxes = {row.frame: row.box for row in track}
    for frame in frames:
        yield f"{_from_one(boxes[frame])}\n" if frame in boxes else "NaN,NaN,NaN,NaN\n"


def mot_lines(rows: Iterable[TrackRow]) -> Iterator[str]:
    """MOTChallenge results: frames and pixels counted from 1. A lost target has no row."""
    for row in rows:
        if not row.lost:
            yield f"{row.frame + 1},{row.id},{_from_one(row.box)},{_text(row.confidence)},-1,-1,-1\n"


def cvat_lines(rows: Sequence[TrackRow], info: TrackInfo | None, label: str) -> Iterator[str]:
    """CVAT for video 1.1: frames and pixels counted from 0, boxes by their corners."""
    if not label.strip() or re.search("[\x00-\x1f\ud800-\udfff\ufffe\uffff]", label):
        raise ValueError(f"the label {label!a} is empty or holds a character that XML forbids")
    size = max(rows[-1].frame + 1, (info and info.frame_count) or 0)
    yield '<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n  <version>1.1</version>\n  <meta>\n    <task>\n'
    yield f"      <size>{size}</size>\n      <mode>interpolation</mode>\n"
    yield f"      <start_frame>0</start_frame>\n      <stop_frame>{size - 1}</stop_frame>\n"
    yield f"      <labels><label><name>{escape(label)}</name><attributes></attributes></label></labels>\n"
    if info:
        yield f"      <original_size><width>{info.width}</width><height>{info.height}</height></original_size>\n"
    yield "    </task>\n  </meta>\n"
    for target, track in by_target(row for row in rows if not row.lost).items():
        yield f'  <track id="{target}" label={quoteattr(label)} source="semi-auto">\n'
        visible = {row.frame for row in track}
        for row in track:
            yield _cvat_box(row.frame, row.box, outside=False)
            if row.frame + 1 not in visible and row.frame + 1 < size:  # or CVAT carries the box on
                yield _cvat_box(row.frame + 1, row.box, outside=True)
        yield "  </track>\n"
    yield "</annotations>\n"


def _cvat_box(frame: int, box: Box, outside: bool) -> str:
    # Every box is a keyframe, since CVAT discards the others and interpolates.
    x, y, w, h = box
    corners = f'xtl="{_text(x)}" ytl="{_text(y)}" xbr="{_text(x + w)}" ybr="{_text(y + h)}"'
    return f'    <box frame="{frame}" {corners} outside="{outside:d}" occluded="0" keyframe="1" z_order="0"></box>\n'


def _from_one(box: Box) -> str:
    return ",".join(map(_text, (box.x + 1, box.y + 1, box.w, box.h)))


def _text(value: float) -> str:
    return f"{value:.4f}".rstrip("0").removesuffix(".")
