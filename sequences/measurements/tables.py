"""Measurements as CSV."""

import csv
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from sketchtrack.sequences.measurements.kinematics import Kinematics
from sketchtrack.sequences.measurements.zones import Zone
from sketchtrack.sequences.outputs import text_cell

# After `file,id,label`, which every table starts with.
TABLES = {
    "summary.csv": (
        "duration,distance,mean_speed,max_speed,time_moving,time_left_out,gaps,dropped_frames,jitter_px,unit"
    ),
    "kinematics.csv": "frame,time,x,y,speed,acceleration,heading,distance,moving",
    "zones.csv": "zone,time,entries,first_entry,distance",
    "gaps.csv": "first_frame,last_frame,start,end,cause",
}

_ROWS_AT_ONCE = 8192


def write_tables(folder: Path, measured: dict[str, list[Kinematics]], zones: Sequence[Zone], unit: str) -> None:
    """Write all of `TABLES`, for the targets of each named track file. What is unknown is an empty cell."""
    rows_of: dict[str, Callable[[Kinematics], Iterable[Sequence[object]]]] = {
        "summary.csv": lambda target: [(*_totals(target), unit)],
        "kinematics.csv": _frames,
        "zones.csv": lambda target: [(zone.name, *zone.visits(target)) for zone in zones],
        "gaps.csv": lambda target: target.gaps,
    }
    for name, header in TABLES.items():
        with (folder / name).open("w", encoding="utf-8", errors="replace", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(f"file,id,label,{header}".split(","))
            for track_file, targets in measured.items():
                for target in targets:
                    key = text_cell(track_file), target.id, text_cell(target.label)
                    writer.writerows((*key, *map(_cell, row)) for row in rows_of[name](target))


def _totals(target: Kinematics) -> tuple[float, ...]:
    speeds, times = (target.mean_speed, target.max_speed), (target.time_moving, target.time_left_out)
    return target.duration, target.distance, *speeds, *times, len(target.gaps), target.dropped_frames, target.jitter


def _frames(target: Kinematics) -> Iterator[Sequence[object]]:
    motion = target.speed, target.acceleration, target.heading, target.step.cumsum(), target.moving.astype(int)
    columns = target.frame, target.time, *target.position.T, *motion
    for first in range(0, len(target.frame), _ROWS_AT_ONCE):
        yield from zip(*(column[first : first + _ROWS_AT_ONCE].tolist() for column in columns), strict=True)


def _cell(value: object) -> object:
    if isinstance(value, float):  # six decimals, or six digits of a number so small that it needs more
        return "" if value != value else round(value, 6) if abs(value) >= 0.1 else f"{value + 0:.6g}"
    return text_cell(value) if isinstance(value, str) else value
