"""The trackers that can be evaluated: ours, OpenCV's and a user's own class."""

import importlib
import inspect
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from sketchtrack.eval.trackers.adapters import OneTarget, PerTarget
from sketchtrack.eval.trackers.opencv import OPENCV_TRACKERS, OpenCVPeer
from sketchtrack.presets import PRESETS, create, create_multi, multi_names
from sketchtrack.warming import warm_up


@dataclass(frozen=True)
class TrackerSpec:
    """How to make a tracker, in a form that can be sent to another process.

    Args:
        name: One of ours, one of OpenCV's, `module:Class`, `path/to/file.py:Class`, or a class itself.
        options: Given to it by keyword.
        label: Its name in the report. By default the name with the options.
    """

    name: str | type
    options: dict[str, Any] = field(default_factory=dict)
    label: str = ""

    def __post_init__(self) -> None:
        if not self.label:
            name = self.name if isinstance(self.name, str) else self.name.__name__
            options = ",".join(f"{key}={value}" for key, value in self.options.items())
            object.__setattr__(self, "label", f"{name}({options})" if options else name)

    @property
    def is_ours(self) -> bool:
        return self.name in multi_names()

    @property
    def is_opencv(self) -> bool:
        return self.name in OPENCV_TRACKERS

    def build(self, seed: int) -> Any:
        """A new tracker for one target. A user's class gets `seed` if it has such a parameter."""
        if self.name in PRESETS:
            return create(str(self.name), seed, **self.options)
        if self.is_ours:
            return OneTarget(partial(create_multi, str(self.name), seed, **self.options))
        if self.is_opencv:
            return OpenCVPeer(str(self.name), **self.options)
        make = partial(self.user_class(), **self._arguments(seed))
        return OneTarget(make) if hasattr(make.func, "add") and not hasattr(make.func, "init") else make()

    def check(self, seed: int) -> None:
        """Raise a ValueError now for a name or an option that would fail every run with this `seed`."""
        if self.is_ours or self.is_opencv:
            self.build(seed)
            return
        factory = self.user_class()
        missing = [method for method in ("init", "update") if not hasattr(factory, method)]
        if hasattr(factory, "add") and "init" in missing:
            missing.remove("init")
        if missing and isinstance(factory, type):
            raise ValueError(f"{self.label} has no {missing[0]} method")
        try:
            _signature(factory).bind(**self._arguments(seed))
        except TypeError as fault:
            raise ValueError(f"{self.label} cannot be made with the options {self.options}: {fault}") from None

    def user_class(self) -> Callable[..., Any]:
        """The class that `name` stands for, if it is a user's."""
        if not isinstance(self.name, str):
            return self.name
        found: Any = self.user_module()
        for part in self.name.rpartition(":")[2].split("."):
            found = getattr(found, part, None)
        if not callable(found):
            raise ValueError(f"cannot load {self.name}: the module has no such class")
        return found

    def user_module(self) -> Any:
        """The module that names a user's class. It is looked for in the working folder too."""
        if not isinstance(self.name, str):
            return sys.modules.get(self.name.__module__)
        module, colon, _ = self.name.rpartition(":")
        if not colon:
            known = ", ".join([*multi_names(), *OPENCV_TRACKERS])
            raise ValueError(f"unknown tracker {self.name!r}; choose from {known}, or give module:Class")
        file = Path(module).absolute() if module.endswith(".py") else None
        folder = str(file.parent if file else Path.cwd())
        if folder not in sys.path:
            sys.path.insert(0 if file else len(sys.path), folder)
        importlib.invalidate_caches()
        try:
            loaded = importlib.import_module(file.stem if file else module)
        except Exception as fault:
            raise ValueError(f"cannot load {self.name}: {type(fault).__name__}: {fault}") from None
        if file and Path(getattr(loaded, "__file__", None) or "").resolve() != file.resolve():
            raise ValueError(f"cannot load {self.name}: the name {file.stem!r} belongs to another module")
        return loaded

    def _arguments(self, seed: int) -> dict[str, Any]:
        return ({"seed": seed} if "seed" in _signature(self.user_class()).parameters else {}) | self.options


def multi_tracker(spec: TrackerSpec, seed: int) -> Any:
    """A new tracker for several targets: one of ours, a user's class that has `add`, or else one tracker a target."""
    if spec.is_ours:
        return create_multi(str(spec.name), seed, **spec.options)
    if not spec.is_opencv and hasattr(spec.user_class(), "add"):
        return spec.user_class()(**spec._arguments(seed))
    return PerTarget(spec.build, seed)


def check_multi(spec: TrackerSpec, seed: int) -> None:
    """`TrackerSpec.check` for several targets."""
    if spec.is_ours:
        multi_tracker(spec, seed)
    else:
        spec.check(seed)


def check_ours(spec: TrackerSpec, seed: int) -> None:
    """`check_multi`, for a job that needs more of a tracker than `init` and `update`."""
    if not spec.is_ours:
        raise ValueError(f"this takes one of sketchtrack's own trackers ({', '.join(multi_names())}), not {spec.label}")
    check_multi(spec, seed)


_warmed: set[tuple[object, ...]] = set()


def warm_once(spec: TrackerSpec, frame: np.ndarray | None = None) -> None:
    """`warm_up` for this kind of frame before any clock starts, once a process. Only our trackers have kernels."""
    kind = spec.name, repr(spec.options), None if frame is None else frame.dtype.str
    if spec.is_ours and kind not in _warmed:
        warm_up(str(spec.name), frame, **spec.options)
        _warmed.add(kind)


def _signature(factory: Callable[..., Any]) -> inspect.Signature:
    try:
        return inspect.signature(factory)
    except ValueError:  # a class from an extension module may not tell
        return inspect.signature(lambda **_: None)
