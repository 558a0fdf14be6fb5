"""Colour bands, against the Hellinger distance of pictures whose histograms are known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sketchtrack.box import Box
from sketchtrack.features.colour_bands import Bands, colour_bands
from sketchtrack.features.window import Sampling, picture_of
from sketchtrack.frames import FrameFormat
from sketchtrack.pose import pose_of

BOX = Box(10, 0, 20, 48)
RED, BLUE = (40, 40, 200), (200, 40, 40)


def bands(image):
    colour_bands(picture_of(FrameFormat.of(image).read(image)), pose_of(BOX), out := Bands.one(), Sampling.one())
    return out.roots


@given(st.integers(0, 10_000))
def test_the_vector_has_unit_length(seed):
    assert np.linalg.norm(bands(np.random.default_rng(seed).integers(0, 256, (48, 40, 3), np.uint8))) == pytest.approx(
        1
    )


@pytest.mark.parametrize("changed", range(5))
def test_each_band_of_another_colour_adds_a_quarter_of_the_greatest_distance(changed):
    red = np.full((48, 40, 3), RED, np.uint8)
    other = red.copy()
    other[: 12 * changed] = BLUE
    assert np.square(bands(red) - bands(other)).sum() == pytest.approx(2 * changed / 4, abs=0.01)
