"""GOT-10k (Huang, Zhao and Huang, PAMI 2021): name/ with its images, groundtruth.txt, meta_info.ini and labels."""

import re
import warnings
from pathlib import Path

import numpy as np

from sketchtrack.sequences.datasets.box_files import check_length, padded, read_boxes, read_flags
from sketchtrack.sequences.datasets.layouts import GOT10K
from sketchtrack.sequences.datasets.sequence import Sequence
from sketchtrack.sequences.sources.source import SourceWarning
from sketchtrack.sequences.text_table import read_text

FPS = 10.0
_OWN_FILES = ("meta_info.ini", "absence.label", "cover.label", "cut_by_image.label")


def is_got10k(folder: Path) -> bool:
    """A test sequence has none of the other files, so its name or its place must tell."""
    is_test = folder.absolute().parent.name == "test" and (folder / "00000001.jpg").is_file()
    return is_test or folder.absolute().name.startswith("GOT-10k_") or _has_own_files(folder)


def read_got10k(folder: Path, name: str, source: Path, frame_count: int) -> list[Sequence]:
    file = folder / "groundtruth.txt"
    truth = read_boxes(file, GOT10K)
    if len(truth) == 1 < frame_count:
        return [Sequence(name, source, padded(truth, frame_count), file, layout=GOT10K, is_withheld=True)]
    check_length(file, len(truth), source, frame_count)
    if _has_own_files(folder):
        truth[read_flags(folder / "absence.label", len(truth)) > 0] = np.nan
        if (cover := folder / "cover.label").is_file():
            truth[read_flags(cover, len(truth)) == 0] = np.nan  # nothing of the target shows
        else:
            warnings.warn(f"{cover} is missing; only absence.label is used", SourceWarning, stacklevel=1)
    meta = folder / "meta_info.ini"
    kinds = re.findall(r"(?m)^root_class\s*[:=]\s*(\S.*?)\s*$", read_text(meta)) if meta.is_file() else []
    return [Sequence(name, source, truth, file, attributes=tuple(kinds), layout=GOT10K)]


def _has_own_files(folder: Path) -> bool:
    return any((folder / name).is_file() for name in _OWN_FILES)
