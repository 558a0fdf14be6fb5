"""Scores on real footage, against stored ones. When a change raises a score, store the new one."""

from itertools import islice

import cv2
import numpy as np
import pytest

from sketchtrack import create, create_multi
from sketchtrack.box import overlap
from sketchtrack.eval.benchmarks.footage.frames import images_of
from sketchtrack.eval.running.following import follow_one, follow_several
from sketchtrack.eval.running.subjects import mot_sequences, single_targets
from sketchtrack.eval.scoring.identities import true_boxes

TOLERANCE = 0.04  # processors round differently, and a tracker's errors feed on themselves
FRAMES = 120
MEAN_OVERLAPS = {  # of `default` and `fast`
    "otb/Couple": (0.78, 0.79),
    "otb/Crossing": (0.83, 0.83),
    "otb/Deer": (0.82, 0.81),
    "otb/Man": (0.84, 0.86),
    "wild/vot-ball": (0.85, 0.85),
    "wild/vot-woman": (0.80, 0.84),
}
HELD = {("ETH-Sunnyday", 80): 0.97, ("Fluo-N2DL-HeLa-01", 20): 0.90}  # over so many frames


@pytest.mark.parametrize("path", MEAN_OVERLAPS)
def test_one_target(data, path):
    (sequence,) = single_targets(data / path)
    truth = sequence.truth[:FRAMES]
    images = list(images_of(sequence, range(len(truth))))
    boxes = [follow_one(create(name), images, sequence.box(0)).boxes for name in ("default", "fast")]
    assert tuple(np.nanmean(overlap(boxes, truth), 1)) == pytest.approx(MEAN_OVERLAPS[path], abs=TOLERANCE)


@pytest.mark.parametrize(("name", "frames"), HELD)
def test_a_crowd(data, name, frames):
    (sequence,) = mot_sequences(data / "mot", [name])
    with sequence.open() as recording:
        made = follow_several(create_multi(), islice(recording.frames(), frames), sequence.targets)
    held = np.mean(overlap(made.boxes, true_boxes(made, sequence.targets)) >= 0.5)
    assert held == pytest.approx(HELD[name, frames], abs=TOLERANCE)


@pytest.mark.parametrize(("left", "right"), [(130, 182), (145, 185)])
def test_a_walker_is_found_past_a_patterned_wall_that_the_box_sticks_on(data, left, right):
    (street,), (road,) = single_targets(data / "otb/Crossing"), single_targets(data / "otb/Car4")
    images = [image.copy() for image in images_of(street, range(FRAMES))]
    (picture,) = images_of(road, range(1))
    for image in images:
        image[:, left:right] = cv2.resize(picture[:100, :200], (right - left, len(image)))
    boxes = follow_one(create(), images, street.box(0)).boxes
    assert np.mean(overlap(boxes, street.truth[:FRAMES])[85:] > 0.3) >= 0.9
