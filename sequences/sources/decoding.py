"""From a container's packets to pictures, and from pictures to arrays. Files and streams share it."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any, NamedTuple

import cv2
import numpy as np

from sketchtrack.sequences.sources.libav import av
from sketchtrack.sequences.sources.source import UNSPECIFIED, check_frame_size, stated_rate

_BAD_READS = 1000  # in a row, before a container counts as ended
_CLOCK_RESET = 0.5  # seconds backwards, as where recordings were joined end to end
_CAPTURE_TAG = re.compile(r"(?i)capture[._ -]?(fps|frame_?rate)$")  # as com.android.capture.fps
_RATELESS_FORMATS = ("mjpeg", "mpjpeg", "image2", "image2pipe", "rawvideo")  # FFmpeg makes up 25 fps for them
_FIRST_PACKETS = 120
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
        self.stream = max(moving, key=lambda stream: bool(stream.disposition & av.stream.Disposition.default))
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
    def states_rate(self) -> bool:
        """Whether `fps` is the file's own, and not FFmpeg's default."""
        if self.format in _RATELESS_FORMATS or self.format.endswith("_pipe"):
            return False
        return self.has_timestamps or bool(self.stream.codec_context.framerate)

    @property
    def capture_fps(self) -> float | None:
        """The rate at which slow motion or a time-lapse was filmed, where a tag states it."""
        for key, value in (self.stream.metadata | self.container.metadata).items():
            if _CAPTURE_TAG.search(key):
                with suppress(ValueError):
                    return stated_rate(float(value))
        return None

    def first_steps(self) -> np.ndarray:
        """The seconds between the first frames. It uses up their packets."""
        packets = islice(filter(self.is_video, self.packets()), _FIRST_PACKETS * self.has_timestamps)
        stamps = (packet.dts if self.format == "avi" else packet.pts for packet in packets)
        return np.diff(sorted(stamp for stamp in stamps if stamp is not None)) * float(self.stream.time_base)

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

    def after_rising(self, stamps: np.ndarray) -> np.ndarray:
        """What `tick` would give for stamps that only rise from the last one."""
        return np.maximum(stamps - (self._origin or 0.0), self._time or 0.0)


class ImageMaker:
    """Pictures as BGR arrays, or 16-bit grey for deep grey footage, turned and mirrored as they are meant to be shown.

    All have the first picture's size.
    """

    def __init__(self, name: str, first: Any, demuxer: Demuxer) -> None:
        check_frame_size(name, first.width, first.height)
        self._size = first.width, first.height
        self._is_sideways, self._flip = _orientation(first)
        # 8 bits would flatten thermal footage to one level.
        is_deep = first.format.name.startswith("gray") and first.format.components[0].bits > 8
        self._format = "gray16le" if is_deep else "bgr24"
        self._graph: Any = None
        self._graph_takes: tuple[object, ...] = ()
        aspect = float(demuxer.stream.sample_aspect_ratio or 1)
        self.width, self.height = self._size[::-1] if self._is_sideways else self._size
        self.pixel_aspect = 1 / aspect if self._is_sideways else aspect
        self.colour_tags = int(first.color_primaries), int(first.color_trc)

    def image(self, frame: Any) -> np.ndarray:
        kind = frame.width, frame.height, frame.format.name, frame.colorspace, frame.color_range
        if kind != self._graph_takes:
            self._graph, self._graph_takes = self._converter(frame), kind
        frame.color_primaries = frame.color_trc = UNSPECIFIED  # the scaler refuses some, and needs none
        self._graph.push(frame)
        image: np.ndarray = np.ascontiguousarray(self._graph.pull().to_ndarray())
        image = cv2.transpose(image) if self._is_sideways else image
        return image if self._flip is None else cv2.flip(image, self._flip)

    def _converter(self, frame: Any) -> Any:
        """A filter graph, since it reuses the memory of freed images. New pages cost thrice the conversion itself."""
        graph = av.filter.Graph()
        graph.threads = 1
        layout = f"video_size={frame.width}x{frame.height}:pix_fmt={frame.format.name}:time_base=1/1"
        scale = "{}:{}:flags=bicubic:threads=1".format(*self._size)
        filters = ("buffer", layout), ("scale", scale), ("format", self._format), ("buffersink", None)
        graph.link_nodes(*(graph.add(*each) for each in filters)).configure()
        return graph


def _orientation(frame: Any) -> tuple[bool, int | None]:
    """Whether to transpose, and then `cv2.flip`'s code. The display matrix takes (x, y) to (ax + cy, bx + dy)."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return False, None
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    is_sideways = abs(b) > abs(a)
    across, down = (c, b) if is_sideways else (a, d)
    return is_sideways, {(True, False): 1, (False, True): 0, (True, True): -1}.get((across < 0, down < 0))
