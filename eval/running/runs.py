"""Runs of trackers over a sequence. `run_job` is all that a worker does."""

import ctypes
import os
import random
import threading
import time
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from sketchtrack.eval.running.following import MultiRun, Outcome, SingleRun
from sketchtrack.eval.running.protocols import HandOvers, Initialisation
from sketchtrack.eval.trackers.adapters import AnswerError
from sketchtrack.eval.trackers.fingerprint import Fingerprints
from sketchtrack.eval.trackers.spec import TrackerSpec, multi_tracker, warm_once
from sketchtrack.sequences.datasets.sequence import open_recording
from sketchtrack.sequences.sources.source import SourceWarning

# A Dask worker may have threads, but seeds, warnings and thread limits belong to the whole process.
_ONE_JOB_AT_A_TIME = threading.Lock()
_MISFITS = (AnswerError, AttributeError, ImportError, NameError, TypeError)  # when a run has hardly begun


@dataclass(frozen=True)
class PlannedRun:
    tracker: TrackerSpec
    code: str  # the tracker's fingerprint
    seed: int
    start: Initialisation | HandOvers
    key: str  # its name in the store


@dataclass(frozen=True)
class SequenceJob:
    """Runs on one sequence, made side by side so that each frame is decoded once."""

    source: Path
    first_frame: int
    length: int
    runs: tuple[PlannedRun, ...]

    @property
    def updates(self) -> int:
        return sum(self.length - run.start.row for run in self.runs)


@contextmanager
def one_thread() -> Iterator[None]:
    """Hold OpenCV and BLAS to one thread."""
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with threadpool_limits(1):
            yield
    finally:
        cv2.setNumThreads(threads)


def run_job(job: SequenceJob) -> list[Outcome]:
    """One outcome a run. A run that fails holds its error, and the others go on."""
    guarded = [_GuardedRun(run, job.first_frame + run.start.row) for run in job.runs]
    with _ONE_JOB_AT_A_TIME, warnings.catch_warnings(record=True) as caught, one_thread():
        warnings.simplefilter("always", SourceWarning)
        try:
            with open_recording(job.source) as recording:
                for number in range(min(run.first_frame for run in guarded), job.first_frame + job.length):
                    frame = recording.frame(number)
                    if frame is None and job.source.is_file():
                        raise ValueError(f"{job.source} ends before frame {number}")
                    for run in guarded:
                        run.step(number, frame and frame.image)
                    if all(run.error for run in guarded):
                        break
        except (ValueError, OSError) as fault:
            for run in guarded:
                run.error = run.error or str(fault)
    outcomes = [run.outcome() for run in guarded]
    for outcome in outcomes:
        outcome.notes = [str(item.message) for item in caught if item.category is SourceWarning]
    return outcomes


def failure(error: str, is_misfit: bool = False) -> Outcome:
    return Outcome(np.empty((0, 4)), error=error, is_misfit=is_misfit)


class _GuardedRun:
    """Makes its tracker when its first frame comes, and keeps any error to itself."""

    def __init__(self, run: PlannedRun, first_frame: int) -> None:
        self._run, self.first_frame = run, first_frame
        self._going: SingleRun | MultiRun | None = None
        self.error, self._is_misfit = "", False

    def step(self, number: int, image: np.ndarray | None) -> None:
        if number < self.first_frame or self.error:
            return
        try:
            self._going = self._going or self._start(image)
            self._going.step(number, image)
        except (Exception, SystemExit) as fault:
            place = traceback.extract_tb(fault.__traceback__)[-1]
            where = f"{number - self.first_frame} frames in, at {Path(place.filename).name}:{place.lineno}"
            self.error = f"{type(fault).__name__}: {str(fault).strip()} ({where})"
            self._is_misfit = number - self.first_frame <= 1 and isinstance(fault, _MISFITS)

    def outcome(self) -> Outcome:
        return self._going.outcome() if self._going and not self.error else failure(self.error, self._is_misfit)

    def _start(self, image: np.ndarray | None) -> SingleRun | MultiRun:
        run = self._run
        warm_once(run.tracker, image)
        if not run.tracker.is_ours:
            _seed_global_generators(run.seed)
        is_imported_here = isinstance(run.tracker.name, str)  # a class may have come whole, with the job
        if is_imported_here and _fingerprints().of(run.tracker) != run.code:
            raise ValueError("the worker has other code or library versions than this evaluation started with")
        if isinstance(run.start, HandOvers):
            return MultiRun(multi_tracker(run.tracker, run.seed), run.start.targets, time.perf_counter)
        return SingleRun(run.tracker.build(run.seed), run.start.box, time.perf_counter)


def _seed_global_generators(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed % 2**32)  # noqa: NPY002 (for trackers that use it)
    cv2.setRNGSeed(seed % 2**31)
    if os.name == "posix":
        ctypes.CDLL(None).srand(seed % 2**31)  # OpenCV's MIL draws from C's generator


@cache
def _fingerprints() -> Fingerprints:
    return Fingerprints()
