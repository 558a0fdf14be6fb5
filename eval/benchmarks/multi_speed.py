"""The time and memory that trackers for several targets take."""

import math
import time
import tracemalloc
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sketchtrack.eval.report.printout import Printout
from sketchtrack.eval.running.following import Clock, Outcome, follow_several
from sketchtrack.eval.running.runs import one_thread
from sketchtrack.eval.running.subjects import MotSequence
from sketchtrack.eval.trackers.spec import TrackerSpec, check_multi, multi_tracker, warm_once
from sketchtrack.sequences.datasets.sequence import Sequence
from sketchtrack.sequences.sources.source import Frame
from sketchtrack.sequences.synthetic.clips import plain_clip

SIZE = 1280, 720
COUNTS = (10, 100, 1000)
_TILE, _GROWTH_FRAMES = (320, 240), 12


class Workload(NamedTuple):
    """Frames held in memory, so that making them is not timed."""

    frames: list[Frame]
    targets: list[Sequence]

    @classmethod
    def drawn(cls, targets: int, frames: int, vanish: bool = False) -> "Workload":
        """If they `vanish`, the targets are gone after the first frame, and a tracker has to search for them all."""
        clip = plain_clip(targets, frames + 1, SIZE)
        truths = [Sequence("", Path(), truth, Path()) for truth in clip.truth.swapaxes(0, 1)]
        first = next(iter(clip.frames()))
        if vanish:
            clip.targets = []
        return cls([first, *clip.frames(1)], truths)

    @classmethod
    def of(cls, sequence: MotSequence, frames: int) -> "Workload":
        """The targets of its first frame."""
        with sequence.open() as recording:
            images = list(islice(recording.frames(), frames + 1))
        return cls(images, [target for target in sequence.targets.values() if target.first_frame == 0])

    def follow(self, spec: TrackerSpec, targets: int, clock: Clock = time.process_time) -> Outcome:
        warm_once(spec)
        return follow_several(multi_tracker(spec, 0), self.frames, dict(enumerate(self.targets[:targets])), clock)

    def ms_per_frame(self, spec: TrackerSpec, targets: int) -> float:
        """Processor time, `add` included."""
        return 1000 * self.follow(spec, targets).seconds / (len(self.frames) - 1)


def ten_targets(ours: TrackerSpec, peer: TrackerSpec | None, frames: int) -> Printout:
    specs = [ours, peer] if peer else [ours]
    for spec in specs:
        check_multi(spec, 0)
    with one_thread():
        work = Workload.drawn(10, frames)
        times = {spec.label: work.ms_per_frame(spec, 10) for spec in specs}
        times[f"{ours.label}, all lost"] = Workload.drawn(10, frames, vanish=True).ms_per_frame(ours, 10)
    rows = [
        {"tracker": label, "ms a frame": f"{ms:.1f}", "fps": f"{1000 / ms:.1f}"}
        | ({f"times as fast as {peer.label}": f"{times[peer.label] / ms:.1f}"} if peer else {})
        for label, ms in times.items()
    ]
    return Printout.of(f"Ten targets, {SIZE[0]}x{SIZE[1]}, one thread", rows)


def growth(spec: TrackerSpec) -> Printout:
    """A clip of five targets is tiled, so that each has as many neighbours however many there are.

    Memory is what Python and NumPy have set aside, touched or not.
    """
    clip, rows = plain_clip(5, _GROWTH_FRAMES + 2, _TILE), []
    tiles = [frame.image for frame in clip.frames()]
    check_multi(spec, 0)
    warm_once(spec)
    with one_thread():
        for count in COUNTS:
            side = math.ceil(math.sqrt(count / 5))
            first, second, *images = (np.tile(tile, (side, side, 1)) for tile in tiles)
            corners = [(x * _TILE[0], y * _TILE[1], 0, 0) for y in range(side) for x in range(side)]
            tracemalloc.start()
            try:
                tracker = multi_tracker(spec, 0)
                for box in (np.array(corners)[:, None] + clip.truth[0]).reshape(-1, 4)[:count]:
                    tracker.add(first, box)
                tracker.update(second)
                megabytes = tracemalloc.get_traced_memory()[1] / 1e6
            finally:
                tracemalloc.stop()
            start = time.process_time()
            for image in images:
                tracker.update(image)
            ms = 1000 * (time.process_time() - start) / len(images)
            rows.append([str(count), f"{ms:.1f}", f"{ms / count:.2f}", f"{megabytes:.1f}", f"{megabytes / count:.2f}"])
    return Printout(spec.label, ["targets", "ms a frame", "ms a target", "peak MB", "MB a target"], rows)


def thread_scaling(spec: TrackerSpec, work: Workload, threads: int, repeats: int) -> Printout:
    """Wall time in `update` with one thread and with several, by turns. Each time is the least of its repeats."""
    specs = {count: TrackerSpec(spec.name, spec.options | {"threads": count}) for count in (1, threads)}
    for each in specs.values():
        check_multi(each, 0)
    targets = len(work.targets)
    with one_thread():
        rounds = [
            {n: work.follow(each, targets, time.perf_counter) for n, each in specs.items()} for _ in range(repeats)
        ]
    times = {count: min(1000 * made[count].times[1:].mean() for made in rounds) for count in specs}
    is_same = all(np.array_equal(made[threads].boxes, rounds[0][1].boxes) for made in rounds)
    return Printout(
        f"{spec.label}, {targets} targets, wall time",
        ["threads", "ms a frame", "times as fast"],
        [[str(count), f"{ms:.1f}", f"{times[1] / ms:.2f}"] for count, ms in times.items()],
        (f"The boxes are {'identical' if is_same else 'DIFFERENT'}.",),
    )
