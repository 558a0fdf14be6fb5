"""A stand-in for a network camera: a built-in clip as Motion JPEG over HTTP, on this machine only."""

import multiprocessing
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import cycle
from multiprocessing.connection import Connection

import cv2

from sketchtrack.sequences.synthetic.clips import Clip, plain_clip

_HEAD = b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=frame\r\n\r\n"
_PART = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n"


def looping_clip(targets: int, size: tuple[int, int]) -> Clip:
    return plain_clip(targets, frames=180, size=size)  # one whole turn, so that it repeats without a jump


@contextmanager
def loopback_camera(targets: int, size: tuple[int, int], fps: float) -> Iterator[str]:
    """Give the URL of `looping_clip`, served once by a process of its own, whose work and memory are not ours."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    server = context.Process(target=_serve, args=(theirs, targets, size, fps), daemon=True)
    server.start()
    theirs.close()
    try:
        yield f"http://127.0.0.1:{ours.recv()}/video"
    finally:
        server.kill()
        server.join()


def _serve(parent: Connection, targets: int, size: tuple[int, int], fps: float) -> None:
    jpegs = [
        cv2.imencode(".jpg", frame.image, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()
        for frame in looping_clip(targets, size).frames()
    ]
    with suppress(OSError, KeyboardInterrupt), socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(60)
        parent.send(listener.getsockname()[1])
        with listener.accept()[0] as client:
            client.recv(65536)
            client.sendall(_HEAD)
            due = time.perf_counter()
            for jpeg in cycle(jpegs):
                client.sendall(_PART % (len(jpeg), jpeg))
                due = max(due + 1 / fps, time.perf_counter())
                time.sleep(max(0, due - time.perf_counter()))
