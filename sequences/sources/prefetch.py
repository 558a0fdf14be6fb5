"""Decoding ahead of the tracker, on a thread of its own."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from sketchtrack.sequences.sources.source import Frame, Source

_MOST_FRAMES = 8
_MOST_BYTES = 12 * 2**20  # two frames of 1080p


def frames_in_flight(source: Source) -> int:
    """How many of its frames may wait between two threads."""
    return min(max(_MOST_BYTES // (3 * source.width * source.height), 1), _MOST_FRAMES)


def prefetched(frames: Iterator[Frame], ahead: int) -> Iterator[Frame]:
    """The same frames, of which up to `ahead` are read early. Close it before anything else reads their source."""
    reader = ThreadPoolExecutor(1, "sketchtrack decoder")
    try:
        coming = deque(reader.submit(next, frames, None) for _ in range(ahead))
        while (frame := coming.popleft().result()) is not None:
            coming.append(reader.submit(next, frames, None))
            yield frame
    finally:
        reader.shutdown(cancel_futures=True)
