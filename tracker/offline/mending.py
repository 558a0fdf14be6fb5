"""Tracking a span again after a correction, while keeping the part of its earlier track that was right."""

from collections.abc import Callable

import numpy as np

from sketchtrack.box import Box, iou
from sketchtrack.offline.fusion import fuse
from sketchtrack.offline.passes import ANGLE, CONFIDENCE, LOST, Known, PassTracker
from sketchtrack.offline.reading import FrameReader
from sketchtrack.offline.slips import apart
from sketchtrack.offline.spans import Span
from sketchtrack.protocols import DOUBT

_SAME_OBJECT = 0.5  # an overlap
_SAME_BOX = 0.65, 0.9  # overlaps; the smaller the correction, the more closely the two must agree to have met
_FRAMES = 3  # for which a sign must last
_TOUCHING, _SOON = 0.3, 20  # an overlap, and frames after the keyframe


class Reunion:
    """Watches a new pass beside the earlier track, and says when the earlier one can stand from there on."""

    def __init__(self) -> None:
        self.frames = 0
        self._agreed = self._outdone = 0
        self._same_box = 0.0
        self._may_be_right = False  # the earlier track, which was in question at the keyframe
        self._firsts: tuple[Box, Box] | None = None  # the new box and the earlier one
        self._drew_nearer = False

    @property
    def was_never_apart(self) -> bool:
        return self._agreed == self.frames

    def see(self, box: Box, in_doubt: bool, earlier: Box, confidence: float, lost: bool) -> bool:
        """Take the next frame's new box, and the earlier track's box, confidence and lost flag."""
        overlap, is_sure = iou(box, earlier), confidence >= DOUBT and not lost
        self._same_box = self._same_box or float(np.clip((1 + overlap) / 2, *_SAME_BOX))
        self._may_be_right |= lost or overlap >= _SAME_OBJECT
        # A box drawn on a hidden target shows what hid it, so the new pass may fail where the earlier one recovered.
        is_better = self._may_be_right and in_doubt and apart(np.array(box), np.array(earlier)) < 1
        has_strayed = self._has_strayed(box, earlier) and not lost
        self._agreed = (self._agreed + 1) * (is_sure and overlap >= self._same_box)
        self._outdone = (self._outdone + 1) * bool((is_sure and is_better) or has_strayed)
        self.frames += 1
        return max(self._agreed, self._outdone) >= _FRAMES

    def _has_strayed(self, box: Box, earlier: Box) -> bool:
        """Whether the new pass has left an earlier track that was on the target, as it does for what half hid that.

        A track that was slipping away only gets further from the new one. One that draws nearer has found the target.
        """
        self._firsts = firsts = self._firsts or (box, earlier)
        overlap, first = iou(box, earlier), iou(*firsts)
        self._drew_nearer |= overlap > max(first, _TOUCHING) and first < _SAME_OBJECT
        moved, earlier_moved = apart(np.array(firsts), np.array((box, earlier)))
        is_left_behind = first >= _SAME_OBJECT and 2 * moved < earlier_moved
        return (self._drew_nearer or is_left_behind) and self.frames < _SOON and overlap < _TOUCHING


def mend(
    new_pass: Callable[[bool], PassTracker],
    reader: FrameReader,
    span: Span,
    earlier: np.ndarray,
    known: Known | None,
    advance: Callable[[], None],
    corrected: int | None = None,
) -> tuple[np.ndarray, range]:
    """Run a pass from each end until it meets the earlier track.

    Args:
        earlier: A pass's rows from `span.start` to `span.stop`, both included.
        corrected: The frame of the one end that has changed since, if that is known.

    Returns:
        The span's rows in that form, and the indices of those that are the earlier ones, untouched.
    """
    assert span.last is not None
    count, numbers = len(earlier), range(span.start, span.stop + 1)
    forward, backward, ahead, behind = earlier.copy(), earlier.copy(), 1, 1
    forward[0], backward[-1] = (*span.first, 1, 0, 0), (*span.last, 1, 0, 0)
    # The earlier track was made from one of the ends, as a rule, and needs no pass from there.
    joins = iou(span.first, Box(*earlier[1, :4])), iou(span.last, Box(*earlier[-2, :4]))
    if corrected != span.stop and joins[0] < max(_SAME_OBJECT, min(joins[1], _SAME_BOX[1])):
        forward, ahead = _until_met(new_pass(False), reader, span, numbers, span.first, earlier, known, advance)
    if corrected != span.start and joins[1] < max(_SAME_OBJECT, min(joins[0], _SAME_BOX[1])):
        back, behind = _until_met(new_pass(True), reader, span, numbers[::-1], span.last, earlier[::-1], known, advance)
        backward = back[::-1]
    if ahead + behind >= count:
        rows = _fused_backwards(forward, backward) if behind < ahead else fuse(forward, backward)
        same = np.flatnonzero(np.isclose(rows[1:-1, :4], earlier[1:-1, :4]).all(1)) + 1
        is_run = len(same) > 0 and same[-1] - same[0] == len(same) - 1
        return rows, range(same[0], same[-1] + 1) if is_run else range(0)
    rows, kept = earlier.copy(), range(ahead, count - behind)
    if kept.start > 1:
        rows[: kept.start] = _fused_backwards(forward[: kept.start + 1], earlier[: kept.start + 1])[:-1]
    if kept.stop < count - 1:
        rows[kept.stop :] = fuse(earlier[kept.stop - 1 :], backward[kept.stop - 1 :])[1:]
    return rows, kept


def _fused_backwards(forward: np.ndarray, earlier: np.ndarray) -> np.ndarray:
    """For a correction before the earlier track. `fuse` leans to its first pass, so it is given time reversed."""
    rows = fuse(earlier[::-1], forward[::-1])[::-1]
    rows[:, ANGLE] = forward[:, ANGLE]
    return rows


def _until_met(
    tracker: PassTracker,
    reader: FrameReader,
    span: Span,
    numbers: range,
    box: Box,
    earlier: np.ndarray,
    known: Known | None,
    advance: Callable[[], None],
) -> tuple[np.ndarray, int]:
    """A pass that goes on as the earlier track once it has met that, and how many of its rows are its own."""
    rows, reunion = earlier.copy(), Reunion()
    rows[0] = *box, 1, 0, 0
    for index, (number, frame) in enumerate(zip(numbers, reader.over(numbers), strict=True)):
        advance()
        if not index:
            tracker.start(span, frame, box)
            continue
        settled = [other for target, other in (known(number) if known else {}).items() if target != span.target]
        new, old = tracker.step(frame, settled)[span.target], earlier[index]
        rows[index] = *new.box, new.confidence, new.lost, new.angle
        if reunion.see(new.box, new.in_doubt, Box(*old[:4]), old[CONFIDENCE], bool(old[LOST])):
            own = 1 if reunion.was_never_apart else index
            rows[own:] = earlier[own:]
            return rows, own
    return rows, len(rows)
