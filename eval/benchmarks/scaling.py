"""How an evaluation scales with cores."""

import tempfile
import time
from pathlib import Path

from sketchtrack.eval.evaluation import evaluate
from sketchtrack.eval.report.printout import Printout
from sketchtrack.eval.running.runner import Progress
from sketchtrack.eval.running.subjects import Subject


def worker_scaling(sequences: list[Subject], tracker: str, protocol: str, workers: int, progress: Progress) -> Printout:
    """A whole evaluation, its report included, on one worker and on several."""
    seconds, scores = {}, []
    with tempfile.TemporaryDirectory() as scratch:
        # Untimed, so that neither side pays for compiling kernels or for a cold disk.
        evaluate(sequences, tracker, "OPE", Path(scratch, "warm"), workers=workers, progress=progress)
        for count in (1, workers):
            began, out = time.perf_counter(), Path(scratch, str(count))
            results = evaluate(sequences, tracker, protocol, out, workers=count, progress=progress)
            seconds[count] = time.perf_counter() - began
            if results.failures:
                raise ValueError(f"a run failed: {results.failures[0]}")
            scores.append([(score.success_auc, score.precision_20px) for score in results.scores])
    return Printout(
        f"{tracker}, {len(sequences)} sequences",
        ["workers", "seconds", "times as fast"],
        [[str(count), f"{spent:.1f}", f"{seconds[1] / spent:.2f}"] for count, spent in seconds.items()],
        (f"The scores are {'identical' if scores[0] == scores[1] else 'DIFFERENT'}.",),
    )
