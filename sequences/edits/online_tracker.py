"""The tracker that works a frame at a time, and how it takes up a target in the middle of its track."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import sketchtrack
from sketchtrack.box import Box
from sketchtrack.engine.engine import Engine
from sketchtrack.protocols import Inspection
from sketchtrack.sequences.edits.frame_cache import FrameCache
from sketchtrack.sequences.edits.track import Track
from sketchtrack.sequences.sources.source import Frame
from sketchtrack.sequences.tracks.rows import UNMEASURED, TrackRow
from sketchtrack.sequences.tracks.targets import Targets, fits, last_sighting

_MOST_KEYFRAMES = 4  # that a target is learned from, since each costs a seek


class TrackerChoice(NamedTuple):
    """The tracker that the user asked for."""

    tracker: str = "default"
    seed: int = 0
    options: dict[str, Any] = {}  # noqa: RUF012 (it is never changed)

    def check(self) -> None:
        """Raise ValueError for an unknown name or option."""
        sketchtrack.create_multi(self.tracker, self.seed, **self.options)

    def warm_up(self) -> None:
        """Load or compile its kernels, so that no frame waits for them."""
        sketchtrack.warm_up(self.tracker, **self.options)


class OnlineTracker(Targets):
    """Follows targets that a person adds, corrects and removes at will, forwards (`step` 1) or backwards (-1)."""

    def __init__(self, choice: TrackerChoice, step: int = 1) -> None:
        super().__init__(sketchtrack.create_multi(choice.tracker, choice.seed, **choice.options))
        self._step = step

    def learn(self, tracks: Iterable[Track], frames: FrameCache, origin: int) -> None:
        """Take up targets in the middle of their tracks, from their keyframes and how they last looked by `origin`."""
        size = frames.source.width, frames.source.height
        references = [row for track in tracks for row in _reference_rows(track, origin, self._step, size)]
        for row in sorted(references, key=lambda row: row.frame * self._step):
            self.place(row.id, frames.near(row.frame).image, row.box)
            self.keep_angle(row.id, row.angle)

    def track(self, frame: Frame, settled: Iterable[Box] = ()) -> dict[int, TrackRow]:
        """Each target's row on the next frame. Velocities are for time running forwards, whatever `step` is.

        The engine keeps its targets clear of the `settled` boxes of others.
        """
        if isinstance(self.tracker, Engine):
            self.tracker.settled = list(settled)
        if not self.ids:
            return {}
        step, rows = self._step, self.update(frame._replace(time=frame.time * self._step))
        return {
            target: row._replace(
                time=frame.time,
                velocity=(row.velocity[0] * step, row.velocity[1] * step),
                change=row.change if step > 0 else UNMEASURED,
            )
            for target, row in sorted(rows.items())
        }

    def inspect(self) -> dict[int, Inspection]:
        inspections = self.tracker.inspect()
        return {target: inspections[own] for target, own in self.own_ids.items() if own in inspections}


def _reference_rows(track: Track, origin: int, step: int, size: tuple[int, int]) -> list[TrackRow]:
    """The target's first keyframe, its nearest ones, and its last sighting."""
    keyframes = [key for key in track.keyframes[::step] if (origin - key) * step >= 0]
    given = filter(None, map(track.row, {*keyframes[:1], *keyframes[1 - _MOST_KEYFRAMES :]}))
    seen = last_sighting((row for row in track.rows_from(origin, -step) if row.frame not in track.pending), *size)
    if seen is None:
        raise ValueError(f"#{track.id} has not been seen by frame {origin}. Redraw or remove it.")
    return [*(row for row in given if row != seen and fits(row.box, *size)), seen]
