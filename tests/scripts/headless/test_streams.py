"""Real streams, served on loopback by the tests themselves."""

import base64
import json
import os
import re
import signal
import socketserver
import struct
import sys
import threading
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

import cv2
import numpy as np
import pytest

from sketchtrack.sequences import camera
from sketchtrack.sequences.camera import LiveSource
from sketchtrack.sequences.source import SourceWarning
from sketchtrack.sequences.synthetic import plain_clip
from sketchtrack.sequences.urls import masked_text, without_secrets

pytestmark = pytest.mark.filterwarnings("ignore::sketchtrack.sequences.source.SourceWarning")

PICTURE = plain_clip(size=(160, 120)).frame(0).image
BOX = ",".join(map(str, plain_clip(size=(160, 120)).truth[0, 0]))
LOGIN = "ann:hunter2"
SDP = (
    "v=0\r\ns=test\r\nc=IN IP4 127.0.0.1\r\nt=0 0\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 raw/90000\r\n"
    "a=fmtp:96 sampling=BGR; width=160; height=120; depth=8\r\na=control:video\r\n"
)


class Handler(socketserver.StreamRequestHandler):
    """A password-protected camera: Motion JPEG over HTTP, or raw video over RTSP (RFC 4175)."""

    def handle(self):
        with suppress(OSError):
            while request := b"".join(iter(lambda: self.rfile.readline().rstrip(), b"")).decode():
                self.answer(request)

    def answer(self, request):
        is_http = request.startswith("GET")
        reply = "HTTP/1.0 {}\r\n" if is_http else f"RTSP/1.0 {{}}\r\n{re.search(r'CSeq: [0-9]+', request)[0]}\r\n"
        granted = reply.format("200 OK")
        if base64.b64encode(LOGIN.encode()).decode() not in request:
            self.send(
                reply.format("401 Unauthorized") + 'WWW-Authenticate: Basic realm="a"\r\nContent-Length: 0\r\n\r\n'
            )
        elif is_http and self.server.file:
            self.send(f"{granted}Content-Length: {len(self.server.file)}\r\n\r\n", self.server.file)
        elif is_http:
            self.send(f"{granted}Content-Type: multipart/x-mixed-replace; boundary=frame\r\n\r\n")
            self.stream(self.send_jpeg)
        elif request.startswith("DESCRIBE"):
            self.send(f"{granted}Content-Type: application/sdp\r\nContent-Length: {len(SDP)}\r\n\r\n{SDP}")
        else:
            self.send(f"{granted}Session: 1\r\nTransport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n\r\n")
            if request.startswith("PLAY"):
                self.stream(self.send_rtp)
        if is_http:
            raise ConnectionAbortedError

    def stream(self, send_picture):
        for number in count():
            if self.server.stopped.wait(1 / 30):
                raise ConnectionAbortedError
            if not self.server.stalled:
                picture = PICTURE.copy()
                self.server.shade = (self.server.shade + 1) % 256
                picture[:16, :16] = self.server.shade
                send_picture(picture, number)

    def send_jpeg(self, picture, _):
        jpeg = cv2.imencode(".jpg", picture)[1].tobytes()
        self.send(f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n", jpeg + b"\r\n")

    def send_rtp(self, picture, number):
        packets = b""
        for y, line in enumerate(picture):
            header = struct.pack(">BBHII", 128, 96 + 128 * (y == 119), (number * 120 + y) % 65536, number * 3000, 1)
            packet = header + struct.pack(">4H", 0, line.size, y, 0) + line.tobytes()
            packets += struct.pack(">cBH", b"$", 0, len(packet)) + packet
        self.send("", packets)

    def send(self, text, body=b""):
        self.wfile.write(text.encode() + body)


class Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    stalled, shade, file = False, 0, b""

    def __init__(self, port):
        super().__init__(("127.0.0.1", port), Handler)
        self.port, self.stopped = self.server_address[1], threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def url(self, scheme="http", login=LOGIN):
        return f"{scheme}://{login}@127.0.0.1:{self.port}/video"

    def stop(self):
        self.stopped.set()
        self.shutdown()
        self.server_close()


@pytest.fixture
def serve(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    servers = []

    def start(port=0):
        servers.append(Server(port))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_slow_consumer_gets_the_newest_frame_and_drops_are_counted(serve):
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
def test_a_stall_and_a_restart_are_both_survived(serve, scheme):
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
    assert np.abs(frames[2].image[20:].astype(int) - PICTURE[20:]).mean() < 5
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
