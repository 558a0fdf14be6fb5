"""Draw a box round anything, and it follows it."""

from sketchtrack.box import Box
from sketchtrack.multi.presets import create_multi
from sketchtrack.opencv_adapter import OpenCVTracker
from sketchtrack.protocols import Estimate, MultiTracker, Tracker
from sketchtrack.single.presets import create
from sketchtrack.version import __version__

__all__ = ["Box", "Estimate", "MultiTracker", "OpenCVTracker", "Tracker", "__version__", "create", "create_multi"]
