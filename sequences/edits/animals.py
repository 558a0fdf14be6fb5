"""Tracks that "Find animals" made. A keyframe says who is who, and all are then solved again without the video."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from sketchtrack.box import Box
from sketchtrack.protocols import DOUBT
from sketchtrack.sequences.edits.intervals import END, Intervals
from sketchtrack.sequences.edits.track import IN_QUESTION, Track
from sketchtrack.sequences.outlines.outline_file import Outlines
from sketchtrack.sequences.sources.source import FrameImages, Recording
from sketchtrack.sequences.tracks.rows import Tracks

_PIN_FRAMES = 10  # between the boxes of a locked track that say who it is


class FoundAnimals:
    """Making one reads the recording. The arguments are those of `discover`."""

    def __init__(
        self,
        recording: Recording,
        count: int,
        arena: list[np.ndarray] | None,
        seed: int,
        progress: Callable[[int, int], None],
    ) -> None:
        from sketchtrack.animals.discover import survey_animals

        images = FrameImages(recording)
        self._survey, self._fps = (
            survey_animals(images, count, arena=arena, seed=seed, progress=progress),
            recording.fps,
        )
        self._times, self._changes = np.array([(images.time(n), images.change(n)) for n in range(len(images))]).T

    def tracks(self) -> dict[int, Track]:
        whole = Intervals.of([range(len(self._times))])
        return self.solved({target: Track(target, present=whole, found=self) for target in self._survey.solve()})

    def outlines(self) -> Outlines:
        """Of the animals' blobs, as they are before any keyframe."""
        from sketchtrack.animals.scan import OUTLINE_EVERY

        return Outlines.of(
            (target, frame, animal.box[frame], animal.outline(frame) or [])
            for target, animal in self._survey.solve().items()
            for frame in range(0, len(animal), OUTLINE_EVERY)
        )

    def solved(self, tracks: Mapping[int, Track]) -> dict[int, Track]:
        """These, with new rows. Keyframes and absences stay, and a locked track keeps its animal."""
        solution = self._survey.solve({target: _pins(track) for target, track in tracks.items()})
        return {
            target: self._with(track, solution[target])
            for target, track in tracks.items()
            if not track.locked or track.pending
        }

    def _with(self, track: Track, animal: Any) -> Track:
        rows = Tracks.blank(len(self._times))
        rows.frame[:], rows.time[:], rows.change[:] = np.arange(len(rows)), self._times, self._changes
        for name in ("box", "confidence", "lost", "angle", "centroid", "heading"):
            rows.records[name] = getattr(animal, name)
        rows.centroid[rows.lost] = rows.heading[rows.lost] = np.nan
        rows.velocity[:], rows.keyframe[list(track.keyframes)] = animal.velocity * self._fps, True
        is_kept = np.zeros(len(rows), bool)
        for run in track.present:
            is_kept[run.start : run.stop] = True
        solved = track.with_rows(rows[is_kept & ~np.isnan(rows.time)], range(END))
        looks = (look for look in track.looks if (old := track.row(look)) and old.box == Box(*animal.box[look]))
        return replace(solved, pending=Intervals(), looks=tuple(looks))


def _pins(track: Track) -> dict[int, Box]:
    """Its keyframes, and its first sure box if that is earlier, or a correction would rename it from the start."""
    rows = track.rows()
    is_sure = ~rows.lost & (rows.confidence >= DOUBT)
    for run in track.pending:
        own = (rows.frame >= run.start) & (rows.frame < min(run.stop, END - 1))
        is_sure[own] = ~rows.lost[own] & (rows.confidence[own] >= DOUBT * IN_QUESTION)
    is_pin = rows.keyframe | (track.locked & is_sure & (rows.frame % _PIN_FRAMES == 0))
    is_pin[np.flatnonzero(is_sure)[:1]] = True
    return {row.frame: row.box for row in rows[is_pin]}
