"""LaSOT (Fan et al., CVPR 2019): class/name/ with img/, groundtruth.txt, full_occlusion.txt and out_of_view.txt."""

from pathlib import Path

import numpy as np

from sketchtrack.sequences.datasets.box_files import check_length, read_attribute_flags, read_boxes, read_flags
from sketchtrack.sequences.datasets.layouts import LASOT
from sketchtrack.sequences.datasets.sequence import Sequence

# In the order of the flags in an attribute file.
ATTRIBUTES = {
    "IV": "illumination variation",
    "POC": "partial occlusion",
    "DEF": "deformation",
    "MB": "motion blur",
    "CM": "camera motion",
    "ROT": "rotation",
    "BC": "background clutter",
    "VC": "viewpoint change",
    "SV": "scale variation",
    "FOC": "full occlusion",
    "FM": "fast motion",
    "OV": "out of view",
    "LR": "low resolution",
    "ARC": "aspect ratio change",
}
_ABSENCE_FILES = ("full_occlusion.txt", "out_of_view.txt")
_SURPLUS_IMAGES = "monkey-17"  # the toolkit scores only as many of its frames as have boxes


def is_lasot(folder: Path) -> bool:
    is_described = (folder / "nlp.txt").is_file() and folder.absolute().name.rpartition("-")[2].isdecimal()
    return is_described or any((folder / name).is_file() for name in _ABSENCE_FILES)


def read_lasot(folder: Path, name: str, source: Path, frame_count: int) -> list[Sequence]:
    file = folder / "groundtruth.txt"
    truth = read_boxes(file, LASOT)
    if name != _SURPLUS_IMAGES or len(truth) > frame_count:
        check_length(file, len(truth), source, frame_count)
    for flags in _ABSENCE_FILES:
        truth[read_flags(folder / flags, len(truth)) > 0] = np.nan
    return [Sequence(name, source, truth, file, attributes=_attributes(folder, name), layout=LASOT)]


def _attributes(folder: Path, name: str) -> tuple[str, ...]:
    """They come with the toolkit, whose annos/ or annos/att/ the user may put beside the sequences or classes."""
    places = (parent / inner for parent in folder.absolute().parents[:2] for inner in ("att", "annos/att"))
    file = next((file for place in places if (file := place / f"{name}.txt").is_file()), None)
    return read_attribute_flags(file, ATTRIBUTES) if file else ()
