"""Runs of trackers over a sequence. `run_job` is all that a worker does."""

import ctypes
import math
import os
import random
import threading
import time
import traceback
import warnings
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from sketchtrack.eval.running.protocols import Start
from sketchtrack.eval.trackers.fingerprint import Fingerprints
from sketchtrack.eval.trackers.spec import TrackerSpec
from sketchtrack.sequences.datasets.sequence import open_recording
from sketchtrack.sequences.sources.source import SourceWarning

_WARM_UP_FRAMES = 4
# A Dask worker may have threads, but seeds, warnings and thread limits belong to the whole process.
_ONE_JOB_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class Run:
    tracker: TrackerSpec
    code: str  # the tracker's fingerprint
    seed: int
    start: Start
    key: str  # its name in the store


@dataclass(frozen=True)
class Job:
    """Runs on one sequence, made side by side so that each frame is decoded once."""

    source: Path
    first_frame: int
    length: int
    runs: tuple[Run, ...]

    @property
    def updates(self) -> int:
        return sum(self.length - run.start.row for run in self.runs)


@dataclass(eq=False)
class Outcome:
    boxes: np.ndarray  # one for each frame from the start, counted from 0; NaN where the tracker gave none
    seconds: float = 0.0  # inside update()
    updates: int = 0
    error: str = ""
    notes: list[str] = field(default_factory=list)


def run_job(job: Job) -> list[Outcome]:
    """One outcome a run. A run that fails holds its error, and the others go on."""
    cv2.setNumThreads(1)
    followers = [_Follower(run, job.length) for run in job.runs]
    with _ONE_JOB_AT_A_TIME, warnings.catch_warnings(record=True) as caught, threadpool_limits(1):
        warnings.simplefilter("always", SourceWarning)
        try:
            with open_recording(job.source) as recording:
                first_row = min(run.start.row for run in job.runs)
                for number in range(job.first_frame + first_row, job.first_frame + job.length):
                    frame = recording.frame(number)
                    if frame is None and job.source.is_file():
                        raise ValueError(f"{job.source} ends before frame {number}")
                    for follower in followers:
                        follower.step(number - job.first_frame, frame and frame.image)
                    if all(follower.outcome.error for follower in followers):
                        break
        except (ValueError, OSError) as fault:
            for follower in followers:
                follower.outcome.error = follower.outcome.error or str(fault)
    for follower in followers:
        follower.outcome.notes = [str(item.message) for item in caught if item.category is SourceWarning]
    return [follower.outcome for follower in followers]


def failed_job(job: Job, error: str) -> list[Outcome]:
    return [Outcome(np.empty((0, 4)), error=error) for _ in job.runs]


class _Follower:
    """One run in progress."""

    def __init__(self, run: Run, length: int) -> None:
        self.run = run
        self.outcome = Outcome(np.full((length - run.start.row, 4), np.nan))

    def step(self, row: int, image: np.ndarray | None) -> None:
        index = row - self.run.start.row
        if index < 0 or self.outcome.error:
            return
        try:
            if index == 0:
                self._start(image)
            elif image is not None:
                began = time.perf_counter()
                answer = self._tracker.update(image)
                self.outcome.seconds += time.perf_counter() - began
                self.outcome.updates += 1
                self.outcome.boxes[index] = _box_in(answer)
        except (Exception, SystemExit) as fault:
            place = traceback.extract_tb(fault.__traceback__)[-1]
            where = f"{index} frames in, at {Path(place.filename).name}:{place.lineno}"
            self.outcome.error = f"{type(fault).__name__}: {str(fault).strip()} ({where})"

    def _start(self, image: np.ndarray | None) -> None:
        run = self.run
        if image is None:
            raise ValueError("the frame on which the run starts cannot be read")
        if run.tracker.is_ours:
            _warm_up(run, image)
        else:
            _seed_global_generators(run.seed)
        is_imported_here = isinstance(run.tracker.name, str)  # a class may have come whole, with the job
        if is_imported_here and _fingerprints().of(run.tracker) != run.code:
            raise ValueError("the worker has other code or library versions than this evaluation started with")
        self._tracker = run.tracker.build(run.seed)
        self._tracker.init(image, run.start.box)
        self.outcome.boxes[0] = run.start.box


def _box_in(answer: Any) -> Any:
    """The box in an Estimate, in OpenCV's (ok, box), or on its own. NaN if the tracker gave none."""
    box = getattr(answer, "box", answer)
    if isinstance(box, tuple) and len(box) == 2:
        box = box[1] if box[0] else None
    if box is None:
        return np.nan
    numbers = [float(number) for number in box]
    if len(numbers) != 4:
        raise ValueError(f"update() must give a box x, y, w, h, not {answer!r:.80}")
    return numbers if all(map(math.isfinite, numbers)) else np.nan


_warmed: set[tuple[str, str]] = set()


def _warm_up(run: Run, image: np.ndarray) -> None:
    """Load the kernels, those for a lost target too, before the clock starts."""
    kind = (run.tracker.label, image.dtype.str)
    if kind not in _warmed:
        tracker = run.tracker.build(run.seed)
        tracker.init(image, run.start.box)
        for frame in [image] * _WARM_UP_FRAMES + [np.zeros_like(image)] * 2 * _WARM_UP_FRAMES:
            tracker.update(frame)
        _warmed.add(kind)


def _seed_global_generators(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed % 2**32)  # noqa: NPY002 (for trackers that use it)
    cv2.setRNGSeed(seed % 2**31)
    if os.name == "posix":
        ctypes.CDLL(None).srand(seed % 2**31)  # OpenCV's MIL draws from C's generator


@cache
def _fingerprints() -> Fingerprints:
    return Fingerprints()
