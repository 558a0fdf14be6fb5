"""Tracks in memory: one row, many rows as column arrays, and the boxes that they start from."""

import math
import operator
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, overload

import numpy as np

from sketchtrack.box import Box
from sketchtrack.protocols import Estimate

NO_CATEGORY = -1
UNMEASURED = -1.0

RECORD = np.dtype(
    [
        ("frame", "i4"),
        ("time", "f8"),
        ("id", "i4"),
        ("box", "f8", 4),
        ("confidence", "f8"),
        ("lost", "?"),
        ("keyframe", "?"),
        ("velocity", "f8", 2),
        ("angle", "f8"),
        ("category", "i4"),
        ("centroid", "f8", 2),
        ("heading", "f8"),
        ("change", "f8"),
    ]
)
_ROWS_AT_ONCE = 4096  # that iteration turns into Python objects


class TrackRow(NamedTuple):
    """One target on one frame."""

    frame: int
    time: float
    id: int
    box: Box
    confidence: float
    lost: bool
    keyframe: bool  # a person gave the box
    velocity: tuple[float, float] = (0.0, 0.0)  # of the centre, in pixels a second
    angle: float = 0.0  # degrees clockwise since the first box
    category: int = NO_CATEGORY  # the class of the detections that it follows
    centroid: tuple[float, float] | None = None  # of the body, where it was outlined
    heading: float | None = None  # degrees clockwise on the screen from the right
    change: float = UNMEASURED  # of the picture since the frame before (see `repeats`)

    @classmethod
    def given(cls, frame: int, time: float, target: int, box: Box) -> "TrackRow":
        """The row of a person's box."""
        return cls(frame, time, target, box, 1.0, False, True)

    @classmethod
    def estimated(cls, frame: int, time: float, target: int, estimate: Estimate) -> "TrackRow":
        """The row of a tracker's estimate, whose velocity is in pixels a second."""
        category = NO_CATEGORY if estimate.category is None else estimate.category
        rest = estimate.velocity, estimate.angle, category, estimate.centroid, estimate.heading
        return cls(frame, time, target, estimate.box, float(estimate.confidence), bool(estimate.lost), False, *rest)

    def moving_as(self, other: "TrackRow | None") -> "TrackRow":
        """This row with another's velocity, angle, category and change, which a correction does not interrupt."""
        if other is None:
            return self
        return self._replace(velocity=other.velocity, angle=other.angle, category=other.category, change=other.change)


class StartingBox(NamedTuple):
    """A person's box. A second one for the same id corrects that target."""

    frame: int
    id: int
    box: Box
    last: int | None = None  # the target is followed through this frame, or else to the end
    label: str | None = None  # its class, as a starting-box file gave it


def labels_of(starts: Iterable[StartingBox]) -> dict[int, str]:
    """Each labelled target's label, by id."""
    return {start.id: start.label for start in starts if start.label}


class Tracks(Sequence[TrackRow]):
    """Rows in order of frame and id, held as one array a column.

    `tracks.box[tracks.id == 2]` is an array. `tracks[0]` and iteration give `TrackRow`s; a slice, a mask or an array
    of indices gives `Tracks`.

    Attributes:
        frame, id, category: (n,) integers.
        time, confidence, angle, change: (n,) floats.
        box: (n, 4) x, y, w, h.
        lost, keyframe: (n,) booleans.
        velocity: (n, 2) pixels a second.
        centroid, heading: (n, 2) and (n,), NaN where a row has none.
        records: the structured array of which the others are views.
    """

    def __init__(self, records: np.ndarray) -> None:
        self.records = records
        self.frame, self.time, self.id = records["frame"], records["time"], records["id"]
        self.box, self.confidence = records["box"], records["confidence"]
        self.lost, self.keyframe = records["lost"], records["keyframe"]
        self.velocity, self.angle = records["velocity"], records["angle"]
        self.category, self.change = records["category"], records["change"]
        self.centroid, self.heading = records["centroid"], records["heading"]

    @classmethod
    def of(cls, rows: Iterable[TrackRow]) -> "Tracks":
        """These rows, put in order of frame and id."""
        if isinstance(rows, Tracks):
            return rows
        records = np.fromiter(map(tuple, rows), RECORD)
        return cls(records[np.lexsort((records["id"], records["frame"]))])

    @classmethod
    def blank(cls, count: int) -> "Tracks":
        """Rows to fill in, with the defaults of the optional columns."""
        tracks = cls(np.zeros(count, RECORD))
        tracks.category[:], tracks.change[:] = NO_CATEGORY, UNMEASURED
        tracks.centroid[:] = tracks.heading[:] = np.nan
        return tracks

    @classmethod
    def from_records(cls, records: np.ndarray) -> "Tracks":
        """A copy of a stored structured array, which may lack the optional columns."""
        tracks = cls.blank(len(records))
        for name in records.dtype.names or ():
            tracks.records[name] = records[name]
        return tracks

    def faster(self, factor: float) -> "Tracks":
        """A copy whose frames were captured at `factor` times the rate."""
        tracks = Tracks(self.records.copy())
        tracks.time[:] /= factor
        tracks.velocity[:] *= factor
        return tracks

    @property
    def ids(self) -> list[int]:
        """The targets, in rising order."""
        return np.unique(self.id).tolist()

    @property
    def centre(self) -> np.ndarray:
        """(n, 2) centres of the boxes."""
        return self.box[:, :2] + self.box[:, 2:] / 2

    def indices_by_target(self) -> dict[int, np.ndarray]:
        """Where each target's rows are, in order of frame. No column is copied."""
        order = np.argsort(self.id, kind="stable")
        ids, firsts = np.unique(self.id[order], return_index=True)
        return dict(zip(ids.tolist(), np.split(order, firsts[1:]), strict=False))

    def by_target(self) -> Iterator[tuple[int, "Tracks"]]:
        """Each id with a copy of its rows, one target at a time."""
        # `take` moves whole records, where indexing copies field by field.
        return ((target, Tracks(self.records.take(indices))) for target, indices in self.indices_by_target().items())

    def on_frame(self, frame: int) -> "Tracks":
        """The rows of one frame."""
        # bisect reads the strided column in place, where searchsorted would copy it.
        return self[bisect_left(self.frame, frame) : bisect_right(self.frame, frame)]

    def __len__(self) -> int:
        return len(self.records)

    @overload
    def __getitem__(self, which: int) -> TrackRow: ...

    @overload
    def __getitem__(self, which: slice | np.ndarray) -> "Tracks": ...

    def __getitem__(self, which: Any) -> "TrackRow | Tracks":
        if isinstance(which, int | np.integer):
            frame, time, target, box, *marks, velocity, angle, category, centroid, heading, change = self.records[
                which
            ].item()
            rest = angle, category, _point(centroid.tolist()), _number(heading), change
            return TrackRow._make((frame, time, target, Box(*box.tolist()), *marks, tuple(velocity.tolist()), *rest))
        return Tracks(self.records[which])

    def __iter__(self) -> Iterator[TrackRow]:
        for first in range(0, len(self), _ROWS_AT_ONCE):
            part = self.records[first : first + _ROWS_AT_ONCE]
            columns = {name: part[name].tolist() for name in TrackRow._fields}
            columns.update(box=map(Box._make, columns["box"]), velocity=map(tuple, columns["velocity"]))
            columns.update(centroid=map(_point, columns["centroid"]), heading=map(_number, columns["heading"]))
            yield from map(TrackRow, *columns.values())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and len(self) == len(other) and all(map(operator.eq, self, other))

    def __repr__(self) -> str:
        return f"<Tracks: {len(self)} rows of {len(self.ids)} targets>"


def _number(value: float) -> float | None:
    return None if math.isnan(value) else value


def _point(values: list[float]) -> tuple[float, float] | None:
    return None if math.isnan(values[0]) else (values[0], values[1])
