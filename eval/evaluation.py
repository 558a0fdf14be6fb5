"""`evaluate`: run, score and report."""

import hashlib
import json
import os
import tempfile
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any

from sketchtrack.eval.report.folder import ReportFolder
from sketchtrack.eval.report.tables import table_files, write_tables
from sketchtrack.eval.report.writer import picture_files, write_pictures
from sketchtrack.eval.running.protocols import PROTOCOLS
from sketchtrack.eval.running.runner import Progress, make_runs, missing_runs, plan_trials
from sketchtrack.eval.running.store import Store
from sketchtrack.eval.running.subjects import MotSequence, Subject, check_layouts, find_subjects
from sketchtrack.eval.running.workers import DaskWorkers, LocalWorkers
from sketchtrack.eval.scoring.external import (
    BUILT_IN_SCORES,
    box_files,
    confidence_file,
    published_scores,
    score_box_file,
)
from sketchtrack.eval.scoring.scores import Rules, Score, score_trial
from sketchtrack.eval.scoring.summaries import Results
from sketchtrack.eval.trackers.spec import TrackerSpec, check_multi
from sketchtrack.options import check_integer
from sketchtrack.sequences.datasets.sequence import Sequence
from sketchtrack.sequences.outputs import locked

PathLike = str | os.PathLike[str]

MAX_SEEDS = 100


def evaluate(
    root: PathLike | Iterable[Subject],
    trackers: str | Iterable[str | type | TrackerSpec] = "default",
    protocols: str | Iterable[str] = "OPE",
    out: PathLike | None = None,
    *,
    boxes: Mapping[str, PathLike] | None = None,
    published: PathLike | Iterable[PathLike] = (),
    only: str | Iterable[str] = (),
    seed: int = 0,
    seeds: int = 1,
    skip_unlabelled: bool = False,
    sre_rescale: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    runs: PathLike | None = None,
    plots: bool = True,
    force: bool = False,
    rerun: bool = False,
    progress: Progress | None = None,
) -> Results:
    """Run trackers on annotated sequences, score them by their benchmark's rules, and write a report.

    A failed run raises nothing: it scores as misses, and is in `Results.failures`. But a tracker whose
    methods or answers do not fit is a ValueError at once.

    Args:
        root: A folder of sequences with one target, or of MOTChallenge's; or a list from `find_sequences`.
        trackers: Names, `module:Class`, classes or `TrackerSpec`s.
        protocols: Any of OPE, TRE and SRE. MOTChallenge sequences have one of their own, MOT, for which OPE stands.
        out: The report's folder. With none, nothing is written.
        boxes: Stored passes to score, as a name and the folder of `<sequence>.txt` for each.
        published: Files of scores to compare with, or "otb2013".
        only: The names of the sequences under `root` to use. By default all.
        seed: The first seed.
        seeds: How many seeds to run each tracker with.
        skip_unlabelled: Leave out frames without truth, whatever the benchmark does with them.
        sre_rescale: Undo an SRE run's starting scale before scoring it.
        workers: Processes on this machine. By default one a core.
        scheduler: The address of a Dask scheduler to run the trackers on.
        runs: Where runs are stored. By default `out/runs`.
        plots: Whether to draw the plots and the page.
        force: Replace a report that has scores which this one lacks, or makes from other things.
        rerun: Make stored runs again.
        progress: Called with a stage's name, its steps done and its steps in all.
    """
    check_integer("seed", seed, 0)
    check_integer("seeds", seeds, 1, MAX_SEEDS)
    sequences = _subjects(root, _listed(only))
    is_mot = isinstance(sequences[0], MotSequence)
    specs = [spec if isinstance(spec, TrackerSpec) else TrackerSpec(spec) for spec in _listed(trackers)]
    for spec in specs:
        (check_multi if is_mot else TrackerSpec.check)(spec, seed)
    chosen = _checked_protocols(_listed(protocols), is_mot)
    rules = Rules(skip_unlabelled, sre_rescale)
    local = LocalWorkers(workers)
    progress = progress or (lambda stage, done, total: None)

    external, digests, inputs = _external_scores(boxes or {}, _listed(published), sequences, chosen, rules)
    trials = plan_trials(sequences, specs, chosen, list(range(seed, seed + seeds)))
    rows = [(trial.protocol, trial.tracker.label, trial.sequence.name) for trial in trials]
    rows += [(score.protocol, score.tracker, score.sequence) for score in external]
    _check_rows(rows)

    with ExitStack() as stack:
        stack.enter_context(local)
        pool = stack.enter_context(DaskWorkers(scheduler)) if scheduler else local
        folder = None if out is None else ReportFolder(Path(out))
        if folder:
            outputs = table_files(folder, trials) + (picture_files(folder, rows, sequences) if plots else [])
            inputs += [sequence.truth_file for sequence in sequences]
            facts = {"seed": seed, "seeds": seeds, **asdict(rules), "options": {s.label: s.options for s in specs}}
            truths = {sequence.name: _digest(sequence.truth_file) for sequence in sequences}
            digests = [_digest(trial.tracker) for trial in trials] + digests
            made_from = {row: digest + truths[row[2]] for row, digest in zip(rows, digests, strict=True)}
            stack.enter_context(locked(folder.manifest))
            folder.claim(made_from, outputs, inputs, facts, force)
        store = Store(Path(runs or (folder.path / "runs" if folder else stack.enter_context(_scratch()))))

        missing = missing_runs(trials, None if rerun else store)
        errors = make_runs(missing, store, pool, progress)
        scores = [score_trial(trial, store, errors, rules) for trial in trials] + external
        order = list(dict.fromkeys(score.tracker for score in scores))
        scores.sort(key=lambda score: (chosen.index(score.protocol), order.index(score.tracker)))
        reused = len({run.key for trial in trials for run in trial.runs}) - sum(map(len, missing.values()))
        withheld = {sequence.name for sequence in sequences if sequence.is_withheld}
        scored = [score for score in scores if score.sequence not in withheld]
        unscored = [score for score in scores if score.sequence in withheld]
        results = Results(sequences, scored, rules, seed, reused, unscored, seeds)
        if folder:
            write_tables(results, folder)
        if folder and plots and scored:
            write_pictures(results, folder, local, progress)
    return results


def _subjects(root: PathLike | Iterable[Subject], only: list[str]) -> list[Subject]:
    if isinstance(root, str | os.PathLike):
        return find_subjects(Path(root), only)
    subjects = list(root)
    if only or not subjects:
        raise ValueError("`only` needs a folder to choose from" if only else "there is no sequence to evaluate")
    if len({type(subject) for subject in subjects}) > 1:
        check_layouts(subjects, "the list of sequences")
    return subjects


def _listed(value: Any) -> list[Any]:
    return [value] if isinstance(value, str | os.PathLike | type | TrackerSpec) else list(value)


def _checked_protocols(names: list[str], is_mot: bool) -> list[str]:
    wanted = [part.strip() for name in names for part in str(name).split(",")]
    if is_mot:
        if others := [name for name in wanted if name.upper() not in ("OPE", "MOT")]:
            raise ValueError(f"--protocol {others[0]} is for sequences with one target, not MOTChallenge's")
        return ["MOT"]
    for name in wanted or [""]:
        if name.upper() not in PROTOCOLS:
            raise ValueError(f"unknown protocol {name!r}; choose from {', '.join(PROTOCOLS).lower()}")
    return [protocol for protocol in PROTOCOLS if protocol in map(str.upper, wanted)]


def _external_scores(
    boxes: Mapping[str, PathLike],
    published: list[PathLike],
    sequences: list[Subject],
    protocols: list[str],
    rules: Rules,
) -> tuple[list[Score], list[str], list[Path]]:
    """Their scores, a digest of what each was made from, and the files that were read for them."""
    if boxes and "OPE" not in protocols:
        raise ValueError("stored boxes are one pass of one target, so they need the protocol OPE")
    scores: list[Score] = []
    digests: list[str] = []
    inputs: list[Path] = []
    for label, folder in boxes.items():
        files = box_files(label, Path(folder), [sequence for sequence in sequences if isinstance(sequence, Sequence)])
        scores += [score_box_file(label, sequence, file, rules) for sequence, file in files.items()]
        digests += map(_digest, files.values())
        inputs += [*files.values(), *map(confidence_file, files.values())]
    for source in published:
        inputs.append(BUILT_IN_SCORES.get(str(source), Path(source)))
        found = published_scores(inputs[-1], sequences, protocols)
        scores += found
        digests += [_digest((score.success_auc, score.precision_20px)) for score in found]
    return scores, digests, inputs


def _digest(made_from: object) -> str:
    """A tracker counts by its name and options. So one that is under development can be run again into its report."""
    if isinstance(made_from, TrackerSpec):
        name = made_from.name if isinstance(made_from.name, str) else made_from.name.__qualname__
        made_from = name, json.dumps(made_from.options, sort_keys=True, default=lambda value: type(value).__name__)
    content = made_from.read_bytes() if isinstance(made_from, Path) else repr(made_from).encode()
    return hashlib.sha256(content).hexdigest()[:12]


def _check_rows(rows: list[tuple[str, str, str]]) -> None:
    if not rows:
        raise ValueError("there is nothing to score")
    (protocol, tracker, sequence), count = Counter(rows).most_common(1)[0]
    if count > 1:
        raise ValueError(f"{tracker} would have two {protocol} scores on {sequence}; give each tracker its own name")


def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="sketchtrack-")
