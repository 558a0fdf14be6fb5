"""MOTChallenge sequence folders: img1/, gt/gt.txt and seqinfo.ini."""

import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sketchtrack.sequences.datasets.layouts import MOT
from sketchtrack.sequences.datasets.sequence import Sequence
from sketchtrack.sequences.sources.source import SourceWarning
from sketchtrack.sequences.text_table import read_table

LEAST_VISIBLE = 0.25  # a box of which less shows is not one that a tracker can be asked for
IN_FULL_VIEW = 0.8
NAMES = (  # of the columns, for a file with a header
    ("frame", "frame_id", "frame_number"),
    ("id", "track_id", "object_id", "target_id", "identity"),
    ("left", "bb_left", "x"),
    ("top", "bb_top", "y"),
    ("width", "bb_width", "w"),
    ("height", "bb_height", "h"),
    ("score", "conf", "confidence", "flag", "consider", "active", "not_ignored"),
    ("class", "class_id", "cls", "category", "category_id"),
    ("visibility", "vis"),
)
_PEDESTRIAN = 1
_DISTRACTORS = (2, 7, 8, 12)  # a person on a vehicle, a static person, a distractor and a reflection
_MOT20_DISTRACTORS = (*_DISTRACTORS, 6)  # and a vehicle without a motor
_COLUMNS_WITH_CLASS = 9  # MOT15 has ten, and world coordinates in place of class and visibility


class MotTruth(NamedTuple):
    """Every row of a gt.txt, as columns. Frames and pixels count from 0."""

    frames: np.ndarray
    identities: np.ndarray
    boxes: np.ndarray
    visibility: np.ndarray
    is_target: np.ndarray
    is_distractor: np.ndarray  # TrackEval neither asks for these nor counts a box on one as false


def read_mot_truth(file: Path, frame_count: int | None = None) -> MotTruth:
    """Rows are frame, id, left, top, width, height, counted from 1, then a 0 to ignore the row, class and visibility.

    As in TrackEval, only class 1 holds targets. A file without that class has classes of its own, and all count.
    """
    table = read_table(file)
    if table.rows and table.width < 6:
        raise table.error(table.rows[0], f"{table.width} values, but a row starts frame, id, left, top, width, height")
    values = np.ones((len(table.rows), _COLUMNS_WITH_CLASS))
    if table.header and not table.may_be_title:
        values[:, :6] = table.numbers([table.column(*names) for names in NAMES[:6]])
        for place, names in enumerate(NAMES[6:], 6):
            if (column := table.find_column(*names)) is not None:
                values[:, place] = table.numbers([column])[:, 0]
    else:
        width = table.width if table.width == _COLUMNS_WITH_CLASS else min(table.width, 7)
        values[:, :width] = table.numbers(range(width))
    seen = set()
    for row, (frame, identity, *box) in zip(table.rows, values[:, :6], strict=True):
        if not (frame.is_integer() and identity.is_integer() and frame >= 1 and np.isfinite(box).all()):
            raise table.error(row, "a row needs a whole frame number from 1, a whole id and four numbers")
        if frame_count is not None and frame > frame_count:
            raise table.error(row, f"frame {frame:.0f}, but the sequence has {frame_count} frames")
        if (frame, identity) in seen:
            raise table.error(row, f"id {identity:.0f} has a second box on frame {frame:.0f}")
        seen.add((frame, identity))

    counts, classes, visibility = values[:, 6] != 0, values[:, 7], values[:, 8]
    if _PEDESTRIAN not in classes:
        classes = np.full_like(classes, _PEDESTRIAN)
    if len(others := np.unique(classes[counts & (classes != _PEDESTRIAN)])):
        listed = ", ".join(f"{kind:g}" for kind in others)
        warnings.warn(f"{file}: only class 1 holds targets, so not class {listed}", SourceWarning, stacklevel=1)
    is_mot20 = file.absolute().parents[1].name.startswith("MOT20")
    return MotTruth(
        values[:, 0].astype(int) - 1,
        values[:, 1].astype(int),
        values[:, 2:6] - MOT.origin,
        np.where(visibility >= 0, visibility, 1),  # -1 says that it is not known
        counts & (classes == _PEDESTRIAN),
        np.isin(classes, _MOT20_DISTRACTORS if is_mot20 else _DISTRACTORS),
    )


def read_mot_targets(file: Path, name: str, source: Path, frame_count: int | None) -> dict[int, Sequence]:
    """Each identity from the first frame on which it shows to the last, with NaN between where it does not.

    The rows before it first comes into full view are excluded as starts.
    """
    rows = read_mot_truth(file, frame_count)
    shows = rows.is_target & (rows.visibility >= LEAST_VISIBLE)
    targets = {}
    for identity in map(int, np.unique(rows.identities[shows])):
        own = shows & (rows.identities == identity)
        first = int(rows.frames[own].min())
        places = rows.frames[own] - first
        truth, visibility = np.full((places.max() + 1, 4), np.nan), np.zeros(places.max() + 1)
        truth[places], visibility[places] = rows.boxes[own], rows.visibility[own]
        hidden = range(int(np.argmax(visibility >= IN_FULL_VIEW)))
        excluded = (hidden,) if hidden else ()
        targets[identity] = Sequence(f"{name}-{identity}", source, truth, file, first, (), excluded, MOT, visibility)
    return targets
