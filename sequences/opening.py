"""From a command's SOURCE to its frames and ground truth."""

import math
from pathlib import Path
from typing import NamedTuple

from sketchtrack.options import check_number
from sketchtrack.sequences.datasets.discovery import read_annotated
from sketchtrack.sequences.datasets.sequence import Sequence, open_recording
from sketchtrack.sequences.sources.images import TIFF_SUFFIXES, ImageFiles, TiffStack, list_images
from sketchtrack.sequences.sources.live import LiveSource, is_live
from sketchtrack.sequences.sources.source import Source


class Opened(NamedTuple):
    source: Source  # a Recording, or else a LiveSource
    truths: dict[int, Sequence]  # by id: MOTChallenge's own, or else counted from 1
    files: list[Path]  # what is read, which no output may replace


def open_source(address: str, fps: float | None = None, timeout: float = 5.0, patience: float = math.inf) -> Opened:
    """A video, TIFF stack, folder of images, sequence folder, camera or stream. The caller closes `source`."""
    if fps is not None:
        check_number("--fps", fps, 1e-6, 1e7)
    if is_live(address):
        check_number("--timeout", timeout, 0.1, 3600)
        check_number("--reconnect", patience, 0, math.inf)
        return Opened(LiveSource(address, timeout, patience), {}, [])
    path = Path(address)
    if not address or not path.exists():
        raise ValueError(f"{address or 'a source with no name'} does not exist")
    if path.is_file() and path.suffix.lower() in TIFF_SUFFIXES:
        return Opened(TiffStack(path, fps), {}, [path])
    annotated = read_annotated(path)
    if annotated is None and path.is_dir() and not list_images(path):
        raise ValueError(f"{path} holds no images; name a video, a folder of images or one sequence folder")
    source = annotated.open(fps) if annotated else open_recording(path, fps)
    files = [path, path / "seqinfo.ini", path / "sequence"]
    files += source.paths if isinstance(source, ImageFiles) else [Path(source.name)]
    source.name = str(path)
    if annotated is None:
        return Opened(source, {}, files)
    truths = dict(zip(annotated.identities or range(1, len(annotated.targets) + 1), annotated.targets, strict=True))
    return Opened(source, truths, files + [truth.truth_file for truth in truths.values()])
