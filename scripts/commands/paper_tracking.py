"""`sketchtrack reproduce`: the tracking experiments of the Sketch Metric Learning paper."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from sketchtrack.cli.arguments import Force, Seed
from sketchtrack.cli.commands.evaluate import Scheduler, Workers, split_names
from sketchtrack.cli.commands.evaluation_output import finish, print_summaries, print_table, stage_bar
from sketchtrack.eval.evaluation import evaluate
from sketchtrack.eval.papers import tracking as paper
from sketchtrack.eval.report.folder import PLOT_SUFFIXES, ReportFolder
from sketchtrack.eval.scoring.scores import ATTRIBUTE_NAMES, Mean, Results
from sketchtrack.eval.trackers.spec import TrackerSpec
from sketchtrack.metric.online.centres import CENTRES
from sketchtrack.options import check_choice
from sketchtrack.sequences.outputs import check_outputs

app = typer.Typer()

Root = Annotated[Path, typer.Argument(help="A folder of OTB sequences; the paper's twelve are taken from it.")]
Out = Annotated[Path, typer.Option(metavar="DIR", help="Each experiment gets a folder here, and they share runs.")]
Protocols = Annotated[str, typer.Option("--protocol", metavar="ope,tre,sre", help="The protocols to run.")]
Trackers = Annotated[str | None, typer.Option("--tracker", metavar="A,B", help="Only these of the figure's trackers.")]

_OUT = Path("paper-tracking")
_ALL_PROTOCOLS = "ope,tre,sre"
_MEASURES = {"success_auc": "success AUC", "precision_20px": "precision at 20 px"}


@dataclass(frozen=True)
class _Experiment:
    folder: Path
    root: Path
    protocols: str
    seed: int
    workers: int | None
    scheduler: str | None
    force: bool

    @property
    def figure(self) -> list[Path]:
        return [self.folder / f"figure{suffix}" for suffix in PLOT_SUFFIXES]

    def run(self, trackers: list[TrackerSpec], plots: bool, published: tuple[str, ...] = ()) -> Results:
        # If there is an evaluation here, `evaluate` judges whether this one resumes it.
        check_outputs(self.figure, force=self.force or ReportFolder(self.folder).manifest.is_file())
        with stage_bar() as progress:
            return evaluate(
                paper.paper_sequences(self.root),
                trackers,
                self.protocols,
                self.folder,
                published=published,
                seed=self.seed,
                workers=self.workers,
                scheduler=self.scheduler,
                runs=self.folder.parent / "runs",
                plots=plots,
                force=self.force,
                progress=progress,
            )

    def finish(self, results: Results) -> None:
        finish(results, f"{ReportFolder(self.folder).scores} and {self.figure[0]}")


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
    chosen = sorted(set(map(int, texts or paper.SKETCH_LENGTHS)))
    specs = {name: [paper.variant(name, "sketch_length", length) for length in chosen] for name in paper.SKETCHED}
    experiment = _Experiment(out / "sketch-length", root, protocols, seed, workers, scheduler, force)
    results = experiment.run([spec for own in specs.values() for spec in own], plots=False)
    panels = {
        protocol: {name: [_auc(results, protocol, spec.label).value for spec in own] for name, own in specs.items()}
        for protocol in results.protocols
    }
    for protocol, lines in panels.items():
        rows = [[str(length), *(f"{aucs[row]:.3f}" for aucs in lines.values())] for row, length in enumerate(chosen)]
        print_table(f"{protocol} success AUC", ["sketch length", *lines], rows)
    paper.draw_lengths(panels, chosen, experiment.figure)
    experiment.finish(results)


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
    specs = {name: [paper.variant(name, "centres", kind) for kind in CENTRES] for name in paper.SKETCHED}
    experiment = _Experiment(out / "centres", root, protocols, seed, workers, scheduler, force)
    results = experiment.run([spec for own in specs.values() for spec in own], plots=False)
    for protocol in results.protocols:
        rows = [
            [
                name,
                *(f"{_auc(results, protocol, spec.label).value:.3f}" for spec in own),
                *(_gain(results, protocol, own[0].label, spec.label) for spec in own[1:]),
            ]
            for name, own in specs.items()
        ]
        gains = [f"sketched - {kind}" for kind in CENTRES[1:]]
        print_table(f"{protocol} success AUC", ["tracker", *CENTRES, *gains], rows)
    paper.draw_means(_panels(results, "success_auc"), experiment.figure)
    experiment.finish(results)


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
    names = _chosen(trackers, paper.NINE)
    experiment = _Experiment(out / "sketching", root, protocols, seed, workers, scheduler, force)
    results = experiment.run([TrackerSpec(name) for name in names], plots=True)
    print_summaries(results)
    rows = [
        [f"{name} - {plain}", *(_gain(results, protocol, name, plain) for protocol in results.protocols)]
        for name, plain in paper.UNSKETCHED.items()
        if name in names and plain in names
    ]
    if rows:
        print_table("\nWhat sketching adds to the AUC", ["", *results.protocols], rows)
    paper.draw_means(_panels(results, *_MEASURES), experiment.figure)
    experiment.finish(results)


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
    names = _chosen(trackers, paper.SKETCHED)
    experiment = _Experiment(out / "comparison", root, protocols, seed, workers, scheduler, force)
    results = experiment.run([TrackerSpec(name) for name in names], plots=True, published=("otb2013",))
    print_summaries(results)
    rows = [
        [f"{name} - Struck", *(_gain(results, protocol, name, "Struck") for protocol in results.protocols)]
        for name in names
    ]
    print_table("\nAUC against Struck", ["", *results.protocols], rows)

    by_attribute = {
        attribute: {summary.tracker: summary.precision_20px for summary in summaries if summary.protocol == "SRE"}
        for attribute, summaries in results.by_attribute.items()
        if "SRE" in results.protocols
    }
    if by_attribute:
        rows = [
            [name, *(f"{means[name].value:.3f}" if name in means else "" for means in by_attribute.values())]
            for name in results.trackers
        ]
        print_table("SRE precision at 20 px, by attribute", ["tracker", *by_attribute], rows)
    print("The paper also compares STC and FCT. We have no results for those.")
    figure_7 = {
        f"SRE precision: {ATTRIBUTE_NAMES[attribute]}": by_attribute[attribute]
        for attribute in paper.FIGURE_7_ATTRIBUTES
        if attribute in by_attribute
    }
    paper.draw_means(_panels(results, *_MEASURES) | figure_7, experiment.figure)
    experiment.finish(results)


def _chosen(text: str | None, offered: tuple[str, ...]) -> list[str]:
    names = list(dict.fromkeys(split_names([text or ""]) or offered))
    for name in names:
        check_choice("--tracker", name, offered)
    return names


def _auc(results: Results, protocol: str, tracker: str) -> Mean:
    return paper.summary_of(results.summaries, protocol, tracker).success_auc


def _gain(results: Results, protocol: str, tracker: str, reference: str) -> str:
    gain = paper.gain(results, protocol, tracker, reference)
    return gain.text("+") if gain else ""


def _panels(results: Results, *measures: str) -> dict[str, dict[str, Mean]]:
    return {
        f"{protocol} {_MEASURES[measure]}": {
            summary.tracker: getattr(summary, measure) for summary in results.summaries if summary.protocol == protocol
        }
        for measure in measures
        for protocol in results.protocols
    }
