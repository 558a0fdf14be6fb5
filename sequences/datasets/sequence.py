"""Videos with ground truth."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from sketchtrack.box import Box
from sketchtrack.sequences.datasets.layouts import PLAIN, Layout
from sketchtrack.sequences.sources.images import ImageFiles, list_images
from sketchtrack.sequences.sources.source import Recording
from sketchtrack.sequences.sources.video import VideoFile


@dataclass(frozen=True, eq=False)
class Sequence:
    """One target. Row i of `truth` is its box on frame `first_frame + i` of `source`."""

    name: str
    source: Path  # a folder of images or a video file
    truth: np.ndarray = field(repr=False)  # (n, 4), counted from 0; NaN or no size where there is none
    truth_file: Path
    first_frame: int = 0
    attributes: tuple[str, ...] = ()
    excluded_starts: tuple[range, ...] = ()  # rows on which OTB starts no run
    layout: Layout = PLAIN
    visibility: np.ndarray | None = field(default=None, repr=False)  # (n,) the share that shows, where it is known
    is_withheld: bool = False  # a test set's: only the starting box is given, and a server holds the rest

    @property
    def length(self) -> int:
        return len(self.truth)

    @property
    def has_truth(self) -> np.ndarray:
        """Which rows are scored against, by the rule of its benchmark."""
        return self.layout.has_truth(self.truth)

    def eligible_starts(self) -> np.ndarray:
        """The rows on which a run may start."""
        eligible = self.has_truth
        for rows in self.excluded_starts:
            eligible[rows.start : rows.stop] = False
        return np.flatnonzero(eligible)

    @property
    def start(self) -> int:
        """The row on which one pass starts: 0, unless the first rows are excluded or have no truth."""
        eligible = self.eligible_starts()
        if not len(eligible):
            numbers = "x, y, w and h must all" if self.layout.needs_positive_corner else "w and h must"
            raise ValueError(f"{self.truth_file} has no box to start from: {numbers} be above 0")
        return int(eligible[0])

    def box(self, row: int) -> Box:
        return Box(*map(float, self.truth[row]))

    def box_on(self, frame: int) -> Box | None:
        """The true box on a frame of the source, if there is one. It may reach outside the frame."""
        row = frame - self.first_frame
        is_there = 0 <= row < len(self.truth) and np.isfinite(self.truth[row]).all() and min(self.truth[row, 2:]) > 0
        return self.box(row) if is_there else None

    def open(self) -> Recording:
        return open_recording(self.source)


@dataclass(frozen=True)
class AnnotatedVideo:
    """A video and its targets: one as a rule, several for OTB's Jogging, a split UAV123 video or MOTChallenge."""

    name: str
    source: Path  # a folder of images or a video file
    targets: tuple[Sequence, ...]  # none if the folder comes without its truth
    fps: float | None = None  # if the folder states one
    identities: tuple[int, ...] | None = None  # of the targets, for MOTChallenge only
    lacks: Path | None = None  # the truth file that its benchmark's layout calls for, if that is missing

    @property
    def is_multi(self) -> bool:
        return self.identities is not None

    def open(self, fps: float | None = None) -> Recording:
        return open_recording(self.source, fps, self.fps)


def image_numbers(images: list[Path]) -> list[int]:
    """The number that each image is named with, or -1."""
    return [int(image.stem) if image.stem.isdecimal() else -1 for image in images]


def open_recording(source: Path, fps: float | None = None, stated: float | None = None) -> Recording:
    """`fps` is the user's rate, which goes before `stated`, a sequence folder's, and that before a video's own."""
    if source.is_dir():
        return ImageFiles(list_images(source), fps, str(source), stated)
    return VideoFile(source, fps, stated)
