"""Cameras and network streams, read by a thread that keeps only the newest frame."""

import math
import os
import re
import sys
import threading
import time
import warnings
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from sketchtrack.sequences.sources.source import DEFAULT_FPS, Frame, Source, SourceWarning, silence_opencv, stated_rate
from sketchtrack.sequences.sources.urls import is_url, without_secrets

_RETRY_PAUSE = 0.5
_PROBE_SECONDS = 5  # FFmpeg may read this much of a healthy stream before it reports it open


def is_live(address: str) -> bool:
    """Whether a SOURCE names a camera or a stream. A file or folder called `0` wins over camera 0."""
    is_index = re.fullmatch(r"[0-9]{1,3}", address) is not None and not Path(address).exists()
    return is_index or is_url(address) or address.startswith(("/dev/video", "/dev/v4l/"))


class LiveSource(Source):
    """A camera index, a camera's device path, or a URL.

    Frames are numbered as they arrive, so those that nobody took in time leave gaps, and are timed by their arrival.
    After `timeout` seconds of silence the source is opened again, for up to `patience` seconds.
    A URL of a finished video is the exception: none of its frames is dropped, and it ends.
    """

    def __init__(self, address: str, timeout: float = 5.0, patience: float = math.inf) -> None:
        self._address, self._timeout, self._patience = address, timeout, patience
        self.name = without_secrets(address) if is_url(address) else f"camera {address}"
        if is_url(address) and self.name != address:
            silence_opencv()  # its logs and FFmpeg's quote the whole URL
        self.dropped = 0  # frames that a newer one replaced, since the first was taken
        self.reconnections = 0
        self.connected = False
        self.ended = False
        self.arrival = math.nan  # time.perf_counter() when the frame last taken had been decoded
        self._changed = threading.Condition()
        self._closing = threading.Event()
        self._waiting: tuple[Frame, float] | None = None
        self._received = 0
        self._fault: Exception | None = None
        # Opening blocks too, so it is left to the thread, and Ctrl-C works meanwhile.
        self._thread = threading.Thread(target=self._run, name="sketchtrack reader", daemon=True)
        self._thread.start()
        with self._changed:
            while not self._changed.wait_for(lambda: self._received or self.ended, 0.2):
                pass
        if not self._received:
            raise self._fault or ConnectionError(self._advice())

    def latest(self, wait: float = 0.0) -> Frame | None:
        """The newest frame not yet taken, or None if none comes in `wait` seconds. Raises once patience runs out."""
        with self._changed:
            self._changed.wait_for(lambda: self._waiting is not None or self.ended, wait)
            if self._waiting is None:
                if self._fault:
                    raise self._fault
                return None
            (frame, self.arrival), self._waiting = self._waiting, None
            self._changed.notify_all()
            return frame

    def frames(self, start: int = 0) -> Iterator[Frame]:
        while True:
            had_ended = self.ended
            frame = self.latest(0.2)
            if frame is None and had_ended:
                return
            if frame is not None and frame.number >= start:
                yield frame

    def close(self) -> None:
        """Returns promptly. A thread that is stuck in a read releases the source when that read times out."""
        self._closing.set()
        with self._changed:
            self._changed.notify_all()
        self._thread.join(0.3)

    def _run(self) -> None:
        try:
            self._read_connection()
            while self._received and self.count is None and not self._closing.is_set():
                self._reconnect()
        except Exception as fault:  # raised again in the thread that takes frames
            self._fault = ConnectionError(f"{self.name} failed in OpenCV") if isinstance(fault, cv2.error) else fault
        finally:
            with self._changed:
                self.ended = True
                self._changed.notify_all()

    def _reconnect(self) -> None:
        self._warn(f"stopped after frame {self._received - 1}; reconnecting")
        before, deadline = self._received, time.monotonic() + self._patience
        while self._received == before and not self._closing.wait(_RETRY_PAUSE):
            if time.monotonic() > deadline:
                raise ConnectionError(f"{self.name} did not come back within {self._patience:g} s")
            self._read_connection()

    def _read_connection(self) -> None:
        """Open the source, and pass on its frames until it fails."""
        capture = self._open()
        try:
            while not self._closing.is_set():
                asked = time.perf_counter()
                decoded, image = capture.read()
                arrival = time.perf_counter()
                # After a timeout FFmpeg hands over whatever it holds, which is stale or half a picture.
                if not decoded or (self.connected and arrival - asked >= self._timeout):
                    break
                if not self.connected:
                    self._note_connection(capture, image, arrival)
                stamp = arrival - self._origin if self.count is None else capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
                self._offer(Frame(self._received, stamp, image), arrival)
            if self._received and self.count and self._received < self.count - 3 and not self._closing.is_set():
                self._warn(f"ends after frame {self._received - 1}, but its header promises {self.count}")
        finally:
            self.connected = False
            capture.release()

    def _open(self) -> cv2.VideoCapture:
        if not is_url(self._address):
            return cv2.VideoCapture(int(self._address) if self._address.isdigit() else self._address)
        settings = {
            cv2.CAP_PROP_OPEN_TIMEOUT_MSEC: round((self._timeout + _PROBE_SECONDS) * 1000),
            cv2.CAP_PROP_READ_TIMEOUT_MSEC: round(self._timeout * 1000),
            cv2.CAP_PROP_N_THREADS: 1,  # each further decoder thread holds a frame back
        }
        return cv2.VideoCapture(self._address, cv2.CAP_FFMPEG, [part for pair in settings.items() for part in pair])

    def _note_connection(self, capture: cv2.VideoCapture, image: np.ndarray, arrival: float) -> None:
        self.connected = True
        if self._received:
            self.reconnections += 1
            self._warn(f"is back at frame {self._received}")
            return
        self._origin = arrival
        self.height, self.width = image.shape[:2]
        self.fps = stated_rate(capture.get(cv2.CAP_PROP_FPS)) or DEFAULT_FPS
        stated = capture.get(cv2.CAP_PROP_FRAME_COUNT)
        self.count = int(stated) if self._address.lower().startswith("http") and 1 < stated < 2**31 else None

    def _offer(self, frame: Frame, arrival: float) -> None:
        with self._changed:
            if self.count is not None:
                self._changed.wait_for(lambda: self._waiting is None or self._closing.is_set())
            self.dropped += self._waiting is not None and not math.isnan(self.arrival)
            self._waiting = frame, arrival
            self._received += 1
            self._changed.notify_all()

    def _warn(self, what: str) -> None:
        warnings.warn(f"{self.name} {what}", SourceWarning, stacklevel=1)

    def _advice(self) -> str:
        if is_url(self._address):
            return f"no video from {self.name}; check the address, the user name and password, and that it is on"
        if sys.platform != "linux":
            return (
                f"{self.name} cannot be opened; plug it in, close other programs that use it, "
                "allow camera access in the system's privacy settings, or try another index"
            )
        device = Path(f"/dev/video{self._address}" if self._address.isdigit() else self._address)
        if not device.exists():
            others = ", ".join(sorted(path.name.removeprefix("video") for path in Path("/dev").glob("video[0-9]*")))
            advice = f"try {others}" if others else "plug one in (in a container, pass it with --device)"
            return f"there is no {self.name}; {advice}, or give a stream's URL or a video file"
        if not os.access(device, os.R_OK | os.W_OK):
            return f"no permission to use {self.name} ({device}); join the video group and log in again"
        return f"{self.name} ({device}) gives no picture; close other programs that use it, or try another index"
