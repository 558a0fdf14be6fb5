import os
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest

import sketchtrack
from sketchtrack.box import Box, overlap
from sketchtrack.cli.arguments import parse_box, parse_options, parse_size
from sketchtrack.cli.console import command_line
from sketchtrack.cli.display import display_problem, require_display
from sketchtrack.sequences.drawing.overlay import LOST, Overlay, target_colour
from sketchtrack.sequences.sources.video import VideoFile, count_packets
from sketchtrack.sequences.synthetic.clips import daylight_clip, dusk_clip
from sketchtrack.sequences.tracks.sidecar import TrackInfo, read_info, write_info
from sketchtrack.sequences.tracks.starts import StartingBox
from sketchtrack.sequences.tracks.track_file import TrackRow


def test_version(run):
    assert run("--version") == f"sketchtrack {sketchtrack.__version__}\n"


def test_options_and_boxes_as_people_type_them():
    pairs = ["a=1", "b-c = 0.5", "d=pola", "e=False", "f=none", "g=[1, 2]"]
    assert parse_options(pairs) == {"a": 1, "b_c": 0.5, "d": "pola", "e": False, "f": None, "g": [1, 2]}
    assert set(map(parse_box, ["-1.5,2,3,4", "(-1.5, 2, 3, 4)", "-1.5 2 3 4", "-1,5;2;3;4"])) == {(-1.5, 2, 3, 4)}


def test_a_camera_size_as_people_type_it():
    assert set(map(parse_size, ["1280x720", "1280X720", "1280 × 720", "1280,720"])) == {(1280, 720)}
    with pytest.raises(ValueError, match="'720p'"):
        parse_size("720p")


def test_printed_commands_are_quoted_for_the_systems_shell(monkeypatch):
    words = "track", "my clip.mp4", "--box", "1,2,3,4"
    monkeypatch.setattr(sys, "platform", "linux")
    assert command_line(*words) == "sketchtrack track 'my clip.mp4' --box 1,2,3,4"
    monkeypatch.setattr(sys, "platform", "win32")
    assert command_line(*words) == 'sketchtrack track "my clip.mp4" --box "1,2,3,4"'


@pytest.mark.parametrize(("command", "spared"), [("track", "matplotlib tifffile loky"), ("export", "numba matplotlib")])
def test_a_command_loads_only_what_it_needs(command, spared):
    arguments = [sys.executable, "-X", "importtime", "-m", "sketchtrack.cli", command, "--help"]
    lines = subprocess.run(arguments, capture_output=True, text=True, check=True).stderr.splitlines()
    loaded = {line.split()[-1] for line in lines}
    assert "typer" in loaded and not loaded & set(spared.split())


def test_a_missing_libgl_is_one_line_that_says_what_to_do(launch, tmp_path):
    Path("cv2.py").write_text("raise ImportError('libGL.so.1: cannot open shared object file')")
    process = launch("demo", env={**os.environ, "PYTHONPATH": str(tmp_path)})
    (line,) = process.communicate(timeout=60)[1].splitlines()
    assert process.returncode == 1 and "libGL.so.1" in line and "opencv-python-headless" in line


@pytest.mark.slow
def test_a_warm_run_into_a_closed_pipe_says_nothing(run, launch, footage):
    arguments = ("track", footage.path, "--box", footage.box(), "--out", "-")
    run(*arguments)
    process = launch(*arguments)
    process.stdout.close()
    assert process.wait(60) == 1
    errors = process.stderr.read()
    assert "Traceback" not in errors and "Broken" not in errors


@pytest.mark.slow
def test_a_first_run_says_why_it_is_slow(launch, footage, tmp_path):
    empty_cache = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    process = launch("track", footage.path, "--box", footage.box(), env=empty_cache)
    assert process.stderr.readline().startswith("Compiling")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_no_display_or_a_dead_one_points_to_track(monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(OSError, match=r"`live` needs a window.*sketchtrack track"):
        require_display("live")
    monkeypatch.setenv("DISPLAY", "not a display")
    assert display_problem()


def test_a_headless_opencv_is_named(monkeypatch):
    monkeypatch.setattr(cv2, "getBuildInformation", lambda: "  GUI:      NONE\n")
    assert "headless" in display_problem()


@pytest.mark.parametrize("box", [Box(40, 40, 50, 30), Box(-1e12, 30, 1e12 + 60, 1e12)])
def test_a_lost_target_looks_different_and_the_frame_is_untouched(box):
    image = np.zeros((120, 160, 3), np.uint8)
    found, lost = (Overlay().draw(image, [TrackRow(0, 0, 1, box, 0.5, lost, False)]) for lost in (False, True))
    assert not image.any()
    assert (found == target_colour(1)).all(2).any() and not (found == LOST).all(2).any()
    assert (lost == LOST).all(2).any() and not (lost == target_colour(1)).all(2).any()


@pytest.mark.slow
def test_the_demo_loses_its_target_under_the_leaf_and_finds_it_again(run):
    run("demo", "--out", "demo", "--no-window")
    table = pd.read_csv("demo/daylight.csv")
    scores = overlap(table[["x", "y", "w", "h"]], daylight_clip().truth[:, 0])
    assert count_packets(Path("demo/daylight.mp4")) == len(table) == 360
    assert table.lost[280] and not table.lost[:250].any() and not table.lost[320:].any()
    assert scores[:250].min() > 0.5 and scores[320:].min() > 0.5


@pytest.mark.slow
def test_the_dusk_demo_keeps_three_identities_and_replaces_only_its_own_output(run, refused):
    Path("dusk.csv").write_text("mine")
    assert "--force" in refused("demo", "--scene", "dusk", "--out", ".")
    starts = [StartingBox(0, target, Box(*box)) for target, box in enumerate(dusk_clip().truth[0].round().tolist(), 1)]
    write_info(Path("dusk.csv"), TrackInfo("dusk-raw.mp4", 640, 360, 30, starts=starts[:1]))  # a user's run on the clip
    assert "--force" in refused("demo", "--scene", "dusk", "--out", ".")
    write_info(Path("dusk.csv"), TrackInfo("dusk-raw.mp4", 640, 360, 30, starts=starts))
    run("demo", "--scene", "dusk", "--out", ".", "--no-window")
    info = read_info(Path("dusk.csv"))
    assert (info.source, info.frame_count, info.starts) == ("dusk-raw.mp4", 300, starts)
    assert info.fingerprint == VideoFile(Path("dusk-raw.mp4")).fingerprint()
    table = pd.read_csv("dusk.csv")
    scores = overlap(table[["x", "y", "w", "h"]], dusk_clip().truth.reshape(-1, 4))
    assert (scores > 0.5).mean() > 0.9 and scores[-3:].min() > 0.5
