import json
import shutil
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest
import tifffile

import sketchtrack
from sketchtrack.box import overlap
from sketchtrack.sequences.sources.source import SourceWarning
from sketchtrack.sequences.sources.video import VideoFile
from sketchtrack.sequences.sources.video_writer import VideoWriter

BOX = ["x", "y", "w", "h"]


def overlaps(path, footage, ids=(1, 2)):
    table = pd.read_csv(path)
    return overlap(table[BOX], footage.clip.truth[table.frame, [ids.index(target) for target in table.id]])


def image_folder(footage, folder, convert=lambda image: image, count=12):
    Path(folder).mkdir(parents=True)
    for number in range(count):
        cv2.imwrite(f"{folder}/{number + 1}.png", convert(footage.clip.frame(number).image))
    return folder


def test_the_command_gives_the_boxes_of_the_api(run, footage):
    printed = run("track", footage.path, "--box", footage.box(5), "--start", 5, "--frames", 10, "--seed", 3)
    table = pd.read_csv("tracks.csv")
    assert table.frame.tolist() == list(range(5, 15)) and table.keyframe.tolist() == [1] + [0] * 9
    np.testing.assert_allclose(table.time, table.frame / 30, atol=1e-6)
    tracker, video = sketchtrack.create_multi(seed=3), VideoFile(footage.path)
    tracker.update(video.frame(5).image, time=5 / 30)
    tracker.add(video.frame(5).image, table[BOX].iloc[0])
    expected = [tracker.update(video.frame(number).image, time=number / 30)[1] for number in range(6, 15)]
    np.testing.assert_allclose(table[BOX][1:], [estimate.box for estimate in expected], atol=1e-3)
    motion = [(*estimate.velocity, estimate.angle) for estimate in expected]
    np.testing.assert_allclose(table[["vx", "vy", "angle"]][1:], motion, atol=0.01)
    true_speed = np.hypot(*(footage.clip.truth[14, 0, :2] - footage.clip.truth[13, 0, :2])) * 30
    assert np.hypot(table.vx[9], table.vy[9]) == pytest.approx(true_speed, rel=0.25)
    sidecar = json.loads(Path("tracks.json").read_text())
    assert [sidecar[key] for key in ("format_version", "width", "height", "fps", "seed")] == [1, 320, 240, 30, 3]
    assert "10 frames (5-14)" in printed and "never lost" in printed


def test_several_boxes_and_an_annotated_video(run, footage):
    run("track", footage.path, "--box", footage.box(), "--box", footage.box(0, 1), "--video", "new/seen.mp4")
    scores = overlaps("tracks.csv", footage)
    assert len(scores) == 80 and scores.min() > 0.5
    frames = list(VideoFile(Path("new/seen.mp4")).frames())
    assert len(frames) == 40
    assert (cv2.absdiff(frames[20].image, footage.clip.frame(20).image).max(2) > 80).sum() > 500


def test_targets_enter_are_corrected_and_leave(run, footage):
    rows = [f"2,9,{footage.box(2)},20", f"10,4,{footage.box(10, 1)},", f"30,4,{footage.box(30, 1)},"]
    Path("starts.csv").write_text("\n".join(["frame,id,x,y,w,h,last", *rows]))
    run("track", footage.path, "--starts", "starts.csv")
    table = pd.read_csv("tracks.csv")
    assert table.groupby("id").frame.agg(list).to_dict() == {9: list(range(2, 21)), 4: list(range(10, 40))}
    assert table[table.keyframe == 1].frame.tolist() == [2, 10, 30]
    assert overlaps("tracks.csv", footage, (9, 4)).min() > 0.5


def test_a_sequence_folder_starts_from_its_truth_and_is_scored(run, refused, footage):
    image_folder(footage, "Beetle/img")
    np.savetxt("Beetle/groundtruth_rect.txt", footage.clip.truth[:12, 0] + (1, 1, 0, 0))
    printed = run("track", "Beetle", "--start", 2)
    np.testing.assert_allclose(pd.read_csv("tracks.csv")[BOX].iloc[0], footage.clip.truth[2, 0], atol=1e-4)
    scores = np.minimum(overlaps("tracks.csv", footage), 1)
    assert f"success AUC {np.mean([scores > step / 20 for step in range(21)]):.3f}" in printed
    for name in ("groundtruth_rect.txt", "img/3.png"):
        assert "is an input" in refused("track", "Beetle", "--out", f"Beetle/{name}", "--force")


def test_thermal_images_are_tracked_and_drawn(run, footage):
    folder = image_folder(footage, "thermal", lambda image: image[..., 1].astype(np.uint16) + 3000)
    run("track", folder, "--box", footage.box(), "--video", "seen.avi")
    assert overlaps("tracks.csv", footage).min() > 0.6
    assert VideoFile(Path("seen.avi")).frame(3).image.std() > 20


def test_a_stacks_channel_is_tracked_and_kept_for_resuming(run, refused, footage):
    grey = np.array([footage.clip.frame(number).image[..., 2] for number in range(12)])
    tifffile.imwrite("cells.tif", np.stack([grey * 0, grey], 1), imagej=True, metadata={"axes": "TCYX", "finterval": 2})
    run("track", "cells.tif", "--box", footage.box(), "--channel", 1, "--frames", 6)
    assert "--channel 1" in refused("track", "cells.tif", "--resume", "--channel", 0)
    run("track", "cells.tif", "--resume")
    assert (
        pd.read_csv("tracks.csv").time.tolist() == list(range(0, 24, 2)) and overlaps("tracks.csv", footage).min() > 0.6
    )


def test_the_annotated_video_has_the_sources_times_and_shape(run, footage):
    with closing(VideoWriter(Path("wide.mkv"), 320, 240, 30, pixel_aspect=1.5)) as writer:
        for number in (0, 1, 2, 5, 6, 9):
            writer.write(footage.clip.frame(number).image, number / 30)
    run("track", "wide.mkv", "--box", footage.box(), "--video", "seen.mp4")
    seen = VideoFile(Path("seen.mp4"))
    assert [round(frame.time * 30) for frame in seen.frames()] == [0, 1, 2, 5, 6, 9] and seen.pixel_aspect == 1.5


def test_a_covered_lens_is_a_lost_span_and_a_damaged_image_a_gap(run, footage):
    folder = image_folder(footage, "frames", count=20)
    for number in range(11, 21):
        cv2.imwrite(f"frames/{number}.png", np.zeros((240, 320, 3), np.uint8))
    Path("frames/4.png").write_bytes(b"junk")
    with pytest.warns(SourceWarning, match="4.png"):
        printed = run("track", folder, "--box", footage.box())
    table = pd.read_csv("tracks.csv")
    assert table.frame.tolist() == [number for number in range(20) if number != 3]
    assert f"lost on frames {table.frame[table.lost == 1].min()}-19" in printed


def test_a_change_of_size_keeps_what_was_tracked(refused, footage):
    folder = image_folder(footage, "frames")
    cv2.imwrite("frames/7.png", np.zeros((50, 60, 3), np.uint8))
    assert "frame 6: the frame size changed" in refused("track", folder, "--box", footage.box())
    assert len(pd.read_csv("tracks.csv")) == 6


def test_json_lines_are_all_that_standard_output_holds(run, footage):
    lines = run("track", footage.path, "--box", footage.box(), "--out", "-").splitlines()
    assert not list(Path().iterdir())
    run("track", footage.path, "--box", footage.box())
    pd.testing.assert_frame_equal(pd.DataFrame(map(json.loads, lines)).apply(pd.to_numeric), pd.read_csv("tracks.csv"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "give --box"),
        ("--box 1,2,3", "'1,2,3'"),
        ("--box 1,2,nan,4", "four numbers"),
        ("--box 1,2,0,0", "width and height"),
        ("--box 900,2,30,30", "outside the 320x240 frame"),
        ("--box 1,2,30,30 --start 40", "no frame 40"),
        ("--box 1,2,30,30 --frames 0", "--frames"),
        ("--box 1,2,30,30 --fps nan", "--fps"),
        ("--box 1,2,30,30 --tracker best", "'best'"),
        ("--box 1,2,30,30 --option speed=9", "unknown option 'speed'"),
        ("--box 1,2,30,30 --option speed", "KEY=VALUE"),
        ("--box 1,2,30,30 --video out.txt", "must end in"),
        ("--box 1,2,30,30 --video {clip}/out.mp4", "not a folder"),
        ("--box 1,2,30,30 --video {clip} --force", "is an input"),
        ("--box 1,2,30,30 --out t.json", "call it t.csv"),
        ("--box 1,2,30,30 --out t.MP4", "--video t.MP4"),
        ("--starts none.csv", "none.csv: No such file"),
        ("--box 1,2,30,30 --fps 0", "--fps"),
        ("--box 1,2,30,30 --size 640x480", "--size is for cameras"),
        ("--box 1,2,30,30 --channel 1", "TIFF stacks"),
        ("--box 1,2,30,30 --offline --commands -", "--offline takes no"),
        ("--box 1,2,30,30 --offline --start 40", "no frame 40"),
        ("--detections none.txt", "none.txt: No such file"),
        ("--commands none.txt", "none.txt: No such file"),
        ("--load-targets none.npz", "none.npz"),
        ("--colour red", "--colour"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(refused, footage, arguments, cause):
    assert cause in refused("track", footage.path, *(word.format(clip=footage.path) for word in arguments.split()))
    assert not list(Path().iterdir())


def test_sources_that_cannot_be_read(refused):
    Path("junk.mp4").write_text("junk")
    Path("empty").mkdir()
    for source, cause in (
        ("none.mp4", "does not exist"),
        ("junk.mp4", "cannot be decoded"),
        ("empty", "holds no images"),
    ):
        assert f"{source} {cause}" in refused("track", source, "--box", "1,2,30,30")


def test_only_a_forced_run_that_can_start_replaces_a_file(run, refused, footage):
    Path("tracks.csv").write_text("mine")
    assert "--force" in refused("track", footage.path, "--box", footage.box())
    refused("track", footage.path, "--box", footage.box(), "--start", 99, "--force")
    assert Path("tracks.csv").read_text() == "mine"
    run("track", footage.path, "--box", footage.box(), "--frames", 2, "--force")
    assert len(pd.read_csv("tracks.csv")) == 2


@pytest.mark.slow
def test_several_sources_match_single_runs_and_survive_a_bad_one(run, launch, footage):
    for target, folder in enumerate(("a", "b")):
        Path(folder).mkdir()
        shutil.copy(footage.path, folder)
        Path(folder, "clip.starts.csv").write_text(footage.box(0, target))
    Path("junk.mp4").write_text("junk")
    process = launch("track", "a/clip.avi", "junk.mp4", "b/clip.avi", "--out", "all", "--workers", 2)
    errors = process.communicate(timeout=120)[1]
    assert process.returncode == 1 and "junk.mp4 cannot be decoded" in errors and "1 of 3 sources failed" in errors
    for target, folder in enumerate(("a", "b")):
        run("track", footage.path, "--box", footage.box(0, target), "--force")
        assert Path(f"all/{folder}-clip.csv").read_text() == Path("tracks.csv").read_text()


def test_images_named_one_by_one_get_advice(refused):
    assert "name their folder, day1," in refused("track", "day1/1.png", "day1/2.png", "--box", "1,2,30,30")


def test_several_sources_never_write_over_each_other(refused):
    for name in ("a.mp4", "b.mp4"):
        Path(name).write_text("mine")
    assert "is an input" in refused("track", "a.mp4", "b.mp4", "--video", ".", "--force")
    assert "two outputs" in refused("track", "a.mp4", "a.mp4")


@pytest.mark.parametrize(
    ("folder", "first", "targets"),
    [("otb/Tiger1", 5, 1), ("otb/Jogging", 0, 2), ("vot/book", 0, 1), ("uav/truck4_1", 0, 1)],
)
def test_real_benchmark_folders(run, data, folder, first, targets):
    printed = run("track", data / folder, "--frames", 5)
    assert pd.read_csv("tracks.csv").frame.tolist() == np.repeat(range(first, first + 5), targets).tolist()
    assert "success AUC" in printed


def test_a_box_that_the_video_never_reaches_is_named(run, footage):
    Path("starts.csv").write_text(f"frame,id,x,y,w,h\n35,1,{footage.box(35)}\n99,1,{footage.box()}\n")
    with pytest.warns(UserWarning, match="id 1 on frame 99"):
        run("track", footage.path, "--starts", "starts.csv", "--out", "all/")
    assert len(pd.read_csv("all/clip.csv")) == 5
