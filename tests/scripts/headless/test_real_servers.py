"""RTSP and live HLS from real servers on loopback: MediaMTX, and FFmpeg's segmenter behind a web server."""

import json
import shutil
import socket
import subprocess
import threading
import time
from contextlib import closing, suppress
from fractions import Fraction
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path

import cv2
import numpy as np
import pytest

from sketchtrack.sequences import read_tracks
from sketchtrack.sequences.sources.libav import av
from sketchtrack.sequences.sources.live import LiveSource

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore::sketchtrack.sequences.sources.source.SourceWarning"),
]

RATE = 15
GROUND = cv2.resize(np.random.default_rng(0).integers(90, 150, (12, 16, 3), np.uint8), (160, 120))
BOX = "68,48,24,24"


def publish(out, began, stopped, frames=None, keyframes=RATE):
    """Film a disc in real time. The top rows show in binary which frame since `began` it is."""
    settings = {"preset": "ultrafast", "tune": "zerolatency", "g": str(keyframes), "sc_threshold": "0"}
    stream = out.add_stream("libx264", RATE, settings, width=160, height=120)
    first = max(round((time.monotonic() - began) * RATE), 0) if frames is None else 0
    for number in count(first) if frames is None else range(frames):
        if stopped.wait(max(began + number / RATE - time.monotonic(), 0)):
            return
        image = cv2.circle(GROUND.copy(), (round(80 + 5 * np.sin(number / 9)), 60), 12, (20, 30, 230), -1)
        image[:10] = 255 * (number >> np.arange(160) // 10 & 1)[:, None]
        frame = av.VideoFrame.from_ndarray(image, "bgr24")
        frame.pts, frame.time_base = number - first, Fraction(1, RATE)
        out.mux(stream.encode(frame))
    out.mux(stream.encode())


def filmed_number(frame):
    return int((frame.image[5, 5::10, 1] > 128) @ (1 << np.arange(16)))


def free_port():
    with closing(socket.create_server(("127.0.0.1", 0))) as probe:
        return probe.getsockname()[1]


class MediaServer:
    """MediaMTX with a camera that publishes to it. Reading needs a password."""

    def __init__(self):
        self.ports, self._began = {"rtsp": free_port(), "hls": free_port()}, time.monotonic()
        users = [{"user": "any", "permissions": [{"action": "publish"}]}]
        users += [{"user": "ann", "pass": "hunter2", "permissions": [{"action": "read"}]}]
        settings = {f"{name}Address": f"127.0.0.1:{port}" for name, port in self.ports.items()}
        settings |= {"rtspTransports": ["tcp"], "rtmp": False, "webrtc": False, "srt": False, "paths": {"cam": {}}}
        settings |= {"hlsVariant": "mpegts", "hlsAlwaysRemux": True, "authInternalUsers": users}
        Path("mediamtx.yml").write_text(json.dumps(settings))

    def url(self, kind):
        scheme, tail = ("rtsp", "") if kind == "rtsp" else ("http", "/index.m3u8")
        return f"{scheme}://ann:hunter2@127.0.0.1:{self.ports[kind]}/cam{tail}"

    def start(self):
        self._process = subprocess.Popen(["mediamtx", "mediamtx.yml"], stdout=subprocess.PIPE, text=True)
        self._stopped = threading.Event()
        assert any("[HLS]" in line for line in self._process.stdout)
        threading.Thread(target=self._publish, args=(self._stopped,), daemon=True).start()
        assert any("converting into HLS" in line for line in self._process.stdout)

    def stop(self):
        with self._process:
            self._process.kill()
        self._stopped.set()

    def _publish(self, stopped):
        address = f"rtsp://127.0.0.1:{self.ports['rtsp']}/cam"
        with suppress(av.FFmpegError), av.open(address, "w", "rtsp", {"rtsp_transport": "tcp"}) as out:
            publish(out, self._began, stopped)


@pytest.fixture(autouse=True)
def _no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def server():
    if not shutil.which("mediamtx"):
        pytest.skip("MediaMTX is not installed")
    running = MediaServer()
    running.start()
    yield running
    running.stop()


@pytest.mark.parametrize("kind", ["rtsp", "hls"])
@pytest.mark.slow
def test_times_and_numbers_are_the_cameras_across_a_drop_and_a_return(server, kind):
    with LiveSource(server.url(kind), timeout=3, patience=60) as source:
        frames = [source.latest(30)]
        while len(frames) < 5 * RATE:
            frames.append(source.latest(30))
        server.stop()
        threading.Timer(3, server.start).start()
        back = 0
        while back < 4 * RATE:
            frames.append(source.latest(60))
            back += source.reconnections
    filmed = np.array(list(map(filmed_number, frames))) - filmed_number(frames[0])
    times, numbers = (np.array([frame[field] - frames[0][field] for frame in frames]) for field in (1, 0))
    outage = np.diff(filmed).argmax()
    assert source.reconnections == 1 and np.diff(filmed).min() == 1 and np.diff(filmed)[outage] > 3 * RATE
    # Within a connection the camera's clock counts. Across the outage only arrival can, and buffers blur that.
    np.testing.assert_allclose(*(np.delete(np.diff(each), outage) for each in (times, filmed / RATE)), atol=0.01)
    np.testing.assert_array_equal(*(np.delete(np.diff(each), outage) for each in (numbers, filmed)))
    assert np.diff(times)[outage] == pytest.approx(np.diff(filmed)[outage] / RATE, abs=4)
    assert np.diff(numbers)[outage] == pytest.approx(np.diff(times)[outage] * RATE, abs=2)


@pytest.mark.slow
def test_track_keeps_its_target_across_a_drop_and_no_password(server, launch, wait_until, refused):
    def rows():
        return Path("tracks.csv").read_text().count("\n") if Path("tracks.csv").exists() else 0

    assert "letmein" not in refused("track", server.url("rtsp").replace("hunter2", "letmein"), "--box", BOX)
    process = launch("track", server.url("rtsp"), "--box", BOX, "--timeout", 2, "--frames", 6 * RATE)
    wait_until(lambda: rows() > 3 * RATE, 300)
    server.stop()
    time.sleep(2)
    server.start()
    printed, errors = process.communicate(timeout=60)
    tracks = read_tracks("tracks.csv")
    assert process.returncode == 0 and "reconnections: 1" in printed and np.diff(tracks.frame).max() > RATE
    assert not tracks.lost[-1] and np.abs(tracks.centre[-1] - (80, 60)).max() < 12
    assert "hunter2" not in printed + errors + Path("tracks.json").read_text()


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


def web_server(port):
    server = ThreadingHTTPServer(("127.0.0.1", port), partial(Quiet, directory=Path.cwd()))
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    return server


@pytest.mark.parametrize(("segment", "outage"), [(6, 0), (2, 3)])
@pytest.mark.slow
def test_live_hls_gives_every_frame_once_and_ends_with_its_playlist(wait_until, segment, outage):
    total, port, stopped = (3 * segment + 2 * outage) * RATE, free_port(), threading.Event()
    servers, playlist = [web_server(port)], Path("live.m3u8").absolute()

    def camera():
        with av.open(str(playlist), "w", "hls", {"hls_time": str(segment), "hls_list_size": "5"}) as out:
            publish(out, time.monotonic() - segment, stopped, total, segment * RATE)

    threading.Thread(target=camera, daemon=True).start()
    frames = []
    try:
        wait_until(playlist.exists)
        with LiveSource(f"http://127.0.0.1:{port}/live.m3u8", timeout=2, patience=20) as source:
            assert not source.is_finished
            for frame in source.frames():
                frames.append(frame)
                if outage and len(frames) == 3 * segment * RATE - 20:
                    servers[0].shutdown()
                    servers[0].server_close()
                    threading.Timer(outage, lambda: servers.append(web_server(port))).start()
    finally:
        stopped.set()
        servers[-1].shutdown()
        servers[-1].server_close()
    assert list(map(filmed_number, frames)) == [frame.number for frame in frames] == list(range(total))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(total) / RATE, abs=1e-3)
    assert len(servers) == 1 + bool(outage)
