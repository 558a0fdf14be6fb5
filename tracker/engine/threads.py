"""Spreading targets over threads."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from time import perf_counter
from typing import Any

_ROUND_CALLS = 24  # twelve frames, which take in every kind of work that a target does
_TRIAL_EVERY = 20  # rounds


class ThreadMap:
    """Like `map`, on the caller's thread and `threads` − 1 more, each of which takes the next item when it is free.

    On some machines, passing the GIL costs more than threads save. So rounds of calls are timed with and without them,
    and the quicker way is taken, with a trial of the other now and then.
    """

    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._pool = ThreadPoolExecutor(threads - 1, "sketchtrack") if threads > 1 else None
        self._spreads, self._calls, self._spent = True, 0, 0.0
        self._round_seconds = {True: 0.0, False: 0.0}  # an item, when last tried

    def __reduce__(self) -> tuple[type, tuple[int]]:
        return ThreadMap, (self._threads,)

    def __call__(self, function: Callable[..., Any], *columns: Any) -> Iterable[Any]:
        count = len(columns[0])
        if self._pool is None or count < 2:
            return map(function, *columns)
        start = perf_counter()
        results = self._spread(self._pool, function, columns) if self._spreads else list(map(function, *columns))
        self._note((perf_counter() - start) / count)
        return results

    def _note(self, seconds: float) -> None:
        self._calls, self._spent = self._calls + 1, self._spent + seconds
        rounds, calls_past = divmod(self._calls, _ROUND_CALLS)
        if not calls_past:
            self._round_seconds[self._spreads], self._spent = self._spent, 0.0
            quicker = self._round_seconds[True] < self._round_seconds[False]
            self._spreads = quicker if rounds % _TRIAL_EVERY else not quicker

    def _spread(self, pool: ThreadPoolExecutor, function: Callable[..., Any], columns: tuple[Any, ...]) -> list[Any]:
        count = len(columns[0])
        results: list[Any] = [None] * count
        items = iter(list(enumerate(zip(*columns, strict=True))))

        def work() -> None:
            for index, arguments in items:
                results[index] = function(*arguments)

        helpers = [pool.submit(work) for _ in range(min(self._threads, count) - 1)]
        try:
            work()
        finally:
            wait(helpers)
        for helper in helpers:
            helper.result()
        return results
