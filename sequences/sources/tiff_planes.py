"""The planes of one TIFF file, and the axes along which they lie."""

import logging
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
import tifffile

from sketchtrack.sequences.sources.source import TooLarge, check_frame_size

AXIS_NAMES = {"T": "time points (T)", "C": "channels (C)", "Z": "slices (Z)"}

_IMAGEJ_AXES = {"T": "frames", "Z": "slices", "C": "channels"}  # slowest first
_UNITS = {  # seconds in each, by its spellings. OME's symbols are among them.
    1e-12: "ps psec picosecond",
    1e-9: "ns nsec nanosecond",
    1e-6: "us usec μs μsec microsec microsecond",
    1e-3: "ms msec millisec millisecond",
    1e-2: "cs",
    1e-1: "ds",
    1.0: "s sec second",
    60.0: "m min minute",
    1e3: "ks",
    3600.0: "h hr hour",
    86400.0: "d day",
    604800.0: "wk week",
}
_SECONDS = {name: seconds for seconds, names in _UNITS.items() for name in names.split()}
_NO_UNITS = ("frame", "frames", "unit", "units")  # ImageJ's, for a stack that has no calibration
_MOST_PLANES = 10**8
# The orientation tag's values, as whether to transpose and then the steps along rows and columns.
_UPRIGHT = {2: (0, 1, -1), 3: (0, -1, -1), 4: (0, -1, 1), 5: (1, 1, 1), 6: (1, 1, -1), 7: (1, -1, -1), 8: (1, -1, 1)}


class Timing(NamedTuple):
    """In seconds."""

    interval: float | None  # between time points
    times: list[float]  # of each time point, if it has its own


class TiffPlanes:
    """Any plane is read in constant time.

    Attributes:
        axes: The size of each axis that has several planes, slowest first. T, C and Z are as the file names them.
        count: The planes that are there, which are fewer than the axes promise if `is_cut`.
        samples: The values that a pixel has. They are red, green and blue if `is_colour`.
        series: The recordings in the file, of which this is the first.
    """

    def __init__(self, path: Path) -> None:
        self.path, self.series, self.spans_files = path, 1, False
        self._offset: int | None = None  # of planes that lie end to end, with no directory of their own
        with _as_value_error(path):
            self._file: Any = tifffile.TiffFile(path)
        try:
            with _as_value_error(path):
                self._lay_out()
        except ValueError:
            self.close()
            raise

    def read(self, index: int) -> np.ndarray:
        """One upright plane, (height, width) or (height, width, samples). Raises ValueError if it is damaged."""
        with _as_value_error(self.path):
            key = self._first if self._offset is not None else self._pages[index].keyframe
            check_frame_size(self.path, key.imagewidth, key.imagelength)
            if self._offset is None:
                image = self._pages[index].asarray(maxworkers=1)
            else:
                self._file.filehandle.seek(self._offset + int(index) * key.nbytes)
                image = self._file.filehandle.read_array(self._file.byteorder + key.dtype.char, key.size)
            image = image.reshape(key.shape)
        if key.axes.startswith("S"):
            image = np.moveaxis(image, 0, -1)
        if image.dtype == bool:
            image = image * np.uint8(255)
        if key.photometric == tifffile.PHOTOMETRIC.MINISWHITE and image.dtype.kind == "u":
            image = ~image
        elif key.photometric == tifffile.PHOTOMETRIC.PALETTE and self.is_colour:
            image = (key.colormap.T >> 8 * (key.colormap.max() > 255)).astype(np.uint8)[image]
        transposed, down, across = _UPRIGHT.get(key.tags.valueof("Orientation"), (0, 1, 1))
        return (image.swapaxes(0, 1) if transposed else image)[::down, ::across]

    def timing(self) -> Timing:
        """What the file says of time. ImageJ's `fps` is only the speed of its animation, and is not used."""
        if self._file.is_ome:
            return self._ome_timing()
        stated = self._file.imagej_metadata or {}
        interval, unit = stated.get("finterval"), str(stated.get("tunit", "s"))
        if not isinstance(interval, int | float) or not interval > 0 or unit.lower() in _NO_UNITS:
            return Timing(None, [])
        return Timing(interval * self._seconds_in(unit), [])

    def _ome_timing(self) -> Timing:
        try:
            pixels = ElementTree.fromstring(self._file.ome_metadata).find(".//{*}Pixels")
        except ElementTree.ParseError:
            pixels = None
        if pixels is None:
            return Timing(None, [])
        times: dict[float, float] = {}
        for plane in pixels.iterfind("{*}Plane[@DeltaT]"):
            point, seconds = _number(plane.get("TheT", "0")), _number(plane.attrib["DeltaT"])
            seconds *= self._seconds_in(plane.get("DeltaTUnit", "s"))
            times[point] = min(seconds, times.get(point, math.inf))
        interval = _number(pixels.get("TimeIncrement", "0"))
        stated = interval * self._seconds_in(pixels.get("TimeIncrementUnit", "s")) if interval > 0 else None
        known = [point for point in sorted(times) if math.isfinite(point + times[point])]
        if len(known) > 1 and not stated and times[known[-1]] > times[known[0]]:
            stated = (times[known[-1]] - times[known[0]]) / (known[-1] - known[0])
        return Timing(stated, [times[point] for point in known] if known == list(range(len(known))) else [])

    def _seconds_in(self, unit: str) -> float:
        # ImageJ escapes what is not ASCII. Folding the case also turns the micro sign into a mu.
        name = re.sub(r"\\u([0-9A-Fa-f]{4})", lambda code: chr(int(code[1], 16)), unit).casefold().strip(" .")
        seconds = _SECONDS.get(name) or _SECONDS.get(name.removesuffix("s") if len(name) > 2 else name)
        if seconds is None:
            raise ValueError(f"{self.path} states its times in {unit!r:.40}, which is no known unit; give --fps")
        return seconds

    def close(self) -> None:
        self._file.close()

    def _lay_out(self) -> None:
        file = self._file
        self._first = first = file.pages.first
        check_frame_size(self.path, first.imagewidth, first.imagelength)
        with _complaints() as complaints:
            listed = len(file.pages)
        self.is_cut = bool(complaints)
        is_palette = first.photometric == tifffile.PHOTOMETRIC.PALETTE and first.colormap is not None
        self.samples = 3 if is_palette else first.samplesperpixel
        self.is_colour = self.samples in (3, 4)
        if file.is_imagej and not file.is_ome:
            sizes = self._imagej_axes(listed)
        elif (file.is_ome or file.is_shaped or file.is_lsm or file.is_stk or file.is_fluoview) and (
            file.series[0].size > first.size or not file.is_shaped
        ):
            sizes = self._series_axes(listed)
        else:
            self._pages = [page for page in file.pages if not page.keyframe.is_reduced] or [first]
            sizes, self.count = {"I": len(self._pages)}, len(self._pages)
        self.axes = {axis: size for axis, size in sizes.items() if size > 1}
        promised = math.prod(self.axes.values())
        if promised > _MOST_PLANES:
            raise TooLarge(f"{self.path} is past the limit of {_MOST_PLANES} planes for a stack")
        self.is_cut = self.count < promised or (self.is_cut and self._offset is None)

    def _imagej_axes(self, listed: int) -> dict[str, int]:
        """From the description itself, which a cut file still has."""
        stated = self._file.imagej_metadata
        sizes = {axis: int(stated.get(name, 1)) for axis, name in _IMAGEJ_AXES.items()}
        if sizes["C"] == self.samples > 1 and math.prod(sizes.values()) != stated.get("images"):
            sizes["C"] = 1  # they are the samples of each pixel
        if math.prod(sizes.values()) == 1:
            sizes = {"I": int(stated.get("images", listed))}
        self._pages, self.count = self._file.pages, listed
        # ImageJ gives a stack of over 4 GB one directory, and puts the others of a smaller one at the end.
        is_in_a_row = listed == 1 or self._pages[1].dataoffsets[0] == self._first.dataoffsets[0] + self._first.nbytes
        if self._first.is_final and is_in_a_row and listed < math.prod(sizes.values()):
            self._use_offset(self._first.dataoffsets[0])
        return sizes

    def _series_axes(self, listed: int) -> dict[str, int]:
        series, *others = self._file.series
        sizes: dict[str, int] = {}
        for axis, size in zip(series.axes, series.shape, strict=True):
            if size > 1 and axis not in "YXS":
                sizes[axis if axis in AXIS_NAMES and axis not in sizes else str(len(sizes))] = size
        self._pages, self.spans_files = series, series.is_multifile
        self.count = len(series) if self.spans_files else min(len(series), listed)
        is_like = [other.shape[1:] == series.shape[1:] and other.axes == series.axes for other in others]
        if self._file.is_shaped and others and all(is_like) and next(iter(sizes)) not in "CZ":  # written in parts
            sizes[next(iter(sizes))] += sum(other.shape[0] for other in others)
            self._pages, self.count = self._file.pages, listed
        else:
            self.series += sum(not other.keyframe.is_reduced for other in others)
            if series.dataoffset is not None and self.count < math.prod(sizes.values()):
                self._use_offset(series.dataoffset)
        return sizes

    def _use_offset(self, offset: int) -> None:
        self._offset, self.count = offset, (self._file.filehandle.size - offset) // self._first.nbytes


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


@contextmanager
def _complaints() -> Iterator[list[logging.LogRecord]]:
    """tifffile logs damage and carries on. This keeps what it logs from the screen."""
    records: list[logging.LogRecord] = []
    logger = logging.getLogger("tifffile")
    logger.filters.insert(0, records.append)  # type: ignore[arg-type]
    try:
        yield records
    finally:
        logger.removeFilter(records.append)  # type: ignore[arg-type]


@contextmanager
def _as_value_error(path: Path) -> Iterator[None]:
    """On a damaged file tifffile and its codecs raise errors of many kinds."""
    try:
        with _complaints():
            yield
    except (TooLarge, MemoryError, FileNotFoundError, PermissionError):
        raise
    except Exception as fault:
        raise ValueError(f"{path} cannot be decoded as a TIFF stack: {fault}") from None
