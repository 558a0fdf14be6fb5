"""Working memory for kernels. Each thread has its own, which its targets share, so that it stays in the cache."""

import threading
from collections.abc import Callable
from functools import lru_cache, wraps
from typing import Any, TypeVar, cast

Allocator = TypeVar("Allocator", bound=Callable[..., Any])
_SHAPES_KEPT = 64


def per_thread(allocate: Allocator) -> Allocator:
    """Call `allocate` once a thread for each set of arguments. What it gives must not outlive the step that asked."""
    local = threading.local()

    @wraps(allocate)
    def reuse(*arguments: int) -> Any:
        try:
            return local.allocate(*arguments)
        except AttributeError:
            local.allocate = lru_cache(_SHAPES_KEPT)(allocate)
            return local.allocate(*arguments)

    return cast(Allocator, reuse)
