"""`sketchtrack reproduce`: the tracking experiments of the Sketch Metric Learning paper."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from sketchtrack.cli.arguments import Force, Seed
from sketchtrack.cli.commands.evaluate import Scheduler, Workers, split_names
from sketchtrack.cli.commands.evaluation_output import finish, show, stage_bar
from sketchtrack.eval.papers.tracking import NINE, SKETCH_LENGTHS, SKETCHED, Findings, TrackingExperiment
from sketchtrack.eval.report.folder import ReportFolder
from sketchtrack.eval.running.runner import Progress
from sketchtrack.options import check_choice

app = typer.Typer()

Root = Annotated[Path, typer.Argument(help="A folder of OTB sequences; the paper's twelve are taken from it.")]
Out = Annotated[Path, typer.Option(metavar="DIR", help="Each experiment gets a folder here, and they share runs.")]
Protocols = Annotated[str, typer.Option("--protocol", metavar="ope,tre,sre", help="The protocols to run.")]
Trackers = Annotated[str | None, typer.Option("--tracker", metavar="A,B", help="Only these of the figure's trackers.")]

_OUT = Path("paper-tracking")
_ALL_PROTOCOLS = "ope,tre,sre"


@app.command("sketch-length")
def sketch_length(
    root: Root,
    out: Out = _OUT,
    lengths: Annotated[str | None, typer.Option(metavar="20,40", help="By default 20 to 300 in steps of 20.")] = None,
    protocols: Protocols = "ope",
    seed: Seed = 0,
    workers: Workers = None,
    scheduler: Scheduler = None,
    force: Force = False,
) -> None:
    """Fig. 4, top: the four sketched trackers' AUC against sketch length."""
    texts = split_names([lengths or ""])
    if not all(text.isdecimal() for text in texts):
        raise ValueError(f"--lengths takes whole numbers, not {lengths!r}")
    experiment = TrackingExperiment(out / "sketch-length", root, protocols, seed, workers, scheduler, force)
    _report(experiment, partial(experiment.sketch_length, sorted(set(map(int, texts or SKETCH_LENGTHS)))))


@app.command("centres")
def centres(
    root: Root,
    out: Out = _OUT,
    protocols: Protocols = "ope",
    seed: Seed = 0,
    workers: Workers = None,
    scheduler: Scheduler = None,
    force: Force = False,
) -> None:
    """Fig. 4, bottom: sketched, mean and random pseudo centres."""
    experiment = TrackingExperiment(out / "centres", root, protocols, seed, workers, scheduler, force)
    _report(experiment, experiment.centres)


@app.command("sketching")
def sketching(
    root: Root,
    out: Out = _OUT,
    trackers: Trackers = None,
    protocols: Protocols = _ALL_PROTOCOLS,
    seed: Seed = 0,
    workers: Workers = None,
    scheduler: Scheduler = None,
    force: Force = False,
) -> None:
    """Fig. 5: the nine trackers, with and without sketching."""
    experiment = TrackingExperiment(out / "sketching", root, protocols, seed, workers, scheduler, force)
    _report(experiment, partial(experiment.sketching, _chosen(trackers, NINE)))


@app.command("comparison")
def comparison(
    root: Root,
    out: Out = _OUT,
    trackers: Trackers = None,
    protocols: Protocols = _ALL_PROTOCOLS,
    seed: Seed = 0,
    workers: Workers = None,
    scheduler: Scheduler = None,
    force: Force = False,
) -> None:
    """Figs. 6 and 7: the sketched trackers against the published scores of Struck, OAB, SemiT, BSBT and MIL."""
    experiment = TrackingExperiment(out / "comparison", root, protocols, seed, workers, scheduler, force)
    _report(experiment, partial(experiment.comparison, _chosen(trackers, SKETCHED)))


def _chosen(text: str | None, offered: tuple[str, ...]) -> list[str]:
    names = list(dict.fromkeys(split_names([text or ""]) or offered))
    for name in names:
        check_choice("--tracker", name, offered)
    return names


def _report(experiment: TrackingExperiment, run: Callable[[Progress], Findings]) -> None:
    with stage_bar() as progress:
        results, printouts = run(progress)
    show(*printouts)
    finish(results, f"{ReportFolder(experiment.folder).scores} and {experiment.figure[0]}")
