"""From a container's packets to pictures, and from pictures to arrays. Files and streams share it."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple

import cv2
import numpy as np

from sketchtrack.sequences.sources.libav import VideoReformatter, av
from sketchtrack.sequences.sources.source import check_frame_size, stated_rate

_BAD_READS = 1000  # in a row, before a container counts as ended
_TURNS = {90: cv2.ROTATE_90_COUNTERCLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_CLOCKWISE}
_CLOCK_RESET = 0.5  # seconds backwards, as where recordings were joined end to end
_TEXT_CODECS = ("ansi", "bintext", "xbin", "idf")  # FFmpeg plays any .txt file as an animation


class Picture(NamedTuple):
    frame: Any  # an av.VideoFrame
    after_error: bool  # the decoder refused a packet since the picture before


class Demuxer:
    """An open container and its video stream. Raises av.FFmpegError, or ValueError if it holds no video."""

    def __init__(self, address: str, threads: int = 1, **settings: Any) -> None:
        self.container: Any = av.open(address, metadata_errors="replace", **settings)
        videos = [stream for stream in self.container.streams.video if stream.codec_context]
        moving = [stream for stream in videos if not stream.disposition & av.stream.Disposition.attached_pic]
        if not moving or moving[0].codec_context.name in _TEXT_CODECS:
            self.container.close()
            raise ValueError("it holds no video")
        self.stream = moving[0]
        self.stream.thread_type, self.stream.thread_count = "AUTO", threads
        self.format: str = self.container.format.name.partition(",")[0]
        self.codec: str = self.stream.codec_context.codec.canonical_name
        self.has_timestamps = not self.container.format.flags & av.format.Flags.no_timestamps.value
        self.failed = False  # reading ended on an error, not at the end
        self.refused = False  # the decoder has refused a packet since its last picture
        self._ends: dict[int, int] = {}  # of each stream's latest packet, in that stream's units

    @property
    def fps(self) -> float | None:
        """The stated frame rate. A raw stream's average is only a default, and an AVI's counts its empty frames."""
        rates = [self.stream.average_rate, self.stream.guessed_rate]
        if self.format == "avi" or not self.has_timestamps:
            rates.reverse()
        return next(filter(None, map(stated_rate, rates)), None)

    @property
    def duration(self) -> float | None:
        """The seconds that the header states for the longest stream."""
        if self.format == "avi" and self.stream.frames:  # FFmpeg shortens a cut AVI's duration, but not its count
            return float(self.stream.frames * self.stream.time_base)
        return self.container.duration / av.time_base if self.container.duration else None

    def stated_count(self, fps: float) -> int | None:
        """The frames that the header states or implies."""
        if self.stream.frames and self.format != "avi":
            return self.stream.frames
        own = self.stream.duration and self.format != "avi" and self.stream.duration * self.stream.time_base
        count = round((own or self.duration or 0) * fps)
        return count if 0 < count < 2**31 else None

    def ended_early(self, frame_seconds: float) -> bool:
        """Once the packets have run out, whether no stream came within a few frames of the stated duration."""
        reached = max((end * self.container.streams[index].time_base for index, end in self._ends.items()), default=0)
        return self.has_timestamps and reached < (self.duration or 0) - max(2.5 * frame_seconds, 0.05)

    def packets(self) -> Iterator[Any]:
        """The packets of every stream, reading on past damage."""
        bad_reads = 0
        while bad_reads < _BAD_READS:
            try:
                for packet in self.container.demux():
                    if packet.size:
                        bad_reads = 0
                        if packet.pts is not None:
                            index = packet.stream_index
                            self._ends[index] = max(self._ends.get(index, 0), packet.pts + (packet.duration or 0))
                        yield packet
                return
            except av.InvalidDataError:
                bad_reads += 1
            except av.FFmpegError:
                break
            except IndexError:  # PyAV, at the end of a file in which a stream appeared after the header
                return
        self.failed = True

    def is_video(self, packet: Any) -> bool:
        return packet.stream_index == self.stream.index

    def pictures(self, packets: Iterable[Any]) -> Iterator[Picture]:
        """Decode the video's packets among these, and then what the decoder has held back."""
        self.refused = False
        for packet in chain(filter(self.is_video, packets), [None]):
            try:
                frames = self.stream.codec_context.decode(packet)
            except av.FFmpegError:
                self.refused = True
                continue
            for frame in frames:
                yield Picture(frame, self.refused)
                self.refused = False

    def seconds(self, frame: Any) -> float | None:
        """A picture's timestamp, if it has one. An AVI stores only the times of decoding."""
        stamp = frame.dts if self.format == "avi" else frame.pts
        return None if stamp is None or not self.has_timestamps else float(stamp * self.stream.time_base)

    def close(self) -> None:
        self.container.close()


class FrameTimes:
    """Turns timestamps, in order, into seconds since the first frame that never run backwards."""

    def __init__(self) -> None:
        self._origin: float | None = None
        self._time: float | None = None

    def tick(self, stamp: float | None, fps: float) -> float:
        """Where the stamp is missing or starts again, time runs on at `fps`."""
        due = 0.0 if self._time is None else self._time + 1 / fps
        if stamp is not None and (self._origin is None or stamp - self._origin < due - 1 / fps - _CLOCK_RESET):
            self._origin = stamp - due
        self._time = due if stamp is None or self._origin is None else max(self._time or 0.0, stamp - self._origin)
        return self._time


class ImageMaker:
    """Pictures as upright BGR arrays, or 16-bit grey for deep grey footage, all of the first picture's size."""

    def __init__(self, name: str, first: Any, demuxer: Demuxer) -> None:
        check_frame_size(name, first.width, first.height)
        self._size = first.width, first.height
        self._turn = _TURNS.get(round(first.rotation) % 360)
        # 8 bits would flatten thermal footage to one level.
        is_deep = first.format.name.startswith("gray") and first.format.components[0].bits > 8
        self._format = "gray16le" if is_deep else "bgr24"
        self._reformatter = VideoReformatter()
        aspect = float(demuxer.stream.sample_aspect_ratio or 1)
        is_sideways = self._turn not in (None, cv2.ROTATE_180)
        self.width, self.height = self._size[::-1] if is_sideways else self._size
        self.pixel_aspect = 1 / aspect if is_sideways else aspect

    def image(self, frame: Any) -> np.ndarray:
        converted = self._reformatter.reformat(frame, *self._size, self._format, interpolation="BICUBIC", threads=1)
        image: np.ndarray = np.ascontiguousarray(converted.to_ndarray())
        return image if self._turn is None else cv2.rotate(image, self._turn)
