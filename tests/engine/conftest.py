import numpy as np
import pytest

from sketchtrack.sequences.synthetic.artwork import forest_floor, ladybird, paste

GROUND = forest_floor(np.random.default_rng(0), 400, 240)
BEETLES = [ladybird(np.random.default_rng(1), colour) for colour in ((35, 40, 225), (40, 205, 240))]


@pytest.fixture(scope="session")
def draw():
    """A 400x240 picture with a red beetle 40 px wide at the first centre, and a yellow one at the second."""

    def picture(*centres):
        image = GROUND.copy()
        for sprite, centre in zip(BEETLES, centres, strict=False):
            if centre is not None:
                paste(image, sprite, *centre, 40)
        return image

    return picture
