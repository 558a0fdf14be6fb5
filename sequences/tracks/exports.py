"""Tracks in other tools' text formats, each with its own origin and columns."""

import re
import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, cast
from xml.sax.saxutils import escape, quoteattr

import numpy as np

from sketchtrack.options import check_choice
from sketchtrack.sequences.outlines.outline_file import Outlines, as_one_polygon, own_outlines
from sketchtrack.sequences.outputs import check_outputs, replacing
from sketchtrack.sequences.tracks.rows import Tracks
from sketchtrack.sequences.tracks.stored import Labels, StoredTracks, TracksOrPath

if TYPE_CHECKING:
    from sketchtrack.sequences.sources.source import Recording

TEXT_FORMATS = ("otb", "mot", "cvat", "movement")
MAX_OTB_LINES = 20_000_000

_ROWS_AT_ONCE = 8192
_DECIMALS = 4
_NUMBER = "%.14g"  # of a rounded value, so no zeros trail
_FROM_ONE = np.array([1, 1, 0, 0])
_OTB_LINE = ",".join([_NUMBER] * 4) + "\n"
_MOT_LINE = "%d,%d," + ",".join([_NUMBER] * 5) + ",-1,-1,-1\n"
# Every box is a keyframe, since CVAT discards the others and interpolates.
_CVAT_BOX = (
    f'    <box frame="%d" xtl="{_NUMBER}" ytl="{_NUMBER}" xbr="{_NUMBER}" ybr="{_NUMBER}" outside="%d"'
    ' occluded="0" keyframe="1" z_order="0"></box>\n'
)
_CVAT_POLYGON = '    <polygon frame="%d" points="%s" outside="%d" occluded="0" keyframe="1" z_order="0"></polygon>\n'
_LEAST_SIDE = 0.5  # pixels of a box that must be left inside the picture
_CONTROL_CHARACTER = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


def export_tracks(
    tracks: TracksOrPath,
    format: str,
    out: str | Path,
    *,
    source: str | Path | None = None,
    ids: Collection[int] | None = None,
    labels: Labels = None,
    masks: bool = False,
    keep_lost: bool = False,
    force: bool = False,
) -> dict[Path, int]:
    """Convert a track file to OTB text, MOTChallenge results, CVAT XML or the movement package's CSV.

    Args:
        tracks: The track file.
        format: `otb`, `mot`, `cvat` or `movement`.
        out: The file to write. An OTB file holds one target, so several become NAME-1.txt, NAME-2.txt and so on.
        source: A recording to check the track file against. CVAT takes its length and size.
        ids: The targets to export, by default all.
        labels: CVAT's classes, in place of the sidecar's: one text for all targets, or a text by id.
        masks: For CVAT, write outlines in place of boxes.
        keep_lost: For OTB, write the best guess while a target is lost, as a tracker's result has it.
        force: Replace files that exist.

    Returns:
        The files written, each with the frame that it counts from. That is 0, but for an OTB target that enters later.
    """
    check_choice("--format", format, TEXT_FORMATS)
    if masks and format != "cvat":
        raise ValueError(f"--masks is for yolo, coco and cvat; {format} holds only boxes")
    if keep_lost and format != "otb":
        raise ValueError(f"--keep-lost is for otb, not {format}")
    stored, out = StoredTracks.of(tracks, ids), Path(out)
    inputs, info = stored.inputs, stored.info
    length, size = (info.frame_count, (info.width, info.height)) if info else (None, None)
    if source is not None:
        with stored.open_source(source) as opened:
            inputs += opened.files
            recording = cast("Recording", opened.source)
            length, size = recording.length(), (recording.width, recording.height)
    texts: dict[Path, Iterable[str]] = {}
    first_frames = {}
    if format == "otb":
        is_alone = len(stored.targets) == 1
        for target, indices in stored.indices_by_target():
            path = out if is_alone else _numbered(out, stored.path, target)
            texts[path], first_frames[path] = (
                _otb_text(stored.rows, indices, keep_lost),
                int(stored.rows.frame[indices[0]]),
            )
    elif format == "movement":
        from sketchtrack.sequences.measurements.movement import movement_text  # which loads matplotlib

        texts[out] = movement_text(stored)
    else:
        texts[out] = (
            _mot_text(stored) if format == "mot" else _cvat_text(stored, stored.labels(labels), length, size, masks)
        )
    check_outputs(texts, inputs, force)
    with ExitStack() as drafts:  # none takes its name until all are written
        for path, text in texts.items():
            with drafts.enter_context(replacing(path)).open("w", encoding="utf-8", newline="") as file:
                file.writelines(text)
    return {path: first_frames.get(path, 0) for path in texts}


def check_labels(labels: Iterable[str]) -> None:
    """Refuse labels that annotation formats cannot hold."""
    for label in labels:
        if _CONTROL_CHARACTER.search(label):
            raise ValueError(f"the label {label!a} holds a control character, or one that XML forbids")


def clipped(boxes: np.ndarray, size: tuple[float, float]) -> tuple[np.ndarray, np.ndarray]:
    """Boxes as their left, top, right and bottom within a picture, and whether anything is left of each."""
    corners = np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]]).clip(0, np.tile(size, 2))
    return corners, (corners[:, 2:] - corners[:, :2] >= _LEAST_SIDE).all(1)


def _otb_text(rows: Tracks, indices: np.ndarray, keep_lost: bool) -> Iterator[str]:
    """One target from its first frame on: x,y,w,h with pixels counted from 1.

    A frame without a box is NaN, to keep the lines in step. The file may serve as truth, which a guess is not.
    """
    frames = rows.frame[indices].astype(np.int64)
    if frames[-1] - frames[0] >= MAX_OTB_LINES:
        raise ValueError(f"frames {frames[0]}-{frames[-1]} are past the limit of {MAX_OTB_LINES} lines for OTB text")
    for first in range(frames[0], frames[-1] + 1, _ROWS_AT_ONCE):
        boxes = np.full((min(_ROWS_AT_ONCE, frames[-1] + 1 - first), 4), np.nan)
        part = slice(*np.searchsorted(frames, (first, first + len(boxes))))
        boxes[frames[part] - first] = rows.box[indices[part]] + _FROM_ONE
        boxes[frames[part][rows.lost[indices[part]] & (not keep_lost)] - first] = np.nan
        yield _lines(_OTB_LINE, boxes).replace("nan", "NaN")


def _mot_text(stored: StoredTracks) -> Iterator[str]:
    """MOTChallenge results: frames and pixels counted from 1. A lost target has no row."""
    seen = stored.chosen & ~stored.rows.lost
    for part in _parts(len(seen)):
        rows = stored.rows[part][seen[part]]
        yield _lines(_MOT_LINE, rows.frame + 1.0, rows.id, rows.box + _FROM_ONE, rows.confidence)


def _cvat_text(
    stored: StoredTracks, labels: dict[int, str], length: int | None, picture: tuple[int, int] | None, masks: bool
) -> Iterator[str]:
    """CVAT for video 1.1: frames and pixels counted from 0, and all within the video, or CVAT refuses the file."""
    check_labels(labels.values())
    rows, bounds = stored.rows, picture or (np.inf, np.inf)
    outlines, outlined = own_outlines(stored.path, rows, stored.chosen) if masks else (None, np.empty(0, int))
    size = max(int(rows.frame[-1]) + 1, length or 0)
    if not length:
        cause = f"the length of {stored.path}'s video is not known, so it is taken to end at frame {size - 1}"
        warnings.warn(f"{cause}; if it goes on, give --source, or CVAT will carry the last boxes on", stacklevel=1)
    yield '<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n  <version>1.1</version>\n  <meta>\n    <task>\n'
    yield f"      <size>{size}</size>\n      <mode>interpolation</mode>\n"
    yield f"      <start_frame>0</start_frame>\n      <stop_frame>{size - 1}</stop_frame>\n      <labels>\n"
    for label in sorted(set(labels.values())):
        yield f"        <label><name>{escape(label)}</name><attributes></attributes></label>\n"
    yield "      </labels>\n"
    if picture:
        yield f"      <original_size><width>{picture[0]}</width><height>{picture[1]}</height></original_size>\n"
    yield "    </task>\n  </meta>\n"
    for target, indices in stored.indices_by_target():
        seen = indices[~rows.lost[indices] & clipped(rows.box[indices], bounds)[1]]
        if len(seen) and (outlines is None or (outlined[seen] >= 0).any()):
            yield f'  <track id="{target}" label={quoteattr(labels[target])} source="semi-auto">\n'
            if outlines is None:
                yield from _cvat_boxes(rows, seen, size, bounds)
            else:
                yield from _cvat_polygons(outlines, outlined[seen], size, bounds)
            yield "  </track>\n"
    yield "</annotations>\n"


def _cvat_boxes(rows: Tracks, indices: np.ndarray, size: int, bounds: tuple[float, float]) -> Iterator[str]:
    """The last box of a span stands again on the next frame, marked as outside, or CVAT would carry it on."""
    ends_span = np.diff(rows.frame[indices], append=size) > 1
    for part in _parts(len(indices)):
        repeated = rows[np.repeat(indices[part], 1 + ends_span[part])]
        outside = np.r_[False, np.diff(repeated.frame) == 0].astype(np.int64)
        yield _lines(_CVAT_BOX, repeated.frame + outside, clipped(repeated.box, bounds)[0], outside)


def _cvat_polygons(outlines: Outlines, outlined: np.ndarray, size: int, bounds: tuple[float, float]) -> Iterator[str]:
    """CVAT interpolates from one outline to the next, so a span ends where one is skipped or the target is unseen."""
    places = np.flatnonzero(outlined >= 0)
    frames = outlines.frame[outlined[places]]
    steps, usual = np.diff(frames), np.gcd.reduce(outlines.frame)
    goes_on = np.r_[(steps <= usual) & (steps == np.diff(places)), False]
    for at, frame, is_open in zip(outlined[places].tolist(), frames.tolist(), goes_on, strict=True):
        polygon = as_one_polygon(outlines.polygons(at)).clip(0, bounds)
        points = ";".join(f"{x:.2f},{y:.2f}" for x, y in polygon.tolist())
        yield _CVAT_POLYGON % (frame, points, 0)
        if not is_open and frame + 1 < size:
            yield _CVAT_POLYGON % (frame + 1, points, 1)


def _parts(count: int) -> Iterator[slice]:
    return (slice(first, first + _ROWS_AT_ONCE) for first in range(0, count, _ROWS_AT_ONCE))


def _lines(template: str, *columns: np.ndarray) -> str:
    """A line for each row of the columns. One formatting call for them all takes a fraction of the time."""
    table = np.column_stack(columns).round(_DECIMALS) + 0.0  # which turns -0 into 0
    return (template * len(table)) % tuple(table.ravel().tolist())


def _numbered(out: Path, tracks: Path, target: int) -> Path:
    """OTB's own name for one of a video's targets, as in Jogging-2.txt."""
    if out.is_dir() or not out.suffix:
        return out / f"{tracks.stem}-{target}.txt"
    return out.with_stem(f"{out.stem}-{target}")
