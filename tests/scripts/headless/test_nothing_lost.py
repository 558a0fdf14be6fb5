"""`track` keeps what is not its own, loses nothing of its own, and drops no input without a word."""

import json
import os
import shutil
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from sketchtrack.box import Box
from sketchtrack.cli.tracking.messages import LineReader
from sketchtrack.cli.tracking.summary import RunSummary
from sketchtrack.sequences import read_tracks, write_tracks
from sketchtrack.sequences.outputs import locked
from sketchtrack.sequences.sources.video import VideoFile
from sketchtrack.sequences.tracks.rows import TrackRow
from sketchtrack.sequences.tracks.saved_targets import load_targets
from sketchtrack.sequences.tracks.sidecar import read_info
from sketchtrack.sequences.tracks.starts import read_starts
from sketchtrack.sequences.tracks.targets import Targets


@pytest.fixture
def one_target(footage):
    return "track", footage.path, "--box", footage.box()


@pytest.mark.parametrize("content", ['{"mine": 1}', '{"format_version": 1}', "", "not JSON"])
def test_an_unrelated_json_file_is_kept_even_with_force(refused, one_target, content):
    Path("c.json").write_text(content)
    assert "c.json is not a sidecar" in refused(*one_target, "--out", "c.csv", "--force")
    assert Path("c.json").read_text() == content and not Path("c.csv").exists()


def test_another_track_files_sidecar_is_kept(run, refused, one_target):
    run(*one_target, "--out", "c.csv", "--frames", 2)
    assert "sidecar of c.csv" in refused(*one_target, "--out", "c.txt", "--force")
    run(*one_target, "--out", "c.csv", "--frames", 2, "--force")


def test_saved_targets_are_never_taken_for_a_resume_file(run, refused, one_target):
    run(*one_target, "--frames", 3, "--save-targets", "c.resume.npz")
    saved = Path("c.resume.npz").read_bytes()
    for option in ("--load-targets", "--save-targets"):
        assert "resume file" in refused(*one_target, "--out", "c.csv", option, "c.resume.npz", "--force")
    for frames in (3, 40):
        with pytest.warns(UserWarning, match="left alone"):
            run(*one_target, "--out", "c.csv", "--frames", frames, "--force")
    assert Path("c.resume.npz").read_bytes() == saved


def test_saved_targets_have_one_writer_from_the_start(run, one_target, monkeypatch):
    update, refusals = Targets.update, []

    def meanwhile(*given):
        with pytest.raises(ValueError, match="another run") as refusal, locked(Path("t.npz")):
            pass
        refusals.append(refusal)
        return update(*given)

    monkeypatch.setattr(Targets, "update", meanwhile)
    run(*one_target, "--frames", 2, "--save-targets", "t.npz")
    assert len(refusals) == 2


@pytest.mark.parametrize("is_resumed", [False, True])
def test_targets_that_have_ended_are_saved(run, footage, is_resumed):
    Path("s.csv").write_text(f"id,x,y,w,h,last,label\n4,{footage.box()},9,a\n7,{footage.box(0, 1)},20,b\n")
    command = "track", footage.path, "--starts", "s.csv", "--save-targets", "t.npz"
    if is_resumed:
        run(*command, "--frames", 15)
    run(*command, *["--resume", "--force"] * is_resumed)
    assert load_targets(Path("t.npz"))[0].ids == {4, 7}
    run("track", footage.path, "--load-targets", "t.npz", "--out", "again.csv")
    found = read_tracks("again.csv").on_frame(39)
    assert np.abs(found.box - footage.clip.truth[39]).max() < 8 and not found.lost.any()


def test_starts_without_ids_are_new_targets_beside_loaded_ones(run, footage, one_target):
    run(*one_target, "--frames", 5, "--save-targets", "t.npz")
    Path("s.csv").write_text(f"x,y,w,h\n{footage.box(0, 1)}\n")
    run("track", footage.path, "--load-targets", "t.npz", "--starts", "s.csv", "--frames", 2, "--force")
    rows = read_tracks("tracks.csv")
    assert rows.ids == [1, 2] and rows.id[rows.keyframe].tolist() == [2]


def test_a_track_file_as_starts_keeps_labels_ends_and_absences(run, footage):
    rows = f"0,1,{footage.box()},,mouse", "10,1,,,,,,", f"20,1,{footage.box(20)},,", f"0,2,{footage.box(0, 1)},5,rat"
    Path("s.csv").write_text("\n".join(["frame,id,x,y,w,h,last,label", *rows]))
    run("track", footage.path, "--starts", "s.csv", "--out", "a.csv")
    run("track", footage.path, "--starts", "a.csv", "--out", "b.csv")
    assert read_tracks("b.csv") == read_tracks("a.csv") and read_info(Path("b.csv")).labels == {1: "mouse", 2: "rat"}


def test_a_label_that_begins_with_a_hash_is_no_comment():
    Path("s.csv").write_text("label,x,y,w,h\n#2 blue,1,1,9,9\nred,5,5,9,9\n")
    assert [start.label for start in read_starts(Path("s.csv"), "v.mp4", (99, 99))] == ["#2 blue", "red"]


def test_dropped_frames_in_a_track_file_are_no_absence():
    write_tracks("a.csv", [TrackRow(n, n, 1, Box(1, 1, 9, 9), 1, False, n == 0) for n in (0, 1, 3, 4)])
    assert [(start.frame, start.last) for start in read_starts(Path("a.csv"), "v.mp4", (99, 99))] == [(0, None)]


def test_other_detections_are_not_resumed_with(run, refused, footage):
    Path("a.txt").write_text(f"1,-1,{footage.box()},0.9\n")
    Path("b.txt").write_text(f"1,-1,{footage.box(0, 1)},0.9\n")
    run("track", footage.path, "--detections", "a.txt", "--box", footage.box(), "--frames", 5)
    assert "other detections" in refused("track", footage.path, "--resume", "--detections", "b.txt")
    run("track", footage.path, "--resume", "--detections", shutil.copy("a.txt", "c.txt"), "--frames", 9)
    shutil.copy("b.txt", "c.txt")
    assert "other detections" in refused("track", footage.path, "--resume")


@pytest.mark.parametrize("number", [1, 101, 197])
def test_any_one_image_that_was_replaced_is_noticed(run, refused, number):
    Path("img").mkdir()
    image = np.random.default_rng(0).integers(0, 255, (32, 32), np.uint8)
    for each in range(200):
        cv2.imwrite(f"img/{each}.bmp", image)
    run("track", "img", "--box", "5,5,16,16", "--frames", 2)
    image[9, 9] ^= 1
    cv2.imwrite(f"img/{number}.bmp", image)
    assert "other content" in refused("track", "img", "--resume")


def test_limits_are_checked_before_tracking(refused, footage, one_target):
    Path("s.csv").write_text("frame,x,y,w,h,last\n" + "".join(f"{n % 9},5,5,9,9,30\n" for n in range(1001)))
    assert "limit of 1000" in refused("track", footage.path, "--starts", "s.csv")
    Path("d.txt").write_text("39,-1,5,5,9,9,0.9\n" * 10_001)
    assert "limit of 10000" in refused(*one_target, "--detections", "d.txt")
    assert not Path("tracks.csv").exists()
    Path("s.csv").write_text("frame,x,y,w,h,last\n" + "".join(f"{n},5,5,9,9,{n + 9}\n" for n in range(1001)))
    assert len(read_starts(Path("s.csv"), "v.mp4", (99, 99))) == 1001


def test_the_summary_puts_targets_in_trouble_first():
    summary = RunSummary({})
    summary.add(TrackRow(0, 0, n, Box(1, 1, 9, 9), 0.5 if n == 20 else 1, n in (30, 43), False) for n in range(1, 44))
    lines = list(summary.lines())
    assert [line.split(":")[0] for line in lines[1:4]] == ["  target 30", "  target 43", "  target 20"]
    assert "31 more targets, of which none had lost" in lines[-1]


@pytest.mark.parametrize("option", ["--timeout", "--reconnect", "--workers"])
def test_an_option_that_has_no_effect_is_named(run, one_target, option):
    with pytest.warns(UserWarning, match=f"{option} is for"):
        run(*one_target, "--frames", 1, option, 5)


def test_a_given_rate_is_obeyed_and_kept_on_resuming(run, refused, footage, one_target):
    run(*one_target, "--fps", 240, "--frames", 5)
    assert "--fps 240" in refused("track", footage.path, "--resume", "--fps", 30)
    run("track", footage.path, "--resume")
    assert read_tracks("tracks.csv").time == pytest.approx(np.arange(40) / 240, abs=1e-6)
    assert json.loads(Path("tracks.json").read_text())["time_origin"] == "given"


@pytest.mark.parametrize("mode", [(), ("--offline",)])
def test_each_pictures_change_is_noted(run, one_target, mode):
    run(*one_target, "--frames", 9, *mode)
    assert (read_tracks("tracks.csv").change[1:] > 0).all()


@pytest.mark.skipif(sys.platform == "win32", reason="needs a named pipe")
def test_a_named_pipe_takes_one_writer_after_another(wait_until):
    os.mkfifo("pipe")
    reader, lines = LineReader("pipe"), []
    for text in (b"first\n", b"cut sh", b"third\n"):
        descriptor = os.open("pipe", os.O_WRONLY | os.O_NONBLOCK)  # fails, where a plain open would block
        os.write(descriptor, text)
        os.close(descriptor)
        lines += wait_until(reader.take, 10)
    assert lines == [(1, b"first\n"), (2, b"cut sh"), (3, b"third\n")] and reader.is_open


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::sketchtrack.sequences.sources.source.SourceWarning")
def test_after_a_kill_the_video_plays_up_to_about_there(serve, launch, wait_until):
    process = launch("track", serve().url(), "--box", "60,40,30,30", "--video", "v.mp4")
    wait_until(lambda: Path("tracks.csv").exists() and Path("tracks.csv").read_text().count("\n") > 90, 300)
    process.kill()
    process.wait()
    assert len(list(VideoFile(Path("v.mp4")).frames())) > len(read_tracks("tracks.csv")) - 30


def test_a_detections_class_is_kept_in_the_track_file(run, footage):
    rows = (f"{frame + 1},-1,{footage.box(frame, n)},0.9,{3 * n}\n" for frame in range(9) for n in (0, 1))
    Path("d.txt").write_text("".join(rows))
    run("track", footage.path, "--detections", "d.txt", "--frames", 9)
    last = read_tracks("tracks.csv").on_frame(8)
    nearest = np.abs(last.box[:, None] - footage.clip.truth[8]).sum(2).argmin(1)
    assert last.category.tolist() == (3 * nearest).tolist() and len(last) == 2
