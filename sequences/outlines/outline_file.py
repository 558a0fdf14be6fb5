"""`<name>.outlines.npz` beside a track file: polygons round its targets."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import reduce
from pathlib import Path

import numpy as np

from sketchtrack.box import Box
from sketchtrack.npz import read_npz, write_npz
from sketchtrack.protocols import Estimate
from sketchtrack.refining.polygons import joined
from sketchtrack.sequences.outputs import replacing
from sketchtrack.sequences.tracks.rows import TrackRow, Tracks

FORMAT_VERSION = 1

Polygons = list[np.ndarray]  # each (n, 2), in pixels
_SAME_BOX = 0.02  # pixels; a spreadsheet may round a track file to two decimals
_CARRIED_FRAMES = 15  # how far an outline is shown from the frame that it was made on


@dataclass(frozen=True, eq=False)
class Outlines:
    """Outlines in order of id and frame.

    Each keeps the box that its row had, and counts only while the row still has it. So a correction, an undo or a
    new run never shows or exports an outline that belongs to other rows.

    Attributes:
        id, frame: (n,) whose each outline is.
        box: (n, 4).
        first_polygon: (n + 1,) where each outline's polygons start, and the last one's end.
        first_point: Likewise, where each polygon's points start.
        points: (m, 2) x and y.
    """

    id: np.ndarray
    frame: np.ndarray
    box: np.ndarray
    first_polygon: np.ndarray
    first_point: np.ndarray
    points: np.ndarray

    @classmethod
    def of(cls, entries: Iterable[tuple[int, int, Box, Sequence[np.ndarray]]] = ()) -> "Outlines":
        """From id, frame, box and polygons."""
        ordered = sorted((entry for entry in entries if entry[3]), key=lambda entry: entry[:2])
        polygons = [polygon for entry in ordered for polygon in entry[3]]
        return cls(
            np.array([entry[0] for entry in ordered], np.int32),
            np.array([entry[1] for entry in ordered], np.int32),
            np.array([entry[2] for entry in ordered], float).reshape(-1, 4),
            np.cumsum([0, *(len(entry[3]) for entry in ordered)]),
            np.cumsum([0, *map(len, polygons)]),
            np.concatenate([np.empty((0, 2)), *polygons], dtype=np.float32),
        )

    @classmethod
    def estimated(cls, tracks: Mapping[int, Mapping[int, Estimate]]) -> "Outlines":
        """Those in what `refine` or `discover` gave."""
        return cls.of(
            (target, frame, estimate.box, estimate.outline)
            for target, estimates in tracks.items()
            for frame, estimate in estimates.items()
            if estimate.outline
        )

    def __len__(self) -> int:
        return len(self.id)

    def polygons(self, index: int) -> Polygons:
        starts = self.first_point[self.first_polygon[index] : self.first_polygon[index + 1] + 1]
        return np.split(self.points[starts[0] : starts[-1]].astype(float), starts[1:-1] - starts[0])

    def indices(self, rows: Tracks) -> np.ndarray:
        """Where each row's own outline is, or -1."""
        if not len(self):
            return np.full(len(rows), -1)
        keys, wanted = _keys(self.id, self.frame), _keys(rows.id, rows.frame)
        at = np.searchsorted(keys, wanted).clip(0, len(self) - 1)
        return np.where((keys[at] == wanted) & _same(self.box[at], rows.box) & ~rows.lost, at, -1)

    def shown(self, row: TrackRow, box_at: Callable[[int, int], Box | None]) -> Polygons:
        """What to draw for a row: its own outline, or else the nearest in time, moved and scaled with the box.

        Args:
            row: One target on one frame.
            box_at: Gives the present box of a frame and an id, or None.
        """
        start, stop = bisect_left(self.id, row.id), bisect_right(self.id, row.id)
        if row.lost or start == stop:
            return []
        after = bisect_left(self.frame, row.frame, start, stop)
        beside = range(max(after - 1, start), min(after + 1, stop))
        for index in sorted(beside, key=lambda at: abs(self.frame[at] - row.frame)):
            frame, then = int(self.frame[index]), self.box[index]
            box = box_at(frame, row.id) if abs(frame - row.frame) <= _CARRIED_FRAMES else None
            if box is not None and _same(then, np.array(box)):
                scale = np.divide(row.box[2:], then[2:])
                return [(polygon - then[:2]) * scale + row.box[:2] for polygon in self.polygons(index)]
        return []


def as_one_polygon(polygons: Polygons) -> np.ndarray:
    """For formats that give an object one polygon: its parts, joined by lines of no width."""
    return reduce(joined, polygons)


def polygons_area(polygons: Polygons) -> float:
    """In square pixels, less any holes."""
    return sum(abs(float(x @ np.roll(y, 1) - y @ np.roll(x, 1))) / 2 for x, y in map(np.transpose, polygons))


def outlines_path(tracks: Path) -> Path:
    return tracks.with_suffix(".outlines.npz")


def write_outlines(tracks: Path, outlines: Outlines) -> None:
    """Replace the outlines of a track file."""
    with replacing(outlines_path(tracks)) as draft, draft.open("wb") as file:
        write_npz(file, {"format_version": FORMAT_VERSION, **vars(outlines)}, compress=True)


def read_outlines(tracks: str | Path) -> Outlines:
    """The outlines beside a track file, which may be none."""
    path = outlines_path(Path(tracks))
    if not path.is_file():
        return Outlines.of()
    arrays = read_npz(path)
    if (version := arrays.get("format_version", np.array(None)).tolist()) != FORMAT_VERSION:
        raise ValueError(f"{path} has format version {version!r:.20}; this release reads outlines of {FORMAT_VERSION}")
    outlines = Outlines(*(arrays.get(field.name, np.empty(())) for field in fields(Outlines)))
    if not _is_sound(outlines):
        raise ValueError(f"{path} is damaged; move it away, or make the outlines again")
    return outlines


def own_outlines(tracks: Path, rows: Tracks, wanted: np.ndarray) -> tuple[Outlines, np.ndarray]:
    """A track file's outlines and their `indices` for its rows, or a ValueError if no wanted row has one."""
    outlines = read_outlines(tracks)
    indices = np.where(wanted, outlines.indices(rows), -1)
    if (indices < 0).all():
        cause = "no longer match its boxes, or are other targets'" if len(outlines) else "are not there"
        raise ValueError(f"--masks needs the outlines of {tracks}, which {cause}; `sketchtrack refine` makes them")
    return outlines, indices


def _is_sound(outlines: Outlines) -> bool:
    whole = (outlines.id, outlines.frame, outlines.first_polygon, outlines.first_point)
    if any(each.ndim != 1 or each.dtype.kind != "i" for each in whole):
        return False
    count, box, points = len(outlines), outlines.box, outlines.points
    return bool(
        (len(outlines.frame), box.shape, len(outlines.first_polygon)) == (count, (count, 4), count + 1)
        and points.shape[1:] == (2,)
        and all(each.dtype.kind == "f" and np.isfinite(each).all() for each in (box, points))
        and (np.diff(_keys(outlines.id, outlines.frame)) > 0).all()
        and _divides(outlines.first_polygon, len(outlines.first_point) - 1)
        and _divides(outlines.first_point, len(points))
    )


def _divides(starts: np.ndarray, count: int) -> bool:
    return bool(len(starts) and starts[0] == 0 and starts[-1] == count and (np.diff(starts) > 0).all())


def _keys(ids: np.ndarray, frames: np.ndarray) -> np.ndarray:
    return ids.astype(np.int64) << 32 | frames


def _same(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (np.abs(first - second) <= _SAME_BOX).all(-1)
