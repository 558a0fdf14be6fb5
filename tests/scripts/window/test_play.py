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
from sketchtrack.cli.window import autosave
from sketchtrack.cli.window.keys import ACTIONS
from sketchtrack.cli.window.reel import Reel
from sketchtrack.cli.window.screen import Pointer
from sketchtrack.cli.window.sheet import Sheet
from sketchtrack.sequences.sources.images import ImageFiles
from sketchtrack.sequences.sources.video import VideoFile
from sketchtrack.sequences.sources.video_writer import VideoWriter
from sketchtrack.sequences.synthetic.clips import plain_clip
from sketchtrack.sequences.tracks.sidecar import TrackInfo
from sketchtrack.sequences.tracks.track_file import TrackRow, read_tracks

CLIP = plain_clip(targets=3, frames=30)
TRUTH = CLIP.truth


def true_rows(targets=3):
    return [
        TrackRow(frame, frame / 30, index + 1, Box(*TRUTH[frame, index].tolist()), 0.9, False, frame == 0)
        for frame in range(30)
        for index in range(targets)
    ]


def all_rows(user):
    return [row for frame in range(user.session.length) for row in user.session.sheet.on(frame)]


def track_of(user, target):
    return [row for row in all_rows(user) if row.id == target]


def fit(rows, index):
    return min(overlap(row.box, TRUTH[row.frame, index]) for row in rows)


@pytest.fixture
def session_of(run, hands, monkeypatch):
    """Run `play` with a function in place of its window."""
    monkeypatch.setattr(play, "require_display", lambda _: None)
    monkeypatch.setattr(play.Choice, "warm_up", lambda _: None)

    def start(*arguments, does=lambda user: None):
        monkeypatch.setattr(play, "run_window", lambda session, _: does(hands(session)))
        return run("play", *arguments, "--speed", "inf")

    return start


def test_playing_gives_the_boxes_of_the_api_whatever_is_reviewed_on_the_way(player):
    user = player(CLIP)
    user.drag(TRUTH[0, 0])
    user.press("right", "right", "right", "left", "left", " ")
    first, *rest = all_rows(user)
    tracker = sketchtrack.create()
    tracker.init(CLIP.frame(0).image, first.box)
    assert [row.box for row in rest] == [tracker.update(frame.image).box for frame in CLIP.frames(1)]


def test_a_second_target_may_join_at_any_frame(player):
    user = player(CLIP)
    user.drag(TRUTH[0, 0])
    user.press(*["right"] * 5)
    user.drag(TRUTH[5, 2])
    user.press(" ")
    assert len(track_of(user, 1)) == 30 and len(track_of(user, 2)) == 25
    assert fit(track_of(user, 1), 0) > 0.5 and fit(track_of(user, 2), 2) > 0.5


def test_a_correction_is_retracked_up_to_the_next_keyframe_and_leaves_the_rest_alone(player):
    rows = [row._replace(keyframe=True) if row.frame == 20 else row for row in true_rows(2)]
    user = player(CLIP, rows)
    user.go_to(10)
    user.click(TRUTH[10, 0])
    user.drag(TRUTH[10, 2])
    user.press(" ")
    changed = [row for row in all_rows(user) if row not in rows]
    assert [(row.frame, row.id) for row in changed] == [(frame, 1) for frame in range(10, 20)]
    assert fit(changed, 2) > 0.6 and len(all_rows(user)) == 60
    user.press("u")
    assert all_rows(user) == rows and user.session.frame.number == 10


def test_tracking_backwards_stops_at_the_previous_keyframe_and_is_undone_in_one_step(player):
    user = player(CLIP)
    user.go_to(25)
    user.drag(TRUTH[25, 1])
    user.press("b")
    assert [row.frame for row in all_rows(user)] == list(range(26)) and fit(all_rows(user), 1) > 0.6
    user.press("u")
    assert [row.frame for row in all_rows(user)] == [25]

    user = player(CLIP, true_rows(1))
    user.go_to(12)
    user.press("tab")
    user.drag(TRUTH[12, 1])
    user.press("b")
    assert all_rows(user)[0] == true_rows(1)[0] and fit(all_rows(user)[1:], 1) > 0.6


def test_swap_remove_and_undo(player):
    user = player(CLIP, true_rows())
    user.go_to(15)
    user.press("s")
    assert "Click a box" in user.session.notice
    user.click(TRUTH[15, 0])
    user.press("s")
    user.click(TRUTH[15, 2])
    swapped = sorted(row._replace(id=4 - row.id) if row.frame >= 15 else row for row in true_rows())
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
    assert user.session.frame.number == 2 and Reel(ImageFiles(paths)).towards(3)[0].number == 4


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
    assert rows[: len(earlier)] == earlier == read_tracks(Path("tracks.csv"))
    assert [sum(row.id == target for row in rows) for target in (1, 2)] == [40, 10]
    assert overlap(rows[-1].box, footage.clip.truth[39, 0]) > 0.6
    assert "tracks-edit2.csv" in session_of(
        footage.path, "--tracks", "tracks-edit1.csv", does=lambda user: user.press("delete", "tab", "delete")
    )


def test_one_of_several_targets_is_retracked_under_the_multi_object_trackers_options(session_of, run, footage):
    def correct(user):
        user.go_to(30)
        user.press("tab")
        user.drag(footage.clip.truth[30, 0])

    run("track", footage.path, "--box", footage.box(), "--box", footage.box(0, 1), "--option", "particles=60")
    session_of(footage.path, "--tracks", "tracks.csv", "--out", "mended.csv", does=correct)
    rows = read_tracks(Path("mended.csv"))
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
    Path("long.csv").write_text(Path("tracks.csv").read_text() + "2000000000,9,1,1,1,5,5,1,0,0\n")
    assert "frame 2000000000" in refused("play", footage.path, "--tracks", "long.csv")


def test_a_failed_save_keeps_the_old_file_and_is_tried_again(monkeypatch, wait_until):
    def full_disk(path, lines):
        raise OSError(28, "No space left on device", str(path))

    sheet, path = Sheet(true_rows()), Path("work.csv")
    with closing(autosave.Autosave(sheet, path, TrackInfo.of(CLIP), CLIP, at_once=True)) as saver:
        wait_until(lambda: saver.written)
        with monkeypatch.context() as patch:
            patch.setattr(autosave, "write_lines", full_disk)
            sheet.remove(1, 0)
            wait_until(lambda: saver.fault)
            assert len(read_tracks(path)) == 90
        wait_until(lambda: not saver.fault)
        assert len(read_tracks(path)) == 60
