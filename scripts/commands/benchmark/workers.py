"""`sketchtrack benchmark workers`: how an evaluation scales with cores."""

import tempfile
import time
from pathlib import Path
from typing import Annotated

import typer

from sketchtrack.cli.arguments import TrackerName
from sketchtrack.cli.commands.evaluate import Only, split_names
from sketchtrack.cli.commands.evaluation_output import print_table, stage_bar
from sketchtrack.eval.evaluation import evaluate, single_targets
from sketchtrack.options import check_integer
from sketchtrack.sequences.datasets.discovery import find_annotated

app = typer.Typer()


@app.command("workers")
def benchmark_workers(
    root: Annotated[Path, typer.Argument(help="A folder of annotated sequences.")],
    tracker: TrackerName = "default",
    protocol: Annotated[str, typer.Option(metavar="ope,tre,sre", help="The protocols to run.")] = "ope",
    only: Only = None,
    workers: Annotated[int, typer.Option(metavar="N", help="How many to compare with one.")] = 2,
) -> None:
    """Time a whole evaluation, its report included, on one worker and on several."""
    check_integer("workers", workers, 2)
    sequences = single_targets(find_annotated(root), split_names(only))
    seconds, scores = {}, []
    with tempfile.TemporaryDirectory() as scratch, stage_bar() as progress:
        # Untimed, so that neither side pays for compiling kernels or for a cold disk.
        evaluate(sequences, tracker, "OPE", Path(scratch, "warm"), workers=workers, progress=progress)
        for count in (1, workers):
            began = time.perf_counter()
            results = evaluate(
                sequences, tracker, protocol, Path(scratch, str(count)), workers=count, progress=progress
            )
            seconds[count] = time.perf_counter() - began
            if results.failures:
                raise ValueError(f"a run failed: {results.failures[0]}")
            scores.append([(score.success_auc, score.precision_20px) for score in results.scores])
    rows = [[str(count), f"{spent:.1f}", f"{seconds[1] / spent:.2f}"] for count, spent in seconds.items()]
    print_table(f"{tracker}, {len(sequences)} sequences", ["workers", "seconds", "times as fast"], rows)
    print(f"The scores are {'identical' if scores[0] == scores[1] else 'DIFFERENT'}.")
