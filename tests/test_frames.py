import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sketchtrack.frames import FrameFormat, level_range
from sketchtrack.limits import MAX_FRAME_SIDE

RAMP = np.linspace(0, 1, 10_000).reshape(100, 100)


@given(
    steps=st.tuples(*[st.sampled_from([1, -1, 2, -3])] * 2, st.sampled_from([1, -1])),
    order=st.permutations(range(3)),
    channels=st.sampled_from([1, 3, 4]),
    depth=st.sampled_from(["uint8", "uint16", ">u2", "float16", "float32", "float64"]),
)
def test_the_steps_reach_each_pixel_of_any_view(steps, order, channels, depth):
    values = np.arange(7 * 9 * channels).reshape(7, 9, channels).astype(depth)
    view = values.transpose(order).copy().transpose(np.argsort(order))[tuple(slice(None, None, s) for s in steps)]
    pixels = FrameFormat.of(view).read(view)
    y, x, channel = np.indices(view.shape)
    places = pixels.origin + y * pixels.row_step + x * pixels.column_step + channel * pixels.channel_step
    assert places.min() >= 0 and np.array_equal(pixels.memory[places], view)


@pytest.mark.parametrize(
    ("image", "white"),
    [(RAMP * 0.6, 1), (RAMP * 200, 255), ((RAMP * 3000).astype(np.uint16), 4095), ((RAMP * 9).astype(np.uint8), 255)],
)
def test_ordinary_footage_keeps_its_nominal_range(image, white):
    assert level_range(image) == (0, white)


def test_a_narrow_band_is_stretched_whatever_its_dead_and_hot_pixels():
    image = (3000 + 255 * RAMP).astype(np.uint16)
    image[5, 5], image[6, 6] = 0, 65535
    black, white = level_range(image)
    assert 2950 < black <= 3000 and 3255 <= white < 3300


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        ([[1, 2]], "NumPy array"),
        (np.zeros((0, 4), np.uint8), r"\(0, 4\)"),
        (np.zeros((3, 40, 50), np.uint8), r"\(3, 40, 50\)"),
        (np.zeros((4, 4), np.int64), "int64"),
        (np.zeros((1, MAX_FRAME_SIDE + 1), np.uint8), f"limit of {MAX_FRAME_SIDE}"),
    ],
)
def test_what_is_no_frame_is_named(frame, cause):
    with pytest.raises(ValueError, match=cause):
        FrameFormat.of(frame)
