"""Where jobs run: processes on this machine, or a Dask cluster. Both give each job's result as it finishes."""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from dataclasses import dataclass
from typing import Any, Self, TypeVar

from sketchtrack.options import check_integer

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_WORKERS = 1024
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"), "1")
_POLL_SECONDS = 0.2
_CONNECT_SECONDS = 10
_FIRST_WORKER_SECONDS = 300


class WorkerLostError(OSError):
    """Stands for the result of a job whose process died."""


class LocalWorkers:
    """Processes on this machine, each on one thread. Use it in a `with` block, which ends them.

    Each worker is a pool of one process, so that a job that crashes takes no other with it.

    Args:
        count: How many. By default one a core. A process starts only when there is a job for it.
        grace: Seconds that unfinished jobs get to end by themselves when the block is left, as on Ctrl-C, before they
            are killed. They learn of it from `report_progress`.
    """

    def __init__(self, count: int | None = None, grace: float = 0.0) -> None:
        import loky

        self.count = loky.cpu_count() if count is None else count
        check_integer("workers", self.count, 1, MAX_WORKERS)
        self._grace = grace
        self._pools: dict[int, Any] = {}
        self._pipes: dict[int, tuple[Any, Any]] = {}  # our end and the worker's
        self._running: dict[Future[Any], tuple[int, Any]] = {}

    def finish(
        self,
        function: Callable[[Item], Result],
        items: Iterable[Item],
        watch: Callable[[Item, float], None] | None = None,
    ) -> Iterator[tuple[Item, Result | WorkerLostError]]:
        """Yield each item with `function(item)` as it is done. What the function raises is raised here.

        Args:
            function: Runs in a worker.
            items: Handed out in order.
            watch: Called here with an item and what its job last gave to `report_progress`.
        """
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
            # With no timeout, Windows would hold back Ctrl-C until a job ends.
            done = wait(self._running, _POLL_SECONDS, FIRST_COMPLETED).done
            self._pass_on_progress(watch)
            for future in done:
                slot, item = self._running.pop(future)
                idle.append(slot)
                hand_out()
                try:
                    result = future.result()
                except BrokenExecutor:
                    result = WorkerLostError("its worker process crashed, or was killed")
                yield item, result

    def _pass_on_progress(self, watch: Callable[[Any, float], None] | None) -> None:
        for slot, item in self._running.values():
            while slot in self._pipes and self._pipes[slot][0].poll():
                share = self._pipes[slot][0].recv()
                if watch:
                    watch(item, share)

    def _pool(self, slot: int) -> Any:
        import loky

        if slot not in self._pools:
            self._pipes[slot] = multiprocessing.Pipe()
            self._pools[slot] = loky.ProcessPoolExecutor(
                1, initializer=_serve, initargs=(os.getpid(), self._pipes[slot][1]), env=_ONE_THREAD
            )
        return self._pools[slot]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            if self._running and self._grace:
                for ours, _theirs in self._pipes.values():
                    ours.send("stop")
                deadline = time.monotonic() + self._grace
                while wait(self._running, _POLL_SECONDS).not_done and time.monotonic() < deadline:
                    pass
        finally:
            for pool in self._pools.values():
                pool.shutdown(wait=bool(self._running), kill_workers=bool(self._running))


@dataclass
class _Parent:
    """A worker's line to the process that started it."""

    pipe: Any = None
    reported: float = 0.0


_parent = _Parent()


def report_progress(share: float) -> None:
    """In a local worker: pass on the share of the job that is done, and raise InterruptedError if it is to stop.

    It is cheap enough to call on every frame, and does nothing in any other process.
    """
    if _parent.pipe is not None and time.monotonic() > _parent.reported + _POLL_SECONDS:
        if _parent.pipe.poll():
            raise InterruptedError("interrupted")
        _parent.pipe.send(share)
        _parent.reported = time.monotonic()


def _serve(parent: int, pipe: Any) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it if it is killed."""
    import cv2

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    cv2.setNumThreads(1)
    _parent.pipe = pipe
    if os.getppid() == parent:  # on Windows a launcher stands between
        threading.Thread(target=watch, daemon=True).start()


class DaskWorkers:
    """The scheduler gives a dead worker's jobs to the others. Workers read the frames from the same paths as we do."""

    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise ValueError('a scheduler needs Dask: pip install ".[dask]", in a clone') from None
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
