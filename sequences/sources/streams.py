"""One connection to a network stream, or to a finished video on a web server."""

import time
import zlib
from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np

from sketchtrack.sequences.sources.decoding import Demuxer, FrameTimes, ImageMaker
from sketchtrack.sequences.sources.libav import av
from sketchtrack.sequences.sources.source import DEFAULT_FPS, UNSPECIFIED

_PROBE_SECONDS = 5  # FFmpeg may read this much of a healthy stream before it reports it open
_OPTIONS = {
    "rtsp_flags": "prefer_tcp",  # UDP loses parts of pictures
    "reconnect": "1",  # carry on with a file from the byte reached, where its server allows
    "reconnect_delay_max": "0",
    "m3u8_hold_counters": "6",  # reloads of a playlist, two a segment, that may bring nothing new
}
_SEGMENT_SECONDS = 20  # that a read of a live playlist may wait, besides the timeout
_REMEMBERED_PACKETS = 20_000
_ENDLESS_BYTES = 2**31 - 1  # a length that live servers state for want of one
_LAST_PACKETS = 2  # that a dropped connection may leave incomplete
_JPEG_SCAN, _JPEG_END = b"\xff\xda", b"\xff\xd9"


class PacketHistory:
    """The packets that a live playlist has given. It lists its last segments again to a reader that comes back."""

    def __init__(self) -> None:
        self._seen: dict[tuple[int, int], None] = {}
        self.last_stamp: int | None = None  # of decoding

    def is_new(self, packet: Any) -> bool:
        key = packet.pts, zlib.crc32(packet)
        if key in self._seen:
            return False
        self._seen[key], self.last_stamp = None, packet.dts
        if len(self._seen) > _REMEMBERED_PACKETS:
            del self._seen[next(iter(self._seen))]
        return True


class StreamConnection:
    """Raises ConnectionError if the URL gives no video. No message quotes the URL, which may hold a password.

    Attributes:
        is_finished: Whether it is a whole video, which ends.
        is_segmented: Whether it is a playlist, which gives seconds of frames at once.
    """

    def __init__(self, url: str, timeout: float, history: PacketHistory) -> None:
        self._timeout, self._history = timeout, history
        self._demuxer = demuxer = _open(url, timeout)
        self.is_segmented = demuxer.format in ("hls", "dash")
        # A playlist has a size in bytes while it is live, and a duration only once it has ended.
        has_length = demuxer.duration or (not self.is_segmented and 0 < (demuxer.container.size or 0) < _ENDLESS_BYTES)
        self.is_finished = bool(url.lower().startswith("http") and demuxer.format != "mpjpeg" and has_length)
        if self.is_segmented and not self.is_finished:
            demuxer.close()
            self._demuxer = demuxer = _open(url, timeout + _SEGMENT_SECONDS)
            self.is_finished = bool(demuxer.duration)
        self._was_live = history.last_stamp is not None
        self.fps = demuxer.fps if demuxer.states_rate else None
        self.count = demuxer.stated_count(self.fps or DEFAULT_FPS) if self.is_finished else None
        self.pixel_aspect, self.colour_tags = 1.0, (UNSPECIFIED, UNSPECIFIED)
        self._skipped = 0
        self._deadline = time.monotonic() + timeout + _PROBE_SECONDS * (demuxer.codec != "mjpeg")  # for a keyframe

    @property
    def capture_fps(self) -> float | None:
        return self._demuxer.capture_fps

    def images(self) -> Iterator[tuple[np.ndarray | None, float | None]]:
        """Each image, or None for one that is bad, with its timestamp if it has one. A finished video's start at 0.

        Raises ConnectionError where the source breaks off, as against ending.
        """
        demuxer, maker, clock = self._demuxer, None, FrameTimes()
        is_file = self.is_finished and not self._was_live
        packets = self._whole_file() if is_file else self._new_segments() if self.is_segmented else self._live()
        for frame, after_error in demuxer.pictures(packets):
            if not is_file:
                # A stream that is joined between keyframes starts with errors, which are no news.
                skipped, self._skipped = self._skipped + frame.is_corrupt + (after_error and maker is not None), 0
                yield from [(None, None)] * skipped
                if frame.is_corrupt:
                    continue
            maker = maker or ImageMaker("the stream", frame, demuxer)
            self.pixel_aspect, self.colour_tags = maker.pixel_aspect, maker.colour_tags
            stamp = demuxer.seconds(frame) if demuxer.states_rate else None
            yield maker.image(frame), clock.tick(stamp, self.fps or DEFAULT_FPS) if is_file else stamp
            self._deadline = time.monotonic() + self._timeout + _PROBE_SECONDS * (demuxer.codec != "mjpeg")
        if not self.is_finished or demuxer.failed:
            raise ConnectionError("it stopped")

    def close(self) -> None:
        self._demuxer.close()

    def _live(self) -> Iterator[Any]:
        for packet in self._demuxer.packets():
            if time.monotonic() > self._deadline:
                break  # it sends, but never a whole picture
            if not self._demuxer.is_video(packet):
                continue
            if self._demuxer.codec == "mjpeg" and not _is_whole_jpeg(bytes(packet)):
                self._skipped += 1
            else:
                yield packet
        raise ConnectionError("it stopped")  # what the decoder still holds is stale

    def _new_segments(self) -> Iterator[Any]:
        """A playlist that has ended is read from its top, which may lie before the place where it was joined."""
        last = self._history.last_stamp if self.is_finished else None
        for packet in filter(self._demuxer.is_video, self._demuxer.packets()):
            if (last is None or packet.dts is None or packet.dts > last) and self._history.is_new(packet):
                yield packet
                if time.monotonic() > self._deadline + _SEGMENT_SECONDS:
                    return

    def _whole_file(self) -> Iterator[Any]:
        """The packets, but for the last ones if the file breaks off: so the frames given are a whole file's first."""
        held: deque[Any] = deque()
        longest_step, last_stamp = 1 / (self.fps or DEFAULT_FPS), None
        for packet in filter(self._demuxer.is_video, self._demuxer.packets()):
            held.append(packet)
            if None not in (packet.dts, last_stamp):
                longest_step = max(longest_step, float((packet.dts - last_stamp) * packet.time_base))
            last_stamp = packet.dts
            if len(held) > _LAST_PACKETS:
                yield held.popleft()
        if self._demuxer.failed or self._demuxer.ended_early(longest_step) or any(last.is_corrupt for last in held):
            raise ConnectionError("it broke off")
        yield from held


def _open(url: str, timeout: float) -> Demuxer:
    try:
        # One decoder thread, since each further one holds a frame back.
        return Demuxer(url, 1, container_options=_OPTIONS, timeout=(timeout + _PROBE_SECONDS, timeout))
    except (av.FFmpegError, ValueError):
        raise ConnectionError("no video") from None


def _is_whole_jpeg(content: bytes) -> bool:
    """A decoder makes half a picture of half a JPEG, with no error."""
    return content.rfind(_JPEG_END) > content.rfind(_JPEG_SCAN) >= 0
