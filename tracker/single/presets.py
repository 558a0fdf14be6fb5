"""From a tracker's name to a configured tracker for one target."""

from collections.abc import Callable
from typing import Any

from sketchtrack.options import check_choice, check_integer, with_options
from sketchtrack.protocols import Tracker
from sketchtrack.single.paper import PAPER_PRESETS
from sketchtrack.single.settings import DEFAULT, FAST
from sketchtrack.single.tracker import SketchTracker

# Each name gives a class, called as cls(settings, seed), and its default settings.
PRESETS: dict[str, tuple[Callable[[Any, int], Tracker], Any]] = {
    "default": (SketchTracker, DEFAULT),
    "fast": (SketchTracker, FAST),
    **PAPER_PRESETS,
}


def create(name: str = "default", seed: int = 0, **options: Any) -> Tracker:
    """A tracker for one target. An unknown name or option is a ValueError."""
    check_choice("the tracker", name, PRESETS)
    check_integer("seed", seed, 0)
    build, settings = PRESETS[name]
    return build(with_options(settings, options), seed)
