"""Where a video's frames are, read from its packets without decoding them."""

from array import array
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sketchtrack.npz import read_npz, write_npz
from sketchtrack.sequences.cache import cache_path
from sketchtrack.sequences.outputs import replacing
from sketchtrack.sequences.sources.decoding import Demuxer
from sketchtrack.sequences.sources.video_damage import JUMP, PACKED_FORMATS, DamageWatch, ends_badly

# Each packet of these is one frame. Others may hide a frame (VP8) or store an empty one (MPEG-4 part 2 in AVI).
_CODECS = frozenset({"h264", "hevc", "av1", "vp9", "mpeg4", "mpeg2video", "mjpeg", "prores", "ffv1", "rawvideo"})
_BLANK_BYTES = 16
_WORTH_STORING = 3000  # frames


class PacketIndex(NamedTuple):
    stamps: "array[int]"  # each frame's, in the order of showing
    keyframes: list[tuple[int, int | None]]  # the stamp and the place in the file of each


def stored_index(path: Path, open_file: Callable[[], Demuxer], fps: float) -> PacketIndex | None:
    """`index_packets`, which for a long video is kept in the cache until the file changes."""
    status = path.stat()
    key = f"{path.resolve()} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
    kept = cache_path("video-index", key, ".npz")
    with suppress(OSError, ValueError, KeyError):
        arrays = read_npz(kept)
        keyframes = [(stamp, None if place < 0 else place) for stamp, place in arrays["keyframes"].tolist()]
        return PacketIndex(array("q", arrays["stamps"].astype(np.int64).tobytes()), keyframes)
    with closing(open_file()) as demuxer:
        index = index_packets(path, demuxer, fps)
    if index and len(index.stamps) >= _WORTH_STORING:
        places = [(stamp, -1 if place is None else place) for stamp, place in index.keyframes]
        with suppress(OSError, ValueError), replacing(kept) as draft:  # a cache that cannot be written is only slower
            write_npz(draft, {"stamps": np.array(index.stamps), "keyframes": np.array(places)})
    return index


def index_packets(path: Path, demuxer: Demuxer, fps: float) -> PacketIndex | None:
    """Read through a freshly opened file. None at any sign that its packets and its frames may differ in number."""
    if demuxer.codec not in _CODECS or not demuxer.has_timestamps or ends_badly(path, demuxer.format):
        return None
    if demuxer.format == "avi" and not demuxer.stream.codec_context.codec.intra_only:
        return None
    watch, stamps, keyframes = DamageWatch(path, demuxer), array("q"), []
    # In MP4 and Matroska these two codecs' packets are units that each begin with their length.
    settings = demuxer.stream.codec_context.extradata or b""
    is_prefixed = demuxer.codec in ("h264", "hevc") and settings.startswith(b"\1")
    packets = watch.watch(demuxer.packets()) if demuxer.format in PACKED_FORMATS else demuxer.packets()
    for packet in filter(demuxer.is_video, packets):
        if (stamp := packet.pts) is None or packet.is_corrupt or not _looks_whole(packet, demuxer.codec, is_prefixed):
            return None
        if packet.is_keyframe:
            keyframes.append((stamp, packet.pos))
        elif not keyframes:
            return None
        if not packet.is_discard:
            stamps.append(stamp)
    ordered = array("q", sorted(set(stamps)))
    restarts = [stamp for stamp, _ in keyframes]
    if not stamps or len(ordered) < len(stamps) or restarts != sorted(restarts) or watch.first_skip is not None:
        return None
    steps = np.diff(ordered)
    if demuxer.format.startswith("mpeg") and len(steps) and steps.max() > JUMP * np.median(steps):
        return None  # in a transport or program stream, a jump may be all that shows of a hole
    return None if demuxer.failed or demuxer.ended_early(1 / fps) else PacketIndex(ordered, keyframes)


def _looks_whole(packet: Any, codec: str, is_prefixed: bool) -> bool:
    content = memoryview(packet)
    if not is_prefixed:
        return codec == "rawvideo" or any(content[:_BLANK_BYTES])
    at = 0
    while at < len(content) and (length := int.from_bytes(content[at : at + 4])):
        at += 4 + length
    return at == len(content)
