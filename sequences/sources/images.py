"""Folders and stacks of images as frames."""

import re
import unicodedata
import warnings
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from sketchtrack.limits import MAX_FRAME_SIDE
from sketchtrack.sequences.sources.fingerprints import file_fingerprint, folder_fingerprint
from sketchtrack.sequences.sources.source import (
    DEFAULT_FPS,
    Frame,
    Recording,
    SourceWarning,
    TooLarge,
    check_frame_size,
    opencv_name,
)

MAX_IMAGE_BYTES = 2**30
TIFF_SUFFIXES = frozenset({".tif", ".tiff"})  # one file may hold a whole recording
IMAGE_SUFFIXES = TIFF_SUFFIXES.union(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".webp", ".pgm", ".ppm", ".pnm", ".pfm", ".jp2"}
)
_AS_STORED = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR  # but upright, and without transparency


def natural_key(name: str) -> tuple[list[str | int], str]:
    """Sorts 2 before 10, whatever the case."""
    parts = re.split(r"([0-9]+)", unicodedata.normalize("NFC", name).casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def list_images(folder: Path) -> list[Path]:
    """The folder's images in natural order, without hidden files and other clutter."""
    paths = [
        path
        for path in folder.iterdir()
        if path.suffix.lower() in IMAGE_SUFFIXES and not path.name.startswith((".", "~$")) and not path.is_dir()
    ]
    return sorted(paths, key=lambda path: (natural_key(path.stem), path.suffix))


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
    return _trackable(image, path)


class ImageFiles(Recording):
    """Frame n is `paths[n]`. A damaged image leaves a gap and a warning."""

    def __init__(self, paths: Sequence[Path], fps: float | None = None, name: str | None = None) -> None:
        self.paths = list(paths)
        self.name = name or (str(self.paths[0].parent) if self.paths else "the folder")
        self.fps = fps or DEFAULT_FPS
        self.count = len(self.paths)
        first = next(self.frames(), None)
        if first is None:
            raise ValueError(f"{self.name} holds no image that can be read")
        self.height, self.width = first.image.shape[:2]

    def frame(self, number: int) -> Frame | None:
        if not 0 <= number < len(self.paths):
            return None
        try:
            return Frame(number, number / self.fps, read_image(self.paths[number]))
        except TooLarge:
            raise
        except (ValueError, OSError) as fault:
            warnings.warn(f"skipped frame {number}: {fault}", SourceWarning, stacklevel=1)
            return None

    def fingerprint(self, extent: int | None = None) -> str:
        return folder_fingerprint(self.paths, extent)


class TiffStack(Recording):
    """The pages of one TIFF file, as microscopes write them."""

    def __init__(self, path: Path, fps: float | None = None) -> None:
        self.name, self._file, self.fps = str(path), opencv_name(path), fps or DEFAULT_FPS
        self.count = self._pages = cv2.imcount(self._file)
        first = self.frame(0)
        if first is None:
            raise ValueError(f"{path} cannot be decoded as a TIFF stack")
        self.height, self.width = first.image.shape[:2]

    def frame(self, number: int) -> Frame | None:
        if not 0 <= number < self._pages:
            return None
        try:
            pages = cv2.imreadmulti(self._file, number, 1, flags=_AS_STORED)[1]
        except cv2.error:
            pages = ()
        if not pages:
            warnings.warn(f"skipped frame {number}: {self.name} is damaged there", SourceWarning, stacklevel=1)
            return None
        return Frame(number, number / self.fps, _trackable(pages[0], self.name))

    def fingerprint(self, extent: int | None = None) -> str:
        return file_fingerprint(Path(self._file), extent)


def _trackable(image: np.ndarray, name: object) -> np.ndarray:
    check_frame_size(name, image.shape[1], image.shape[0])
    return image if image.dtype in (np.uint8, np.uint16) or image.dtype.kind == "f" else image.astype(np.float32)
