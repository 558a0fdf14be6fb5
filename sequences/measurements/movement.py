"""Tracks as DeepLabCut's CSV of several animals, which the `movement` package loads."""

from collections.abc import Iterator

import numpy as np

from sketchtrack.sequences.tracks.stored import StoredTracks

_FRAMES_AT_ONCE = 2048


def movement_text(stored: StoredTracks) -> Iterator[str]:
    """One line for every frame that was captured, from 0, since a reader counts time by lines. Pixels, not smoothed.

    The point `centroid` is the box's centre where there is no centroid. With headings, `front` lies ahead of it by
    half the box's longer side, which is what `movement` needs for a direction. A lost target has empty cells.
    """
    rows, targets = stored.rows, stored.targets
    parts = ("centroid", "front") if np.isfinite(rows.heading).any() else ("centroid",)
    names = [
        (f"id_{target}", part, value) for target in targets for part in parts for value in ("x", "y", "likelihood")
    ]
    yield "scorer" + ",sketchtrack" * len(names) + "\n"
    for title, cells in zip(("individuals", "bodyparts", "coords"), zip(*names, strict=True), strict=True):
        yield ",".join((title, *cells)) + "\n"
    frames, shown = stored.captured(rows.frame), stored.chosen & ~rows.lost
    for first in range(0, frames[-1] + 1, _FRAMES_AT_ONCE):
        stop = min(first + _FRAMES_AT_ONCE, frames[-1] + 1)
        part = slice(*np.searchsorted(frames, (first, stop)))
        own = rows[part][shown[part]]
        centroid, turn = np.where(np.isnan(own.centroid), own.centre, own.centroid), np.radians(own.heading)
        front = centroid + np.c_[np.cos(turn), np.sin(turn)] * own.box[:, 2:].max(1, keepdims=True) / 2
        values = np.c_[centroid, own.confidence, front, np.where(np.isnan(turn), np.nan, own.confidence)]
        table = np.full((stop - first, len(targets), 3 * len(parts)), np.nan)
        table[frames[part][shown[part]] - first, np.searchsorted(targets, own.id)] = values[:, : 3 * len(parts)]
        for frame, line in enumerate(table.reshape(len(table), -1).round(3).tolist(), first):
            yield ",".join(map(str, (frame, *line))).replace("nan", "") + "\n"
