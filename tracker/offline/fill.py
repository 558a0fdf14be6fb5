"""Filling spans, on all cores."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from functools import lru_cache, partial
from typing import Any

import numpy as np

from sketchtrack.engine.engine import Engine
from sketchtrack.frames import FrameFormat
from sketchtrack.limits import MAX_THREADS, usable_cores
from sketchtrack.offline.fusion import estimates_of, fuse
from sketchtrack.offline.passes import EnginePass, Known, PassTracker, PlainPass, View, frames_of, run_pass, view_of
from sketchtrack.offline.reading import FrameReader, Frames
from sketchtrack.offline.spans import Keyframes, Span, overlapping_groups
from sketchtrack.options import check_integer
from sketchtrack.presets import create_multi
from sketchtrack.protocols import Estimate

Progress = Callable[[int, int], None]
_STUDIED = 8  # keyframes, nearest first; the sketches would have forgotten any more
_VIEWS_KEPT = 256
_PROGRESS_SECONDS = 0.05


def pass_maker(
    reader: FrameReader, keyframes: Keyframes, tracker: str, seed: int, options: dict[str, Any]
) -> Callable[[bool], PassTracker]:
    """What makes the tracker of a pass, given whether that runs backwards.

    The engine's learns each target from its nearest keyframes. Going forwards it knows only those that it has passed,
    so a keyframe that is added never changes the forward pass before it.
    """
    model = create_multi(tracker, seed, **options)
    if not isinstance(model, Engine):
        return lambda _: PlainPass(create_multi(tracker, seed, **options))
    frame_format = FrameFormat.of(reader.at(min(min(boxes) for boxes in keyframes.values() if boxes)))

    @lru_cache(_VIEWS_KEPT)
    def view(target: int, number: int) -> View:
        box = keyframes[target][number]
        assert box is not None
        return view_of(frame_format.read(reader.at(number)), box)

    def views(backwards: bool, span: Span) -> list[View]:
        numbers = [number for number, box in keyframes.get(span.target, {}).items() if box is not None]
        numbers = [number for number in numbers if backwards or number <= span.start]
        numbers.sort(key=lambda number: (abs(2 * number - span.start - span.stop), number))
        return [view(span.target, number) for number in reversed(numbers[:_STUDIED])]

    return lambda backwards: EnginePass(model.settings, seed, frame_format, partial(views, backwards))


def fill_spans(
    frames: Frames,
    keyframes: Keyframes,
    spans: list[Span],
    *,
    known: Known | None = None,
    tracker: str = "default",
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Iterator[tuple[Span, dict[int, Estimate]]]:
    """Yield each span, in order of time, with an estimate for each frame between its ends.

    `known(frame)` gives the settled boxes of targets by id, which those being filled keep clear of.
    `progress(done, total)` is called on the caller's thread, and may raise to stop the work.
    The other arguments are those of `annotate`.
    """
    create_multi(tracker, seed, **options)  # which checks them
    threads = usable_cores() if threads is None else threads
    check_integer("threads", threads, 1, MAX_THREADS)
    if not spans:
        return
    reader, stopped = FrameReader(frames), threading.Event()
    new_pass = pass_maker(reader, keyframes, tracker, seed, options)

    def run(index: int) -> dict[Span, np.ndarray]:
        def advance() -> None:
            done[index] += 1
            if stopped.is_set():
                raise CancelledError

        return run_pass(new_pass(jobs[index][1]), reader, *jobs[index], known, advance) if jobs[index][0] else {}

    jobs: list[tuple[list[Span], bool]] = []
    for group in overlapping_groups(spans):
        jobs += [(group, False), ([span for span in group if span.last is not None], True)]
    done, total = [0] * len(jobs), sum(len(frames_of(*job)) for job in jobs if job[0])

    def result(future: Future[dict[Span, np.ndarray]]) -> dict[Span, np.ndarray]:
        while progress and wait([future], _PROGRESS_SECONDS).not_done:
            progress(sum(done), total)
        return future.result()

    pool = ThreadPoolExecutor(threads, "sketchtrack")
    try:
        futures = deque(pool.submit(run, index) for index in range(len(jobs)))
        while futures:
            forward, backward = result(futures.popleft()), result(futures.popleft())
            for span, rows in forward.items():
                yield span, estimates_of(fuse(rows, backward[span]) if span.last else rows, span.start, span.stop)
            if progress:
                progress(sum(done), total)
    finally:
        stopped.set()
        pool.shutdown(cancel_futures=True)
