"""Folders and stacks of images as frames."""

import re
import unicodedata
import warnings
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from sketchtrack.limits import MAX_FRAME_SIDE
from sketchtrack.sequences.sources.fingerprints import folder_fingerprint
from sketchtrack.sequences.sources.source import (
    Frame,
    Recording,
    SourceWarning,
    TooLarge,
    check_frame_size,
)

MAX_IMAGE_BYTES = 2**30
TIFF_SUFFIXES = frozenset({".tif", ".tiff"})  # one file may hold a whole recording
IMAGE_SUFFIXES = TIFF_SUFFIXES.union(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".webp", ".pgm", ".ppm", ".pnm", ".pfm", ".jp2"}
)
_FRACTION = re.compile(r"(?<![0-9])(?<![0-9]\.)([0-9]+)\.([0-9]+)(?!\.?[0-9])")  # not a part of 2024.1.15
_AS_STORED = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR  # but upright, and without transparency


def natural_key(name: str) -> tuple[list[str | int], str]:
    """Sorts 2 before 10, whatever the case."""
    parts = re.split(r"([0-9]+)", unicodedata.normalize("NFC", name).casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def list_images(folder: Path) -> list[Path]:
    """The folder's images in natural order, without hidden files and other clutter.

    In names such as 12.05 and 12.1 the digits after the point are a fraction, unless they show that they count: as
    12.10 does, where none is padded with a leading zero.
    """
    paths = [
        path
        for path in folder.iterdir()
        if path.suffix.lower() in IMAGE_SUFFIXES and not path.name.startswith((".", "~$")) and not path.is_dir()
    ]
    fractions = [digits for path in paths for _, digits in _FRACTION.findall(path.stem) if len(digits) > 1]
    counts = any(digits[-1] == "0" for digits in fractions) and all(digits[0] != "0" for digits in fractions)
    width = 0 if counts else max((len(digits) for digits in fractions), default=0)

    def key(path: Path) -> tuple[Any, str]:
        padded = _FRACTION.sub(lambda number: f"{number[1]}.{number[2].ljust(width, '0')}", path.stem)
        return natural_key(padded), path.name

    return sorted(paths, key=key)


def capture_order(paths: Sequence[Path], name: str) -> tuple[Sequence[int], dict[int, int]]:
    """Each image's place among all that were captured, and by frame the number that are missing before it.

    Holes count only where the names differ in one number alone, which mostly rises by one step, and is no clock.
    """
    whole: tuple[Sequence[int], dict[int, int]] = range(len(paths)), {}
    parts = [re.split(r"([0-9]+)", path.stem.casefold()) for path in paths]
    if len({len(each) for each in parts}) != 1:
        return whole
    varying = [column for column in zip(*parts, strict=True) if len(set(column)) > 1]
    if len(varying) != 1 or not all(text.isdecimal() and len(text) < 19 for text in varying[0]):
        return whole
    numbers = np.array(list(map(int, varying[0])))
    steps = np.diff(numbers)
    step = steps.min()
    if step <= 0 or (steps % step).any() or (steps == step).mean() < 0.4:
        return whole
    holes = np.flatnonzero(steps > step)
    # 095959 is followed by 100000, and 20240131 by 20240201.
    is_clock = numbers.min() >= 100 and (numbers % 100 < 60).all() and (np.diff(numbers // 100)[holes] > 0).all()
    if is_clock or not len(holes):
        return whole
    missing = {int(hole) + 1: int(steps[hole] // step) - 1 for hole in holes}
    lacks = f"lacks {sum(missing.values())} of its numbered images, the first after {paths[holes[0]].name}"
    warnings.warn(f"{name} {lacks}; they count as dropped frames", SourceWarning, stacklevel=1)
    return ((numbers - numbers[0]) // step).tolist(), missing


def read_image(path: Path) -> np.ndarray:
    """An upright grey or BGR image, at the depth that it was stored with."""
    if path.stat().st_size > MAX_IMAGE_BYTES:
        raise TooLarge(f"{path} is past the limit of {MAX_IMAGE_BYTES >> 20} MB for an image")
    content = np.frombuffer(path.read_bytes(), np.uint8)  # imread cannot open every Unicode path on Windows
    try:
        image = cv2.imdecode(content, _AS_STORED)
    except cv2.error as fault:
        if "CV_IO_MAX_IMAGE" in str(fault):
            raise TooLarge(f"{path} is past the limit of {MAX_FRAME_SIDE} pixels a side") from None
        image = None
    if image is None:
        raise ValueError(f"{path} cannot be decoded as an image")
    return trackable(image, path)


class ImageFiles(Recording):
    """Frame n is `paths[n]`. A damaged image leaves a gap and a warning, and a hole in their numbers a gap in time."""

    def __init__(
        self, paths: Sequence[Path], fps: float | None = None, name: str | None = None, stated: float | None = None
    ) -> None:
        self.paths = list(paths)
        self.name = name or (str(self.paths[0].parent) if self.paths else "the folder")
        self._choose_rate(fps, stated)
        self._ticks, self.missing_before = capture_order(self.paths, self.name)
        self.count = len(self.paths)
        first = next(self.frames(), None)
        if first is None:
            raise ValueError(f"{self.name} holds no image that can be read")
        self.height, self.width = first.image.shape[:2]

    def frame(self, number: int) -> Frame | None:
        if not 0 <= number < len(self.paths):
            return None
        try:
            if has_several_pages(self.paths[number]):
                warnings.warn(f"{self.paths[number]} has several pages; one is read", SourceWarning, stacklevel=1)
            return Frame(number, self._ticks[number] / self.fps, read_image(self.paths[number]))
        except TooLarge:
            raise
        except (ValueError, OSError) as fault:
            warnings.warn(f"skipped frame {number}: {fault}", SourceWarning, stacklevel=1)
            return None

    def fingerprint(self, extent: int | None = None) -> str:
        return folder_fingerprint(self.paths, extent)


def has_several_pages(path: Path) -> bool:
    """Whether an image file is a TIFF with more than the one plane that `read_image` gives."""
    if path.suffix.lower() not in TIFF_SUFFIXES:
        return False
    from sketchtrack.sequences.sources.tiff_planes import TiffPlanes  # only TIFF files need tifffile loaded

    try:
        with closing(TiffPlanes(path)) as planes:
            return bool(planes.axes)
    except TooLarge:
        raise
    except (ValueError, OSError):
        return False


def states_time(path: Path) -> bool:
    """Whether a TIFF file says when it was taken, or how long after it the next one was."""
    from sketchtrack.sequences.sources.tiff_planes import TiffPlanes

    try:
        planes = TiffPlanes(path)
    except (ValueError, OSError):  # reading it as a frame gives the warning
        return False
    with closing(planes):
        return any(planes.timing())


def trackable(image: np.ndarray, name: object) -> np.ndarray:
    """The image in a type that trackers take, unless it is too large."""
    check_frame_size(name, image.shape[1], image.shape[0])
    return image if image.dtype in (np.uint8, np.uint16) or image.dtype.kind == "f" else image.astype(np.float32)
