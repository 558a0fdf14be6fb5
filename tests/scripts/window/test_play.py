import time
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sketchtrack
from sketchtrack.box import Box, overlap
from sketchtrack.cli.commands import play
from sketchtrack.cli.window import playing
from sketchtrack.cli.window.keys import ACTIONS
from sketchtrack.cli.window.screen import Pointer
from sketchtrack.protocols import DOUBT
from sketchtrack.sequences.opening import open_source
from sketchtrack.sequences.sources.images import ImageFiles
from sketchtrack.sequences.sources.video import VideoFile
from sketchtrack.sequences.sources.video_writer import VideoWriter
from sketchtrack.sequences.synthetic.clips import plain_clip
from sketchtrack.sequences.tracks.rows import TrackRow
from sketchtrack.sequences.tracks.sidecar import read_info
from sketchtrack.sequences.tracks.track_file import read_tracks

CLIP = plain_clip(targets=3, frames=30)
TRUTH = CLIP.truth.round(2)  # as a track file can hold it


def true_rows(targets=3):
    return [
        TrackRow(frame, round(frame / 30, 6), index + 1, Box(*TRUTH[frame, index].tolist()), 0.9, False, frame == 0)
        for frame in range(30)
        for index in range(targets)
    ]


def all_rows(user):
    return list(user.session.store.now.rows())


def track_of(user, target):
    return [row for row in all_rows(user) if row.id == target]


def fit(rows, index):
    return min(overlap(row.box, TRUTH[row.frame, index]) for row in rows)


@pytest.fixture
def session_of(run, hands, monkeypatch):
    """Run `play` with a function in place of its window."""
    monkeypatch.setattr(play, "require_display", lambda _: None)

    def start(*arguments, does=lambda user: None):
        monkeypatch.setattr(playing, "run_window", lambda session, _: does(hands(session)))
        return run("play", *arguments, "--speed", "inf")

    return start


def test_playing_gives_the_boxes_of_the_api_whatever_is_reviewed_on_the_way(player):
    user = player(CLIP)
    user.drag(TRUTH[0, 0])
    user.press("right", "right", "right", "left", "left", " ")
    first, *rest = all_rows(user)
    tracker = sketchtrack.create()
    tracker.init(CLIP.frame(0).image, first.box)
    assert [row.box for row in rest] == [tracker.update(frame.image, time=frame.time).box for frame in CLIP.frames(1)]


def test_a_second_target_may_join_at_any_frame(player):
    user = player(CLIP)
    user.drag(TRUTH[0, 0])
    user.press(*["right"] * 5)
    user.drag(TRUTH[5, 2])
    user.press(" ")
    assert len(track_of(user, 1)) == 30 and len(track_of(user, 2)) == 25
    assert fit(track_of(user, 1), 0) > 0.5 and fit(track_of(user, 2), 2) > 0.5


def test_a_correction_mends_the_stretch_that_was_wrong_and_leaves_the_rest_alone(player):
    rows = [row._replace(keyframe=True) if row.frame in (5, 20) else row for row in true_rows(2)]
    rows = [row._replace(box=Box(5, 5, 30, 30)) if row.id == 1 and 10 <= row.frame < 15 else row for row in rows]
    user = player(CLIP, rows)
    user.go_to(12)
    user.click((5, 5, 30, 30))
    user.drag(TRUTH[12, 0])
    user.press("t")
    changed = [row for row in all_rows(user) if row not in rows]
    assert {*range(10, 15)} <= {row.frame for row in changed} <= {*range(7, 18)} and {row.id for row in changed} == {1}
    assert fit(changed, 0) > 0.6 and len(all_rows(user)) == 60
    user.press("u")
    assert all_rows(user) == rows and user.session.frame.number == 12


def test_keyframes_that_disagree_are_both_honoured_and_the_frames_between_are_flagged(player):
    user = player(CLIP, true_rows(1))
    user.go_to(24)
    user.press("tab")
    user.drag(TRUTH[24, 1])
    user.press("b", "t")
    rows = all_rows(user)
    assert rows[0] == true_rows(1)[0] and rows[24].keyframe and fit(rows[24:], 1) > 0.6
    astray = [row for row in rows[:24] if fit([row], 0) < 0.5]
    assert fit(rows[:2], 0) > 0.6 and all(row.confidence < DOUBT for row in astray)
    user.press("home", "n")
    assert 0 < user.session.frame.number < 24 and "in doubt" in user.session.notice


def test_an_absent_span_stays_absent(player):
    user = player(CLIP, true_rows(2))
    user.go_to(10)
    user.click(TRUTH[10, 0])
    user.press("left", "right", "delete")
    user.go_to(9)
    user.click(TRUTH[9, 0])
    user.go_to(20)
    user.drag(TRUTH[20, 0])
    user.press("t")
    assert [row.frame for row in track_of(user, 1)] == [*range(10), *range(20, 30)] and fit(track_of(user, 1), 0) > 0.6


def test_a_drag_on_the_selected_boxs_middle_moves_it(player):
    user = player(CLIP, true_rows(1))
    user.click(TRUTH[0, 0])
    user.drag((*Box(*TRUTH[0, 0]).centre, 12, -7))
    np.testing.assert_allclose(all_rows(user)[0].box, TRUTH[0, 0] + (12, -7, 0, 0), atol=0.5)
    assert len(all_rows(user)) == 30


def test_escape_lets_go_before_it_quits(player):
    user = player(CLIP, true_rows(1))
    user.press("tab", "escape")
    assert user.session.selected is None and not user.controls.quitting
    user.press("escape")
    assert user.controls.quitting


def test_tracking_backwards_reaches_the_first_frame_and_is_undone_in_one_step(player):
    user = player(CLIP)
    user.go_to(25)
    user.drag(TRUTH[25, 1])
    user.press("b")
    assert [row.frame for row in all_rows(user)] == list(range(26)) and fit(all_rows(user), 1) > 0.6
    user.press("u")
    assert [row.frame for row in all_rows(user)] == [25]


def test_swap_remove_and_undo(player):
    user = player(CLIP, true_rows())
    user.go_to(15)
    user.press("s")
    assert "Click a box" in user.session.notice
    user.click(TRUTH[15, 0])
    user.press("s")
    user.click(TRUTH[15, 2])
    swapped = sorted(row._replace(id=4 - row.id) if row.frame >= 15 else row for row in true_rows())
    swapped = [
        row._replace(keyframe=True, confidence=1.0) if row.frame == 15 and row.id != 2 else row for row in swapped
    ]
    assert all_rows(user) == swapped
    user.click(TRUTH[15, 1])
    user.press("delete", "home", " ")
    assert [row.frame for row in track_of(user, 2)] == list(range(15))
    user.press("u")
    assert all_rows(user) == swapped
    user.press("u", "u")
    assert all_rows(user) == true_rows() and "nothing to undo" in user.session.notice


def test_an_id_is_not_used_twice(player):
    user = player(CLIP)
    user.drag(TRUTH[0, 0])
    user.press("delete")
    user.drag(TRUTH[0, 1])
    assert [row.id for row in all_rows(user)] == [2]


def test_n_and_p_visit_the_start_of_each_doubtful_or_lost_span(player):
    marks = {(5, 1): (0.3, False), (6, 1): (0.1, True), (7, 1): (0.3, False), (20, 2): (0.1, True)}
    rows = [
        row._replace(**dict(zip(("confidence", "lost"), marks.get((row.frame, row.id), ()), strict=False)))
        for row in true_rows()
    ]
    user, visited = player(CLIP, rows), []
    for key in "nnnp":
        user.press(key)
        visited.append(user.session.frame.number)
    assert visited == [5, 20, 20, 5]


def test_t_tracks_every_loose_end(player):
    user = player(CLIP)
    user.go_to(20)
    user.drag(TRUTH[20, 0])
    user.go_to(3)
    user.drag(TRUTH[3, 1])
    user.press("end", "t")
    assert (len(track_of(user, 1)), len(track_of(user, 2))) == (10, 27)


def test_a_recording_plays_at_its_own_rate_or_faster(player, monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(time, "perf_counter", lambda: clock[0])
    monkeypatch.setattr(time, "sleep", lambda seconds: clock.__setitem__(0, clock[0] + seconds + 1e-6))
    user = player(CLIP)
    user.session.speed = 1
    for keys, seconds in (([" "], 29 / 30), (["home", "+", "+", " "], 29 / 120)):
        began = clock[0]
        user.press(*keys)
        assert clock[0] - began == pytest.approx(seconds, abs=0.01)


def test_stepping_and_seeking_show_exactly_the_frames_of_reading_in_order(player):
    clip = plain_clip(frames=150, size=(96, 64))
    with closing(VideoWriter(Path("long.mp4"), 96, 64, 30)) as writer:
        for frame in clip.frames():
            writer.write(frame.image)
    with VideoFile(Path("long.mp4")) as source:
        images = [frame.image for frame in source.frames()]
    with VideoFile(Path("long.mp4")) as source:
        user = player(source)
        script = [([*"131", "enter"], 131), (["left"] * 70, 61), (["right"], 62), (["end"], 149), (["right"], 149)]
        script += [(["page up"], 119), ([*"999", "backspace", "enter"], 99), (["home", "left"], 0)]
        for keys, number in script:
            user.press(*keys)
            assert user.session.frame.number == number
            np.testing.assert_array_equal(user.session.frame.image, images[number])


@pytest.mark.filterwarnings("ignore:skipped frame")
def test_a_damaged_image_is_stepped_over_and_a_change_of_size_stops_tracking(player):
    paths = [Path(f"{number}.png") for number in range(8)]
    for path, frame in zip(paths, CLIP.frames(), strict=False):
        cv2.imwrite(str(path), frame.image[:200] if frame.number == 6 else frame.image)
    paths[3].write_text("damaged")
    user = player(ImageFiles(paths))
    user.drag(TRUTH[0, 0])
    user.press(" ")
    assert [row.frame for row in all_rows(user)] == [0, 1, 2, 4, 5] and "size changed" in user.session.notice
    user.press("t")
    user.press("left", "left")
    assert user.session.frame.number == 2
    user.go_to(3)
    assert user.session.frame.number == 4


POINTER = st.builds(
    Pointer, st.sampled_from(["press", "move", "release"]), st.integers(-50, 1100), st.integers(-50, 800)
)
BOXES = st.tuples(st.integers(0, 90), st.integers(0, 60), st.integers(-30, 60), st.integers(-30, 60))
TINY = plain_clip(frames=6, size=(96, 64))


@given(st.lists(st.sampled_from([*ACTIONS, "3", "tab", "tab", "right"]) | POINTER | BOXES, min_size=8, max_size=25))
def test_any_input_is_survived_and_every_edit_can_be_undone(player, events):
    user = player(TINY)
    for event in events:
        if type(event) is tuple:
            user.drag(event)
        else:
            user.controls.handle(event)
        user.session.tick()
    assert user.paint().shape == (736, 1024, 3)
    user.controls.handle(Pointer("release", 0, 0))
    user.press(*"u" * 30)
    assert not all_rows(user)


def test_work_is_reopened_and_continued_without_reviving_a_removed_target(session_of, footage):
    def begin(user):
        user.controls.handle(" ")
        user.press(*["right"] * 10, "tab", "tab", "delete")

    session_of(footage.path, "--box", footage.box(), "--box", footage.box(0, 1), does=begin)
    earlier = read_tracks(Path("tracks.csv"))
    assert "nothing was written" in session_of(footage.path, "--tracks", "tracks.csv")
    assert "tracks-edit1.csv" in session_of(footage.path, "--tracks", "tracks.csv", does=lambda user: user.press(" "))
    rows = read_tracks(Path("tracks-edit1.csv"))
    assert list(rows[: len(earlier)]) == list(earlier) == list(read_tracks(Path("tracks.csv")))
    assert [sum(row.id == target for row in rows) for target in (1, 2)] == [40, 10]
    assert overlap(rows[-1].box, footage.clip.truth[39, 0]) > 0.6
    assert "tracks-edit2.csv" in session_of(
        footage.path, "--tracks", "tracks-edit1.csv", does=lambda user: user.press("delete", "tab", "delete")
    )


def test_one_of_several_targets_is_retracked_under_the_options_of_its_file(session_of, run, footage):
    def correct(user):
        user.go_to(30)
        user.press("tab")
        user.drag(footage.clip.truth[30, 0])

    run("track", footage.path, "--box", footage.box(), "--box", footage.box(0, 1), "--tracker", "fast", "--seed", 3)
    session_of(footage.path, "--tracks", "tracks.csv", "--out", "mended.csv", does=correct)
    rows = read_tracks(Path("mended.csv"))
    assert (read_info(Path("mended.csv")).tracker, read_info(Path("mended.csv")).seed) == ("fast", 3)
    assert len(rows) == 80 and rows[60].keyframe and overlap(rows[78].box, footage.clip.truth[39, 0]) > 0.5


def test_a_sequence_folder_starts_from_its_truth_and_draws_it(session_of):
    Path("beetle/img").mkdir(parents=True)
    for frame in CLIP.frames():
        cv2.imwrite(f"beetle/img/{frame.number + 1:04}.jpg", frame.image)
    np.savetxt("beetle/groundtruth_rect.txt", TRUTH[:, 0] + (1, 1, 0, 0), delimiter=",")

    def watch(user):
        user.press("m")
        np.testing.assert_allclose(user.session.truths(), TRUTH[29:, 0])

    session_of("beetle", does=watch)
    rows = read_tracks(Path("tracks.csv"))
    assert len(rows) == 30 and fit(rows, 0) > 0.6


def test_mistakes_get_one_line(session_of, run, refused, footage):
    run("track", footage.path, "--box", footage.box(), "--frames", 3)
    assert "never replaced" in refused("play", footage.path, "--tracks", "tracks.csv", "--out", "tracks.csv", "--force")
    assert "--force" in refused("play", footage.path, "--out", "tracks.csv")
    assert "--video" in refused("play", footage.path, "--out", "seen.mp4")
    assert "sketchtrack live" in refused("play", "rtsp://camera.invalid/a")
    assert "no frame 40" in refused("play", footage.path, "--start", 40)
    assert "outside" in refused("play", footage.path, "--box", "900,0,10,10")
    Path("tracks.json").write_text(Path("tracks.json").read_text().replace('"width": 320', '"width": 640'))
    assert "640x240" in refused("play", footage.path, "--tracks", "tracks.csv")
    Path("long.csv").write_text("frame,time,id,x,y,w,h,confidence,lost,keyframe\n2000000000,9,1,1,1,5,5,1,0,0\n")
    assert "frame 2000000000" in refused("play", footage.path, "--tracks", "long.csv")


def test_earlier_work_is_offered_and_reopens_where_it_was_left(session_of, footage):
    def go_on(user):
        assert "R reopens your earlier work, tracks.csv" in user.session.hint and not user.session.rows
        user.press("r")
        assert user.session.frame.number == 12 and [row.id for row in user.session.rows] == [1]
        user.press(" ")

    session_of(footage.path, "--box", footage.box(), does=lambda user: user.press(*["right"] * 12))
    assert "Wrote tracks.csv" in session_of(footage.path, does=go_on)
    assert len(read_tracks(Path("tracks.csv"))) == 40 and len(list(Path().glob("*.csv"))) == 1


def test_work_on_another_video_is_not_offered(session_of, footage):
    def ask(user):
        user.press("r")
        assert "No earlier work" in user.session.notice

    session_of(footage.path, "--box", footage.box())
    with closing(VideoWriter(Path(footage.path.name), 320, 240, 30)) as writer:
        for frame in plain_clip(frames=40, seed=1).frames():
            writer.write(frame.image)
    session_of(footage.path.name, does=ask)


def test_a_right_correction_beside_an_obstacle_does_not_make_a_track_worse(player, data):
    """On frame 30, person 19 is partly behind a sign."""
    with open_source(folder := data / "mot" / "PETS09-S2L1") as opened:
        people = [opened.truths[person] for person in (19, 9, 15)]
    user = player(ImageFiles(sorted(folder.glob("img1/*"))[:100]))
    for person in people:
        user.session.place(person.box_on(0))

    def held():
        user.press("t")
        return sum(not row.lost and overlap(row.box, people[0].box_on(row.frame)) >= 0.5 for row in track_of(user, 1))

    before = held()
    user.go_to(30)
    user.press("tab")
    user.session.place(Box(413, 212, 31, 81))
    assert held() >= before > 15
