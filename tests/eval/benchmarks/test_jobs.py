"""The benchmarks of keyframes, saved targets, covers, motion and detections."""

from pathlib import Path

import cv2
import numpy as np
import pytest

from sketchtrack import Box
from sketchtrack.cli.main import run_command
from sketchtrack.eval.benchmarks import motion
from sketchtrack.eval.benchmarks.footage.cover import first_wall, try_passage
from sketchtrack.eval.benchmarks.footage.detections import without_distractors
from sketchtrack.eval.benchmarks.footage.keyframes import interpolated
from sketchtrack.eval.running.subjects import single_targets
from sketchtrack.eval.scoring.identities import LabelledBoxes
from sketchtrack.sequences.datasets.mot import read_mot_truth
from sketchtrack.sequences.datasets.sequence import Sequence
from sketchtrack.sequences.synthetic.clips import plain_clip


def rows_of(lines, *firsts):
    return [cells[len(firsts) :] for cells in lines if tuple(cells[: len(firsts)]) == firsts]


def test_straight_lines_are_least_sure_between_keyframes():
    filled = interpolated([], {2: Box(0, 0, 10, 10), 6: Box(8, 4, 10, 30), 7: Box(0, 0, 5, 5)})
    assert filled[3].box == (2, 1, 10, 15)
    assert [filled[number].confidence for number in range(2, 8)] == [1, 1 / 2, 1 / 3, 1 / 2, 1, 1]


def test_tracking_between_keyframes_beats_straight_lines_on_a_curve(root, table):
    lines = table("keyframes", root, "--only", "Beetle", "--every", 100)
    [offline], [forwards], [linear] = (rows_of(lines, n) for n in ("default, offline", "default, forwards", "linear"))
    assert float(offline[0]) == float(forwards[0]) == 1 > float(linear[0])


def test_a_saved_target_is_found_and_the_other_scene_is_left_alone(root, table):
    [(found, _, claimed)] = rows_of(table("saved", root), "default")
    assert (found, claimed) == ("1/1 (100%)", "0/1 (0%)")


@pytest.fixture(scope="module")
def walker(tmp_path_factory):
    """A white square of side 10 on black, which goes right by 2 px a frame."""
    folder = tmp_path_factory.mktemp("walker")
    (folder / "img").mkdir()
    for number in range(80):
        image = np.zeros((40, 180), np.uint8)
        image[10:20, 2 * number :][:, :10] = 255
        cv2.imwrite(str(folder / f"img/{number + 1:04}.png"), image)
    (folder / "groundtruth_rect.txt").write_text("".join(f"{2 * number + 1},11,10,10\n" for number in range(80)))
    return single_targets(folder)[0]


class Bright:
    """Boxes what is white, and stays where it was while nothing is."""

    def init(self, frame, box):
        self.box, self.unseen = box, 0

    def update(self, frame):
        white = cv2.boundingRect((np.atleast_3d(frame)[..., 0] == 255).astype(np.uint8))
        self.unseen += not white[2]
        self.box = white if white[2] == 10 else self.box
        return self.box


def test_a_wall_hides_the_target_and_a_box_that_waits_is_as_far_off_as_standing(walker):
    wall, tracker = first_wall(walker, 15), Bright()
    assert wall == (slice(48, 86), range(20, 43), range(24, 39))
    assert try_passage(tracker, walker, wall, np.full((5, 5, 3), 90, np.uint8)) == pytest.approx((38, 0, 38, True))
    assert tracker.unseen == 15


def test_no_wall_is_built_for_a_target_that_stays_or_turns_back():
    for lefts in (np.full(100, 50.0), 100 - 2.0 * abs(np.arange(100) - 30)):
        truth = np.c_[lefts + 100, np.full((100, 3), 10)]
        assert first_wall(Sequence("", Path(), truth[:75], Path()), 15) is None


def test_the_cover_benchmark_prints_a_row_for_a_passage(walker, table):
    [row] = rows_of(table("cover", walker.truth_file.parent, "--frames", 15), walker.name, "default")
    assert row[0] == "23" and row[2:4] == ["0", "38"]


def test_velocity_and_angle_are_judged_against_the_drawn_course(table, monkeypatch):
    monkeypatch.setattr(motion, "COURSES", {"spin": motion.COURSES["straight, spinning"]})
    lines = table("motion", "--tracker", "default,Upright=default(turn=false)", "--seeds", 1)
    [turning], [upright] = rows_of(lines, "default", "all"), rows_of(lines, "Upright", "all")
    assert float(turning[0].rstrip("%")) < 10 and float(turning[2]) < 5 and float(upright[2]) > 45


def test_a_box_on_a_distractor_does_not_count(tmp_path):
    (file := tmp_path / "gt.txt").write_text("1,1,1,1,10,10,1,1,1\n1,2,51,1,10,10,0,7,1\n")
    boxes = np.array([[0, 0, 10, 10], [50, 0, 10, 10], [90, 0, 10, 10], [50, 0, 10, 10]], float)
    found = LabelledBoxes(np.array([0, 0, 0, 1]), np.arange(4), boxes)
    assert without_distractors(found, read_mot_truth(file)).identities.tolist() == [0, 2, 3]


def test_only_what_the_detector_sees_is_tracked(tmp_path, table, capsys):
    pytest.importorskip("trackeval")
    clip, folder = plain_clip(targets=2, frames=20, size=(192, 144)), tmp_path / "two"
    for name in ("img1", "gt", "det"):
        (folder / name).mkdir(parents=True)
    for number, _, image in clip.frames():
        cv2.imwrite(str(folder / f"img1/{number + 1:06}.jpg"), image)
    truth = [
        (number + 1, target + 1, x + 1, y + 1, w, h, 1)
        for number, boxes in enumerate(clip.truth)
        for target, (x, y, w, h) in enumerate(boxes)
    ]
    for name, rows in {"gt/gt.txt": truth, "det/det.txt": truth, "det/half.txt": truth[::2]}.items():
        np.savetxt(folder / name, rows, "%g", ",")
    [both], [one] = (
        rows_of(table("detections", tmp_path, "--every", 2, "--file", name), "default", "two")
        for name in ("det.txt", "half.txt")
    )
    assert float(both[0]) > 0.85 and 0.4 < float(one[0]) <= 0.5
    assert run_command(["benchmark", "detections", str(tmp_path), "--file", "none.txt"]) != 0
    assert "none.txt" in capsys.readouterr().err
