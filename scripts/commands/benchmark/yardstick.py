"""`sketchtrack benchmark accuracy` and `fit`: the engine's yardstick, and the fit of its weights."""

from pathlib import Path
from typing import Annotated

import typer

from sketchtrack.cli.arguments import Force
from sketchtrack.cli.commands.evaluate import parse_tracker, split_names
from sketchtrack.cli.commands.evaluation_output import show, stage_bar
from sketchtrack.cli.console import say
from sketchtrack.engine.engine import Engine
from sketchtrack.engine.settings import Settings
from sketchtrack.eval.benchmarks.yardstick.cross_validation import FOLDS_FILE, Fit, cross_validate, fit, scores_printout
from sketchtrack.eval.benchmarks.yardstick.footage import find_footage
from sketchtrack.eval.trackers.spec import multi_tracker
from sketchtrack.options import check_choice
from sketchtrack.protocols import ENGINE_NAMES
from sketchtrack.scoring.network import CUE_NAMES, WEIGHTS_FILE
from sketchtrack.sequences.output_folders import filling

app = typer.Typer()

Roots = Annotated[list[Path], typer.Argument(help="Folders of annotated sequences, with one target or several.")]
Variant = Annotated[str, typer.Option(metavar="NAME", help="The engine, with any options as for eval.")]


@app.command("accuracy")
def benchmark_accuracy(
    roots: Roots,
    tracker: Variant = "default",
    starts: Annotated[int, typer.Option(min=1, max=100, help="Runs of a lone target. A crowd has four.")] = 3,
    weights: Annotated[Path | None, typer.Option(metavar="DIR", help="A fit, in place of the shipped one.")] = None,
) -> None:
    """Cross-validated accuracy and honesty, over several starts, with intervals."""
    settings, fitted, videos = _settings(tracker), Fit.read(weights), find_footage(roots)
    with stage_bar() as progress:
        scored = cross_validate(videos, settings, fitted, starts, progress)
    show(scores_printout(scored))


@app.command("fit")
def benchmark_fit(
    roots: Roots,
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the weights, and those of each fold.")],
    tracker: Variant = "default",
    rounds: Annotated[int, typer.Option(min=1, max=20, help="Of trials, run with the shipped weights.")] = 3,
    without: Annotated[str, typer.Option(metavar="A,B", help="Cues to leave out, for an ablation.")] = "",
    force: Force = False,
) -> None:
    """Fit the engine's score and confidence to annotated footage."""
    settings, cues = _settings(tracker), tuple(split_names([without]))
    for cue in cues:
        check_choice("a cue", cue, dict.fromkeys(name for names in CUE_NAMES.values() for name in names))
    with filling(out, (WEIGHTS_FILE.name, FOLDS_FILE.name), [], force, "fit") as draft, stage_bar() as progress:
        for name, text in fit(find_footage(roots), settings, rounds, cues, progress).texts().items():
            (draft / name).write_text(text, encoding="utf-8")
    say(f"Wrote {out}")


def _settings(tracker: str) -> Settings:
    engine = multi_tracker(parse_tracker(tracker, {}), 0)
    if not isinstance(engine, Engine):
        raise ValueError(f"--tracker must be one of {ENGINE_NAMES}, not {tracker!r}")
    return engine.settings
