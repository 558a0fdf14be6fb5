"""From a tracker's name to a configured tracker."""

from collections.abc import Callable
from functools import partial
from typing import Any

from sketchtrack.independent import IndependentTrackers
from sketchtrack.multi.tracker import ParticleSettings, ParticleTracker
from sketchtrack.options import check_choice, check_integer, with_options
from sketchtrack.papers.bigl import BiglSettings, BiglTracker
from sketchtrack.papers.sml import PAPER_PRESETS
from sketchtrack.protocols import MultiTracker, Tracker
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


# Each name gives a class, called as cls(settings, seed), and its default settings.
MULTI_PRESETS: dict[str, tuple[Callable[[Any, int], MultiTracker], Any]] = {
    "default": (ParticleTracker, ParticleSettings()),
    "particles": (ParticleTracker, ParticleSettings()),
    "particles-euclidean": (ParticleTracker, ParticleSettings(metric="euclidean")),
    "bigl": (BiglTracker, BiglSettings()),
}


def multi_names() -> list[str]:
    """Every name that `create_multi` takes."""
    return list(dict.fromkeys([*MULTI_PRESETS, "independent", *PRESETS]))


def create_multi(name: str = "default", seed: int = 0, **options: Any) -> MultiTracker:
    """A tracker for several targets. An unknown name or option is a ValueError.

    `independent`, or any other name that `create` takes, gives one single-target tracker a target.
    """
    check_choice("the tracker", name, multi_names())
    check_integer("seed", seed, 0)
    if name not in MULTI_PRESETS:
        return IndependentTrackers(partial(create, "default" if name == "independent" else name, **options), int(seed))
    build, settings = MULTI_PRESETS[name]
    return build(with_options(settings, options), int(seed))
