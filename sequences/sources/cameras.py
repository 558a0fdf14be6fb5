"""One connection to a camera on this machine."""

import os
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from queue import Empty, SimpleQueue

import cv2
import numpy as np

from sketchtrack.sequences.sources.source import UNSPECIFIED, stated_rate

_BAD_READS = 3  # in a row, before the camera counts as gone
_RATE_TOLERANCE = 0.05
_WAKING_SECONDS = 3  # that a camera may take over its first picture, besides the timeout


class CameraConnection:
    """A camera's index or device path, asked for a size (width, height) and a rate if they are given."""

    is_finished = is_segmented = False
    count = None
    pixel_aspect = 1.0
    colour_tags = UNSPECIFIED, UNSPECIFIED

    def __init__(self, address: str, size: tuple[int, int] | None, fps: float | None, timeout: float) -> None:
        # Left to choose, OpenCV may give a device to FFmpeg, through which no size or rate can be set.
        backend = cv2.CAP_V4L2 if sys.platform == "linux" else cv2.CAP_ANY
        self._capture = cv2.VideoCapture(int(address) if address.isdigit() else address, backend)
        self._timeout, self._closing = timeout, threading.Event()
        self._reader: threading.Thread | None = None
        if (size or fps) and not self._ask(size, fps):
            # Over USB 2, most cameras reach their larger sizes and rates only with compression.
            self._capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
            self._ask(size, fps)
        self.fps = stated_rate(self._capture.get(cv2.CAP_PROP_FPS))

    def images(self) -> Iterator[tuple[np.ndarray | None, float | None]]:
        """Each image, or None for one that is bad, until the camera fails. A camera gives no timestamps."""
        # No backend's read takes a timeout, so it is left to a thread that can be given up on.
        read: SimpleQueue[np.ndarray | None] = SimpleQueue()
        self._reader = threading.Thread(target=self._read, args=(read,), name="sketchtrack reader", daemon=True)
        self._reader.start()
        bad_reads, wait = 0, self._timeout + _WAKING_SECONDS
        while bad_reads < _BAD_READS:
            try:
                image = read.get(timeout=wait)
            except Empty:
                return
            if image is not None:
                yield from [(None, None)] * bad_reads + [(image, None)]
            bad_reads, wait = bad_reads + 1 if image is None else 0, self._timeout

    def close(self) -> None:
        self._closing.set()
        self._reader.join(0.2) if self._reader else self._capture.release()

    def _read(self, read: "SimpleQueue[np.ndarray | None]") -> None:
        bad_reads = 0
        while bad_reads < _BAD_READS and not self._closing.is_set():
            try:
                decoded, image = self._capture.read()
            except cv2.error:
                decoded = False
            read.put(image if decoded else None)
            bad_reads = 0 if decoded else bad_reads + 1
        self._capture.release()

    def _ask(self, size: tuple[int, int] | None, fps: float | None) -> bool:
        wanted: dict[int, float] = (
            {cv2.CAP_PROP_FRAME_WIDTH: size[0], cv2.CAP_PROP_FRAME_HEIGHT: size[1]} if size else {}
        )
        if fps:
            wanted[cv2.CAP_PROP_FPS] = fps
        for setting, value in wanted.items():
            self._capture.set(setting, value)
        return all(is_near(self._capture.get(setting), value) for setting, value in wanted.items())


def is_near(got: float, wanted: float) -> bool:
    """Whether a camera gave what it was asked for: 29.97 will do for 30."""
    return abs(got - wanted) <= _RATE_TOLERANCE * wanted


def camera_advice(address: str) -> str:
    """Why a camera may give no picture."""
    name = f"camera {address}"
    if sys.platform != "linux":
        return (
            f"{name} cannot be opened; plug it in, close other programs that use it, "
            "allow camera access in the system's privacy settings, or try another index"
        )
    device = Path(f"/dev/video{address}" if address.isdigit() else address)
    if not device.exists():
        others = ", ".join(sorted(path.name.removeprefix("video") for path in Path("/dev").glob("video[0-9]*")))
        advice = f"try {others}" if others else "plug one in (in a container, pass it with --device)"
        return f"there is no {name}; {advice}, or give a stream's URL or a video file"
    if not os.access(device, os.R_OK | os.W_OK):
        return f"no permission to use {name} ({device}); join the video group and log in again"
    return f"{name} ({device}) gives no picture; close other programs that use it, or try another index"
