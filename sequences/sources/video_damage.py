"""Signs of damage in a video file that its decoder does not give.

A demuxer steps over what it cannot parse without a word, and a jump in time may be only a varying frame rate. So a
jump counts as damage where bytes were stepped over too.
"""

import mmap
import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

from sketchtrack.sequences.sources.decoding import Demuxer

JUMP = 1.5  # times the usual step in time, from which frames may be missing
PACKED_FORMATS = ("matroska", "flv", "avi")  # whose packets follow each other closely

_RECENT_PACKETS = 64  # more than a decoder holds back, with the sound between
_HEADER_BYTES = 256  # the most that lies between two such packets
_BLANK = bytes(2048)  # what a failed disk or download leaves
_MOST_SEARCHED = 2**26
_JOIN_PACKETS = 3  # between a break in a transport stream's counters and the restart of its clock, at a join
_TS_PACKET_SIZES, _TS_SYNC = (188, 204), 0x47
_PS_HEAD = re.compile(rb"\0\0\x01[\xbb-\xff](..)", re.DOTALL)  # of a program stream's packet, with its length
_PS_END, _PS_TAIL_BYTES = b"\0\0\x01\xb9", 2**17
_GIF_IMAGE, _GIF_EXTENSION, _GIF_END = b",!;"


class DamageWatch:
    """Looks at packets on their way to the decoder."""

    def __init__(self, path: Path, demuxer: Demuxer) -> None:
        self._path, self._demuxer = path, demuxer
        self._places: deque[tuple[int, int]] = deque(maxlen=_RECENT_PACKETS)
        self._broken_at: int | None = None  # the count of packets when one was marked corrupt
        self.count = 0  # of video packets
        self.first_skip: int | None = None  # the count when bytes were first stepped over
        self.keyframe_places: dict[int, int | None] = {}  # in the file, by timestamp

    def watch(self, packets: Iterable[Any]) -> Iterator[Any]:
        last_stamp = None
        for packet in packets:
            if packet.pos is not None:
                self._note_place(packet)
            if self._demuxer.is_video(packet):
                self.count += 1
                if None not in (last_stamp, packet.dts) and packet.dts < last_stamp:
                    self._broken_at = None
                elif packet.is_corrupt and self._broken_at is None:
                    self._broken_at = self.count
                last_stamp = packet.dts
                if packet.is_keyframe and packet.pts is not None:
                    self.keyframe_places[packet.pts] = packet.pos
            yield packet

    def take_broken_packet(self, at_end: bool = False) -> bool:
        """Whether the demuxer has marked a packet as corrupt, other than at a join, since this was last true."""
        if self._broken_at is None or not (at_end or self.count >= self._broken_at + _JOIN_PACKETS):
            return False
        self._broken_at = None
        return True

    def take_skipped_bytes(self) -> bool:
        """Whether bytes were stepped over among the packets lately read, since this was last asked."""
        places = list(self._places)
        self._places = deque(places[-1:], _RECENT_PACKETS)
        if self._demuxer.format in PACKED_FORMATS:
            return any(start - end > _HEADER_BYTES for (_, end), (start, _) in pairwise(places))
        if not places or self._demuxer.format in ("mov", "gif"):  # these step over nothing
            return False
        with self._path.open("rb") as file:
            start = file.seek(min(places)[0])
            return _BLANK in file.read(min(max(places)[0] - start, _MOST_SEARCHED))

    def _note_place(self, packet: Any) -> None:
        start, end = self._places[-1] if self._places else (-1, packet.pos)
        if packet.pos == start:  # laced sound gives several packets one place
            self._places[-1] = start, end + packet.size
            return
        self._places.append((packet.pos, packet.pos + packet.size))
        if self.first_skip is None and self._demuxer.format in PACKED_FORMATS and packet.pos - end > _HEADER_BYTES:
            self.first_skip = self.count


def ends_badly(path: Path, kind: str) -> bool:
    """For the formats that state no length: whether the file stops in the middle of something."""
    if kind == "mpegts":
        tail = _tail(path, max(_TS_PACKET_SIZES))
        return not any(len(tail) >= size and tail[-size] == _TS_SYNC for size in _TS_PACKET_SIZES)
    if kind == "mpeg":
        tail = _tail(path, _PS_TAIL_BYTES)
        filled = len(tail.rstrip(b"\0").removesuffix(_PS_END))
        return not any(filled <= head.end() + int.from_bytes(head[1]) <= len(tail) for head in _PS_HEAD.finditer(tail))
    if kind == "gif":
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            return not _reaches_gif_trailer(content)
    return False


def _tail(path: Path, size: int) -> bytes:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - size))
        return file.read()


def _reaches_gif_trailer(content: mmap.mmap) -> bool:
    """Step over a GIF's blocks, as its specification lays them out."""

    def palette_bytes(flags: int) -> int:
        return 3 * 2 ** (1 + (flags & 7)) if flags & 128 else 0

    try:
        at = 13 + palette_bytes(content[10])
        while content[at] in (_GIF_IMAGE, _GIF_EXTENSION):
            at += 2 if content[at] == _GIF_EXTENSION else 11 + palette_bytes(content[at + 9])
            while content[at]:
                at += content[at] + 1
            at += 1
        return content[at] == _GIF_END
    except IndexError:
        return False
