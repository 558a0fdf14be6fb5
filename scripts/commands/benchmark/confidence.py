"""`sketchtrack benchmark confidence`: the fit behind the engine's confidence."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from scipy.special import expit

from sketchtrack.cli.commands.evaluation_output import show, stage_bar
from sketchtrack.engine.settings import DEFAULT
from sketchtrack.eval.benchmarks.footage.calibration import crowd_samples, fit_weights, single_samples
from sketchtrack.eval.benchmarks.footage.honesty import honesty_cells
from sketchtrack.eval.report.printout import Printout, decimals
from sketchtrack.eval.running.runner import counted
from sketchtrack.eval.running.runs import one_thread
from sketchtrack.eval.running.subjects import mot_sequences, single_targets

app = typer.Typer()


@app.command("confidence")
def benchmark_confidence(
    roots: Annotated[list[Path], typer.Argument(help="Folders of annotated sequences with one target each.")],
    mot: Annotated[Path | None, typer.Option(metavar="DIR", help="A folder of MOTChallenge sequences.")] = None,
    hold_out: Annotated[bool, typer.Option(help="Leave out the first folder's 2nd, 5th, 8th... sequences.")] = True,
) -> None:
    """Fit the weights of the engine's confidence, and print them beside those in use."""
    first, *others = (single_targets(root) for root in roots)
    sequences = [each for index, each in enumerate(first) if not hold_out or index % 3 != 1]
    sequences += [each for folder in others for each in folder]
    crowds = mot_sequences(mot) if mot else []
    with stage_bar() as progress, one_thread():
        parts = [single_samples(each) for each in counted(sequences, "Tracking", progress)]
        parts += [crowd_samples(each) for each in counted(crowds, "Tracking crowds", progress)]
    samples, settings = np.concatenate(parts), DEFAULT.confidence
    sets = {"in use": settings.weights, "fitted": fit_weights(samples)}
    rows = [
        {"cue": cue} | {n: decimals(getattr(w, cue), 2) for n, w in sets.items()} for cue in settings.weights._fields
    ]
    show(Printout.of("Weights", rows))
    chances = {name: expit(samples[:, :-1] @ weights) for name, weights in sets.items()}
    rows = [{"weights": n} | honesty_cells(samples[:, -1], p, p < settings.lost_below) for n, p in chances.items()]
    show(Printout.of(f"On the {len(samples)} frames of the fit", rows))
