import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.setdefault("SKETCHTRACK_CACHE", tempfile.mkdtemp(prefix="sketchtrack-tests-"))

# No deadline: the first example of a test may compile a kernel.
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests that are marked slow")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--slow"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("slow")])
        items[:] = [item for item in items if not item.get_closest_marker("slow")]


@pytest.fixture(scope="session")
def data():
    """The folder of real data: otb, uav, vot, mot, classify and published."""
    folder = os.environ.get("SKETCHTRACK_DATA")
    if not folder:
        pytest.skip("SKETCHTRACK_DATA does not name a folder of real data")
    return Path(folder)
