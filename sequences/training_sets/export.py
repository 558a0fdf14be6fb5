"""Choosing a training set's frames, and writing them with their boxes."""

import hashlib
import re
import warnings
from collections.abc import Collection, Iterator, Sized
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import cv2
import numpy as np

from sketchtrack.frames import level_range
from sketchtrack.options import check_choice, check_integer, check_number
from sketchtrack.protocols import DOUBT
from sketchtrack.sequences.drawing.colours import colour_of
from sketchtrack.sequences.drawing.overlay import viewable
from sketchtrack.sequences.outlines.outline_file import Outlines, own_outlines
from sketchtrack.sequences.output_folders import filling
from sketchtrack.sequences.sources.source import Frame, Recording, check_same_size
from sketchtrack.sequences.tracks.exports import check_labels, clipped
from sketchtrack.sequences.tracks.rows import Tracks
from sketchtrack.sequences.tracks.stored import Labels, ProgressCallback, StoredTracks, TracksOrPath, no_progress
from sketchtrack.sequences.training_sets.contact_sheet import SHEET_NAME, ContactSheet
from sketchtrack.sequences.training_sets.formats import (
    COCO_ENTRIES,
    YOLO_ENTRIES,
    LabelledImage,
    write_coco,
    write_yolo,
)

_WRITERS = {"yolo": write_yolo, "coco": write_coco}
_ENCODINGS = {"jpg": (cv2.IMWRITE_JPEG_QUALITY, 95), "png": ()}
_STEM_CHARACTERS = 50


class TrainingSet(NamedTuple):
    """What was written."""

    images: int
    validation_images: int  # among them
    boxes: int
    classes: list[str]  # in the order of their numbers
    images_with_lost_targets: int  # on which a target may show without a box
    in_doubt: int  # images that were left out for that
    without_outline: int  # images that were left out of a set with masks, as one of their targets has none


def export_training_set(
    tracks: TracksOrPath,
    format: str,
    out: str | Path,
    *,
    source: str | Path | None = None,
    every: int = 1,
    validation: float = 0.0,
    masks: bool = False,
    keep_doubtful: bool = False,
    skip_lost: bool = False,
    image_format: str = "jpg",
    ids: Collection[int] | None = None,
    labels: Labels = None,
    force: bool = False,
    progress: ProgressCallback = no_progress,
) -> TrainingSet:
    """Write tracked frames as images, with a box for each target that is seen, clipped to the picture.

    An image on which a target is in doubt is left out: a wrong or missing label teaches a detector the wrong thing.

    Args:
        tracks: The track file.
        format: `yolo` or `coco`.
        out: The folder to write into. After an error it is as it was.
        source: The recording that was tracked, by default the one that the sidecar names.
        every: Take one frame in this many, from the first that has a row, or with `masks` an outline.
        validation: The share of the images to hold out. They are the last ones, since neighbours look alike.
        masks: Write outlines, and so take only frames on which every target has one.
        keep_doubtful: Keep the frames on which a target is in doubt.
        skip_lost: Of those, still leave out the ones on which a target is lost.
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
    rows, chosen = stored.rows, stored.chosen
    outlines, outlined = own_outlines(stored.path, rows, chosen) if masks else (None, np.where(chosen, 0, -1))
    # A frame without a row is never taken: nobody has said what it shows.
    frames = np.unique(rows.frame[outlined >= 0])
    frames = frames[(frames - frames[0]) % every == 0]
    is_doubtful = rows.lost & skip_lost if keep_doubtful else rows.lost | (rows.confidence < DOUBT)
    sure = np.setdiff1d(frames, rows.frame[chosen & is_doubtful])
    numbers = np.setdiff1d(sure, rows.frame[chosen & ~rows.lost & (outlined < 0)]).tolist()
    if not np.isin(numbers, rows.frame[chosen & ~rows.lost]).any():
        raise ValueError(f"{stored.path} has no frame to export: {_why_none(frames, sure, numbers, keep_doubtful)}")
    if validation and len(numbers) < 2:
        doubted = f", as a target is in doubt on {len(frames) - len(sure)} more" * (len(frames) > len(sure))
        advice = "correct those, or add --keep-doubtful" if doubted else "lower --every"
        raise ValueError(f"--val needs two images or more, and there is one{doubted}; {advice}")
    first_held_out = _first_held_out(numbers, validation)
    sheet = ContactSheet(len(numbers), names, {target: colour_of(stored.colour(target)) for target in names})
    entries = [*(YOLO_ENTRIES if format == "yolo" else COCO_ENTRIES), SHEET_NAME]
    with (
        stored.open_source(source) as opened,
        filling(out, entries, [*stored.inputs, *opened.files], force, kind="training set") as draft,
    ):
        recording = opened.source
        assert isinstance(recording, Recording)
        size, stem = (recording.width, recording.height), _file_stem(recording)
        images = []
        for frame in _eight_bit_frames(recording, numbers, progress):
            held_out = frame.number >= first_held_out
            part = ("val" if held_out else "train") if format == "yolo" and validation else ""
            name = PurePosixPath(part, f"{stem}_{frame.number:06}.{image_format}")
            _write_image(draft / "images" / name, frame.image, image_format)
            there = rows.on_frame(frame.number)
            seen = there[~there.lost & np.isin(there.id, list(names))]
            images.append(LabelledImage(name, frame.number, held_out, *_labels_of(seen, outlines, size)))
            sheet.offer(frame.image, images[-1])
        _WRITERS[format](draft, images, names, size)
        _write_image(draft / SHEET_NAME, sheet.picture(), "jpg")
    with_lost = np.isin([image.frame for image in images], rows.frame[chosen & rows.lost])
    counts = len(images), sum(image.for_validation for image in images), sum(len(image.ids) for image in images)
    left_out = len(frames) - len(sure), len(sure) - len(numbers)
    return TrainingSet(*counts, sorted(set(names.values())), int(with_lost.sum()), *left_out)


def _why_none(frames: Sized, sure: Sized, outlined: Sized, keep_doubtful: bool) -> str:
    if len(sure) and not len(outlined):
        return "none has an outline for every target; pick targets with --id, or leave out --masks"
    if len(sure) or keep_doubtful:
        return "its targets are lost on those chosen"
    advice = "correct them in the editor, pick targets with --id, or add --keep-doubtful"
    return f"a target is in doubt on each of the {len(frames)} chosen; {advice}"


def _first_held_out(numbers: list[int], share: float) -> float:
    if not share:
        return np.inf
    return numbers[-min(max(round(share * len(numbers)), 1), len(numbers) - 1)]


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


def _labels_of(
    rows: Tracks, outlines: Outlines | None, size: tuple[int, int]
) -> tuple[list[int], np.ndarray, list[list[np.ndarray]] | None]:
    """The ids, boxes and outlines of one frame's rows that are in the picture."""
    corners, inside = clipped(rows.box, size)
    boxes = np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]])[inside]
    if outlines is None:
        return rows.id[inside].tolist(), boxes, None
    polygons = [[part.clip(0, size) for part in outlines.polygons(at)] for at in outlines.indices(rows)[inside]]
    return rows.id[inside].tolist(), boxes, polygons


def _file_stem(recording: Recording) -> str:
    """The source's name and a digest of its content, so that the sets of several videos can be poured together."""
    name = re.sub(r"[^\w-]+", "_", Path(recording.name).resolve().stem)[:_STEM_CHARACTERS]
    return f"{name}_{hashlib.sha256(f'{recording.fingerprint()} {recording.channel}'.encode()).hexdigest()[:8]}"


def _write_image(path: Path, image: np.ndarray, image_format: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(
        cv2.imencode(f".{image_format}", image, _ENCODINGS[image_format])[1].tobytes()
    )  # imwrite hides errors
