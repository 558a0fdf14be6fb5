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
    "annotate",
    "create",
    "create_multi",
    "discover",
    "load",
    "refine",
    "warm_up",
]

if TYPE_CHECKING:
    from sketchtrack.animals.discover import discover
    from sketchtrack.offline.annotate import annotate
    from sketchtrack.opencv_adapter import OpenCVTracker
    from sketchtrack.presets import create, create_multi, load
    from sketchtrack.refining.refine import refine
    from sketchtrack.warming import warm_up
else:
    # These need OpenCV. They load on first use, so that the program can start and explain a missing libGL.
    _LATE = {
        "create": "presets",
        "create_multi": "presets",
        "load": "presets",
        "annotate": "offline.annotate",
        "discover": "animals.discover",
        "refine": "refining.refine",
        "warm_up": "warming",
        "OpenCVTracker": "opencv_adapter",
    }

    def __getattr__(name: str) -> object:
        if name not in _LATE:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_LATE[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *_LATE})
