"""Video files as frames, with exact random access."""

import math
import warnings
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import chain, dropwhile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sketchtrack.sequences.sources.decoding import Demuxer, FrameTimes, ImageMaker, Picture
from sketchtrack.sequences.sources.fingerprints import file_fingerprint
from sketchtrack.sequences.sources.libav import av
from sketchtrack.sequences.sources.source import (
    DEFAULT_FPS,
    Frame,
    Recording,
    SourceWarning,
    check_frame_size,
    usual_rate,
)
from sketchtrack.sequences.sources.video_damage import JUMP, DamageWatch, ends_badly
from sketchtrack.sequences.sources.video_index import stored_index

DECODER_THREADS = 2  # each holds several frames, and FFmpeg would start one a core
_READ_THROUGH = 48  # frames that are quicker to decode than to index or seek past
_ONE_WARNING = 30  # frames within which more damage is the same place
_NOWHERE = 2**63  # past any frame, so that the next request seeks
_SAME_RATE = 0.1  # a phone's tag says 30 of a recording that managed 28
_NO_STAMP = -(2**63)


class _RestartPoint(NamedTuple):
    """A keyframe, from which decoding can begin."""

    number: int
    stamp: int
    place: int | None  # in the file


class VideoFile(Recording):
    """Frame n is the n-th frame that decodes.

    Each frame's timestamp is noted as it is first decoded, or taken from an index of the packets where a jump is asked
    for and the file looks sound. After a seek every picture must bear the timestamp that is expected of it. If one does
    not, the index and then seeking are given up, so that a frame's number never depends on the way to it.

    Args:
        path: The file.
        fps: The true rate of capture, as the user gives it. Timestamps are scaled to it, so they keep their gaps.
        stated: That rate as a sequence folder states it. Failing both, the file's own tag for it counts.
    """

    def __init__(self, path: Path, fps: float | None = None, stated: float | None = None) -> None:
        self.path, self.name = path, str(path)
        with path.open("rb") as file:  # for the system's own words on a missing or forbidden file
            if not file.read(1):
                raise ValueError(f"{path} is empty")
        self._threads = DECODER_THREADS
        self._demuxer = self._open()
        self._playback_fps = self._demuxer.fps or DEFAULT_FPS
        self._time_scale = self._time_scale_for(fps, stated)
        self.slowdown = 1 / self._time_scale
        self.count = self._demuxer.stated_count(self._playback_fps)
        self._may_index = self._may_seek = True
        self._warned_at: set[int] = set()
        self._picture: Any = None
        self._pictures: Iterator[Picture]
        self._forget()
        self._decode_from(None, self._demuxer.packets())
        try:
            if not self._advance():
                raise ValueError(f"{path} holds no frame that can be decoded")
            self._maker = ImageMaker(self.name, self._picture, self._demuxer)
        except ValueError:
            self.close()
            raise
        self.width, self.height, self.pixel_aspect = self._maker.width, self._maker.height, self._maker.pixel_aspect
        self.colour_tags = self._maker.colour_tags

    def frame(self, number: int) -> Frame | None:
        if not 0 <= number < _NOWHERE or not self._go_to(number):
            return None
        return Frame(number, self._times[number] * self._time_scale, self._maker.image(self._picture))

    def frames(self, start: int = 0) -> Iterator[Frame]:
        number = start
        while (frame := self.frame(number)) is not None:
            yield frame
            number += 1

    def within_reach(self, number: int) -> int:
        self._index_for(number)
        return min(number, len(self._times) + _READ_THROUGH)

    def quick_to_reach(self, number: int) -> int:
        self._index_for(number)
        restart = self._restart_before(number)
        return restart.number if restart else 0 if self._ended and self._may_seek else number

    def length(self) -> int:
        self._go_to(_NOWHERE - 1)
        return len(self._times)

    def fingerprint(self, extent: int | None = None) -> str:
        return file_fingerprint(self.path, extent)

    def close(self) -> None:
        self._pictures = iter(())
        self._demuxer.close()

    def _time_scale_for(self, given: float | None, stated: float | None) -> float:
        """Settle the rate, and give the true seconds in one of playback."""
        demuxer = self._demuxer
        captured = stated or demuxer.capture_fps
        self._choose_rate(given, captured or (demuxer.fps if demuxer.states_rate else None))
        if self.time_origin == "assumed":
            self.fps = self._playback_fps
        if math.isclose(self.fps, self._playback_fps, rel_tol=1e-6 if given else 2e-3 if stated else _SAME_RATE):
            self.fps = self._playback_fps
            return 1.0
        with closing(self._open()) as again:
            usual = usual_rate(self._playback_fps, again.first_steps())
        if not given:
            if not stated and math.isclose(
                self.fps, usual, rel_tol=_SAME_RATE
            ):  # it plays in real time, and has dropped frames
                return 1.0
            self._warn(f"was captured at {self.fps:g} fps and plays at {usual:.4g}; its times are those of capture")
        return usual / self.fps

    def _open(self) -> Demuxer:
        try:
            # The path is absolute, or FFmpeg would read `take:1.mp4` as a protocol.
            demuxer = Demuxer(str(self.path.absolute()), self._threads)
        except (av.FFmpegError, ValueError):
            cause = "it is damaged, unfinished or not a video"
            raise ValueError(f"{self.path} cannot be decoded as a video; {cause}") from None
        check_frame_size(self.path, demuxer.stream.width, demuxer.stream.height)
        return demuxer

    def _forget(self) -> None:
        self._stamps, self._times, self._clock = array("q"), array("d"), FrameTimes()
        self._restarts: list[_RestartPoint] = []
        self._longest_step = 0.0
        self._ended = self._is_indexed = False
        self._at = _NOWHERE  # the number of `_picture`

    def _go_to(self, number: int) -> bool:
        self._index_for(number)
        while self._at != number:
            if self._ended and number >= len(self._times):
                return False
            restart = self._restart_before(number)
            if self._at > number or (restart and restart.number - self._at > _READ_THROUGH // 4):
                self._seek(restart)
            self._advance()
        return True

    def _index_for(self, number: int) -> None:
        if not self._may_index or self._ended or number <= len(self._times) + _READ_THROUGH:
            return
        self._may_index = False
        while len(self._times) < _READ_THROUGH // 4 and self._go_to(len(self._times)):
            pass  # the first frames show whether packets and frames go one to one
        index = None if self._ended or self._warned_at else stored_index(self.path, self._open, self._playback_fps)
        known = len(self._stamps)
        if index is None or index.stamps[:known] != self._stamps:
            return
        numerator, denominator = self._demuxer.stream.time_base.as_integer_ratio()
        seconds = np.array(index.stamps[known:]) * numerator / denominator
        self._times.frombytes(self._clock.after_rising(seconds).tobytes())
        self._stamps, self.count = index.stamps, len(index.stamps)
        shown = [(bisect_left(self._stamps, stamp), stamp, place) for stamp, place in index.keyframes]
        self._restarts = [_RestartPoint(*key) for key in shown if key[1] in self._stamps[key[0] : key[0] + 1]]
        self._ended = self._is_indexed = True

    def _restart_before(self, number: int) -> _RestartPoint | None:
        after = bisect_right(self._restarts, number, key=lambda restart: restart.number)
        return self._restarts[after - 1] if self._may_seek and after and self._restarts[after - 1].number else None

    def _seek(self, restart: _RestartPoint | None) -> None:
        """Make ready to decode from a keyframe, or with None from the start."""
        if restart:
            # Some containers seek by the time of decoding, or land late, so each try aims further back.
            for lead in (0, 1, 10):
                with suppress(av.FFmpegError):
                    aim = restart.stamp - round(lead / self._demuxer.stream.time_base)
                    self._demuxer.container.seek(aim, stream=self._demuxer.stream)
                    if self._wind_to(restart):
                        return
        self._demuxer.close()
        self._demuxer = self._open()
        if restart is None:
            self._decode_from(None, self._demuxer.packets())
        elif not self._wind_to(restart):
            self._may_seek = False
            self._seek(None)

    def _wind_to(self, restart: _RestartPoint) -> bool:
        """Read on to the keyframe's packet without decoding, unless it has been passed."""
        packets = self._demuxer.packets()
        for packet in filter(self._demuxer.is_video, packets):
            if (packet.pts, packet.pos) == (restart.stamp, restart.place):
                self._decode_from(restart, chain([packet], packets))
                return True
            if (packet.pos or 0) > (restart.place or 0):
                break
        return False

    def _decode_from(self, restart: _RestartPoint | None, packets: Iterator[Any]) -> None:
        self._watch = DamageWatch(self.path, self._demuxer)
        self._pictures = self._demuxer.pictures(self._watch.watch(packets))
        self._at = (restart.number if restart else 0) - 1
        self._first = self._at + 1
        if restart:  # an open group of pictures begins with some that belong before its keyframe
            self._pictures = dropwhile(lambda picture: (picture.frame.pts or 0) < restart.stamp, self._pictures)

    def _advance(self) -> bool:
        """Decode the next picture. False at the end, and where the way so far has proved wrong."""
        picture, number = next(self._pictures, None), self._at + 1
        stamp = None if picture is None else _NO_STAMP if picture.frame.pts is None else picture.frame.pts
        if number < len(self._stamps) and stamp != self._stamps[number]:
            return self._start_again()
        if picture is None:
            return self._note_end()
        if number == len(self._stamps):
            self._note_frame(picture, stamp or 0)
        elif self._is_indexed and picture.frame.is_corrupt:
            self._note_damage(number)
        self._picture, self._at = picture.frame, number
        return True

    def _start_again(self) -> bool:
        self._may_seek = self._is_indexed
        self._may_index = False
        self._forget()
        return False

    def _note_frame(self, picture: Picture, stamp: int) -> None:
        number, times = len(self._times), self._times
        self._stamps.append(stamp)
        times.append(self._clock.tick(self._demuxer.seconds(picture.frame), self._playback_fps))
        if self.count is not None and number >= self.count:
            self.count = None
        if picture.frame.key_frame and (place := self._watch.keyframe_places.pop(stamp, None)) is not None:
            self._restarts.append(_RestartPoint(number, stamp, place))
        step = times[-1] - times[-2] if number else 0.0
        jumped = step > JUMP * (times[-2] - times[-3] if number > 1 else 1 / self._playback_fps)
        signs = picture.after_error, picture.frame.is_corrupt, self._watch.take_broken_packet()
        if any(signs) or (jumped and self._watch.take_skipped_bytes()):
            self._note_damage(number)
        elif not self._is_near_damage(number):
            self._longest_step = max(self._longest_step, step)

    def _is_near_damage(self, number: int) -> bool:
        return any(earlier in self._warned_at for earlier in range(number - _ONE_WARNING, number + 1))

    def _note_damage(self, number: int) -> None:
        if not self._is_near_damage(number):
            self._warn(
                f"is damaged near frame {number} ({self._times[number]:.2f} s); what does not decode is left out"
            )
        self._warned_at.add(number)

    def _note_end(self) -> bool:
        demuxer, watch, last = self._demuxer, self._watch, len(self._times) - 1
        if self._threads > 1 and watch.count > last + 1 - self._first:
            # After an error in the last packets, a decoder with threads keeps back good pictures. One thread does not.
            self._threads, self._at = 1, _NOWHERE
            demuxer.close()
            self._demuxer = self._open()
            if last >= 0:
                return False
            self._seek(None)
            return self._advance()
        self._ended, self.count = True, last + 1
        is_short = demuxer.ended_early(max(self._longest_step, 1 / self._playback_fps))
        if last < 0:
            return False
        if is_short and demuxer.format == "avi" and watch.first_skip is not None:  # its clock only counts packets
            self._note_damage(min(self._first + watch.first_skip, last))
        elif is_short or demuxer.failed or watch.take_broken_packet(True) or ends_badly(self.path, demuxer.format):
            promised = f" of a stated {demuxer.duration:.2f} s" if is_short else ""
            self._warn(f"ends after frame {last} ({self._times[-1]:.2f} s){promised}: it is cut short or damaged there")
        elif demuxer.refused:
            self._note_damage(last)
        return False

    def _warn(self, what: str) -> None:
        warnings.warn(f"{self.path} {what}", SourceWarning, stacklevel=1)


def count_packets(path: Path) -> int:
    """The frames that a file stores, counted without decoding them."""
    with closing(Demuxer(str(path.absolute()))) as demuxer:
        return sum(map(demuxer.is_video, demuxer.packets()))
