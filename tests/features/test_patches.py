import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sketchtrack.features.patches import PatchWindow
from sketchtrack.frames import FrameFormat

FRAME = np.random.default_rng(0).integers(0, 256, (112, 112), dtype=np.uint8)


def describe(frame, shifts, centre=(56, 56), size=(24, 24)):
    window = PatchWindow(FrameFormat.of(frame).read(frame), np.array(centre, float), size, 44)
    return window.describe(np.array(shifts, float), 6)


def standardised(values):
    values = values.ravel() - values.mean()
    return values / np.linalg.norm(values) / np.sqrt(2)


@pytest.mark.parametrize("shift", [(0, 0), (7, -3), (-20.5, 11.5)])
def test_matches_numpy(shift):
    grey = FRAME.astype(float)
    down, across = np.gradient(grey)
    floor = np.hypot(across, down) / np.sqrt(2)
    slopes = [np.abs(across * np.cos(angle) + down * np.sin(angle)) for angle in np.radians([0, 60, 120])]
    doubled = np.array([grey, *np.maximum(slopes - floor, 0)]).repeat(2, 1).repeat(2, 2)
    x, y = (int(2 * (44 + value)) for value in shift)
    means = doubled[:, y : y + 48, x : x + 48].reshape(4, 6, 8, 6, 8).mean((2, 4))
    expected = np.r_[standardised(means[0]), standardised(np.sqrt(means[1:]))]
    assert describe(FRAME, [shift])[0] == pytest.approx(expected, abs=1e-3)


def test_brightness_and_contrast_do_not_matter():
    dim = FRAME // 4
    assert describe(3 * dim + 20, [(2, 5)]) == pytest.approx(describe(dim, [(2, 5)]), abs=1e-4)


def test_a_flat_patch_is_zero():
    assert not describe(np.full((50, 50), 200, np.uint8), [(0, 0), (3.3, 9)], size=(0.5, 33.3)).any()


@given(st.tuples(*[st.floats(-500, 500)] * 2), st.tuples(*[st.floats(0.5, 900)] * 2))
def test_any_shift_and_size_gives_at_most_unit_length(shift, size):
    assert np.linalg.norm(describe(FRAME, [shift], size=size)) <= 1.0001
