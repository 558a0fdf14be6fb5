"""Writing video that plays in browsers and slides, with its source's timing and shape."""

import errno
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np

from sketchtrack.sequences.outputs import locked
from sketchtrack.sequences.sources.libav import VideoReformatter, av
from sketchtrack.sequences.sources.source import UNSPECIFIED, Source

CODECS = dict.fromkeys((".mp4", ".m4v", ".mov", ".mkv", ".ts"), "libx264") | {".avi": "mjpeg", ".webm": "libvpx"}

_SETTINGS = {
    # With no look-ahead the encoder holds a few frames, not dozens.
    "libx264": {"preset": "veryfast", "tune": "zerolatency", "crf": "20", "g": "60"},
    "libvpx": {"deadline": "realtime", "cpu-used": "8", "crf": "10", "b": "20M", "g": "60"},
    "mjpeg": {"qmin": "3", "qmax": "3"},
}
_MP4 = (".mp4", ".m4v", ".mov")
# Half-second fragments, each sent to the system at once. On closing, an MP4 becomes an ordinary one.
_FRAGMENTS = {suffix: {"movflags": "+hybrid_fragmented", "frag_duration": "500000"} for suffix in _MP4}
_FRAGMENTS |= {suffix: {"cluster_time_limit": "500"} for suffix in (".mkv", ".webm")}
_ENCODER_THREADS = 2
_TICK = Fraction(1, 120_000)  # a whole number of them makes a frame at every common rate
_BT709 = 1  # FFmpeg's number for its colour matrix, primaries and transfer alike
_WIDE_PRIMARIES, _HDR_CURVES = (9, 11, 12), (16, 18)  # BT.2020 and P3; PQ and HLG


def check_video_name(path: Path) -> None:
    if path.suffix.lower() not in CODECS:
        raise ValueError(f"cannot write the video {path}: its name must end in one of {', '.join(CODECS)}")


class VideoWriter:
    """Takes 8-bit BGR frames of one size. An odd side is padded by a pixel, since the codecs need even ones.

    Args:
        path: Its suffix chooses the codec.
        width, height: Of the frames.
        fps: The rate of frames that come without a time.
        pixel_aspect: A pixel's width over its height, as players should show it.
        colour_tags: The frames' primaries and transfer curve, by FFmpeg's numbers. Untagged frames count as BT.709.
        slowdown: The seconds to play for each one of `fps` and of the frames' times.
        survives_kill: Keep the file playable as it grows. Otherwise an MP4 gets its index at the front, for the web.
    """

    def __init__(
        self,
        path: Path,
        width: int,
        height: int,
        fps: float,
        pixel_aspect: float = 1.0,
        *,
        colour_tags: tuple[int, int] = (UNSPECIFIED, UNSPECIFIED),
        slowdown: float = 1.0,
        survives_kill: bool = False,
    ) -> None:
        check_video_name(path)
        self._path, self._shape = path, (height, width, 3)
        suffix = path.suffix.lower()
        rate = Fraction(min(max(fps / slowdown, 1e-3), 1000)).limit_denominator(1001)
        # An AVI has a slot for every tick, and Matroska counts milliseconds.
        self._tick = {".avi": 1 / rate, ".mkv": Fraction(1, 1000), ".webm": Fraction(1, 1000)}.get(suffix, _TICK)
        if rate < 1 and self._tick == _TICK:  # MP4 holds a frame's duration in 31 bits
            self._tick = Fraction(1, 1000)
        self._step = 1 / rate / self._tick
        self._slowdown = slowdown
        self._origin: float | None = None
        self._stamp, self._count = -1, 0
        self._reformatter = VideoReformatter()
        with ExitStack() as held, self._explained():
            held.enter_context(locked(path, reenter=True))
            options = {"movflags": "+faststart"} if suffix in _MP4 else {}
            if survives_kill:
                options = {"flush_packets": "1", **_FRAGMENTS.get(suffix, {})}
            kind = "mp4" if suffix == ".m4v" else None
            self._container: Any = held.enter_context(av.open(str(path.absolute()), "w", kind, options))
            self._stream: Any = self._container.add_stream(CODECS[suffix], rate, _SETTINGS[CODECS[suffix]])
            self._configure(width + width % 2, height + height % 2, pixel_aspect, colour_tags)
            self._container.start_encoding()
            self._held: ExitStack | None = held.pop_all()

    @classmethod
    def like(cls, path: Path, source: Source, survives_kill: bool = False) -> Self:
        """A writer for frames of this source, with its size, speed of playback, display aspect and colours."""
        shape = source.width, source.height, source.fps, source.pixel_aspect
        return cls(path, *shape, colour_tags=source.colour_tags, slowdown=source.slowdown, survives_kill=survives_kill)

    def write(self, image: np.ndarray, time: float | None = None) -> None:
        """Add a frame. `time` is its source's, in seconds; the video starts at the first frame's."""
        if image.shape != self._shape or image.dtype != np.uint8:
            raise ValueError(f"{self._path} takes uint8 frames of shape {self._shape}, not {image.dtype} {image.shape}")
        extra_row, extra_column = self._shape[0] % 2, self._shape[1] % 2
        if extra_row or extra_column:
            image = cv2.copyMakeBorder(image, 0, extra_row, 0, extra_column, cv2.BORDER_REPLICATE)
        frame, stream = av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(image), "bgr24"), self._stream
        frame = self._reformatter.reformat(
            frame, stream.width, stream.height, stream.pix_fmt, threads=1, **self._colours
        )
        if self._origin is None:
            self._origin = time
        ticks = self._count * self._step if time is None else (time - (self._origin or 0)) * self._slowdown / self._tick
        self._stamp, self._count = max(self._stamp + 1, round(ticks)), self._count + 1
        frame.pts, frame.time_base = self._stamp, self._tick
        self._encode(frame)

    def close(self) -> None:
        """Finish the file, and raise OSError if that fails."""
        held, self._held = self._held, None
        if held:
            with self._explained(), held:
                self._encode(None)

    def _configure(self, width: int, height: int, pixel_aspect: float, colour_tags: tuple[int, int]) -> None:
        stream, context = self._stream, self._stream.codec_context
        if context.name == "libvpx" and pixel_aspect != 1:  # VP8 cannot state it, so the picture is stretched
            width, pixel_aspect = 2 * max(1, round(width * pixel_aspect / 2)), 1
        stream.width, stream.height, stream.thread_count = width, height, _ENCODER_THREADS
        stream.time_base = context.time_base = self._tick
        context.sample_aspect_ratio = Fraction(pixel_aspect).limit_denominator(1000)
        stream.pix_fmt = "yuvj420p" if context.name == "mjpeg" else "yuv420p"
        self._colours: dict[str, Any] = {}
        if context.name == "libx264":  # untagged, players guess the colours from the size
            context.colorspace = context.color_primaries = context.color_trc = _BT709
            self._colours = {"dst_colorspace": "ITU709", "dst_color_range": "MPEG"}
        # No pixel has been converted, so HLG and PQ footage must keep its tags to look the same.
        if colour_tags[0] in _WIDE_PRIMARIES or colour_tags[1] in _HDR_CURVES:
            context.color_primaries, context.color_trc = colour_tags

    def _encode(self, frame: Any) -> None:
        with self._explained():
            for packet in self._stream.encode(frame):
                packet.duration = max(1, round(self._step))  # or the last frame would last no time
                self._container.mux(packet)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except av.FFmpegError as fault:
            if fault.errno in (errno.ENOSPC, errno.EFBIG, errno.EDQUOT):
                raise OSError(f"{self._path} could not be finished; is the disk full?") from None
            if isinstance(fault, OSError):
                raise OSError(fault.errno, fault.strerror, str(self._path)) from None
            size = f"{self._shape[1]}x{self._shape[0]}"
            raise ValueError(f"cannot write a {size} video to {self._path}: {fault.strerror}; try .avi") from None
