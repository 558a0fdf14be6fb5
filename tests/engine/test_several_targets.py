"""The default tracker on drawn scenes whose truth is exact."""

import cv2
import numpy as np
import pytest

from sketchtrack import create, create_multi
from sketchtrack.box import overlap
from sketchtrack.sequences.synthetic.artwork import ladybird, leaf
from sketchtrack.sequences.synthetic.clips import Actor, Clip, dusk_clip, plain_clip

RED, YELLOW = (35, 40, 225), (40, 205, 240)
GROUND = plain_clip(size=(320, 200)).ground


def beetle(colour, x, y, side=36):
    return Actor(ladybird(np.random.default_rng(0), colour), np.stack(np.broadcast_arrays(x, y, side, 0.0), 1))


def big_leaf(x, y, side):
    poses = np.stack(np.broadcast_arrays(x, y, side, 0.0), 1)
    return Actor(leaf(np.random.default_rng(0), (55, 150, 70), 256), poses)


def track(clip, name="default", alter=lambda number, image: image):
    """Overlap with the truth, confidence and the lost flag, each (frames, targets)."""
    tracker, rows = create_multi(name), []
    for box in clip.truth[0]:
        tracker.add(clip.frame(0).image, box)
    for number, _, image in clip.frames():
        found = tracker.update(alter(number, image)).values()
        rows.append([(*estimate.box, estimate.confidence, estimate.lost) for estimate in found])
    rows = np.array(rows)
    return overlap(rows[..., :4], clip.truth), rows[..., 4], rows[..., 5] > 0


@pytest.mark.parametrize("colour", [RED, YELLOW], ids=["twins", "unlike"])
@pytest.mark.parametrize("offset", [-4, 4], ids=["the upper in front", "the lower in front"])
def test_targets_that_cross_keep_their_identities(colour, offset):
    x = np.linspace(70, 250, 60)
    overlaps, _, lost = track(Clip("", GROUND, [beetle(RED, x, 100), beetle(colour, x[::-1], 100 + offset)], noise=2))
    assert (overlaps[40:] > 0.6).all() and not lost[40:].any()
    assert (overlaps > 0.5).mean() > 0.9


def test_a_target_under_cover_is_lost_and_then_found():
    x = np.linspace(30, 290, 80)
    overlaps, confidence, lost = track(Clip("", GROUND, [beetle(RED, x, 100)], [big_leaf(0 * x + 160, 100, 150)]))
    assert not lost[:15].any() and lost[38:44].all() and not lost[70:].any()
    assert confidence[38:44].max() < 0.2 and confidence[70:].min() > 0.7
    assert (overlaps[38:44] > 0.3).all()  # it coasts
    assert (overlaps[70:] > 0.6).all()


def test_a_target_that_jumps_is_taken_back_and_its_twin_is_left_alone():
    time = np.arange(90)
    jumper = beetle(RED, np.where(time < 20, 100 + time, 140 - time / 2), np.where(time < 20, 60, 135))
    overlaps, _, lost = track(Clip("", GROUND, [jumper, beetle(RED, 175 + time / 4, 60)], noise=2))
    assert (overlaps[:, 1] > 0.6).all() and not lost[:, 1].any()
    assert (overlaps[75:, 0] > 0.6).all() and not lost[75:, 0].any()
    assert (lost[24:, 0] | (overlaps[24:, 0] > 0.3)).all()


def test_a_target_that_leaves_stays_lost():
    time = np.arange(90)
    _, _, lost = track(Clip("", GROUND, [beetle(RED, 250 + 5 * time, 60), beetle(YELLOW, 250 - time, 110)]))
    assert lost[25:, 0].all() and not lost[:, 1].any()


@pytest.mark.parametrize("interlude", ["black", "another scene"])
def test_an_interruption_is_flagged_and_survived(interlude):
    other = plain_clip(seed=5).ground[:240, :320] * (interlude != "black")
    clip = plain_clip(targets=3, frames=70)
    overlaps, _, lost = track(clip, alter=lambda number, image: other if 20 <= number < 35 else image)
    assert lost[24:35].all()
    assert (overlaps[55:] > 0.6).all() and not lost[55:].any()


def test_a_target_that_stands_still_does_not_fade_into_the_background():
    clip = Clip("", GROUND, [beetle(RED, np.full(150, 100), 100)], noise=3)
    tracker = create_multi()
    for number, _, image in clip.frames():
        estimates = tracker.update(image)
        if number == 30:  # by now it has been learned as background
            tracker.add(image, clip.truth[0, 0])
    assert overlap(estimates[1].box, clip.truth[0, 0]) > 0.7 and estimates[1].confidence > 0.7


def test_a_jolt_of_the_camera_is_not_taken_for_motion():
    pans = np.repeat([(-20, 0), (20, 12), (-15, -12), (20, 0)], 10, axis=0)
    targets = [beetle(RED, x - pans[:, 0], 100 - pans[:, 1], 24) for x in (130, 170)]
    overlaps, _, lost = track(Clip("", GROUND, targets, pans=pans, noise=2))
    assert (overlaps > 0.6).all() and not lost.any()


def test_the_box_keeps_its_size_when_the_camera_travels_behind_the_target():
    clip, tracker = Clip("", GROUND, [beetle(RED, np.full(50, 160), 100)]), create_multi()
    for number in range(clip.count):
        zoom = cv2.getRotationMatrix2D((GROUND.shape[1] / 2, GROUND.shape[0] / 2), 0, 1.02**number)
        clip.ground = cv2.warpAffine(GROUND, zoom, GROUND.shape[1::-1])
        image = clip.frame(number).image
        if number == 0:
            tracker.add(image, clip.truth[0, 0])
        assert overlap(tracker.update(image)[1].box, clip.truth[0, 0]) > 0.65


def test_the_box_grows_with_its_target():
    side = np.geomspace(30, 60, 90)
    overlaps, _, _ = track(Clip("", GROUND, [beetle(RED, 3 * side, 100, side)]))
    assert overlaps.min() > 0.65


def test_three_targets_in_dim_changing_light():
    overlaps, _, lost = track(dusk_clip())
    assert (overlaps > 0.5).mean() > 0.97 and lost.mean() < 0.03


def test_the_papers_tracker_follows_with_each_metric():
    clip = plain_clip(targets=2, frames=20)
    boxes = set()
    for metric in ("bigl1", "bigl2", "euclidean"):
        tracker = create_multi("bigl", metric=metric)
        for box in clip.truth[0]:
            tracker.add(clip.frame(0).image, box)
        found = [tracker.update(frame.image) for frame in clip.frames()][-1]
        assert (overlap([estimate.box for estimate in found.values()], clip.truth[-1]) > 0.6).all()
        assert tracker.inspect()[1].particles.shape == (500, 4)
        boxes.add(found[1].box)
    assert len(boxes) == 3


def test_a_second_box_far_away_changes_nothing_for_the_first():
    clip = Clip("", GROUND, [beetle(RED, np.linspace(60, 140, 40), 70)], noise=2)
    alone, paired, first = create(), create_multi(), clip.frame(0).image
    alone.init(first, clip.truth[0, 0])
    paired.add(first, clip.truth[0, 0])
    for number, _, image in clip.frames():
        assert overlap(alone.update(image).box, paired.update(image)[1].box) > 0.98
        if number == 10:
            paired.add(image, (290, 170, 24, 24))


def test_two_boxes_on_one_object_are_not_both_sure():
    clip = Clip("", GROUND, [beetle(RED, np.linspace(60, 200, 40), 100), beetle(RED, 260, np.full(40, 100))], noise=2)
    tracker = create_multi()
    for box in clip.truth[0]:
        tracker.add(clip.frame(0).image, box)
    del clip.targets[1]
    last = [tracker.update(frame.image) for frame in clip.frames()][-1]
    assert overlap(last[1].box, clip.truth[-1, 0]) > 0.6 and not last[1].lost and last[2].lost


@pytest.mark.parametrize("name", ["default", "particles"])
def test_any_number_of_threads_gives_the_same_estimates(name):
    clip = plain_clip(targets=6, frames=25)
    one, three = create_multi(name), create_multi(name, threads=3)
    for tracker in (one, three):
        for box in clip.truth[0]:
            tracker.add(clip.frame(0).image, box)
    assert all(one.update(frame.image) == three.update(frame.image) for frame in clip.frames())
