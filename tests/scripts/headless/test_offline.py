from pathlib import Path

import numpy as np
import pytest

import sketchtrack
from sketchtrack.box import Box
from sketchtrack.cli.tracking.offline import keyframes_of
from sketchtrack.sequences import open_source, read_tracks
from sketchtrack.sequences.tracks.sidecar import read_info
from sketchtrack.sequences.tracks.starts import StartingBox


def test_the_command_gives_the_boxes_of_annotate_with_labels_times_and_a_video(run, refused, footage):
    keys = {4: {0: 0, 12: 0, 20: None, 30: 0}, 9: {5: 1, 39: 1}}
    rows = [
        f"{frame},{target},{',,,' if which is None else footage.box(frame, which)},{'=bug' * (target == 4)}"
        for target, boxes in keys.items()
        for frame, which in boxes.items()
    ]
    Path("starts.csv").write_text("\n".join(["frame,id,x,y,w,h,label", *rows]))
    printed = run("track", footage.path, "--starts", "starts.csv", "--offline", "--video", "seen.mp4")
    keyframes = {
        target: {n: None if which is None else footage.clip.truth[n, which].round(2) for n, which in boxes.items()}
        for target, boxes in keys.items()
    }
    with open_source(footage.path) as video:
        expected = sketchtrack.annotate(video, keyframes)
    tracks = read_tracks("tracks.csv")
    for target, track in tracks.by_target():
        assert track.frame.tolist() == sorted(expected[target])
        np.testing.assert_allclose(track.box, [expected[target][n].box for n in track.frame], atol=1e-3)
        assert track.frame[track.keyframe].tolist() == [n for n, which in keys[target].items() if which is not None]
    np.testing.assert_allclose(tracks.time, tracks.frame / 30, atol=1e-6)
    filled = tracks[(tracks.id == 9) & ~tracks.keyframe]
    np.testing.assert_allclose(filled.velocity / 30, [expected[9][n].velocity for n in filled.frame], atol=1e-3)
    assert read_info(Path("tracks.csv")).labels == {4: "=bug"} and "40 frames (0-39)" in printed
    with open_source("seen.mp4") as seen:
        assert len(seen) == 40
    assert "--offline" in refused("track", footage.path, "--resume")


def test_frames_limits_an_offline_run_and_a_box_past_the_end_is_named(run, footage):
    Path("starts.csv").write_text(f"30,1,{footage.box(30)}\n99,1,{footage.box()}\n")
    run("track", footage.path, "--starts", "starts.csv", "--offline", "--frames", 4)
    assert read_tracks("tracks.csv").frame.tolist() == [30, 31, 32, 33]
    with pytest.warns(UserWarning, match="id 1 on frame 99"):
        run("track", footage.path, "--starts", "starts.csv", "--offline", "--force")


def test_a_last_frame_holds_across_corrections_as_it_does_when_tracking_forwards():
    box = Box(1, 2, 3, 4)
    starts = [StartingBox(frame, 1, box, last) for frame, last in ((0, 9), (5, None), (10, 12), (20, 29))]
    assert keyframes_of(starts, 30) == {1: {0: box, 5: box, 10: box, 13: None, 20: box}}
