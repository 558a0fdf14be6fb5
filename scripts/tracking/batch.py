"""Several sources at once, one process a core."""

import os
import warnings
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from sketchtrack.cli.console import describe, progress_bar, say
from sketchtrack.cli.tracking.request import TrackRequest
from sketchtrack.cli.tracking.run import run_request
from sketchtrack.limits import usable_cores
from sketchtrack.sequences.outputs import check_outputs
from sketchtrack.sequences.sources.images import IMAGE_SUFFIXES, TIFF_SUFFIXES
from sketchtrack.sequences.sources.live import is_live

_GRACE_SECONDS = 30  # for workers to finish their outputs on Ctrl-C


class _SourceOutcome(NamedTuple):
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


def batch_requests(template: TrackRequest, sources: list[str], folder: Path) -> list[TrackRequest]:
    """A request for each source, with its outputs in `folder`. None of them may replace another's input."""
    if all(Path(source).suffix.lower() in IMAGE_SUFFIXES - TIFF_SUFFIXES for source in sources):
        raise ValueError(f"to track through images, name their folder, {Path(sources[0]).parent}, not each of them")
    if template.boxes:
        raise ValueError("with several sources, boxes come from --starts FILE or from ground truth, not from --box")
    if template.out is None or any(map(is_live, sources)):
        raise ValueError("--out -, cameras and streams take one source at a time")
    if template.detections or template.commands or template.save_targets:
        raise ValueError("--detections, --commands and --save-targets take one source at a time")
    for path in (folder, template.video):
        if path and (path.is_file() or (not path.is_dir() and path.suffix.lower() in (".csv", ".mp4", ".avi"))):
            raise ValueError(f"with several sources, --out and --video name folders, not a file such as {path}")
    videos = template.video
    requests = [
        replace(template, address=address, out=folder / f"{name}.csv", video=videos and videos / f"{name}.mp4")
        for address, name in zip(sources, output_names(sources), strict=True)
    ]
    inputs = [path for request in requests for path in (Path(request.address), *request.inputs)]
    check_outputs([path for request in requests for path in request.outputs], inputs, force=True)
    for request in requests:
        request.check_outputs()
    return requests


def run_batch(requests: list[TrackRequest], workers: int | None, scheduler: str | None = None) -> None:
    """Run every request, whatever happens to the others, and raise ValueError if any failed."""
    from sketchtrack.cli.tracking.job_progress import finish_with_progress  # one source needs no pool
    from sketchtrack.eval.running.workers import DaskWorkers, LocalWorkers

    count = min(workers or usable_cores(), len(requests))
    threads = 1 if scheduler else max(1, usable_cores() // count)
    requests = [replace(request, threads=request.threads or threads) for request in requests]
    requests = [_from_anywhere(request) for request in requests] if scheduler else requests
    failures = 0
    pool = DaskWorkers(scheduler) if scheduler else LocalWorkers(count, _GRACE_SECONDS)
    with pool, progress_bar() as bar:
        for request, result in finish_with_progress(pool, _work, requests, bar, f"Tracking {len(requests)} sources"):
            killed = _SourceOutcome([], [], f"{result}, perhaps for lack of memory; try fewer --workers")
            outcome = result if isinstance(result, _SourceOutcome) else killed
            _announce(request, outcome, bar.disable)
            failures += outcome.error is not None
    if failures:
        raise ValueError(f"{failures} of {len(requests)} sources failed")


def _from_anywhere(request: TrackRequest) -> TrackRequest:
    """With absolute paths, since a cluster's workers start in folders of their own."""
    paths: dict[str, Any] = {name: path.absolute() for name, path in vars(request).items() if isinstance(path, Path)}
    return replace(request, address=str(Path(request.address).absolute()), **paths)


def _announce(request: TrackRequest, outcome: _SourceOutcome, to_stdout: bool) -> None:
    for warning in outcome.warnings:
        say(f"warning: {warning}")
    if outcome.lines:
        (print if to_stdout else say)(f"{request.address} -> {request.out}: " + "\n".join(outcome.lines))
    if outcome.error:
        say(
            f"error: {outcome.error}"
            if request.address in outcome.error
            else f"error: {request.address}: {outcome.error}"
        )


def _work(request: TrackRequest) -> _SourceOutcome:
    from sketchtrack.eval.running.workers import report_progress

    lines: list[str] = []
    error = None
    with warnings.catch_warnings(record=True) as caught:
        try:
            run_request(request, lambda done, total: report_progress(done / total if total else 0), lines.append)
        except (ValueError, OSError, MemoryError) as fault:
            error = describe(fault)
    return _SourceOutcome(lines, [str(warning.message) for warning in caught], error)
