"""TIFF stacks as microscopes write them: plain, ImageJ, OME and BigTIFF. Time points are frames."""

import math
import warnings
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np

from sketchtrack.options import check_integer
from sketchtrack.sequences.sources.fingerprints import file_fingerprint, folder_fingerprint
from sketchtrack.sequences.sources.images import capture_order, trackable
from sketchtrack.sequences.sources.source import Frame, Recording, SourceWarning, TooLarge
from sketchtrack.sequences.sources.tiff_planes import AXIS_NAMES, TiffPlanes, Timing

_NAMED = "TCZ"  # time, channel and depth; any other letter is an axis that the file does not name


class TiffStack(Recording):
    """One TIFF file, or a folder's TIFF files one after another.

    Of several channels one is read. Where each time point has slices, a frame is the brightest of them at each pixel.
    Whatever the file leaves open is named in a warning.
    """

    def __init__(
        self,
        paths: Sequence[Path],
        name: str,
        fps: float | None = None,
        channel: int | None = None,
        stated: float | None = None,
    ) -> None:
        self.paths, self.name, self.channel = list(paths), name, channel
        self._said: set[str] = set()
        self._planes = TiffPlanes(self.paths[0])
        try:
            # One file of an OME set gives the planes of all.
            self._files = self.paths[:1] if self._planes.spans_files else self.paths
            self._tables, timings = [], []
            for planes in map(self._opened, self._files):
                self._tables.append(self._plane_table(planes))
                timings.append(Timing(None, []) if fps or stated else planes.timing())
            self._firsts = [0, *accumulate(map(len, self._tables))]
            self.count = self._firsts[-1]
            self._times = self._frame_times(timings, fps, stated)
            first = next(self.frames(), None)
            if first is None:
                raise ValueError(f"{name} cannot be decoded as a TIFF stack")
        except BaseException:
            self.close()
            raise
        self.height, self.width = first.image.shape[:2]

    def frame(self, number: int) -> Frame | None:
        if not 0 <= number < self._firsts[-1]:
            return None
        file = bisect_right(self._firsts, number) - 1
        planes, indices = self._opened(self._files[file]), self._tables[file][number - self._firsts[file]]
        try:
            image = planes.read(indices[0])
            for index in indices[1:]:
                image = np.maximum(image, planes.read(index))
        except TooLarge:
            raise
        except ValueError:
            warnings.warn(f"skipped frame {number}: {planes.path} is damaged there", SourceWarning, stacklevel=1)
            return None
        if image.ndim == 3:
            is_colour = planes.is_colour and (self.channel is None or "C" in planes.axes)
            image = image[..., 2::-1] if is_colour else image[..., 0 if "C" in planes.axes else self.channel or 0]
        return Frame(number, float(self._times[number]), trackable(np.ascontiguousarray(image), self.name))

    def fingerprint(self, extent: int | None = None) -> str:
        is_one_file = Path(self.name).is_file()
        return file_fingerprint(self.paths[0], extent) if is_one_file else folder_fingerprint(self.paths, extent)

    def close(self) -> None:
        self._planes.close()

    def _frame_times(self, timings: list[Timing], given: float | None, stated: float | None) -> np.ndarray:
        """Each frame's own time, if all have one and they rise. Or else frames are evenly spaced."""
        lengths = list(map(len, self._tables))
        own = [np.array(timing.times[:length]) for timing, length in zip(timings, lengths, strict=True)]
        interval = timings[0].interval
        if list(map(len, own)) == lengths and all(len(part) and (np.diff(part) > 0).all() for part in own):
            for before, part in pairwise(own):
                if part[0] <= before[-1]:  # each file has a clock of its own
                    part += before[-1] + (interval or math.nan) - part[0]
            steps = np.diff(times := np.concatenate(own))
            if len(steps) and (steps > 0).all():
                self._choose_rate(None, float(1 / np.median(steps)))
                return times - times[0]
        self._choose_rate(given, stated or (1 / interval if interval and interval < math.inf else None))
        ticks: Sequence[int] = range(sum(lengths))
        if set(lengths) == {1}:
            ticks, self.missing_before = capture_order(self._files, self.name)
        return np.array(ticks) / self.fps

    def _opened(self, path: Path) -> TiffPlanes:
        """One file is open at a time."""
        if self._planes.path != path:
            following = TiffPlanes(path)
            self._planes.close()
            self._planes = following
        return self._planes

    def _plane_table(self, planes: TiffPlanes) -> np.ndarray:
        """For each frame of a file, the planes that make it: (frames, slices)."""
        sizes = planes.axes
        time = self._time_axis(sizes)
        others = [axis for axis in sizes if axis not in (time, "C", "Z")]
        channel = "C" if "C" in sizes and time != "C" else others.pop(0) if others else None
        if others:
            listed = ", ".join(f"{AXIS_NAMES.get(axis, 'unnamed')} {size}" for axis, size in sizes.items())
            raise ValueError(f"{planes.path} has too many axes ({listed}); save one position or view as a stack")
        self._check_channel(sizes[channel] if channel else planes.samples, channel, planes.is_colour)
        if "Z" in sizes and time != "Z":
            self._say(f"has {sizes['Z']} slices (Z) at each time point; their maximum projection is tracked")
        if planes.series > 1:
            self._say(f"holds {planes.series} series, such as positions; only the first is read")
        table = np.arange(math.prod(sizes.values())).reshape(list(sizes.values()))
        table = table[tuple(self.channel or 0 if axis == channel else slice(None) for axis in sizes)]
        rest = [axis for axis in sizes if axis != channel]
        table = np.moveaxis(table, rest.index(time), 0).reshape(sizes[time], -1) if time else table.reshape(1, -1)
        whole = table[table.max(1) < planes.count]
        if planes.is_cut:
            promised = f" of a stated {len(table)}" if len(table) > len(whole) else ""
            cause = f"ends after its frame {len(whole) - 1}{promised}: it is cut short or damaged there"
            warnings.warn(f"{planes.path} {cause}", SourceWarning, stacklevel=1)
        return whole

    def _time_axis(self, sizes: dict[str, int]) -> str | None:
        if "T" in sizes:
            return "T"
        unnamed = next((axis for axis in sizes if axis not in _NAMED), None)
        if len(self._files) > 1:  # then each file is a time point, unless it may be a part of the recording
            if unnamed:
                self._say("holds files of several pages, which name no time axis; each page is taken as a frame")
            return unnamed
        axis = unnamed or ("Z" if "Z" in sizes else "C" if "C" in sizes and self.channel is None else None)
        if axis and not unnamed:
            self._say(f"has no time axis, so its {sizes[axis]} {AXIS_NAMES[axis]} are taken as frames")
        return axis

    def _check_channel(self, count: int, axis: str | None, is_colour: bool) -> None:
        if self.channel is not None:
            check_integer(f"--channel for {self.name}", self.channel, 0, count - 1)
        elif count > 1 and (axis or not is_colour):
            what = "channels (C)" if axis in ("C", None) else "planes on a second, unnamed axis, taken as channels"
            self._say(f"has {count} {what}; channel 0 is read, and --channel chooses among 0-{count - 1}")
            self.channel = 0 if axis else None

    def _say(self, what: str) -> None:
        if what not in self._said:
            self._said.add(what)
            warnings.warn(f"{self.name} {what}", SourceWarning, stacklevel=1)
