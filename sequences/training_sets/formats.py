"""The label files of YOLO and COCO."""

import json
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import numpy as np
import yaml

from sketchtrack.sequences.outlines.outline_file import Polygons, as_one_polygon, polygons_area

YOLO_ENTRIES = ("data.yaml", "images/", "labels/")
COCO_ENTRIES = ("annotations.json", "annotations_train.json", "annotations_val.json", "images/")

_FOR_YOLOV5 = "# YOLOv5 looks in its own folder. For it, add a line: path: /the/whole/path/of/this/folder\n"


class LabelledImage(NamedTuple):
    name: PurePosixPath  # within images/
    frame: int
    for_validation: bool
    ids: list[int]
    boxes: np.ndarray  # (n, 4), inside the picture
    outlines: list[Polygons] | None = None  # for each box, in a set with masks


def write_yolo(folder: Path, images: Sequence[LabelledImage], labels: dict[int, str], size: tuple[int, int]) -> None:
    """A text file an image, and `data.yaml`.

    A line is a class and, as shares of the picture, `centre-x centre-y width height` or an outline's `x y x y ...`.
    """
    names, classes = _classes(labels)
    for image in images:
        if image.outlines:
            shares = [(as_one_polygon(outline) / size).ravel() for outline in image.outlines]
        else:
            centred = np.hstack([image.boxes[:, :2] + image.boxes[:, 2:] / 2, image.boxes[:, 2:]])
            shares = list(centred / np.tile(size, 2))
        lines = (
            f"{classes[target]} {' '.join(f'{share:.6f}' for share in row)}\n"
            for target, row in zip(image.ids, shares, strict=True)
        )
        path = folder / "labels" / image.name.with_suffix(".txt")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(lines), "ascii", newline="")
    # With no `path`, trainers look beside this file, so the set can be moved. They need a `val`, even without a split.
    train, val = (str("images" / image.name.parent) for image in (images[0], images[-1]))
    # Quoted, since readers of YAML differ on which bare words are numbers and truth values.
    quoted = yaml.safe_dump(names, default_style='"', allow_unicode=True)
    text = f"{_FOR_YOLOV5}train: {train}\nval: {val}\nnc: {len(names)}\nnames:\n{quoted}"
    (folder / "data.yaml").write_text(text, "utf-8", newline="")


def write_coco(folder: Path, images: Sequence[LabelledImage], labels: dict[int, str], size: tuple[int, int]) -> None:
    """`annotations.json` of all images and, where some are for validation, a file for each part."""
    parts = {"annotations.json": images}
    if images[-1].for_validation:
        parts["annotations_train.json"] = [image for image in images if not image.for_validation]
        parts["annotations_val.json"] = [image for image in images if image.for_validation]
    for name, part in parts.items():
        (folder / name).write_text(json.dumps(_coco(part, labels, size)) + "\n", "ascii", newline="")


def _coco(images: Sequence[LabelledImage], labels: dict[int, str], size: tuple[int, int]) -> dict[str, Any]:
    """Ids count from 1, since COCO's evaluation takes 0 for no match."""
    names, classes = _classes(labels)
    boxes = [
        (image, target, box, image.outlines[place] if image.outlines else [])
        for image in images
        for place, (target, box) in enumerate(zip(image.ids, image.boxes.round(4).tolist(), strict=True))
    ]
    return {
        "info": {"description": "Exported by sketchtrack"},
        "licenses": [],
        "categories": [{"id": number, "name": name, "supercategory": ""} for number, name in enumerate(names, 1)],
        "images": [
            {
                "id": image.frame + 1,
                "file_name": str(image.name),
                "width": size[0],
                "height": size[1],
                "frame": image.frame,
            }
            for image in images
        ],
        "annotations": [
            {
                "id": number,
                "image_id": image.frame + 1,
                "category_id": classes[target] + 1,
                "track_id": target,
                "bbox": box,
                "area": round(polygons_area(outline) if outline else box[2] * box[3], 4),
                "segmentation": [polygon.ravel().round(2).tolist() for polygon in outline],
                "iscrowd": 0,
            }
            for number, (image, target, box, outline) in enumerate(boxes, 1)
        ],
    }


def _classes(labels: dict[int, str]) -> tuple[list[str], dict[int, int]]:
    """The names, sorted so that videos with the same labels number them alike, and each target's place among them."""
    names = sorted(set(labels.values()))
    return names, {target: names.index(label) for target, label in labels.items()}
