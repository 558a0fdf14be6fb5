"""The accuracy gate: the yardstick's overall score may rise, but not fall. When it rises, store the new one."""

import cv2
import numpy as np
import pytest

from sketchtrack import create
from sketchtrack.box import overlap
from sketchtrack.engine.settings import DEFAULT
from sketchtrack.eval.benchmarks.footage.frames import images_of
from sketchtrack.eval.benchmarks.yardstick.cross_validation import Fit, cross_validate
from sketchtrack.eval.benchmarks.yardstick.footage import find_footage
from sketchtrack.eval.benchmarks.yardstick.scores import overall_of
from sketchtrack.eval.running.following import follow_one
from sketchtrack.eval.running.subjects import single_targets

OVERALL = 0.825
ROUNDING = 0.015  # processors round differently, and a tracker's errors feed on themselves
FRAMES = 120


@pytest.mark.slow
def test_the_overall_score_has_not_fallen(data):
    videos = find_footage([data / name for name in ("wild", "otb", "mot")])
    assert overall_of(cross_validate(videos, DEFAULT, Fit.read(), 3, lambda *_: None))["overall"] > OVERALL - ROUNDING


@pytest.mark.parametrize(("left", "right"), [(130, 182), (145, 185)])
def test_a_walker_is_found_past_a_patterned_wall_that_the_box_sticks_on(data, left, right):
    (street,), (road,) = single_targets(data / "otb/Crossing"), single_targets(data / "otb/Car4")
    images = [image.copy() for image in images_of(street, range(FRAMES))]
    (picture,) = images_of(road, range(1))
    for image in images:
        image[:, left:right] = cv2.resize(picture[:100, :200], (right - left, len(image)))
    boxes = follow_one(create(), images, street.box(0)).boxes
    assert np.mean(overlap(boxes, street.truth[:FRAMES])[85:] > 0.3) >= 0.9
