"""Light, lenses and animals that a correlation filter alone does not follow."""

import cv2
import numpy as np
import pytest

from sketchtrack import create, create_multi
from sketchtrack.box import overlap
from sketchtrack.eval.running.following import follow_one


def grain(rng, image, deviation=3):
    return (image + rng.normal(0, deviation, image.shape)).clip(0, 255).astype(np.uint8)


def test_a_camera_that_turns_from_colour_to_grey_is_followed(draw):
    frames = [draw((60 + 3 * n, 100)) for n in range(50)]
    frames[20:] = [cv2.cvtColor(frame[..., 2] // 2 + 40, cv2.COLOR_GRAY2BGR) for frame in frames[20:]]
    made = follow_one(create(), frames, (40, 80, 40, 40))
    assert overlap(made.boxes[-1], (187, 80, 40, 40)) > 0.7 and not made.lost[25:].any()


@pytest.mark.parametrize(("step", "over"), [(600, 1), (-500, 25)])
def test_thermal_levels_may_step_or_drift(draw, step, over):
    offsets = 3000 + step * np.clip((np.arange(50) - 15) / over, 0, 1)
    frames = [(draw((60 + 3 * n, 100))[..., 2] + offset).astype(np.uint16) for n, offset in enumerate(offsets)]
    made = follow_one(create(), frames, (40, 80, 40, 40))
    assert overlap(made.boxes[-1], (187, 80, 40, 40)) > 0.7 and not made.lost.any()


@pytest.mark.parametrize("ends", [(1, 3), (3, 1)])
def test_a_zoom_of_three_times_in_twelve_frames_is_followed(draw, ends):
    zooms, still = np.r_[[ends[0]] * 8, np.geomspace(*ends, 13), [ends[1]] * 8], draw((180, 110))
    frames = [cv2.warpAffine(still, cv2.getRotationMatrix2D((190, 115), 0, zoom), (400, 240)) for zoom in zooms]
    truth = np.c_[190 - 30 * zooms, 115 - 25 * zooms, 40 * zooms, 40 * zooms]
    made = follow_one(create(), frames, truth[0])
    assert overlap(made.boxes, truth)[-5:].min() > 0.6 and not made.lost[-5:].any()


def test_the_box_goes_with_one_daughter_of_a_dividing_cell():
    rng, frames = np.random.default_rng(0), []
    for n in range(60):
        image, half = np.full((120, 160), 25, np.uint8), max(n - 15, 0)
        for x in (80 - half, 80 + half):
            cv2.circle(image, (x, 60), 14 - min(half // 4, 3), 170, -1, cv2.LINE_AA)
        frames.append(grain(rng, cv2.GaussianBlur(image, (0, 0), 1.2)))
    made = follow_one(create(), frames, (65, 45, 31, 31))
    assert overlap(made.boxes[-1], [(x - 11, 49, 23, 23) for x in (36, 124)]).max() > 0.6 and not made.lost[-1]


def test_look_alike_fish_that_dart_and_turn_on_a_plain_ground_keep_their_boxes():
    rng, tracker = np.random.default_rng(1), create_multi()
    centres, angles = np.array([(70.0, 70), (200, 80), (130, 190)]), np.array([0.0, 90, 0])
    for n in range(50):
        if n % 8 == 7:
            centres, angles = centres + rng.uniform(-18, 18, (3, 2)), angles + rng.uniform(-80, 80, 3)
        masks = [
            cv2.ellipse(np.zeros((260, 280), np.uint8), ((x, y), (50, 9), angle), 1, -1)
            for (x, y), angle in zip(centres.tolist(), angles.tolist(), strict=True)
        ]
        image, truth = grain(rng, 200.0 - 130 * np.max(masks, 0)), [cv2.boundingRect(mask) for mask in masks]
        if n == 0:
            for box in truth:
                tracker.add(image, box)
        assert overlap([each.box for each in tracker.update(image).values()], truth).min() > 0.6
