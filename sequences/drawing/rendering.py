"""The annotated video of a track file."""

from collections.abc import Collection
from contextlib import closing
from pathlib import Path

from sketchtrack.box import Box
from sketchtrack.sequences.drawing.overlay import Overlay
from sketchtrack.sequences.outlines.outline_file import Outlines, read_outlines
from sketchtrack.sequences.outputs import check_outputs, locked, replacing
from sketchtrack.sequences.sources.source import check_same_size
from sketchtrack.sequences.sources.video_writer import VideoWriter, check_video_name
from sketchtrack.sequences.tracks.stored import ProgressCallback, StoredTracks, TracksOrPath, no_progress


def render(
    tracks: TracksOrPath,
    out: str | Path,
    *,
    source: str | Path | None = None,
    ids: Collection[int] | None = None,
    labels: bool = True,
    trails: bool = True,
    tags: bool = True,
    outlines: bool = True,
    force: bool = False,
    progress: ProgressCallback = no_progress,
) -> int:
    """Draw a track file on its recording, from the file's first frame to its last.

    Args:
        tracks: The track file.
        out: The video to write. It appears only when it is whole.
        source: The recording that was tracked, by default the one that the sidecar names.
        ids: The targets to draw, by default all.
        labels: Whether to show each target's class.
        trails: Whether to draw where each target has just been.
        tags: Whether to show ids and confidence.
        outlines: Whether to draw the outlines that lie beside the track file.
        force: Replace a file that exists.
        progress: Called with the frames done and their total. It may raise to stop.

    Returns:
        The number of frames written.
    """
    out = Path(out)
    check_video_name(out)
    stored = StoredTracks.of(tracks, ids)
    targets, first, last = set(stored.targets), int(stored.rows.frame[0]), int(stored.rows.frame[-1])
    overlay = Overlay(
        stored.labels(default="") if labels else None, trails, tags, stored.info.colours if stored.info else None
    )
    drawn = read_outlines(stored.path) if outlines else Outlines.of()
    written = 0

    def box_at(frame: int, target: int) -> Box | None:
        there = stored.rows.on_frame(frame)
        return next((Box(*box) for box in there.box[there.id == target]), None)

    with stored.open_source(source) as opened:
        check_outputs([out], [*stored.inputs, *opened.files], force)
        recording = opened.source
        with (
            locked(out),
            replacing(out) as draft,
            closing(VideoWriter.like(draft, recording)) as writer,
        ):
            for frame in recording.frames(first):
                if frame.number > last:
                    break
                check_same_size(recording, frame)
                rows = [row for row in stored.rows.on_frame(frame.number) if row.id in targets]
                polygons = {row.id: drawn.shown(row, box_at) for row in rows} if len(drawn) else None
                writer.write(overlay.draw(frame.image, rows, polygons), frame.time)
                written += 1
                progress(frame.number - first + 1, last - first + 1)
            if not written:
                raise ValueError(f"none of frames {first}-{last} of {recording.name} can be read")
    return written
