"""Each target's position, speed, acceleration, heading and distance, over the spans in which it was seen."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.ndimage import binary_closing, gaussian_filter1d, median_filter

from sketchtrack.options import check_choice, check_number
from sketchtrack.protocols import DOUBT
from sketchtrack.sequences.measurements.calibration import Calibration
from sketchtrack.sequences.measurements.drift import Drift
from sketchtrack.sequences.measurements.rest import is_sway, only_resizes, stays_in_place
from sketchtrack.sequences.measurements.smoothing import (
    estimate_jitter,
    low_pass,
    moving_steps,
    shares_kept,
    smooth_path,
)
from sketchtrack.sequences.measurements.spans import Gap, TrackClock, gaps_between, spans_seen
from sketchtrack.sequences.tracks.rows import Tracks
from sketchtrack.sequences.tracks.stored import StoredTracks, TracksOrPath

POINTS = {"centre": (0.5, 0.5), "bottom": (0.5, 1.0)}  # as shares of the box

_SPEED_SECONDS = 0.04  # the standard deviation of the Gaussian that speed is averaged over,
_SPEED_FRAMES = (1.0, 100.0)  # within these bounds
_LEAST_ERROR = 0.015  # of a step, or of the target's size: a box that catches up by less is no dart
_LONGEST_PERIOD = 10_000.0  # frames


@dataclass(frozen=True, eq=False)
class Kinematics:
    """One target's measurements. Lengths are in the calibration's unit, and times in `time_unit`.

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
        body_heading: Where the head points, as `heading` is counted, at rest too. NaN if the track file has none.
        confidence, sides: As in the track file; the sides are the box's.
        doubts: (n, 2) the start and end of each stretch in which the target is lost or in doubt.
        body_length: The usual longer side of the box, in pixels.
        time_unit: `s`; or `frame`, where the recording states no rate and none was given.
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
    body_heading: np.ndarray
    confidence: np.ndarray
    sides: np.ndarray
    doubts: np.ndarray
    body_length: float
    time_unit: str

    @property
    def in_doubt(self) -> np.ndarray:
        """For each entry, whether a person should look before it is trusted."""
        return self.confidence < DOUBT

    @property
    def time_in_doubt(self) -> float:
        """The time for which the target is lost, or is measured with a confidence under `DOUBT`."""
        return float(np.diff(self.doubts).sum())

    @property
    def extent(self) -> tuple[float, float]:
        """The first and the last time, gaps included."""
        times = [*self.time[:1], *self.time[-1:], *(time for gap in self.gaps for time in (gap.start, gap.end))]
        return float(min(times)), float(max(times))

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
        """The greatest speed; outside doubt if possible, since a slip looks like a dart. NaN with no duration."""
        sure = ~(self.in_doubt | np.roll(self.in_doubt, 1)) & np.isfinite(self.speed)
        return float(np.nanmax(self.speed[sure | ~sure.any()])) if self.duration else np.nan

    @property
    def time_moving(self) -> float:
        """The part of the duration in which the target was not at rest."""
        return float(self.interval[self.moving].sum())

    @property
    def time_left_out(self) -> float:
        """The length of the gaps."""
        return sum((gap.end - gap.start for gap in self.gaps), 0.0)

    @cached_property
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
    fps: float | None = None,
    drift: Drift | None = None,
) -> dict[int, Kinematics]:
    """Measure each target of a track file. Nothing is written, and no recording is read.

    Args:
        tracks: The track file.
        calibration: The map to real units. By default lengths are in pixels.
        ids: The targets to measure, by default all.
        point: What is measured: `centre`, which is the centroid where the file has one; or `bottom`, of the box, for
            the feet of what stands on the floor.
        cutoff: One frequency in hertz above which motion is noise. By default it adapts to the speed and the jitter.
        min_speed: In units a second. Slower steps count as rest, and add no distance. By default rest is judged
            from the jitter, the target's size and its usual speed.
        fps: The true rate of capture, whatever the file's times say.
        drift: The picture's own motion, to take out.
    """
    check_choice("--point", point, POINTS)
    check_number("--min-speed", min_speed, 0, 1e12)
    if cutoff is not None:
        check_number("--cutoff", cutoff, 1e-9, np.inf)
    stored = StoredTracks.of(tracks, ids).at_rate(fps)
    if not stored.has_known_rate and (cutoff or min_speed):
        raise ValueError(f"--cutoff and --min-speed count in seconds, but {stored.path} has no frame rate; give --fps")
    calibration = (calibration or Calibration()).for_pixels(stored.info.pixel_aspect if stored.info else 1.0)
    method, labels = (
        _Method(calibration, point, cutoff, min_speed, TrackClock(stored), drift),
        stored.labels(default=""),
    )
    return {
        target: _measure_target(_checked(method.clock.fresh(stored.rows[indices]), stored.path), labels[target], method)
        for target, indices in stored.indices_by_target()
    }


class _Method(NamedTuple):
    calibration: Calibration
    point: str
    cutoff: float | None
    min_speed: float
    clock: TrackClock
    drift: Drift | None


class _Scales(NamedTuple):
    """Of one target, in pixels."""

    jitter: float
    size: float
    length: float
    is_boxed: bool  # it has no centroid


def _checked(rows: Tracks, path: Path) -> Tracks:
    intervals = np.diff(rows.time)
    if len(intervals) and (intervals.min() < 0 or np.median(intervals) == 0):
        at = intervals.argmin()
        times = " to ".join(f"{rows.time[index]:g} on frame {rows.frame[index]}" for index in (at, at + 1))
        raise ValueError(f"{path}: speeds need time to advance, but for id {rows.id[0]} it goes from {times}")
    return rows


def _points(rows: Tracks, method: _Method) -> np.ndarray:
    points, known = rows.box[:, :2] + rows.box[:, 2:] * POINTS[method.point], np.isfinite(rows.centroid).all(1)
    if method.point == "centre" and known.any():  # a row without one, as a person's box, must not make the path jump
        points += _interpolated(rows.frame, rows.frame[known], (rows.centroid - points)[known])
    return method.drift.steadied(rows.frame, points) if method.drift else points


def _measure_target(rows: Tracks, label: str, method: _Method) -> Kinematics:
    points, clock = _points(rows, method), method.clock
    seen = ~rows.lost & ~np.isnan(method.calibration.place(points)[:, 0])
    spans, numbers = spans_seen(rows, seen, clock), clock.captured(rows.frame)
    # Filters need equal intervals, so each span is laid on all of its frames.
    grids = [np.arange(numbers[span.start], int(numbers[span.stop - 1]) + 1) for span in spans]
    table = np.column_stack([rows.time, points, rows.box])
    paths = [_interpolated(grid, numbers[span], table[span]) for grid, span in zip(grids, spans, strict=True)]
    sides = rows.box[seen, 2:]
    size, length = np.median([np.sqrt(sides.prod(1)), sides.max(1)], 1).tolist() if spans else (0.0, 0.0)
    jitter = estimate_jitter([path[:, 1:3] for path in paths], size) if spans else 0.0
    scales = _Scales(jitter, size, length, method.point != "centre" or bool(np.isnan(rows.centroid).all()))
    parts = [np.empty((0, 8))]
    for span, grid, path in zip(spans, grids, paths, strict=True):
        part = _measure_span(path[:, 0], path[:, 1:3], path[:, 3:], scales, method)[numbers[span] - grid[0]]
        part[:, -1] = np.diff(part[:, -1], prepend=0)
        parts.append(part)
    pixels, position, (speed, acceleration, heading, step) = np.split(np.vstack(parts).T, [2, 4])
    starts_span = np.isin(np.flatnonzero(seen), [span.start for span in spans])
    interval = np.where(starts_span, 0.0, np.diff(rows.time[seen], prepend=0))
    moving = step > 0
    if moving.any() and not method.min_speed:
        moving[moving] = ~is_sway(np.hypot(*np.diff(pixels, prepend=0))[moving], interval[moving] / clock.second, size)
        moving |= binary_closing(moving, [1, 1, 1]) & (step > 0)  # the slow moment of a turn ends no bout
    moving[starts_span] = np.roll(moving, -1)[starts_span]  # the first entry of a span has only the step after it
    heading[~moving] = np.nan
    dropped = sum(map(len, grids)) - int(seen.sum()) + int(clock.dropped(rows.frame)[_are_unjoined(rows, spans)].sum())
    turn = np.radians(rows.heading[seen])
    ahead = method.calibration.place(pixels.T + np.c_[np.cos(turn), np.sin(turn)]) - position.T
    body_heading = np.degrees(np.arctan2(ahead[:, 1], ahead[:, 0])).round(6) % 360
    return Kinematics(
        id=int(rows.id[0]),
        label=label,
        frame=rows.frame[seen],
        time=rows.time[seen],
        pixels=pixels.T,
        position=position.T,
        speed=speed,
        acceleration=acceleration,
        heading=heading,
        step=step,
        interval=interval,
        moving=moving,
        starts_span=starts_span,
        gaps=gaps_between(rows, spans, clock),
        dropped_frames=dropped,
        jitter=jitter,
        body_heading=body_heading,
        confidence=rows.confidence[seen],
        sides=sides,
        doubts=_doubts(rows, clock),
        body_length=length,
        time_unit=clock.unit,
    )


def _are_unjoined(rows: Tracks, spans: list[slice]) -> np.ndarray:
    unjoined = np.ones(len(rows) - 1, bool)
    for span in spans:
        unjoined[span.start : span.stop - 1] = False
    return unjoined


def _doubts(rows: Tracks, clock: TrackClock) -> np.ndarray:
    """A row stands for half of the time to each neighbour, unless frames are missing between them."""
    if len(rows) < 2:
        return np.empty((0, 2))
    doubtful, halves = rows.lost | (rows.confidence < DOUBT), np.diff(rows.time) * clock.bridges(rows) / 2
    stretches = np.c_[rows.time - np.r_[0, halves], rows.time + np.r_[halves, 0]][doubtful]
    joined = np.r_[False, stretches[1:, 0] <= stretches[:-1, 1] + 1e-9][: len(stretches)]
    return np.c_[stretches[~joined, 0], stretches[~np.roll(joined, -1), 1]]


def _interpolated(grid: np.ndarray, frames: np.ndarray, table: np.ndarray) -> np.ndarray:
    return np.column_stack([np.interp(grid, frames, column) for column in table.T])


def _measure_span(time: np.ndarray, points: np.ndarray, boxes: np.ndarray, own: _Scales, method: _Method) -> np.ndarray:
    """Columns of pixel x and y, real x and y, speed, acceleration, heading, and the distance so far."""
    if time[-1] == time[0]:
        unknown = np.full((len(time), 3), np.nan)
        return np.column_stack([points, method.calibration.place(points), unknown, np.zeros(len(time))])
    usual_interval = (time[-1] - time[0]) / (len(time) - 1)
    pixels, errors = smooth_path(points, own.jitter)
    moving = moving_steps(pixels, errors, own.jitter, own.size)
    if own.is_boxed:
        moving &= ~only_resizes(boxes, moving)
    moving &= ~stays_in_place(np.ascontiguousarray(pixels), np.hypot(*np.diff(pixels, axis=0).T) * moving, own.length)
    if method.cutoff is not None:
        pixels = low_pass(points, min(1 / (method.cutoff * usual_interval), _LONGEST_PERIOD))
    position = method.calibration.place(pixels)
    steps = np.nan_to_num(np.diff(position, axis=0))  # smoothing may carry a point just over the horizon
    lengths = np.hypot(*steps.T)
    spread = float(np.clip(_SPEED_SECONDS * method.clock.second / usual_interval, *_SPEED_FRAMES))

    def averaged(of_steps: np.ndarray) -> np.ndarray:
        """A value for each frame, from the steps around it."""
        smooth = gaussian_filter1d(of_steps, spread, axis=0, mode="mirror")
        return (np.concatenate([smooth[:1], smooth]) + np.concatenate([smooth, smooth[-1:]])) / 2

    intervals = averaged(np.diff(time)).clip(1e-3 * usual_interval)
    moving &= (averaged(lengths) >= method.min_speed * intervals)[1:]
    strides = np.hypot(*np.diff(pixels, axis=0).T) * moving
    # Averaging would flatten a dart. So the median of three steps, or the step itself, stands where it differs clearly.
    middle, own_speed = (
        median_filter(strides, 3, mode="nearest"),
        lengths * moving / np.maximum(np.diff(time), intervals[1:] / 2),
    )
    noise = np.maximum(errors[1:], _LEAST_ERROR * np.maximum(strides, own.size))
    is_edge, is_peak = np.abs(middle - averaged(strides)[1:]) > 3 * noise, strides - middle > 4.5 * noise
    lengths *= shares_kept(pixels, moving, own.size) if method.cutoff is None else moving
    speed = averaged(lengths) / intervals
    speed[1:] = np.select([is_peak, is_edge], [own_speed, median_filter(own_speed, 3, mode="nearest")], speed[1:])
    across, down = averaged(steps * moving[:, None]).T
    heading = np.degrees(np.arctan2(down, across)).round(6) % 360
    travelled = np.r_[0, np.cumsum(lengths)]
    return np.column_stack([pixels, position, speed, np.gradient(speed) / intervals, heading, travelled])
