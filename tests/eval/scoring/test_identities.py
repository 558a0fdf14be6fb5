from pathlib import Path

import numpy as np
import pytest

from sketchtrack.box import Box
from sketchtrack.eval.benchmarks.footage.several import dimmed
from sketchtrack.eval.running.following import Outcome, follow_several
from sketchtrack.eval.scoring.identities import identity_measures
from sketchtrack.protocols import Estimate
from sketchtrack.sequences.datasets.mot import read_mot_targets
from sketchtrack.sequences.datasets.sequence import Sequence
from sketchtrack.sequences.sources.source import Frame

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
    return follow_several(tracker, frames, targets), tracker.log


def test_an_identity_is_handed_over_once_clear_of_the_border_and_removed_after_its_last_frame():
    entering = [(-5, 9, 20, 20), (2, 9, 20, 20), (3, 9, 20, 20), GAP, (5, 9, 20, 20)]
    never_clear = [(90, 9, 20, 20)] * 2
    result, log = run({7: (1, entering), 8: (0, never_clear)}, range(8))
    assert log == [("add", 0, 90), ("remove", 1, 90), ("add", 3, 3), ("remove", 5, 3)]
    assert result.owners.tolist() == [[1, 8], [5, 7]]


def test_only_class_1_is_followed_from_where_it_is_in_full_view_and_scored_where_a_quarter_shows(tmp_path):
    rows = [f"{n},1,{10 + n},10,20,20,1,1,{shows}" for n, shows in enumerate([0, 0.5, 0.8, 0.2, 0.25, 0.1], 1)]
    (tmp_path / "gt.txt").write_text("\n".join([*rows, "1,2,50,50,9,9,1,7,1", "2,2,50,50,9,9,1,7,1"]))
    with pytest.warns(UserWarning, match="not class 7"):
        targets = read_mot_targets(tmp_path / "gt.txt", "clip", tmp_path, 6)
    tracker = Still()
    result = follow_several(tracker, (Frame(n, 0.0, np.full((100, 100), n, np.uint8)) for n in range(6)), targets)
    assert (tracker.log, result.owners.tolist()) == ([("add", 2, 12), ("remove", 4, 12)], [[4, 1]])


def test_a_missing_hand_over_frame_passes_to_the_next():
    _, log = run({1: (1, [(10 + step, 9, 20, 20) for step in range(3)])}, [0, 2, 3])
    assert log == [("add", 2, 11), ("remove", 3, 11)]


def test_a_swap_worked_by_hand():
    """Two tracks are exact for six frames, and then on each other's targets for four."""
    pytest.importorskip("trackeval")
    boxes = Box(0, 0, 10, 10), Box(50, 0, 10, 10)
    found = np.array([boxes[i ^ (frame >= 6)] for frame in range(10) for i in (0, 1)], float)
    owners = np.array([(frame, 5 + i) for frame in range(10) for i in (0, 1)])
    score = identity_measures(Outcome(found, owners=owners), np.array(boxes * 10))
    assert [score[name] for name in ("held", "idf1", "id_switches", "mota")] == pytest.approx((0.6, 0.6, 2, 0.9))
    assert score["hota"] == pytest.approx(np.sqrt(0.6 * 6 / 14 + 0.4 * 4 / 16))


def test_the_dimmed_copy_is_dark_changing_and_repeatable():
    white = np.full((20, 80, 3), 200, np.uint8)
    images = np.array([dimmed(Frame(number, 0.0, white)).image for number in range(100)])
    levels = images.mean((1, 2, 3))
    assert 0.15 < levels.mean() / 200 < 0.25 and levels.max() > 4 * levels.min()
    assert np.array_equal(images[7], dimmed(Frame(7, 0.0, white)).image) and (white == 200).all()
