"""What happened along one sequence: overlap over time, and pictures of where each tracker lost its target."""

import warnings
from dataclasses import dataclass

import cv2
import numpy as np

from sketchtrack.eval.scoring.curves import NO_TRUTH, frame_scores, repaired
from sketchtrack.eval.trackers.opencv import as_bgr
from sketchtrack.frames import level_range
from sketchtrack.sequences.datasets.sequence import Sequence

LOST_OVERLAP = 0.1
LOST_FRAMES = 5
_PICTURES_A_TRACKER = 2
_PICTURE_SIZE = np.array([208, 156])
_TRUTH_COLOUR, _TRACKER_COLOUR = (80, 230, 80), (60, 60, 255)


@dataclass(frozen=True)
class Loss:
    tracker: str
    frame: int  # in the source
    length: int
    picture: bytes | None  # a JPEG


def lost_spans(overlaps: np.ndarray) -> list[range]:
    """Stretches of LOST_FRAMES or more with overlap under LOST_OVERLAP. Frames without truth change nothing."""
    rows = np.flatnonzero(overlaps != NO_TRUTH)
    edges = np.flatnonzero(np.diff(np.r_[False, overlaps[rows] < LOST_OVERLAP, False])).reshape(-1, 2)
    return [range(rows[first], rows[end - 1] + 1) for first, end in edges if end - first >= LOST_FRAMES]


def find_losses(sequence: Sequence, passes: dict[str, np.ndarray]) -> list[Loss]:
    """Each tracker's longest losses, given its boxes from the sequence's start."""
    truth = sequence.truth[sequence.start :]
    wanted = []
    for tracker, boxes in passes.items():
        spans = sorted(lost_spans(frame_scores(boxes, truth)[0]), key=len, reverse=True)[:_PICTURES_A_TRACKER]
        scored = repaired(boxes, truth)
        wanted += [(span, tracker, scored[span.start]) for span in spans]
    if not wanted:
        return []
    losses = []
    with warnings.catch_warnings(action="ignore"), sequence.open() as recording:  # the runs have reported any damage
        for span, tracker, box in sorted(wanted, key=lambda item: item[0].start):
            number = sequence.first_frame + sequence.start + int(span.start)
            frame = recording.frame(number)
            losses.append(Loss(tracker, number, len(span), frame and _picture(frame.image, truth[span.start], box)))
    return losses


def _picture(image: np.ndarray, truth: np.ndarray, box: np.ndarray) -> bytes:
    """Both boxes, with some of the scene round them."""
    size = np.array(image.shape[1::-1])
    corners = np.nan_to_num([[each[:2], each[:2] + each[2:]] for each in (truth, box)]).clip(-size, 2 * size)
    low, high = corners[:, 0].min(0).clip(0, size), corners[:, 1].max(0).clip(0, size)
    zoom = max((_PICTURE_SIZE / np.maximum(1.8 * (high - low), 80)).min(), (_PICTURE_SIZE / size).min())
    view = np.minimum(_PICTURE_SIZE / zoom, size).round().clip(1).astype(int)
    left, top = origin = ((low + high - view) / 2).clip(0, size - view).astype(int)
    crop = as_bgr(image[top : top + view[1], left : left + view[0]], level_range(image))
    shape = (view * zoom).round().clip(1).astype(int).tolist()
    picture = cv2.resize(crop, shape, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR)
    for ends, colour in zip(corners, (_TRUTH_COLOUR, _TRACKER_COLOUR), strict=True):
        first, last = ((ends - origin) * zoom).round().astype(int).tolist()
        cv2.rectangle(picture, first, last, colour, 2)
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()
