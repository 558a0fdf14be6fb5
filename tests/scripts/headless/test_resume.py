import json
import shutil
import signal
import sys
import time
from pathlib import Path

import cv2
import pandas as pd
import pytest

from sketchtrack.box import Box, overlap
from sketchtrack.cli.tracking import resuming
from sketchtrack.sequences.outputs import locked
from sketchtrack.sequences.sources.video import VideoFile
from sketchtrack.sequences.tracks.targets import last_sighting
from sketchtrack.sequences.tracks.track_file import TrackRow, read_tracks

TRACKS = Path("tracks.csv")
needs_posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")


def assert_complete(footage, targets=1):
    table = pd.read_csv(TRACKS)
    assert list(zip(table.frame, table.id, strict=True)) == [(n, t + 1) for n in range(40) for t in range(targets)]
    assert overlap(table[["x", "y", "w", "h"]], footage.clip.truth[table.frame, table.id - 1]).min() > 0.5
    assert table.keyframe.sum() == targets


@pytest.mark.filterwarnings("ignore:.*cut short")
@pytest.mark.parametrize(("lines", "characters"), [(0, 9), (1, 0), (2, 0), (3, 0), (22, 0), (31, 12), (81, 0)])
def test_a_file_cut_anywhere_is_completed_and_its_rows_are_kept(run, footage, lines, characters):
    run("track", footage.path, "--box", footage.box(), "--box", footage.box(0, 1))
    content = TRACKS.read_text()
    kept = "".join(content.splitlines(keepends=True)[:lines])
    TRACKS.write_text(content[: len(kept) + characters])
    run("track", footage.path, "--resume")
    assert TRACKS.read_text().startswith(kept)
    assert_complete(footage, targets=2)


def test_resuming_without_a_sidecar_redraws_the_whole_video(run, footage):
    run("track", footage.path, "--box", footage.box(), "--frames", 15, "--resume")
    Path("tracks.json").unlink()
    run("track", footage.path, "--resume", "--video", "seen.avi")
    assert_complete(footage)
    assert len(list(VideoFile(Path("seen.avi")).frames())) == 40


def test_targets_still_to_come_enter_after_resuming(run, footage):
    Path("starts.csv").write_text(f"0,{footage.box()}\n25,{footage.box(25, 1)}\n")
    run("track", footage.path, "--starts", "starts.csv", "--frames", 10)
    run("track", footage.path, "--resume")
    assert pd.read_csv(TRACKS).groupby("id").frame.agg(["min", "max"]).values.tolist() == [[0, 39], [25, 39]]


def test_a_lost_target_is_relearned_from_the_surest_of_its_last_rows():
    marks = [(1, False), (0.85, False), (0.9, False), (0.8, False), (0.3, False), (0.1, True)]
    rows = [TrackRow(frame, 0, 1, Box(5, 5, 9, 9), *mark, False) for frame, mark in enumerate(marks)]
    assert [last_sighting(part[::-1], 50, 50).frame for part in (rows, rows[:5], rows[4:])] == [2, 4, 4]
    assert last_sighting(rows, 4, 4) is None


def test_another_video_of_the_same_name_and_size_is_refused_and_a_moved_one_resumes(run, refused, footage):
    run("track", footage.path, "--box", footage.box(), "--frames", 5)
    content = footage.path.read_bytes()
    middle = len(content) // 2
    Path("clip.avi").write_bytes(content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :])
    assert "has other content" in refused("track", "clip.avi", "--resume")
    Path("renamed.avi").write_bytes(content)
    run("track", "renamed.avi", "--resume")
    assert_complete(footage)


def test_another_folder_of_the_same_name_is_refused_and_one_that_has_grown_resumes(run, refused, footage):
    for day, numbers in (("day1", range(6)), ("day2", [0, 1, 2, 3, 4, 9]), ("later", range(40))):
        Path(day, "img").mkdir(parents=True)
        for index, number in enumerate(numbers):
            cv2.imwrite(f"{day}/img/{index}.bmp", footage.clip.frame(number).image)
    run("track", "day1/img", "--box", footage.box())
    assert "has other content" in refused("track", "day2/img", "--resume")
    run("track", "later/img", "--resume")
    assert_complete(footage)


def test_a_file_with_no_fingerprint_or_motion_resumes_on_a_source_of_its_name(run, refused, footage):
    run("track", footage.path, "--box", footage.box(), "--frames", 5)
    pd.read_csv(TRACKS).iloc[:, :10].to_csv(TRACKS, index=False)
    sidecar = json.loads(Path("tracks.json").read_text())
    Path("tracks.json").write_text(json.dumps(dict(list(sidecar.items())[:11])))
    assert "the source" in refused("track", shutil.copy(footage.path, "other.avi"), "--resume")
    run("track", footage.path, "--resume")
    assert_complete(footage)
    assert json.loads(Path("tracks.json").read_text())["fingerprint"] == sidecar["fingerprint"]


def test_naming_the_default_tracker_or_seed_is_not_taken_for_naming_none(run, refused, footage):
    run("track", footage.path, "--box", footage.box(), "--frames", 3, "--tracker", "fast", "--seed", 3)
    assert "--tracker fast" in refused("track", footage.path, "--resume", "--tracker", "default")
    assert "--seed 3" in refused("track", footage.path, "--resume", "--seed", 0)
    run("track", footage.path, "--resume", "--tracker", "fast", "--seed", 3, "--frames", 5)


def test_a_track_file_that_is_being_written_is_not_resumed(run, refused, footage):
    run("track", footage.path, "--box", footage.box(), "--frames", 3)
    with locked(TRACKS):
        assert "another run" in refused("track", footage.path, "--resume")


def test_what_was_learned_is_used_again_unless_the_rows_have_changed(run, footage, monkeypatch):
    relearned, relearn = [], resuming._first_and_last_seen
    monkeypatch.setattr(resuming, "_first_and_last_seen", lambda *given: relearned.append(1) or relearn(*given))
    run("track", footage.path, "--box", footage.box(), "--frames", 10)
    run("track", footage.path, "--resume", "--frames", 20)
    assert not relearned
    table = pd.read_csv(TRACKS)
    table.assign(x=table.x + 1, angle=table.angle + 90).to_csv(TRACKS, index=False)
    run("track", footage.path, "--resume", "--frames", 30)
    Path("tracks.resume.npz").write_bytes(b"cut")
    with pytest.warns(UserWarning, match="learned again|left alone"):
        run("track", footage.path, "--resume")
    assert len(relearned) == 2 and Path("tracks.resume.npz").read_bytes() == b"cut"
    assert_complete(footage)
    assert pd.read_csv(TRACKS).angle.diff().abs().max() < 5


def test_other_settings_or_files_are_not_resumed(run, refused, footage):
    run("track", footage.path, "--box", footage.box(), "--frames", 5)
    before = TRACKS.read_text()
    assert "other starting boxes" in refused("track", footage.path, "--resume", "--box", footage.box(0, 1))
    assert "--tracker default" in refused("track", footage.path, "--resume", "--tracker", "lego")
    assert TRACKS.read_text() == before
    pd.read_csv(TRACKS).assign(note="mine").to_csv(TRACKS, index=False)
    assert "would lose" in refused("track", footage.path, "--resume")
    TRACKS.write_text("a shopping list")
    assert "no column" in refused("track", footage.path, "--resume")


@needs_posix
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
@pytest.mark.slow
def test_a_signal_leaves_whole_rows(run, launch, footage, name):
    Path("long").mkdir()
    cv2.imwrite("still.png", footage.clip.frame(0).image)
    for number in range(5000):
        Path(f"long/{number}.png").hardlink_to("still.png")
    process = launch("track", "long", "--box", footage.box(), "--video", "seen.mp4")
    while process.poll() is None and not (TRACKS.exists() and TRACKS.stat().st_size > 600):
        time.sleep(0.01)
    process.send_signal(getattr(signal, name))
    printed, errors = process.communicate(timeout=30)
    count = len(read_tracks(TRACKS))
    assert 5 < count < 5000 and TRACKS.read_text().endswith("\n") and "Traceback" not in errors
    if name != "SIGKILL":
        assert process.returncode == 130 and "--resume" in printed
        assert len(list(VideoFile(Path("seen.mp4")).frames())) in (count - 1, count)
    run("track", "long", "--resume", "--frames", count + 5)
    assert [row.frame for row in read_tracks(TRACKS)] == list(range(count + 5))


@needs_posix
def test_a_full_disk_leaves_whole_rows(run, refused, footage):
    import resource

    run("track", footage.path, "--box", footage.box(), "--out", "warm.csv")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    try:
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
        message = refused("track", footage.path, "--box", footage.box())
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, limits[1]))
        video_message = refused("track", footage.path, "--box", footage.box(), "--out", "b.csv", "--video", "b.mp4")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "tracks.csv" in message and "is the disk full?" in video_message
    assert 900 < len(TRACKS.read_text()) <= 1000 and TRACKS.read_text().endswith("\n")
    run("track", footage.path, "--resume")
    assert_complete(footage)
