"""UAV123 as published (Mueller, Smith and Ghanem, ECCV 2016).

Frames are in data_seq/SET/VIDEO, boxes in anno/SET/TARGET.txt and attributes in anno/SET/att/TARGET.txt, where SET
is UAV123 or UAV123_10fps. UAV20L has boxes of its own, on UAV123's frames.
"""

from pathlib import Path

from sketchtrack.sequences.datasets.box_files import read_attribute_flags, read_boxes
from sketchtrack.sequences.datasets.layouts import UAV123
from sketchtrack.sequences.datasets.sequence import AnnotatedVideo, Sequence, image_numbers
from sketchtrack.sequences.sources.images import list_images, natural_key

# In the order of the flags in an attribute file.
ATTRIBUTES = {
    "SV": "scale variation",
    "ARC": "aspect ratio change",
    "LR": "low resolution",
    "FM": "fast motion",
    "FOC": "full occlusion",
    "POC": "partial occlusion",
    "OV": "out of view",
    "BC": "background clutter",
    "IV": "illumination variation",
    "VC": "viewpoint change",
    "CM": "camera motion",
    "SOB": "similar object",
}

# The image at 30 fps on which each part of a split video starts: car1_2 starts on car1's image 751.
PART_STARTS = {
    "bird1": (1, 775, 1573),
    "car1": (1, 751, 1627),
    "car6": (1, 487, 1807, 2953, 3925),
    "car8": (1, 1357),
    "car16": (1, 415),
    "group1": (1, 1333, 2515, 3925),
    "group2": (1, 907, 1771),
    "group3": (1, 1567, 2827, 4369),
    "person2": (1, 1189),
    "person4": (1, 1501),
    "person5": (1, 877),
    "person7": (1, 1249),
    "person8": (1, 1075),
    "person12": (1, 601),
    "person14": (1, 847, 1813),
    "person17": (1, 1501),
    "person19": (1, 1243, 2791),
    "truck4": (1, 577),
    "uav1": (1, 1555, 2473),
}


def is_uav_video(folder: Path) -> bool:
    """Whether the folder is data_seq/SET/VIDEO, with anno/SET in its place."""
    parents = folder.resolve().parents if ".." in folder.parts else folder.absolute().parents
    return len(parents) > 2 and parents[1].name == "data_seq" and (parents[2] / "anno" / parents[0].name).is_dir()


def is_uav_annotations(folder: Path) -> bool:
    """Whether the folder is anno/SET, with data_seq in its place."""
    parent = folder.absolute().parent
    return parent.name == "anno" and (parent.parent / "data_seq").is_dir()


def read_uav_video(folder: Path, annotations: Path | None = None) -> AnnotatedVideo:
    folder = folder.resolve() if ".." in folder.parts else folder.absolute()
    annotations = annotations or folder.parents[2] / "anno" / folder.parent.name
    stride = 3 if "10fps" in folder.parent.name else 1
    starts = {folder.name: 1}
    starts |= {f"{folder.name}_{part}": image for part, image in enumerate(PART_STARTS.get(folder.name, ()), 1)}
    images = list_images(folder)
    targets = []
    for name, image in starts.items():
        file = annotations / f"{name}.txt"
        if file.is_file():
            truth = read_boxes(file, UAV123)
            first_frame = _first_frame(file, images, (image - 1) // stride + 1, len(truth))
            flags = annotations / "att" / file.name
            attributes = read_attribute_flags(flags, ATTRIBUTES) if flags.is_file() else ()
            targets.append(Sequence(name, folder, truth, file, first_frame, attributes, layout=UAV123))
    return AnnotatedVideo(folder.name, folder, tuple(targets), 30 / stride)


def read_uav_set(annotations: Path) -> list[AnnotatedVideo]:
    """The videos at hand that anno/SET describes."""
    annotations = annotations.absolute()
    frames = annotations.parents[1] / "data_seq" / ("UAV123" if annotations.name == "UAV20L" else annotations.name)
    folders = sorted(frames.glob("[!.]*/"), key=lambda folder: natural_key(folder.name))
    videos = (read_uav_video(folder, annotations) for folder in folders if folder.is_dir())
    return [video for video in videos if video.targets]


def _first_frame(file: Path, images: list[Path], first_image: int, count: int) -> int:
    numbers = image_numbers(images)
    wanted = range(first_image, first_image + count)
    missing = sorted(set(wanted) - set(numbers))
    if missing or not count:
        cause = f"image {missing[0]} is missing" if missing else "it is empty"
        raise ValueError(f"{file} has {count} boxes, for the images from {first_image} on, but {cause}")
    return numbers.index(first_image)
