"""From sequences, trackers and protocols to finished runs."""

import warnings
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from sketchtrack.eval.running.protocols import TRE_SHORTEST_RUN, starts
from sketchtrack.eval.running.runs import PlannedRun, SequenceJob, failure, run_job
from sketchtrack.eval.running.store import Store, frames_stamp, keyed_run
from sketchtrack.eval.running.subjects import Subject
from sketchtrack.eval.running.workers import DaskWorkers, LocalWorkers, WorkerLostError
from sketchtrack.eval.trackers.fingerprint import Fingerprints
from sketchtrack.eval.trackers.opencv import REPEATABLE
from sketchtrack.eval.trackers.spec import TrackerSpec

Item = TypeVar("Item")
Progress = Callable[[str, int, int], None]  # the stage, the steps done and the steps in all

_MOST_SHARING = 24  # trackers alive at once in a worker, and the most runs that an interruption can lose there
_JOBS_A_WORKER = 4


def counted(items: Collection[Item], stage: str, progress: Progress) -> Iterator[Item]:
    """The items, with progress reported before each."""
    for done, item in enumerate(items):
        progress(stage, done, len(items))
        yield item


@dataclass(frozen=True)
class Trial:
    """The runs that make one score."""

    protocol: str
    tracker: TrackerSpec
    sequence: Subject
    runs: tuple[PlannedRun, ...]
    frame_size: tuple[int, int]


def plan_trials(
    sequences: Iterable[Subject], trackers: list[TrackerSpec], protocols: list[str], seeds: list[int]
) -> list[Trial]:
    fingerprints = Fingerprints()
    codes = [fingerprints.of(tracker) for tracker in trackers]
    trials = []
    for sequence in sequences if trackers else ():
        stamp = frames_stamp(sequence)
        with sequence.open() as recording:
            size = recording.width, recording.height
        for protocol in protocols:
            if sequence.is_withheld and protocol != "OPE":
                raise ValueError(f"{sequence.truth_file} gives only a first box, which is too little for {protocol}")
            beginnings = starts(protocol, sequence, size)
            if not beginnings:
                cause = f"no frame with truth has the {TRE_SHORTEST_RUN - 1} after it that a run needs"
                warnings.warn(f"{protocol} leaves out {sequence.name}: {cause}", stacklevel=1)
                continue
            for tracker, code in zip(trackers, codes, strict=True):
                own = seeds[:1] if tracker.name in REPEATABLE else seeds
                runs = tuple(keyed_run(tracker, code, seed, stamp, start) for seed in own for start in beginnings)
                trials.append(Trial(protocol, tracker, sequence, runs, size))
    return trials


def missing_runs(trials: list[Trial], store: Store | None) -> dict[Subject, list[PlannedRun]]:
    """The distinct runs that the store lacks; all of them if there is no store."""
    missing: dict[Subject, dict[str, PlannedRun]] = {}
    for trial in trials:
        for run in trial.runs:
            if store is None or store.load(run) is None:
                missing.setdefault(trial.sequence, {})[run.key] = run
    return {sequence: list(runs.values()) for sequence, runs in missing.items()}


def make_runs(
    runs: dict[Subject, list[PlannedRun]], store: Store, workers: LocalWorkers | DaskWorkers, progress: Progress
) -> dict[str, str]:
    """Store each run as it finishes. Returns the error of each that failed, by key; those are not stored."""
    jobs = group_runs(runs, workers.count)
    errors, done, total = {}, 0, sum(job.updates for job in jobs)
    while jobs:
        progress("Tracking", done, total)
        alone = []
        for job, result in workers.finish(run_job, jobs):
            if isinstance(result, WorkerLostError) and len(job.runs) > 1:  # find the run that is to blame
                alone += [SequenceJob(job.source, job.first_frame, job.length, (run,)) for run in job.runs]
                continue
            outcomes = [failure(str(result))] if isinstance(result, WorkerLostError) else result
            for run, outcome in zip(job.runs, outcomes, strict=True):
                if outcome.is_misfit:
                    raise ValueError(f"{run.tracker.label} cannot be run: {outcome.error}")
                if outcome.error:
                    errors[run.key] = outcome.error
                else:
                    store.save(run, outcome)
            done += job.updates
            progress("Tracking", done, total)
        jobs = alone
    return errors


def group_runs(runs: dict[Subject, list[PlannedRun]], workers: int) -> list[SequenceJob]:
    """Jobs small enough to keep every worker busy, longest first.

    Only our own trackers share frames: others may draw on a frame, or keep state outside the instance.
    """
    total = sum(sequence.length - run.start.row for sequence, own in runs.items() for run in own)
    most_updates = total / (_JOBS_A_WORKER * workers)
    jobs = []
    for sequence, own in runs.items():
        length = sequence.length
        groups: list[list[PlannedRun]] = [[]]
        for run in sorted((run for run in own if run.tracker.is_ours), key=lambda run: run.start.row):
            if len(groups[-1]) >= min(_MOST_SHARING, most_updates / (length - run.start.row)):
                groups.append([])
            groups[-1].append(run)
        groups += [[run] for run in own if not run.tracker.is_ours]
        jobs += [SequenceJob(sequence.source.absolute(), sequence.first_frame, length, tuple(g)) for g in groups if g]
    return sorted(jobs, key=lambda job: (job.runs[0].tracker.is_ours, -job.updates))
