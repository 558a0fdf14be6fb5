from pathlib import Path

import numpy as np
import pytest

from sketchtrack.box import Box
from sketchtrack.eval.running.multi_runs import MultiRun, dimmed, run_multi
from sketchtrack.eval.scoring.multi_scores import score_multi
from sketchtrack.protocols import Estimate
from sketchtrack.sequences.datasets.sequence import Sequence
from sketchtrack.sequences.sources.source import Frame
from sketchtrack.sequences.tracks.track_file import TrackRow

GAP = (np.nan,) * 4


class Still:
    """Never moves a box, and writes down what it is told. A frame's pixels hold its number."""

    def __init__(self):
        self.boxes, self.log = {}, []

    def add(self, frame, box):
        self.log.append(("add", self.now, box.x))
        self.boxes[len(self.log)] = box
        return len(self.log)

    def remove(self, target):
        self.log.append(("remove", self.now, self.boxes.pop(target).x))

    def update(self, frame):
        self.now = frame[0, 0]
        return {target: Estimate(box, 1.0, False) for target, box in self.boxes.items()}


def run(truths, numbers):
    targets = {
        identity: Sequence("", Path(), np.array(boxes, float), Path(), first)
        for identity, (first, boxes) in truths.items()
    }
    tracker = Still()
    frames = (Frame(number, 0.0, np.full((100, 100), number, np.uint8)) for number in numbers)
    return run_multi(tracker, frames, targets), tracker.log


def test_an_identity_is_handed_over_once_clear_of_the_border_and_removed_after_its_last_frame():
    entering = [(-5, 9, 20, 20), (2, 9, 20, 20), (3, 9, 20, 20), GAP, (5, 9, 20, 20)]
    never_clear = [(90, 9, 20, 20)] * 2
    result, log = run({7: (1, entering), 8: (0, never_clear)}, range(8))
    assert log == [("add", 0, 90), ("remove", 1, 90), ("add", 3, 3), ("remove", 5, 3)]
    assert [(row.frame, row.id) for row in result.scored] == [(1, 8), (5, 7)]
    assert result.truth[:, 0].tolist() == [90, 5]


def test_a_missing_hand_over_frame_passes_to_the_next():
    _, log = run({1: (1, [(10 + step, 9, 20, 20) for step in range(3)])}, [0, 2, 3])
    assert log == [("add", 2, 11), ("remove", 3, 11)]


def test_a_swap_worked_by_hand():
    """Two tracks are exact for six frames, and then on each other's targets for four."""
    pytest.importorskip("trackeval")
    boxes = Box(0, 0, 10, 10), Box(50, 0, 10, 10)
    rows = [TrackRow.given(frame, 0.0, 5 + i, boxes[i ^ (frame >= 6)]) for frame in range(10) for i in (0, 1)]
    score = score_multi(MultiRun(rows, np.array(boxes * 10), 1.0))
    assert (score.held, score.idf1, score.id_switches, score.mota) == pytest.approx((0.6, 0.6, 2, 0.9))
    assert score.hota == pytest.approx(np.sqrt(0.6 * 6 / 14 + 0.4 * 4 / 16))


def test_the_dimmed_copy_is_dark_changing_and_repeatable():
    white = np.full((20, 80, 3), 200, np.uint8)
    images = np.array([dimmed(Frame(number, 0.0, white)).image for number in range(100)])
    levels = images.mean((1, 2, 3))
    assert 0.15 < levels.mean() / 200 < 0.25 and levels.max() > 4 * levels.min()
    assert np.array_equal(images[7], dimmed(Frame(7, 0.0, white)).image) and (white == 200).all()
