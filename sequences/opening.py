"""From a command's SOURCE to its frames and ground truth."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from sketchtrack.options import check_number
from sketchtrack.sequences.datasets.discovery import read_annotated
from sketchtrack.sequences.datasets.sequence import Sequence, open_recording
from sketchtrack.sequences.sources.images import TIFF_SUFFIXES, has_several_pages, list_images, states_time
from sketchtrack.sequences.sources.live import LiveSource, is_live
from sketchtrack.sequences.sources.source import Frame, FrameImages, Recording, Source


@dataclass(frozen=True)
class Opened:
    """An open source, to use in a `with` block.

    Iteration gives its images, and `frames()` gives them with their numbers and times. A recording also has a length
    and can be indexed, so `annotate` takes it as it is.
    """

    source: Source  # a Recording, or else a LiveSource
    truths: dict[int, Sequence]  # by id: MOTChallenge's own, or else counted from 1
    files: list[Path]  # what is read, which no output may replace

    def frames(self, start: int = 0) -> Iterator[Frame]:
        """Each frame from number `start` on, as (number, time, image)."""
        return self.source.frames(start)

    def close(self) -> None:
        self.source.close()

    @cached_property
    def _images(self) -> FrameImages:
        if not isinstance(self.source, Recording):
            raise TypeError(f"{self.source.name} is live, so it has no length and cannot be indexed")
        return FrameImages(self.source)

    def __iter__(self) -> Iterator[np.ndarray]:
        return (frame.image for frame in self.frames())

    def __len__(self) -> int:
        return len(self._images)

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, index: int) -> np.ndarray:
        return self._images[index]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def open_source(
    address: str | int | Path,
    fps: float | None = None,
    timeout: float = 5.0,
    patience: float = math.inf,
    *,
    channel: int | None = None,
    size: tuple[int, int] | None = None,
) -> Opened:
    """Open frames as the commands do.

    Args:
        address: A video, TIFF stack, folder of images, sequence folder, camera index or stream's URL.
        fps: The true rate of capture, whatever the source states; or the rate to ask a camera for.
        timeout: Seconds of silence after which a camera or stream is opened again.
        patience: Seconds to keep trying that.
        channel: Which channel of a microscope's stack, counted from 0.
        size: The (width, height) to ask a camera for.
    """
    address = str(address)
    if fps is not None:
        check_number("--fps", fps, 1e-6, 1e7)
    if is_live(address):
        check_number("--timeout", timeout, 0.1, 3600)
        check_number("--reconnect", patience, 0, math.inf)
        _check_no_channel(channel, "a camera or stream")
        return Opened(LiveSource(address, timeout, patience, size, fps), {}, [])
    path = Path(address)
    if not address or not path.exists():
        raise ValueError(f"{address or 'a source with no name'} does not exist")
    if size:
        raise ValueError(f"--size is for cameras, and {path} is a recording")
    if path.is_file() and path.suffix.lower() in TIFF_SUFFIXES:
        return Opened(_stack([path], path, fps, channel), {}, [path])
    annotated = read_annotated(path)
    frames = annotated.source if annotated else path
    images = list_images(frames) if frames.is_dir() else []
    if annotated is None and path.is_dir() and not images:
        raise ValueError(f"{path} holds no images; name a video, a folder of images or one sequence folder")
    are_tiffs = bool(images) and all(image.suffix.lower() in TIFF_SUFFIXES for image in images)
    stated = annotated.fps if annotated else None
    is_stack = are_tiffs and (channel is not None or has_several_pages(images[0]) or has_several_pages(images[-1]))
    if is_stack or (are_tiffs and not (fps or stated) and states_time(images[0])):
        source = _stack(images, path, fps, channel, stated)
    else:
        _check_no_channel(channel, path)
        source = annotated.open(fps) if annotated else open_recording(path, fps)
    files = [path, path / "seqinfo.ini", path / "sequence", *(images or [frames])]
    source.name = str(path)
    if annotated is None:
        return Opened(source, {}, files)
    truths = dict(zip(annotated.identities or range(1, len(annotated.targets) + 1), annotated.targets, strict=True))
    return Opened(source, truths, files + [truth.truth_file for truth in truths.values()])


def _stack(
    paths: list[Path], name: Path, fps: float | None, channel: int | None, stated: float | None = None
) -> Recording:
    from sketchtrack.sequences.sources.tiff import TiffStack  # only TIFF files need tifffile loaded

    return TiffStack(paths, str(name), fps, channel, stated)


def _check_no_channel(channel: int | None, name: object) -> None:
    if channel is not None:
        raise ValueError(f"--channel chooses among the channels of TIFF stacks, which {name} is not")
