import base64
import re
import signal
import socketserver
import struct
import subprocess
import sys
import threading
import time
from contextlib import suppress
from itertools import count
from types import SimpleNamespace

import cv2
import pytest

from sketchtrack.cli.main import run_command
from sketchtrack.sequences.sources.video_writer import VideoWriter
from sketchtrack.sequences.synthetic.clips import plain_clip


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(capsys):
    """Run a command in this process, and check that it succeeds."""

    def command(*arguments):
        status = run_command(list(map(str, arguments)))
        printed = capsys.readouterr()
        assert status == 0, printed.err
        return printed.out

    return command


@pytest.fixture
def refused(capsys):
    """Run a command that must fail with one line, and give that line."""

    def command(*arguments):
        assert run_command(list(map(str, arguments))) != 0
        (line,) = capsys.readouterr().err.splitlines()
        return line

    return command


@pytest.fixture
def launch():
    """Start the program as a process of its own."""
    started = []
    # A shell starts a background job with Ctrl-C ignored, and its children would inherit that.
    earlier_handler = signal.signal(signal.SIGINT, signal.default_int_handler)

    def start(*arguments, **settings):
        command = [sys.executable, "-m", "sketchtrack.cli", *map(str, arguments)]
        started.append(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **settings))
        return started[-1]

    yield start
    signal.signal(signal.SIGINT, earlier_handler)
    for process in started:
        with process:
            process.kill()


@pytest.fixture(scope="session")
def footage(tmp_path_factory):
    """A 40-frame video of two targets: its path, its clip, and `box(frame, target)` as text."""
    clip = plain_clip(targets=2, frames=40)
    path = tmp_path_factory.mktemp("footage") / "clip.avi"
    writer = VideoWriter(path, clip.width, clip.height, clip.fps)
    for frame in clip.frames():
        writer.write(frame.image)
    writer.close()

    def box(frame=0, target=0):
        return ",".join(f"{value:.2f}" for value in clip.truth[frame, target])

    return SimpleNamespace(path=path, clip=clip, box=box)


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
            self.send_file(request)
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
                picture = self.server.picture.copy()
                self.server.shade = (self.server.shade + 1) % 256
                picture[:16, :16] = self.server.shade
                send_picture(picture, number)

    def send_file(self, request):
        file, asked = self.server.file, re.search(r"Range: bytes=([0-9]+)", request)
        first, status = 0, "200 OK"
        if asked and self.server.takes_ranges:
            first = int(asked[1])
            status = f"206 Partial Content\r\nContent-Range: bytes {first}-{len(file) - 1}/{len(file)}"
        end = self.server.drops.pop() if self.server.drops and first < self.server.drops[-1] else len(file)
        self.send(f"HTTP/1.0 {status}\r\nContent-Length: {len(file) - first}\r\n\r\n", file[first:end])

    def send_jpeg(self, picture, number):
        whole = cv2.imencode(".jpg", picture)[1].tobytes()
        jpeg = whole[: self.server.cut_jpegs.get(number)]
        length = len(whole if self.server.states_whole_length else jpeg)
        self.send(f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {length}\r\n\r\n", jpeg + b"\r\n")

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
    takes_ranges = states_whole_length = False
    picture = plain_clip(size=(160, 120)).frame(0).image

    def __init__(self, port):
        super().__init__(("127.0.0.1", port), Handler)
        self.drops = []  # the bytes at which the next connections to `file` break
        self.cut_jpegs = {}  # their lengths, by frame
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


@pytest.fixture(scope="session")
def wait_until():
    """Poll until a condition gives something true, and give that."""

    def wait(condition, seconds=60):
        deadline = time.monotonic() + seconds
        while not (result := condition()):
            assert time.monotonic() < deadline, "waited in vain"
            time.sleep(0.02)
        return result

    return wait
