"""Scenes, boxes and frames that trip trackers up, given to the trackers for one target."""

import gc
import math
import pickle
import re
import sys

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numba.core import event

from sketchtrack import create
from sketchtrack.box import Box, overlap
from sketchtrack.sequences.synthetic.artwork import clouds, forest_floor, ladybird, leaf, paste

WIDTH, HEIGHT, SIDE = 520, 240, 40
RNG = np.random.default_rng(0)
GROUND = forest_floor(RNG, WIDTH + 40, HEIGHT)
TARGET, OTHER = ladybird(RNG, (35, 40, 225)), leaf(RNG, (40, 205, 240))

product = pytest.mark.parametrize("name", ["default", "fast"])
every_kind = pytest.mark.parametrize("name", ["default", "fast", "sml-lego"])


def scene(x=None, y=120, sprite=TARGET):
    """The ground, with a sprite centred on (x, y) unless x is None."""
    image = GROUND[:, :WIDTH].copy()
    if x is not None:
        paste(image, sprite, x, y, SIDE)
    return image


def box_at(x, y=120):
    return x - SIDE / 2, y - SIDE / 2, SIDE, SIDE


def follow(name, frames, box):
    tracker, frames = create(name), iter(frames)
    tracker.init(next(frames), box)
    return [tracker.update(frame) for frame in frames]


WALK = [scene(100 + 2 * step) for step in range(20)]
START, END = box_at(100), box_at(138)


@product
@pytest.mark.parametrize("cut", ["covered", "glare", "another scene"])
def test_a_cut_or_a_covered_lens_is_lost_within_five_frames(name, cut):
    other = np.dstack([128 + 45 * clouds(np.random.default_rng(seed), WIDTH, HEIGHT, 12) for seed in range(3)])
    picture = {"covered": 0 * other, "glare": 0 * other + 255, "another scene": other}[cut]
    after = follow(name, WALK + [picture.clip(0, 255).astype(np.uint8)] * 60, START)[len(WALK) - 1 :]
    assert all(estimate.lost for estimate in after[4:])
    assert all(SIDE / 2 < side < SIDE * 2 for estimate in after for side in estimate.box[2:])


@product
def test_a_hidden_target_is_found_200_pixels_away_and_nothing_else_is_taken_for_it(name):
    hidden = [scene(138 + step, sprite=OTHER) for step in range(30)]
    estimates = follow(name, WALK + hidden + [scene(338 + step) for step in range(15)], START)
    assert all(estimate.lost for estimate in estimates[len(WALK) + 3 : -15])
    assert not estimates[-1].lost and overlap(estimates[-1].box, box_at(352)) > 0.5


@product
@pytest.mark.parametrize(("across", "down"), [(-1, 0), (1, 0), (0, -1), (0, 1)])
def test_a_target_that_slides_out_of_the_frame_is_lost(name, across, down):
    edge_x, edge_y = WIDTH * (1 + across) / 2, HEIGHT * (1 + down) / 2
    beyond = [*np.linspace(-60, SIDE / 2 - 0.5, 30), *[SIDE / 2 - 0.5] * 5]  # until half a pixel is left inside
    places = [(edge_x + across * distance, edge_y + down * distance) for distance in beyond]
    estimates = follow(name, [scene(*place) for place in places], box_at(*places[0]))
    assert not estimates[12].lost and estimates[-1].lost


@product
@pytest.mark.parametrize("box", [(15, 90, 500, 10), (80, 20, 10, 200), (0, 0, WIDTH, HEIGHT), (-30, 90, 60, 60)])
def test_odd_boxes_follow_a_pan(name, box):
    panned = [GROUND[:, 20 - step : 20 - step + WIDTH] for step in range(13)]
    last = follow(name, panned, box)[-1]
    moved = Box(box[0] + 12, *box[1:])
    assert not last.lost and overlap(last.box, moved) > 0.5
    if name == "default":  # `fast` has coarser cells
        assert last.box.centre == pytest.approx(moved.centre, abs=4)


@product
def test_a_target_of_three_pixels_is_followed(name):
    frames = [scene() for _ in range(13)]
    for step, frame in enumerate(frames):
        frame[100:103, 100 + step : 103 + step] = 255
    last = follow(name, frames, (100, 100, 3, 3))[-1]
    assert not last.lost and last.box.centre == pytest.approx((113.5, 101.5), abs=1.5)


@every_kind
@pytest.mark.parametrize(
    ("box", "quoted"),
    [
        ((5, 5, 0, 0), "(5, 5, 0, 0)"),
        ((5, 5, -20, 20), "(5, 5, -20, 20)"),
        ((WIDTH, 5, 20, 20), f"({WIDTH}, 5, 20, 20)"),
        ((5, 5, 1e9, 20), "(5, 5, 1e+09, 20)"),
        ((math.nan, 5, 20, 20), "(nan, 5, 20, 20)"),
        ((5, 5, 20), "(5, 5, 20)"),
        ("5,5,20,20", "5,5,20,20"),
        (None, "None"),
    ],
)
def test_a_bad_box_is_quoted_and_changes_nothing(name, box, quoted):
    tracker = create(name)
    tracker.init(WALK[0], START)
    for call in (tracker.init, tracker.correct):
        with pytest.raises(ValueError, match=re.escape(quoted)):
            call(WALK[5], box)
    assert [tracker.update(frame) for frame in WALK[1:4]] == follow(name, WALK[:4], START)


@every_kind
def test_a_box_may_be_any_sequence_of_numbers(name):
    expected = follow(name, WALK[:4], START)
    for box in (list(START), np.float32(START), np.int64(START)):
        assert follow(name, WALK[:4], box) == expected


@pytest.mark.parametrize(("name", "error"), [("default", 0.5), ("fast", 1)])
def test_a_quarter_pixel_a_frame_shows_in_the_boxes(name, error):
    places = 100 + np.arange(33) / 4
    centres = np.array([estimate.box.centre[0] for estimate in follow(name, map(scene, places), START)])
    assert abs(centres - places[1:]).max() < error
    assert np.median(abs(np.diff(centres) - 0.25)) < 0.125


DEPTHS = {
    "grey": lambda frame: cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY),
    "one channel": lambda frame: cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)[..., None],
    "0..1": lambda frame: frame.astype(np.float32) / 255,
    "0..255": lambda frame: frame.astype(float),
    "thermal": lambda frame: cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY).astype(np.uint16) + 3000,
}


@every_kind
@pytest.mark.parametrize("depth", DEPTHS)
def test_any_depth_gives_about_the_track_of_8_bit_colour(name, depth):
    boxes, expected = (
        [each.box for each in follow(name, frames, START)] for frames in (map(DEPTHS[depth], WALK), WALK)
    )
    assert overlap(boxes, expected).min() > 0.7 and overlap(boxes[-1], END) > 0.7


LAYOUTS = (
    lambda frame: cv2.cvtColor(frame, cv2.COLOR_BGR2BGRA),
    np.asfortranarray,
    lambda frame: frame[::-1, ::-1, ::-1].copy()[::-1, ::-1, ::-1],
    lambda frame: frame.repeat(2, 1)[:, ::2],
    lambda frame: np.frombuffer(frame.tobytes(), np.uint8).reshape(frame.shape),  # read-only
)


@every_kind
def test_any_layout_gives_the_same_boxes_with_no_new_kernel_and_is_left_as_it_was(name):
    expected = follow(name, WALK[:8], START)
    for convert in LAYOUTS:
        frames = list(map(convert, WALK[:8]))
        writeable = frames[0].flags.writeable
        with event.install_recorder("numba:compiler_lock") as recorder:  # taken to load a cached kernel too
            assert follow(name, frames, START) == expected
        assert not recorder.buffer
        assert np.array_equal(frames, list(map(convert, WALK[:8]))) and frames[0].flags.writeable == writeable


@every_kind
def test_a_bad_frame_is_named_and_changes_nothing(name):
    tracker = create(name)
    tracker.init(WALK[0], START)
    for frame, cause in ((WALK[1][:100], "520x240 to 520x100"), (WALK[1] / 255, "uint8 to float64"), (None, "None")):
        with pytest.raises(ValueError, match=cause):
            tracker.update(frame)
    assert [tracker.update(frame) for frame in WALK[1:4]] == follow(name, WALK[:4], START)


def test_memory_is_flat_over_a_long_run():
    tracker = create()
    tracker.init(WALK[0], START)
    round_trip = (WALK + WALK[::-1]) * 6 + [0 * WALK[0]] * 10
    sizes = []
    for _ in range(2):
        for frame in round_trip * 3:
            tracker.update(frame)
        gc.collect()
        sizes.append((len(pickle.dumps(tracker)), sys.getallocatedblocks()))
    assert sizes[1][0] < 1.01 * sizes[0][0]
    assert sizes[1][1] - sizes[0][1] < 375  # one object kept each update would be 750


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["default", "sml-lego"])
@settings(max_examples=25)
@given(data=st.data(), width=st.sampled_from([1, 2, 17, 192, 3000]), height=st.sampled_from([1, 3, 30, 144]))
def test_any_frame_and_box_give_finite_estimates(name, data, width, height):
    rng, tracker = np.random.default_rng(0), create(name)
    pictures = [cv2.resize(frame, (width, height)) for frame in WALK[:3]]
    pictures += [0 * pictures[0], 0 * pictures[0] + 255, rng.integers(256, size=pictures[0].shape, dtype=np.uint8)]
    if data.draw(st.booleans()):
        pictures = [picture[..., 0] for picture in pictures]
    if data.draw(st.booleans()):
        pictures = [picture / np.float32(255) for picture in pictures]
        pictures[2][::3], pictures[5][:, ::2] = np.nan, np.inf
    any_picture = st.sampled_from(range(len(pictures))).map(pictures.__getitem__)
    longest = 8 * max(width, height)
    sides = st.sampled_from([0.5, 3, min(25, longest), longest])
    hints = st.none() | st.tuples(st.floats(-1e9, 1e9), st.floats(-1e9, 1e9))
    for place in (tracker.init, tracker.correct):
        w, h = data.draw(sides), data.draw(sides)
        x, y = data.draw(st.floats(0.01 - w, width - 0.01)), data.draw(st.floats(0.01 - h, height - 0.01))
        place(data.draw(any_picture), (x, y, w, h))
        for frame in data.draw(st.lists(any_picture, min_size=6, max_size=14)):
            estimate = tracker.update(frame, data.draw(hints))
            assert all(map(math.isfinite, estimate.box)) and min(estimate.box[2:]) > 0
            assert 0 <= estimate.confidence <= 1
