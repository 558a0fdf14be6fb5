"""One connection to a camera on this machine."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from sketchtrack.sequences.sources.source import stated_rate

_BAD_READS = 3  # in a row, before the camera counts as gone
_RATE_TOLERANCE = 0.05


class CameraConnection:
    """A camera's index or device path, asked for a size (width, height) and a rate if they are given."""

    is_finished = False
    count = None
    pixel_aspect = 1.0

    def __init__(self, address: str, size: tuple[int, int] | None, fps: float | None) -> None:
        self._capture = cv2.VideoCapture(int(address) if address.isdigit() else address)
        if (size or fps) and not self._ask(size, fps):
            # Over USB 2, most cameras reach their larger sizes and rates only with compression.
            self._capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
            self._ask(size, fps)
        self.fps = stated_rate(self._capture.get(cv2.CAP_PROP_FPS))

    def images(self) -> Iterator[tuple[np.ndarray | None, float | None]]:
        """Each image, or None for one that is bad, until the camera fails. A camera gives no timestamps."""
        bad_reads = 0
        while bad_reads < _BAD_READS:
            decoded, image = self._capture.read()
            if decoded:
                yield from [(None, None)] * bad_reads + [(image, None)]
            bad_reads = 0 if decoded else bad_reads + 1

    def close(self) -> None:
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
