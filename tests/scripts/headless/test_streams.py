"""Real streams, served on loopback by the tests themselves."""

import json
import os
import signal
import sys
import threading
import time
from contextlib import closing
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import pytest

from sketchtrack.sequences.sources import live as camera
from sketchtrack.sequences.sources.live import LiveSource
from sketchtrack.sequences.sources.source import SourceWarning
from sketchtrack.sequences.sources.urls import masked_text, without_secrets
from sketchtrack.sequences.sources.video import VideoFile
from sketchtrack.sequences.sources.video_writer import VideoWriter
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
@pytest.mark.slow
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


@pytest.mark.parametrize(
    ("number", "length", "whole"), [(0, 2000, False), (0, 90, False), (9, 2000, False), (9, 2000, True)]
)
def test_a_cut_jpeg_is_skipped_without_a_reconnection(serve, wait_until, number, length, whole):
    server = serve()
    server.cut_jpegs, server.states_whole_length = {number: length}, whole
    with pytest.warns(SourceWarning, match="skipped"), LiveSource(server.url()) as source:
        for frame in source.frames():
            assert np.abs(frame.image[20:].astype(int) - server.picture[20:]).mean() < 5
            if frame.number > 14:
                break
    assert (source.skipped, source.reconnections) == (1, 0)


def served_video(serve, footage, suffix):
    with closing(VideoWriter.like(Path(f"clip{suffix}"), footage.clip)) as writer:
        for frame in footage.clip.frames():
            writer.write(frame.image)
    server = serve()
    server.file = Path(f"clip{suffix}").read_bytes()
    return server


@pytest.mark.parametrize(("suffix", "ranges"), [(".mp4", True), (".mp4", False), (".mkv", False), (".ts", False)])
def test_a_video_over_http_carries_on_where_its_connection_dropped(serve, footage, suffix, ranges):
    server = served_video(serve, footage, suffix)
    server.takes_ranges, server.drops = ranges, [len(server.file) * 3 // 4]
    with LiveSource(server.url()) as source:
        frames = list(source.frames())
    assert not server.drops and source.count == 40
    for frame, expected in zip(frames, VideoFile(Path(f"clip{suffix}")).frames(), strict=True):
        assert frame[:2] == expected[:2] and (frame.image == expected.image).all()


def test_a_video_over_http_that_always_breaks_off_is_an_error(serve, footage, refused):
    server = served_video(serve, footage, ".mp4")
    server.drops = [len(server.file) * 3 // 4] * 99
    assert "breaks off after frame" in refused("track", server.url(), "--box", footage.box())
    assert 5 < len(Path("tracks.csv").read_text().splitlines()) < 40


class Webcam:
    """Stands in for cv2.VideoCapture: 640x480, or 1280x720 if asked for Motion JPEG. Its third picture is bad."""

    def __init__(self, *_):
        self.settings, self.reads, Webcam.opened_on = {}, 0, threading.current_thread()

    def set(self, setting, value):
        self.settings[setting] = value

    def get(self, setting):
        is_large = cv2.CAP_PROP_FOURCC in self.settings and self.settings.get(cv2.CAP_PROP_FRAME_WIDTH, 0) >= 1280
        width, height = (1280, 720) if is_large else (640, 480)
        return {cv2.CAP_PROP_FRAME_WIDTH: width, cv2.CAP_PROP_FRAME_HEIGHT: height, cv2.CAP_PROP_FPS: 29.97}[setting]

    def read(self):
        time.sleep(0.005)
        self.reads += 1
        shape = self.get(cv2.CAP_PROP_FRAME_HEIGHT), self.get(cv2.CAP_PROP_FRAME_WIDTH), 3
        return self.reads != 3, np.zeros(shape, np.uint8)

    def release(self):
        pass


def test_a_camera_is_asked_for_a_size_and_rate_and_says_what_it_gives(monkeypatch, wait_until):
    monkeypatch.setattr(cv2, "VideoCapture", Webcam)
    with LiveSource("987", size=(1280, 720), fps=30) as source:
        wait_until(lambda: source.latest(1).number > 5)
        assert (source.mode, source.skipped, source.reconnections) == ("1280x720 at 29.97 fps", 1, 0)
    with pytest.warns(SourceWarning, match="cannot give 3840x2160 at 60 fps; it gives 1280x720 at 29.97 fps"):
        LiveSource("987", size=(3840, 2160), fps=60).close()


def test_macos_opens_its_camera_on_the_main_thread(monkeypatch):
    monkeypatch.setattr(cv2, "VideoCapture", Webcam)
    monkeypatch.setattr(sys, "platform", "darwin")
    LiveSource("987").close()
    assert Webcam.opened_on is threading.main_thread()


@pytest.mark.slow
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
@pytest.mark.slow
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
    ("url", "shown"),
    [
        ("rtsp://ann:hunter2@cam.invalid:554/a", "rtsp://***@cam.invalid:554/***"),
        ("rtsp://cam.invalid:554", "rtsp://cam.invalid:554"),
        ("http://[::1]:80/a?p=hunter2", "http://[::1]:80/***"),
        *((f"http://cam.invalid/a?{key}=hunter2", "http://cam.invalid/***") for key in ("psw", "jwt", "hmac", "user")),
        ("https://cam.invalid/token/hunter2/a.m3u8", "https://cam.invalid/***"),
        ("rtmp://cam.invalid/live/hunter2", "rtmp://cam.invalid/***"),
        ("srt://cam.invalid:9000?passphrase=hunter2", "srt://cam.invalid:9000/***"),
        ("http://cam.invalid#hunter2", "http://cam.invalid/***"),
        ("rtsp:/ann:hunter2@cam.invalid/a", "rtsp:/***@cam.invalid/***"),
        ("ann:hunter2@cam.invalid/a", "***@cam.invalid/***"),
        ("cam.invalid/a?p=hunter2", "cam.invalid/***"),
        ("cam.invalid:80/token/hunter2", "cam.invalid:80/***"),
        # Which part is the host cannot be told.
        ("rtsp://ann:a@b/c#hunter2?@cam.invalid:554/a", "rtsp://***"),
        ("http://cam.invalid/a?password=a@hunter2", "http://***"),
        ("rtsp://ann:hunter2", "rtsp://***"),
    ],
)
def test_only_an_addresses_scheme_host_and_port_are_shown(url, shown):
    assert without_secrets(url) == shown
    for typed in (url, shown):
        assert masked_text(f"no video from {typed}; see (a.csv)") == f"no video from {shown}; see (a.csv)"


def test_an_address_with_spaces_is_masked_whole():
    url = "rtsp://ann:my hunter2 word@cam.invalid/a b"
    assert masked_text(f"extra argument ({url})", [f"--source={url}"]) == "extra argument (rtsp://***@cam.invalid/***)"


def test_no_part_of_a_path_or_query_reaches_a_file_or_a_message(serve, run, refused):
    server, secrets = serve(), "/token/hunter3/?p=hunter4"
    printed = run("track", server.url() + secrets, "--box", BOX, "--frames", 3)
    printed += refused("track", server.url(login="ann:hunter5") + secrets, "--box", BOX, "--out", "b.csv")
    assert "hunter" not in printed + Path("tracks.json").read_text() and f"127.0.0.1:{server.port}" in printed


def test_an_outage_leaves_a_gap_and_a_stream_that_returns_larger_is_scaled(serve, wait_until):
    server = serve()
    with LiveSource(server.url(), timeout=0.5) as source:
        wait_until(lambda: source.latest(5).number > 12)
        server.stop()
        wait_until(lambda: not source.connected)
        last = source.latest()
        number, stopped = source._received, time.monotonic()
        time.sleep(1)
        serve(server.port).picture = cv2.resize(server.picture, (320, 200))
        frame = source.latest(30)
        assert 0.5 < (frame.number - number) / 30 / (time.monotonic() - stopped) < 1.5
        assert frame.image.shape == server.picture.shape and (last is None or frame.time > last.time + 1)
        assert np.abs(frame.image[20:].astype(int) - server.picture[20:]).mean() < 5


def test_a_given_rate_times_a_stream_and_a_video_over_http(serve, footage):
    server = serve()
    with LiveSource(server.url(), fps=240) as source:
        frames = list(islice(source.frames(), 5))
    assert [frame.time for frame in frames] == [frame.number / 240 for frame in frames]
    server.file = footage.path.read_bytes()
    with LiveSource(server.url(), fps=240) as source:
        assert list(source.frames())[-1].time == pytest.approx(39 / 240) and source.time_origin == "given"


def test_a_stream_that_never_gives_a_whole_picture_times_out_or_is_cancelled(serve):
    server, cancelled = serve(), threading.Event()
    server.cut_jpegs = dict.fromkeys(range(10_000), 2000)
    with pytest.raises(ConnectionError, match="no video"):
        LiveSource(server.url(), timeout=0.5)
    threading.Timer(0.2, cancelled.set).start()
    with pytest.raises(ConnectionError, match="cancelled"):
        LiveSource(server.url(), timeout=600, cancelled=cancelled)


@pytest.mark.skipif(sys.platform != "linux", reason="V4L2 is Linux's")
@pytest.mark.parametrize(("address", "device"), [("987", 987), ("/dev/video987", "/dev/video987")])
def test_a_camera_is_opened_through_v4l2(monkeypatch, address, device):
    opened = []
    monkeypatch.setattr(cv2, "VideoCapture", lambda *given: opened.append(given) or Webcam())
    LiveSource(address).close()
    assert opened == [(device, cv2.CAP_V4L2)]


def test_the_timeout_reaches_a_camera_whose_read_never_returns(monkeypatch, wait_until):
    released = threading.Event()

    class Stalling(Webcam):
        def read(self):
            return (released.wait(), None) if self.reads > 5 else super().read()

    monkeypatch.setattr(cv2, "VideoCapture", Stalling)
    with LiveSource("987", timeout=0.2) as source:
        try:
            wait_until(lambda: source.reconnections, seconds=9)
        finally:
            released.set()
