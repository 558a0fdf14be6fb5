"""TrackingNet (Müller et al., ECCV 2018): each chunk, such as TEST, has anno/name.txt and frames/name/0.jpg."""

import os
from pathlib import Path

from sketchtrack.sequences.datasets.box_files import check_length, padded, read_boxes
from sketchtrack.sequences.datasets.layouts import TRACKINGNET
from sketchtrack.sequences.datasets.sequence import AnnotatedVideo, Sequence
from sketchtrack.sequences.sources.images import list_images, natural_key


def is_trackingnet_chunk(folder: Path) -> bool:
    has_frames = (folder / "frames").is_dir() or (folder / "zips").is_dir()
    return has_frames and any((folder / "anno").glob("[!.]*.txt"))


def is_trackingnet_video(folder: Path) -> bool:
    parent = Path(os.path.abspath(folder)).parent  # noqa: PTH100 (a link keeps its own place)
    return parent.name == "frames" and is_trackingnet_chunk(parent.parent)


def read_trackingnet_video(folder: Path) -> AnnotatedVideo:
    folder = Path(os.path.abspath(folder))  # noqa: PTH100 (a link keeps its own place)
    file = folder.parents[1] / "anno" / f"{folder.name}.txt"
    if not file.is_file():
        return AnnotatedVideo(folder.name, folder, (), lacks=file)
    truth, count = read_boxes(file, TRACKINGNET), len(list_images(folder))
    is_withheld = len(truth) == 1 < count
    if not is_withheld:
        check_length(file, len(truth), folder, count)
    target = Sequence(folder.name, folder, padded(truth, count), file, layout=TRACKINGNET, is_withheld=is_withheld)
    return AnnotatedVideo(folder.name, folder, (target,))


def read_trackingnet_chunk(chunk: Path) -> list[AnnotatedVideo]:
    folders = {folder.name: folder for folder in (chunk / "frames").glob("[!.]*") if folder.is_dir()}
    for file in sorted((chunk / "anno").glob("[!.]*.txt")):
        if file.stem not in folders:
            archive = chunk / "zips" / f"{file.stem}.zip"
            advice = f"; unpack {archive} there" if archive.is_file() else ""
            raise ValueError(f"{file} needs its images in {chunk / 'frames' / file.stem}, which is missing{advice}")
    return [read_trackingnet_video(folders[name]) for name in sorted(folders, key=natural_key)]
