"""Time, velocity and angle, and warming the kernels."""

import subprocess
import sys

import numpy as np
import pytest

from sketchtrack import create
from sketchtrack.sequences.synthetic.artwork import ladybird
from sketchtrack.sequences.synthetic.clips import Actor, Clip, plain_clip

WARMED = """
import sketchtrack
from numba.core import event
from sketchtrack.sequences.synthetic.clips import daylight_clip

clip = daylight_clip()
sketchtrack.warm_up()
with event.install_recorder("numba:compiler_lock") as recorder:
    tracker = sketchtrack.create()
    tracker.init(clip.frame(240).image, clip.truth[240, 0])
    lost = [tracker.update(clip.frame(number).image).lost for number in range(241, 300)]
print(any(lost), len(recorder.buffer))
"""


def test_velocity_and_angle_hold_with_a_third_of_the_frames_dropped():
    n, rng = np.arange(70), np.random.default_rng(0)
    poses = np.c_[50 + 3 * n, 60 + 1.5 * n, np.full(70, 56), 2.0 * n]
    clip = Clip("", plain_clip().ground, [Actor(ladybird(rng, (35, 40, 225)), poses)])
    tracker = create()
    tracker.init(clip.frame(0).image, clip.truth[0, 0])
    kept = np.flatnonzero(rng.random(69) > 1 / 3) + 1
    found = [tracker.update(clip.frame(number).image, time=number / 30) for number in kept]
    errors = np.hypot(*(np.array([each.velocity for each in found]) - (90, 45)).T)
    assert errors[5:].mean() < 0.1 * np.hypot(90, 45)
    assert np.abs([each.angle for each in found] - 2 * kept).mean() < 5


def test_time_carries_a_fast_target_over_a_long_gap(draw):
    misses = []
    for timed in (True, False):
        tracker = create(long_term=False)
        tracker.init(draw((30, 100)), (10, 80, 40, 40))
        for n in (*range(1, 12), 40):
            last = tracker.update(draw((30 + 8 * n, 100)), time=n if timed else None)
        misses.append(abs(last.box.centre[0] - 350))
    assert misses[0] < 5 < 100 < misses[1]


def test_a_hidden_target_keeps_its_course(draw):
    tracker = create()
    tracker.init(draw((40, 100)), (20, 80, 40, 40))
    for n in range(1, 55):
        last = tracker.update(draw((40 + 4 * n, 100) if n < 35 else None))
    assert last.lost and last.box.centre == pytest.approx((256, 100), abs=15)


@pytest.mark.parametrize("time", [0.5, np.nan, "2"])
def test_a_bad_time_is_quoted(draw, time):
    tracker = create()
    tracker.init(draw((40, 100)), (20, 80, 40, 40))
    tracker.update(draw((40, 100)), time=1)
    with pytest.raises(ValueError, match=repr(time)):
        tracker.update(draw((40, 100)), time=time)


def test_after_warm_up_no_frame_waits_for_a_kernel():
    result = subprocess.run([sys.executable, "-c", WARMED], capture_output=True, text=True)
    assert result.stdout == "True 0\n", result.stderr
