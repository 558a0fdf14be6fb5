"""Video files as frames, with exact random access."""

import warnings
from array import array
from bisect import bisect_left
from collections.abc import Iterator
from pathlib import Path

import cv2

from sketchtrack.sequences.sources.fingerprints import file_fingerprint
from sketchtrack.sequences.sources.source import (
    DEFAULT_FPS,
    Frame,
    Recording,
    SourceWarning,
    check_frame_size,
    opencv_name,
    stated_rate,
)

_DECODER_THREADS = 2  # each holds several frames, and FFmpeg would start one a core
_READ_THROUGH = 48  # frames that are quicker to decode than to seek past
_DAMAGED_PACKETS = 300  # in a row, before the video counts as ended
_INDEXED = frozenset({".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi"})
_KEYFRAME_SPACING = 300  # other containers may seek to the middle of a group of pictures
_CLOCK_RESET = 0.5  # seconds backwards, as where recordings were joined end to end
_GREY_16 = int.from_bytes(b"Y1\x00\x10", "little")
_TEXT_CODEC = int.from_bytes(b"ansi", "little")  # FFmpeg plays any .txt file as an animation


class VideoFile(Recording):
    """Frame n is the n-th frame that decodes.

    OpenCV seeks by average frame rate, which misses on variable-rate video. So new ground is always decoded in order,
    noting each timestamp, and a later seek is accepted only when it lands on a noted one.
    """

    def __init__(self, path: Path, fps: float | None = None) -> None:
        self.path, self.name = path, str(path)
        with path.open("rb") as file:  # for the system's own words on a missing or forbidden file
            if not file.read(1):
                raise ValueError(f"{path} is empty")
        self._open()
        self.fps = stated_rate(self._capture.get(cv2.CAP_PROP_FPS)) or fps or DEFAULT_FPS
        stated = self._capture.get(cv2.CAP_PROP_FRAME_COUNT)
        self.count = int(stated) if 0 < stated < 2**31 else None
        self._times = array("d")
        self._origin = 0.0
        self._seekable, self._ended = True, False
        first = self.frame(0)
        if first is None:
            self.close()
            raise ValueError(f"{path} holds no frame that can be decoded")
        self.height, self.width = first.image.shape[:2]

    def frame(self, number: int) -> Frame | None:
        known = len(self._times)
        if number < 0 or (self._ended and number >= known):
            return None
        nearest = min(number, known - 1)
        if self._at > number or (self._seekable and nearest - self._at > _READ_THROUGH):
            self._seek(nearest)
        while self._at < number:
            if not self._advance():
                return None
        decoded, image = self._capture.retrieve()
        return Frame(number, self._times[number], image) if decoded else None

    def within_reach(self, number: int) -> int:
        return min(number, len(self._times) + _READ_THROUGH)

    def frames(self, start: int = 0) -> Iterator[Frame]:
        number = start
        while (frame := self.frame(number)) is not None:
            yield frame
            number += 1

    def length(self) -> int:
        self.frame(2**31)
        return self.count or 0

    def fingerprint(self, extent: int | None = None) -> str:
        return file_fingerprint(self.path, extent)

    def close(self) -> None:
        self._capture.release()

    def _open(self) -> None:
        capture = cv2.VideoCapture(opencv_name(self.path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, _DECODER_THREADS])
        if not capture.isOpened() or capture.get(cv2.CAP_PROP_FOURCC) == _TEXT_CODEC:
            raise ValueError(f"{self.path} cannot be decoded as a video; it is damaged, unfinished or not a video")
        check_frame_size(self.path, capture.get(cv2.CAP_PROP_FRAME_WIDTH), capture.get(cv2.CAP_PROP_FRAME_HEIGHT))
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        if capture.get(cv2.CAP_PROP_CODEC_PIXEL_FORMAT) == _GREY_16:
            capture.set(cv2.CAP_PROP_CONVERT_RGB, 0)  # 8 bits would flatten thermal footage to one level
        self._capture = capture
        self._at = -1  # the frame that retrieve() would give

    def _stamp(self) -> float:
        return self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000 - self._origin

    def _advance(self) -> bool:
        is_new = self._at + 1 == len(self._times)
        failures = next((tries for tries in range(_DAMAGED_PACKETS) if self._capture.grab()), None)
        if failures is None:
            if is_new:
                self._note_end()
            self._at = len(self._times) + 1  # nothing is held, so the next request must seek
            return False
        self._at += 1
        if is_new:
            self._note_frame(after_damage=failures > 0)
        return True

    def _note_frame(self, after_damage: bool) -> None:
        self._times.append(self._new_time())
        if self.count is not None and self._at >= self.count:
            self.count = None
        if after_damage:
            self._seekable = False  # what the decoder makes of the damage depends on where it started
            self._warn(f"is damaged before frame {self._at} ({self._times[-1]:.2f} s); that part is left out")

    def _new_time(self) -> float:
        """The held frame's timestamp, mended so that time never runs backwards."""
        if not self._times:
            self._origin = self._stamp()
            return 0.0
        previous, stamp = self._times[-1], self._stamp()
        if stamp == -self._origin:  # none is stored: a raw stream, or the last frames of an AVI
            return previous + 1 / self.fps
        if stamp < previous:
            self._seekable = False
            if stamp < previous - _CLOCK_RESET:
                self._origin -= previous + 1 / self.fps - stamp
        return max(previous, self._stamp())

    def _note_end(self) -> None:
        decoded, stated = len(self._times), self.count
        self._ended, self.count = True, decoded
        if not stated or not 0 < decoded < stated:
            return
        # Some containers estimate their count from their duration, and a trimmed file stores frames that it hides.
        end = self._times[-1]
        if end * (1 + 3 / decoded) * self.fps < stated and count_packets(self.path) < stated:
            self._warn(f"ends after frame {decoded - 1} ({end:.2f} s) of a stated {stated}, so it may be cut short")

    def _seek(self, number: int) -> None:
        """Go to a known frame shortly before `number`, which has been seen, or else back to the start."""
        lead = 0 if self.path.suffix.lower() in _INDEXED else _KEYFRAME_SPACING
        back = lead + 2
        while self._seekable and back <= number:
            self._capture.set(cv2.CAP_PROP_POS_MSEC, (self._times[number - back] + self._origin) * 1000)
            if self._capture.grab():
                stamp = self._stamp()
                landed = bisect_left(self._times, stamp)
                if 0 < landed < number - lead and self._times[landed] == stamp < self._times[landed + 1]:
                    self._at = landed
                    return
            back *= 4
        self.close()
        self._open()

    def _warn(self, what: str) -> None:
        warnings.warn(f"{self.path} {what}", SourceWarning, stacklevel=1)


def count_packets(path: Path) -> int:
    """The frames that a file stores, counted without decoding them."""
    capture = cv2.VideoCapture(opencv_name(path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_FORMAT, -1])
    count = sum(1 for _ in iter(capture.grab, False))
    capture.release()
    return count
