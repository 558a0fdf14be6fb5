"""What all sources of frames have in common."""

import math
import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from types import MappingProxyType, TracebackType
from typing import Any, NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import ArrayLike

from sketchtrack.limits import MAX_FRAME_SIDE
from sketchtrack.sequences.sources.fingerprints import extent_of
from sketchtrack.sequences.tracks.repeats import ChangeMeter
from sketchtrack.sequences.tracks.rows import UNMEASURED

DEFAULT_FPS = 30.0
UNSPECIFIED = 2  # FFmpeg's number for colours that are not tagged


class Frame(NamedTuple):
    number: int  # the source's own index, from 0
    time: float  # seconds since the source's first frame
    image: np.ndarray


class SourceWarning(UserWarning):
    """A damaged or interrupted source, from which reading goes on as far as it can."""


class TooLarge(ValueError):
    """Past a stated limit. Unlike damage, it is never skipped."""


class Source(ABC):
    """Frames in order. Use it in a `with` block, from one thread at a time."""

    name: str  # safe to print and store
    width: int
    height: int
    fps: float  # of capture
    time_origin = "stated"  # by the source, or "given" by the user, or "assumed" for want of either
    missing_before: Mapping[int, int] = MappingProxyType({})  # by frame, the images that a folder lacks there
    count: int | None  # None if unknown; a video file's header may be wrong, and is corrected on reaching the end
    pixel_aspect = 1.0  # a pixel's width over its height, as it is meant to be shown
    colour_tags = UNSPECIFIED, UNSPECIFIED  # FFmpeg's numbers for the primaries and the transfer curve
    slowdown = 1.0  # the seconds that a player takes over one that was captured
    channel: int | None = None  # the one that was chosen of a microscope's stack

    @abstractmethod
    def frames(self, start: int = 0) -> Iterator[Frame]:
        """The frames from number `start` on. Numbers may have gaps."""

    def fingerprint(self, extent: int | None = None) -> str | None:
        """What tells this content from any other (see `fingerprints`), or None if it is not stored in files."""
        return None

    def has_fingerprint(self, stored: str) -> bool:
        """Whether this is the content that had that fingerprint, or has only grown from it."""
        return (self.fingerprint(extent_of(stored)) or "").startswith(stored)

    def _choose_rate(self, given: float | None, stated: float | None) -> None:
        self.fps = given or stated or DEFAULT_FPS
        self.time_origin = "given" if given else "stated" if stated else "assumed"

    def close(self) -> None:  # noqa: B027 (most recordings hold nothing open)
        """Release the file or device."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, fault: BaseException | None, trace: TracebackType | None) -> None:
        self.close()


class Recording(Source):
    """A source that can be read in any order."""

    @abstractmethod
    def frame(self, number: int) -> Frame | None:
        """Exactly the frame that reading in order gives, or None if it is damaged or past the end."""

    def within_reach(self, number: int) -> int:
        """The frame nearest to `number` that takes only a moment to read."""
        return number

    def quick_to_reach(self, number: int) -> int:
        """The nearest frame up to `number` that is read without decoding others first."""
        return number

    def frames(self, start: int = 0) -> Iterator[Frame]:
        return (frame for frame in map(self.frame, range(start, self.count or 0)) if frame is not None)

    def length(self) -> int:
        """The number of frames. Unlike `count` it is no header's claim, so a video may take a moment over it."""
        return self.count or 0


class FrameImages(Sequence[np.ndarray]):
    """A recording as `annotate` takes it: a length, and an image for every index, up to `stop` if given.

    A frame that is damaged is stood in for by the nearest sound one before it, or else by the first.
    """

    def __init__(self, recording: Recording, stop: int | None = None) -> None:
        self._recording = recording
        self._length = stop if stop and recording.frame(stop - 1) else min(recording.length(), stop or sys.maxsize)
        self._times = np.full(self._length, math.nan)
        self._changes, self._meter, self._last_read = np.full(self._length, UNMEASURED), ChangeMeter(), -2

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, index: Any) -> Any:
        numbers = range(self._length)[index]
        if isinstance(numbers, range):
            return [self[number] for number in numbers]
        earlier = filter(None, map(self._recording.frame, range(numbers, -1, -1)))
        frame = next(earlier, None) or next(self._recording.frames())
        check_same_size(self._recording, frame)
        if frame.number == numbers:
            self._times[numbers] = frame.time
            change = self._meter.measure(frame.image)
            if abs(numbers - self._last_read) == 1:
                self._changes[max(numbers, self._last_read)] = change
            self._last_read = numbers
        return frame.image

    def quick_to_reach(self, number: int) -> int:
        """The nearest frame up to `number` that is read without decoding others first."""
        return self._recording.quick_to_reach(number)

    def change(self, number: int) -> float:
        """How much a frame differs from the one before, if they were ever read one after the other; or else -1."""
        return float(self._changes[number])

    def time(self, number: int) -> float:
        """A frame's time, or NaN if it is damaged."""
        if math.isnan(self._times[number]):
            self[number]
        return float(self._times[number])


def usual_rate(average: float, steps: ArrayLike) -> float:
    """Frames a second where none is dropped: `average`, unless the usual one of these steps in time says otherwise."""
    steps = np.asarray(steps, float)
    steps = steps[steps > 0]
    if not len(steps):
        return average
    usual = steps[steps < 1.5 * np.median(steps)].mean()  # a mean, since timestamps are rounded
    return average if abs(usual * average - 1) < 0.02 else float(1 / usual)


def stated_rate(fps: float | None) -> float | None:
    """A frame rate, or None for the 0, -1, NaN and clock rates that stand for none."""
    return float(fps) if fps is not None and math.isfinite(fps) and 0 < fps < 90_000 else None


def check_frame_size(name: object, width: float, height: float) -> None:
    if max(width, height) > MAX_FRAME_SIDE:
        raise TooLarge(f"{name} is {width:.0f}x{height:.0f}, past the limit of {MAX_FRAME_SIDE} pixels a side")


def check_same_size(source: Source, frame: Frame) -> None:
    height, width = frame.image.shape[:2]
    if (width, height) != (source.width, source.height):
        change = f"the frame size changed from {source.width}x{source.height} to {width}x{height}"
        raise ValueError(f"stopped at frame {frame.number}: {change}")


def silence_opencv() -> None:
    """Stop OpenCV's own logs, here and in child processes. PyAV's are off unless a program asks for them."""
    os.environ["OPENCV_LOG_LEVEL"] = "SILENT"
    getattr(cv2.utils, "logging", cv2).setLogLevel(0)
