"""The time and memory that trackers for several targets take, on drawn 720p video."""

import time
import tracemalloc
from pathlib import Path

import numpy as np

from sketchtrack.eval.report.printout import Printout
from sketchtrack.eval.running.following import Clock, Outcome, follow_several
from sketchtrack.eval.running.runs import one_thread
from sketchtrack.eval.trackers.spec import TrackerSpec, check_multi, multi_tracker, warm_once
from sketchtrack.sequences.datasets.sequence import Sequence
from sketchtrack.sequences.synthetic.clips import plain_clip

SIZE = 1280, 720
COUNTS = (5, 10, 20, 50)
_MEMORY_FRAMES = 20


class Workload:
    """Frames held in memory, so that drawing them is not timed. Fewer targets than were drawn may be followed."""

    def __init__(self, targets: int, frames: int, vanish: bool = False) -> None:
        """If they `vanish`, the targets are gone after the first frame, and a tracker has to search for them all."""
        clip = plain_clip(targets, frames + 1, SIZE)
        self._targets = [Sequence("", Path(), truth, Path()) for truth in clip.truth.swapaxes(0, 1)]
        first = next(iter(clip.frames()))
        if vanish:
            clip.targets = []
        self._frames = [first, *clip.frames(1)]

    def follow(self, spec: TrackerSpec, targets: int, clock: Clock = time.process_time) -> Outcome:
        warm_once(spec)
        return follow_several(multi_tracker(spec, 0), self._frames, dict(enumerate(self._targets[:targets])), clock)

    def ms_per_frame(self, spec: TrackerSpec, targets: int) -> float:
        """Processor time, `add` included."""
        return 1000 * self.follow(spec, targets).seconds / (len(self._frames) - 1)

    def peak_megabytes(self, spec: TrackerSpec, targets: int) -> float:
        """The most that Python, NumPy and numba hold at once for the tracker. OpenCV's own memory is not seen."""
        tracemalloc.start()
        try:
            chosen = dict(enumerate(self._targets[:targets]))
            follow_several(multi_tracker(spec, 0), self._frames[: 1 + _MEMORY_FRAMES], chosen)
            return tracemalloc.get_traced_memory()[1] / 1e6
        finally:
            tracemalloc.stop()


def ten_targets(ours: TrackerSpec, peer: TrackerSpec | None, frames: int) -> Printout:
    specs = [ours, peer] if peer else [ours]
    for spec in specs:
        check_multi(spec, 0)
    with one_thread():
        work = Workload(10, frames)
        times = {spec.label: work.ms_per_frame(spec, 10) for spec in specs}
        times[f"{ours.label}, all lost"] = Workload(10, frames, vanish=True).ms_per_frame(ours, 10)
    rows = [
        {"tracker": label, "ms a frame": f"{ms:.1f}", "fps": f"{1000 / ms:.1f}"}
        | ({f"times as fast as {peer.label}": f"{times[peer.label] / ms:.1f}"} if peer else {})
        for label, ms in times.items()
    ]
    return Printout.of(f"Ten targets, {SIZE[0]}x{SIZE[1]}, one thread", rows)


def growth(spec: TrackerSpec, frames: int) -> Printout:
    work, rows = Workload(max(COUNTS), frames), []
    with one_thread():
        for count in COUNTS:
            ms, megabytes = work.ms_per_frame(spec, count), work.peak_megabytes(spec, count)
            rows.append([str(count), f"{ms:.1f}", f"{ms / count:.2f}", f"{megabytes:.1f}", f"{megabytes / count:.2f}"])
    return Printout(spec.label, ["targets", "ms a frame", "ms a target", "peak MB", "MB a target"], rows)


def thread_scaling(spec: TrackerSpec, targets: int, threads: int, frames: int, repeats: int) -> Printout:
    """Wall time in `update` with one thread and with several, by turns. Each time is the least of its repeats."""
    specs = {count: TrackerSpec(spec.name, spec.options | {"threads": count}) for count in (1, threads)}
    for each in specs.values():
        check_multi(each, 0)
    work = Workload(targets, frames)
    with one_thread():
        rounds = [
            {n: work.follow(each, targets, time.perf_counter) for n, each in specs.items()} for _ in range(repeats)
        ]
    times = {count: min(1000 * made[count].times[1:].mean() for made in rounds) for count in specs}
    is_same = all(np.array_equal(made[threads].boxes, rounds[0][1].boxes) for made in rounds)
    return Printout(
        f"{spec.label}, {targets} targets, {SIZE[0]}x{SIZE[1]}, wall time",
        ["threads", "ms a frame", "times as fast"],
        [[str(count), f"{ms:.1f}", f"{times[1] / ms:.2f}"] for count, ms in times.items()],
        (f"The boxes are {'identical' if is_same else 'DIFFERENT'}.",),
    )
