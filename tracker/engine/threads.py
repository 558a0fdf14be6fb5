"""Spreading targets over threads."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any


class ThreadMap:
    """Like `map`, on the caller's thread and `threads` − 1 more, each of which takes the next item when it is free."""

    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._pool = ThreadPoolExecutor(threads - 1, "sketchtrack") if threads > 1 else None

    def __reduce__(self) -> tuple[type, tuple[int]]:
        return ThreadMap, (self._threads,)

    def __call__(self, function: Callable[..., Any], *columns: Any) -> Iterable[Any]:
        count = len(columns[0])
        if self._pool is None or count < 2:
            return map(function, *columns)
        results: list[Any] = [None] * count
        items = iter(list(enumerate(zip(*columns, strict=True))))

        def work() -> None:
            for index, arguments in items:
                results[index] = function(*arguments)

        helpers = [self._pool.submit(work) for _ in range(min(self._threads, count) - 1)]
        try:
            work()
        finally:
            wait(helpers)
        for helper in helpers:
            helper.result()
        return results
