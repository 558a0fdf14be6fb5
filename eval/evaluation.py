"""`evaluate`: run, score and report."""

import os
import tempfile
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any

from sketchtrack.eval.report.folder import ReportFolder
from sketchtrack.eval.report.tables import write_tables
from sketchtrack.eval.report.writer import picture_files, write_pictures
from sketchtrack.eval.running.protocols import PROTOCOLS
from sketchtrack.eval.running.runner import Progress, Trial, make_runs, missing_runs, plan_trials
from sketchtrack.eval.running.store import Store
from sketchtrack.eval.running.workers import DaskWorkers, LocalWorkers
from sketchtrack.eval.scoring.external import BUILT_IN_SCORES, box_files, published_scores, score_box_file
from sketchtrack.eval.scoring.scores import Results, Rules, Score, score_trial
from sketchtrack.eval.trackers.spec import TrackerSpec
from sketchtrack.options import check_integer
from sketchtrack.sequences.datasets.discovery import find_annotated
from sketchtrack.sequences.datasets.otb import name_key
from sketchtrack.sequences.datasets.sequence import AnnotatedVideo, Sequence

PathLike = str | os.PathLike[str]


def evaluate(
    root: PathLike | Iterable[Sequence],
    trackers: str | Iterable[str | type | TrackerSpec] = "default",
    protocols: str | Iterable[str] = "OPE",
    out: PathLike | None = None,
    *,
    boxes: Mapping[str, PathLike] | None = None,
    published: PathLike | Iterable[PathLike] = (),
    seed: int = 0,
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
    """Score trackers on the sequences under `root`, as `sketchtrack eval` does with the options of the same names.

    With no `out`, nothing is written. A failed run raises nothing: it scores as misses, and is in `Results.failures`.
    """
    check_integer("seed", seed, 0)
    sequences = single_targets(find_annotated(Path(root))) if isinstance(root, str | os.PathLike) else list(root)
    if not sequences:
        raise ValueError("there is no sequence to evaluate")
    specs = [spec if isinstance(spec, TrackerSpec) else TrackerSpec(spec) for spec in _listed(trackers)]
    for spec in specs:
        spec.check(seed)
    chosen = _checked_protocols(_listed(protocols))
    rules = Rules(skip_unlabelled, sre_rescale)
    local = LocalWorkers(workers)
    progress = progress or (lambda stage, done, total: None)

    external, inputs = _external_scores(boxes or {}, _listed(published), sequences, chosen, rules)
    trials = plan_trials(sequences, specs, chosen, seed)
    rows = [(trial.protocol, trial.tracker.label, trial.sequence.name) for trial in trials]
    rows += [(score.protocol, score.tracker, score.sequence) for score in external]
    _check_rows(rows)

    with ExitStack() as stack:
        stack.enter_context(local)
        pool = stack.enter_context(DaskWorkers(scheduler)) if scheduler else local
        folder = None if out is None else ReportFolder(Path(out))
        if folder:
            outputs = _table_files(folder, trials) + (picture_files(folder, rows, sequences) if plots else [])
            inputs += [sequence.truth_file for sequence in sequences]
            facts = {"seed": seed, **asdict(rules), "options": {spec.label: spec.options for spec in specs}}
            folder.claim(rows, outputs, inputs, facts, force)
        store = Store(Path(runs or (folder.path / "runs" if folder else stack.enter_context(_scratch()))))

        missing = missing_runs(trials, None if rerun else store)
        errors = make_runs(missing, store, pool, progress)
        scores = [score_trial(trial, store, errors, rules) for trial in trials] + external
        order = list(dict.fromkeys(score.tracker for score in scores))
        scores.sort(key=lambda score: (chosen.index(score.protocol), order.index(score.tracker)))
        reused = len({run.key for trial in trials for run in trial.runs}) - sum(map(len, missing.values()))
        results = Results(sequences, scores, rules, seed, reused)
        if folder:
            write_tables(results, folder)
        if folder and plots:
            write_pictures(results, folder, local, progress)
    return results


def single_targets(videos: list[AnnotatedVideo], only: Iterable[str] = ()) -> list[Sequence]:
    """The videos' targets, or those named in `only`, where a video's name stands for all of its targets."""
    wanted = {name_key(name): name for name in only}
    pairs = [(video, target) for video in videos for target in video.targets]
    known = {name_key(named.name) for pair in pairs for named in pair}
    if unknown := [name for key, name in wanted.items() if key not in known]:
        raise ValueError(f"there is no sequence named {', '.join(unknown)}")
    pairs = [pair for pair in pairs if not wanted or any(name_key(named.name) in wanted for named in pair)]
    if multi := next((video for video, _ in pairs if video.is_multi), None):
        raise ValueError(
            f"{multi.name} is a MOTChallenge sequence; evaluate those on their own, with `sketchtrack eval`"
        )
    return [target for _, target in pairs]


def _listed(value: Any) -> list[Any]:
    return [value] if isinstance(value, str | os.PathLike | type | TrackerSpec) else list(value)


def _checked_protocols(names: list[str]) -> list[str]:
    wanted = [part.strip() for name in names for part in str(name).split(",")]
    for name in wanted or [""]:
        if name.upper() not in PROTOCOLS:
            raise ValueError(f"unknown protocol {name!r}; choose from {', '.join(PROTOCOLS).lower()}")
    return [protocol for protocol in PROTOCOLS if protocol in map(str.upper, wanted)]


def _external_scores(
    boxes: Mapping[str, PathLike],
    published: list[PathLike],
    sequences: list[Sequence],
    protocols: list[str],
    rules: Rules,
) -> tuple[list[Score], list[Path]]:
    """Their scores, and the files that were read for them."""
    if boxes and "OPE" not in protocols:
        raise ValueError("stored boxes are one pass, so they need the protocol OPE")
    scores: list[Score] = []
    inputs: list[Path] = []
    for label, folder in boxes.items():
        files = box_files(label, Path(folder), sequences)
        scores += [score_box_file(label, sequence, file, rules) for sequence, file in files.items()]
        inputs += files.values()
    for source in published:
        inputs.append(BUILT_IN_SCORES.get(str(source), Path(source)))
        scores += published_scores(inputs[-1], sequences, protocols)
    return scores, inputs


def _check_rows(rows: list[tuple[str, str, str]]) -> None:
    if not rows:
        raise ValueError("there is nothing to score")
    (protocol, tracker, sequence), count = Counter(rows).most_common(1)[0]
    if count > 1:
        raise ValueError(f"{tracker} would have two {protocol} scores on {sequence}; give each tracker its own name")


def _table_files(folder: ReportFolder, trials: list[Trial]) -> list[Path]:
    passes = [folder.boxes(trial.tracker.label, trial.sequence.name) for trial in trials if trial.protocol == "OPE"]
    return [folder.scores, folder.summary, *passes]


def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="sketchtrack-")
