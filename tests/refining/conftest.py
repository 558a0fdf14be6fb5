from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from sketchtrack.box import Box
from sketchtrack.protocols import Estimate
from sketchtrack.refining.model import missing_extra


@pytest.fixture(scope="session")
def sam():
    """For tests that run the real default model, which is downloaded on first use."""
    if missing_extra():
        pytest.skip("the sam extra is not installed")


@pytest.fixture(scope="session")
def swelling():
    """An orange ellipse that moves and widens on a mottled ground, and a track whose box keeps its first size."""
    ground = cv2.GaussianBlur(np.random.default_rng(0).integers(0, 200, (180, 240, 3), np.uint8), (0, 0), 3)
    frames, masks, truth, track = [], [], [], {}
    for number in range(25):
        centre, radii = (80 + 3 * number, 90), (20 + number // 2, 20)
        masks.append(cv2.ellipse(np.zeros((180, 240), np.uint8), centre, radii, 0, 0, 360, 1, cv2.FILLED) > 0)
        frames.append(np.where(masks[-1][..., None], np.uint8([30, 140, 250]), ground))
        truth.append(Box(*map(float, cv2.boundingRect(masks[-1].astype(np.uint8)))))
        track[number] = Estimate(Box.around(*truth[-1].centre, 41, 41), 0.95 if number else 1.0, False)
    return SimpleNamespace(frames=frames, masks=masks, truth=truth, track=track)
