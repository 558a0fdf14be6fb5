"""A track file with its sidecar, as exports, figures and measurements start from it."""

import warnings
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from sketchtrack.options import check_choice, check_number
from sketchtrack.sequences.drawing.colours import target_hex
from sketchtrack.sequences.outlines.outline_file import outlines_path
from sketchtrack.sequences.sources.source import usual_rate
from sketchtrack.sequences.tracks.rows import Tracks
from sketchtrack.sequences.tracks.sidecar import TrackInfo, read_info, sidecar_path
from sketchtrack.sequences.tracks.track_file import read_tracks

if TYPE_CHECKING:
    from sketchtrack.sequences.opening import Opened

DEFAULT_LABEL = "object"

Labels = str | Mapping[int, str] | None  # one for all targets, or by id
ProgressCallback = Callable[[int, int], object]  # given what is done and the total; it may raise to stop the work


@dataclass(frozen=True)
class StoredTracks:
    """Rows, the file that they belong to, and its sidecar. An editor can make one of rows that it has not saved yet.

    Attributes:
        ids: The targets to use, or None for all. Their rows are not copied out, since a file may be long.
    """

    path: Path
    rows: Tracks
    info: TrackInfo | None
    ids: Collection[int] | None = None

    def __post_init__(self) -> None:
        if not len(self.rows):
            raise ValueError(f"{self.path} holds no rows")
        present = self.rows.ids if self.ids else []
        for target in self.ids or ():
            check_choice(f"--id for {self.path}", int(target), present)

    @classmethod
    def of(cls, tracks: "TracksOrPath", ids: Collection[int] | None = None) -> "StoredTracks":
        """Read a track file, unless it has been read. A sidecar that cannot be used is passed over, with a warning."""
        if isinstance(tracks, StoredTracks):
            return cls(tracks.path, tracks.rows, tracks.info, ids or tracks.ids)
        path = Path(tracks)
        rows = read_tracks(path)
        try:
            return cls(path, rows, read_info(path), ids)
        except ValueError as fault:
            stored = cls(path, rows, None, ids)
            warnings.warn(str(fault), stacklevel=1)
            return stored

    @property
    def has_known_rate(self) -> bool:
        """False where `time` only counts frames at an assumed rate, so that no result may be given in seconds."""
        return not (self.info and self.info.time_origin == "assumed")

    def at_rate(self, fps: float | None) -> "StoredTracks":
        """With the times and velocities of frames that were truly captured at this rate. Gaps in time stay gaps."""
        if fps is None:
            return self
        check_number("--fps", fps, 1e-6, 1e7)
        frames, firsts = np.unique(self.rows.frame, return_index=True)
        steps = np.diff(self.rows.time[firsts]) / np.diff(self.captured(frames))
        info = self.info and replace(self.info, fps=fps, time_origin="given")
        if len(steps) and not (steps > 0).any():  # the file has no times at all
            rows = self.rows.faster(1)
            rows.time[:] = self.captured(rows.frame) / fps
            return replace(self, rows=rows, info=info)
        before = usual_rate(self.info.fps if self.info else fps, steps)
        return replace(self, rows=self.rows.faster(fps / before), info=info)

    def captured(self, frames: np.ndarray) -> np.ndarray:
        """Frame numbers as they would be if the source's folder lacked no image. Gaps in them are dropped frames."""
        holes = sorted(self.info.missing_before.items()) if self.info else []
        totals = np.cumsum([0, *(count for _, count in holes)])
        return frames + totals[np.searchsorted([frame for frame, _ in holes], frames, "right")]

    @property
    def chosen(self) -> np.ndarray:
        """Which rows are the chosen targets'."""
        return np.isin(self.rows.id, list(self.ids)) if self.ids else np.ones(len(self.rows), bool)

    @property
    def targets(self) -> list[int]:
        """The chosen ids, in rising order."""
        return sorted(set(map(int, self.ids))) if self.ids else self.rows.ids

    @property
    def inputs(self) -> list[Path]:
        """The files that no output may replace."""
        sources = (self.info.source, self.info.source_path) if self.info else ()
        return [
            self.path,
            sidecar_path(self.path),
            outlines_path(self.path),
            *(Path(source) for source in sources if source),
        ]

    def indices_by_target(self) -> Iterator[tuple[int, np.ndarray]]:
        """Each chosen id, and where its rows are."""
        indices = self.rows.indices_by_target()
        return ((target, indices[target]) for target in self.targets)

    def labels(self, given: Labels = None, default: str = DEFAULT_LABEL) -> dict[int, str]:
        """Each chosen target's class: the given one, or else the sidecar's, or else `default`."""
        named = dict.fromkeys(self.targets, given) if isinstance(given, str) else dict(given or {})
        for target, label in named.items():
            if not isinstance(label, str) or not label.strip():
                raise ValueError(f"the label {label!a} of target {target} is empty, or is not a text")
        stored = self.info.labels if self.info else {}
        return {target: named.get(target) or stored.get(target) or default for target in self.targets}

    def colour(self, target: int) -> str:
        """As `#rrggbb`: the one that a person chose for the target, or else that of its id."""
        return (self.info and self.info.colours.get(target)) or target_hex(target)

    def finds_source(self) -> bool:
        """Whether anything is where the sidecar says that the recording is."""
        from sketchtrack.sequences.tracks.own_source import source_places

        try:
            return bool(source_places(self.path, self.info))
        except ValueError:
            return False

    def open_source(self, address: str | Path | None = None) -> "Opened":
        """The recording that was tracked, by default where the sidecar says. Any other is a ValueError."""
        from sketchtrack.sequences.tracks.own_source import open_own_source  # text exports need no video decoder

        return open_own_source(self.path, self.info, address, int(self.rows.frame[-1]))


TracksOrPath = StoredTracks | Path | str


def no_progress(done: int, total: int) -> None:
    """The progress callback of a caller that shows none."""
