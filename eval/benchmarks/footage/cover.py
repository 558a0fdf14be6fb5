"""A wall is drawn across a target's path: does the box keep its course behind it, and take the target up after?"""

from typing import Any, NamedTuple

import cv2
import numpy as np

from sketchtrack.eval.benchmarks.footage.frames import images_of, other_scene
from sketchtrack.eval.benchmarks.footage.recovery import JUDGED, holds, is_found
from sketchtrack.eval.report.printout import Printout
from sketchtrack.eval.running.following import follow_one
from sketchtrack.eval.running.runner import Progress, counted
from sketchtrack.eval.trackers.spec import TrackerSpec
from sketchtrack.sequences.datasets.sequence import Sequence

_SEEN = 20  # frames in the clear before the wall, which give the course, and after it


class Wall(NamedTuple):
    """It is as high as the frame. Rows are those of the sequence's truth."""

    columns: slice
    touched: range  # the rows on which it covers any of the target
    hidden: range  # and all of it


class Passage(NamedTuple):
    """Distances are in pixels from the true centre, on the last hidden frame."""

    off: float
    off_at_constant_velocity: float  # along the line through the true centres before the wall
    off_standing: float  # at the last of those
    found: bool


def first_wall(sequence: Sequence, frames: int) -> Wall | None:
    """The earliest that hides the target for this many frames, and which it passes from one side to the other."""
    lefts, rights = sequence.truth[:, 0], sequence.truth[:, 0] + sequence.truth[:, 2]
    for first in range(sequence.start + _SEEN, sequence.length - frames - _SEEN):
        hidden = range(first, first + frames)
        left, right = np.floor(lefts[hidden].min()), np.ceil(rights[hidden].max())
        sides = (lefts >= right).astype(int) - (rights <= left)
        clear = np.flatnonzero(sides[sequence.start :]) + sequence.start
        before, after = clear[clear < first], clear[clear >= hidden.stop][:_SEEN]
        if len(before) < _SEEN or len(after) < _SEEN:
            continue
        is_one_passage = before[-1] - sequence.start == len(before) - 1 and after[-1] - after[0] == _SEEN - 1
        has_truth = sequence.has_truth[sequence.start : after[-1] + 1].all()
        if is_one_passage and has_truth and sides[before[-1]] != sides[after[0]]:
            return Wall(slice(max(int(left), 0), int(right)), range(before[-1] + 1, after[0]), hidden)
    return None


def try_passage(tracker: Any, sequence: Sequence, wall: Wall, picture: np.ndarray) -> Passage:
    """`picture` is painted on the wall."""

    def covered(image: np.ndarray) -> np.ndarray:
        image = image.copy()
        image[:, wall.columns] = _like(picture, image)[:, wall.columns]
        return image

    rows = range(sequence.start, wall.touched.stop + _SEEN)
    made = follow_one(tracker, map(covered, images_of(sequence, rows)), sequence.box(rows.start))
    centres, last = _centres(sequence.truth), wall.hidden[-1]
    seen = range(wall.touched.start - _SEEN, wall.touched.start)
    velocity, origin = np.polyfit(seen, centres[seen], 1)
    guesses = _centres(made.boxes)[last - rows.start], origin + velocity * last, centres[seen[-1]]
    own, straight, standing = np.linalg.norm(np.subtract(guesses, centres[last]), axis=1).tolist()
    held = holds(made.boxes[-JUDGED:], made.lost[-JUDGED:], sequence.truth[rows[-JUDGED:]])
    return Passage(own, straight, standing, is_found(held))


def compare_behind_cover(
    specs: list[TrackerSpec], sequences: list[Sequence], frames: int, seed: int, progress: Progress
) -> Printout:
    """The wall shows another sequence's first frame, or is grey if there is no other."""
    for spec in specs:
        spec.check(seed)
    rows = []
    for index, sequence in enumerate(counted(sequences, "Tracking", progress)):
        if wall := first_wall(sequence, frames):
            other = other_scene(sequences, index)
            [picture] = images_of(other, [other.start]) if other else [np.full((1, 1), 128, np.uint8)]
            for spec in specs:
                *offs, found = try_passage(spec.build(seed), sequence, wall, picture)
                cells = [str(len(wall.touched)), *(f"{off:.0f}" for off in offs), "yes" if found else "no"]
                rows.append([sequence.name, spec.label, *cells])
    if not rows:
        raise ValueError(f"no target moves far enough sideways to pass behind a wall for {frames} frames")
    heads = ["sequence", "tracker", "frames covered", "px off", "at constant velocity", "standing", "found after"]
    return Printout(f"On the last of {frames} frames wholly behind a wall", heads, rows)


def _centres(boxes: np.ndarray) -> np.ndarray:
    return boxes[:, :2] + boxes[:, 2:] / 2


def _like(picture: np.ndarray, image: np.ndarray) -> np.ndarray:
    """The picture in the image's size and channels."""
    picture = np.atleast_3d(cv2.resize(picture, image.shape[1::-1]))
    return picture if image.ndim == 3 else picture.mean(2)
