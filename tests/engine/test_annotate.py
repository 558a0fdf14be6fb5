"""Tracking a recording from keyframes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sketchtrack import annotate
from sketchtrack.box import Box, overlap
from sketchtrack.offline.fusion import fuse
from sketchtrack.offline.mending import Reunion

N = np.arange(48)
CENTRES = np.c_[50 + 6 * N, 120 + 70 * np.sin(N / 6)]
TRUTH = np.c_[CENTRES - 20, np.full((48, 2), 40)]


@pytest.fixture(scope="module")
def frames(draw):
    return [draw(centre, (350, 40)) for centre in CENTRES]


def keys(*numbers):
    return {number: tuple(TRUTH[number]) for number in numbers}


def test_spans_are_filled_keyframes_kept_and_absences_left_out(frames):
    tracks = annotate(frames, {7: keys(2, 20, 35) | {25: None}, 9: {0: (330, 20, 40, 40)}})
    assert list(tracks[7]) == [*range(2, 25), *range(35, 48)] and list(tracks[9]) == list(N)
    assert all(tracks[7][number].box == box for number, box in keys(2, 20, 35).items())
    assert overlap([each.box for each in tracks[7].values()], TRUTH[list(tracks[7])]).min() > 0.7


def test_any_number_of_threads_gives_the_same_tracks(frames):
    assert annotate(frames, {1: keys(0, 15, 30)}, threads=1) == annotate(frames, {1: keys(0, 15, 30)}, threads=3)


def test_the_pass_that_reaches_its_far_keyframe_wins_and_its_drift_is_taken_out():
    forward, backward = np.c_[TRUTH, np.full(48, 0.9), np.zeros((48, 2))][None].repeat(2, 0)
    forward[20:, :2] = (5, 5)
    backward[:, 0] += np.linspace(16, 0, 48)
    rows = fuse(forward, backward)
    assert overlap(rows[:, :4], TRUTH).min() > 0.75 > overlap(backward[:, :4], TRUTH).min()
    assert rows[22:40, 4].max() < rows[:18, 4].min()


def test_confidence_is_low_where_the_target_cannot_be_seen(draw, frames):
    track = annotate(frames[:20] + [draw()] * 10 + frames[30:], {1: keys(0, 47)})[1]
    confidences = np.array([each.confidence for each in track.values()])
    assert confidences[22:28].max() < 0.5 < confidences[:15].min()


@pytest.mark.parametrize(
    ("keyframes", "cause"), [({1: {48: (1, 1, 9, 9)}}, "48"), ({1: {0: (1, 1, -9, 9)}}, "-9"), ([1], "dict")]
)
def test_bad_keyframes_are_quoted(frames, keyframes, cause):
    with pytest.raises(ValueError, match=cause):
        annotate(frames, keyframes)


@given(st.integers(0, 10_000), st.integers(3, 60))
def test_any_two_passes_fuse_into_valid_rows(seed, count):
    rng = np.random.default_rng(seed)
    rows = fuse(*rng.uniform((-50, -50, 1, 1, 0, 0, -90), (50, 50, 90, 90, 1, 1, 90), (2, count, 7)))
    assert np.isfinite(rows).all() and (rows[:, 2:4] > 0).all() and (np.abs(rows[:, 4] - 0.5) <= 0.5).all()


def test_a_backward_pass_that_fails_spoils_nothing_before_the_slip():
    forward, backward = np.c_[TRUTH, np.full(48, 0.9), np.zeros((48, 2))][None].repeat(2, 0)
    forward[42:, :2] = (5, 5)
    backward[:38, :2] = (300, 5)
    np.testing.assert_allclose(fuse(forward, backward)[:40, :4], forward[:40, :4])
    assert overlap(fuse(forward, backward)[:, :4], TRUTH).min() > 0.9


@pytest.mark.parametrize(("earlier_starts", "stands"), [(-12, True), (12, False)], ids=["catching up", "slipping away"])
def test_a_pass_that_sticks_on_a_cover_gives_way_to_a_track_that_came_through_it(earlier_starts, stands):
    reunion = Reunion()
    met = [
        reunion.see(Box(100, 0, 20, 60), False, Box(100 + earlier_starts + 4 * n, 0, 20, 60), 0.7, False)
        for n in range(15)
    ]
    assert any(met) == stands
