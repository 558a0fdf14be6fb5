"""Choosing a training set's frames, and writing them with their boxes."""

import re
import warnings
from collections.abc import Collection, Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import cv2
import numpy as np

from sketchtrack.frames import level_range
from sketchtrack.options import check_choice, check_integer, check_number
from sketchtrack.sequences.drawing.overlay import viewable
from sketchtrack.sequences.output_folders import filling
from sketchtrack.sequences.sources.source import Frame, Recording, check_same_size
from sketchtrack.sequences.tracks.exports import check_labels
from sketchtrack.sequences.tracks.stored import Labels, ProgressCallback, StoredTracks, TracksOrPath, no_progress
from sketchtrack.sequences.training_sets.formats import (
    COCO_ENTRIES,
    YOLO_ENTRIES,
    LabelledImage,
    write_coco,
    write_yolo,
)

_WRITERS = {"yolo": write_yolo, "coco": write_coco}
_ENCODINGS = {"jpg": (cv2.IMWRITE_JPEG_QUALITY, 95), "png": ()}
_LEAST_SIDE = 0.5  # pixels of a box that must be left inside the picture
_OWN_FILE = re.compile(r".*_[0-9]{6,}\.(jpg|png|txt|npy)|.*\.cache|\.DS_Store|Thumbs\.db")  # or a trainer's, a system's
_STEM_CHARACTERS = 50


class TrainingSet(NamedTuple):
    """What was written."""

    images: int
    validation_images: int  # among them
    boxes: int
    classes: list[str]  # in the order of their numbers
    images_with_lost_targets: int  # on which a target may show without a box


def export_training_set(
    tracks: TracksOrPath,
    format: str,
    out: str | Path,
    *,
    source: str | Path | None = None,
    every: int = 1,
    validation: float = 0.0,
    skip_lost: bool = False,
    image_format: str = "jpg",
    ids: Collection[int] | None = None,
    labels: Labels = None,
    force: bool = False,
    progress: ProgressCallback = no_progress,
) -> TrainingSet:
    """Write tracked frames as images, with a box for each target that is seen, clipped to the picture.

    Args:
        tracks: The track file.
        format: `yolo` or `coco`.
        out: The folder to write into. After an error it is as it was.
        source: The recording that was tracked, by default the one that the sidecar names.
        every: Take one frame in this many, from the first that has a row.
        validation: The share of the images to hold out. They are the last ones, since neighbours look alike.
        skip_lost: Leave out the frames on which a target is lost.
        image_format: `jpg` or `png`.
        ids: The targets to give boxes, by default all.
        labels: Classes in place of the sidecar's: one text for all targets, or a text by id.
        force: Replace an earlier training set in `out`.
        progress: Called with the images done and their total. It may raise to stop.
    """
    check_choice("--format", format, _WRITERS)
    check_choice("--image-format", image_format, _ENCODINGS)
    check_integer("--every", every, 1, np.iinfo(np.int32).max)
    check_number("--val", validation, 0, 0.9)
    stored, out = StoredTracks.of(tracks, ids), Path(out)
    names = stored.labels(labels)
    check_labels(names.values())
    numbers = _chosen_frames(stored, every, skip_lost)
    first_held_out = _first_held_out(numbers, validation)
    if force:
        _check_only_a_training_set(out)
    entries = sorted({*YOLO_ENTRIES, *COCO_ENTRIES})
    with stored.open_source(source) as opened, filling(out, entries, [*stored.inputs, *opened.files], force) as draft:
        recording = opened.source
        assert isinstance(recording, Recording)
        size, stem = (recording.width, recording.height), _file_stem(recording.name)
        images = []
        for frame in _eight_bit_frames(recording, numbers, progress):
            held_out = frame.number >= first_held_out
            part = ("val" if held_out else "train") if format == "yolo" and validation else ""
            name = PurePosixPath(part, f"{stem}_{frame.number:06}.{image_format}")
            _write_image(draft / "images" / name, frame.image, image_format)
            images.append(LabelledImage(name, frame.number, held_out, *_seen_boxes(stored, frame.number, size)))
        _WRITERS[format](draft, images, names, size)
    with_lost = np.isin([image.frame for image in images], stored.rows.frame[stored.chosen & stored.rows.lost])
    counts = len(images), sum(image.for_validation for image in images), sum(len(image.ids) for image in images)
    return TrainingSet(*counts, sorted(set(names.values())), int(with_lost.sum()))


def _chosen_frames(stored: StoredTracks, every: int, skip_lost: bool) -> list[int]:
    """A frame without a row is never taken: nobody has said what it shows."""
    rows, chosen = stored.rows, stored.chosen
    frames = np.unique(rows.frame[chosen])
    frames = frames[(frames - frames[0]) % every == 0]
    if skip_lost:
        frames = np.setdiff1d(frames, rows.frame[chosen & rows.lost])
    if not np.isin(frames, rows.frame[chosen & ~rows.lost]).any():
        raise ValueError(f"{stored.path} has no box on the frames chosen: its targets are lost there")
    return frames.tolist()


def _first_held_out(numbers: list[int], share: float) -> float:
    if not share:
        return np.inf
    if len(numbers) < 2:
        raise ValueError("--val needs two images or more, and there is one; lower --every")
    return numbers[-min(max(round(share * len(numbers)), 1), len(numbers) - 1)]


def _check_only_a_training_set(out: Path) -> None:
    """`images` is a common name, and replacing a training set must not take a person's own pictures with it."""
    is_set = (out / "data.yaml").exists() or (out / "annotations.json").exists()
    for folder in (out / "images", out / "labels"):
        for path in (folder, *folder.rglob("*")):
            if path.is_file() and not (is_set and _OWN_FILE.fullmatch(path.name)):
                raise ValueError(
                    f"{path} is no part of an exported training set, and would be lost; choose another --out"
                )


def _eight_bit_frames(recording: Recording, numbers: list[int], progress: ProgressCallback) -> Iterator[Frame]:
    levels, damaged = None, []
    for done, number in enumerate(numbers):
        progress(done, len(numbers))
        if (frame := recording.frame(number)) is None:
            damaged.append(number)
            continue
        check_same_size(recording, frame)
        levels = levels or level_range(frame.image)
        yield frame._replace(image=viewable(frame.image, levels))
    if len(damaged) == len(numbers):
        raise ValueError(f"none of the chosen frames of {recording.name} can be read")
    if damaged:
        cause = f"{len(damaged)} frames of {recording.name} cannot be read, the first being {damaged[0]}"
        warnings.warn(f"{cause}; they are left out", stacklevel=1)
    progress(len(numbers), len(numbers))


def _seen_boxes(stored: StoredTracks, frame: int, size: tuple[int, int]) -> tuple[list[int], np.ndarray]:
    rows = stored.rows.on_frame(frame)
    rows = rows[~rows.lost & (np.isin(rows.id, stored.targets) if stored.ids else True)]
    top_left, bottom_right = (corner.clip(0, size) for corner in (rows.box[:, :2], rows.box[:, :2] + rows.box[:, 2:]))
    inside = (bottom_right - top_left >= _LEAST_SIDE).all(1)
    return rows.id[inside].tolist(), np.hstack([top_left, bottom_right - top_left])[inside]


def _file_stem(source: str) -> str:
    """The source's name starts each image's, so that the sets of several videos can be poured together."""
    return re.sub(r"[^\w-]+", "_", Path(source).resolve().stem)[:_STEM_CHARACTERS]


def _write_image(path: Path, image: np.ndarray, image_format: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(
        cv2.imencode(f".{image_format}", image, _ENCODINGS[image_format])[1].tobytes()
    )  # imwrite hides errors
