"""Where a run's targets come from: boxes, ground truth, or a file of saved targets."""

import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import sketchtrack
from sketchtrack.box import checked_box
from sketchtrack.cli.tracking.request import TrackRequest
from sketchtrack.cli.tracking.saving import EndedTargets
from sketchtrack.limits import usable_cores
from sketchtrack.protocols import MultiTracker
from sketchtrack.sequences.datasets.sequence import Sequence
from sketchtrack.sequences.opening import Opened
from sketchtrack.sequences.sources.fingerprints import file_fingerprint
from sketchtrack.sequences.sources.source import Source
from sketchtrack.sequences.tracks.rows import StartingBox, TrackRow, Tracks, labels_of
from sketchtrack.sequences.tracks.saved_targets import load_targets
from sketchtrack.sequences.tracks.sidecar import TrackInfo
from sketchtrack.sequences.tracks.starts import check_target_count, read_starts
from sketchtrack.sequences.tracks.targets import Targets, fits


@dataclass
class RunPlan:
    """What a run begins with."""

    info: TrackInfo
    targets: Targets
    starts: list[StartingBox]
    first: int  # the frame that --frames counts from
    since: int  # the frame that tracking begins on
    earlier: Tracks = field(default_factory=lambda: Tracks.of([]))  # a resumed file's rows
    ended: EndedTargets = field(default_factory=EndedTargets)
    has_checkpoint: bool = False  # one that it was restored from

    def completed(self, rows: list[TrackRow]) -> None:
        """Add to the last frame of `earlier` those of its rows that a kill had cut off."""
        there = self.earlier.on_frame(self.since).ids
        if missing := [row for row in rows if row.id not in there]:
            self.earlier = Tracks.of([*self.earlier, *missing])


def new_tracker(name: str, seed: int, options: dict[str, Any], threads: int | None) -> MultiTracker:
    """The one kind of tracker that commands use, for one target or many. With None, a thread for each core."""
    return sketchtrack.create_multi(name, seed, threads=threads or usable_cores(), **options)


def plan_fresh(request: TrackRequest, opened: Opened) -> RunPlan:
    if request.load_targets and (request.tracker or request.options or request.seed is not None):
        raise ValueError(f"{request.load_targets} holds its own tracker, so give no --tracker, --option or --seed")
    loaded = load_targets(request.load_targets, request.threads or 1) if request.load_targets else None
    source, starts = opened.source, find_starts(request, opened, loaded[0].last_id + 1 if loaded else 1)
    check_target_count(starts, "this run", loaded[0].ids if loaded else ())
    if not starts and not request.needs_no_box:
        where = f" from frame {request.start} on" if opened.truths and request.start else ""
        advice = "give --box x,y,w,h or --starts FILE, or --count N for animals, or draw a box in `sketchtrack play`"
        raise ValueError(f"{source.name} has no ground truth{where} to start from; {advice}")
    settings = {"tracker": request.tracker or "default", "seed": request.seed or 0, "options": request.options}
    labels: dict[int, str] = {}
    if loaded:
        targets, notes = loaded
        settings.update(notes.settings)
        labels = notes.labels
    else:
        targets = Targets(
            new_tracker(request.tracker or "default", request.seed or 0, request.options, request.threads)
        )
    targets.last_id = max([targets.last_id, *(start.id for start in starts)])
    labels |= labels_of(starts)
    info = TrackInfo.of(
        source, starts=starts, labels=labels, offline=request.offline, **settings, **detection_facts(request.detections)
    )
    first = request.start if request.start is not None else 0 if request.needs_no_box else starts[0].frame
    return RunPlan(info, targets, starts, first, first)


def detection_facts(path: Path | None) -> dict[str, Any]:
    """What a sidecar holds of a detections file."""
    if path is None:
        return {}
    fingerprint = file_fingerprint(path, pieces=sys.maxsize) if path.is_file() else None  # a pipe is read only once
    return {"detections": str(path.absolute()), "detections_fingerprint": fingerprint}


def find_starts(request: TrackRequest, opened: Opened, first_id: int = 1) -> list[StartingBox]:
    """The boxes that were given or, failing all else, the ground truth's. Those with no id count from `first_id`."""
    given = given_starts(request, opened.source, first_id)
    return given if given or request.needs_no_box else _true_starts(request, opened)


def given_starts(request: TrackRequest, source: Source, first_id: int = 1) -> list[StartingBox]:
    first, size = request.start or 0, (source.width, source.height)
    if file := request.find_starts_file():
        starts = read_starts(file, source.name, size, first, first_id)
        if starts[0].frame < first:
            raise ValueError(f"{file} has a box on frame {starts[0].frame}, before --start {first}")
        return starts
    return [StartingBox(first, target, checked_box(box, *size)) for target, box in enumerate(request.boxes, first_id)]


def _true_starts(request: TrackRequest, opened: Opened) -> list[StartingBox]:
    """Each target from its first usable true box to the end of its truth."""
    starts = (_true_start(target, truth, request.start, opened.source) for target, truth in opened.truths.items())
    return sorted(start for start in starts if start)


def _true_start(target: int, truth: Sequence, first: int | None, source: Source) -> StartingBox | None:
    if first is None:  # OTB's Tiger1 starts after five excluded frames
        excluded = truth.excluded_starts[0] if truth.excluded_starts else range(0)
        first = truth.first_frame + (excluded.stop if 0 in excluded else 0)
    end = truth.first_frame + len(truth.truth)
    for frame in range(max(first, truth.first_frame), end):
        if (box := truth.box_on(frame)) and fits(box, source.width, source.height):
            return StartingBox(frame, target, box, end - 1)
    return None
