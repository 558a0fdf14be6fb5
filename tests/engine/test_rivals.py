"""Look-alikes that are followed beside a target, and what they say of its candidates."""

import pytest

from sketchtrack.engine.rivals import move_rivals, note_rivals, rival_cues
from sketchtrack.engine.settings import DEFAULT
from sketchtrack.engine.target import PEAK, Target
from sketchtrack.kernels.records import as_record
from sketchtrack.pose import Pose, set_pose
from sketchtrack.scene.scene import Scene


def at(x):
    return Pose(float(x), 100.0, 20.0, 20.0, 0.0)


def advance(target, cut=False):
    scene = Scene.one()
    scene.frames, scene.cut = 1.0, cut
    move_rivals(target, scene)


def see(target, expected, chosen, other, posterior=0.0):
    advance(target)
    set_pose(target.expected, at(expected))
    target.count, target.chosen, target.belief = 2, 0, 3.0
    for candidate, x, chance in zip(target.candidates, (chosen, other), (1 - posterior, posterior), strict=False):
        candidate.source, candidate.posterior, candidate.cues.steadiness = PEAK, chance, 0.9
        set_pose(candidate.pose, at(x))
        set_pose(candidate.box, at(x))
    note_rivals(target, as_record(DEFAULT))


def cues_at(target, x):
    set_pose(target.candidates[2].pose, at(x))
    rival_cues(target, target.candidates[2])
    return target.candidates[2].cues


@pytest.fixture
def passed():
    """A look-alike has come from 200 to 140 at 4 px a frame, and then been out of sight for five frames."""
    target = Target.one()
    for x in range(200, 139, -4):
        see(target, 100, 100, x)
    for _ in range(5):
        advance(target)
    return target


def test_a_look_alike_is_expected_further_along_its_course(passed):
    assert cues_at(passed, 120).another > 0.7 and cues_at(passed, 120).former < 0.01
    assert cues_at(passed, 160).another < 0.01
    assert cues_at(passed, 100).rival_near > 10 * cues_at(passed, 50).rival_near


def test_a_cut_leaves_no_rivals(passed):
    advance(passed, cut=True)
    assert cues_at(passed, 116).another == 0


def test_the_place_that_a_target_was_taken_from_may_win_it_back():
    target = Target.one()
    see(target, 100, 140, 100, posterior=0.4)
    advance(target)
    assert cues_at(target, 100).former > 0.9 and cues_at(target, 100).another < 0.01
    assert cues_at(target, 140).former < 0.01
