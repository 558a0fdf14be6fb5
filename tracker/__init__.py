"""Draw a box round anything, and it follows it."""

from importlib import import_module
from typing import TYPE_CHECKING

from sketchtrack.box import Box
from sketchtrack.protocols import Estimate, Inspection, MultiTracker, Tracker
from sketchtrack.version import __version__

__all__ = [
    "Box",
    "Estimate",
    "Inspection",
    "MultiTracker",
    "OpenCVTracker",
    "Tracker",
    "__version__",
    "create",
    "create_multi",
]

if TYPE_CHECKING:
    from sketchtrack.opencv_adapter import OpenCVTracker
    from sketchtrack.presets import create, create_multi
else:
    # These need OpenCV. They load on first use, so that the program can start and explain a missing libGL.
    _LATE = {"create": "presets", "create_multi": "presets", "OpenCVTracker": "opencv_adapter"}

    def __getattr__(name: str) -> object:
        if name not in _LATE:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_LATE[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *_LATE})
