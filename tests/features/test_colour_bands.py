"""Colour bands, against the Hellinger distance of pictures whose histograms are known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sketchtrack.box import Box
from sketchtrack.features.colour_bands import colour_bands
from sketchtrack.frames import FrameFormat

BOX = Box(10, 0, 20, 48)
RED, BLUE = (40, 40, 200), (200, 40, 40)


def bands(image):
    return colour_bands(FrameFormat.of(image).read(image), BOX)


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
