"""From a tracker's name to a configured tracker for several targets."""

from collections.abc import Callable
from functools import partial
from typing import Any

from sketchtrack.multi.independent import IndependentTrackers
from sketchtrack.multi.paper import PaperSettings, PaperTracker
from sketchtrack.multi.tracker import ParticleSettings, ParticleTracker
from sketchtrack.options import check_choice, check_integer, with_options
from sketchtrack.protocols import MultiTracker
from sketchtrack.single.presets import PRESETS, create

# Each name gives a class, called as cls(settings, seed), and its default settings.
MULTI_PRESETS: dict[str, tuple[Callable[[Any, int], MultiTracker], Any]] = {
    "default": (ParticleTracker, ParticleSettings()),
    "particles": (ParticleTracker, ParticleSettings()),
    "particles-euclidean": (ParticleTracker, ParticleSettings(metric="euclidean")),
    "bigl": (PaperTracker, PaperSettings()),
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
