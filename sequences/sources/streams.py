"""One connection to a network stream, or to a finished video on a web server."""

from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np

from sketchtrack.sequences.sources.decoding import Demuxer, FrameTimes, ImageMaker
from sketchtrack.sequences.sources.libav import av
from sketchtrack.sequences.sources.source import DEFAULT_FPS

_PROBE_SECONDS = 5  # FFmpeg may read this much of a healthy stream before it reports it open
_OPTIONS = {
    "rtsp_flags": "prefer_tcp",  # UDP loses parts of pictures
    "reconnect": "1",  # carry on with a file from the byte reached, where its server allows
    "reconnect_delay_max": "0",
}
_ENDLESS_BYTES = 2**31 - 1  # a length that live servers state for want of one
_LAST_PACKETS = 2  # that a dropped connection may leave incomplete
_JPEG_SCAN, _JPEG_END = b"\xff\xda", b"\xff\xd9"


class StreamConnection:
    """Raises ConnectionError if the URL gives no video. No message quotes the URL, which may hold a password."""

    def __init__(self, url: str, timeout: float) -> None:
        try:
            # One decoder thread, since each further one holds a frame back.
            self._demuxer = Demuxer(url, 1, container_options=_OPTIONS, timeout=(timeout + _PROBE_SECONDS, timeout))
        except (av.FFmpegError, ValueError):
            raise ConnectionError("no video") from None
        demuxer = self._demuxer
        has_length = demuxer.duration or 0 < (demuxer.container.size or 0) < _ENDLESS_BYTES
        self.is_finished = bool(url.lower().startswith("http") and demuxer.format != "mpjpeg" and has_length)
        self.fps = demuxer.fps
        self.count = demuxer.stated_count(self.fps or DEFAULT_FPS) if self.is_finished else None
        self.pixel_aspect = 1.0
        self._skipped = 0

    def images(self) -> Iterator[tuple[np.ndarray | None, float | None]]:
        """Each image, or None for one that is bad, with its time if the video is a finished one.

        Raises ConnectionError where the source breaks off, as against ending.
        """
        maker, clock = None, FrameTimes()
        for frame, after_error in self._demuxer.pictures(self._whole_file() if self.is_finished else self._live()):
            if not self.is_finished:
                # A stream that is joined between keyframes starts with errors, which are no news.
                skipped, self._skipped = self._skipped + frame.is_corrupt + (after_error and maker is not None), 0
                yield from [(None, None)] * skipped
                if frame.is_corrupt:
                    continue
            maker = maker or ImageMaker("the stream", frame, self._demuxer)
            self.pixel_aspect = maker.pixel_aspect
            time = clock.tick(self._demuxer.seconds(frame), self.fps or DEFAULT_FPS) if self.is_finished else None
            yield maker.image(frame), time

    def close(self) -> None:
        self._demuxer.close()

    def _live(self) -> Iterator[Any]:
        for packet in filter(self._demuxer.is_video, self._demuxer.packets()):
            if self._demuxer.codec == "mjpeg" and not _is_whole_jpeg(bytes(packet)):
                self._skipped += 1
            else:
                yield packet
        raise ConnectionError("it stopped")  # what the decoder still holds is stale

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


def _is_whole_jpeg(content: bytes) -> bool:
    """A decoder makes half a picture of half a JPEG, with no error."""
    return content.rfind(_JPEG_END) > content.rfind(_JPEG_SCAN) >= 0
