"""`track --count`: animals found from their number; and telling those who give boxes when that would do."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from sketchtrack.cli.console import command_line
from sketchtrack.cli.tracking.offline import keyframes_of
from sketchtrack.cli.tracking.recorder import Recorder
from sketchtrack.cli.tracking.request import TrackRequest
from sketchtrack.cli.tracking.starting import given_starts
from sketchtrack.protocols import DOUBT
from sketchtrack.sequences.opening import Opened, open_source
from sketchtrack.sequences.outlines.outline_file import Outlines, write_outlines
from sketchtrack.sequences.outputs import is_pipe, locked
from sketchtrack.sequences.sources.source import FrameImages, Recording
from sketchtrack.sequences.tracks.rows import Tracks
from sketchtrack.sequences.tracks.sidecar import TrackInfo, read_info, write_info
from sketchtrack.sequences.tracks.starts import StartingBox
from sketchtrack.sequences.tracks.track_file import read_tracks, write_tracks

if TYPE_CHECKING:
    from sketchtrack.animals.tracks import AnimalTrack

_ANIMALS_SHOWN, _SPANS_SHOWN = 12, 4


def run_counted(request: TrackRequest, progress: Callable[[int, int], None], report: Callable[[str], None]) -> None:
    """Nothing is written until all is solved. With `--resume`, a finished track file of the same job is kept."""
    from sketchtrack.animals.discover import discover
    from sketchtrack.animals.scan import OUTLINE_EVERY

    assert request.count and request.out
    out = request.out
    if request.threads:
        cv2.setNumThreads(request.threads)  # the rest of the work is on one
    with ExitStack() as held:
        opened = held.enter_context(open_source(request.address, request.fps, channel=request.channel))
        source = opened.source
        assert isinstance(source, Recording)
        is_begun = request.resume and not out.exists() and _is_ours(out)
        replace(request, force=request.force or is_begun).check_outputs(opened.files)
        held.enter_context(locked(out))
        starts, arena = given_starts(request, source), _arena(request)
        facts = {"seed": request.seed or 0, "offline": True, "animals": request.count, "arena": arena}
        info = TrackInfo.of(source, starts=starts, **facts)
        started, images = time.perf_counter(), FrameImages(source, request.frames)
        if request.continues and _is_finished(request, info, len(images)):
            report("Tracked already.")
            return
        found = discover(images, request.count, info.seed, keyframes_of(starts, len(images)), arena, progress)
        seconds, lines = time.perf_counter() - started, list(_troubles(found))
        outlines = Outlines.of(
            (animal, frame, track.box[frame], track.outline(frame) or [])
            for animal, track in found.items()
            for frame in range(0, len(track), OUTLINE_EVERY)
        )
        rows = rows_of_animals(found, images, source.fps)
        info = replace(info, frame_count=source.count)  # a video's header may have been wrong
        if not is_pipe(out):
            out.parent.mkdir(parents=True, exist_ok=True)
            if not out.exists():  # or a kill could leave a track file that --resume does not know
                write_info(out, info)
        write_tracks(out, rows, None if is_pipe(out) else info)
        if not is_pipe(out):
            write_outlines(out, outlines)
        report(f"Found {len(found)} animal{'s' * (len(found) > 1)} in {len(images)} frames, in {seconds:.1f} s.")
        for line in lines:
            report(line)
        if info.time_origin == "assumed":
            report(f"  no frame rate is stated, so times assume {source.fps:g} fps; --fps gives the true one")
        if request.video:
            with Recorder(source, info, None, request.video) as recorder:
                for frame in takewhile(lambda frame: frame.number < len(images), source.frames()):
                    recorder.draw(frame, list(rows.on_frame(frame.number)))
                    progress(frame.number + 1, len(images))


def rows_of_animals(found: Mapping[int, "AnimalTrack"], images: FrameImages, fps: float) -> Tracks:
    """What `discover` gave, as a track file's rows. Damaged frames have none."""
    times = np.array([images.time(number) for number in range(len(images))])
    frames = np.flatnonzero(~np.isnan(times))
    steps = np.diff(times[frames], prepend=np.nan) / np.diff(frames, prepend=-1)
    changes = [images.change(number) for number in frames.tolist()]
    rows = Tracks.blank(len(frames) * len(found))
    for place, (animal, track) in enumerate(found.items()):
        own = Tracks(rows.records[place :: len(found)])
        own.frame[:], own.time[:], own.id[:], own.change[:] = frames, times[frames], animal, changes
        own.box[:], own.confidence[:], own.lost[:] = track.box[frames], track.confidence[frames], track.lost[frames]
        own.centroid[:], own.heading[:], own.angle[:] = (
            track.centroid[frames],
            track.heading[frames],
            track.angle[frames],
        )
        own.centroid[own.lost] = own.heading[own.lost] = np.nan
        own.velocity[:] = track.velocity[frames] / np.where(steps > 0, steps, 1 / fps)[:, None]
        own.keyframe[:] = np.isin(frames, list(track.given))
    return rows


def suggest_count(request: TrackRequest, opened: Opened, starts: list[StartingBox]) -> str | None:
    """A line for someone who gave boxes on the first frame of a recording that `--count` would suit."""
    from sketchtrack.animals.suitability import suggested_count

    were_given = request.boxes or request.find_starts_file()
    if not (were_given and isinstance(opened.source, Recording)) or request.frames or request.needs_no_box:
        return None
    count = suggested_count(FrameImages(opened.source), [start.box for start in starts if start.frame == 0])
    if count is None:
        return None
    return (
        f"This looks like {count} animal{'s' * (count > 1)} under a still camera. If so, no box is needed, and the "
        f"tracks are better with: {command_line('track', request.address, '--count', count)}"
    )


def _arena(request: TrackRequest) -> list[Any]:
    if request.arena is None:
        return []
    from sketchtrack.sequences.measurements.zones import read_zones  # which loads Shapely

    return [zone.corners.tolist() for zone in read_zones(request.arena)]


def _is_ours(out: Path) -> bool:
    """Whether a sidecar is there that a run which was killed may have left."""
    info = read_info(out)
    return info is not None and info.animals is not None


def _is_finished(request: TrackRequest, wanted: TrackInfo, length: int) -> bool:
    assert request.out
    stored = read_info(request.out)
    facts = {"recording": "fingerprint", "count": "animals", "arena": "arena", "channel": "channel"}
    facts |= {"--fps": "fps"} if request.fps else {}
    facts |= {"--seed": "seed"} if request.seed is not None else {}
    facts |= {"set of boxes": "starts"} if wanted.starts else {}
    differing = [name for name, fact in facts.items() if getattr(stored, fact, None) != getattr(wanted, fact)]
    if not differing and read_tracks(request.out).frame.max(initial=-1) + 1 < length:
        differing = ["number of frames"]
    if differing and not request.force:
        raise ValueError(f"{request.out} was tracked with another {differing[0]}; add --force to replace it")
    return not differing


def _troubles(found: Mapping[int, "AnimalTrack"]) -> Iterator[str]:
    unsure = {animal: ~track.lost & (track.confidence < DOUBT) for animal, track in found.items()}
    order = sorted(found, key=lambda animal: -int(unsure[animal].sum() + found[animal].lost.sum()))
    for animal in order[:_ANIMALS_SHOWN]:
        parts = [_spans("out of sight", found[animal].lost), _spans("in doubt", unsure[animal])]
        yield f"  animal {animal}: {'; '.join(filter(None, parts)) or 'never in doubt'}"
    if len(order) > _ANIMALS_SHOWN:
        yield f"  and {len(order) - _ANIMALS_SHOWN} more animals, with less doubt"


def _spans(what: str, flags: np.ndarray) -> str:
    edges = np.flatnonzero(np.diff(np.r_[False, flags, False])).reshape(-1, 2)
    shown = ", ".join(str(first) + f"-{stop - 1}" * (stop - first > 1) for first, stop in edges[:_SPANS_SHOWN].tolist())
    more = f" and {len(edges) - _SPANS_SHOWN} more spans" * (len(edges) > _SPANS_SHOWN)
    return f"{what} on frame{'s' * int(flags.sum() > 1)} {shown}{more}" if len(edges) else ""
