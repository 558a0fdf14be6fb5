import numpy as np
import pytest

from sketchtrack.sequences.synthetic.artwork import paste
from sketchtrack.sequences.synthetic.clips import daylight_clip, dusk_clip, plain_clip


@pytest.mark.parametrize("make", [plain_clip, daylight_clip, dusk_clip])
def test_a_seed_fixes_every_frame_and_targets_stay_in_view(make):
    clip = make(seed=1)
    clip.frame(9)
    np.testing.assert_array_equal(clip.frame(7).image, make(seed=1).frame(7).image)
    assert not np.array_equal(clip.frame(7).image, make(seed=2).frame(7).image)
    assert (clip.truth[..., :2] >= 0).all()
    assert (clip.truth[..., :2] + clip.truth[..., 2:] <= (clip.width, clip.height)).all()


def test_the_truth_is_exact():
    clip = plain_clip()
    target = clip.targets[0]
    for number in (0, 17, 40):
        image = np.zeros((clip.height, clip.width, 3), np.uint8)
        paste(image, target.sprite[..., [3, 3, 3, 3]], *target.poses[number])
        mass = image[..., 0] / 255
        x, y, w, h = clip.truth[number, 0]
        centre = [np.average(grid + 0.5, weights=mass) for grid in np.indices(mass.shape)]
        np.testing.assert_allclose(centre, (y + h / 2, x + w / 2), atol=0.05)
        assert mass.sum() == pytest.approx(np.pi * w * h / 4, rel=0.02)


def test_the_daylight_target_is_wholly_hidden_once():
    clip, empty = daylight_clip(), daylight_clip()
    empty.targets = []
    hidden = [n for n in range(0, clip.count, 10) if np.array_equal(clip.frame(n).image, empty.frame(n).image)]
    assert hidden and hidden[-1] - hidden[0] <= 30
