"""Running one `track` job: check everything, then track, writing as it goes."""

import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import chain, groupby, islice, takewhile
from pathlib import Path

from sketchtrack.cli.drawing.overlay import Overlay
from sketchtrack.cli.tracking.following import Step, follow, new_targets, warm_up
from sketchtrack.cli.tracking.plan import Job, plan_fresh, plan_resumed, restore
from sketchtrack.cli.tracking.summary import Summary
from sketchtrack.limits import MAX_FRAME_SIDE
from sketchtrack.sequences.opening import Opened, open_source
from sketchtrack.sequences.outputs import check_outputs
from sketchtrack.sequences.sources.live import LiveSource, is_live
from sketchtrack.sequences.sources.source import Frame, Recording, Source
from sketchtrack.sequences.sources.video_writer import CODECS, VideoWriter, check_video_name
from sketchtrack.sequences.tracks.sidecar import TrackInfo, write_info
from sketchtrack.sequences.tracks.starts import Start, read_starts
from sketchtrack.sequences.tracks.track_file import JsonLinesWriter, TrackRow, TrackWriter

Progress = Callable[[int, int | None], None]  # frames done, and frames in all if known

_NOT_CSV = (".json", ".jsonl", ".xml", ".xls", ".xlsx", ".ods")


def check_job_outputs(job: Job, inputs: Iterable[Path | None]) -> None:
    if job.out and job.out.suffix.lower() in CODECS:
        raise ValueError(f"--out names the track file, which is CSV; for a video, use `track --video {job.out}`")
    if job.out and job.out.suffix.lower() in _NOT_CSV:
        raise ValueError(f"the track file is CSV, so call it {job.out.with_suffix('.csv')}, not {job.out}")
    if job.video:
        check_video_name(job.video)
    everything = [*job.track_files, job.video]
    check_outputs(everything, [*inputs, job.find_starts_file()], force=True)
    check_outputs([job.video] if job.continues else everything, force=job.force)


def run_job(job: Job, progress: Progress, report: Callable[[str], None]) -> None:
    """Track one source. Once tracking has begun, `report` gets the summary's lines however the run ends."""
    if is_live(job.address):
        check_job_outputs(job, [])
        if not job.boxes and not job.starts_file:
            raise ValueError("a camera or stream needs --box x,y,w,h; to draw one, use `sketchtrack live`")
        unseen = (MAX_FRAME_SIDE, MAX_FRAME_SIDE)
        ids = (
            {start.id for start in read_starts(job.starts_file, job.address, unseen)} if job.starts_file else job.boxes
        )
        warm_up(job.tracker, job.seed, job.options, several=len(ids) > 1)
    opened = open_source(job.address, job.fps, job.timeout, job.patience)
    with opened.source:
        check_job_outputs(job, opened.files)
        info, earlier = (
            plan_resumed(job, opened, job.out) if job.out and job.continues else (plan_fresh(job, opened), [])
        )
        _track(job, opened, info, earlier, progress, report)


def _track(
    job: Job,
    opened: Opened,
    info: TrackInfo,
    earlier: list[TrackRow],
    progress: Progress,
    report: Callable[[str], None],
) -> None:
    source = opened.source
    first = job.start if job.start is not None else (earlier or info.starts)[0].frame
    steps = _steps(job, source, info, earlier, first)
    # The first step comes before any output is touched, so that a run that cannot start replaces nothing.
    opening = list(islice(steps, 1))
    if not opening and not earlier:
        raise ValueError(f"{source.name} has {source.count} frames, so it has no frame {first} to start on")
    summary, overlay = Summary(opened.truths), Overlay()
    summary.add(earlier)
    with ExitStack() as outputs:
        video = None
        if job.video:
            video = outputs.enter_context(closing(VideoWriter.like(job.video, source)))
        writer = TrackWriter(job.out, info, earlier) if job.out else JsonLinesWriter(sys.stdout)
        outputs.callback(writer.close)
        outputs.callback(_report, summary, source, report)
        if video and earlier and isinstance(source, Recording):
            for frame, rows in _replay(source, earlier, first):
                video.write(overlay.draw(frame.image, rows), frame.time)
        for frame, rows in chain(opening, steps):
            writer.write(rows)
            summary.count(frame.number)
            summary.add(rows)
            if video:
                video.write(overlay.draw(frame.image, rows), frame.time)
            total = min(source.count - first, job.frames or source.count) if source.count else job.frames
            progress(frame.number - first + 1 if isinstance(source, Recording) else summary.frames, total)
    reached = summary.last_frame if summary.frames else earlier[-1].frame
    if job.frames is None and (unreached := [start for start in info.starts if start.frame > (reached or 0)]):
        missed = f"the box for id {unreached[0].id} on frame {unreached[0].frame}"
        warnings.warn(f"{source.name} ended before {missed}", stacklevel=1)
    if job.out and job.out.is_file() and source.count != info.frame_count:  # the video's header was wrong
        write_info(job.out, replace(info, frame_count=source.count))


def _steps(job: Job, source: Source, info: TrackInfo, earlier: list[TrackRow], first: int) -> Iterator[Step]:
    """The frames still to track, with their rows. The first step completes the last frame of `earlier`."""
    several = len({start.id for start in info.starts} | {row.id for row in earlier}) > 1
    targets = new_targets(info.tracker, info.seed, info.options, several)
    if not isinstance(source, Recording):
        yield from follow(islice(source.frames(first), job.frames), targets, info.starts)
        return
    # A kill may have cut the last frame's rows short, so a resumed run tracks that frame again.
    since = earlier[-1].frame if earlier else first
    written = {row.id: row for row in earlier if row.frame == since}
    restore(targets, source, [row for row in earlier if row.frame < since])
    starts = list(info.starts)
    starts += [Start(since, row.id, row.box) for row in written.values() if row.id not in targets.ids]
    frames: Iterator[Frame] = source.frames(since)
    if job.frames is not None:
        frames = takewhile(lambda frame: frame.number < first + (job.frames or 0), frames)
    for frame, rows in follow(frames, targets, starts, since):
        if frame.number > since or not written:
            yield frame, rows
        else:
            earlier += [row for row in rows if row.id not in written]


def _replay(source: Recording, rows: list[TrackRow], first: int) -> Iterator[Step]:
    by_frame = {number: list(group) for number, group in groupby(rows, lambda row: row.frame)}
    for frame in takewhile(lambda frame: frame.number <= rows[-1].frame, source.frames(first)):
        yield frame, by_frame.get(frame.number, [])


def _report(summary: Summary, source: Source, report: Callable[[str], None]) -> None:
    for line in summary.lines():
        report(line)
    if isinstance(source, LiveSource):
        report(f"  dropped frames: {source.dropped}; reconnections: {source.reconnections}")
