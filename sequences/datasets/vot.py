"""VOT's sequence folders, as its toolkit reads them (Kristan et al.), from VOT2013 to VOTS."""

import re
from pathlib import Path

from sketchtrack.sequences.datasets.box_files import check_length, padded, read_boxes, read_flags
from sketchtrack.sequences.datasets.layouts import VOT
from sketchtrack.sequences.datasets.sequence import Sequence
from sketchtrack.sequences.sources.images import natural_key
from sketchtrack.sequences.text_table import read_text

_CHANNELS = ("color", "ir", "depth")  # the first that a sequence has is tracked in


def is_vot(folder: Path) -> bool:
    """Before 2017 the images lay loose, beside tag files, in a folder that the data set's list.txt names."""
    if (folder / "sequence").is_file():
        return True
    if not vot_truth_files(folder):
        return False
    is_listed = (folder.absolute().parent / "list.txt").is_file()
    return (folder / "color").is_dir() or ((folder / "00000001.jpg").is_file() and (is_listed or bool(_tags(folder))))


def vot_channel(folder: Path) -> Path | None:
    """The folder of images that the `sequence` file names, if it is there."""
    text = read_text(folder / "sequence") if (folder / "sequence").is_file() else ""
    patterns = dict(re.findall(r"(?m)^\s*channels\.(\w+)\s*=\s*(\S.*?)\s*$", text))
    places = [folder / patterns[channel].replace("\\", "/") for channel in _CHANNELS if channel in patterns]
    return next((images for place in places if (images := place.parent if place.suffix else place).is_dir()), None)


def vot_truth_files(folder: Path) -> dict[str, Path]:
    """By the ending of each target's name. groundtruth__ignore.txt, with its second underscore, is no target."""
    files = sorted(folder.glob("groundtruth_[!_]*.txt"), key=lambda file: natural_key(file.name))
    several = {
        "-" + file.stem.partition("_")[2]: file for file in files if not file.stem.startswith("groundtruth_rect")
    }
    single = folder / "groundtruth.txt"
    return several or ({"": single} if single.is_file() else {})


def read_vot(folder: Path, name: str, source: Path, frame_count: int) -> list[Sequence]:
    """Truth may end early, as a test set's does after its first box."""
    attributes = tuple(file.stem for file in _tags(folder) if read_flags(file).any())
    targets = []
    for ending, file in vot_truth_files(folder).items():
        truth = read_boxes(file, VOT)
        if len(truth) > frame_count:
            check_length(file, len(truth), source, frame_count)
        is_withheld = len(truth) < frame_count and int(VOT.has_truth(truth).sum()) == 1
        truth = padded(truth, frame_count)
        targets.append(Sequence(name + ending, source, truth, file, 0, attributes, layout=VOT, is_withheld=is_withheld))
    return targets


def _tags(folder: Path) -> list[Path]:
    return sorted(file for suffix in ("tag", "label") for file in folder.glob(f"[!.]*.{suffix}"))
