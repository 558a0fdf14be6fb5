"""A track file with its sidecar, as exports, figures and measurements start from it."""

import warnings
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from sketchtrack.options import check_choice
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
        return [self.path, sidecar_path(self.path), *(Path(source) for source in sources if source)]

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
