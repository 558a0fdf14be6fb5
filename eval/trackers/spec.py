"""The trackers that can be evaluated: ours, OpenCV's and a user's own class."""

import importlib
import inspect
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sketchtrack.eval.trackers.opencv import OPENCV_TRACKERS, OpenCVTracker
from sketchtrack.presets import PRESETS, create


@dataclass(frozen=True)
class TrackerSpec:
    """How to make a tracker, in a form that can be sent to another process.

    `name` is one of ours, one of OpenCV's, `module:Class`, `path/to/file.py:Class`, or a class itself.
    `label` names it in the report.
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
        return self.name in PRESETS

    @property
    def is_opencv(self) -> bool:
        return self.name in OPENCV_TRACKERS

    def build(self, seed: int) -> Any:
        """A new tracker. A user's class gets the options by keyword, and `seed` if it has such a parameter."""
        if self.is_ours:
            return create(str(self.name), seed, **self.options)
        if self.is_opencv:
            return OpenCVTracker(str(self.name), **self.options)
        return self.user_class()(**self._arguments(seed))

    def check(self, seed: int) -> None:
        """Raise a ValueError now for a name or an option that would fail every run."""
        if self.is_ours or self.is_opencv:
            self.build(seed)
            return
        factory = self.user_class()
        missing = [method for method in ("init", "update") if not hasattr(factory, method)]
        if missing and isinstance(factory, type):
            raise ValueError(f"{self.label} has no {missing[0]} method")
        try:
            _signature(factory).bind(**self._arguments(seed))
        except TypeError as fault:
            raise ValueError(f"{self.label} cannot be made with the options {self.options}: {fault}") from None

    def user_class(self) -> Callable[..., Any]:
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
            known = ", ".join([*PRESETS, *OPENCV_TRACKERS])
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


def _signature(factory: Callable[..., Any]) -> inspect.Signature:
    try:
        return inspect.signature(factory)
    except ValueError:  # a class from an extension module may not tell
        return inspect.signature(lambda **_: None)
