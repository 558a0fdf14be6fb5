"""Measurements as CSV."""

import csv
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from sketchtrack.sequences.measurements.bouts import bin_edges, bouts_of, steps_in_bins, time_in_bins
from sketchtrack.sequences.measurements.drift import Drift
from sketchtrack.sequences.measurements.kinematics import Kinematics
from sketchtrack.sequences.measurements.neighbours import Neighbours
from sketchtrack.sequences.measurements.zones import Zone
from sketchtrack.sequences.outputs import text_cell

# After `file,id,label`, which every table starts with.
TABLES = {
    "summary.csv": (
        "duration,distance,mean_speed,max_speed,time_moving,time_left_out,gaps,dropped_frames,jitter_px,unit,"
        "time_in_doubt,distance_in_doubt,bouts,mean_bout_duration,mean_nearest_distance,camera,camera_shift_px,time_unit"
    ),
    "kinematics.csv": (
        "frame,time,x,y,speed,acceleration,heading,distance,moving,body_heading,nearest_id,nearest_distance,in_doubt"
    ),
    "zones.csv": "zone,time,entries,first_entry,distance,time_unseen",
    "gaps.csv": "first_frame,last_frame,start,end,cause",
    "bouts.csv": "state,first_frame,last_frame,start,end,distance,max_speed",
    "bins.csv": "start,end,duration,distance,mean_speed,time_moving,time_in_doubt",
    "zone_bins.csv": "zone,start,end,time,time_unseen",
    "pairs.csv": "other_id,mean_distance,min_distance,contacts,time_in_contact",
    "contacts.csv": "other_id,first_frame,last_frame,start,end,min_distance,min_confidence,in_doubt",
}

_ROWS_AT_ONCE = 8192
_USUAL_BINS = {"s": 60.0, "frame": 1000.0}

TableRows = Iterable[Sequence[object]]


@dataclass(frozen=True, eq=False)
class RecordingTables:
    """The tables' rows for the targets of one track file. `drift` is None if the recording was not at hand."""

    targets: list[Kinematics]
    zones: Sequence[Zone]
    unit: str
    bin_length: float | None
    drift: Drift | None

    def rows(self, table: str, target: Kinematics) -> TableRows:
        makers: dict[str, Callable[[Kinematics], TableRows]] = {
            "summary.csv": self._totals,
            "kinematics.csv": self._frames,
            "zones.csv": lambda target: [(zone.name, *zone.visits(target)) for zone in self.zones],
            "gaps.csv": lambda target: target.gaps,
            "bouts.csv": bouts_of,
            "bins.csv": self._bins,
            "zone_bins.csv": self._zone_bins,
            "pairs.csv": lambda target: self._neighbours.pairs[target.id],
            "contacts.csv": lambda target: sorted(self._neighbours.contacts[target.id], key=lambda each: each.start),
        }
        return makers[table](target)

    @cached_property
    def _neighbours(self) -> Neighbours:
        return Neighbours(self.targets)

    @cached_property
    def _edges(self) -> np.ndarray:
        return bin_edges(self.targets, self.bin_length or _USUAL_BINS[self.targets[0].time_unit])

    def _totals(self, target: Kinematics) -> TableRows:
        speeds, times = (target.mean_speed, target.max_speed), (target.time_moving, target.time_left_out)
        quality = len(target.gaps), target.dropped_frames, target.jitter
        bouts = sum(bout.state == "moving" for bout in bouts_of(target))
        nearest = self._neighbours.nearest_distance[target.id]
        yield (
            *(target.duration, target.distance, *speeds, *times, *quality, self.unit),
            *(target.time_in_doubt, float(target.step[target.in_doubt].sum())),
            *(bouts, target.time_moving / bouts if bouts else np.nan),
            float(np.nanmean(nearest)) if np.isfinite(nearest).any() else np.nan,
            *((self.drift.verdict, self.drift.shift) if self.drift else ("", np.nan)),
            target.time_unit,
        )

    def _frames(self, target: Kinematics) -> Iterator[Sequence[object]]:
        motion = target.speed, target.acceleration, target.heading, target.step.cumsum(), target.moving.astype(int)
        ids = self._neighbours.nearest_id[target.id]
        nearest = np.where(ids < 0, "", ids.astype(object)), self._neighbours.nearest_distance[target.id]
        columns = target.frame, target.time, *target.position.T, *motion, target.body_heading, *nearest
        for first in range(0, len(target.frame), _ROWS_AT_ONCE):
            part = (
                column[first : first + _ROWS_AT_ONCE].tolist() for column in (*columns, target.in_doubt.astype(int))
            )
            yield from zip(*part, strict=True)

    def _bins(self, target: Kinematics) -> TableRows:
        edges, amounts = self._edges, (target.interval, target.step, target.interval * target.moving)
        duration, distance, moving = (steps_in_bins(target, amount, edges) for amount in amounts)
        speed = np.divide(distance, duration, out=np.full(len(duration), np.nan), where=duration > 1e-9)
        doubt = time_in_bins(target.doubts, edges)
        return np.c_[edges[:-1], edges[1:], duration, distance, speed, moving, doubt].round(9).tolist()

    def _zone_bins(self, target: Kinematics) -> Iterator[Sequence[object]]:
        edges = self._edges
        for zone in self.zones:
            inside, hidden = zone.holds(target.pixels).astype(float), zone.hidden_spans(target)
            seen = steps_in_bins(target, target.interval * (inside + np.roll(inside, 1)) / 2, edges)
            unseen = time_in_bins(hidden, edges)
            yield from ((zone.name, *row) for row in np.c_[edges[:-1], edges[1:], seen, unseen].round(9).tolist())


def write_tables(folder: Path, recordings: dict[str, RecordingTables]) -> None:
    """Write all of `TABLES`, for the targets of each named track file. What is unknown is an empty cell."""
    for name, header in TABLES.items():
        with (folder / name).open("w", encoding="utf-8", errors="replace", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(f"file,id,label,{header}".split(","))
            for track_file, recording in recordings.items():
                for target in recording.targets:
                    key = text_cell(track_file), target.id, text_cell(target.label)
                    writer.writerows((*key, *map(table_cell, row)) for row in recording.rows(name, target))


def table_cell(value: object) -> object:
    if isinstance(value, float):  # six decimals, or six digits of a number so small that it needs more
        return "" if value != value else round(value, 6) if abs(value) >= 0.1 else f"{value + 0:.6g}"
    return text_cell(value) if isinstance(value, str) else value
