"""Making downloads."""

import json
import shutil
import zipfile
from pathlib import Path

from sketchtrack.cli.web.jobs.runner import Job, JobResult
from sketchtrack.cli.web.messages import ExportRequest
from sketchtrack.sequences.drawing.rendering import render
from sketchtrack.sequences.edits.arena import Arena
from sketchtrack.sequences.edits.project import Project
from sketchtrack.sequences.tracks.exports import export_tracks
from sketchtrack.sequences.tracks.stored import StoredTracks
from sketchtrack.sequences.tracks.track_file import write_tracks
from sketchtrack.sequences.training_sets.export import export_training_set

_TEXT_SUFFIXES = {"mot": ".txt", "otb": ".txt", "cvat": ".xml"}
_PACKED_ALREADY = (".jpg", ".png")


def make_download(project: Project, request: ExportRequest, job: Job) -> JobResult:
    """Of the work as it is once it is all tracked, or else of the frames before `request.until`."""
    if request.until is None:
        job.wait_for_tracking(project)
    now, kind, stem = project.store.now, request.kind, Path(project.source.name).resolve().stem
    stored, out = project.settled_tracks(now, request.until), job.new_folder() / f"{stem}-{kind}"
    if kind == "tracks":
        write_tracks(path := out.with_name(f"{out.name}.csv"), stored.rows)
        return JobResult(path)
    if kind == "video":
        path = out.with_name(f"{stem}-tracked.mp4")
        render(stored, path, labels=request.labels, trails=request.trails, tags=request.tags, progress=job.progress)
        return JobResult(path)
    if kind in _TEXT_SUFFIXES:
        path = out / f"{out.name}{_TEXT_SUFFIXES[kind]}"
        first, *more = export_tracks(stored, kind, path, masks=request.masks and kind == "cvat")
        return JobResult(_zipped(out, job) if more else first)
    if kind in ("yolo", "coco"):
        return _training_set(stored, request, out, job)
    _measure(stored, now.arena, out, job)
    if kind == "figure":
        name = f"{request.figure}.{request.figure_format}"
        return JobResult((out / name).rename(out / f"{stem}-{name}"))
    return JobResult(_zipped(out, job))


def _training_set(stored: StoredTracks, request: ExportRequest, out: Path, job: Job) -> JobResult:
    made = export_training_set(
        stored,
        request.kind,
        out,
        every=request.every,
        validation=request.held_out / 100,
        masks=request.masks,
        keep_doubtful=request.keep_doubtful,
        progress=job.progress,
    )
    reasons = {"a target is in doubt": made.in_doubt, "a target has no outline": made.without_outline}
    left_out = "".join(f" Left out because {reason}: {count:,}." for reason, count in reasons.items() if count)
    return JobResult(_zipped(out, job), f"Images: {made.images:,}.{left_out} Look over its contact-sheet.jpg.")


def _measure(stored: StoredTracks, arena: Arena, out: Path, job: Job) -> None:
    from sketchtrack.sequences.measurements import analyse  # which loads SciPy and matplotlib

    analyse(stored, out, arena.calibration(), zones=arena.polygons(), point=arena.point, progress=job.progress)
    if arena.zones:  # for `analyse --zones` on other recordings of the same arena
        outlines = [{"name": zone.name, "points": zone.points} for zone in arena.zones]
        (out / "zones.json").write_text(json.dumps(outlines), encoding="utf-8")


def _zipped(folder: Path, job: Job) -> Path:
    archive = folder.with_name(f"{folder.name}.zip")
    with zipfile.ZipFile(archive, "w") as packed:
        for path in sorted(folder.rglob("[!.]*")):
            job.progress(1, 1)
            method = zipfile.ZIP_STORED if path.suffix in _PACKED_ALREADY else zipfile.ZIP_DEFLATED
            packed.write(path, path.relative_to(folder), method)
    shutil.rmtree(folder)
    return archive
