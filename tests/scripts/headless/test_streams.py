"""Real streams, served on loopback by the tests themselves."""

import json
import os
import signal
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import pytest

from sketchtrack.sequences.sources import live as camera
from sketchtrack.sequences.sources.live import LiveSource
from sketchtrack.sequences.sources.source import SourceWarning
from sketchtrack.sequences.sources.urls import masked_text, without_secrets
from sketchtrack.sequences.synthetic.clips import plain_clip

pytestmark = pytest.mark.filterwarnings("ignore::sketchtrack.sequences.sources.source.SourceWarning")

BOX = ",".join(map(str, plain_clip(size=(160, 120)).truth[0, 0]))


def test_a_slow_consumer_gets_the_newest_frame_and_drops_are_counted(serve, wait_until):
    server = serve()
    with LiveSource(server.url()) as source:
        first = source.latest(10)
        wait_until(lambda: server.shade > first.image[8, 8, 0] + 20)
        server.stalled = True
        time.sleep(0.7)
        newest = source.latest()
        assert abs(int(newest.image[8, 8, 0]) - server.shade) <= 2  # the demuxer may hold one frame back
        assert source.dropped == newest.number - first.number - 1 > 10
        assert newest.time > first.time and source.latest() is None


@pytest.mark.parametrize("scheme", ["http", "rtsp"])
def test_a_stall_and_a_restart_are_both_survived(serve, wait_until, scheme):
    server = serve()
    with pytest.warns(SourceWarning) as caught, LiveSource(server.url(scheme), timeout=0.7) as source:
        frames = [source.latest(10)]
        server.stalled = True
        wait_until(lambda: not source.connected)
        server.stalled = False
        wait_until(lambda: source.connected)
        frames.append(source.latest(10))
        before = source.reconnections
        server.stop()
        wait_until(lambda: not source.connected)
        source.latest()
        serve(server.port)
        frames.append(source.latest(30))
    assert source.reconnections > before >= 1
    assert frames[0].number < frames[1].number < frames[2].number and frames[0].time < frames[2].time - 1
    assert np.abs(frames[2].image[20:].astype(int) - server.picture[20:]).mean() < 5
    assert not any("hunter2" in str(warning.message) for warning in caught)


def test_a_video_file_over_http_loses_no_frame_and_ends(serve, footage):
    server = serve()
    server.file = footage.path.read_bytes()
    with LiveSource(server.url()) as source:
        time.sleep(0.3)
        frames = list(source.frames())
    assert [frame.number for frame in frames] == list(range(40))
    assert frames[-1].time == pytest.approx(39 / 30, abs=1e-3)


def test_a_stream_that_stays_away_ends_the_run_with_its_rows_and_no_password(serve, launch):
    server = serve()
    noisy = {**os.environ, "SKETCHTRACK_DEBUG": "", "OPENCV_LOG_LEVEL": "DEBUG", "OPENCV_FFMPEG_LOGLEVEL": "56"}
    process = launch("track", server.url("rtsp"), "--box", BOX, "--timeout", 1, "--reconnect", 0.6, env=noisy)
    while process.poll() is None and not (Path("tracks.csv").exists() and Path("tracks.csv").stat().st_size > 400):
        time.sleep(0.02)
    server.stop()
    printed, errors = process.communicate(timeout=30)
    assert process.returncode == 1 and "did not come back" in errors and "dropped frames" in printed
    assert "hunter2" not in printed + errors + Path("tracks.json").read_text()


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_json_lines_arrive_as_tracked_and_ctrl_c_works_during_a_stall(serve, launch):
    server = serve()
    process = launch("track", server.url(), "--box", BOX, "--out", "-", "--timeout", 600)
    rows = [json.loads(process.stdout.readline()) for _ in range(5)]
    assert [row["keyframe"] for row in rows] == [1, 0, 0, 0, 0] and not rows[-1]["lost"]
    server.stalled = True
    time.sleep(0.2)
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 130


def test_a_wrong_password_is_neither_accepted_nor_shown(serve, refused):
    url = serve().url(login="ann:letmein")
    message = refused("track", url, "--box", BOX)
    assert "check the address" in message and "letmein" not in message
    assert "letmein" not in refused("export", url, url, "--format", "mot", "--out", "a")


@pytest.mark.skipif(sys.platform != "linux", reason="the advice names Linux's devices")
def test_a_missing_or_busy_camera_gets_advice(refused, monkeypatch):
    no_picture = cv2.VideoCapture()
    monkeypatch.setattr(cv2, "VideoCapture", lambda *_: no_picture)
    assert "there is no camera 987" in refused("track", 987, "--box", BOX)
    Path("device").touch()
    with pytest.raises(ConnectionError, match="close other programs"):
        camera.LiveSource("device")


@pytest.mark.parametrize(
    "url",
    [
        "rtsp://ann:hunter2@cam.invalid/a",
        "rtsp://ann:a@b/c#hunter2?@cam.invalid:554/a",
        "http://cam.invalid/a?user=ann&PWD=hunter2&size=2",
        "rtsp://cam.invalid/user=ann_password=hunter2_channel=1",
        "https://cam.invalid/a?access_token=hunter2",
        "http://cam.invalid/a?password=a@hunter2",
        "ann:hunter2@cam.invalid/a",
    ],
)
def test_secrets_are_masked(url):
    for masked in (without_secrets(url), masked_text(f"no video from {url} today")):
        assert "hunter2" not in masked and "cam.invalid" in masked
