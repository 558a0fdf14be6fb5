"""Picking up a run where its track file ends."""

import filecmp
import math
import sys
import warnings
from dataclasses import replace
from pathlib import Path

from sketchtrack.cli.tracking.request import TrackRequest
from sketchtrack.cli.tracking.saving import EndedTargets, checkpoint_path
from sketchtrack.cli.tracking.starting import RunPlan, detection_facts, given_starts, new_tracker, plan_fresh
from sketchtrack.sequences.opening import Opened
from sketchtrack.sequences.sources.fingerprints import extent_of, file_fingerprint
from sketchtrack.sequences.sources.source import Recording, Source
from sketchtrack.sequences.tracks.own_source import check_source, same_name
from sketchtrack.sequences.tracks.rows import StartingBox, TrackRow, Tracks
from sketchtrack.sequences.tracks.saved_targets import load_targets
from sketchtrack.sequences.tracks.sidecar import TrackInfo, sidecar_path
from sketchtrack.sequences.tracks.targets import Targets, fits, last_sighting
from sketchtrack.sequences.tracks.track_file import read_tracks, rows_digest


def plan_resumed(request: TrackRequest, opened: Opened, out: Path, stored: TrackInfo | None) -> RunPlan:
    """Go on with the earlier run's settings. Asking for others is an error, since they would mix in one file."""
    rows, source = read_tracks(out, exact=True), opened.source
    assert isinstance(source, Recording)
    if stored:
        _check_settings(request, source, out, stored)
    check_source(out, stored, source, rows[-1].frame if rows else None)
    if not rows and not (stored and stored.starts):
        return plan_fresh(request, opened)
    info = stored or TrackInfo.of(
        source, tracker=request.tracker or "default", options=request.options, seed=request.seed or 0
    )
    now = TrackInfo.of(source)  # it may have moved or grown, or the sidecar may lack a fingerprint
    if stored and stored.time_origin is None and rows:
        _check_times(source, out, rows[-1])
    detections = request.detections or (Path(info.detections) if info.detections else None)
    if detections and stored and not _has_detections(stored, detections):
        raise ValueError(f"cannot resume {out}: it was made with other detections than {detections} now holds")
    facts = {"source_path": now.source_path, "fingerprint": now.fingerprint, "missing_before": now.missing_before}
    info = replace(info, **facts | detection_facts(detections))  # type: ignore[arg-type]
    if request.load_targets:
        warnings.warn(f"{out} goes on with its own targets, so {request.load_targets} is not read again", stacklevel=1)
    first = request.start if request.start is not None else rows[0].frame if rows else info.starts[0].frame
    # A kill may have cut the last frame's rows short, so that frame is tracked again.
    since = rows[-1].frame if rows else first
    saved, ended = _checkpoint(request, rows), EndedTargets()
    targets = _restored(request, source, info, rows, since, saved, ended)
    targets.last_id = max([targets.last_id, *rows.ids, *(start.id for start in info.starts)])
    latest = [row for row in rows.on_frame(since) if row.id not in targets.ids and not _is_detectors(row, rows, info)]
    starts = info.starts + [StartingBox(since, row.id, row.box) for row in latest]
    return RunPlan(info, targets, starts, first, since, rows, ended, saved is not None)


def _has_detections(info: TrackInfo, path: Path) -> bool:
    """Whether the file holds the earlier run's detections. It may have moved, or grown."""
    if stored := info.detections_fingerprint:
        return file_fingerprint(path, extent_of(stored), sys.maxsize) == stored
    earlier = Path(info.detections or path)
    return not earlier.is_file() or filecmp.cmp(earlier, path, shallow=False)


def _check_times(source: Recording, out: Path, row: TrackRow) -> None:
    """Releases before 0.3.0 closed up the holes among numbered images, and the new rows would not."""
    if source.missing_before and abs((source.frame(row.frame) or row).time - row.time) > 0.5 / source.fps:
        warnings.warn(f"the times in {out} leave out the missing images, and those added will not", stacklevel=1)


def _check_settings(request: TrackRequest, source: Source, out: Path, info: TrackInfo) -> None:
    given = [start._replace(label=None) for start in given_starts(request, source)] if info.starts else []
    differences = {
        f"the source {info.source}": not info.fingerprint and not same_name(info.source, source.name),
        f"--fps {info.fps:g}": not math.isclose(info.fps, request.fps or info.fps, rel_tol=2e-3),
        f"--channel {info.channel}": info.channel not in (None, source.channel),
        f"--tracker {info.tracker}": request.tracker not in (None, info.tracker),
        f"--seed {info.seed}": request.seed not in (None, info.seed),
        f"the options {info.options}": request.options not in ({}, info.options),
        "--offline": info.offline,
        "no --detections": request.detections is not None and info.detections is None,
        "other starting boxes": given not in ([], info.starts) and not request.load_targets,
    }
    for what in filter(differences.get, differences):
        raise ValueError(f"cannot resume {out}: it was made with {what} (see {sidecar_path(out)})")


def _restored(
    request: TrackRequest,
    source: Recording,
    info: TrackInfo,
    rows: Tracks,
    since: int,
    saved: Targets | None,
    ended: EndedTargets,
) -> Targets:
    """A tracker that follows the targets which the rows before `since` end with."""
    before = rows[: len(rows) - len(rows.on_frame(since))]
    targets = saved or Targets(new_tracker(info.tracker, info.seed, info.options, request.threads))
    last_rows = before.on_frame(before[-1].frame) if before else before
    for target in targets.ids - {*last_rows.ids, *rows.on_frame(since).ids}:
        if request.save_targets and any(start.id == target and start.last is not None for start in info.starts):
            ended.keep(targets, target)
        targets.remove(target)
    anchors: set[TrackRow] = set()
    for row in last_rows:
        if row.id in targets.ids:  # it is known, and needs only its place
            anchors |= {row} if not row.lost and fits(row.box, source.width, source.height) else set()
        elif not _is_detectors(row, rows, info):
            anchors |= _first_and_last_seen(before[before.id == row.id], source)
        targets.keep_angle(row.id, row.angle)
    for row in sorted(anchors):
        frame = source.frame(row.frame)
        if frame is None:
            raise ValueError(f"cannot resume: the track file has frame {row.frame}, but {source.name} does not")
        targets.place(row.id, frame.image, row.box)
    return targets


def _checkpoint(request: TrackRequest, rows: Tracks) -> Targets | None:
    """What the earlier run had learned, if it left that, and its rows have not been changed since."""
    if request.out is None or not (path := checkpoint_path(request.out)).is_file():
        return None
    try:
        targets, notes = load_targets(path, request.threads or 1)
    except ValueError as fault:
        warnings.warn(f"{fault}; the targets are learned again from their boxes", stacklevel=1)
        return None
    return targets if rows_digest(rows.on_frame(notes.frame)) == notes.rows_digest else None


def _is_detectors(row: TrackRow, rows: Tracks, info: TrackInfo) -> bool:
    """Whether a detector started this target. Given back as a box, it would never be ended."""
    return info.detections is not None and not rows.keyframe[rows.id == row.id].any()


def _first_and_last_seen(track: Tracks, source: Source) -> set[TrackRow]:
    size = source.width, source.height
    last = last_sighting(track[::-1], *size)
    if last is None:
        raise ValueError(f"cannot resume: id {track[0].id} is lost or outside the frame in every row")
    return {next(row for row in track if not row.lost and fits(row.box, *size)), last}
