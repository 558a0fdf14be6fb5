"""What the default tracker and `fast` can do, in drawn scenes with exact truth."""

import pickle

import numpy as np
import pytest

from sketchtrack import create
from sketchtrack.box import overlap
from sketchtrack.eval.running.following import follow_one
from sketchtrack.presets import PRESETS
from sketchtrack.sequences.synthetic.artwork import forest_floor, ladybird, leaf
from sketchtrack.sequences.synthetic.clips import Actor, Clip, daylight_clip, plain_clip

RED, YELLOW = (35, 40, 225), (40, 205, 240)
GROUND = forest_floor(np.random.default_rng(0), 640 + 128, 360 + 128)
BEETLE = ladybird(np.random.default_rng(1), RED)

product = pytest.mark.parametrize("name", ["default", "fast"])


def actor(sprite, x, y, side=44, degrees=0):
    return Actor(sprite, np.stack(np.broadcast_arrays(x, y, side, degrees), 1).astype(float))


def panning(frames):
    return np.c_[50 * np.sin(np.arange(frames) / 20), 30 * np.sin(np.arange(frames) / 13)]


def follow(name, clip, **options):
    """The overlap with the first target, and the lost flag, on every frame."""
    made = follow_one(create(name, **options), (frame.image for frame in clip.frames()), clip.truth[0, 0])
    return overlap(made.boxes, clip.truth[:, 0]), made.lost


@pytest.mark.parametrize("name", PRESETS)
def test_every_tracker_repeats_itself_starts_afresh_and_pickles(name):
    clip = plain_clip(frames=16)
    first, *images = (frame.image for frame in clip.frames())
    one, other = create(name), create(name)
    with pytest.raises(ValueError, match="init"):
        one.update(first)
    other.init(images[9], (5, 5, 30, 50))
    other.update(first)
    for tracker in (one, other):
        tracker.init(first, clip.truth[0, 0])
    assert all(one.update(image) == other.update(image) for image in images[:8])
    thawed = pickle.loads(pickle.dumps(one))
    assert all(one.update(image) == thawed.update(image) for image in images[8:])


@product
def test_the_demo_clip_is_held_through_light_size_and_a_leaf(name):
    overlaps, lost = follow(name, daylight_clip())
    assert overlaps[:250].min() > 0.6 and not lost[:250].any()
    assert lost[275:285].all()
    assert overlaps[-30:].min() > 0.5 and not lost[-30:].any()


@product
@pytest.mark.parametrize("factor", [2.5, 0.4])
def test_size_is_followed(name, factor):
    t = np.linspace(0, 1, 90)
    overlaps, lost = follow(name, Clip("", GROUND, [actor(BEETLE, 200 + 150 * t, 180, 56 * factor**t)]))
    assert overlaps.min() > 0.65 and not lost.any()


def test_a_full_turn_is_followed_and_needs_the_turn_option():
    t = np.arange(90)
    clip = Clip("", GROUND, [actor(BEETLE, 200 + 2 * t, 180, 60, 4 * t)])
    made = follow_one(create(), (frame.image for frame in clip.frames()), clip.truth[0, 0])
    assert overlap(made.boxes, clip.truth[:, 0]).min() > 0.7 and made.confidences.min() > 0.9
    oval = np.zeros_like(BEETLE)  # a round target is held by its colours alone
    oval[64:128] = BEETLE[::3]
    clip = Clip("", GROUND, [actor(oval, 200 + 2 * t, 180, 60, 4 * t)])
    assert follow("default", clip)[0].min() > 0.5 > follow("default", clip, turn=False)[0].mean()


@product
def test_a_long_target_that_flicks_round_is_taken_back_at_once(name):
    fish = np.zeros((192, 192, 4), np.uint8)
    fish[80:112] = BEETLE[::6]
    t = np.arange(40)
    clip = Clip("", GROUND, [actor(fish, 300 + t, 180, 90, np.where(t < 20, 0, 90))])
    images = (frame.image for frame in clip.frames())
    made = follow_one(create(name), images, (255, 172.5, 90, 15))
    assert overlap(made.boxes[-1], (331.5, 135, 15, 90)) > 0.6 and not made.lost[-12:].any()


@product
def test_a_small_fast_target_and_a_camera_jerk_are_followed(name):
    t = np.arange(50)
    jerk = np.where(t < 25, 0, 60)
    target = actor(BEETLE, 120 + 10 * t - jerk, 180 + 60 * np.sin(t / 6), 16)
    overlaps, _ = follow(name, Clip("", GROUND, [target], pans=np.c_[jerk, 0 * t]))
    assert overlaps[:25].min() > 0.5 and overlaps[30:].min() > 0.5


@product
def test_behind_a_moving_cover_in_a_moving_scene_it_is_lost_then_found(name):
    t = np.arange(130)
    cover = actor(leaf(np.random.default_rng(2), (55, 150, 70), 384), 320 - 0.3 * (t - 60), 180, 300, 5 * np.sin(t / 5))
    clip = Clip("", GROUND, [actor(BEETLE, 80 + 4 * t, 190)], [cover], panning(130), noise=2)
    overlaps, lost = follow(name, clip)
    assert lost[50:72].all()
    assert overlaps[105:].min() > 0.6 and not lost[105:].any()


@product
@pytest.mark.parametrize("colour", [YELLOW, RED])
def test_a_look_alike_is_not_taken_for_a_target_that_has_left_the_frame(name, colour):
    t = np.arange(260)
    target = actor(BEETLE, np.interp(t, (0, 110, 135, 190, 215, 260), (200, 100, -60, -60, 100, 150)), 120 + t / 3)
    rival = actor(ladybird(np.random.default_rng(5), colour), 450 + 40 * np.sin(t / 25), 200, 44, 180)
    overlaps, lost = follow(name, Clip("", GROUND, [target, rival], pans=panning(260), noise=2))
    assert lost[138:188].all()
    assert overlaps[230:].min() > 0.6 and not lost[230:].any()


@product
def test_a_twin_that_passes_close_by_does_not_take_the_box(name):
    t = np.arange(80)
    clip = Clip("", GROUND, [actor(BEETLE, 200 + 3 * t, 170), actor(BEETLE, 440 - 3 * t, 205)], noise=2)
    assert follow(name, clip)[0].min() > 0.6


def test_wide_fields_of_the_targets_colour_do_not_hold_up_the_search():
    t = np.arange(30)
    ground = forest_floor(np.random.default_rng(0), 1280 + 128, 720 + 128)
    ground[500:] = RED
    frames = (frame.image for frame in Clip("", ground, [actor(BEETLE, np.where(t < 20, 100, 1100), 150)]).frames())
    *_, box = follow_one(create(), frames, (78, 128, 44, 44)).boxes
    assert overlap(box, (1078, 128, 44, 44)) > 0.6


def test_without_the_long_term_memory_nothing_is_searched_for():
    t = np.arange(70)
    clip = Clip("", GROUND, [actor(BEETLE, np.where(t < 20, 100, 540), 180)])
    assert follow("default", clip)[0][-1] > 0.7
    assert follow("default", clip, long_term=False)[0][-1] == 0


@product
def test_a_hint_bridges_a_jump_at_once(name):
    clip = Clip("", GROUND, [actor(BEETLE, np.array([100, 540]), 180)])
    tracker = create(name)
    tracker.init(clip.frame(0).image, clip.truth[0, 0])
    with pytest.raises(ValueError, match="nan"):
        tracker.update(clip.frame(1).image, (np.nan, 5))
    assert overlap(tracker.update(clip.frame(1).image, (525, 190)).box, clip.truth[1, 0]) > 0.7


@product
def test_a_correction_teaches_a_new_look_and_keeps_the_old(name):
    other = ladybird(np.random.default_rng(5), YELLOW)

    def show(sprite, x):
        return Clip("", GROUND, [actor(sprite, np.array([x]), 180)]).frame(0).image

    tracker = create(name)
    tracker.init(show(BEETLE, 100), (78, 158, 44, 44))
    for x in range(101, 120):
        tracker.update(show(BEETLE, x))
    tracker.correct(show(other, 300), (278, 158, 44, 44))
    for sprite, x in ((other, 303), (BEETLE, 540)):
        image = show(sprite, x)
        last = [tracker.update(image) for _ in range(25)][-1]
        assert overlap(last.box, (x - 22, 158, 44, 44)) > 0.7 and not last.lost


@pytest.mark.parametrize("options", [{"learner": "pola"}, {"learner": "lego"}, {"centres": "sketched"}])
def test_the_sketches_and_the_metric_bear_on_confidence(options):
    clip = plain_clip(frames=30)
    usual, changed = (
        follow_one(create(**given), (frame.image for frame in clip.frames()), clip.truth[0, 0])
        for given in ({}, options)
    )
    assert overlap(changed.boxes, clip.truth[:, 0]).min() > 0.7
    assert not np.array_equal(usual.confidences, changed.confidences)


def test_inspection_shows_the_samples_round_the_target():
    clip, tracker = plain_clip(frames=8), create()
    assert not len(tracker.inspect().positives)
    box = follow_one(tracker, (frame.image for frame in clip.frames()), clip.truth[0, 0]).boxes[-1]
    seen = tracker.inspect()
    assert overlap(seen.positives, box).min() > 0.6 > overlap(seen.negatives, box).max()
    assert overlap(seen.candidates, box).max() > 0.9
    assert seen.centres["target"].dtype == np.uint8 and (seen.centres["target"] != seen.centres["background"]).any()
