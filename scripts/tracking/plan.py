"""What a `track` run will do: its starting boxes, and where a resumed run picks up."""

import math
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any

from sketchtrack.box import Box, checked_box
from sketchtrack.cli.tracking.following import Targets, fits, last_sighting
from sketchtrack.sequences.datasets.sequence import Sequence
from sketchtrack.sequences.opening import Opened
from sketchtrack.sequences.sources.live import is_live
from sketchtrack.sequences.sources.source import Recording, Source
from sketchtrack.sequences.tracks.sidecar import TrackInfo, read_info, sidecar_path
from sketchtrack.sequences.tracks.starts import Start, read_starts, starts_beside
from sketchtrack.sequences.tracks.track_file import TrackRow, by_target, read_tracks


@dataclass(frozen=True)
class Job:
    """One source, and what the user asked for it."""

    address: str
    out: Path | None  # None for JSON Lines on standard output
    video: Path | None = None
    boxes: list[Box] = field(default_factory=list)
    starts_file: Path | None = None
    tracker: str = "default"
    options: dict[str, Any] = field(default_factory=dict)
    seed: int = 0
    start: int | None = None
    frames: int | None = None
    fps: float | None = None
    timeout: float = 5.0
    patience: float = math.inf
    force: bool = False
    resume: bool = False

    @property
    def continues(self) -> bool:
        """Whether there is earlier work to resume."""
        return self.resume and self.out is not None and self.out.is_file()

    @property
    def track_files(self) -> list[Path]:
        if self.out is None:
            return []
        is_pipe = self.out.exists() and not self.out.is_file()
        return [self.out] if is_pipe else [self.out, sidecar_path(self.out)]

    def find_starts_file(self) -> Path | None:
        if self.starts_file or self.boxes or is_live(self.address):
            return self.starts_file
        beside = starts_beside(Path(self.address))
        return beside if beside.is_file() else None


def find_starts(job: Job, opened: Opened) -> list[Start]:
    return _given_starts(job, opened.source) or _true_starts(job, opened)


def same_source(first: str, second: str) -> bool:
    """By last name only, since a source may have moved, or come from another system."""
    return PureWindowsPath(first).name == PureWindowsPath(second).name


def plan_fresh(job: Job, opened: Opened) -> TrackInfo:
    starts = find_starts(job, opened)
    if not starts:
        where = f" from frame {job.start} on" if opened.truths and job.start else ""
        advice = "give --box x,y,w,h or --starts FILE, or draw a box in `sketchtrack play`"
        raise ValueError(f"{opened.source.name} has no ground truth{where} to start from; {advice}")
    return TrackInfo.of(opened.source, tracker=job.tracker, options=job.options, seed=job.seed, starts=starts)


def plan_resumed(job: Job, opened: Opened, out: Path) -> tuple[TrackInfo, list[TrackRow]]:
    """The earlier run's settings and rows. Asking for other settings is an error, since they would mix in one file."""
    rows, info, source = list(read_tracks(out, exact=True)), read_info(out), opened.source
    if info is None:
        if not rows:
            return plan_fresh(job, opened), rows
        return TrackInfo.of(source, tracker=job.tracker, options=job.options, seed=job.seed), rows
    differences = {
        f"the source {info.source}": not same_source(info.source, source.name),
        f"{info.width}x{info.height} frames": (info.width, info.height) != (source.width, source.height),
        f"--fps {info.fps:g}": not math.isclose(info.fps, source.fps, rel_tol=0.01) and job.fps is not None,
        f"--tracker {info.tracker}": job.tracker not in ("default", info.tracker),
        f"--seed {info.seed}": job.seed not in (0, info.seed),
        f"the options {info.options}": job.options not in ({}, info.options),
        "other starting boxes": bool(info.starts) and _given_starts(job, source) not in ([], info.starts),
    }
    for what, differs in differences.items():
        if differs:
            raise ValueError(f"cannot resume {out}: it was made with {what} (see {sidecar_path(out)})")
    source.fps = info.fps
    return (info, rows) if rows or info.starts else (plan_fresh(job, opened), rows)


def restore(targets: Targets, source: Recording, rows: list[TrackRow]) -> None:
    """Show the tracker each target that `rows` end with: as it was first seen, then as it was last seen."""
    anchors, size = set(), (source.width, source.height)
    for target, track in by_target(rows).items():
        if track[-1].frame == rows[-1].frame:
            last = last_sighting(reversed(track), *size)
            if last is None:
                raise ValueError(f"cannot resume: id {target} is lost or outside the frame in every row")
            anchors |= {next(row for row in track if not row.lost and fits(row.box, *size)), last}
    for row in sorted(anchors):
        frame = source.frame(row.frame)
        if frame is None:
            raise ValueError(f"cannot resume: the track file has frame {row.frame}, but {source.name} does not")
        targets.place(row.id, frame.image, row.box)


def _given_starts(job: Job, source: Source) -> list[Start]:
    first, size = job.start or 0, (source.width, source.height)
    if file := job.find_starts_file():
        starts = read_starts(file, source.name, size, first)
        if starts[0].frame < first:
            raise ValueError(f"{file} has a box on frame {starts[0].frame}, before --start {first}")
        return starts
    return [Start(first, target, checked_box(box, *size)) for target, box in enumerate(job.boxes, 1)]


def _true_starts(job: Job, opened: Opened) -> list[Start]:
    """Each target from its first usable true box to the end of its truth."""
    starts = (_true_start(target, truth, job.start, opened.source) for target, truth in opened.truths.items())
    return sorted(start for start in starts if start)


def _true_start(target: int, truth: Sequence, first: int | None, source: Source) -> Start | None:
    if first is None:  # OTB's Tiger1 starts after five excluded frames
        excluded = truth.excluded_starts[0] if truth.excluded_starts else range(0)
        first = truth.first_frame + (excluded.stop if 0 in excluded else 0)
    end = truth.first_frame + len(truth.truth)
    for frame in range(max(first, truth.first_frame), end):
        if (box := truth.box_on(frame)) and fits(box, source.width, source.height):
            return Start(frame, target, box, end - 1)
    return None
