import pickle

import cv2
import numpy as np
import pytest

import sketchtrack
from sketchtrack.papers.sml import CANDIDATES, NEGATIVES, PAPER_PRESETS, POSITIVES

BOX = (60, 50, 40, 36)


def texture(seed, shape=(160, 240)):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).random(shape), (0, 0), 3)
    return cv2.normalize(noise, None, 0, 255, cv2.NORM_MINMAX).astype(np.uint8)


def scene(x, y):
    frame = texture(0)
    frame[y : y + 36, x : x + 40] = texture(1, (36, 40))
    return frame


def started(name="sml-lego", **options):
    tracker = sketchtrack.create(name, **options)
    tracker.init(scene(60, 50), BOX)
    return tracker


def walk(tracker, steps=12):
    return [tracker.update(scene(60 + 5 * step, 50 + 3 * step)) for step in range(1, steps + 1)]


def test_the_sampling_regions_are_the_papers():
    assert (len(POSITIVES), len(NEGATIVES), len(CANDIDATES)) == (49, 2628, 81)
    assert not CANDIDATES[0].any() and not (CANDIDATES % 4).any()


@pytest.mark.parametrize("name", PAPER_PRESETS)
def test_follows_a_target_off_the_candidate_lattice(name):
    estimates = walk(started(name))
    assert estimates[-1].box == pytest.approx((120, 86, 40, 36), abs=4)
    assert not any(estimate.lost for estimate in estimates)


@pytest.mark.parametrize("options", [{"centres": "mean"}, {"centres": "random"}, {"sketch_length": 300}])
def test_the_swept_options_take_effect(options):
    usual, changed = started(), started(**options)
    walk(usual)
    assert walk(changed)[-1].box == pytest.approx((120, 86, 40, 36), abs=6)
    assert (usual.inspect().centres["background"] != changed.inspect().centres["background"]).any()


def test_the_nine_learn_different_metrics():
    assert len({started(name)._metric.learner.matrix.tobytes() for name in PAPER_PRESETS}) == 9


@pytest.mark.parametrize("options", [{"centres": "median"}, {"sketch_length": 3}, {"positives": 50}, {"cells": 1.5}])
def test_bad_options_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        sketchtrack.create("sml-pola", **options)


def test_a_covered_lens_is_lost_and_the_box_stays_put():
    estimate = started("sml-pola").update(np.zeros((160, 240), np.uint8))
    assert (estimate.box, estimate.confidence, estimate.lost) == (BOX, 0, True)


def test_a_hint_reaches_past_the_search_radius():
    assert started().update(scene(170, 100), hint=(185, 120)).box == pytest.approx((170, 100, 40, 36), abs=3)


def test_a_correction_gives_a_new_size_and_view():
    tracker, other = started(), texture(5)
    tracker.correct(other, (100, 60, 50, 50))
    estimate = tracker.update(other)
    assert estimate.box[2:] == (50, 50) and not estimate.lost


@pytest.mark.parametrize("name", ["sml-pola", "tri"])
def test_bad_calls_pickling_and_a_second_init_change_nothing(name):
    expected = walk(started(name))
    tracker = started(name)
    for call in (
        lambda: tracker.update(scene(60, 50), hint=(np.nan, 0)),
        lambda: tracker.update(np.zeros((9, 9), np.uint8)),
        lambda: tracker.correct(scene(60, 50), (0, 0, 0, 0)),
        lambda: tracker.init(np.zeros((9, 9), np.uint8), BOX),
    ):
        with pytest.raises(ValueError):
            call()
    assert walk(pickle.loads(pickle.dumps(tracker))) == walk(tracker) == expected
    tracker.init(scene(60, 50), BOX)
    assert walk(tracker) == expected


def test_inspection_shows_the_papers_rings():
    tracker = started()
    box = np.array(walk(tracker, 2)[-1].box)
    seen = tracker.inspect()
    assert np.hypot(*(seen.positives - box)[:, :2].T).max() <= 4
    radii = np.hypot(*(seen.negatives - box)[:, :2].T)
    assert radii.min() >= 8 and radii.max() <= 30
    assert seen.candidates.shape == (81, 4) and seen.centres["target"].dtype == np.uint8
