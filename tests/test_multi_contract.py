"""What every name of create_multi promises. Run with NUMBA_BOUNDSCHECK=1, it also checks the kernels' indices."""

import math
import pickle

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sketchtrack import create, create_multi
from sketchtrack.box import overlap
from sketchtrack.limits import MAX_PARTICLES, MAX_TARGETS
from sketchtrack.presets import MULTI_PRESETS, multi_names
from sketchtrack.sequences.synthetic.clips import plain_clip

CLIP = plain_clip(targets=2, frames=26, size=(192, 144))
FRAMES = [frame.image for frame in CLIP.frames()]
BOXES = CLIP.truth

every_name = pytest.mark.parametrize("name", multi_names())
every_kind = pytest.mark.parametrize("name", ["default", "bigl", "independent"])


def started(name, frames=FRAMES, seed=0, **options):
    tracker = create_multi(name, seed, **options)
    for box in BOXES[0]:
        tracker.add(frames[0], box)
    return tracker


def follow(tracker, frames):
    return [tracker.update(frame) for frame in frames]


def assert_valid(estimates):
    for estimate in estimates.values():
        assert all(type(value) is float and math.isfinite(value) for value in (*estimate.box, estimate.confidence))
        assert estimate.box.w > 0 and estimate.box.h > 0
        assert 0 <= estimate.confidence <= 1 and type(estimate.lost) is bool


def assert_on_target(estimates, frame):
    assert_valid(estimates)
    for target, estimate in estimates.items():
        assert overlap(estimate.box, BOXES[frame, target - 1]) > 0.5 and not estimate.lost


@every_name
def test_it_follows_repeats_itself_pickles_and_leaves_frames_alone(name):
    frames = [frame.copy() for frame in FRAMES]
    first, second = started(name, frames), started(name)
    for frame in frames[1:8]:  # in step, so that any shared state would show
        assert first.update(frame) == second.update(frame)
    thawed = pickle.loads(pickle.dumps(first))
    rest = follow(first, frames[8:])
    assert rest == follow(thawed, frames[8:])
    assert list(rest[-1]) == list(first.inspect()) == [1, 2]
    assert_on_target(rest[-1], -1)
    assert np.array_equal(frames, FRAMES) and all(frame.flags.writeable for frame in frames)


@every_name
def test_bad_arguments_are_quoted_and_change_nothing(name):
    tracker, frame, box = started(name), FRAMES[1], BOXES[1, 0]
    untouched = pickle.loads(pickle.dumps(tracker))
    bad_frames = {"None": None, "96x144": frame[:, :96], "int32": frame.astype(np.int32), "2\\)": frame[..., :2]}
    for quoted, bad in bad_frames.items():
        for call in (tracker.update, lambda f: tracker.add(f, box), lambda f: tracker.correct(1, f, box)):
            with pytest.raises(ValueError, match=quoted):
                call(bad)
    bad_boxes = {"nan": (1, 2, math.nan, 4), "-5": (9, 9, -5, 5), "900": (900, 0, 9, 9), "1, 2, 3": (1, 2, 3)}
    for quoted, bad in bad_boxes.items():
        for call in (lambda b: tracker.add(frame, b), lambda b: tracker.correct(1, frame, b)):
            with pytest.raises(ValueError, match=quoted):
                call(bad)
    for bad in (0, 3, "1", True, 1.0, None, [1]):
        for call in (tracker.remove, lambda target: tracker.correct(target, frame, box)):
            with pytest.raises(ValueError) as fault:
                call(bad)
            assert repr(bad) in str(fault.value)
    assert follow(tracker, FRAMES[1:4]) == follow(untouched, FRAMES[1:4])
    assert tracker.add(frame, box) == 3


@every_name
def test_an_unknown_option_is_refused_at_once(name):
    with pytest.raises(ValueError, match="colour_of_magic"):
        create_multi(name, colour_of_magic=8)


@pytest.mark.parametrize("name", MULTI_PRESETS)
@pytest.mark.parametrize(
    "option", [{"particles": 0}, {"particles": MAX_PARTICLES + 1}, {"particles": 2.5}, {"metric": "l1"}, {"seed": -1}]
)
def test_bad_options_are_quoted(name, option):
    with pytest.raises(ValueError, match=repr(*option.values())):
        create_multi(name, **option)


def test_an_unknown_name_lists_the_choices():
    with pytest.raises(ValueError, match=r"particles-euclidean.*'sort'"):
        create_multi("sort")


def test_names_mean_what_they_say():
    default = follow(started("default"), FRAMES[1:])
    particles = follow(started("particles"), FRAMES[1:])
    assert default != particles != follow(started("particles", seed=1), FRAMES[1:])
    euclidean = follow(started("particles-euclidean"), FRAMES[1:])
    assert particles[0] == euclidean[0] and particles[-1] != euclidean[-1]  # once there are pairs to learn from
    alone = create("default")
    alone.init(FRAMES[0], BOXES[0, 0])
    assert [found[1] for found in follow(started("independent"), FRAMES[1:4])] == follow(alone, FRAMES[1:4])


def test_each_kind_of_pair_teaches_its_own_metric():
    last = []
    for pairs in ("near", "far", "others"):
        tracker = started("particles", pairs=pairs)
        tracker.add(FRAMES[0], np.add(BOXES[0, 0], (0, -24, 0, 0)))  # only neighbours count as others
        last.append(follow(tracker, FRAMES[1:])[-1])
        assert_on_target({target: last[-1][target] for target in (1, 2)}, -1)
    assert len({estimates[1].box for estimates in last}) == 3
    with pytest.raises(ValueError, match="'odd'"):
        create_multi(pairs="odd")


@pytest.mark.parametrize("name", ["default", "bigl"])
@pytest.mark.parametrize("count", [1, 700])
def test_the_number_of_particles_is_an_option(name, count):
    tracker = started(name, particles=count)
    assert_valid(follow(tracker, FRAMES[1:8])[-1])
    assert tracker.inspect()[1].particles.shape == (count, 4)


@every_kind
def test_ids_are_never_reused(name):
    tracker = started(name)
    tracker.remove(2)
    tracker.remove(np.int64(1))
    assert tracker.update(FRAMES[1]) == {}
    assert tracker.add(FRAMES[1], BOXES[1, 0]) == 3
    assert list(tracker.update(FRAMES[2])) == [3]


@every_kind
def test_a_tracker_without_targets_takes_another_video(name):
    tracker = create_multi(name)
    assert tracker.update(np.zeros((7, 9), np.float32)) == {}
    tracker.remove(tracker.add(np.ones((50, 60), np.uint16), (1, 1, 20, 20)))
    target = tracker.add(FRAMES[0], BOXES[0, 1])
    assert_on_target({2: follow(tracker, FRAMES[1:5])[-1][target]}, 4)


@every_kind
@pytest.mark.parametrize("before", [True, False])
def test_a_target_may_be_added_before_or_after_the_update(name, before):
    tracker = create_multi(name)
    tracker.add(FRAMES[0], BOXES[0, 0])
    follow(tracker, FRAMES[1:4] if before else FRAMES[1:5])
    tracker.add(FRAMES[4], BOXES[4, 1])
    if before:
        assert overlap(tracker.update(FRAMES[4])[2].box, BOXES[4, 1]) > 0.8
    assert_on_target(follow(tracker, FRAMES[5:])[-1], -1)


@every_kind
def test_a_correction_moves_only_its_target(name):
    tracker = create_multi(name)
    tracker.add(FRAMES[0], (2, 2, 30, 20))
    tracker.add(FRAMES[0], BOXES[0, 1])
    follow(tracker, FRAMES[1:4])
    tracker.correct(1, FRAMES[3], BOXES[3, 0])
    assert_on_target(follow(tracker, FRAMES[4:9])[-1], 8)


SAME_PIXELS = {
    "BGRA": lambda frame: cv2.cvtColor(frame, cv2.COLOR_BGR2BGRA),
    "planar": np.asfortranarray,
    "backwards": lambda frame: frame[::-1, ::-1, ::-1].copy()[::-1, ::-1, ::-1],
    "cropped": lambda frame: np.pad(frame, 3)[3:-3, 3:-3, 3:-3],
}
OTHER_LEVELS = {
    "grey": lambda frame: cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY),
    "uint16": lambda frame: frame.astype(np.uint16) * 257,
    "0..1": lambda frame: frame.astype(np.float32) / 255,
    "kelvin": lambda frame: 290 + frame / 20,
}


@every_kind
def test_any_layout_gives_the_same_boxes(name):
    expected = follow(started(name), FRAMES[1:5])
    for convert in SAME_PIXELS.values():
        frames = list(map(convert, FRAMES[:5]))
        assert follow(started(name, frames), frames[1:]) == expected


@every_kind
@pytest.mark.parametrize("levels", OTHER_LEVELS)
def test_any_depth_is_followed(name, levels):
    frames = list(map(OTHER_LEVELS[levels], FRAMES[:9]))
    assert_on_target(follow(started(name, frames), frames[1:])[-1], 8)


@every_kind
def test_the_caller_may_reuse_its_buffer(name):
    buffer = FRAMES[0].copy()
    tracker, expected = started(name, [buffer]), started(name)
    for frame in FRAMES[1:5]:
        buffer[:] = frame
        assert tracker.update(buffer) == expected.update(frame)


@pytest.mark.slow
def test_the_number_of_targets_is_limited():
    tracker = create_multi(particles=1)
    frame = FRAMES[0][:16, :16]
    for _ in range(MAX_TARGETS):
        tracker.add(frame, (4, 4, 8, 8))
    with pytest.raises(ValueError, match=str(MAX_TARGETS)):
        tracker.add(frame, (4, 4, 8, 8))
    tracker.remove(7)
    assert tracker.add(frame, (4, 4, 8, 8)) == MAX_TARGETS + 1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["default", "particles-euclidean", "bigl"])
@settings(max_examples=25)
@given(data=st.data(), width=st.sampled_from([1, 2, 17, 192, 3000]), height=st.sampled_from([1, 3, 30, 144]))
def test_any_box_and_any_order_of_calls_give_valid_estimates(name, data, width, height):
    rng, tracker, live = np.random.default_rng(0), create_multi(name, particles=24), []
    pictures = [cv2.resize(frame, (width, height)) for frame in FRAMES[:3]]
    pictures += [0 * pictures[0], 0 * pictures[0] + 255, rng.integers(256, size=pictures[0].shape, dtype=np.uint8)]
    sides = st.sampled_from([0.5, 3, 25, 8 * max(width, height)]).filter(lambda side: side <= 8 * max(width, height))
    for action in ["add", *data.draw(st.lists(st.sampled_from(["add", "correct", "remove"]), max_size=3))]:
        frame, w, h = pictures[data.draw(st.integers(0, 5))], data.draw(sides), data.draw(sides)
        box = data.draw(st.floats(0.01 - w, width - 0.01)), data.draw(st.floats(0.01 - h, height - 0.01)), w, h
        if action == "add":
            live.append(tracker.add(frame, box))
        elif live and action == "correct":
            tracker.correct(live[-1], frame, box)
        elif live:
            tracker.remove(live.pop(0))
        for index in data.draw(st.lists(st.integers(0, 5), min_size=4, max_size=10)):
            estimates = tracker.update(pictures[index])
            assert list(estimates) == live
            assert_valid(estimates)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["default", "bigl"])
def test_holes_in_float_frames_do_no_harm(name):
    frames = [frame / np.float32(255) for frame in FRAMES]
    frames[3][:20], frames[4][:, :9], frames[5][:] = np.nan, np.inf, np.nan
    assert_on_target(follow(started(name, frames), frames[1:])[-1], -1)
