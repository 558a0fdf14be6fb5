"""Digests of a tracker's code, so that a changed tracker never reuses stored results, whatever its version says."""

import ast
import hashlib
import importlib.metadata
import importlib.util
import secrets
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import cv2
import numba
import numpy as np

import sketchtrack
from sketchtrack.eval.trackers.spec import TrackerSpec

_CODE_SUFFIXES = (".py", ".so", ".pyd", ".dylib", ".dll")
_NOT_TRACKING = ("cli", "eval", "sequences")


class Fingerprints:
    """Reads each file once. A worker keeps one for life, since it also keeps the code that it first imported."""

    def __init__(self) -> None:
        self._files: dict[Path, tuple[str, set[str]]] = {}
        package = Path(sketchtrack.__file__).parent
        adapters = Path(__file__).with_name("adapters.py")
        files = [
            file for file in sorted(package.rglob("*")) if _is_tracking(file.relative_to(package)) and file.is_file()
        ]
        libraries = [np.__version__, numba.__version__, importlib.metadata.version("scipy"), cv2.__version__]
        self._ours = _digest([*libraries, *map(_file_digest, [*files, adapters])])
        self._opencv = _digest([cv2.__version__, *map(_file_digest, [adapters.with_name("opencv.py"), adapters])])

    def of(self, tracker: TrackerSpec) -> str:
        """Covers the code, and any file that an option names, such as weights."""
        if tracker.is_ours:
            return self._ours
        inputs = [_file_digest(Path(value)) for value in tracker.options.values() if _names_a_file(value)]
        if tracker.is_opencv:
            return _digest([self._opencv, *inputs])
        module = tracker.user_module()
        file = getattr(module, "__file__", None)
        is_closure = "<locals>" in getattr(tracker.name, "__qualname__", "")
        if is_closure or not file or not Path(file).is_file():  # no file says what it does, so nothing can be reused
            return secrets.token_hex(12)
        digest, imports = self._read(Path(file))
        package = module.__name__.partition(".")[0]
        return _digest([digest, *inputs, *self._follow(imports | {package}, package)])

    def _follow(self, pending: set[str], own: str) -> list[str]:
        """What each package adds: its files if it is the user's, or else its installed version."""
        found: dict[str, str] = {}
        while pending := pending - found.keys():
            name = pending.pop()
            places = [] if name in sys.stdlib_module_names or name == "__main__" else _places(name)
            if name == "sketchtrack":
                found[name] = self._ours
            elif name != own and any({"site-packages", "dist-packages"} & set(place.parts) for place in places):
                found[name] = " ".join(map(importlib.metadata.version, _distributions().get(name, [])))
                found[name] = found[name] or self._digest_files(places, pending)
            else:
                found[name] = self._digest_files(places, pending)
        return [f"{name} {found[name]}" for name in sorted(found)]

    def _digest_files(self, places: list[Path], pending: set[str]) -> str:
        """Also adds what the files import to `pending`."""
        read = [self._read(file) for place in places for file in _code_files(place)]
        pending.update(*(imports for _, imports in read))
        return _digest(digest for digest, _ in read)

    def _read(self, file: Path) -> tuple[str, set[str]]:
        if file not in self._files:
            self._files[file] = _file_digest(file), _imported_packages(file)
        return self._files[file]


def _is_tracking(file: Path) -> bool:
    """Any file of the package, fitted numbers as well as code, other than caches and the layers above the trackers."""
    is_cache = any(part == "__pycache__" or part.startswith(".") for part in file.parts)
    return not is_cache and file.parts[0] not in _NOT_TRACKING


def _imported_packages(file: Path) -> set[str]:
    """Read from the source, so that imports inside functions count too."""
    try:
        nodes = list(ast.walk(ast.parse(file.read_bytes()))) if file.suffix == ".py" else []
    except (SyntaxError, ValueError):
        return set()
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and node.module and not node.level]
    return {name.partition(".")[0] for name in names}


def _places(name: str) -> list[Path]:
    try:
        spec = importlib.util.find_spec(name)
    except (ImportError, ValueError):
        return []
    if spec is None:
        return []
    places = spec.submodule_search_locations or ([spec.origin] if spec.origin else [])
    return [Path(place) for place in places]


def _code_files(place: Path) -> list[Path]:
    files = sorted(place.rglob("*")) if place.is_dir() else [place]
    return [file for file in files if file.suffix in _CODE_SUFFIXES and file.is_file()]


@cache
def _distributions() -> dict[str, list[str]]:
    return {name: sorted(set(owners)) for name, owners in importlib.metadata.packages_distributions().items()}


def _names_a_file(value: object) -> bool:
    try:
        return isinstance(value, str | Path) and Path(value).is_file()
    except (OSError, ValueError):
        return False


def _file_digest(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _digest(parts: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:24]
