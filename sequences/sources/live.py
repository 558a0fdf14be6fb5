"""Cameras and network streams, read by a thread that keeps only the newest frame."""

import math
import re
import sys
import threading
import time
import warnings
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from sketchtrack.sequences.sources.cameras import CameraConnection, camera_advice, is_near
from sketchtrack.sequences.sources.source import DEFAULT_FPS, Frame, Source, SourceWarning
from sketchtrack.sequences.sources.streams import StreamConnection
from sketchtrack.sequences.sources.urls import is_url, without_secrets

_RETRY_PAUSE = 0.5
_VAIN_READS = 2  # of a finished video that reach no further, before it counts as cut on its server

_Connection = CameraConnection | StreamConnection


def is_live(address: str) -> bool:
    """Whether a SOURCE names a camera or a stream. A file or folder called `0` wins over camera 0."""
    is_index = re.fullmatch(r"[0-9]{1,3}", address) is not None and not Path(address).exists()
    return is_index or is_url(address) or address.startswith(("/dev/video", "/dev/v4l/"))


class LiveSource(Source):
    """A camera index, a camera's device path, or a URL.

    Frames are numbered as they arrive, so those that are bad or that nobody took in time leave gaps, and are timed by
    their arrival. A URL of a finished video is the exception: none of its frames is dropped, and it ends.

    Args:
        address: Where the frames come from.
        timeout: Seconds of silence after which the source is opened again.
        patience: Seconds to keep trying that.
        size, fps: The (width, height) and rate to ask a camera for. A warning says if it gives others.
    """

    def __init__(
        self,
        address: str,
        timeout: float = 5.0,
        patience: float = math.inf,
        size: tuple[int, int] | None = None,
        fps: float | None = None,
    ) -> None:
        self._address, self._timeout, self._patience = address, timeout, patience
        self._size, self._rate = size, fps
        self.name = without_secrets(address) if is_url(address) else f"camera {address}"
        if size and is_url(address):
            raise ValueError(f"--size is for cameras on this machine; the size of {self.name} is set at its sender")
        self.count = None
        self.is_finished = False  # a video on a web server
        self.dropped = 0  # frames that a newer one replaced, since the first was taken
        self.skipped = 0  # frames that arrived damaged
        self.reconnections = 0
        self.connected = False
        self.ended = False
        self.arrival = math.nan  # time.perf_counter() when the frame last taken had been decoded
        self._changed = threading.Condition()
        self._closing = threading.Event()
        self._waiting: tuple[Frame, float] | None = None
        self._received = 0
        self._fault: Exception | None = None
        self._is_whole = False
        # Opening blocks too, so it is left to the thread, and Ctrl-C works meanwhile. But macOS asks the user for the
        # camera only from the main thread.
        first = self._open() if sys.platform == "darwin" and not is_url(address) else None
        self._thread = threading.Thread(target=self._run, args=(first,), name="sketchtrack reader", daemon=True)
        self._thread.start()
        with self._changed:
            while not self._changed.wait_for(lambda: self._received or self.ended, 0.2):
                pass
        if not self._received:
            raise self._fault or ConnectionError(self._advice())
        if not is_url(address) and (
            size not in (None, (self.width, self.height)) or not is_near(self.fps, fps or self.fps)
        ):
            asked = [f"{size[0]}x{size[1]}"] if size else []
            self._warn(f"cannot give {' at '.join([*asked, f'{fps:g} fps'] if fps else asked)}; it gives {self.mode}")

    @property
    def mode(self) -> str:
        """The size and rate that the source gives, in words."""
        return f"{self.width}x{self.height} at {self.fps:g} fps"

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

    def _run(self, first: _Connection | None) -> None:
        try:
            self._read_connection(first)
            while self._received and not self._is_whole and not self._closing.is_set():
                self._reconnect()
        except Exception as fault:  # raised again in the thread that takes frames
            self._fault = ConnectionError(f"{self.name} failed in OpenCV") if isinstance(fault, cv2.error) else fault
        finally:
            with self._changed:
                self.ended = True
                self._changed.notify_all()

    def _reconnect(self) -> None:
        self._warn(f"stopped after frame {self._received - 1}; reconnecting")
        before, deadline, vain_reads = self._received, time.monotonic() + self._patience, 0
        while self._received == before and not self._is_whole and not self._closing.wait(_RETRY_PAUSE):
            if self.is_finished and vain_reads == _VAIN_READS:
                raise ConnectionError(f"{self.name} breaks off after frame {before - 1}, each time that it is read")
            if time.monotonic() > deadline:
                raise ConnectionError(f"{self.name} did not come back within {self._patience:g} s")
            vain_reads += self._read_connection()

    def _read_connection(self, connection: _Connection | None = None) -> bool:
        """Open the source, and pass on its frames until it fails or ends. False if it could not be opened."""
        try:
            connection = connection or self._open()
            with closing(connection):
                for image, stamp in islice(connection.images(), self._received if self.is_finished else 0, None):
                    if self._closing.is_set():
                        return True
                    self._take(connection, image, stamp)
                if self.is_finished:
                    self._is_whole, self.count = True, self._received
        except ConnectionError:
            pass
        finally:
            self.connected = False
        return connection is not None

    def _open(self) -> _Connection:
        if is_url(self._address):
            return StreamConnection(self._address, self._timeout)
        return CameraConnection(self._address, self._size, self._rate)

    def _take(self, connection: _Connection, image: np.ndarray | None, stamp: float | None) -> None:
        arrival = time.perf_counter()
        if image is None:
            if not self.skipped:
                self._warn(f"sent a damaged picture for frame {self._received}; such frames are skipped")
            self.skipped += 1
            self._received += self._received > 0  # the first frame that can be used is frame 0
            return
        if not self._received:
            self._origin = arrival
            self.height, self.width = image.shape[:2]
            self.fps, self.pixel_aspect = connection.fps or self._rate or DEFAULT_FPS, connection.pixel_aspect
            self.is_finished, self.count = connection.is_finished, connection.count
        elif not self.connected:
            self.reconnections += 1
            self._warn(f"is back at frame {self._received}")
        self.connected = True
        self._offer(Frame(self._received, arrival - self._origin if stamp is None else stamp, image), arrival)

    def _offer(self, frame: Frame, arrival: float) -> None:
        with self._changed:
            if self.is_finished:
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
        return camera_advice(self._address)
