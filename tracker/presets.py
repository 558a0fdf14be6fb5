"""From a tracker's name to a configured tracker."""

from collections.abc import Callable
from functools import partial
from os import PathLike
from typing import Any

from sketchtrack.engine.archive import read_targets
from sketchtrack.engine.engine import Engine
from sketchtrack.engine.settings import DEFAULT, EUCLIDEAN_PARTICLES, FAST, PARTICLES
from sketchtrack.engine.single import SingleTarget
from sketchtrack.independent import IndependentTrackers
from sketchtrack.limits import MAX_THREADS
from sketchtrack.options import check_choice, check_integer, with_options
from sketchtrack.papers.bigl import BiglSettings, BiglTracker
from sketchtrack.papers.sml import PAPER_PRESETS
from sketchtrack.protocols import MultiTracker, Tracker

# Each name gives a class, called as cls(settings, seed), and its default settings.
PRESETS: dict[str, tuple[Callable[[Any, int], Tracker], Any]] = {
    "default": (SingleTarget, DEFAULT),
    "fast": (SingleTarget, FAST),
    **PAPER_PRESETS,
}


def create(name: str = "default", seed: int = 0, **options: Any) -> Tracker:
    """A tracker for one target.

    Args:
        name: `default`, `fast`, or one of Sketch Metric Learning's trackers, such as `sml-lego`.
        seed: The same seed and frames give the same boxes.
        **options: The tracker's options. An unknown name or option is a ValueError.
    """
    check_choice("the tracker", name, PRESETS)
    check_integer("seed", seed, 0)
    build, settings = PRESETS[name]
    return build(with_options(settings, options), int(seed))


# Each name gives a class, called as cls(settings, seed), and its default settings.
MULTI_PRESETS: dict[str, tuple[Callable[[Any, int], MultiTracker], Any]] = {
    "default": (Engine, DEFAULT),
    "fast": (Engine, FAST),
    "particles": (Engine, PARTICLES),
    "particles-euclidean": (Engine, EUCLIDEAN_PARTICLES),
    "bigl": (BiglTracker, BiglSettings()),
}


def multi_names() -> list[str]:
    """Every name that `create_multi` takes."""
    return list(dict.fromkeys([*MULTI_PRESETS, "independent", *PRESETS]))


def create_multi(name: str = "default", seed: int = 0, *, threads: int = 1, **options: Any) -> MultiTracker:
    """A tracker for several targets.

    Args:
        name: `default`, `fast`, `particles` or `particles-euclidean` for the engine, and `bigl` for the paper's
            tracker. `independent`, or any other name that `create` takes, gives one single-target tracker a target.
        seed: The same seed and frames give the same boxes.
        threads: Over which the engine spreads its targets. The boxes are the same for any number.
        **options: The tracker's options. An unknown name or option is a ValueError.
    """
    check_choice("the tracker", name, multi_names())
    check_integer("seed", seed, 0)
    check_integer("threads", threads, 1, MAX_THREADS)
    if name not in MULTI_PRESETS:
        return IndependentTrackers(partial(create, "default" if name == "independent" else name, **options), int(seed))
    build, settings = MULTI_PRESETS[name]
    settings = with_options(settings, options)
    return Engine(settings, int(seed), int(threads)) if build is Engine else build(settings, int(seed))


def load(path: str | PathLike[str], *, threads: int = 1) -> Any:
    """The `Tracker` or `MultiTracker` that `save` wrote, with the same options and ids.

    Its targets start lost, on frames of any size, and are searched for. `correct` places one at once.

    Args:
        path: A file that `save` wrote. Any other is a ValueError.
        threads: As for `create_multi`.
    """
    check_integer("threads", threads, 1, MAX_THREADS)
    archive = read_targets(path)
    return SingleTarget.restored(archive) if archive.single else Engine.restored(archive, int(threads))
