"""The frame loop that the commands share: frames and starting boxes in, rows of a track file out."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping

import numpy as np

from sketchtrack.cli.tracking.remote import RemoteControl
from sketchtrack.sequences.sources.source import Frame
from sketchtrack.sequences.tracks.detections import apart_from
from sketchtrack.sequences.tracks.rows import StartingBox, TrackRow
from sketchtrack.sequences.tracks.targets import Targets

TrackedFrame = tuple[Frame, list[TrackRow]]


def follow(
    frames: Iterable[Frame],
    targets: Targets,
    starts: Iterable[StartingBox],
    since: int = 0,
    detections: Mapping[int, np.ndarray] | None = None,
    remote: RemoteControl | None = None,
    ending: Callable[[Targets, int], None] | None = None,
) -> Iterator[TrackedFrame]:
    """Track until the frames run out, or the targets do and no more can come.

    Args:
        frames: In order.
        targets: The tracker.
        starts: One whose own frame is missing (dropped or damaged) takes the next.
        since: Starts before this frame have been placed already.
        detections: A detector's boxes, by the frame that it ran on.
        remote: Commands from another process.
        ending: Called for a target that has had its last frame, before it is removed.
    """
    ordered = sorted(starts, key=lambda start: start.frame)
    pending = deque(start for start in ordered if start.frame >= since)
    lasts = {start.id: start.last for start in ordered if start.frame < since and start.last is not None}
    detections = detections or {}
    last_detected = max(detections, default=-1)
    for frame in frames:
        for target in [target for target, last in lasts.items() if last < frame.number]:
            del lasts[target]
            if target in targets.ids:
                if ending:
                    ending(targets, target)
                targets.remove(target)
        if not (targets.ids or pending or frame.number <= last_detected or (remote and remote.is_open)):
            return
        due = []
        while pending and pending[0].frame <= frame.number:
            due.append(pending.popleft())
        found, given = detections.get(frame.number), [start.box for start in due]
        try:
            rows = remote.update(frame, found, given) if remote else targets.update(frame, apart_from(found, given))
        except ValueError as fault:
            raise ValueError(f"stopped at frame {frame.number}: {fault}") from None
        for start in due:
            targets.place(start.id, frame.image, start.box)
            rows[start.id] = TrackRow.given(frame.number, frame.time, start.id, start.box).moving_as(rows.get(start.id))
            if start.last is not None:
                lasts[start.id] = start.last
        if remote:
            remote.apply(frame, rows)
        yield frame, [rows[target] for target in sorted(rows)]
