"""Each part of the step: the motion model, the search, the score, the assignment, the states and the confidence."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sketchtrack import create, create_multi
from sketchtrack.box import Box, overlap
from sketchtrack.engine import target as states
from sketchtrack.engine.assign import Claim, Claimed, assign, propagate
from sketchtrack.engine.search import next_tile
from sketchtrack.engine.settings import DEFAULT
from sketchtrack.engine.target import COURSE, PEAK, Target
from sketchtrack.features.window import picture_of
from sketchtrack.frames import FrameFormat
from sketchtrack.kernels.records import as_record
from sketchtrack.pose import Pose, pose_of, set_pose
from sketchtrack.scene.motion import (
    Motion,
    MotionSettings,
    jump,
    miss_motion,
    observe_motion,
    onward,
    predict_motion,
    set_course,
)
from sketchtrack.scene.presence import Presence
from sketchtrack.scoring.cues import Cues
from sketchtrack.scoring.network import CUE_NAMES, log_odds, shipped_table, weights_from

seeds = st.integers(0, 10_000)
MOTION, SETTINGS = as_record(MotionSettings()), as_record(DEFAULT)


def moved_along(places, angle=0.0):
    motion = Motion.one()
    jump(motion, *places[0])
    for x, y in places[1:]:
        predict_motion(motion, 1.0, MOTION)
        observe_motion(motion, Pose(x, y, 20.0, 20.0, angle), 1.0, True, MOTION)
        set_course(motion, True)
    predict_motion(motion, 1.0, MOTION)
    return motion


def test_a_steady_velocity_is_predicted_and_kept_out_of_sight():
    motion = moved_along([(4.0 * n, -2.0 * n) for n in range(40)])
    assert motion.expected == pytest.approx((160, -80), abs=0.1)
    for _ in range(10):
        miss_motion(motion, 1.0, MOTION)
        predict_motion(motion, 1.0, MOTION)
    assert motion.course == pytest.approx((200, -100), abs=3)


def test_a_shake_is_not_taken_for_a_velocity():
    motion = moved_along([(6.0 * (n % 2), 0.0) for n in range(40)])
    assert motion.expected == pytest.approx((6, 0), abs=0.8) and motion.course == pytest.approx((6, 0))


def test_a_target_that_goes_head_first_is_expected_to_after_a_turn():
    motion = moved_along([(8.0 * n, 0.0) for n in range(20)])
    ahead, back = (onward(motion, Pose(152.0, y, 20.0, 20.0, np.pi / 2)) for y in (30.0, -30.0))
    assert ahead > 0.5 and back == pytest.approx(-ahead)


def test_a_sweep_covers_the_frame_from_the_nearest_tile(draw):
    image, tracker = draw((100, 60)), create_multi()
    target = tracker.add(image, (90, 50, 20, 20)) and tracker.tracks[1].target
    picture, tiles = picture_of(FrameFormat.of(image).read(image)), []
    while (tile := next_tile(target, picture, SETTINGS)) and not target.search.sweeps:
        tiles.append(tile[:2])
    own = target.appearance.extractor
    reach = 20 * (own.side - own.patch_columns) / own.columns / 2
    gaps = np.abs(np.indices((400, 240)).reshape(2, -1).T[:, None] - tiles).max(2).min(1)
    assert tiles[0] == (100, 60) and len(set(tiles)) == len(tiles) and gaps.max() <= reach + 1e-6


@given(seeds, st.sampled_from(list(CUE_NAMES)))
def test_the_network_is_a_linear_term_and_a_softsign_layer(seed, model):
    table, names = shipped_table()[model], CUE_NAMES[model]
    cues = np.random.default_rng(seed).random(len(names))
    sums = cues @ [table[name] for name in names]
    expected = sums[0] + sums[1:] / (1 + np.abs(sums[1:])) @ table["output"]
    assert log_odds(getattr(weights_from(shipped_table()), model), cues) == pytest.approx(expected, abs=1e-3)


def test_no_cue_of_the_shipped_score_acts_against_its_direction():
    table = shipped_table()["score"]
    assert min(table["output"]) >= 0
    assert all(
        (np.multiply(table[name], kind.__metadata__[0]) >= 0).all() for name, kind in Cues.__annotations__.items()
    )


@given(seeds, st.sampled_from([(3, 1), (1, 3), (2, 2), (3, 3)]))
def test_the_posteriors_are_those_of_all_joint_assignments(seed, shape):
    """Belief propagation is exact on a tree, and near on a loop."""
    weights, claims = np.exp(np.random.default_rng(seed).normal(-0.5, 1, shape)), Claim.many(shape[0] * shape[1])
    (claims["target"], claims["object"]), claims["weight"] = np.indices(shape).reshape(2, -1), weights.ravel()
    propagate(claims, Claimed.many(shape[1]))
    exact, padded = np.zeros((shape[0], shape[1] + 1)), np.c_[weights, np.ones(shape[0])]
    for choice in product(range(shape[1] + 1), repeat=shape[0]):
        if all(choice.count(each) < 2 for each in range(shape[1])):
            exact[range(shape[0]), choice] += padded[range(shape[0]), choice].prod()
    exact = (exact / exact.sum(1, keepdims=True))[:, :-1]
    np.testing.assert_allclose(claims["posterior"], exact.ravel(), atol=1e-6 if 1 in shape else 0.1)


def assigned(*wishes, settled=()):
    """Each wish is a target's candidates, as (x, odds, source). Gives each one's chosen x, and its posterior."""
    targets, presences = Target.many(len(wishes)), Presence.many(len(wishes) + len(settled))
    for target, own in zip(targets, wishes, strict=True):
        target.count = len(own)
        for candidate, (x, odds, source) in zip(target.candidates, own, strict=False):
            set_pose(candidate.box, pose_of(Box(x, 0, 10, 10)))
            candidate.odds, candidate.source, candidate.detection = odds, source, -1
    for presence, x in zip(presences[len(wishes) :], settled, strict=True):
        set_pose(presence.box, pose_of(Box(x, 0, 10, 10)))
    addresses = targets.ctypes.data + targets.itemsize * np.arange(len(wishes))
    assign(addresses, presences, Claim.many(20), Claimed.many(20), SETTINGS)
    return [(each.candidates[each.chosen].box.x - 5 if each.chosen >= 0 else None, each.posterior) for each in targets]


def test_objects_are_shared_out_for_the_best_whole_and_never_twice():
    (first, _), (second, sure) = assigned([(0, 5, PEAK), (30, 4, PEAK)], [(1, 4, PEAK)])
    assert (first, second) == (30, 1) and sure > 0.9
    assert [x for x, _ in assigned([(0, 5, PEAK)], [(1, 3, PEAK), (3, -1, COURSE)], [(1, 2, PEAK)])] == [0, 3, None]
    assert assigned([(0, 5, PEAK), (30, 1, PEAK)], settled=[1])[0][0] == 30


def test_two_candidates_of_one_object_add_up_and_two_objects_do_not():
    ((_, same),), ((_, apart),) = assigned([(0, 5, PEAK), (1, 5, PEAK)]), assigned([(0, 5, PEAK), (30, 5, PEAK)])
    assert same > 0.99 and apart == pytest.approx(0.5, abs=0.01)


def test_a_target_is_tracked_then_lost_and_learns_nothing_lasting_until_it_is_back(draw):
    tracker, seen = create_multi(), []
    target = tracker.add(draw((100, 100)), (80, 80, 40, 40)) and tracker.tracks[1].target
    for here in [True] * 20 + [False] * 30 + [True] * 20:
        tracker.update(draw((101, 100) if here else None))
        seen.append((target.state, target.appearance.trusted_lessons))
    assert [seen[n][0] for n in (19, 49, 69)] == [states.TRACKED, states.LOST, states.TRACKED]
    assert seen[19][1] == seen[49][1] < seen[69][1]


def test_confidence_falls_while_twins_touch_and_stays_down_for_a_time(draw):
    def twins(gap, n):
        image = draw((200 - gap // 2, 100 + n % 2))
        other = draw((200 + gap // 2, 104))
        return np.where(other != draw(), other, image)

    tracker, gaps = create_multi(), [*range(120, 0, -4), *range(0, 120, 4)]
    for x in (120, 240):
        tracker.add(twins(120, 0), (x, 82, 40, 40))
    least = [min(each.confidence for each in tracker.update(twins(gap, n)).values()) for n, gap in enumerate(gaps)]
    assert min(least[5:15]) > 0.8 > max(least[29:32]) and least[45] < min(least[5:15])


def test_confidence_falls_after_a_leap(draw):
    tracker = create()
    tracker.init(draw((100, 100)), (80, 80, 40, 40))
    found = [tracker.update(draw((100 + n + 45 * (n >= 30), 100))) for n in range(1, 33)]
    assert (
        overlap(found[-1].box, (157, 80, 40, 40)) > 0.7
        and min(each.confidence for each in found[29:]) < found[27].confidence - 0.02
    )
