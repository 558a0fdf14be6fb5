"""Where jobs run: processes on this machine, or a Dask cluster. Both give each job's result as it finishes."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from typing import Any, Self, TypeVar

from sketchtrack.options import check_integer

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_WORKERS = 1024
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"), "1")
_CONNECT_SECONDS = 10
_FIRST_WORKER_SECONDS = 300


class WorkerLostError(OSError):
    """Stands for the result of a job whose process died."""


class LocalWorkers:
    """Each worker is a pool of one process, so that a tracker that crashes takes only its own job with it."""

    def __init__(self, count: int | None = None) -> None:
        import loky

        self.count = loky.cpu_count() if count is None else count
        check_integer("workers", self.count, 1, MAX_WORKERS)
        self._pools: dict[int, Any] = {}
        self._running: dict[Future[Any], tuple[int, Any]] = {}

    def finish(
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[tuple[Item, Result | WorkerLostError]]:
        waiting, idle = list(items)[::-1], list(range(self.count))[::-1]

        def hand_out() -> None:
            while waiting and idle:
                slot, item = idle.pop(), waiting.pop()
                try:
                    future = self._pool(slot).submit(function, item)
                except BrokenExecutor:
                    self._pools.pop(slot).shutdown(wait=False)
                    future = self._pool(slot).submit(function, item)
                self._running[future] = slot, item

        hand_out()
        while self._running:
            future = wait(self._running, return_when=FIRST_COMPLETED).done.pop()
            slot, item = self._running.pop(future)
            idle.append(slot)
            hand_out()
            try:
                result = future.result()
            except BrokenExecutor:
                result = WorkerLostError("its worker process crashed, or was killed")
            yield item, result

    def _pool(self, slot: int) -> Any:
        import loky

        if slot not in self._pools:
            self._pools[slot] = loky.ProcessPoolExecutor(
                1, initializer=_serve, initargs=(os.getpid(),), env=_ONE_THREAD
            )
        return self._pools[slot]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for pool in self._pools.values():
            pool.shutdown(wait=bool(self._running), kill_workers=bool(self._running))


def _serve(parent: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it if it is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.getppid() == parent:  # on Windows a launcher stands between
        threading.Thread(target=watch, daemon=True).start()


class DaskWorkers:
    """The scheduler gives a dead worker's jobs to the others. Workers read the frames from the same paths as we do."""

    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise ValueError("a scheduler needs Dask: pip install 'sketchtrack[dask]'") from None
        try:
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError) as fault:
            raise ValueError(f"cannot reach a Dask scheduler at {address}: {fault}") from None
        try:
            self._client.wait_for_workers(1, timeout=_FIRST_WORKER_SECONDS)
        except TimeoutError:
            self._client.close()
            raise ValueError(f"the Dask scheduler at {address} has no workers") from None
        self.count = sum(self._client.nthreads().values())

    def finish(
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[tuple[Item, Result | WorkerLostError]]:
        from distributed import as_completed

        running = {
            self._client.submit(function, item, pure=False, priority=-order): item for order, item in enumerate(items)
        }
        for future in as_completed(running, loop=self._client.loop):
            try:
                result = future.result()
            except Exception as fault:  # a job that kills several workers in turn, or a scheduler that has gone
                result = WorkerLostError(f"Dask could not finish it: {type(fault).__name__}: {fault}")
            yield running.pop(future), result
            future.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()
