"""The table that describes a study: a row for each video."""

import csv
import io
import math
from collections import Counter
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from sketchtrack.limits import MAX_TARGETS
from sketchtrack.options import check_integer, check_number
from sketchtrack.sequences.measurements.calibration import Calibration
from sketchtrack.sequences.measurements.zones import Zone, read_zones
from sketchtrack.sequences.number_text import decimal_marks, parse_number
from sketchtrack.sequences.text_table import read_text
from sketchtrack.sequences.tracks.starts import starts_beside

MAX_VIDEOS = 10_000
COLUMNS = ("video", "count", "group", "scale", "unit", "zones", "arena", "fps")
_OTHER_NAMES = {"file": "video", "source": "video", "path": "video", "animals": "count", "units": "unit"}
_NUMBERS = ("count", "scale", "fps")


@dataclass(frozen=True)
class StudyVideo:
    """One row. Files are named from the table's own folder."""

    name: str  # as the table gives it
    path: Path
    count: int | None  # None for a video that is tracked from the boxes in its starts file
    group: str
    calibration: Calibration
    zones: list[Zone]
    arena: Path | None
    fps: float | None
    notes: dict[str, str]  # the other columns, which go into the results as they are

    @property
    def stem(self) -> str:
        """Of its outputs. It depends on this row alone, so that adding a video renames no other's."""
        return "-".join(
            part.strip(":") for part in PurePosixPath(self.name).with_suffix("").parts if part not in ("/", "..")
        )


def read_study(path: str | Path) -> list[StudyVideo]:
    """Every row is checked, and every file that it names, before any is given."""
    path = Path(path)
    text = read_text(path)
    heading = next((line for line in text.splitlines() if line.strip()), "")
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=max(",;\t", key=heading.count), skipinitialspace=True)
    try:
        lines = [(reader.line_num, [cell.strip() for cell in row]) for row in reader if "".join(row).strip()]
    except csv.Error as fault:
        raise ValueError(f"{path}, line {reader.line_num}: {fault}") from None
    header = [_column_name(cell) for cell in lines[0][1]] if lines else []
    if "video" not in header:
        raise ValueError(f"{path} needs a header with the column video, and any of {', '.join(COLUMNS[1:])}")
    for name in (name for name, times in Counter(header).items() if name and times > 1):
        raise ValueError(f"{path} has two columns for {name!r}")
    if not 1 < len(lines) <= MAX_VIDEOS + 1:
        raise ValueError(f"{path} lists {len(lines) - 1} videos, but a study has from 1 to {MAX_VIDEOS}")
    rows = [dict(zip(header, cells + [""] * len(header), strict=False)) for _, cells in lines[1:]]
    marks = decimal_marks(row.get(name, "") for row in rows for name in _NUMBERS)
    mark = next(iter(marks)) if len(marks) == 1 else "." if reader.dialect.delimiter == "," else None
    videos, stems = [], dict[str, int]()
    for (line, cells), row in zip(lines[1:], rows, strict=True):
        try:
            if any(cells[len(header) :]):
                raise ValueError(f"there are {len(cells)} cells under {len(header)} headings")
            videos.append(_video(row, path.parent, mark))
            if (earlier := stems.setdefault(videos[-1].stem.casefold(), line)) != line:
                raise ValueError(f"{videos[-1].name} would share its results' name with the video on line {earlier}")
        except (ValueError, OSError) as fault:
            raise ValueError(f"{path}, line {line}: {fault}") from None
    if len(units := sorted({video.calibration.unit for video in videos})) > 1:
        raise ValueError(f"{path} mixes the units {' and '.join(units)}; give every video a scale in one unit")
    return videos


def _column_name(cell: str) -> str:
    key = cell.partition("(")[0].strip().casefold()
    key = _OTHER_NAMES.get(key, key)
    return key if key in COLUMNS else cell


def _video(row: dict[str, str], folder: Path, mark: str | None) -> StudyVideo:
    def file(column: str) -> Path | None:
        if not row.get(column):
            return None
        if not (place := folder / row[column].replace("\\", "/")).exists():
            raise ValueError(f"the {column} {place} does not exist")
        return place

    count, scale, fps = (None if math.isnan(n := parse_number(row.get(name, ""), mark)) else n for name in _NUMBERS)
    path, zones, arena, unit = file("video"), file("zones"), file("arena"), row.get("unit", "")
    if path is None:
        raise ValueError("no video is named")
    if count is not None:
        check_integer("count", int(count) if count.is_integer() else count, 1, MAX_TARGETS)
    elif arena or not starts_beside(path).is_file():
        raise ValueError(f"give the count of animals, or boxes in {starts_beside(path)} and no arena")
    if fps is not None:
        check_number("fps", fps, 1e-6, 1e7)
    if scale is None and unit not in ("", "px"):
        raise ValueError(f"the unit {unit!r} needs a scale: the pixels in one {unit}")
    if arena:
        read_zones(arena)
    return StudyVideo(
        row["video"].replace("\\", "/"),
        path,
        None if count is None else int(count),
        row.get("group", ""),
        Calibration() if scale is None else Calibration.from_scale(scale, unit or "unit"),
        read_zones(zones) if zones else [],
        arena,
        fps,
        {name: cell for name, cell in row.items() if name and name not in COLUMNS},
    )
