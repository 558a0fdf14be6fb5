"""Running a study: each video is one job, which tracks it unless that is done, and then measures it."""

import warnings
from pathlib import Path
from typing import NamedTuple

from sketchtrack.cli.console import describe, progress_bar, say
from sketchtrack.cli.tracking.job_progress import finish_with_progress
from sketchtrack.cli.tracking.request import TrackRequest
from sketchtrack.cli.tracking.run import run_request
from sketchtrack.eval.running.workers import DaskWorkers, LocalWorkers, report_progress
from sketchtrack.limits import usable_cores
from sketchtrack.options import check_number
from sketchtrack.sequences.drawing.figures import save_figure
from sketchtrack.sequences.measurements import analyse
from sketchtrack.sequences.output_folders import WrittenRecord, filling
from sketchtrack.sequences.studies.results import animal_rows, group_figure, study_text
from sketchtrack.sequences.studies.study_table import StudyVideo, read_study

_RESULTS = ("animals.csv", "groups.png", "groups.pdf")
_GRACE_SECONDS = 10
_TRACKING_SHARE = 0.9  # of a job


class _VideoJob(NamedTuple):
    video: StudyVideo
    tracks: Path
    folder: Path  # of its measurements
    bin_length: float | None
    figures: bool
    force: bool


class _VideoOutcome(NamedTuple):
    warnings: list[str]
    error: str | None


def run_study(
    table: Path,
    out: Path,
    bin_length: float | None,
    figures: bool,
    workers: int | None,
    scheduler: str | None,
    force: bool,
) -> str:
    """Gives the closing lines. A video that fails is left out of the results, and then a ValueError says so."""
    if bin_length is not None:
        check_number("--bin", bin_length, 1e-9, 1e12)
    videos, root = read_study(table.absolute()), out.absolute()  # a cluster's workers start in folders of their own
    WrittenRecord(out, "study").check(_RESULTS, [table])
    jobs = [
        _VideoJob(
            video, root / "tracks" / f"{video.stem}.csv", root / "videos" / video.stem, bin_length, figures, force
        )
        for video in videos
    ]
    count = min(usable_cores(), len(jobs)) if workers is None else workers
    pool = DaskWorkers(scheduler) if scheduler else LocalWorkers(count, _GRACE_SECONDS)
    failed = set[Path]()
    with pool, progress_bar() as bar:
        for job, result in finish_with_progress(pool, _work, jobs, bar, f"Studying {len(jobs)} videos"):
            outcome = result if isinstance(result, _VideoOutcome) else _VideoOutcome([], str(result))
            for warning in outcome.warnings:
                say(f"warning: {warning}")
            if outcome.error:
                say(f"error: {job.video.name}: {outcome.error}")
                failed.add(job.folder)
    rows = animal_rows({job.folder: job.video for job in jobs if job.folder not in failed})
    if not rows:
        raise ValueError("no video could be measured")
    with filling(out, _RESULTS, [table], force=True, kind="study") as draft:
        (draft / "animals.csv").write_text(study_text(rows), encoding="utf-8", errors="replace", newline="")
        figure = group_figure(rows)
        for name in _RESULTS[1:]:
            save_figure(figure, draft / name, 300)
    if failed:
        raise ValueError(f"{len(failed)} of {len(jobs)} videos failed, and are left out of {out / 'animals.csv'}")
    counted = f"{len(rows)} animal{'s' * (len(rows) > 1)} in {len(jobs)} video{'s' * (len(jobs) > 1)}"
    doubtful = sum(float(row["time_in_doubt"]) > 0 for row in rows)
    advice = f"{doubtful} have time in doubt; each video's contacts.csv lists the crossings to look at.\n" * bool(
        doubtful
    )
    return f"Measured {counted}. {advice}Wrote {', '.join(_RESULTS)} to {out}."


def _work(job: _VideoJob) -> _VideoOutcome:
    video, error = job.video, None

    def tracking(done: int, total: int | None) -> None:
        report_progress(_TRACKING_SHARE * done / total if total else 0)

    with warnings.catch_warnings(record=True) as caught:
        try:
            # The rate is left to measuring, so that a change of it needs no tracking.
            request = TrackRequest(
                str(video.path), job.tracks, count=video.count, arena=video.arena, resume=True, force=job.force
            )
            run_request(request, tracking, lambda line: None)
            analyse(
                job.tracks,
                job.folder,
                video.calibration,
                zones=video.zones,
                source=video.path,
                fps=video.fps,
                bin=job.bin_length,
                figures=job.figures,
                force=True,
                progress=lambda done, total: report_progress(_TRACKING_SHARE + (1 - _TRACKING_SHARE) * done / total),
            )
        except (ValueError, OSError, MemoryError) as fault:
            error = describe(fault)
    return _VideoOutcome([str(warning.message) for warning in caught], error)
