"""What happened along one sequence: overlap over time, and pictures of where each tracker lost its target."""

import warnings
from dataclasses import dataclass

import cv2
import numpy as np

from sketchtrack.eval.running.following import Outcome
from sketchtrack.eval.running.subjects import MotSequence, Subject
from sketchtrack.eval.scoring.curves import NO_TRUTH, compare, repaired
from sketchtrack.eval.scoring.identities import true_boxes
from sketchtrack.eval.trackers.opencv import as_bgr
from sketchtrack.frames import level_range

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


@dataclass(frozen=True)
class Timeline:
    frames: range  # in the source
    overlaps: dict[str, np.ndarray]  # by tracker, on each frame: the mean of its targets, or NaN with no truth
    losses: list[Loss]


def lost_spans(overlaps: np.ndarray) -> list[range]:
    """Stretches of LOST_FRAMES or more with overlap under LOST_OVERLAP. Frames without truth change nothing."""
    rows = np.flatnonzero(overlaps != NO_TRUTH)
    edges = np.flatnonzero(np.diff(np.r_[False, overlaps[rows] < LOST_OVERLAP, False])).reshape(-1, 2)
    return [range(rows[first], rows[end - 1] + 1) for first, end in edges if end - first >= LOST_FRAMES]


def make_timeline(sequence: Subject, runs: dict[str, Outcome]) -> Timeline:
    """From one run of each tracker."""
    start = 0 if isinstance(sequence, MotSequence) else sequence.start
    frames = range(sequence.first_frame + start, sequence.first_frame + sequence.length)
    means, wanted = {}, []
    for tracker, run in runs.items():
        if isinstance(sequence, MotSequence):
            (numbers, owners), boxes, truth = run.owners.T, run.boxes, true_boxes(run, sequence.targets)
        else:
            numbers, owners, truth = np.array(frames), np.zeros(len(frames)), sequence.truth[start:]
            boxes = repaired(run.boxes, truth)
        overlaps = compare(boxes, truth, sequence.layout).overlaps
        known = overlaps != NO_TRUTH
        sums, counts = (np.bincount(numbers - frames.start, w, len(frames)) for w in (overlaps * known, known))
        means[tracker] = sums / np.where(counts, counts, np.nan)
        spans = []
        for rows in (np.flatnonzero(owners == owner) for owner in np.unique(owners)):
            spans += [(len(span), rows[span.start]) for span in lost_spans(overlaps[rows])]
        for length, row in sorted(spans, key=lambda span: -span[0])[:_PICTURES_A_TRACKER]:
            wanted.append((int(numbers[row]), length, tracker, truth[row], boxes[row]))
    losses = []
    if wanted:
        with warnings.catch_warnings(action="ignore"), sequence.open() as recording:  # the runs reported any damage
            for number, length, tracker, true_box, box in sorted(wanted, key=lambda item: item[0]):
                frame = recording.frame(number)
                losses.append(Loss(tracker, number, length, frame and _picture(frame.image, true_box, box)))
    return Timeline(frames, means, losses)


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
