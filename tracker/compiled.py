"""The ways that kernels are compiled, and their cache on disk.

The cache and `kernels/` reach into numba, so pyproject.toml admits only the releases of it that were tested.
"""

import contextlib
import gc
import hashlib
import inspect
import re
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Lets sums vectorise, but keeps NaN and infinity meaningful, which full fastmath does not.
_OPTIONS: dict[str, Any] = {
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}
_PACKAGE = Path(__file__).parent


def kernel(function: Function) -> Function:
    """Compile on first use, release the GIL, and cache on disk where there is somewhere to write."""
    return _cached(function, nogil=True)


def frame_kernel(function: Function) -> Function:
    """A `kernel` that allocates nothing. Without reference counts, it compiles and runs sooner."""
    return _cached(function, nogil=True, _nrt=False)


def subroutine(function: Function) -> Function:
    """Part of a kernel, which allocates nothing. Python cannot call it, and it is cached within its callers."""
    options: dict[str, Any] = _OPTIONS | {"_nrt": False, "no_cpython_wrapper": True}
    return cast(Function, numba.njit(**options)(function))


def helper(function: Function) -> Function:
    """A `subroutine` that Python may call too, uncompiled."""
    return register_jitable(**_OPTIONS, _nrt=False)(function)


def disk_cache(function: Any) -> "_KernelCache | None":
    """A kernel's cache, if it has one."""
    store = getattr(function, "_cache", None)
    return store if isinstance(store, _KernelCache) else None


def _cached(function: Function, **options: Any) -> Function:
    compiled: Any = numba.njit(**_OPTIONS, **options)(function)
    config: Any = numba.config
    if not (config.DISABLE_JIT or config.BOUNDSCHECK):  # cached code would skip the checks
        with contextlib.suppress(RuntimeError):  # a read-only install with no writable home
            compiled._cache = _KernelCache(function, options.get("_nrt", True))
        compiled.compile = _without_collections()(compiled.compile)
    return cast(Function, compiled)


@contextlib.contextmanager
def _without_collections() -> Iterator[None]:
    """The compiler makes so many objects that collecting garbage among them takes a tenth of its time."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


class _KernelCache(FunctionCache):
    """numba's own watches only a kernel's file, not the code that it inlines, and fails on a damaged entry."""

    def __init__(self, function: Callable[..., Any], allocates: bool) -> None:
        super().__init__(function)
        self._allocates = allocates
        self._cache_file._source_stamp = _digest(Path(inspect.getfile(function)))

    @property
    def is_empty(self) -> bool:
        with contextlib.suppress(Exception):
            return not self._cache_file._load_index()
        return True

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            # numba would first set up its compiler and its runtime, which takes a third of a second.
            return (super().load_overload if self._allocates else self._load_overload)(sig, target_context)
        except Exception:  # a cut pickle can raise almost anything
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(Exception):  # a full disk, or a damaged index that cannot be replaced
            super().save_overload(sig, data)


@cache
def _digest(file: Path) -> str:
    """Of a source file and all of this package's modules that it imports, however indirectly."""
    source = file.read_bytes()
    modules = re.findall(rb"^from sketchtrack\.([\w.]+) import", source, re.MULTILINE)
    imported = [_PACKAGE / f"{module.decode().replace('.', '/')}.py" for module in modules]
    return hashlib.sha256(source + "".join(_digest(path) for path in imported if path.exists()).encode()).hexdigest()
