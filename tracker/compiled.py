"""The one way that kernels are compiled.

numba's cache watches only a kernel's own file, so a kernel calls only kernels, and reads only constants, of that file.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Lets sums vectorise, but keeps NaN and infinity meaningful, which full fastmath does not.
_FLOAT_FREEDOMS = {"reassoc", "contract", "arcp", "nsz"}


def kernel(function: Function) -> Function:
    """Compile on first use, release the GIL, and cache on disk where there is somewhere to write."""
    options: dict[str, Any] = {"nogil": True, "fastmath": _FLOAT_FREEDOMS, "error_model": "numpy"}
    if numba.config.BOUNDSCHECK:  # type: ignore[attr-defined]
        return cast(Function, numba.njit(**options)(function))  # cached code would skip the checks
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # a read-only install with no writable home
        return cast(Function, numba.njit(**options)(function))
