"""Cameras and network streams, read by a thread that keeps only the newest frame."""

import math
import re
import statistics
import sys
import threading
import time
import warnings
from collections import deque
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from sketchtrack.sequences.sources.cameras import CameraConnection, camera_advice, is_near
from sketchtrack.sequences.sources.source import DEFAULT_FPS, Frame, Source, SourceWarning
from sketchtrack.sequences.sources.streams import PacketHistory, StreamConnection
from sketchtrack.sequences.sources.urls import is_url, without_secrets

_RETRY_PAUSE = 0.5
_VAIN_READS = 2  # of a finished video that reach no further, before it counts as cut on its server
_OUTAGE_SECONDS, _OUTAGE_STEPS = 0.5, 4  # a pause longer than both has lost frames
_DRIFT_SECONDS = 6.0  # by which timestamps may part from the times of arrival, and still be believed
_SEGMENT_DRIFT_SECONDS = 90.0
_FASTEST = 120  # frames a second, unless a source states more. Frames that were queued arrive faster.

_Connection = CameraConnection | StreamConnection


def is_live(address: str) -> bool:
    """Whether a SOURCE names a camera or a stream. A file or folder called `0` wins over camera 0."""
    is_index = re.fullmatch(r"[0-9]{1,3}", address) is not None and not Path(address).exists()
    return is_index or is_url(address) or address.startswith(("/dev/video", "/dev/v4l/"))


class _LiveClock:
    """Times live frames by their timestamps while those keep pace with the wall clock, and otherwise by arrival."""

    def __init__(self, fps: float, is_segmented: bool) -> None:
        self._fps, self._is_segmented = fps, is_segmented
        self._last: tuple[float, float | None] | None = None  # arrival and stamp
        self._steps: deque[float] = deque(maxlen=31)

    def step(self, arrival: float, stamp: float | None, after_break: bool) -> tuple[float, int]:
        """The seconds since the frame before, and how many frames were lost between them."""
        last, self._last = self._last, (arrival, stamp)
        if last is None:
            return 0.0, 0
        seconds = arrival - last[0]
        # Only a playlist's timestamps run on from one connection to the next.
        if stamp is not None and last[1] is not None and (self._is_segmented or not after_break):
            drift = _SEGMENT_DRIFT_SECONDS if self._is_segmented else _DRIFT_SECONDS
            if stamp > last[1] and abs(stamp - last[1] - seconds) < drift:
                seconds = stamp - last[1]
        elif (stamp is None) != (last[1] is None):  # RTSP's first picture has none, and comes in a burst
            seconds = max(seconds, 1 / self._fps)
        is_settled = len(self._steps) > _OUTAGE_STEPS
        usual = max(statistics.median(self._steps), 1 / max(self._fps, _FASTEST)) if is_settled else 1 / self._fps
        is_outage = after_break or (is_settled and seconds > max(_OUTAGE_SECONDS, _OUTAGE_STEPS * usual))
        self._steps.append(seconds)
        return seconds, max(round(seconds / usual) - 1, 0) if is_outage else 0


class LiveSource(Source):
    """A camera index, a camera's device path, or a URL.

    Frames that are bad, that nobody took in time, or that an outage lost leave gaps in the numbers. All have the first
    one's size. A finished video and a live playlist wait for their reader, so none of their frames is dropped.

    Args:
        address: Where the frames come from.
        timeout: Seconds of silence after which the source is opened again.
        patience: Seconds to keep trying that.
        size: The (width, height) to ask a camera for. A warning says if it gives another.
        fps: The same for its rate. Of a stream, the true rate of capture, by which its frames are then timed.
        cancelled: Set it from another thread to give up waiting for the first frame.
    """

    def __init__(
        self,
        address: str,
        timeout: float = 5.0,
        patience: float = math.inf,
        size: tuple[int, int] | None = None,
        fps: float | None = None,
        cancelled: threading.Event | None = None,
    ) -> None:
        self._address, self._timeout, self._patience = address, timeout, patience
        self._size, self._rate = size, fps
        self.name = without_secrets(address) if is_url(address) else f"camera {address}"
        if size and is_url(address):
            raise ValueError(f"--size is for cameras on this machine; the size of {self.name} is set at its sender")
        self.count = None
        self.is_finished = False  # a video on a web server
        self.is_buffered = False  # frames come faster than they were captured, so a viewer must pace them
        self.dropped = 0  # frames that a newer one replaced, since the first was taken
        self.skipped = 0  # frames that arrived damaged
        self.reconnections = 0
        self.connected = False
        self.ended = False
        self.arrival = math.nan  # time.perf_counter() when the frame last taken had been decoded
        self._changed = threading.Condition()
        self._closing = threading.Event()
        self._waiting: tuple[Frame, float] | None = None
        self._received = 0  # the next frame's number
        self._time, self._history = 0.0, PacketHistory()
        self._fault: Exception | None = None
        self._is_whole = False
        # Opening blocks too, so it is left to the thread, and Ctrl-C works meanwhile. But macOS asks the user for the
        # camera only from the main thread.
        first = self._open() if sys.platform == "darwin" and not is_url(address) else None
        self._thread = threading.Thread(target=self._run, args=(first,), name="sketchtrack reader", daemon=True)
        self._thread.start()
        try:
            with self._changed:
                while not self._changed.wait_for(lambda: self._received or self.ended, 0.1):
                    if cancelled and cancelled.is_set():
                        raise ConnectionError(f"opening {self.name} was cancelled")
        except BaseException:
            self.close()
            raise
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
        before, deadline, vain_reads = self._received, time.monotonic() + self._patience, 0
        if self.is_buffered and not self.is_finished:
            self._read_connection()  # only opening it again tells a playlist that has ended from one that has failed
            if self._is_whole or self._received > before:
                return
        self._warn(f"stopped after frame {before - 1}; reconnecting")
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
                if connection.is_finished and (self.is_finished or connection.is_segmented):
                    self._is_whole, self.count = True, self._received if self.is_finished else None
        except ConnectionError:
            pass
        finally:
            self.connected = False
        return connection is not None

    def _open(self) -> _Connection:
        if is_url(self._address):
            return StreamConnection(self._address, self._timeout, self._history)
        return CameraConnection(self._address, self._size, self._rate, self._timeout)

    def _take(self, connection: _Connection, image: np.ndarray | None, stamp: float | None) -> None:
        arrival = time.perf_counter()
        if image is None:
            if not self.skipped:
                self._warn(f"sent a damaged picture for frame {self._received}; such frames are skipped")
            self.skipped += 1
            self._received += self._received > 0  # the first frame that can be used is frame 0
            return
        if not self._received:
            self._describe(connection, image)
        after_break = bool(self._received) and not self.connected
        if self.is_finished:
            self._time = (stamp or 0.0) / self.slowdown
        else:
            seconds, lost = self._clock.step(arrival, stamp, after_break)
            self._received += lost
            self._time = self._received / self.fps if self.time_origin == "given" else self._time + seconds
        if after_break:
            self.reconnections += 1
            self._warn(f"is back at frame {self._received}")
        self.connected = True
        if image.shape[:2] != (self.height, self.width):
            image = cv2.resize(image, (self.width, self.height), interpolation=cv2.INTER_AREA)
        self._offer(Frame(self._received, self._time, image), arrival)

    def _describe(self, connection: _Connection, image: np.ndarray) -> None:
        self.height, self.width = image.shape[:2]
        self.pixel_aspect, self.colour_tags = connection.pixel_aspect, connection.colour_tags
        self.is_finished, self.count = connection.is_finished, connection.count
        self.is_buffered = connection.is_finished or connection.is_segmented
        self.fps = playback = connection.fps or self._rate or DEFAULT_FPS
        if isinstance(connection, StreamConnection) and (self._rate or self.is_finished):
            self._choose_rate(self._rate, connection.capture_fps or connection.fps)
            self.slowdown = self.fps / (connection.fps or DEFAULT_FPS) if self.is_finished else 1.0
            if connection.capture_fps and not self._rate and not is_near(self.fps, playback):
                self._warn(
                    f"was captured at {self.fps:g} fps and plays at {playback:.4g}; its times are those of capture"
                )
        self._clock = _LiveClock(playback, connection.is_segmented)

    def _offer(self, frame: Frame, arrival: float) -> None:
        with self._changed:
            if self.is_buffered:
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
