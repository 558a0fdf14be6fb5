import os
from pathlib import Path

import pytest
from hypothesis import settings

# No deadline: the first example of a test may compile a kernel.
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real data: otb, uav, vot, mot, classify and published."""
    folder = os.environ.get("SKETCHTRACK_DATA")
    if not folder:
        pytest.skip("SKETCHTRACK_DATA does not name a folder of real data")
    return Path(folder)
