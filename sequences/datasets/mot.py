"""MOTChallenge sequence folders: img1/, gt/gt.txt and seqinfo.ini."""

from pathlib import Path

import numpy as np

from sketchtrack.sequences.datasets.sequence import OTB_ORIGIN, Sequence
from sketchtrack.sequences.text_table import read_table


def read_mot_targets(file: Path, name: str, source: Path, frame_count: int | None) -> dict[int, Sequence]:
    """Each identity from its first frame to its last, with NaN between where it has no box.

    Rows are frame, id, left, top, width, height, counted from 1. A 0 in the seventh column marks a row to ignore.
    """
    table = read_table(file)
    if not table.rows:
        return {}
    if table.width < 6:
        raise table.error(table.rows[0], f"{table.width} values, but a row starts frame, id, left, top, width, height")
    values = table.numbers(range(min(table.width, 7)))
    seen = set()
    for row, (frame, identity, *box) in zip(table.rows, values[:, :6], strict=True):
        if not (frame.is_integer() and identity.is_integer() and frame >= 1 and np.isfinite(box).all()):
            raise table.error(row, "a row needs a whole frame number from 1, a whole id and four numbers")
        if frame_count is not None and frame > frame_count:
            raise table.error(row, f"frame {frame:.0f}, but {source} has {frame_count} frames")
        if (frame, identity) in seen:
            raise table.error(row, f"id {identity:.0f} has a second box on frame {frame:.0f}")
        seen.add((frame, identity))
    if table.width > 6:
        values = values[values[:, 6] != 0]

    targets = {}
    for identity in map(int, np.unique(values[:, 1])):
        own = values[values[:, 1] == identity]
        frames = own[:, 0].astype(int) - 1
        truth = np.full((np.ptp(frames) + 1, 4), np.nan)
        truth[frames - frames.min()] = own[:, 2:6] - OTB_ORIGIN
        targets[identity] = Sequence(f"{name}-{identity}", source, truth, file, int(frames.min()))
    return targets
