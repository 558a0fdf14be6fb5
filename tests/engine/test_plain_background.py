"""Look-alikes on a plain background, as animals in a dish are."""

import cv2
import numpy as np
import pytest

from sketchtrack import create_multi
from sketchtrack.box import Box, iou

RESTING = (120, 150)


def dish(swimmer, angle=0):
    image = np.full((300, 400, 3), 150, np.uint8)
    cv2.ellipse(image, RESTING, (20, 7), 0, 0, 360, (30, 30, 30), -1)
    cv2.ellipse(image, swimmer, (20, 7), angle, 0, 360, (30, 30, 30), -1)
    return image


@pytest.mark.parametrize("escape", [(190, 90), (200, 200), (60, 230)])
def test_one_that_darts_away_from_on_top_of_another_is_followed(escape):
    tracker, first = create_multi(), dish((120, 198))
    for centre in RESTING, (120, 198):
        tracker.add(first, Box.around(*centre, 41, 15))
    for y in [*range(195, 149, -3), *[150] * 5]:
        tracker.update(dish((120, y)))
    for _ in range(3):
        found = tracker.update(dish(escape, 90))
    for truth in Box.around(*RESTING, 41, 15), Box.around(*escape, 15, 41):
        assert max(iou(estimate.box, truth) for estimate in found.values()) > 0.5
