"""Corrections and doubts on real footage. Slips that a test needs are planted, so that it holds for any tracker."""

import shutil

import numpy as np
import pytest
from playwright.sync_api import expect

from sketchtrack.box import Box, overlap
from sketchtrack.eval.running.subjects import mot_sequences
from sketchtrack.sequences.edits.intervals import Intervals
from sketchtrack.sequences.tracks.rows import TrackRow
from sketchtrack.sequences.tracks.track_file import read_tracks, write_tracks

pytestmark = pytest.mark.slow
CAMPUS, LARVAE = ("PETS09-S2L1", 200, (768, 576)), ("zebrafish-larvae-01", 280, (776, 720))
STARTS = [
    (0, (253, 219, 31, 89)),
    (0, (499, 157, 31, 77)),
    (0, (640, 240, 45, 82)),
    (20, (680, 271, 44, 106)),
    (60, (615, 235, 37, 105)),
]
LAMP_POST = Box(415, 150, 29, 87)


class Footage:
    """The first frames of a sequence in the server's folder, and each identity's (frames, 4) true boxes, or NaN."""

    def __init__(self, data, folder, server, visit, name, length, size):
        (sequence,), self.length, self.path = mot_sequences(data / "mot", [name]), length, folder / "work.csv"
        self._given = folder / "clip", server, visit, size
        (folder / "clip").mkdir()
        for image in sorted(sequence.source.iterdir())[:length]:
            shutil.copy(image, folder / "clip")
        boxes = ([each.box_on(frame) or [np.nan] * 4 for frame in range(length)] for each in sequence.targets.values())
        self.truths = [np.array(each) for each in boxes]

    def truth_at(self, frame, box):
        return max(self.truths, key=lambda truth: overlap(np.nan_to_num(truth[frame]), box))

    def open(self, *tracks):
        """With these rows as earlier work."""
        clip, server, visit, size = self._given
        if tracks:
            write_tracks(self.path, sorted((row for rows in tracks for row in rows), key=lambda row: row[:3]))
        server.sources.first = server.sources.add(clip, self.path)
        self.path = server.sources.get(server.sources.first).project.saver.path
        (user := visit(size=size)).page.locator("#picture[data-frame]").wait_for()
        return user

    def rows(self, target):
        return (rows := read_tracks(self.path))[rows.id == target]

    def overlaps(self, target, truth):
        """On each frame; 0 where it has no box."""
        found, rows = np.zeros(self.length), self.rows(target)
        found[rows.frame] = overlap(rows.box, np.nan_to_num(truth[rows.frame]))
        return found


@pytest.fixture
def footage_of(data, folder, server, visit):
    return lambda clip: Footage(data, folder, server, visit, *clip)


def track(target, boxes, confidence=0.95):
    known = np.flatnonzero(np.isfinite(boxes[:, 0])).tolist()
    return [
        TrackRow(n, round(n / 30, 6), target, Box(*boxes[n].round(2).tolist()), confidence, False, n == known[0])
        for n in known
    ]


def doubts(user):
    return user.server.http.get("/api/recordings/recording-1/doubts").json()["doubts"]


def test_every_long_stay_on_somebody_else_is_led_to_by_worth_checking(footage_of):
    campus = footage_of(CAMPUS)
    user = campus.open()
    for frame, box in STARTS:
        user.go_to(frame)
        user.press("Escape")
        user.page.keyboard.down("Shift")
        user.drag(box)
        user.page.keyboard.up("Shift")
        user.settle()  # or what is tracked together would depend on the machine's speed
    for target, start in enumerate(STARTS, 1):
        truth = campus.truth_at(*start)
        is_wrong = (campus.overlaps(target, truth) < 0.2) & np.isfinite(truth[:, 0])
        for stay in Intervals.of_frames(np.flatnonzero(is_wrong)):
            own = [doubt for doubt in doubts(user) if target in (doubt["target"], *doubt["also"])]
            if len(stay) > 15 and stay.start > start[0]:
                assert any(each["start"] < stay.stop and each["stop"] > stay.start - 10 for each in own), stay
    user.reads(".doubts", "frame")


def test_a_sure_leap_onto_somebody_else_is_first_and_a_box_there_mends_both_sides(footage_of):
    campus = footage_of(CAMPUS)
    truth, other = campus.truth_at(*STARTS[1]), campus.truth_at(*STARTS[0])
    before = track(1, np.r_[truth[:90], other[90:]], 0.97)
    user = campus.open(before, track(2, other))
    user.reads(".doubts button >> nth=0", "on the same thing as")
    user.redraw(1, 110, truth[110])
    user.settle()
    assert (campus.overlaps(1, truth)[90:130] > 0.5).mean() > 0.9 and list(campus.rows(1)[:60]) == before[:60]


def test_a_box_on_a_lost_man_mends_all_that_sat_half_sure_on_a_lamp_post(footage_of):
    campus = footage_of(CAMPUS)
    before = track(1, truth := campus.truth_at(160, (474, 201, 29, 87)))
    for index, row in enumerate(before):
        if row.frame >= 160:
            before[index] = row._replace(box=LAMP_POST, confidence=0.56, lost=row.frame < 175)
    user = campus.open(before)
    user.reads(".doubts", "#1 is lost")
    user.press("n")
    user.reads("#hint", "#1 is lost")
    user.sees(frame := int(user.field("Frame").input_value()))
    user.press("r")
    user.drag(truth[frame])
    user.settle()
    assert (campus.overlaps(1, truth)[160:] > 0.4).mean() > 0.9 and list(campus.rows(1)[:60]) == before[:60]


def test_redrawing_a_fish_leaves_the_frames_that_were_right(footage_of):
    larvae = footage_of(LARVAE)
    user, truth = larvae.open(), larvae.truths[3]
    user.drag(truth[0])
    user.settle()
    was_right = larvae.overlaps(1, truth) >= 0.5
    for frame in (191, 220, 240):
        user.redraw(1, frame, truth[frame])
        user.settle()
        assert (larvae.overlaps(1, truth)[:frame][was_right[:frame]] < 0.5).mean() <= 0.05
        with user.edit():
            user.press("Control+z")
    assert was_right.sum() > 20


def test_a_person_who_walks_out_is_absent_to_the_end_and_is_not_tracked_back_onto_a_stranger(footage_of):
    campus = footage_of(CAMPUS)
    leaves = min(campus.truths, key=lambda truth: np.flatnonzero(np.isfinite(truth[:, 0])).max(initial=0) or 999)
    gone, stranger = np.flatnonzero(np.isfinite(leaves[:, 0]))[-1] + 1, campus.truth_at(*STARTS[1])
    boxes = np.r_[leaves[:gone], [leaves[gone - 1]] * 10, stranger[gone + 10 :]]
    user = campus.open([row._replace(lost=gone <= row.frame < gone + 10) for row in track(1, boxes)])
    user.go_to(gone + 3)
    user.button("Select #1").click()
    user.reads("#hint", "press O")
    with user.edit():
        user.press("o")
    user.settle()
    assert campus.rows(1).frame[-1] == gone - 1
    enters = campus.truth_at(*STARTS[4])
    user.go_to(70)
    user.press("Escape")
    user.drag(enters[70])
    user.press("b")
    user.settle()
    entry = np.flatnonzero(np.isfinite(enters[:, 0]))[0]
    assert entry - 8 <= campus.rows(2).frame[0] <= entry + 10


def test_a_fish_on_its_neighbour_shows_in_the_results_fish_by_fish(footage_of):
    larvae = footage_of(LARVAE)
    first, second, third = larvae.truths[:3]
    astray = track(2, np.r_[second[:100], first[100:190], second[190:]])
    lost = [row._replace(lost=row.frame >= 250) for row in track(3, third)]
    user = larvae.open(track(1, first), astray, lost)
    user.press("2")
    contact = user.page.locator(".results table", has_text="Contacts").locator("tr", has_text="#1 and #2")
    assert float(contact.locator("td").last.inner_text()) >= 89
    left_out = user.page.locator(".results table", has_text="How sure").locator("td:last-child")
    expect(left_out).to_have_text(["0", "0", "30"])


def test_confidence_under_the_one_bar_of_doubt_is_amber(visit, true_tracks):
    true_tracks({(frame, 1): 0.79 for frame in range(10, 20)})
    user = visit().open("clip.avi")
    user.go_to(15)
    expect(user.page.locator(".targets .state").first).to_have_css("color", "rgb(245, 185, 66)")
    user.page.wait_for_function("""() => {
      const x = 132 + ((lanes.clientWidth - 146) * 12) / 40;
      return lanes.getContext("2d").getImageData(x, 50, 1, 1).data.slice(0, 3).join() === "245,185,66";
    }""")


def test_n_goes_on_after_a_step_and_p_goes_back(visit, true_tracks, server):
    true_tracks({(5, 1): 0.1, (15, 1): 0.3, (25, 1): 0.5})
    user = visit().open("clip.avi")
    expect(user.page.locator(".doubts button")).to_have_count(3)
    server.delay = 0.4
    user.press("n", "n", "f", "n")
    user.reads("#hint", "on frame 25")
    user.press("p")
    user.reads("#hint", "on frame 15")
    user.settle()
    user.page.reload()
    user.reads(".doubts", "Nothing is left to check")
