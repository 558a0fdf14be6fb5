"""Refining a track file, in a way that survives being stopped."""

import hashlib
import time
import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sketchtrack.box import Box
from sketchtrack.npz import read_npz, write_npz
from sketchtrack.options import check_integer
from sketchtrack.protocols import DOUBT
from sketchtrack.refining.merging import TrackColumns
from sketchtrack.refining.model import DEFAULT_MODEL, download_notice
from sketchtrack.refining.refinement import Refinement
from sketchtrack.sequences.outlines.outline_file import Outlines, outlines_path, write_outlines
from sketchtrack.sequences.outputs import check_outputs, locked, replacing
from sketchtrack.sequences.sources.source import FrameImages, Recording
from sketchtrack.sequences.tracks.rows import Tracks
from sketchtrack.sequences.tracks.sidecar import TrackInfo, check_sidecar, sidecar_path
from sketchtrack.sequences.tracks.stored import ProgressCallback, StoredTracks, TracksOrPath, no_progress
from sketchtrack.sequences.tracks.track_file import write_tracks
from sketchtrack.version import __version__

_SECONDS_BETWEEN_SAVES = 10
_SAVING_SHARE = 0.02  # of the time, at most; the work so far grows


class RefinedFile(NamedTuple):
    """What was written."""

    rows: int
    outlines: int
    newly_in_doubt: int  # rows


def resume_path(tracks: Path) -> Path:
    """Where the looks for a track file are kept until it is written."""
    return tracks.with_suffix(".refining.npz")


def refine_tracks(
    tracks: TracksOrPath,
    out: str | Path,
    *,
    source: str | Path | None = None,
    every: int = 10,
    model: str | Path = DEFAULT_MODEL,
    device: str = "cpu",
    force: bool = False,
    progress: ProgressCallback = no_progress,
    notify: Callable[[str], object] = warnings.warn,
) -> RefinedFile:
    """Write a track file with tighter boxes, and its outlines beside it. After a stop, the same call goes on.

    Args:
        tracks: The track file, which is not changed.
        out: The new one.
        source: The recording that was tracked, by default the one that the sidecar names.
        every: The model looks at one frame in this many.
        model: A SAM 2 model's name on Hugging Face, or its folder.
        device: As PyTorch names it.
        force: Replace files that exist.
        progress: Called with the looks done and their total. It may raise to stop.
        notify: Told what will be downloaded, before that starts.
    """
    check_integer("--every", every, 1, np.iinfo(np.int32).max)
    stored, out = StoredTracks.of(tracks), Path(out)
    with stored.open_source(source) as opened:
        recording, inputs = opened.source, [*stored.inputs, *opened.files]
        assert isinstance(recording, Recording)
        check_outputs([out, outlines_path(out)], inputs, force)
        check_outputs([out, sidecar_path(out), resume_path(out)], inputs, force=True)
        check_sidecar(out)
        if notice := download_notice(model):
            notify(notice)
        with locked(out):
            rows, outlines = refine_rows(
                recording,
                stored.rows,
                every=every,
                model=model,
                device=device,
                resume=resume_path(out),
                keep=True,
                progress=progress,
            )
            found = TrackInfo.of(recording)
            write_outlines(out, outlines)
            write_tracks(out, rows, replace(stored.info, source_path=found.source_path) if stored.info else found)
            resume_path(out).unlink(missing_ok=True)
    doubted = (rows.confidence < DOUBT) & (stored.rows.confidence >= DOUBT) & ~rows.lost
    return RefinedFile(len(rows), len(outlines), int(doubted.sum()))


def refine_rows(
    recording: Recording,
    rows: Tracks,
    *,
    every: int = 10,
    model: str | Path = DEFAULT_MODEL,
    device: str = "cpu",
    resume: Path | None = None,
    keep: bool = False,
    progress: ProgressCallback = no_progress,
) -> tuple[Tracks, Outlines]:
    """The same rows with tighter boxes, and their outlines.

    The looks so far are stored in `resume`, and taken up by a call with the same rows, recording and options. That file
    is deleted at the end, unless the caller will `keep` it until the result is safe.
    """
    places = rows.indices_by_target()
    columns = rows.frame, rows.box, rows.confidence, rows.lost, rows.keyframe
    refinement = Refinement(
        {target: TrackColumns(*(each[at] for each in columns)) for target, at in places.items()}, every
    )
    # As a track file rounds them, so that an editor's rows are the same work after it is opened again.
    facts = (np.round(column.astype(float), 2).tobytes() for column in (rows.id, *columns))
    work = hashlib.sha256(b"".join(facts) + ascii((__version__, recording.fingerprint(), every, str(model))).encode())
    if resume and resume.exists():
        _take_up(refinement, resume, work.hexdigest())
    saved, due = refinement.done, time.monotonic() + _SECONDS_BETWEEN_SAVES

    def save() -> None:
        nonlocal saved, due
        if resume and refinement.done > saved:
            start = time.monotonic()
            with replacing(resume) as draft, draft.open("wb") as file:
                write_npz(file, refinement.state() | {"work": work.hexdigest()})
            saved = refinement.done
            due = start + max(_SECONDS_BETWEEN_SAVES, (time.monotonic() - start) / _SAVING_SHARE)

    def report(done: int, total: int) -> None:
        if time.monotonic() > due:
            save()
        progress(done, total)

    try:
        refinement.run(FrameImages(recording), model, device, report)
    finally:
        save()
    refined, outlines = Tracks(rows.records.copy()), []
    for target, at in places.items():
        track, polygons = refinement.result(target)
        refined.box[at], refined.confidence[at] = track.box, track.confidence
        seen = set(track.frame[~track.lost].tolist())  # nothing draws or exports a lost row's outline
        polygons = {frame: outline for frame, outline in polygons.items() if frame in seen}
        boxes = track.box[np.searchsorted(track.frame, list(polygons))]
        outlines += [(target, frame, Box(*box), polygons[frame]) for frame, box in zip(polygons, boxes, strict=True)]
    if resume and not keep:
        resume.unlink(missing_ok=True)
    return refined, Outlines.of(outlines)


def _take_up(refinement: Refinement, path: Path, work: str) -> None:
    """Looks at other rows, or with other options, are of no use and are replaced. A file that is not ours is kept."""
    state = read_npz(path)
    if not {"work", "looks"} <= state.keys():
        raise ValueError(f"{path} was not written by refine, which keeps its work under that name; move it away")
    if str(state["work"]) == work:
        refinement.restore(state)
