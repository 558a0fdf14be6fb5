"""The planes of one TIFF file, and the axes along which they lie."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile

from sketchtrack.sequences.sources.source import TooLarge, check_frame_size

AXIS_NAMES = {"T": "time points (T)", "C": "channels (C)", "Z": "slices (Z)"}

_IMAGEJ_AXES = {"T": "frames", "Z": "slices", "C": "channels"}  # slowest first
_SECONDS = {
    "ns": 1e-9,
    "us": 1e-6,
    "µs": 1e-6,
    "ms": 1e-3,
    "msec": 1e-3,
    "min": 60,
    "h": 3600,
    "hr": 3600,
    "hour": 3600,
}
_MOST_PLANES = 10**8
# The orientation tag's values, as whether to transpose and then the steps along rows and columns.
_UPRIGHT = {2: (0, 1, -1), 3: (0, -1, -1), 4: (0, -1, 1), 5: (1, 1, 1), 6: (1, 1, -1), 7: (1, -1, -1), 8: (1, -1, 1)}


class TiffPlanes:
    """Any plane is read in constant time.

    Attributes:
        axes: The size of each axis that has several planes, slowest first. T, C and Z are as the file names them.
        count: The planes that are there, which are fewer than the axes promise if `is_cut`.
        samples: The values that a pixel has. They are red, green and blue if `is_colour`.
        series: The recordings in the file, of which this is the first.
        fps: From the interval between time points, if the file states it.
    """

    def __init__(self, path: Path) -> None:
        self.path, self.series, self.spans_files = path, 1, False
        self.fps: float | None = None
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
        if interval := stated.get("finterval"):
            self.fps = 1 / (interval * _SECONDS.get(stated.get("tunit"), 1))
        else:
            self.fps = stated.get("fps")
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
        if self._file.is_ome:
            self.fps = _ome_rate(self._file.ome_metadata)
        return sizes

    def _use_offset(self, offset: int) -> None:
        self._offset, self.count = offset, (self._file.filehandle.size - offset) // self._first.nbytes


def _ome_rate(description: str) -> float | None:
    """From the first image's stated interval, or else from the times of its planes."""
    with suppress(ElementTree.ParseError, ValueError, ZeroDivisionError, StopIteration):
        pixels = next(ElementTree.fromstring(description).iterfind(".//{*}Pixels"))
        if interval := float(pixels.get("TimeIncrement", 0)):
            return 1 / (interval * _SECONDS.get(pixels.get("TimeIncrementUnit", "s"), 1))
        times: dict[int, float] = {}
        for plane in pixels.iterfind("{*}Plane[@DeltaT]"):
            seconds = float(plane.attrib["DeltaT"]) * _SECONDS.get(plane.get("DeltaTUnit", "s"), 1)
            times.setdefault(int(plane.get("TheT", 0)), seconds)
        return (max(times) - min(times)) / (times[max(times)] - times[min(times)])
    return None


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
