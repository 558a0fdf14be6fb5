"""Several sources at once, one process a core."""

import multiprocessing
import os
import signal
import threading
import warnings
from collections import Counter
from concurrent.futures import Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from typing import Any, NamedTuple

import cv2
from threadpoolctl import threadpool_limits

from sketchtrack.cli.console import describe, progress_bar, say
from sketchtrack.cli.tracking.plan import Job
from sketchtrack.cli.tracking.run import run_job

_shared: dict[str, Any] = {}  # in a worker: what `_start_worker` was given


class _Outcome(NamedTuple):
    lines: list[str]
    warnings: list[str]
    error: str | None


def output_names(addresses: list[str]) -> list[str]:
    """A name for each source's outputs: its own, with its folder and then its suffix added where two would clash."""
    paths = [Path(os.path.abspath(address)) for address in addresses]  # noqa: PTH100 (a link keeps its own name)
    names = [path.name if path.is_dir() else path.stem for path in paths]
    for longer in (lambda path, name: f"{path.parent.name}-{name}", lambda path, name: name + path.suffix):
        counts = Counter(name.casefold() for name in names)
        names = [
            longer(path, name) if counts[name.casefold()] > 1 else name for path, name in zip(paths, names, strict=True)
        ]
    return names


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_batch(jobs: list[Job], workers: int) -> int:
    """Run every job, whatever happens to the others, and count those that failed."""
    context = multiprocessing.get_context("spawn")  # a fork would copy OpenCV's and BLAS's threads in mid-step
    shares, stop = context.RawArray("d", len(jobs)), context.RawValue("b", 0)
    failures = 0
    with ProcessPoolExecutor(min(workers, len(jobs)), context, _start_worker, (shares, stop)) as pool:
        try:
            running = {pool.submit(_work, index, job): job for index, job in enumerate(jobs)}
            with progress_bar() as bar:
                task = bar.add_task(f"Tracking {len(jobs)} sources (%)", total=100)
                while running:
                    for future in wait(running, timeout=0.25).done:
                        failures += not _announce(running.pop(future), future, bar.disable)
                    bar.update(task, completed=100 * sum(shares) / len(jobs))
        finally:
            stop.value = 1
            pool.shutdown(cancel_futures=True)
    return failures


def _announce(job: Job, future: Future[_Outcome], to_stdout: bool) -> bool:
    try:
        outcome = future.result()
    except BrokenProcessPool:
        outcome = _Outcome([], [], "a worker process was killed, perhaps for lack of memory; try fewer --workers")
    for warning in outcome.warnings:
        say(f"warning: {warning}")
    if outcome.lines:
        (print if to_stdout else say)(f"{job.address} -> {job.out}: " + "\n".join(outcome.lines))
    if outcome.error:
        say(f"error: {outcome.error}" if job.address in outcome.error else f"error: {job.address}: {outcome.error}")
    return outcome.error is None


def _start_worker(shares: Any, stop: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent stops workers between frames
    threadpool_limits(1)
    cv2.setNumThreads(1)
    _shared.update(shares=shares, stop=stop)
    threading.Thread(target=_die_with_parent, daemon=True).start()


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _work(index: int, job: Job) -> _Outcome:
    def progress(done: int, total: int | None) -> None:
        _shared["shares"][index] = done / total if total else 0
        if _shared["stop"].value:
            raise InterruptedError("interrupted")

    lines: list[str] = []
    error = None
    with warnings.catch_warnings(record=True) as caught:
        try:
            progress(0, None)
            run_job(job, progress, lines.append)
        except (ValueError, OSError, MemoryError) as fault:
            error = describe(fault)
    _shared["shares"][index] = 1
    return _Outcome(lines, [str(warning.message) for warning in caught], error)
