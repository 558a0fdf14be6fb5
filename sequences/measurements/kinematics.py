"""Each target's position, speed, acceleration, heading and distance, over the spans in which it was seen."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from sketchtrack.box import overlap
from sketchtrack.options import check_choice, check_number
from sketchtrack.sequences.measurements.calibration import Calibration
from sketchtrack.sequences.measurements.smoothing import (
    estimate_jitter,
    low_pass,
    moving_steps,
    shares_kept,
    smooth_path,
)
from sketchtrack.sequences.tracks.rows import Tracks
from sketchtrack.sequences.tracks.stored import StoredTracks, TracksOrPath

POINTS = {"centre": (0.5, 0.5), "bottom": (0.5, 1.0)}  # as shares of the box

_DROPPED_SECONDS = 0.2  # missing frames are taken as dropped, and not as an absence, up to this long,
_DROPPED_STEPS = 2.0  # or up to this many usual steps,
_MOST_DROPPED_FRAMES = 300  # but never beyond this many
_CORRECTION_STEPS = 3.0  # a keyframe off the last box, and this many of the last steps away, is a correction
_SPEED_SECONDS = 0.04  # the standard deviation of the Gaussian that speed is averaged over,
_SPEED_FRAMES = (1.0, 100.0)  # within these bounds
_SWAY_OF_USUAL_SPEED = 0.15
_SWAY_SIZES_A_SECOND = 0.2
_LONGEST_PERIOD = 10_000.0  # frames


class Gap(NamedTuple):
    """A stretch that no measurement includes."""

    first_frame: int  # the frames before and after it, or its own at either end of the track
    last_frame: int
    start: float
    end: float
    cause: str  # lost, absent, off the floor, or correction


@dataclass(frozen=True, eq=False)
class Kinematics:
    """One target's measurements. Lengths are in the calibration's unit, and times in seconds.

    Each array has an entry for every frame on which the target was seen.

    Attributes:
        id, label: The target's.
        frame, time: As in the track file.
        pixels, position: (n, 2) smoothed positions, in the picture and in real units.
        speed, acceleration: Along the path. NaN where the target is seen on one frame alone.
        heading: Degrees from the x axis towards the y axis, 0 to 360. NaN at rest.
        step, interval: The distance and the time since the entry before. Both are 0 after a gap.
        moving: Whether the target was under way. Swaying in place adds distance, but is not moving.
        starts_span: Whether the entry is the first, or follows a gap.
        gaps: What was left out.
        dropped_frames: Frames without a row that were interpolated over, as being too few to be an absence.
        jitter: The noise found in the positions, in pixels.
    """

    id: int
    label: str
    frame: np.ndarray
    time: np.ndarray
    pixels: np.ndarray
    position: np.ndarray
    speed: np.ndarray
    acceleration: np.ndarray
    heading: np.ndarray
    step: np.ndarray
    interval: np.ndarray
    moving: np.ndarray
    starts_span: np.ndarray
    gaps: list[Gap]
    dropped_frames: int
    jitter: float

    @property
    def duration(self) -> float:
        """The time that was measured, gaps left out."""
        return float(self.interval.sum())

    @property
    def distance(self) -> float:
        """The length of the path."""
        return float(self.step.sum())

    @property
    def mean_speed(self) -> float:
        """Distance over duration, rests included. NaN with no duration."""
        return self.distance / self.duration if self.duration else np.nan

    @property
    def max_speed(self) -> float:
        """The greatest smoothed speed. NaN with no duration."""
        return float(np.nanmax(self.speed)) if self.duration else np.nan

    @property
    def time_moving(self) -> float:
        """The part of the duration in which the target was not at rest."""
        return float(self.interval[self.moving].sum())

    @property
    def time_left_out(self) -> float:
        """The length of the gaps."""
        return sum((gap.end - gap.start for gap in self.gaps), 0.0)

    @property
    def dwell(self) -> np.ndarray:
        """The time that each entry stands for: half of the interval on either side."""
        return (self.interval + np.roll(self.interval, -1)) / 2

    def broken(self, values: np.ndarray) -> np.ndarray:
        """Values with NaN put in at each gap, so that a line drawn through them breaks there."""
        return np.insert(values, np.flatnonzero(self.starts_span)[1:], np.nan, axis=0)


def measure(
    tracks: TracksOrPath,
    calibration: Calibration | None = None,
    *,
    ids: Collection[int] | None = None,
    point: str = "centre",
    cutoff: float | None = None,
    min_speed: float = 0.0,
) -> dict[int, Kinematics]:
    """Measure each target of a track file. Nothing is written.

    Args:
        tracks: The track file.
        calibration: The map to real units. By default lengths are in pixels.
        ids: The targets to measure, by default all.
        point: The point of the box that is measured: `centre`, or `bottom` for the feet of what stands on the floor.
        cutoff: One frequency in hertz above which motion is noise. By default it adapts to the speed and the jitter.
        min_speed: In units a second. Slower steps count as rest, and add no distance. By default rest is judged
            from the jitter, the target's size and its usual speed.
    """
    check_choice("--point", point, POINTS)
    check_number("--min-speed", min_speed, 0, 1e12)
    if cutoff is not None:
        check_number("--cutoff", cutoff, 1e-9, np.inf)
    stored = StoredTracks.of(tracks, ids)
    settings = _Method(calibration or Calibration(), POINTS[point], cutoff, min_speed)
    tracked_frames, labels = np.unique(stored.rows.frame), stored.labels(default="")
    return {
        target: _measure_target(_checked(stored.rows[indices], stored.path), labels[target], tracked_frames, settings)
        for target, indices in stored.indices_by_target()
    }


class _Method(NamedTuple):
    calibration: Calibration
    point: tuple[float, float]
    cutoff: float | None
    min_speed: float


def _checked(rows: Tracks, path: Path) -> Tracks:
    intervals = np.diff(rows.time)
    if len(intervals) and (intervals.min() < 0 or np.median(intervals) == 0):
        at = intervals.argmin()
        times = " to ".join(f"{rows.time[index]:g} on frame {rows.frame[index]}" for index in (at, at + 1))
        raise ValueError(f"{path}: speeds need time to advance, but for id {rows.id[0]} it goes from {times}")
    return rows


def _measure_target(rows: Tracks, label: str, tracked_frames: np.ndarray, method: _Method) -> Kinematics:
    points = rows.box[:, :2] + rows.box[:, 2:] * method.point
    seen = ~rows.lost & ~np.isnan(method.calibration.place(points)[:, 0])
    spans = _spans(rows, seen, tracked_frames)
    # Filters need equal intervals, so each span is laid on all of its frames.
    grids = [np.arange(rows.frame[span.start], int(rows.frame[span.stop - 1]) + 1) for span in spans]
    table = np.column_stack([rows.time, points])
    paths = [_interpolated(grid, rows.frame[span], table[span]) for grid, span in zip(grids, spans, strict=True)]
    size = float(np.median(np.sqrt(rows.box[seen, 2:].prod(1)))) if spans else 0.0
    jitter = estimate_jitter([path[:, 1:] for path in paths], size) if spans else 0.0
    parts = [np.empty((0, 8))]
    for span, grid, path in zip(spans, grids, paths, strict=True):
        part = _measure_span(path[:, 0], path[:, 1:], jitter, size, method)[rows.frame[span] - grid[0]]
        part[:, -1] = np.diff(part[:, -1], prepend=0)
        parts.append(part)
    pixels, position, (speed, acceleration, heading, step) = np.split(np.vstack(parts).T, [2, 4])
    starts_span = np.isin(np.flatnonzero(seen), [span.start for span in spans])
    interval = np.where(starts_span, 0.0, np.diff(rows.time[seen], prepend=0))
    moving = step > 0
    if moving.any() and not method.min_speed:
        moving[moving] = ~_is_sway(np.hypot(*np.diff(pixels, prepend=0))[moving], interval[moving], size)
    moving[starts_span] = np.roll(moving, -1)[starts_span]  # the first entry of a span has only the step after it
    heading[~moving] = np.nan
    arrays = pixels.T, position.T, speed, acceleration, heading, step, interval, moving, starts_span
    dropped = sum(map(len, grids)) - int(seen.sum())
    frame, time = rows.frame[seen], rows.time[seen]
    return Kinematics(int(rows.id[0]), label, frame, time, *arrays, _gaps(rows, spans), dropped, jitter)


def _is_sway(steps: np.ndarray, intervals: np.ndarray, size: float) -> np.ndarray:
    """Which steps, in pixels, are slow both for this target and for its size, as when a person stands and shifts."""
    speeds = steps / intervals.clip(np.finfo(np.float32).eps)
    order = np.argsort(speeds)
    usual = speeds[order[np.searchsorted(steps[order].cumsum(), steps.sum() / 2)]]  # half the way is covered faster
    return speeds < min(_SWAY_OF_USUAL_SPEED * usual, _SWAY_SIZES_A_SECOND * size)


def _spans(rows: Tracks, seen: np.ndarray, tracked_frames: np.ndarray) -> list[slice]:
    """The runs of rows between which nothing is unknown."""
    joined = seen[:-1] & seen[1:]
    if len(joined):
        steps, intervals = np.diff(rows.frame), np.diff(rows.time)
        brief = (intervals <= _DROPPED_SECONDS) | (steps <= _DROPPED_STEPS * np.median(steps))
        others_have_rows = np.diff(np.searchsorted(tracked_frames, rows.frame)) > 1
        joined &= (steps == 1) | (brief & ~others_have_rows & (steps <= _MOST_DROPPED_FRAMES))
        lengths = np.hypot(*np.diff(rows.centre, axis=0).T)
        leaps = (overlap(rows.box[:-1], rows.box[1:]) == 0) & (
            lengths > _CORRECTION_STEPS * np.r_[np.inf, lengths[:-1]]
        )
        joined &= ~(leaps & rows.keyframe[1:] & ~rows.keyframe[:-1])
    firsts, lasts = np.flatnonzero(seen & ~np.r_[False, joined]), np.flatnonzero(seen & ~np.r_[joined, False])
    return [slice(first, last + 1) for first, last in zip(firsts.tolist(), lasts.tolist(), strict=True)]


def _gaps(rows: Tracks, spans: list[slice]) -> list[Gap]:
    gaps = []
    for before, after in pairwise([slice(0, 0), *spans, slice(len(rows), len(rows))]):
        first, last, unseen = max(before.stop - 1, 0), min(after.start, len(rows) - 1), slice(before.stop, after.start)
        if unseen.start < unseen.stop:
            cause = "lost" if rows.lost[unseen].any() else "off the floor"
        elif first < last:
            cause = "absent" if rows.frame[last] - rows.frame[first] > 1 else "correction"
        else:
            continue
        gaps.append(Gap(rows[first].frame, rows[last].frame, rows[first].time, rows[last].time, cause))
    return gaps


def _interpolated(grid: np.ndarray, frames: np.ndarray, table: np.ndarray) -> np.ndarray:
    return np.column_stack([np.interp(grid, frames, column) for column in table.T])


def _measure_span(time: np.ndarray, points: np.ndarray, jitter: float, size: float, method: _Method) -> np.ndarray:
    """Columns of pixel x and y, real x and y, speed, acceleration, heading, and the distance so far."""
    if time[-1] == time[0]:
        unknown = np.full((len(time), 3), np.nan)
        return np.column_stack([points, method.calibration.place(points), unknown, np.zeros(len(time))])
    usual_interval = (time[-1] - time[0]) / (len(time) - 1)
    pixels, errors = smooth_path(points, jitter)
    moving = moving_steps(pixels, errors, jitter, size)
    if method.cutoff is not None:
        pixels = low_pass(points, min(1 / (method.cutoff * usual_interval), _LONGEST_PERIOD))
    position = method.calibration.place(pixels)
    steps = np.nan_to_num(np.diff(position, axis=0))  # smoothing may carry a point just over the horizon
    lengths = np.hypot(*steps.T)
    spread = float(np.clip(_SPEED_SECONDS / usual_interval, *_SPEED_FRAMES))

    def averaged(of_steps: np.ndarray) -> np.ndarray:
        """A value for each frame, from the steps around it."""
        smooth = gaussian_filter1d(of_steps, spread, axis=0, mode="nearest")
        return (np.concatenate([smooth[:1], smooth]) + np.concatenate([smooth, smooth[-1:]])) / 2

    intervals = averaged(np.diff(time)).clip(1e-3 * usual_interval)
    moving &= (averaged(lengths) >= method.min_speed * intervals)[1:]
    lengths *= shares_kept(pixels, moving, size) if method.cutoff is None else moving
    speed = averaged(lengths) / intervals
    across, down = averaged(steps * moving[:, None]).T
    heading = np.degrees(np.arctan2(down, across)).round(6) % 360
    travelled = np.r_[0, np.cumsum(lengths)]
    return np.column_stack([pixels, position, speed, np.gradient(speed) / intervals, heading, travelled])
