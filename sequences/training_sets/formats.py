"""The label files of YOLO and COCO."""

import json
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import numpy as np
import yaml

YOLO_ENTRIES = ("data.yaml", "images/", "labels/")
COCO_ENTRIES = ("annotations.json", "annotations_train.json", "annotations_val.json", "images/")


class LabelledImage(NamedTuple):
    name: PurePosixPath  # within images/
    frame: int
    for_validation: bool
    ids: list[int]
    boxes: np.ndarray  # (n, 4), inside the picture


def write_yolo(folder: Path, images: Sequence[LabelledImage], labels: dict[int, str], size: tuple[int, int]) -> None:
    """A text file an image, of `class centre-x centre-y width height` as shares of the picture, and `data.yaml`."""
    names, classes = _classes(labels)
    for image in images:
        shares = np.hstack([image.boxes[:, :2] + image.boxes[:, 2:] / 2, image.boxes[:, 2:]]) / np.tile(size, 2)
        lines = (
            f"{classes[target]} {x:.6f} {y:.6f} {w:.6f} {h:.6f}\n"
            for target, (x, y, w, h) in zip(image.ids, shares.tolist(), strict=True)
        )
        path = folder / "labels" / image.name.with_suffix(".txt")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(lines), "ascii", newline="")
    # With no `path`, trainers look beside this file, so the set can be moved. They need a `val`, even without a split.
    train, val = (str("images" / image.name.parent) for image in (images[0], images[-1]))
    # Quoted, since readers of YAML differ on which bare words are numbers and truth values.
    quoted = yaml.safe_dump(names, default_style='"', allow_unicode=True)
    text = f"train: {train}\nval: {val}\nnc: {len(names)}\nnames:\n{quoted}"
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
        (image, target, box)
        for image in images
        for target, box in zip(image.ids, image.boxes.round(4).tolist(), strict=True)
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
                "area": round(box[2] * box[3], 4),
                "segmentation": [],
                "iscrowd": 0,
            }
            for number, (image, target, box) in enumerate(boxes, 1)
        ],
    }


def _classes(labels: dict[int, str]) -> tuple[list[str], dict[int, int]]:
    """The names, sorted so that videos with the same labels number them alike, and each target's place among them."""
    names = sorted(set(labels.values()))
    return names, {target: names.index(label) for target, label in labels.items()}
