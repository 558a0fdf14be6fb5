"""Writing video. OpenCV's writer fails silently, so each step is checked."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from sketchtrack.sequences.sources.source import opencv_name
from sketchtrack.sequences.sources.video import count_packets

# What every OpenCV wheel can encode. None has H.264.
CODECS = dict.fromkeys((".mp4", ".m4v", ".mov", ".mkv", ".ts"), "mp4v") | {".avi": "MJPG", ".webm": "VP80"}


def check_video_name(path: Path) -> None:
    if path.suffix.lower() not in CODECS:
        raise ValueError(f"cannot write the video {path}: its name must end in one of {', '.join(CODECS)}")


class VideoWriter:
    """Takes 8-bit BGR frames of one size. An odd side is padded by a pixel, since the codecs would crop it."""

    def __init__(self, path: Path, width: int, height: int, fps: float) -> None:
        check_video_name(path)
        self._path, self._shape, self._written = path, (height, width, 3), 0
        path.parent.mkdir(parents=True, exist_ok=True)
        codec = cv2.VideoWriter.fourcc(*CODECS[path.suffix.lower()])
        rate = round(min(max(fps, 0.1), 600), 2)  # MPEG-4 counts time in at most 65,535 ticks a second
        size = (width + width % 2, height + height % 2)
        with _muted():
            self._writer = cv2.VideoWriter(opencv_name(path), cv2.CAP_FFMPEG, codec, rate, size)
        if not self._writer.isOpened():
            raise ValueError(f"cannot write a {width}x{height} video to {path}; try another folder, or .avi")

    def write(self, image: np.ndarray) -> None:
        if image.shape != self._shape or image.dtype != np.uint8:
            raise ValueError(f"{self._path} takes uint8 frames of shape {self._shape}, not {image.dtype} {image.shape}")
        extra_row, extra_column = self._shape[0] % 2, self._shape[1] % 2
        if extra_row or extra_column:
            image = cv2.copyMakeBorder(image, 0, extra_row, 0, extra_column, cv2.BORDER_REPLICATE)
        self._writer.write(image)
        self._written += 1

    def close(self) -> None:
        """Finish the file, and raise OSError if it does not hold every frame."""
        self._writer.release()
        written, self._written = self._written, 0
        if written and (stored := count_packets(self._path)) < written:
            raise OSError(f"{self._path} holds only {stored} of its {written} frames; is the disk full?")


@contextmanager
def _muted() -> Iterator[None]:
    """For .webm and .ts, OpenCV prints that the codec is not supported, past its own logging, and then encodes it."""
    with Path(os.devnull).open("w") as nowhere:
        errors = os.dup(2)
        try:
            os.dup2(nowhere.fileno(), 2)
            yield
        finally:
            os.dup2(errors, 2)
            os.close(errors)
